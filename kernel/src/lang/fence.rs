//! The one barrier to `fast_math`.

use windrow_macros::device;

use super::number::Fenceable;

/// Returns its argument, a float or an array of floats. Under `fast_math`, nothing is contracted or regrouped across it.
#[device]
#[intrinsic(Fence)]
pub fn arithmetic_fence<T: Fenceable>(value: T) -> T {
    value
}
