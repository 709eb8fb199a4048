//! The parts of a command.

use windrow_algorithms::routine::Routine;
use windrow_kernel::ir::Cost;

use crate::job::Job;

/// One part of a command, which starts when the one before it has ended.
pub enum Stage {
    /// Runs a kernel.
    Kernel(Box<dyn Job>),
    /// Sorts, or multiplies matrices.
    Routine(Box<Routine>),
    /// Clears the access at this position, which was made with `overwrite`.
    Zero(usize),
    /// Starts a loop, whose body follows.
    Head(Box<Loop>),
    /// Ends a round of the loop whose body is so many stages before it.
    Tail(usize),
}

/// When a loop runs another round.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// Its position among the loops of its command.
    pub number: usize,
    /// The stages between its head and its tail, of which there is at least one.
    pub len: usize,
    /// The most rounds.
    pub bound: usize,
    /// The access of a `bool` that must be set before each round.
    pub flag: Option<usize>,
}

impl Stage {
    /// The job, if it is a kernel.
    pub fn job(&self) -> Option<&dyn Job> {
        if let Self::Kernel(job) = self { Some(&**job) } else { None }
    }

    /// The routine, if it is one.
    pub fn routine(&self) -> Option<&Routine> {
        if let Self::Routine(routine) = self { Some(routine) } else { None }
    }

    pub(crate) fn needs_deep_stack(&self) -> bool {
        self.job().is_some_and(|job| Cost::of(job.program()).needs_deep_stack())
    }

    /// The loop, if it starts one.
    pub fn head(&self) -> Option<&Loop> {
        if let Self::Head(head) = self { Some(head) } else { None }
    }
}
