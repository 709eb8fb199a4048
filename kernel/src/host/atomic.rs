//! The elements of an atomic accessor. `trace::methods` has the twin of each method.

use crate::lang::atomic::{AtomicElement, Word};
use crate::lang::number::Integer;
use crate::seal::SEAL;

/// One element of an atomic accessor.
#[repr(transparent)]
#[allow(missing_debug_implementations, reason = "only kernels hold one")]
pub struct AtomicCell<T: Word>(T::Cell);

/// Defines operations that replace the value, and give the old one.
macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),*) = |$old:pat_param| $new:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(&self $(, $operand: T)*) -> T {
            T::update(&self.0, |$old| $new, SEAL)
        }
    )*};
}

impl<T: AtomicElement> AtomicCell<T> {
    updates! {
        /// `load`.
        in_kernel_load() = |_| None;
        /// `swap`.
        in_kernel_swap(new) = |_| Some(new);
        /// `fetch_min`.
        in_kernel_fetch_min(value) = |old| Some(old.in_kernel_minimum(value));
        /// `fetch_max`.
        in_kernel_fetch_max(value) = |old| Some(old.in_kernel_maximum(value));
    }

    /// `store`.
    #[inline(always)]
    pub fn in_kernel_store(&self, new: T) {
        self.in_kernel_swap(new);
    }

    /// `fetch_add`.
    #[inline(always)]
    pub fn in_kernel_fetch_add(&self, value: T) -> T {
        T::add(&self.0, value, SEAL)
    }

    /// `fetch_sub`.
    #[inline(always)]
    pub fn in_kernel_fetch_sub(&self, value: T) -> T {
        T::add(&self.0, value.negated(SEAL), SEAL)
    }
}

impl<T: AtomicElement + Integer> AtomicCell<T> {
    updates! {
        /// `fetch_and`.
        in_kernel_fetch_and(value) = |old| Some(old & value);
        /// `fetch_or`.
        in_kernel_fetch_or(value) = |old| Some(old | value);
        /// `fetch_xor`.
        in_kernel_fetch_xor(value) = |old| Some(old ^ value);
        /// `compare_exchange`.
        in_kernel_compare_exchange(expected, new) = |old| (old == expected).then_some(new);
    }
}
