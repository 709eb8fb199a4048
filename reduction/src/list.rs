//! The reductions of one kernel: none, one, or a tuple of up to eight.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::Range;

use windrow::host::reducers::{OneReducer, Reducers};
use windrow::ir::{Spread, Strategy};
use windrow::lang::element::bytes_of;
use windrow::seal::{SEAL, Seal};

use crate::builder::Reduction;
use crate::host::collector::Collector;
use crate::host::share::{Results, Sequels, Setting, Share};
use crate::kind::Kind;
use crate::operators::algebra::Algebra;
use crate::order::harvest::Harvest;
use crate::order::tree::{self, Root};
use crate::placement::Placement;
use crate::property::{Identity, Order};
use crate::spread::Spreads;

/// What `parallel_for` takes as its reductions: `()`, one [`Reduction`], or a tuple of up to eight. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of reductions",
    note = "give `()`, one reduction such as `sum::<f32>()`, or a tuple of up to eight"
)]
pub trait Reductions: ReductionList<Results = Self::Output> {
    /// What the event gives: one result, or a tuple of them. A reduction into a buffer gives `()`.
    type Output: Clone + Send + Sync + 'static;
}

/// Part of a device's result: the roots of neighbouring subtrees of one level, the words of an exact sum, or the
/// count of a selection.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The first leaf of the first subtree, a shard's offset included.
    pub first: usize,
    /// Each subtree has `2^level` leaves.
    pub level: u32,
    /// The first value, in host memory. It need not be aligned.
    pub start: *const u8,
    /// The number of accumulators or words, not of bytes.
    pub len: usize,
}

/// Visits the runs of the reduction at a position.
pub type VisitRuns<'a> = dyn Fn(usize, &mut dyn FnMut(Run)) + 'a;

/// What recording and the back ends do with a kernel's reductions. It seals [`Reductions`].
pub trait ReductionList: Reducers + Send + Sync {
    /// One host thread's state.
    type Sinks: Send + 'static;
    /// The same type as [`Reductions::Output`].
    type Results;

