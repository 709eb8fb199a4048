//! What accessors become inside a kernel on the host. Each type offers only the indexing that cannot race.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Index, IndexMut};

use crate::fault::check_index;
use crate::item::{Own, OwnGroup};
use crate::range::{Axes, flatten};
use crate::trace::handle::{Handle, Val};
use crate::trace::places;
use crate::{Element, Shape};

/// Wraps every index in a kernel, so that arrays report a bad one as a fault too.
#[derive(Clone, Copy, Debug)]
pub struct At<I>(pub I);

/// The index in `x[0]`, which is how a kernel reads a scalar that an earlier one left in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Zero;

/// A row-major position in local memory of any rank.
#[derive(Clone, Copy, Debug)]
pub struct Linear(pub usize);

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index of rank {D}",
    note = "rank 1 takes a `usize` (convert with `as usize`), rank 2 `[row, column]`, and rank 3 an array of three"
)]
pub trait Position<const D: usize>: Copy {
    /// Whether this is the token of the running item or group.
    const IS_OWN: bool = false;
    const IS_ZERO: bool = false;

    fn axes(self) -> [usize; 3];

    #[inline(always)]
    fn is_inside(self) -> bool {
        false
    }
}

impl Position<1> for usize {
    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.to_axes(0)
    }
}

impl Position<1> for Zero {
    const IS_ZERO: bool = true;

    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        [0; 3]
    }
}

impl<const D: usize> Position<D> for [usize; D] {
    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.to_axes(0)
    }
}

impl<I: Shape<D>, const D: usize> Position<D> for Own<I> {
    const IS_OWN: bool = true;

    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.id.to_axes(0)
    }

    #[inline(always)]
    fn is_inside(self) -> bool {
        self.inside
    }
}

impl<I: Shape<D>, const D: usize> Position<D> for OwnGroup<I> {
    #[inline(always)]
    fn axes(self) -> [usize; 3] {
        self.0.to_axes(0)
    }
}

#[diagnostic::on_unimplemented(
    message = "a write accessor of rank {D} can be indexed only by the work-item's own id",
    label = "another work-item may use this element",
    note = "write `y[i]` with the kernel's own parameter, over a range of the buffer's rank",
    note = "to write elsewhere, use `.chunks(len)`, `.rows()`, `h.atomic(..)` or `h.scatter(..)`"
)]
pub trait OwnPosition<const D: usize>: Position<D> {}

impl<I: Shape<D>, const D: usize> OwnPosition<D> for Own<I> {}
impl<I: Shape<D>, const D: usize> OwnPosition<D> for OwnGroup<I> {}

#[inline(always)]
pub(crate) fn check_axes<const D: usize>(at: [usize; 3], shape: [usize; 3]) {
    if D > 2 {
        check_index(at[0], shape[0]);
    }
    if D > 1 {
        check_index(at[1], shape[1]);
    }
    check_index(at[2], shape[2]);
}

/// Elements in host memory, row-major.
#[derive(Debug)]
pub struct Elements<T> {
    pub(crate) start: *mut T,
    pub(crate) shape: [usize; 3],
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
    pub(crate) fn checked<const D: usize>(&self, at: impl Position<D>) -> *mut T {
        check_axes::<D>(at.axes(), self.shape);
        self.address(at.axes())
    }

    #[inline(always)]
    pub(crate) fn contains(&self, at: [usize; 3]) -> bool {
        at[0] < self.shape[0] && at[1] < self.shape[1] && at[2] < self.shape[2]
    }
}

/// A copy of a read buffer's first element, if it has one that fits. LLVM cannot tell that a loop's stores miss the
/// buffer, so it would load `x[0]` again for each item, and not vectorise.
#[derive(Clone, Copy)]
pub struct First(MaybeUninit<u64>);

impl First {
    const fn fits<T>() -> bool {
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

/// A [`Read`](crate::Read) accessor inside a kernel: the type to give a device function's parameter.
///
/// It is indexed like the buffer, and has `len()`, `is_empty()` and `shape()`.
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
        f.debug_struct("View").field("shape", &self.in_kernel_shape()).finish_non_exhaustive()
    }
}

