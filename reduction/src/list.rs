//! The reductions of one kernel: none, one, or a tuple of up to eight.

use std::mem::MaybeUninit;
use std::ops::Range;

use windrow::__private::{Binding, OneReducer, ReducerCount, Reducers, Val, bytes_of};
use windrow::ir::Strategy;

use crate::Reduction;
use crate::algebra::Algebra;
use crate::placement::Placement;
use crate::property::{Identity, Order, Spreads};
use crate::reducer::{self, Cursor, Kind, Reducer, Wraps};
use crate::sink::{Harvest, Sink};
use crate::tree::{self, NODES_PER_STEP, Root, STAGING};

/// What `parallel_for` takes as its reductions: `()`, one [`Reduction`], or a tuple of up to eight. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of reductions",
    note = "give `()`, one reduction such as `sum::<f32>()`, or a tuple of up to eight"
)]
pub trait Reductions: ReductionList<Results = Self::Output> {
    /// What the event gives: one result, or a tuple of them. A reduction into a buffer gives `()`.
    type Output: Clone + Send + Sync + 'static;
}

/// Part of a device's result: the roots of neighbouring subtrees of one level, or the words of an exact sum.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub first: usize,
    pub level: u32,
    pub start: *const u8,
    pub len: usize,
}

/// Visits the runs of the reduction at a position.
type Runs<'a> = dyn Fn(usize, &mut dyn FnMut(Run)) + 'a;

pub trait ReductionList: Reducers + Send + Sync {
    /// One host thread's state.
    type Sinks: Send;
    type Results;

