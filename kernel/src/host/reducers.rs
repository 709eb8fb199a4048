//! What the item loop needs of a kernel's reductions.

use std::mem::MaybeUninit;

use super::simd::Compiled;
use crate::seal::{SEAL, Seal};

/// The items that the loop runs between one fold of leaves, or one prefetch, and the next.
pub const SWEEP: usize = 128;

/// Room on the stack for a sweep of one reduction's small leaves. Where it can, the compiler keeps them in registers.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Staging([MaybeUninit<u64>; SWEEP]);

impl Staging {
    /// Whether it has room for leaves of this type.
    pub const fn fits<T>() -> bool {
        size_of::<T>() <= size_of::<u64>() && align_of::<T>() <= align_of::<u64>()
    }
}

/// The reductions of a kernel, as its body sees them.
pub trait Reducers: 'static {
    /// Whether there are none.
    const IS_EMPTY: bool = false;
    /// Whether any of them gains from a [`Staging`].
    const STAGES: bool;
    /// A [`Staging`] for each.
    type Stagings;
    /// Points at one thread's leaves and bins.
    type Cursor: Copy;
    /// What one item holds.
    type Leaves;
    /// A tuple with one reducer per reduction.
    type View<'a>;

    /// Lends an open item's leaves to the body.
    fn view(leaves: &mut Self::Leaves, _: Seal) -> Self::View<'_>;

    /// Starts leaf `k` for the item at row-major position `linear`, or goes on with it if `resume`.
    ///
    /// # Safety
    /// The cursor must be live, with room for leaf `k`, and used by no other item meanwhile.
    unsafe fn open(cursor: &Self::Cursor, k: usize, linear: usize, resume: bool, _: Seal) -> Self::Leaves;

    /// Ends an item, and stores its leaves.
    ///
    /// # Safety
    /// The cursor that opened the leaves must still be live.
    unsafe fn close(leaves: Self::Leaves, _: Seal);

    /// A cursor for one sweep, whose leaves go to the stagings if they gain from that.
    ///
    /// # Safety
    /// The stagings must outlive it.
    unsafe fn staged(cursor: &Self::Cursor, stagings: *mut Self::Stagings, _: Seal) -> Self::Cursor;

    /// Folds the first [`SWEEP`] leaves part of the way, as sweep number `sweep` of a piece.
    ///
    /// # Safety
    /// The cursor must be live, with room for that many sweeps, and each of those leaves must have been closed.
    unsafe fn fold_sweep(cursor: &Self::Cursor, sweep: usize, compiled: Compiled, _: Seal);
}

/// A single reduction, which can be a member of a tuple.
pub trait OneReducer: Reducers<Leaves: 'static> {}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($member: OneReducer),*> Reducers for ($($member,)*) {
            const IS_EMPTY: bool = $count == 0;
            const STAGES: bool = false $(|| $member::STAGES)*;
            type Stagings = ($($member::Stagings,)*);
            type Cursor = ($($member::Cursor,)*);
            type Leaves = ($($member::Leaves,)*);
            type View<'a> = ($(&'a mut $member::Leaves,)*);

            #[inline(always)]
            fn view(leaves: &mut Self::Leaves, _: Seal) -> Self::View<'_> {
                ($(&mut leaves.$k,)*)
            }

            #[inline(always)]
            unsafe fn open(cursor: &Self::Cursor, k: usize, linear: usize, resume: bool, _: Seal) -> Self::Leaves {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($($member::open(&cursor.$k, k, linear, resume, SEAL),)*) }
            }

            #[inline(always)]
            unsafe fn close(leaves: Self::Leaves, _: Seal) {
                // SAFETY: the caller's promise covers every member.
                unsafe { $($member::close(leaves.$k, SEAL);)* }
            }

            #[inline(always)]
            unsafe fn staged(cursor: &Self::Cursor, stagings: *mut Self::Stagings, _: Seal) -> Self::Cursor {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($($member::staged(&cursor.$k, &raw mut (*stagings).$k, SEAL),)*) }
            }

            #[inline(always)]
            unsafe fn fold_sweep(cursor: &Self::Cursor, sweep: usize, compiled: Compiled, _: Seal) {
                // SAFETY: the caller's promise covers every member.
                unsafe { $($member::fold_sweep(&cursor.$k, sweep, compiled, SEAL);)* }
            }
        }
    )*};
}

crate::for_each_tuple!(tuples);
