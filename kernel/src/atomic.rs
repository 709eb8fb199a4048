//! The elements of an atomic accessor.
#![allow(missing_docs)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::ir::AtomicOperation;
use crate::trace::handle::{Handle, Val};
use crate::trace::operators::{atomic, negated};
use crate::{Integer, Number};

/// What an [`Atomic`](crate::Atomic) accessor can hold: an integer of 32 or 64 bits, `f32` or `f64`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "there are no atomic operations on `{Self}`",
    note = "use an integer of 32 or 64 bits, `f32` or `f64`"
)]
pub trait AtomicElement: Number + Word {}

pub trait Word: Copy {
    type Cell;

    /// Replaces the value by `update`'s unless that is `None`, and returns the old one.
    fn update(cell: &Self::Cell, update: impl Fn(Self) -> Option<Self>) -> Self;
    fn add(cell: &Self::Cell, value: Self) -> Self;
}

macro_rules! words {
    ($($cell:ident: $($ty:ident),*;)*) => {$($(
        impl AtomicElement for $ty {}

        impl Word for $ty {
            type Cell = $cell;

            #[inline(always)]
            fn update(cell: &$cell, update: impl Fn(Self) -> Option<Self>) -> Self {
                use crate::methods::NumberMethods;
                let decode = |bits| Self::in_kernel_from_bits(bits as _);
                let (Ok(old) | Err(old)) = cell.fetch_update(Relaxed, Relaxed, |old| Some(update(decode(old))?.in_kernel_to_bits() as _));
                decode(old)
            }

            #[inline(always)]
            fn add(cell: &$cell, value: Self) -> Self {
                use crate::number::Arithmetic;
                if Self::IS_FLOAT { Self::update(cell, |old| Some(old.plus(value))) } else { cell.fetch_add(value as _, Relaxed) as _ }
            }
        }
    )*)*};
}

words! {
    AtomicU32: u32, i32, f32;
    AtomicU64: u64, i64, usize, isize, f64;
}

#[repr(transparent)]
#[allow(missing_debug_implementations)]
pub struct AtomicCell<T: Word>(T::Cell);

macro_rules! operations {
    ($methods:ident<T: $($bound:ident),*> { $($native:ident $twin:ident($cell:ident $(, $operand:ident)*) -> $result:ty = $body:expr, $traced:expr;)* }) => {
        impl<T: $($bound +)*> AtomicCell<T> {$(
            #[inline(always)]
            pub fn $native(&self $(, $operand: T)*) -> $result {
                let $cell = &self.0;
                $body
            }
        )*}

        pub trait $methods<T: $($bound +)*>: Sized {$(
            fn $twin(self, $cell: Val<AtomicCell<T>>, ($($operand,)*): ($(operations!(@handle $operand),)*)) -> Val<$result> {
                $traced
            }
        )*}

        impl<T: $($bound +)*> $methods<T> for Handle<AtomicCell<T>> {}
    };
    (@handle $operand:ident) => { Val<T> };
}

operations!(AtomicMethods<T: AtomicElement> {
    in_kernel_load device_method_load(cell) -> T = T::update(cell, |_| None), atomic(AtomicOperation::Load, cell, &[]);
    in_kernel_store device_method_store(cell, new) -> () = { T::update(cell, |_| Some(new)); }, {
        atomic(AtomicOperation::Swap, cell, &[new]);
        crate::trace::places::constant(())
    };
    in_kernel_swap device_method_swap(cell, new) -> T = T::update(cell, |_| Some(new)), atomic(AtomicOperation::Swap, cell, &[new]);
    in_kernel_fetch_add device_method_fetch_add(cell, value) -> T = T::add(cell, value), atomic(AtomicOperation::Add, cell, &[value]);
    in_kernel_fetch_sub device_method_fetch_sub(cell, value) -> T =
        T::add(cell, value.negated()), atomic(AtomicOperation::Add, cell, &[negated(value)]);
    in_kernel_fetch_min device_method_fetch_min(cell, value) -> T =
        T::update(cell, |old| Some(old.in_kernel_minimum(value))), atomic(AtomicOperation::Min, cell, &[value]);
    in_kernel_fetch_max device_method_fetch_max(cell, value) -> T =
        T::update(cell, |old| Some(old.in_kernel_maximum(value))), atomic(AtomicOperation::Max, cell, &[value]);
});

operations!(AtomicBitMethods<T: AtomicElement, Integer> {
    in_kernel_fetch_and device_method_fetch_and(cell, value) -> T =
        T::update(cell, |old| Some(old & value)), atomic(AtomicOperation::And, cell, &[value]);
    in_kernel_fetch_or device_method_fetch_or(cell, value) -> T =
        T::update(cell, |old| Some(old | value)), atomic(AtomicOperation::Or, cell, &[value]);
    in_kernel_fetch_xor device_method_fetch_xor(cell, value) -> T =
        T::update(cell, |old| Some(old ^ value)), atomic(AtomicOperation::Xor, cell, &[value]);
    in_kernel_compare_exchange device_method_compare_exchange(cell, expected, new) -> T =
        T::update(cell, |old| (old == expected).then_some(new)), atomic(AtomicOperation::CompareExchange, cell, &[expected, new]);
});