    /// Visits each placement in order, for recording to resolve.
    fn placements_mut(&mut self, visit: &mut dyn FnMut(&mut Placement), _: Seal);
    /// Visits each placement with the bytes of its identity.
    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>]), _: Seal);

    /// Makes one thread's state.
    ///
    /// # Safety
    /// As for [`ShareOf::new`].
    unsafe fn sinks(&self, setting: Setting<'_>, _: Seal) -> Self::Sinks;
    /// Where the items of the next piece write. It is valid until the sinks are used again.
    fn cursor(sinks: &mut Self::Sinks, _: Seal) -> Self::Cursor;
    /// Folds these leaves, which belong to the items from `linear` on. If `clear`, they become holes.
    fn flush(sinks: &mut Self::Sinks, leaves: Range<usize>, linear: usize, clear: bool, _: Seal);
    /// Like `flush`, after a piece that folds.
    fn flush_folded(sinks: &mut Self::Sinks, linear: usize, len: usize, _: Seal);
    /// Ends the thread's part, after its last piece.
    fn end(sinks: &mut Self::Sinks, _: Seal);
    /// See [`Share::is_crowded`].
    fn is_crowded(sinks: &Self::Sinks, _: Seal) -> bool;
    /// See [`Share::shed`].
    fn shed(sinks: &mut Self::Sinks, keeper: &mut Self::Sinks, _: Seal);
    /// Takes in another thread's ended sinks of the same run.
    fn absorb(sinks: &mut Self::Sinks, other: Self::Sinks, _: Seal);
    /// See [`Share::conclude`].
    fn conclude(sinks: Self::Sinks, sequels: &mut Sequels, _: Seal) -> Self::Results;

    /// Makes the results of what a device left. `position` is this reduction's in its tuple, or else 0.
    ///
    /// # Safety
    /// `runs(k)` must give reduction `k`'s accumulators, or words, in order. It is asked only for what the event gives.
    unsafe fn decode(&self, position: usize, runs: &VisitRuns<'_>, _: Seal) -> Self::Results;
}

/// One thread's share of the reductions `R`.
#[allow(missing_debug_implementations, reason = "users' values need not be `Debug`")]
pub struct ShareOf<R: Reductions>(R::Sinks);

impl<R: Reductions> ShareOf<R> {
    /// Makes a share.
    ///
    /// # Safety
    /// Recording must have resolved the placements, and the bindings must hold their buffers while the share and its
    /// sequels live. Any offsets must have been checked against the items, which must be at most those of the range.
    pub unsafe fn new(reductions: &R, setting: Setting<'_>) -> Self {
        // SAFETY: the caller's promise is the same.
        Self(unsafe { reductions.sinks(setting, SEAL) })
    }

    /// Where the items of the next piece write. It is valid until the share is used again.
    #[inline]
    pub fn cursor(&mut self) -> R::Cursor {
        R::cursor(&mut self.0, SEAL)
    }
}

impl<R: Reductions> Share for ShareOf<R> {
    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        R::flush(&mut self.0, leaves, linear, clear, SEAL);
    }

    fn flush_folded(&mut self, linear: usize, len: usize) {
        R::flush_folded(&mut self.0, linear, len, SEAL);
    }

    fn is_crowded(&self) -> bool {
        R::is_crowded(&self.0, SEAL)
    }

    fn shed(&mut self, keeper: &mut dyn Share) {
        let keeper: &mut Self = (keeper as &mut dyn Any).downcast_mut().expect("the shares are of one run");
        R::shed(&mut self.0, &mut keeper.0, SEAL);
    }

    fn end(&mut self) {
        R::end(&mut self.0, SEAL);
    }

    fn absorb(&mut self, other: Box<dyn Share>) {
        let other: Box<Self> = (other as Box<dyn Any>).downcast().expect("the shares are of one run");
        R::absorb(&mut self.0, other.0, SEAL);
    }

    fn conclude(self: Box<Self>, sequels: &mut Sequels) -> Results {
        Box::new(R::conclude(self.0, sequels, SEAL))
    }
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> Reductions for Reduction<A, I, O, S> {
    type Output = S::Output<A, I>;
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> ReductionList for Reduction<A, I, O, S> {
    type Sinks = S::Collector<Self>;
    type Results = S::Output<A, I>;

    fn placements_mut(&mut self, visit: &mut dyn FnMut(&mut Placement), _: Seal) {
        visit(&mut self.placement);
    }

    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>]), _: Seal) {
        visit(&self.placement, bytes_of(&self.start));
    }

    unsafe fn sinks(&self, setting: Setting<'_>, _: Seal) -> Self::Sinks {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::Sinks::new(&self.placement, self.start, setting) }
    }

    #[inline]
    fn cursor(sink: &mut Self::Sinks, _: Seal) -> Self::Cursor {
        sink.cursor()
    }

    #[inline]
    fn flush(sink: &mut Self::Sinks, leaves: Range<usize>, linear: usize, clear: bool, _: Seal) {
        sink.flush(leaves, linear, clear);
    }

    #[inline]
    fn flush_folded(sink: &mut Self::Sinks, linear: usize, len: usize, _: Seal) {
        sink.flush_folded(linear, len);
    }

    fn is_crowded(sink: &Self::Sinks, _: Seal) -> bool {
        sink.is_crowded()
    }

    fn shed(sink: &mut Self::Sinks, keeper: &mut Self::Sinks, _: Seal) {
        sink.shed(keeper);
    }

    fn end(sink: &mut Self::Sinks, _: Seal) {
        sink.end();
    }

    fn absorb(sink: &mut Self::Sinks, other: Self::Sinks, _: Seal) {
        sink.absorb(other);
    }

    fn conclude(sink: Self::Sinks, sequels: &mut Sequels, _: Seal) -> Self::Results {
        S::output::<A, I>(sink.conclude(sequels))
    }

    unsafe fn decode(&self, position: usize, runs: &VisitRuns<'_>, _: Seal) -> Self::Results {
        if Self::SPREAD == Spread::Selection {
            let mut kept = 0;
            // SAFETY: the caller promised the count.
            runs(position, &mut |count| kept = unsafe { count.start.cast::<usize>().read_unaligned() });
            return S::output::<A, I>(Harvest::without_values(0..kept));
        }
        let Placement { offset, geometry, slot, .. } = self.placement;
        let mut roots = Vec::new();
        let mut words = Vec::new();
        if slot.is_none() {
            runs(position, &mut |Run { first, level, start, len }| {
                for k in 0..len {
                    // SAFETY: the caller promised `len` values of this reduction's type.
                    unsafe {
                        if Self::STRATEGY == Strategy::Exact {
                            words.push(start.cast::<i64>().add(k).read_unaligned());
                        } else {
                            let value = start.cast::<A::Accumulator>().add(k).read_unaligned();
                            tree::push::<A>(&mut roots, Root { output: 0, first: first + (k << level), level, value });
                        }
                    }
                }
            });
        }
        let items = offset..offset + geometry.len;
        S::output::<A, I>(Harvest { strategy: Self::STRATEGY, start: self.start, items, roots, words })
    }
}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        impl<$($member: Reductions + OneReducer),*> Reductions for ($($member,)*) {
            type Output = ($($member::Output,)*);
        }

        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($member: Reductions + OneReducer),*> ReductionList for ($($member,)*) {
            type Sinks = ($($member::Sinks,)*);
            type Results = ($($member::Output,)*);

            fn placements_mut(&mut self, visit: &mut dyn FnMut(&mut Placement), _: Seal) {
                $(self.$k.placements_mut(visit, SEAL);)*
            }

            fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>]), _: Seal) {
                $(self.$k.placements(visit, SEAL);)*
            }

            unsafe fn sinks(&self, setting: Setting<'_>, _: Seal) -> Self::Sinks {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$k.sinks(setting, SEAL),)*) }
            }

            #[inline]
            fn cursor(sinks: &mut Self::Sinks, _: Seal) -> Self::Cursor {
                ($($member::cursor(&mut sinks.$k, SEAL),)*)
            }

            #[inline]
            fn flush(sinks: &mut Self::Sinks, leaves: Range<usize>, linear: usize, clear: bool, _: Seal) {
                $($member::flush(&mut sinks.$k, leaves.clone(), linear, clear, SEAL);)*
            }

            #[inline]
            fn flush_folded(sinks: &mut Self::Sinks, linear: usize, len: usize, _: Seal) {
                $($member::flush_folded(&mut sinks.$k, linear, len, SEAL);)*
            }

            fn is_crowded(sinks: &Self::Sinks, _: Seal) -> bool {
                false $(|| $member::is_crowded(&sinks.$k, SEAL))*
            }

            fn shed(sinks: &mut Self::Sinks, keeper: &mut Self::Sinks, _: Seal) {
                $($member::shed(&mut sinks.$k, &mut keeper.$k, SEAL);)*
            }

            fn end(sinks: &mut Self::Sinks, _: Seal) {
                $($member::end(&mut sinks.$k, SEAL);)*
            }

            fn absorb(sinks: &mut Self::Sinks, other: Self::Sinks, _: Seal) {
                $($member::absorb(&mut sinks.$k, other.$k, SEAL);)*
            }

            fn conclude(sinks: Self::Sinks, sequels: &mut Sequels, _: Seal) -> Self::Results {
                ($($member::conclude(sinks.$k, sequels, SEAL),)*)
            }

            unsafe fn decode(&self, _: usize, runs: &VisitRuns<'_>, _: Seal) -> Self::Results {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$k.decode($k, runs, SEAL),)*) }
            }
        }
    )*};
}

windrow::for_each_tuple!(tuples);
