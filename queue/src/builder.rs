//! A queue's options.

use std::fmt;
use std::sync::Arc;

use windrow_handler::__private::{Backend, error};
use windrow_handler::{Error, ErrorKind};

use crate::Queue;
use crate::failures::ErrorHandler;
use crate::shared::Shared;

/// Sets up a [`Queue`]. Start with [`Queue::builder`].
#[must_use = "call `build`"]
pub struct QueueBuilder {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) in_order: bool,
    pub(crate) profiling: bool,
    pub(crate) timeline: bool,
    pub(crate) limit: Option<usize>,
    pub(crate) on_error: Option<ErrorHandler>,
}

impl QueueBuilder {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, in_order: false, profiling: false, timeline: false, limit: None, on_error: None }
    }

    /// Runs each command after the one submitted before it. That order carries no failure.
    pub fn in_order(self) -> Self {
        Self { in_order: true, ..self }
    }

    /// Times every command, for `Event::profile`.
    pub fn profiling(self) -> Self {
        Self { profiling: true, ..self }
    }

    /// Times every command, and remembers the last 100,000 with their edges, for [`Queue::timeline`].
    pub fn timeline(self) -> Self {
        Self { profiling: true, timeline: true, ..self }
    }

    /// Allows at most this many unfinished commands. Beyond that `submit` waits its turn, and `try_submit` refuses.
    pub fn in_flight_limit(self, commands: usize) -> Self {
        Self { limit: Some(commands), ..self }
    }

    /// Calls `handler` once for each failure that nobody awaited, instead of returning it from [`Queue::wait`].
    ///
    /// It is called when the failed command's last event is dropped, or at `wait`, on any thread. It must not block.
    pub fn on_error(self, handler: impl Fn(Error) + Send + Sync + 'static) -> Self {
        Self { on_error: Some(Box::new(handler)), ..self }
    }

    /// Makes the queue.
    ///
    /// # Errors
    /// If the in-flight limit is zero.
    pub fn build(self) -> Result<Queue, Error> {
        if self.limit == Some(0) {
            return Err(error(
                ErrorKind::InvalidArgument,
                "an in-flight limit of 0 would let nothing run: give at least 1",
            ));
        }
        Ok(Queue::from_shared(Shared::new(self)))
    }
}

impl fmt::Debug for QueueBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueBuilder")
            .field("device", &self.backend.name())
            .field("in_order", &self.in_order)
            .finish_non_exhaustive()
    }
}
