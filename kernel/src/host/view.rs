//! What accessors become inside a kernel on the host. Each type offers only the indexing that cannot race.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, Index, IndexMut};
use std::sync::Arc;

use super::elements::{Elements, First};
use super::position::{At, OwnPosition, Position, check_axes};
use crate::direct_operands;
use crate::ir::{Origin, Type};
use crate::lang::element::Element;
use crate::lang::fault::check_index;
use crate::lang::layout::{Layout, Samples, layout_of};
use crate::seal::Seal;

/// A [`Read`](crate::Read) accessor inside a kernel: the type to give a device function's parameter.
///
/// It is indexed like the buffer, and has `len()`, `is_empty()` and `shape()`. One of rank 1 also acts as a slice.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// #[device]
/// fn trace(matrix: View<f32, 2>) -> f32 {
///     let mut total = 0.0;
///     for k in 0..matrix.shape()[0] {
///         total += matrix[[k, k]];
///     }
///     total
/// }
///
/// let (matrix, y) = (Buffer::from_vec(vec![1.0, 2.0, 3.0, 4.0]).reshape([2, 2])?, Buffer::<f32>::zeros(1));
/// queue.submit_blocking(|mut h| {
///     let (matrix, y) = (h.read(&matrix), h.write(&y));
///     h.single_task(kernel!(|| y[0] = trace(matrix)))
/// })?;
/// assert_eq!(*y.read().wait()?, [5.0]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T, const D: usize = 1> {
    pub(crate) elements: Elements<T>,
    /// Whether the loop's check of an own index covers this view.
    pub(crate) hoisted: bool,
    pub(crate) first: &'a First,
    pub(crate) borrow: PhantomData<&'a [T]>,
}

impl<T, const D: usize> std::fmt::Debug for View<'_, T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("View").field("shape", &&self.elements.shape[3 - D..]).finish_non_exhaustive()
    }
}

#[doc(hidden)]
impl<T, I: Position<D>, const D: usize, const M: bool> Index<At<I, M>> for View<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index @ At(at, _, origin): At<I, M>) -> &T {
        if const { I::IS_ZERO && First::fits::<T>() } {
            check_index(0, self.elements.shape[2], origin);
            // SAFETY: there is a first element, and it fits, so it was copied.
            return unsafe { &*self.first.0.as_ptr().cast() };
        }
        let element = if self.hoisted && at.is_inside() {
            self.elements.address(at.axes())
        } else {
            self.elements.checked(index)
        };
        // SAFETY: the index was checked, here, by the loop or by a proof, and nothing writes a buffer while a kernel reads it.
        unsafe { &*element }
    }
}

impl<T> Deref for View<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        let len = self.elements.shape[2];
        // An access to no elements may have no address.
        let start = if len == 0 { std::ptr::dangling() } else { self.elements.start.cast_const() };
        // SAFETY: the view has so many valid elements, and nothing writes a buffer while a kernel reads it.
        unsafe { std::slice::from_raw_parts(start, len) }
    }
}

/// A copy of the item's own element, which the loop stores back. Holding it by value lets unused loads vanish.
#[derive(Debug)]
pub struct OwnedView<T, const D: usize> {
    pub(crate) value: T,
    pub(crate) elements: Elements<T>,
    pub(crate) at: [usize; 3],
    pub(crate) exists: bool,
}

impl<T, I: OwnPosition<D>, const D: usize, const M: bool> Index<At<I, M>> for OwnedView<T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(_, _, origin): At<I, M>) -> &T {
        if !self.exists {
            check_axes::<D>(self.at, self.elements.shape, origin);
        }
        &self.value
    }
}

impl<T, I: OwnPosition<D>, const D: usize, const M: bool> IndexMut<At<I, M>> for OwnedView<T, D> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I, M>) -> &mut T {
        self.index(at);
        &mut self.value
    }
}

/// A chunk accessor inside a kernel. It lends only the running item's chunk.
#[derive(Debug)]
pub struct ChunkView<T> {
    pub(crate) elements: Elements<T>,
    pub(crate) chunk_len: usize,
    pub(crate) chunks: usize,
    pub(crate) own: usize,
}

impl<T> ChunkView<T> {
    #[inline(always)]
    fn chunk(&self, origin: &'static Origin) -> *mut [T] {
        check_index(self.own, self.chunks, origin);
        let first = self.own * self.chunk_len;
        std::ptr::slice_from_raw_parts_mut(
            self.elements.start.wrapping_add(first),
            self.chunk_len.min(self.elements.shape[2] - first),
        )
    }
}

impl<T, I: OwnPosition<1>, const M: bool> Index<At<I, M>> for ChunkView<T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, At(_, _, origin): At<I, M>) -> &[T] {
        // SAFETY: the chunk is in bounds, and no other item has a view of it.
        unsafe { &*self.chunk(origin) }
    }
}

impl<T, I: OwnPosition<1>, const M: bool> IndexMut<At<I, M>> for ChunkView<T> {
    #[inline(always)]
    fn index_mut(&mut self, At(_, _, origin): At<I, M>) -> &mut [T] {
        // SAFETY: the chunk is in bounds, and no other item has a view of it.
        unsafe { &mut *self.chunk(origin) }
    }
}

/// An atomic or scatter accessor, or a single task's write accessor. Any index in bounds will do.
#[derive(Debug)]
pub struct AnywhereView<T, const D: usize>(pub(crate) Elements<T>);

impl<T, I: Position<D>, const D: usize, const M: bool> Index<At<I, M>> for AnywhereView<T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I, M>) -> &T {
        // SAFETY: the index is checked or proven. The element is atomic, the item runs alone, or the user ruled out races.
        unsafe { &*self.0.checked(at) }
    }
}

impl<T: Element, I: Position<D>, const D: usize, const M: bool> IndexMut<At<I, M>> for AnywhereView<T, D> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I, M>) -> &mut T {
        // SAFETY: the index is checked or proven. The item runs alone, or the user ruled out races: an atomic is no `Element`.
        unsafe { &mut *self.0.checked(at) }
    }
}

direct_operands! {
    [T, const D: usize] View<'_, T, D>;
    [T, const D: usize] OwnedView<T, D>;
    [T] ChunkView<T>;
    [T, const D: usize] AnywhereView<T, D>;
}

// SAFETY: filling makes it a view of no elements.
unsafe impl<T: Element, const D: usize> Layout for View<'_, T, D> {
    const __WINDROW_REFERENCES: usize = 1;

    fn layout(_: Seal) -> Type {
        Type::View(Arc::new(layout_of::<T>()), D)
    }

    unsafe fn __windrow_fill(place: *mut Self, _: usize, _: &mut Samples) {
        let elements = Elements { start: std::ptr::dangling_mut(), shape: [0; 3], is_proven: false };
        let first = const { &First(MaybeUninit::new(0)) };
        // SAFETY: the caller's promise.
        unsafe { place.write(View { elements, hoisted: false, first, borrow: PhantomData }) };
    }
}
