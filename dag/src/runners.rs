//! Starts the work that no device's queue runs: host code and transfers.

use std::sync::Arc;

use tracing::Instrument;

use crate::backend::Accelerator;
use crate::graph::node::{Ready, Runner, Starter};
use crate::graph::task::Task;

/// Runs a call on a thread that may block.
pub fn on_blocking_thread() -> Runner {
    Runner::Other(Box::new(Blocking))
}

/// Runs an async call on the tokio runtime that is current now, or else on a thread of its own.
pub fn on_current_runtime() -> Runner {
    Runner::Other(Box::new(Async(tokio::runtime::Handle::try_current().ok())))
}

struct Blocking;

impl Starter for Blocking {
    fn start(&self, node: Ready) {
        let task = Task::new(node);
        blocking::unblock(|| run_here(task)).detach();
    }
}

struct Async(Option<tokio::runtime::Handle>);

impl Starter for Async {
    fn start(&self, node: Ready) {
        let task = Task::new(node);
        let runtime = self.0.clone();
        blocking::unblock(|| spawn_on(task, runtime)).detach();
    }
}

/// Runs a call on one of an accelerator's threads for transfers.
pub(crate) struct Transfer(pub Arc<dyn Accelerator>);

impl Starter for Transfer {
    fn start(&self, node: Ready) {
        let task = Task::new(node);
        self.0.spawn_transfer(Box::new(|| run_here(task)));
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

/// A runtime that has shut down drops the task at once. Being on a thread of its own, that cannot recurse.
fn spawn_on(mut task: Task, runtime: Option<tokio::runtime::Handle>) {
    let Some((work, _)) = task.begin() else { return };
    // In a tuple the call is dropped first, so it has let go of its slices before the node finishes.
    let running = (Box::pin(work.into_future().instrument(task.span().clone())), task);
    let run = async move {
        let mut running = running;
        let outcome = running.0.as_mut().await;
        drop(running.0);
        running.1.finish(outcome, None);
    };
    match runtime {
        Some(runtime) => drop(runtime.spawn(run)),
        None => futures_lite::future::block_on(run),
    }
}
