//! The types of indices, which say what each may reach.

use super::item::{Own, OwnGroup};
use crate::ir::Origin;
use crate::lang::fault::check_index;
use crate::lang::range::{Axes, Shape};
use crate::seal::SEAL;

/// Wraps every index in a kernel, so that arrays report a bad one as a fault too.
///
/// The flag says that the macro has foreseen it, so that a view in a proven form omits its check. `MUTABLE` says that the
/// place is assigned or borrowed mutably in so many words. Only then may a user's `IndexMut` run, since the twin must know.
#[derive(Clone, Copy, Debug)]
pub struct At<I, const MUTABLE: bool = false>(pub I, pub bool, pub &'static Origin);

/// The index in `x[0]`, which is how a kernel reads a scalar that an earlier one left in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Zero;

/// A row-major position in local memory of any rank.
#[derive(Clone, Copy, Debug)]
pub struct Linear(pub usize);

/// An index that can read any element of a view of rank `D`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index of rank {D}",
    note = "rank 1 takes a `usize` (convert with `as usize`), rank 2 `[row, column]`, and rank 3 an array of three"
)]
pub trait Position<const D: usize>: Copy {
    /// Whether this is the token of the running item or group.
    const IS_OWN: bool = false;
    /// Whether this is [`Zero`].
    const IS_ZERO: bool = false;

    /// The index on three axes, padded in front with zeros.
    fn axes(self) -> [usize; 3];

    /// Whether the loop has already checked it against every hoisted view.
    #[inline(always)]
    fn is_inside(self) -> bool {
        false
    }
}

impl Position<1> for usize {
    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.to_axes(0, SEAL)
    }
}

impl Position<1> for Zero {
    const IS_ZERO: bool = true;

    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        [0; 3]
    }
}

impl<const D: usize> Position<D> for [usize; D] {
    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.to_axes(0, SEAL)
    }
}

impl<I: Shape<D>, const D: usize> Position<D> for Own<I> {
    const IS_OWN: bool = true;

    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.id.to_axes(0, SEAL)
    }

    #[inline(always)]
    fn is_inside(self) -> bool {
        self.inside
    }
}

impl<I: Shape<D>, const D: usize> Position<D> for OwnGroup<I> {
    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.0.to_axes(0, SEAL)
    }
}

/// An index that no other item or group has, and so may write. Only the loops make one.
#[diagnostic::on_unimplemented(
    message = "a write accessor of rank {D} can be indexed only by the work-item's own id",
    label = "another work-item may use this element",
    note = "write `y[i]` with the kernel's own parameter, over a range of the buffer's rank",
    note = "to write elsewhere, use `.chunks(len)`, `.rows()`, `h.atomic(..)` or `h.scatter(..)`"
)]
pub trait OwnPosition<const D: usize>: Position<D> {}

impl<I: Shape<D>, const D: usize> OwnPosition<D> for Own<I> {}
impl<I: Shape<D>, const D: usize> OwnPosition<D> for OwnGroup<I> {}

/// Stands where a proven form omits a check. With debug assertions it is still made, and a wrong proof ends the process.
#[inline(always)]
pub(crate) fn assert_proven(at: [usize; 3], shape: [usize; 3]) {
    if cfg!(debug_assertions) && (at[0] >= shape[0] || at[1] >= shape[1] || at[2] >= shape[2]) {
        wrong_proof(at, shape);
    }
}

#[cold]
fn wrong_proof(at: [usize; 3], shape: [usize; 3]) -> ! {
    eprintln!("a bug in Windrow: the index {at:?} was proven to lie within {shape:?}");
    std::process::abort()
}

#[inline(always)]
pub(crate) fn check_axes<const D: usize>(at: [usize; 3], shape: [usize; 3], origin: &'static Origin) {
    if D > 2 {
        check_index(at[0], shape[0], origin);
    }
    if D > 1 {
        check_index(at[1], shape[1], origin);
    }
    check_index(at[2], shape[2], origin);
}
