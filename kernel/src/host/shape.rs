//! Asking a view or a slice for its size.

use super::view::{AnywhereView, ChunkView, OwnedView, View};
use crate::lang::range::Axes;
use crate::seal::SEAL;

/// `len`, `is_empty` and `shape`, on everything that can be indexed.
pub trait ShapeMethods<const D: usize> {
    /// The shape on three axes, padded in front with ones.
    fn extents(&self) -> [usize; 3];

    /// `len`: the product of the extents.
    #[inline(always)]
    fn __windrow_host_len(&self) -> usize {
        let [planes, rows, columns] = self.extents();
        planes * rows * columns
    }

    /// `is_empty`: whether any extent is zero.
    #[inline(always)]
    fn __windrow_host_is_empty(&self) -> bool {
        self.__windrow_host_len() == 0
    }

    /// `shape`: the extents without their padding.
    #[inline(always)]
    fn __windrow_host_shape(&self) -> [usize; D] {
        Axes::from_axes(self.extents(), SEAL)
    }
}

macro_rules! shaped {
    ($([$($generics:tt)*] $ty:ty, $rank:tt, |$view:ident| $extents:expr;)*) => {$(
        impl<$($generics)*> ShapeMethods<$rank> for $ty {
            #[inline(always)]
            fn extents(&self) -> [usize; 3] {
                let $view = self;
                $extents
            }
        }
    )*};
}

shaped! {
    [T] [T], 1, |slice| [1, 1, slice.len()];
    [T] ChunkView<T>, 1, |view| [1, 1, view.chunks];
    [T, const D: usize] View<'_, T, D>, D, |view| view.elements.shape;
    [T, const D: usize] OwnedView<T, D>, D, |view| view.elements.shape;
    [T, const D: usize] AnywhereView<T, D>, D, |view| view.0.shape;
}
