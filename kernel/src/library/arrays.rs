//! Making arrays with a closure.

use windrow_macros::device;

use crate::lang::layout::Layout;
use crate::trace::constants::constant;
use crate::trace::handle::Val;
use crate::trace::places::{array, declare, read};
use crate::trace::references::borrow_mut;

/// Up to so many elements are traced one by one, which gives each a constant index and the kernel no loop.
const MAX_UNROLLED: usize = 16;

/// `std::array::from_fn` on the host.
#[inline(always)]
pub fn from_fn<T, const N: usize>(element: impl FnMut(usize) -> T) -> [T; N] {
    std::array::from_fn(element)
}

/// Its twin.
pub fn record_from_fn<T: Layout, const N: usize>(element: &dyn Fn((Val<usize>,)) -> Val<T>) -> Val<[T; N]> {
    if N <= MAX_UNROLLED {
        return array(std::array::from_fn(|k| element((constant(k),))));
    }
    let elements = declare("");
    fill_with::trace((), (borrow_mut(elements), element));
    read(elements)
}

#[device]
#[allow(dead_code, reason = "only its twin is called")]
fn fill_with<T, const N: usize>(elements: &mut [T; N], mut element: impl FnMut(usize) -> T) {
    for k in 0..N {
        elements[k] = element(k);
    }
}

/// The methods of arrays that slices lack.
#[device(builtin)]
pub trait ArrayMethods<T, const N: usize> {
    /// `map`, as in the standard library.
    fn map<U>(self, change: impl FnMut(T) -> U) -> [U; N];
}

#[device(builtin)]
impl<T: Copy, const N: usize> ArrayMethods<T, N> for [T; N] {
    fn map<U>(self, mut change: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|k| change(self[k]))
    }
}
