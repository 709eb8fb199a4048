//! Buffers.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use windrow::extents::saturating_product;
use windrow::lang::accessor::{Slot, Token};
use windrow::lang::range::Axes;
use windrow::seal::{SEAL, Seal};
use windrow::{Element, Read, Shape};
use windrow_dag::backend::Accelerator;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::memory::access::Mode;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::memory::storage::DeviceMemory;
use windrow_dag::runners::on_blocking_thread;
use windrow_dag::tracking::tracked::Tracked;
use windrow_reduction::placement::{Destination, HasCounter, IntoDestination, List, Target};

use crate::event::Event;
use crate::record::draft::Draft;

/// Elements of rank `D` (1 to 3, row-major) that commands on any queue and device can use.
///
/// A buffer gets memory on a device when it is first used there, and only stale parts are moved. It is a handle: a
/// clone, a [`slice`](Self::slice) or a [`reshape`](Self::reshape) shares the elements, and pending commands keep them.
///
/// ```
/// use windrow::prelude::*;
///
/// let x = Buffer::from_iter(1..=3_u32);
/// let same = x.clone();
/// same.modify(|elements| elements[0] = 9);
/// assert_eq!(*x.read().wait()?, [9, 2, 3]);
/// # Ok::<(), windrow::Error>(())
/// ```
pub struct Buffer<T, const D: usize = 1> {
    tracked: Arc<Tracked>,
    first: usize,
    shape: [usize; D],
    element: PhantomData<T>,
}

fn extents<const D: usize>(shape: impl Shape<D>) -> [usize; D] {
    Axes::from_axes(shape.to_axes(1, SEAL), SEAL)
}

impl<T: Element> Buffer<T> {
    /// Takes over a vector's memory, without a copy.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let x = Buffer::from_vec(vec![(1_u32, 0.5_f32), (2, 0.25)]);
    /// assert_eq!(x.len(), 2);
    /// assert_eq!(x.read().wait()?[1], (2, 0.25));
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn from_vec(elements: Vec<T>) -> Self {
        let len = elements.len();
        Self::whole(Tracked::from_vec(elements), [len])
    }

    /// The buffer that has given this.
    pub(crate) fn of_destination(Destination { storage, first, len }: Destination) -> Self {
        let tracked: Arc<Tracked> = storage.downcast().expect("only a buffer is a target");
        assert_eq!(tracked.storage().element_type(), TypeId::of::<T>(), "a target keeps its type");
        Self { tracked, first, shape: [len], element: PhantomData }
    }
}

impl<T: Element, const D: usize> Buffer<T, D> {
    fn whole(tracked: Arc<Tracked>, shape: [usize; D]) -> Self {
        Self { tracked, first: 0, shape, element: PhantomData }
    }

    /// The elements from `first` on, which must be as many as the shape has.
    #[cfg(feature = "ndarray")]
    pub(crate) fn from_part_of(elements: Vec<T>, first: usize, shape: [usize; D]) -> Self {
        Self { tracked: Tracked::from_vec(elements), first, shape, element: PhantomData }
    }

    /// A buffer of zeros for a group's next stages. If `needs_zeros`, they find those each time that they run.
    pub(crate) fn working(shape: impl Shape<D>, draft: &mut Draft, needs_zeros: bool) -> Self {
        let buffer = Self::zeros(shape);
        draft.add_working_buffer(&buffer.tracked, needs_zeros);
        buffer
    }

    fn view<const E: usize>(&self, first: usize, shape: [usize; E]) -> Buffer<T, E> {
        Buffer { tracked: self.tracked.clone(), first, shape, element: PhantomData }
    }

    /// Adds an access to these elements to a command, and gives its position.
    pub(crate) fn add_to(&self, draft: &mut Draft, mode: Mode) -> usize {
        draft.add_access(self.tracked.clone(), self.first..self.first.saturating_add(self.len()), mode)
    }

    /// # Safety
    /// `mode` must allow what the token does.
    pub(crate) unsafe fn accessor<A: Token<Element = T>>(&self, draft: &mut Draft, mode: Mode) -> A {
        let index = self.add_to(draft, mode);
        // SAFETY: the slot names the access just made, and the caller vouches for the rights.
        unsafe { A::new(Slot { group: draft.id, index, shape: self.shape.to_axes(1, SEAL) }) }
    }

    pub(crate) fn reader(&self, draft: &mut Draft) -> Read<T, D> {
        // SAFETY: this token only reads.
        unsafe { self.accessor(draft, Mode::Read) }
    }

    /// Whether both have some element of one buffer.
    pub(crate) fn overlaps<U: Element, const E: usize>(&self, other: &Buffer<U, E>) -> bool {
        let end = self.first.saturating_add(self.len()).min(other.first.saturating_add(other.len()));
        Arc::ptr_eq(&self.tracked, &other.tracked) && self.first.max(other.first) < end
    }