    fn placements_mut(&mut self, visit: &mut dyn FnMut(&mut Placement));
    /// Visits each placement with the bytes of its identity.
    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>]));

    /// # Safety
    /// The bindings must hold the targets for as long as the sinks live. `capacity` is a power of two.
    unsafe fn sinks(&self, capacity: usize, bindings: &[Binding]) -> Self::Sinks;
    fn cursor(sinks: &mut Self::Sinks) -> Self::Cursor;
    fn flush(sinks: &mut Self::Sinks, leaves: Range<usize>, linear: usize, clear: bool);
    /// Like `flush`, after a piece that folds.
    fn flush_folded(sinks: &mut Self::Sinks, linear: usize, len: usize);
    fn seal(sinks: &mut Self::Sinks);
    fn absorb(sinks: &mut Self::Sinks, other: Self::Sinks);
    fn conclude(sinks: Self::Sinks) -> Self::Results;

    /// # Safety
    /// `runs(k)` must give reduction `k`'s accumulators, or words, in order. It is asked only for results by value.
    unsafe fn decode(&self, position: usize, runs: &Runs<'_>) -> Self::Results;
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> OneReducer for Reduction<A, I, O, S> {
    fn one_twin() -> Val<S::Reducer<Self>> {
        reducer::trace::<Self, _>()
    }
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> ReducerCount<1> for Reduction<A, I, O, S> {}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> Reductions for Reduction<A, I, O, S> {
    type Output = S::Output<A, I>;
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> Reducers for Reduction<A, I, O, S> {
    type Cursor = Cursor<A::Accumulator>;
    type Leaves = S::Reducer<Self>;
    type View<'a> = (&'a mut Self::Leaves,);
    type Twin = (Val<Self::Leaves>,);

    fn twin() -> Self::Twin {
        (Self::one_twin(),)
    }

    #[inline(always)]
    fn view(leaves: &mut Self::Leaves) -> Self::View<'_> {
        (leaves,)
    }

    #[inline(always)]
    unsafe fn open(cursor: &Self::Cursor, k: usize, linear: usize, resume: bool) -> Self::Leaves {
        // SAFETY: the caller's promise is the same.
        Wraps::wrap(unsafe { Reducer::<Self>::open(cursor, k, linear, resume) })
    }

    #[inline(always)]
    unsafe fn close(leaves: Self::Leaves) {
        leaves.unwrap().close();
    }

    #[inline(always)]
    unsafe fn fold_step(cursor: &Self::Cursor, step: usize) {
        if Self::STRATEGY == Strategy::Tree && tree::folds_steps(Self::SPREAD, size_of::<A::Accumulator>()) {
            // SAFETY: such a sink has the staging, and after it the room for nodes that the caller promised.
            unsafe {
                tree::fold_step::<A>(
                    &mut *cursor.values.cast(),
                    &mut *cursor.values.add(STAGING + step * NODES_PER_STEP).cast(),
                )
            };
        }
    }
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> ReductionList for Reduction<A, I, O, S> {
    type Sinks = Sink<A>;
    type Results = S::Output<A, I>;

    fn placements_mut(&mut self, visit: &mut dyn FnMut(&mut Placement)) {
        visit(&mut self.placement);
    }

    fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>])) {
        visit(&self.placement, bytes_of(&self.start));
    }

    unsafe fn sinks(&self, capacity: usize, bindings: &[Binding]) -> Sink<A> {
        let target = self.placement.slot.map_or(std::ptr::null_mut(), |slot| bindings[slot].start);
        // SAFETY: recording checked the target's length, and the caller keeps it alive.
        unsafe { Sink::new(Self::STRATEGY, Self::SPREAD, &self.placement, self.start, capacity, target) }
    }

    #[inline]
    fn cursor(sink: &mut Sink<A>) -> Self::Cursor {
        sink.cursor()
    }

    #[inline]
    fn flush(sink: &mut Sink<A>, leaves: Range<usize>, linear: usize, clear: bool) {
        if Self::STRATEGY == Strategy::Tree {
            sink.flush(leaves, linear, clear);
        }
    }

    #[inline]
    fn flush_folded(sink: &mut Sink<A>, linear: usize, len: usize) {
        if Self::STRATEGY == Strategy::Tree {
            sink.flush_folded(linear, len);
        }
    }

    fn seal(sink: &mut Sink<A>) {
        sink.seal();
    }

    fn absorb(sink: &mut Sink<A>, other: Sink<A>) {
        sink.absorb(other);
    }

    fn conclude(sink: Sink<A>) -> Self::Results {
        S::output::<A, I>(sink.conclude())
    }

    unsafe fn decode(&self, position: usize, runs: &Runs<'_>) -> Self::Results {
        let Placement { offset, geometry, slot, .. } = self.placement;
        let (mut roots, mut words) = (Vec::new(), Vec::new());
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

            fn placements_mut(&mut self, visit: &mut dyn FnMut(&mut Placement)) {
                $(self.$k.placements_mut(visit);)*
            }

            fn placements<'a>(&'a self, visit: &mut dyn FnMut(&'a Placement, &'a [MaybeUninit<u8>])) {
                $(self.$k.placements(visit);)*
            }

            unsafe fn sinks(&self, capacity: usize, bindings: &[Binding]) -> Self::Sinks {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$k.sinks(capacity, bindings),)*) }
            }

            #[inline]
            fn cursor(sinks: &mut Self::Sinks) -> Self::Cursor {
                ($($member::cursor(&mut sinks.$k),)*)
            }

            #[inline]
            fn flush(sinks: &mut Self::Sinks, leaves: Range<usize>, linear: usize, clear: bool) {
                $($member::flush(&mut sinks.$k, leaves.clone(), linear, clear);)*
            }

            #[inline]
            fn flush_folded(sinks: &mut Self::Sinks, linear: usize, len: usize) {
                $($member::flush_folded(&mut sinks.$k, linear, len);)*
            }

            fn seal(sinks: &mut Self::Sinks) {
                $($member::seal(&mut sinks.$k);)*
            }

            fn absorb(sinks: &mut Self::Sinks, other: Self::Sinks) {
                $($member::absorb(&mut sinks.$k, other.$k);)*
            }

            fn conclude(sinks: Self::Sinks) -> Self::Results {
                ($($member::conclude(sinks.$k),)*)
            }

            unsafe fn decode(&self, _: usize, runs: &Runs<'_>) -> Self::Results {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$k.decode($k, runs),)*) }
            }
        }
    )*};
}

windrow::for_each_tuple!(tuples);
