//! A queue's options.

use std::fmt;
use std::sync::Arc;

use windrow_dag::backend::{AsBackend, Backend};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_kernel::seal::SEAL;
use windrow_queue::{Options, Submitter};

use crate::queue::Queue;

/// Sets up a [`Queue`]. Start with [`Queue::builder`].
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
    pub fn in_order(mut self) -> Self {
        self.options.in_order = true;
        self
    }

    /// Times every command, for `Event::profile`.
    pub fn profiling(mut self) -> Self {
        self.options.profiling = true;
        self
    }

    /// Times every command, and remembers the last 100,000 with their edges, for [`Queue::timeline`].
    pub fn timeline(mut self) -> Self {
        self.options.timeline = true;
        self
    }

    /// Allows at most this many unfinished commands. Beyond that `submit` waits its turn, and `try_submit` refuses.
    pub fn in_flight_limit(mut self, commands: usize) -> Self {
        self.options.limit = Some(commands);
        self
    }

    /// Calls `handler` once for each failure that nobody awaited, instead of returning it from [`Queue::wait`].
    ///
    /// It is called when the failed command's last event is dropped, or at `wait`, on any thread. It must not block.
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