#[doc(hidden)]
impl<T, I: Position<D>, const D: usize> Index<At<I>> for View<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(at): At<I>) -> &T {
        if const { I::IS_ZERO && First::fits::<T>() } {
            check_index(0, self.elements.shape[2]);
            // SAFETY: there is a first element, and it fits, so it was copied.
            return unsafe { &*self.first.0.as_ptr().cast() };
        }
        let element =
            if self.hoisted && at.is_inside() { self.elements.address(at.axes()) } else { self.elements.checked(at) };
        // SAFETY: the index was checked, here or by the loop, and nothing writes a buffer while a kernel reads it.
        unsafe { &*element }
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

impl<T, I: OwnPosition<D>, const D: usize> Index<At<I>> for OwnedView<T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, _: At<I>) -> &T {
        if !self.exists {
            check_axes::<D>(self.at, self.elements.shape);
        }
        &self.value
    }
}

impl<T, I: OwnPosition<D>, const D: usize> IndexMut<At<I>> for OwnedView<T, D> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        self.index(at);
        &mut self.value
    }
}

#[derive(Debug)]
pub struct ChunkView<T> {
    pub(crate) elements: Elements<T>,
    pub(crate) chunk_len: usize,
    pub(crate) chunks: usize,
    pub(crate) own: usize,
}

impl<T> ChunkView<T> {
    #[inline(always)]
    fn chunk(&self) -> *mut [T] {
        check_index(self.own, self.chunks);
        let first = self.own * self.chunk_len;
        std::ptr::slice_from_raw_parts_mut(
            self.elements.start.wrapping_add(first),
            self.chunk_len.min(self.elements.shape[2] - first),
        )
    }
}

impl<T, I: OwnPosition<1>> Index<At<I>> for ChunkView<T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, _: At<I>) -> &[T] {
        // SAFETY: the chunk is in bounds, and no other item has a view of it.
        unsafe { &*self.chunk() }
    }
}

impl<T, I: OwnPosition<1>> IndexMut<At<I>> for ChunkView<T> {
    #[inline(always)]
    fn index_mut(&mut self, _: At<I>) -> &mut [T] {
        // SAFETY: the chunk is in bounds, and no other item has a view of it.
        unsafe { &mut *self.chunk() }
    }
}

#[derive(Debug)]
pub struct AnywhereView<T, const D: usize>(pub(crate) Elements<T>);

impl<T, I: Position<D>, const D: usize> Index<At<I>> for AnywhereView<T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(at): At<I>) -> &T {
        // SAFETY: the index is checked. The element is atomic, the item runs alone, or the user ruled out races.
        unsafe { &*self.0.checked(at) }
    }
}

impl<T: Element, I: Position<D>, const D: usize> IndexMut<At<I>> for AnywhereView<T, D> {
    #[inline(always)]
    fn index_mut(&mut self, At(at): At<I>) -> &mut T {
        // SAFETY: the index is checked. The item runs alone, or the user ruled out races: an atomic is no `Element`.
        unsafe { &mut *self.0.checked(at) }
    }
}

impl<T, I: Position<1>> Index<At<I>> for [T] {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(at): At<I>) -> &T {
        check_index(at.axes()[2], self.len());
        &self[at.axes()[2]]
    }
}

impl<T, I: Position<1>> IndexMut<At<I>> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, At(at): At<I>) -> &mut T {
        check_index(at.axes()[2], self.len());
        &mut self[at.axes()[2]]
    }
}

/// `len`, `is_empty` and `shape`, on everything that can be indexed.
pub trait ShapeMethods<const D: usize> {
    fn extents(&self) -> [usize; 3];

    #[inline(always)]
    fn in_kernel_len(&self) -> usize {
        let [planes, rows, columns] = self.extents();
        planes * rows * columns
    }

    #[inline(always)]
    fn in_kernel_is_empty(&self) -> bool {
        self.in_kernel_len() == 0
    }

    #[inline(always)]
    fn in_kernel_shape(&self) -> [usize; D] {
        Axes::from_axes(self.extents())
    }
}

pub trait ShapeTwins<const D: usize>: Sized {
    fn device_method_len<V: ?Sized>(self, this: Val<V>, (): ()) -> Val<usize> {
        places::len(this.erase())
    }

    fn device_method_is_empty<V: ?Sized>(self, this: Val<V>, (): ()) -> Val<bool> {
        crate::trace::operators::eq(places::len(this.erase()), places::constant(0))
    }

    fn device_method_shape<V: ?Sized>(self, this: Val<V>, (): ()) -> Val<[usize; D]> {
        places::array(std::array::from_fn(|axis| places::extent(this.erase(), axis)))
    }
}

impl<V: ShapeMethods<D> + ?Sized, const D: usize> ShapeTwins<D> for Handle<V> {}
impl<T, const N: usize> ShapeTwins<1> for [T; N] {}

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
