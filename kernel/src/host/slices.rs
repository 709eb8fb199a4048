//! Indexing and slicing of slices. Arrays and views of rank 1 get both by becoming one.

use std::ops::{Index, IndexMut, Range};

use super::position::{At, Position};
use super::view::View;
use crate::ir::{Check, Origin};
use crate::lang::fault::{check_index, raise};
use crate::lang::steps::{Span, SpanFrom};

impl<T, I: Position<1>, const M: bool> Index<At<I, M>> for [T] {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(at, _, origin): At<I, M>) -> &T {
        check_index(at.axes()[2], self.len(), origin);
        &self[at.axes()[2]]
    }
}

impl<T, I: Position<1>, const M: bool> IndexMut<At<I, M>> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, At(at, _, origin): At<I, M>) -> &mut T {
        check_index(at.axes()[2], self.len(), origin);
        &mut self[at.axes()[2]]
    }
}

/// Stops the work-item unless the range lies within `len`. The twin checks in the same order.
#[inline(always)]
fn checked(start: usize, end: usize, len: usize, origin: &'static Origin) -> Range<usize> {
    if end > len {
        raise(Check::Index, end, len, origin);
    }
    if start > end {
        raise(Check::Index, start, end, origin);
    }
    start..end
}

macro_rules! spans {
    ($($ty:ident, |$span:ident, $len:ident| $end:expr;)*) => {$(
        impl<T, const M: bool> Index<At<$ty, M>> for [T] {
            type Output = [T];

            #[inline(always)]
            fn index(&self, At($span, _, origin): At<$ty, M>) -> &[T] {
                let $len = self.len();
                &self[checked($span.start, $end, $len, origin)]
            }
        }

        impl<T, const M: bool> IndexMut<At<$ty, M>> for [T] {
            #[inline(always)]
            fn index_mut(&mut self, At($span, _, origin): At<$ty, M>) -> &mut [T] {
                let $len = self.len();
                &mut self[checked($span.start, $end, $len, origin)]
            }
        }

        #[doc(hidden)]
        impl<T, const M: bool> Index<At<$ty, M>> for View<'_, T> {
            type Output = [T];

            #[inline(always)]
            fn index(&self, span: At<$ty, M>) -> &[T] {
                &(**self)[span]
            }
        }
    )*};
}

spans! {
    Span, |span, len| span.end;
    SpanFrom, |span, len| len;
}
