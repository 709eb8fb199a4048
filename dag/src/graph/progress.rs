//! How far a command has come, and how long a thread waits for it.

use std::time::{Duration, Instant};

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
///
/// ```
/// # use windrow::prelude::*;
/// let queue = Queue::builder(Device::best()?).profiling().build()?;
/// let event = queue.submit_blocking(|h| h.fill(&Buffer::zeros(1000), 1.0_f32))?;
/// event.wait()?;
///
/// let profile = event.profile().expect("it has finished");
/// assert_eq!(profile.started() + profile.duration(), profile.ended());
/// # Ok::<(), windrow::Error>(())
/// ```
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

/// How much a waiting thread can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// It is polling a future: some tens of microseconds, and no code that may take longer.
    Brief,
    /// It is blocked anyway.
    Blocking,
}

impl Patience {
    /// How long to spin for an accelerator before sleeping.
    pub fn for_a_device(self) -> Duration {
        Duration::from_micros(if self == Self::Brief { 30 } else { 2000 })
    }
}
