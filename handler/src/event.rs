//! Events: the futures of commands.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use crate::node::{Node, Runner};
use crate::waiter::Waiter;
use crate::{Error, Handler};

/// Where a command leaves its result. The node does not hold it, so a buffer that remembers the node keeps no result.
pub(crate) struct Outcome<T> {
    pub value: OnceLock<T>,
    pub watch: OnceLock<Watch>,
}

impl<T> Outcome<T> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { value: OnceLock::new(), watch: OnceLock::new() })
    }

    pub fn fill(&self, value: T) {
        drop(self.value.set(value));
    }
}

/// Tells the node when nobody can await it any more.
pub(crate) struct Watch(pub Arc<Node>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.unwatch();
    }
}

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It has not started, and can be cancelled.
    Submitted,
    /// It is running, is queued on its GPU, or was skipped and waits for its predecessors.
    Running,
    /// It has finished.
    Complete,
    /// It has failed, was cancelled, or depended on a command that did.
    Failed,
}

/// When a command was submitted, started and ended. A GPU's own clock times its commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    pub(crate) submitted: Instant,
    pub(crate) started: Instant,
    pub(crate) ended: Instant,
}

impl Profile {
    pub(crate) fn at(now: Instant) -> Self {
        Self { submitted: now, started: now, ended: now }
    }

    /// When it entered the DAG.
    pub fn submitted(&self) -> Instant {
        self.submitted
    }

    /// When its first stage started.
    pub fn started(&self) -> Instant {
        self.started
    }

    /// When its last stage ended.
    pub fn ended(&self) -> Instant {
        self.ended
    }

    /// From its start to its end.
    pub fn duration(&self) -> Duration {
        self.ended - self.started
    }
}

/// A submitted command, and the future of its result. It works on any executor.
///
/// # Cancel safety
/// Dropping or forgetting an event neither stops the command nor frees what it uses. A clone gives the same result.
pub struct Event<T = ()> {
    pub(crate) waiter: Waiter,
    pub(crate) outcome: Arc<Outcome<T>>,
}

impl<T> Event<T> {
    /// How far the command has come.
    pub fn status(&self) -> Status {
        self.waiter.node.status()
    }

    /// Fails the command if it has not started, and says whether it did.
    ///
    /// As with any failure, its dependents fail, and so does reading what it would have written. It
    /// still finishes after its predecessors, and keeps its place under an in-flight limit until then.
    pub fn cancel(&self) -> bool {
        self.waiter.node.cancel()
    }

    /// The command's times, once it has finished on a queue with profiling.
    pub fn profile(&self) -> Option<Profile> {
        self.waiter.node.is_finished().then(|| self.waiter.node.profile())?
    }
}

impl<T: Clone + Send + Sync + 'static> Event<T> {
    /// Blocks until the command has finished. The thread may run part of the command itself. In async code, await.
    ///
    /// # Errors
    /// The command's failure, or that of the command whose output it needed.
    pub fn wait(&self) -> Result<T, Error> {
        self.waiter.block();
        self.result()
    }

    fn result(&self) -> Result<T, Error> {
        self.waiter.outcome()?;
        Ok(self.outcome.value.get().expect("a command that succeeds leaves its result").clone())
    }

    /// An event that gives the results of all these, in order, or one of their failures once all have finished.
    #[must_use]
    #[track_caller]
    pub fn join(events: impl IntoIterator<Item = Self>) -> Event<Vec<T>> {
        let (mut handler, events) = (Handler::new(), Vec::from_iter(events));
        events.iter().for_each(|event| handler.depends_on(event));
        handler.call(Runner::Inline, move |_| events.iter().map(Self::result).collect()).submit_alone()
    }

    /// The same event without its result, so that events of different types can be joined.
    #[must_use]
    #[track_caller]
    pub fn completion(&self) -> Event {
        let mut handler = Handler::new();
        handler.depends_on(self);
        handler.empty_group().submit_alone()
    }

    /// Makes any future a dependency. It is driven on the current tokio runtime, or else on a thread of its own.
    #[track_caller]
    pub fn from_future(future: impl Future<Output = T> + Send + 'static) -> Self {
        Handler::new().call_async((), |_| Box::pin(async { Ok(future.await) })).submit_alone()
    }
}

impl<T: Clone + Send + Sync + 'static> Future for Event<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.waiter).poll(context));
        Poll::Ready(self.result())
    }
}

impl<T> Clone for Event<T> {
    fn clone(&self) -> Self {
        Self { waiter: Waiter::new(self.waiter.node.clone()), outcome: self.outcome.clone() }
    }
}

impl<T> fmt::Debug for Event<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let command = self.waiter.node.origin.to_string();
        f.debug_struct("Event").field("command", &command).field("status", &self.status()).finish()
    }
}

/// Runs a blocking job off the caller's thread, outside any queue.
#[doc(hidden)]
#[track_caller]
pub fn settled_later(job: impl FnOnce() -> Result<(), Error> + Send + 'static) -> Event {
    Handler::new().call(Runner::Blocking, |_| job()).submit_alone()
}
