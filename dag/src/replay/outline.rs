//! A recording as its user sees it. It holds no buffers, so a timeline can keep it.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::time::Duration;

/// One call of the user's, which may have become several stages. Users know its position as the stage's number.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The method.
    pub name: &'static str,
    /// The call.
    pub location: &'static Location<'static>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}:{}", self.name, self.location.file(), self.location.line())
    }
}

/// A loop.
#[derive(Clone, Debug)]
pub struct Repetition {
    /// The steps of its body.
    pub steps: Range<usize>,
    /// The most rounds.
    pub bound: usize,
    /// Whether a flag can end it sooner.
    pub has_flag: bool,
}

/// The steps and the loops, each in the order in which they start.
#[derive(Debug, Default)]
pub struct Outline {
    /// The steps.
    pub steps: Vec<Step>,
    /// The loops.
    pub loops: Vec<Repetition>,
}

/// How long a step took in one replay, over all rounds.
pub type StepTimes = Box<[Duration]>;
