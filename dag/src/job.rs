//! A recorded kernel without its types.
//!
//! A job never changes. Whatever one run of it needs, such as its bindings and its threads' shares, belongs to the back
//! end that runs it, so any number of runs can use one job.

use std::mem::MaybeUninit;

use smallvec::SmallVec;
use windrow_kernel::analysis::{Launch, Unmet};
use windrow_kernel::host::argument::Binding;
use windrow_kernel::host::body::Piece;
use windrow_kernel::ir::{Condition, Program};
use windrow_kernel::lang::accessor::Captured;
use windrow_kernel::lang::blame::text_of;
use windrow_kernel::lang::space::Space;
use windrow_reduction::host::share::{Results, Setting, Share};
use windrow_reduction::list::VisitRuns;
use windrow_reduction::placement::Placement;

use crate::error::{Error, ErrorKind, error};

/// A kernel with its range and its reductions, which recording has checked against the command's accesses.
///
/// # Safety
/// The captures must be those of a kernel with this program, and they and the range must never change.
pub unsafe trait Job: Send + Sync {
    /// The kernel's IR.
    fn program(&self) -> &'static Program;

    /// The range.
    fn space(&self) -> &Space;

    /// Visits the captures in the order of the program's parameters.
    fn captures(&self, visit: &mut dyn FnMut(Captured<'_>));

    /// Visits the reductions in order, each with the bytes of its identity.
    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>]));

    /// Whether it is no kernel of the user's, but asserts what the next stage takes for granted of the user's data.
    fn checks_input(&self) -> bool;

    /// Makes one host thread's share of the reductions.
    ///
    /// # Safety
    /// The bindings must be those of the command's accesses, and outlive the share and its sequels. Every earlier stage
    /// must have succeeded, and the items must be those that the range, or its counter, gives.
    unsafe fn new_share(&self, setting: Setting<'_>) -> Box<dyn Share>;

    /// Whether [`run`](Self::run) takes this piece, of whole sweeps, as one that folds.
    ///
    /// # Safety
    /// The bindings must be those of the command's accesses.
    unsafe fn can_fold(&self, bindings: &[Binding], piece: Piece) -> bool;

    /// Runs a piece on this host thread.
    ///
    /// # Safety
    /// The bindings must be those of the command's accesses, and the share must be made with them and have room for the
    /// piece. The piece must lie in the range, and overlap no other of this run. The job must meet what its form needs.
    unsafe fn run(&self, bindings: &[Binding], piece: Piece, share: &mut dyn Share);

    /// Makes the results from what an accelerator left.
    ///
    /// # Safety
    /// `runs(k, ..)` must give the accumulators of reduction `k`, if that is by value.
    unsafe fn decode(&self, runs: &VisitRuns<'_>) -> Results;
}

impl dyn Job + '_ {
    /// What the user is told of a failure while it ran.
    pub fn explain(&self, failure: Error) -> Error {
        match failure.fault_site().and_then(text_of) {
            Some(complaint) if self.checks_input() => error(ErrorKind::InvalidArgument, complaint),
            _ => failure,
        }
    }

    /// The first demand of one of its program's conditions that it does not meet.
    pub fn unmet(&self, condition: &Condition) -> Option<Unmet> {
        let bins = |reduction: usize| {
            let mut outputs = SmallVec::<[usize; 8]>::new();
            self.placements(&mut |placement, _| outputs.push(placement.outputs));
            outputs[reduction]
        };
        let captures = |visit: &mut dyn FnMut(Captured<'_>)| self.captures(visit);
        // SAFETY: the trait's promise.
        unsafe { Launch::new(self.program(), self.space(), &captures, &bins) }.unmet(condition)
    }
}