    /// Whether both have the same elements.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tracked, &other.tracked) && self.first == other.first && self.len() == other.len()
    }

    /// Whether it is all of its storage, and no slice.
    pub(crate) fn is_whole(&self) -> bool {
        self.len() == self.tracked.storage().element_count()
    }

    /// A buffer whose bytes are all zero. It takes no memory until it is used; if there is none then, that use fails.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let matrix = Buffer::<f32, 2>::zeros([2, 3]);
    /// assert_eq!((matrix.shape(), matrix.len()), ([2, 3], 6));
    /// assert_eq!(*matrix.read().wait()?, [0.0; 6]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn zeros(shape: impl Shape<D>) -> Self {
        let shape = extents(shape);
        Self::whole(Tracked::zeros::<T>(saturating_product(&shape)), shape)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        saturating_product(&self.shape)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extent of each axis.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The same elements in another shape.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let x = Buffer::from_iter(0..6_u32);
    /// assert_eq!(x.reshape([2, 3])?.shape(), [2, 3]);
    /// assert!(x.reshape([2, 2]).is_err());
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If that shape has another number of elements.
    pub fn reshape<const E: usize>(&self, shape: impl Shape<E>) -> Result<Buffer<T, E>, Error> {
        let shape = extents(shape);
        if saturating_product(&shape) != self.len() {
            return Err(error(
                ErrorKind::InvalidArgument,
                format_args!("{} elements cannot take the shape {shape:?}", self.len()),
            ));
        }
        Ok(self.view(self.first, shape))
    }

    /// The same elements in one dimension.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// assert_eq!(Buffer::<u8, 3>::zeros([2, 3, 4]).flatten().shape(), [24]);
    /// ```
    pub fn flatten(&self) -> Buffer<T> {
        self.view(self.first, [self.len()])
    }

    /// A range of the first axis, indexed from zero. Commands on parts that do not overlap can run at the same time.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let matrix = Buffer::from_iter(0..6_u32).reshape([3, 2])?;
    /// let last_rows = matrix.slice(1..)?;
    /// assert_eq!(last_rows.shape(), [2, 2]);
    /// assert_eq!(*last_rows.read().wait()?, [2, 3, 4, 5]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the range is backwards or out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        let after = |index: &usize| index.saturating_add(1);
        let start = match range.start_bound() {
            Bound::Included(start) => *start,
            Bound::Excluded(before) => after(before),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => after(last),
            Bound::Excluded(end) => *end,
            Bound::Unbounded => self.shape[0],
        };
        if start > end || end > self.shape[0] {
            let message = format_args!("the range {start}..{end} is not within an axis of length {}", self.shape[0]);
            return Err(error(ErrorKind::InvalidArgument, message));
        }
        let mut shape = self.shape;
        shape[0] = end - start;
        Ok(self.view(self.first.saturating_add(start.saturating_mul(saturating_product(&shape[1..]))), shape))
    }

    /// Changes the elements on the host, after the commands submitted so far and before later ones.
    ///
    /// The closure runs on a thread that may block. If it panics, the event fails, and so does reading the buffer.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// let x = Buffer::from_vec(vec![3_u32, 1, 2]);
    /// let least = x.modify(|elements| {
    ///     elements.sort();
    ///     elements[0]
    /// });
    /// assert_eq!(*x.read().wait()?, [1, 2, 3]);
    /// assert_eq!(least.wait()?, 1);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Cancel safety
    /// The change takes its place in the DAG at this call, and is made even if the event is dropped.
    #[track_caller]
    pub fn modify<R: Clone + Send + Sync + 'static>(
        &self,
        change: impl FnOnce(&mut [T]) -> R + Send + 'static,
    ) -> Event<R> {
        let mut draft = Draft::new();
        self.add_to(&mut draft, Mode::Write);
        let len = self.len();
        Event::alone(draft.for_call(on_blocking_thread(), move |accesses| {
            let memory = HostMemory::pin(accesses)?;
            // SAFETY: the one access has `len` valid elements, and the DAG keeps other commands away from them.
            Ok(change(unsafe { std::slice::from_raw_parts_mut(memory.start(0).cast(), len) }))
        }))
    }
}

/// Makes a buffer of memory that an accelerator already holds.
///
/// # Safety
/// `memory` must be what that accelerator keeps for a buffer, with valid elements for the whole shape.
///
/// # Errors
/// None: the memory is already there.
pub unsafe fn import_buffer<T: Element, const D: usize>(
    accelerator: Arc<dyn Accelerator>,
    memory: DeviceMemory,
    shape: impl Shape<D>,
) -> Result<Buffer<T, D>, Error> {
    let shape = extents(shape);
    // SAFETY: the caller's promise is the same.
    let tracked = unsafe { Tracked::on_device::<T>(saturating_product(&shape), accelerator, memory)? };
    Ok(Buffer::whole(tracked, shape))
}

impl<T: Element, const D: usize> Target<T> for Buffer<T, D> {}

impl<T: Element, const D: usize> IntoDestination<T> for Buffer<T, D> {
    fn destination(&self, _: Seal) -> Destination {
        Destination { storage: self.tracked.clone(), first: self.first, len: self.len() }
    }
}

impl<T: Element, const D: usize> List<T> for Buffer<T, D> {}

impl<T: Element, const D: usize> HasCounter for Buffer<T, D> {
    fn counter(&self, _: Seal) -> Option<Destination> {
        None
    }
}

impl<T: Element> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::from_vec(elements)
    }
}

impl<T: Element> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::from_vec(Vec::from_iter(elements))
    }
}

impl<T: Element, const D: usize> Clone for Buffer<T, D> {
    fn clone(&self) -> Self {
        self.view(self.first, self.shape)
    }
}

impl<T, const D: usize> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("element", &std::any::type_name::<T>()).field("shape", &self.shape).finish()
    }
}
