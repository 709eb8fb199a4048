//! Events: the futures of commands.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use windrow_dag::error::Error;
use windrow_dag::graph::node::{Node, Runner};
use windrow_dag::graph::progress::{Profile, Status};
use windrow_dag::graph::waiter::Waiter;
use windrow_dag::runners::on_blocking_thread;
use windrow_dag::submission::Submission;
use windrow_dag::work::Action;

use crate::outcome::Outcome;
use crate::record::draft::{Draft, Recorded};

/// A submitted command, and the future of its result. It works on any executor.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let event = queue.submit_blocking(|h| h.host_task((), |()| Ok(6 * 7)))?;
/// # futures::executor::block_on(async {
/// assert_eq!(event.clone().await?, 42);
/// assert_eq!(event.await?, 42);
/// # Ok::<(), windrow::Error>(()) })?;
/// # Ok::<(), windrow::Error>(())
/// ```
///
/// # Cancel safety
/// Dropping or forgetting an event neither stops the command nor frees what it uses. A clone gives the same result.
pub struct Event<T = ()> {
    waiter: Waiter,
    outcome: Arc<Outcome<T>>,
}

impl<T> Event<T> {
    /// The event of a node that has not been released yet.
    pub(crate) fn new(node: &Arc<Node>, outcome: Arc<Outcome<T>>) -> Self {
        outcome.watch(node);
        Self { waiter: Waiter::new(node.clone()), outcome }
    }

    /// Submits host work that belongs to no queue.
    pub(crate) fn alone(Recorded { command, outcome }: Recorded<T>) -> Self {
        let submission = Submission::new(command, None);
        outcome.watch(submission.node());
        Self { waiter: submission.submit_alone(), outcome }
    }

    pub(crate) fn node(&self) -> &Arc<Node> {
        self.waiter.node()
    }

    /// How far the command has come.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let event = queue.submit_blocking(|h| h.host_task((), |()| Ok("ten".parse::<u32>()?)))?;
    /// assert!(event.wait().is_err());
    /// assert_eq!(event.status(), windrow::Status::Failed);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn status(&self) -> Status {
        self.node().status()
    }

    /// Fails the command if it has not started, and says whether it did.
    ///
    /// As with any failure, its dependents fail, and so does reading what it would have written. It
    /// still finishes after its predecessors, and keeps its place under an in-flight limit until then.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (release, released) = futures::channel::oneshot::channel::<()>();
    /// let job = queue.submit_blocking(|mut h| {
    ///     h.depends_on(&Event::from_future(released));
    ///     h.empty()
    /// })?;
    /// assert!(job.cancel());
    /// drop(release);
    /// assert_eq!(job.wait().unwrap_err().kind(), windrow::ErrorKind::Cancelled);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn cancel(&self) -> bool {
        self.node().cancel()
    }

    /// Cancels the command if it has not started, and otherwise asks it to end early. It does not wait.
    ///
    /// A kernel stops between work-items, and an async host task or `from_future` at its next `await`, by being dropped.
    /// The command then fails with `ErrorKind::Cancelled`, as after [`cancel`](Self::cancel). It may also end as if you
    /// had not asked: if it was nearly done, or is a host task, a `modify` or a native command, which nothing can
    /// interrupt. The event tells which. The commands that this one waits for are not stopped.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # use std::time::Duration;
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), windrow::Error> {
    /// # let queue = Queue::new(Device::best()?);
    /// let search = queue.submit(async |h| {
    ///     h.parallel_for(1 << 44, count(), kernel!(|i, hits| hits.combine((i as f64).sin() > 0.999)))
    /// });
    /// let mut event = search.await?;
    /// if tokio::time::timeout(Duration::from_millis(10), &mut event).await.is_err() {
    ///     event.stop();
    /// }
    /// assert_eq!(event.await.unwrap_err().kind(), windrow::ErrorKind::Cancelled);
    /// # Ok(())
    /// # }
    /// ```
    pub fn stop(&self) {
        self.node().stop();
    }

    /// The command's times, once it has finished on a queue with profiling.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let queue = Queue::builder(Device::best()?).profiling().build()?;
    /// let pause = std::time::Duration::from_millis(2);
    /// let event = queue.submit_blocking(|h| h.host_task((), move |()| Ok(std::thread::sleep(pause))))?;
    /// event.wait()?;
    /// assert!(event.profile().is_some_and(|profile| profile.duration() >= pause));
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn profile(&self) -> Option<Profile> {
        self.node().is_finished().then(|| self.node().profile())?
    }
}

