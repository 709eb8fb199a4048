//! Starts the work that no device's queue runs: host code and transfers.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use crate::backend::Accelerator;
use crate::device::QueueId;
use crate::error::Error;
use crate::graph::node::{Ready, Runner, Starter};
use crate::graph::task::Task;
use crate::panic::discard;
use crate::threads::{spawn_blocking, spawn_chore};

/// Runs a call on a thread that may block.
pub fn on_blocking_thread() -> Runner {
    Runner::Other(Box::new(Blocking))
}

/// Runs a call that waits for no command. Host tasks can wait for it, however many of them there are.
pub fn as_chore() -> Runner {
    Runner::Other(Box::new(Chore))
}

/// Runs an async call on the tokio runtime that is current now, or else on our own threads while it is awake.
pub fn on_current_runtime() -> Runner {
    Runner::Other(Box::new(Async(tokio::runtime::Handle::try_current().ok())))
}

struct Blocking;

impl Starter for Blocking {
    fn start(&self, node: Ready) {
        let task = Task::new(node);
        spawn_blocking(task.queue(), |thread| match thread {
            Ok(()) => run_here(task),
            Err(refusal) => fail(task, refusal),
        });
    }
}

struct Chore;

impl Starter for Chore {
    fn start(&self, node: Ready) {
        let task = Task::new(node);
        spawn_chore(task.queue(), || run_here(task));
    }
}

struct Async(Option<tokio::runtime::Handle>);

impl Starter for Async {
    fn start(&self, node: Ready) {
        let task = Task::new(node);
        let runtime = self.0.clone();
        spawn_chore(task.queue(), || spawn_on(task, runtime));
    }
}

/// Has an accelerator run a call that moves data for a queue's command.
pub(crate) struct Transfer {
    pub device: Arc<dyn Accelerator>,
    pub queue: QueueId,
    pub bytes: usize,
}

impl Starter for Transfer {
    fn start(&self, node: Ready) {
        let task = Task::new(node);
        self.device.spawn_transfer(self.queue, self.bytes, Box::new(|| run_here(task)));
    }
}

/// Has an accelerator launch a small download.
pub(crate) struct Download(pub Arc<dyn Accelerator>);

impl Starter for Download {
    fn start(&self, node: Ready) {
        self.0.queue_download(Task::new(node));
    }
}

fn run_here(mut task: Task) {
    if let Some((work, _)) = task.begin() {
        let outcome = task.span().in_scope(|| work.run_here());
        task.finish(outcome, None);
    }
}

fn fail(mut task: Task, cause: Error) {
    if let Some((work, _)) = task.begin() {
        discard(work);
        task.finish(Err(cause), None);
    }
}

/// A runtime that has shut down drops the task at once. Being a chore, that cannot recurse.
fn spawn_on(mut task: Task, runtime: Option<tokio::runtime::Handle>) {
    let Some((work, _)) = task.begin() else { return };
    let queue = task.queue();
    // In a tuple the call is dropped first, so it has let go of its slices before the node finishes.
    let running = (Box::pin(work.into_future()), task);
    let run = async move {
        let mut running = running;
        let outcome = poll_fn(|context| {
            let (call, task) = &mut running;
            task.node().wake_on_stop(context.waker());
            if task.node().is_asked_to_stop() {
                return Poll::Ready(Err(task.node().stopped()));
            }
            task.span().in_scope(|| call.as_mut().poll(context))
        });
        let outcome = outcome.await;
        discard(running.0);
        running.1.finish(outcome, None);
    };
    if let Some(runtime) = runtime {
        return drop(runtime.spawn(run));
    }
    let schedule = move |runnable: async_task::Runnable| spawn_chore(queue, || _ = runnable.run());
    let (runnable, handle) = async_task::spawn(run, schedule);
    handle.detach();
    runnable.run();
}
