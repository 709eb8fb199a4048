//! The elements of an atomic accessor. `trace::methods` has the twin of each method.

use crate::lang::atomic::{AtomicElement, Word};
use crate::lang::number::Integer;
use crate::seal::SEAL;

/// One element of an atomic accessor.
#[repr(transparent)]
#[allow(missing_debug_implementations, reason = "only kernels hold one")]
pub struct AtomicCell<T: Word>(T::Cell);

crate::direct_operands!([T: Word] AtomicCell<T>;);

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
        __windrow_host_load() = |_| None;
        /// `swap`.
        __windrow_host_swap(new) = |_| Some(new);
        /// `fetch_min`.
        __windrow_host_fetch_min(value) = |old| Some(old.__windrow_host_minimum(value));
        /// `fetch_max`.
        __windrow_host_fetch_max(value) = |old| Some(old.__windrow_host_maximum(value));
    }

    /// `store`.
    #[inline(always)]
    pub fn __windrow_host_store(&self, new: T) {
        self.__windrow_host_swap(new);
    }

    /// `fetch_add`.
    #[inline(always)]
    pub fn __windrow_host_fetch_add(&self, value: T) -> T {
        T::add(&self.0, value, SEAL)
    }

    /// `fetch_sub`.
    #[inline(always)]
    pub fn __windrow_host_fetch_sub(&self, value: T) -> T {
        T::add(&self.0, value.negated(SEAL), SEAL)
    }
}

impl<T: AtomicElement + Integer> AtomicCell<T> {
    updates! {
        /// `fetch_and`.
        __windrow_host_fetch_and(value) = |old| Some(old & value);
        /// `fetch_or`.
        __windrow_host_fetch_or(value) = |old| Some(old | value);
        /// `fetch_xor`.
        __windrow_host_fetch_xor(value) = |old| Some(old ^ value);
        /// `compare_exchange`.
        __windrow_host_compare_exchange(expected, new) = |old| (old == expected).then_some(new);
    }
}