impl<T: Clone + Send + Sync + 'static> Event<T> {
    /// Blocks until the command has finished. The thread may run part of the command itself. In async code, await.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let event = queue.submit_blocking(|h| h.parallel_for(10, max::<usize>(), kernel!(|i, last| last.combine(i))))?;
    /// assert_eq!(event.wait()?, 9);
    /// assert_eq!(event.wait()?, 9);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// The command's failure, or that of the command whose output it needed.
    pub fn wait(&self) -> Result<T, Error> {
        self.waiter.block();
        self.result()
    }

    fn result(&self) -> Result<T, Error> {
        self.waiter.outcome()?;
        Ok(self.outcome.value().clone())
    }

    /// An event that gives the results of all these, in order, or one of their failures once all have finished.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let square = |n: u32| queue.submit_blocking(|h| h.host_task((), move |()| Ok(n * n)));
    /// assert_eq!(Event::join([square(2)?, square(3)?]).wait()?, [4, 9]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Cancel safety
    /// Dropping or cancelling the new event stops none of these.
    #[must_use]
    #[track_caller]
    pub fn join(events: impl IntoIterator<Item = Self>) -> Event<Vec<T>> {
        let events = Vec::from_iter(events);
        let mut draft = Draft::new();
        events.iter().for_each(|event| draft.depend_on(event.node()));
        Event::alone(draft.for_call(Runner::Inline, move |_| events.iter().map(Self::result).collect()))
    }

    /// The same event without its result, so that events of different types can be joined.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let number = queue.submit_blocking(|h| h.host_task((), |()| Ok(1)))?;
    /// let word = queue.submit_blocking(|h| h.host_task((), |()| Ok("one")))?;
    /// assert!(Event::join([number.completion(), word.completion()]).wait().is_ok());
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Cancel safety
    /// Dropping or cancelling the new event does not stop this one.
    #[must_use]
    #[track_caller]
    pub fn completion(&self) -> Event {
        let mut draft = Draft::new();
        draft.depend_on(self.node());
        Event::alone(draft.without_result(Action::Nothing))
    }

    /// Makes any future a dependency. It is driven on the current tokio runtime, or else on a thread of its own.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (send, receive) = futures::channel::oneshot::channel();
    /// let request = Event::from_future(receive);
    /// let job = queue.submit_blocking(|mut h| {
    ///     h.depends_on(&request);
    ///     h.empty()
    /// })?;
    /// send.send("go").expect("the future is waiting");
    /// job.wait()?;
    /// assert_eq!(request.wait()?, Ok("go"));
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Cancel safety
    /// The future is driven on even if the event is dropped.
    #[track_caller]
    pub fn from_future(future: impl Future<Output = T> + Send + 'static) -> Self {
        Self::alone(Draft::new().for_async_call(|_| Box::pin(async { Ok(future.await) })))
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
        Self { waiter: Waiter::new(self.node().clone()), outcome: self.outcome.clone() }
    }
}

impl<T> fmt::Debug for Event<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let command = self.node().origin.to_string();
        f.debug_struct("Event").field("command", &command).field("status", &self.status()).finish()
    }
}

/// Runs a blocking job off the caller's thread, outside any queue.
#[track_caller]
pub fn settled_later(job: impl FnOnce() -> Result<(), Error> + Send + 'static) -> Event {
    Event::alone(Draft::new().for_call(on_blocking_thread(), |_| job()))
}
