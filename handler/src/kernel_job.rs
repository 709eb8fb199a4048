//! A recorded kernel without its types. The generic host loop is made here, so a back end makes one call per thread.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;

use windrow::__private::{Binding, Piece, STEP, Space, Use, flatten, unflatten};
use windrow::KernelBody;
use windrow::ir::Program;
use windrow_reduction::__private::{BLOCK, Placement, Run};
use windrow_reduction::Reductions;

use crate::event::Outcome;
use crate::sync::Mutex;
use crate::tiling::Tiling;

pub type VisitRun<'a> = dyn FnMut(Run) + 'a;

pub trait KernelJob: Send + Sync {
    fn program(&self) -> &'static Program;
    fn space(&self) -> &Space;
    /// Visits the captures in the order of the program's parameters.
    fn captures(&self, visit: &mut dyn FnMut(Use<'_>));
    /// Visits the reductions in order, each with the bytes of its identity.
    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>]));

    /// Runs on the host the tiles that `next` gives.
    ///
    /// # Safety
    /// The bindings must be those of the command's accesses, and live until `conclude`. No tile may be given twice.
    unsafe fn work(&self, tiling: &Tiling, bindings: &[Binding], next: &dyn Fn() -> Option<usize>);

    /// Makes the results, after every call of `work`, of which there was at least one.
    fn conclude(&self);

    /// Makes the results from what an accelerator left.
    ///
    /// # Safety
    /// `runs(k, ..)` must give the accumulators of reduction `k`, if that is by value.
    unsafe fn deliver(&self, runs: &dyn Fn(usize, &mut VisitRun<'_>));
}

/// The part of a job that does not depend on its body, so that kernels with the same reductions share their code.
struct Reducing<R: Reductions> {
    program: &'static Program,
    space: Space,
    reductions: R,
    gathered: Mutex<Option<Box<R::Sinks>>>,
    outcome: Arc<Outcome<R::Output>>,
}

pub(crate) struct Job<I, R: Reductions, B> {
    reducing: Reducing<R>,
    body: B,
    id: PhantomData<fn(I)>,
}

impl<I, R: Reductions, B> Job<I, R, B> {
    pub fn new(
        program: &'static Program,
        space: Space,
        reductions: R,
        body: B,
        outcome: Arc<Outcome<R::Output>>,
    ) -> Self {
        Self {
            reducing: Reducing { program, space, reductions, gathered: Mutex::new(None), outcome },
            body,
            id: PhantomData,
        }
    }
}

impl<R: Reductions> Reducing<R> {
    /// # Safety
    /// As for [`KernelJob::work`].
    unsafe fn work(
        &self,
        tiling: &Tiling,
        bindings: &[Binding],
        next: &dyn Fn() -> Option<usize>,
        can_fold: &dyn Fn(Piece) -> bool,
        run: &dyn Fn(Piece, R::Cursor),
    ) {
        // SAFETY: the caller keeps the bindings alive until the sinks are concluded.
        let mut sinks = Box::new(unsafe { self.reductions.sinks(tiling.capacity, bindings) });
        while let Some(tile) = next() {
            tiling.for_each_piece(tile, |Piece { mut first, len, .. }| {
                let (end, steps) = (first + len, Piece { first, len: len - len % STEP, folds: true });
                if tiling.folds && steps.len > 0 && can_fold(steps) {
                    run(steps, R::cursor(&mut sinks));
                    R::flush_folded(&mut sinks, first, steps.len);
                    first += steps.len;
                }
                for first in (first..end).step_by(BLOCK) {
                    let len = BLOCK.min(end - first);
                    run(Piece { first, len, folds: false }, R::cursor(&mut sinks));
                    if self.program.grouped {
                        self.flush_group(&mut sinks, first);
                    } else {
                        R::flush(&mut sinks, 0..len, first, false);
                    }
                }
            });
        }
        R::seal(&mut sinks);
        // Merging may call a user's operator, so it happens outside the lock.
        loop {
            let mut gathered = self.gathered.lock();
            let Some(other) = gathered.take() else { break *gathered = Some(sinks) };
            drop(gathered);
            R::absorb(&mut sinks, *other);
        }
    }

    /// A group's leaves stand where its ids do, row by row.
    fn flush_group(&self, sinks: &mut R::Sinks, group: usize) {
        let (Space { shape, local, .. }, group) = (self.space, unflatten(group, self.space.groups()));
        for row in 0..local[0] * local[1] {
            let first =
                [group[0] * local[0] + row / local[1], group[1] * local[1] + row % local[1], group[2] * local[2]];
            R::flush(sinks, row * local[2]..(row + 1) * local[2], flatten(first, shape), true);
        }
    }
}

impl<I: 'static, R: Reductions, B: KernelBody<I, R>> KernelJob for Job<I, R, B> {
    fn program(&self) -> &'static Program {
        self.reducing.program
    }

    fn space(&self) -> &Space {
        &self.reducing.space
    }

    fn captures(&self, visit: &mut dyn FnMut(Use<'_>)) {
        self.body.describe(visit);
    }

    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>])) {
        self.reducing.reductions.placements(visit);
    }

    unsafe fn work(&self, tiling: &Tiling, bindings: &[Binding], next: &dyn Fn() -> Option<usize>) {
        // SAFETY: recording refused races. Pieces of different tiles are apart, and fit the tiling's capacity.
        unsafe {
            self.reducing.work(
                tiling,
                bindings,
                next,
                &|piece| self.body.can_fold(&self.reducing.space, bindings, piece),
                &|piece, cursor| self.body.run(&self.reducing.space, bindings, piece, cursor),
            )
        };
    }

    fn conclude(&self) {
        let sinks = self.reducing.gathered.lock().take().expect("a thread has worked");
        self.reducing.outcome.fill(R::conclude(*sinks));
    }

    unsafe fn deliver(&self, runs: &dyn Fn(usize, &mut VisitRun<'_>)) {
        // SAFETY: the caller's promise is the same.
        self.reducing.outcome.fill(unsafe { self.reducing.reductions.decode(0, runs) });
    }
}
