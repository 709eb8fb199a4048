//! A queue's options.

use std::fmt;
use std::sync::Arc;

use windrow_dag::backend::{AsBackend, Backend};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_kernel::seal::SEAL;
use windrow_queue::{Options, Submitter};

use crate::queue::Queue;

/// Sets up a [`Queue`]. Start with [`Queue::builder`].
///
/// ```
/// use windrow::prelude::*;
///
/// let queue = Queue::builder(Device::best()?).in_order().in_flight_limit(16).build()?;
/// assert_eq!(queue.device(), Device::best()?);
/// # Ok::<(), windrow::Error>(())
/// ```
#[must_use = "call `build`"]
pub struct QueueBuilder {
    backend: Arc<dyn Backend>,
    options: Options,
}

impl Queue {
    /// Starts a queue with options.
    pub fn builder(device: impl AsBackend) -> QueueBuilder {
        QueueBuilder { backend: device.backend(SEAL), options: Options::default() }
    }
}

impl QueueBuilder {
    /// Runs each command after the one submitted before it. That order carries no failure.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let queue = Queue::builder(Device::best()?).in_order().build()?;
    /// let (send, receive) = std::sync::mpsc::channel();
    /// for step in 0..3 {
    ///     let send = send.clone();
    ///     queue.submit_blocking(|h| h.host_task((), move |()| Ok(send.send(step)?)))?;
    /// }
    /// queue.wait_blocking()?;
    /// assert_eq!(Vec::from_iter(receive.try_iter()), [0, 1, 2]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn in_order(mut self) -> Self {
        self.options.in_order = true;
        self
    }

    /// Times every command, for [`Event::profile`](crate::Event::profile).
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let queue = Queue::builder(Device::best()?).profiling().build()?;
    /// let event = queue.submit_blocking(|h| h.fill(&Buffer::zeros(1000), 1.0_f32))?;
    /// event.wait()?;
    /// assert!(event.profile().is_some());
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn profiling(mut self) -> Self {
        self.options.profiling = true;
        self
    }

    /// Times every command, and remembers the last 100,000 with their edges, for [`Queue::timeline`].
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// assert!(Queue::builder(Device::best()?).timeline().build()?.timeline().is_some());
    /// assert!(Queue::new(Device::best()?).timeline().is_none());
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn timeline(mut self) -> Self {
        self.options.timeline = true;
        self
    }

    /// Allows at most this many unfinished commands. Beyond that `submit` waits its turn, and `try_submit` refuses.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let queue = Queue::builder(Device::best()?).in_flight_limit(2).build()?;
    /// let x = Buffer::<u32>::zeros(1);
    /// for _ in 0..10 {
    ///     // Blocks while two are unfinished.
    ///     queue.submit_blocking(|mut h| {
    ///         let x = h.write(&x);
    ///         h.single_task(kernel!(|| x[0] += 1))
    ///     })?;
    /// }
    /// assert_eq!(*x.read().wait()?, [10]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn in_flight_limit(mut self, commands: usize) -> Self {
        self.options.limit = Some(commands);
        self
    }

    /// Calls `handler` once for each failure that nobody awaited, instead of returning it from [`Queue::wait`].
    ///
    /// It is called when the failed command's last event is dropped, or at `wait`, on any thread. It must not block.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (log, logged) = std::sync::mpsc::channel();
    /// let queue = Queue::builder(&queue).on_error(move |error| drop(log.send(error))).build()?;
    /// queue.submit_blocking(|h| h.host_task((), |()| Ok("ten".parse::<u32>()?)))?;
    /// queue.wait_blocking()?;
    /// assert_eq!(logged.recv()?.kind(), windrow::ErrorKind::User);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_error(mut self, handler: impl Fn(Error) + Send + Sync + 'static) -> Self {
        self.options.on_error = Some(Box::new(handler));
        self
    }

    /// Makes the queue.
    ///
    /// # Errors
    /// If the in-flight limit is zero.
    pub fn build(self) -> Result<Queue, Error> {
        if self.options.limit == Some(0) {
            return Err(error(
                ErrorKind::InvalidArgument,
                "an in-flight limit of 0 would let nothing run: give at least 1",
            ));
        }
        Ok(Queue { submitter: Submitter::new(self.backend, self.options) })
    }
}

impl fmt::Debug for QueueBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueBuilder")
            .field("device", &self.backend.name())
            .field("in_order", &self.options.in_order)
            .finish_non_exhaustive()
    }
}
