//! Gives a kernel's two forms the reducer of a [`Reduction`].

use windrow::host::reducers::{OneReducer, Reducers, Staging};
use windrow::host::simd::Compiled;
use windrow::seal::{SEAL, Seal};
use windrow::signature::ReducerCount;
use windrow::trace::handle::Val;
use windrow::trace::reducers::{TracedReducer, TracedReducers};

use crate::builder::Reduction;
use crate::host::reducer::{Cursor, Reducer, Wraps};
use crate::operators::algebra::Algebra;
use crate::property::{Identity, Order};
use crate::spread::Spreads;
use crate::trace::trace;

impl<A: Algebra, I: Identity, O: Order, S: Spreads> ReducerCount<1> for Reduction<A, I, O, S> {}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> OneReducer for Reduction<A, I, O, S> {}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> Reducers for Reduction<A, I, O, S> {
    const STAGES: bool = Reducer::<Self>::STAGES;
    type Stagings = Staging;
    type Cursor = Cursor<A::Accumulator>;
    type Leaves = S::Reducer<Self>;
    type View<'a> = (&'a mut Self::Leaves,);

    #[inline(always)]
    fn view(leaves: &mut Self::Leaves, _: Seal) -> Self::View<'_> {
        (leaves,)
    }

    #[inline(always)]
    unsafe fn open(cursor: &Self::Cursor, k: usize, linear: usize, resume: bool, _: Seal) -> Self::Leaves {
        // SAFETY: the caller's promise is the same.
        Wraps::wrap(unsafe { Reducer::<Self>::open(cursor, k, linear, resume) })
    }

    #[inline(always)]
    unsafe fn close(leaves: Self::Leaves, _: Seal) {
        leaves.unwrap().close();
    }

    #[inline(always)]
    unsafe fn staged(cursor: &Self::Cursor, staging: *mut Staging, _: Seal) -> Self::Cursor {
        Reducer::<Self>::staged(cursor, staging)
    }

    #[inline(always)]
    unsafe fn fold_sweep(cursor: &Self::Cursor, sweep: usize, compiled: Compiled, _: Seal) {
        // SAFETY: the caller's promise is the same.
        unsafe { Reducer::<Self>::fold_sweep(cursor, sweep, compiled) };
    }
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> TracedReducer for Reduction<A, I, O, S> {
    fn one_twin(_: Seal) -> Val<S::Reducer<Self>> {
        trace::<Self, _>()
    }
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> TracedReducers for Reduction<A, I, O, S> {
    type Twin = (Val<S::Reducer<Self>>,);

    fn twin(_: Seal) -> Self::Twin {
        (Self::one_twin(SEAL),)
    }
}
