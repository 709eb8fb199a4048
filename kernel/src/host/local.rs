//! Local memory on the host: the values that a phase returns.
//!
//! It is never written in place, so no item can read an element while another writes it.

use std::marker::PhantomData;
use std::ops::Index;

use super::item::Own;
use super::position::{At, Linear, check_axes};
use crate::extents::flatten;
use crate::lang::fault::check_index;
use crate::lang::range::Axes;
use crate::seal::SEAL;

/// One value for each item of a work-group.
#[derive(Debug)]
pub struct Local<T, I> {
    pub(super) values: Vec<T>,
    pub(super) shape: [usize; 3],
    pub(super) rank: PhantomData<I>,
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index into this group's local memory",
    note = "index it with the phase's own `i`, or with a local id of the range's rank"
)]
pub trait LocalPosition<I> {
    const IS_OWN: bool = false;
    const IS_LINEAR: bool = false;

    /// The row-major position, checked against `shape` if it has axes.
    fn position(self, shape: [usize; 3]) -> usize;
}

impl<I> LocalPosition<I> for Own<I> {
    const IS_OWN: bool = true;

    #[inline(always)]
    fn position(self, _: [usize; 3]) -> usize {
        self.member
    }
}

impl<I> LocalPosition<I> for Linear {
    const IS_LINEAR: bool = true;

    #[inline(always)]
    fn position(self, _: [usize; 3]) -> usize {
        self.0
    }
}

impl LocalPosition<usize> for usize {
    #[inline(always)]
    fn position(self, _: [usize; 3]) -> usize {
        self
    }
}

impl<const D: usize> LocalPosition<[usize; D]> for [usize; D] {
    #[inline(always)]
    fn position(self, shape: [usize; 3]) -> usize {
        check_axes::<D>(self.to_axes(0, SEAL), shape);
        flatten(self.to_axes(0, SEAL), shape)
    }
}

impl<T, I, P: LocalPosition<I>> Index<At<P>> for Local<T, I> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(at): At<P>) -> &T {
        let position = at.position(self.shape);
        check_index(position, self.values.len());
        &self.values[position]
    }
}
