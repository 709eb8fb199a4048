//! The numbers that have atomic operations.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::methods::NumberMethods;
use super::number::{Arithmetic, Number};
use crate::seal::{SEAL, Seal};

/// What an [`Atomic`](crate::Atomic) accessor can hold: an integer of 32 or 64 bits, `f32` or `f64`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "there are no atomic operations on `{Self}`",
    note = "use an integer of 32 or 64 bits, `f32` or `f64`"
)]
pub trait AtomicElement: Number + Word {}

/// How the host updates a number atomically. It seals [`AtomicElement`].
pub trait Word: Copy {
    /// The atomic integer of the same size, which holds the number's bits.
    type Cell;

    /// Replaces the value by `update`'s unless that is `None`, and returns the old one.
    fn update(cell: &Self::Cell, update: impl Fn(Self) -> Option<Self>, _: Seal) -> Self;
    /// Adds, and returns the old value. An integer takes one instruction, and a float a loop.
    fn add(cell: &Self::Cell, value: Self, _: Seal) -> Self;
}

macro_rules! words {
    ($($cell:ident: $($ty:ident),*;)*) => {$($(
        impl AtomicElement for $ty {}

        impl Word for $ty {
            type Cell = $cell;

            #[inline(always)]
            fn update(cell: &$cell, update: impl Fn(Self) -> Option<Self>, _: Seal) -> Self {
                let decode = |bits| Self::__windrow_host_from_bits(bits as _);
                let (Ok(old) | Err(old)) = cell.fetch_update(Relaxed, Relaxed, |old| Some(update(decode(old))?.__windrow_host_to_bits() as _));
                decode(old)
            }

            #[inline(always)]
            fn add(cell: &$cell, value: Self, _: Seal) -> Self {
                if Self::IS_FLOAT { Self::update(cell, |old| Some(old.plus(value, SEAL)), SEAL) } else { cell.fetch_add(value as _, Relaxed) as _ }
            }
        }
    )*)*};
}

words! {
    AtomicU32: u32, i32, f32;
    AtomicU64: u64, i64, usize, isize, f64;
}
