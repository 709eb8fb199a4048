//! How a kernel's closure learns its types from the call that records it.

use std::marker::PhantomData;

use crate::host::reducers::Reducers;
use crate::trace::reducers::{TracedReducer, TracedReducers};

/// Carries the types that `parallel_for` expects into a kernel's closures, before rustc checks them.
#[derive(Debug)]
pub struct Signature<I, R, const REDUCERS: usize>(PhantomData<fn(I, R)>);

impl<I: Ranged, R, const REDUCERS: usize> Signature<I, R, REDUCERS> {
    /// That of a kernel whose closure takes an id.
    pub const RANGE: Self = Self(PhantomData);
}

impl<I: Single, R> Signature<I, R, 0> {
    /// That of `kernel!(|| ..)`, which has no id and no reducers.
    pub const SINGLE: Self = Self(PhantomData);
}

/// The id of an item of a range. It is here for its message.
#[diagnostic::on_unimplemented(message = "a single task has no id", note = "write `kernel!(|| ..)`")]
pub trait Ranged {}
impl Ranged for usize {}
impl<const D: usize> Ranged for [usize; D] {}

/// The id of a single task, `()`. It is here for its message.
#[diagnostic::on_unimplemented(message = "`parallel_for` gives its kernel an id", note = "write `kernel!(|i| ..)`")]
pub trait Single {}
impl Single for () {}

/// A list of exactly `N` reductions, so that a wrong number of reducers gets a message of its own.
#[diagnostic::on_unimplemented(
    message = "this kernel names {N} reducer(s), which is not the number of its reductions",
    note = "write `|i, a, b|`, with one parameter after the id for each reduction; give `()` for no reductions"
)]
pub trait ReducerCount<const N: usize>: Reducers + TracedReducers {}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        impl<$($member: TracedReducer),*> ReducerCount<$count> for ($($member,)*) {}
    )*};
}

crate::for_each_tuple!(tuples);
