//! Erases a recorded kernel's types. Its host loop is compiled here, where they are still known.

use std::any::Any;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use windrow::KernelBody;
use windrow::host::argument::Binding;
use windrow::host::body::Piece;
use windrow::ir::Program;
use windrow::lang::accessor::Captured;
use windrow::lang::space::Space;
use windrow::seal::SEAL;
use windrow_dag::job::Job;
use windrow_reduction::Reductions;
use windrow_reduction::host::share::{Results, Setting, Share};
use windrow_reduction::list::{ShareOf, VisitRuns};
use windrow_reduction::placement::Placement;

/// Made only of a kernel whose stage has been claimed.
pub struct TypedJob<I, R, B> {
    pub program: &'static Program,
    pub space: Space,
    pub reductions: R,
    pub body: B,
    pub checks_input: bool,
    pub id: PhantomData<fn(I)>,
}

// SAFETY: the body and the program come from one `Kernel`, and nothing changes a job.
unsafe impl<I: 'static, R: Reductions, B: KernelBody<I, R>> Job for TypedJob<I, R, B> {
    fn program(&self) -> &'static Program {
        self.program
    }

    fn space(&self) -> &Space {
        &self.space
    }

    fn captures(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        self.body.describe(visit, SEAL);
    }

    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>])) {
        self.reductions.placements(visit, SEAL);
    }

    fn checks_input(&self) -> bool {
        self.checks_input
    }

    unsafe fn new_share(&self, setting: Setting<'_>) -> Box<dyn Share> {
        // SAFETY: claiming the stage resolved the placements, an earlier stage has checked the offsets and the counter,
        // and the caller vouches for the setting.
        Box::new(unsafe { ShareOf::new(&self.reductions, setting) })
    }

    unsafe fn can_fold(&self, bindings: &[Binding], piece: Piece) -> bool {
        // SAFETY: the caller's promise is the same.
        unsafe { self.body.can_fold(&self.space, bindings, piece, SEAL) }
    }

    unsafe fn run(&self, bindings: &[Binding], piece: Piece, share: &mut dyn Share) {
        let share: &mut ShareOf<R> = (share as &mut dyn Any).downcast_mut().expect("this job made the share");
        // SAFETY: claiming the stage refused races, and the caller vouches for the rest.
        unsafe { self.body.run(&self.space, bindings, piece, share.cursor(), SEAL) };
    }

    unsafe fn decode(&self, runs: &VisitRuns<'_>) -> Results {
        // SAFETY: the caller's promise is the same.
        Box::new(unsafe { self.reductions.decode(0, runs, SEAL) })
    }
}
