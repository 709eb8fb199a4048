//! The part of a queue that its handles and its pending commands share.

use std::sync::{Arc, Weak};

use windrow_dag::backend::Backend;
use windrow_dag::device::{DeviceId, QueueId};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::{Node, Owner, Ready, Starter};
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::graph::waiter::Waiter;
use windrow_dag::submission::OnQueue;
use windrow_dag::sync::{self, Mutex};
use windrow_handler::internal::{command_of, submission_of};
use windrow_handler::{CommandGroup, Event};

use crate::failures::{ErrorHandler, Failures};
use crate::limit::Limit;
use crate::pending::Pending;
use crate::steps::Steps;
use crate::timeline::{Recorder, Timeline};

/// `wait` lets an executor's other tasks run after this many commands, each of which it may have spun for.
const WAITS_PER_POLL: usize = 16;

/// How a queue behaves. The default is out of order, without limit or profiling.
#[derive(Default)]
#[allow(missing_debug_implementations, reason = "it holds a user's closure; the builder is `Debug`")]
pub struct Options {
    /// Whether each command runs after the one submitted before it.
    pub in_order: bool,
    /// Whether commands are timed.
    pub profiling: bool,
    /// Whether commands are remembered for a timeline, which needs their times.
    pub timeline: bool,
    /// The most unfinished commands: at least one.
    pub limit: Option<usize>,
    /// What gets the failures that nobody awaited.
    pub on_error: Option<ErrorHandler>,
}

/// Puts command groups into the DAG for one device, and owns them until they have finished.
#[allow(missing_debug_implementations, reason = "it holds a user's closure; the queue is `Debug`")]
pub struct Submitter {
    id: QueueId,
    backend: Arc<dyn Backend>,
    limit: Option<Limit>,
    failures: Failures,
    recorder: Option<Recorder>,
    profiling: bool,
    pending: Pending,
    /// An in-order queue's last command, until it has finished.
    tail: Option<Mutex<Weak<Node>>>,
}

impl Submitter {
    /// Makes a queue.
    pub fn new(backend: Arc<dyn Backend>, options: Options) -> Arc<Self> {
        Arc::new(Self {
            id: QueueId::unique(),
            backend,
            limit: options.limit.map(Limit::new),
            failures: Failures::new(options.on_error),
            recorder: options.timeline.then(Recorder::new),
            profiling: options.profiling || options.timeline,
            pending: Pending::default(),
            tail: options.in_order.then(Mutex::default),
        })
    }

    /// The device.
    pub fn backend(&self) -> &Arc<dyn Backend> {
        &self.backend
    }

    /// Refuses a group that the device cannot run.
    ///
    /// # Errors
    /// The back end's refusal, with the command's name.
    pub fn admit<T>(&self, group: &CommandGroup<T>) -> Result<(), Error> {
        let command = command_of(group);
        self.backend.admit(&command.work).map_err(|refusal| command.origin.blame(refusal))
    }

    /// Submits a group once it has a place under the limit.
    ///
    /// # Errors
    /// Those of [`admit`](Self::admit).
    ///
    /// # Cancel safety
    /// If the future is dropped before it is ready, nothing was submitted.
    pub async fn submit<T>(self: &Arc<Self>, group: CommandGroup<T>) -> Result<Event<T>, Error> {
        self.admit(&group)?;
        if let Some(limit) = &self.limit {
            limit.acquire().await;
        }
        Ok(self.insert(group))
    }

    /// Submits a group, or refuses it at the limit.
    ///
    /// # Errors
    /// [`ErrorKind::Full`] at the limit, and those of [`admit`](Self::admit).
    pub fn try_submit<T>(self: &Arc<Self>, group: CommandGroup<T>) -> Result<Event<T>, Error> {
        self.admit(&group)?;
        if self.limit.as_ref().is_some_and(|limit| !limit.try_acquire()) {
            let message = "the queue is at its in-flight limit: try again later, or wait with `submit`";
            return Err(error(ErrorKind::Full, message));
        }
        Ok(self.insert(group))
    }

    /// Submits a group, and blocks at the limit.
    ///
    /// # Errors
    /// Those of [`admit`](Self::admit).
    pub fn submit_blocking<T>(self: &Arc<Self>, group: CommandGroup<T>) -> Result<Event<T>, Error> {
        self.admit(&group)?;
        if let Some(limit) = &self.limit {
            sync::block_on(limit.acquire());
        }
        Ok(self.insert(group))
    }

    /// Waits for the commands submitted before this call, and reports a failure that nobody has awaited.
    ///
    /// # Errors
    /// The oldest such failure, unless the queue has an error handler.
    ///
    /// # Cancel safety
    /// Dropping the future loses no failure.
    pub fn wait(self: &Arc<Self>) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let this = self.clone();
        let mut before = self.pending.next_key();
        async move {
            for count in 1.. {
                let Some(node) = this.pending.newest(&mut before) else { break };
                Waiter::new(node).await;
                if count % WAITS_PER_POLL == 0 {
                    sync::yield_now().await;
                }
            }
            this.failures.report()
        }
    }

    /// [`wait`](Self::wait) for plain threads.
    ///
    /// # Errors
    /// Those of `wait`.
    pub fn wait_blocking(&self) -> Result<(), Error> {
        let mut before = self.pending.next_key();
        while let Some(node) = self.pending.newest(&mut before) {
            Waiter::new(node).block();
        }
        self.failures.report()
    }

    /// The commands so far, if they are remembered.
    pub fn timeline(&self) -> Option<Timeline> {
        self.recorder.as_ref().map(|recorder| recorder.timeline(self.backend.name()))
    }

    /// Puts a group that has its place under the limit into the DAG.
    fn insert<T>(self: &Arc<Self>, group: CommandGroup<T>) -> Event<T> {
        let queue = OnQueue { owner: self.clone(), accelerator: self.backend.accelerator(), profiled: self.profiling };
        let steps = self.recorder.as_ref().and(command_of(&group).work.replay()).map(Steps::watch);
        let (mut submission, event) = submission_of(group, queue);
        let key = self.pending.add(submission.node().clone());
        // Held while linking, so that the queue's order and the buffers' order agree.
        let mut tail = self.tail.as_ref().map(Mutex::lock);
        let previous =
            tail.as_mut().and_then(|tail| std::mem::replace(&mut **tail, Arc::downgrade(submission.node())).upgrade());
        let links = submission.link(previous.as_ref(), self.recorder.is_some());
        drop(tail);
        if let Some(recorder) = &self.recorder {
            recorder.submitted(submission.node(), links, steps);
        }
        submission.release(key);
        event
    }
}

impl Starter for Submitter {
    fn start(&self, node: Ready) {
        self.backend.enqueue(Task::new(node));
    }
}

impl Owner for Submitter {
    fn queue(&self) -> QueueId {
        self.id
    }

    fn device(&self) -> DeviceId {
        self.backend.id()
    }

    fn assist(&self, node: &Arc<Node>, patience: Patience) {
        self.backend.assist(node, patience);
    }

    fn finishing(&self, node: &Node, error: Option<&Error>) {
        if let Some(recorder) = &self.recorder {
            recorder.finished(node, error.is_some());
        }
        if let Some(error) = error {
            self.failures.keep(error);
        }
        if let Some(limit) = &self.limit {
            limit.release();
        }
    }

    fn finished(&self, key: u64) {
        self.pending.remove(key);
    }

    fn abandoned(&self, error: Error) {
        self.failures.abandoned(error);
    }
}
