//! A buffer's elements in host memory, as the views hold them.

use std::mem::MaybeUninit;

use super::position::{At, Position, assert_proven, check_axes};
use crate::extents::flatten;

/// Elements in host memory, row-major.
#[derive(Debug)]
pub struct Elements<T> {
    pub(crate) start: *mut T,
    pub(crate) shape: [usize; 3],
    /// Whether every index that the macro has foreseen is proven to be in bounds.
    pub(crate) is_proven: bool,
}

impl<T> Clone for Elements<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Elements<T> {}

impl<T> Elements<T> {
    /// A pointer that is in bounds if `at` is.
    #[inline(always)]
    pub(crate) fn address(&self, at: [usize; 3]) -> *mut T {
        self.start.wrapping_add(flatten(at, self.shape))
    }

    #[inline(always)]
    pub(crate) fn checked<const D: usize, const M: bool>(
        &self,
        At(at, is_foreseen, origin): At<impl Position<D>, M>,
    ) -> *mut T {
        if is_foreseen && self.is_proven {
            assert_proven(at.axes(), self.shape);
        } else {
            check_axes::<D>(at.axes(), self.shape, origin);
        }
        self.address(at.axes())
    }

    #[inline(always)]
    pub(crate) fn contains(&self, at: [usize; 3]) -> bool {
        at[0] < self.shape[0] && at[1] < self.shape[1] && at[2] < self.shape[2]
    }
}

/// A copy of a read buffer's first element, if it has one that fits. LLVM cannot tell that a loop's stores miss the
/// buffer, so it would load `x[0]` again for each item, and not vectorise.
#[derive(Clone, Copy, Debug)]
pub struct First(pub(crate) MaybeUninit<u64>);

impl First {
    pub(crate) const fn fits<T>() -> bool {
        size_of::<T>() <= size_of::<Self>() && align_of::<T>() <= align_of::<Self>()
    }

    /// # Safety
    /// The elements must be live.
    #[inline(always)]
    pub(crate) unsafe fn of<T>(elements: &Elements<T>) -> Self {
        let mut first = MaybeUninit::<u64>::zeroed();
        if const { Self::fits::<T>() } && elements.contains([0; 3]) {
            // SAFETY: the element exists, and fits.
            unsafe { first.as_mut_ptr().cast::<T>().write(elements.start.read()) };
        }
        Self(first)
    }
}
