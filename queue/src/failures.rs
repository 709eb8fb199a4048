//! Failures that nobody has awaited. Each is reported once: to the error handler, by `wait`, or else to the log.

use std::collections::VecDeque;

use windrow_dag::error::{Error, is_same, mark_observed, was_observed};
use windrow_dag::panic::catch;
use windrow_dag::sync::Mutex;

pub type ErrorHandler = Box<dyn Fn(Error) + Send + Sync>;

/// A queue that is never waited on must not grow without end.
const MAX_KEPT: usize = 1024;

pub struct Failures {
    handler: Option<ErrorHandler>,
    kept: Mutex<VecDeque<Error>>,
}

impl Failures {
    pub fn new(handler: Option<ErrorHandler>) -> Self {
        Self { handler, kept: Mutex::new(VecDeque::new()) }
    }

    pub fn keep(&self, error: &Error) {
        let mut kept = self.kept.lock();
        if was_observed(error) || kept.iter().any(|known| is_same(known, error)) {
            return;
        }
        kept.retain(|known| !was_observed(known));
        if kept.len() < MAX_KEPT {
            kept.push_back(error.clone());
        } else if self.handler.is_none() {
            drop(kept);
            log(error);
        }
    }

    /// Tells the handler of a failure whose last event is gone.
    pub fn abandoned(&self, error: Error) {
        if let Some(handler) = self.handler.as_ref().filter(|_| mark_observed(&error)) {
            drop(catch(|| handler(error)));
        }
    }

    /// Gives all kept failures to the handler, or else returns the oldest.
    pub fn report(&self) -> Result<(), Error> {
        loop {
            let Some(error) = self.kept.lock().pop_front() else { return Ok(()) };
            if self.handler.is_some() {
                self.abandoned(error);
            } else if mark_observed(&error) {
                return Err(error);
            }
        }
    }
}

fn log(error: &Error) {
    tracing::error!(error = %format_args!("{error:#}"), "a command failed, and nobody has awaited it");
}

impl Drop for Failures {
    fn drop(&mut self) {
        while let Err(error) = self.report() {
            log(&error);
        }
    }
}
