//! Lists and ranges whose length is on the device.

use std::any::Any;
use std::fmt;

use windrow::lang::range::ToSpace;
use windrow::lang::space::{RangeError, Space};
use windrow::seal::{SEAL, Seal};
use windrow::{Element, IterationRange};
use windrow_reduction::placement::{Destination, HasCounter, IntoDestination, List};

use crate::buffer::Buffer;

/// A buffer of which only the first elements count, and their number, which stays on the device.
///
/// A selection fills it, a sort takes it, and a kernel runs over its [`range`](Self::range), so they chain with no trip
/// to the host. It is a handle, as a buffer is.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = Buffer::from_vec(vec![4_i32, -1, 9, -7, 2]);
/// let positive = Counted::<i32>::with_capacity(x.len());
/// let event = queue.submit_blocking(|h| {
///     let mut group = h.multi_kernel();
///     let x = group.read(&x);
///     group.parallel_for(x.len(), select(&positive), kernel!(|i, kept| if x[i] > 0 { kept.combine(x[i]) }))?;
///     group.sort(&positive, positive.elements(), Direction::Ascending)?;
///     let sorted = group.read(positive.elements());
///     let weighted = group.parallel_for(positive.range(), sum::<i32>(), kernel!(|i, s| s += i as i32 * sorted[i]))?;
///     group.finish(weighted)
/// })?;
/// assert_eq!(event.wait()?, 4 + 2 * 9);
/// assert_eq!(*positive.count().read().wait()?, [3]);
/// # Ok::<(), windrow::Error>(())
/// ```
pub struct Counted<T> {
    elements: Buffer<T>,
    count: Buffer<usize>,
}

impl<T: Element> Counted<T> {
    /// An empty list with room for so many elements.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { elements: Buffer::zeros(capacity), count: Buffer::zeros(1) }
    }

    /// The first `count[0]` of these elements, as of whenever the list is used.
    ///
    /// A command refuses a count of other than one element, and fails with `InvalidArgument` if it is above the capacity.
    pub fn new(elements: &Buffer<T>, count: &Buffer<usize>) -> Self {
        Self { elements: elements.clone(), count: count.clone() }
    }

    /// All its room, of which the front is in use.
    pub fn elements(&self) -> &Buffer<T> {
        &self.elements
    }

    /// The one element that says how many are in use.
    pub fn count(&self) -> &Buffer<usize> {
        &self.count
    }

    /// The range with an item for each element in use.
    pub fn range(&self) -> CountedRange {
        CountedRange::new(&self.count, self.elements.len())
    }
}

impl<T: Element> List<T> for Counted<T> {}

impl<T: Element> IntoDestination<T> for Counted<T> {
    fn destination(&self, _: Seal) -> Destination {
        self.elements.destination(SEAL)
    }
}

impl<T: Element> HasCounter for Counted<T> {
    fn counter(&self, _: Seal) -> Option<Destination> {
        Some(self.count.destination(SEAL))
    }
}

impl<T: Element> Clone for Counted<T> {
    fn clone(&self) -> Self {
        Self::new(&self.elements, &self.count)
    }
}

impl<T> fmt::Debug for Counted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Counted").field("elements", &self.elements).finish_non_exhaustive()
    }
}

/// The range `0..count[0]`, whose length is read on the device when the kernel starts.
///
/// Every result is that of the plain range of that length. A kernel that asks for its range's extent gets the bound. It
/// cannot have work-groups, `along` or `shard`, and cannot write its own count.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// use windrow::CountedRange;
///
/// let count = Buffer::from_vec(vec![4_usize]);
/// let range = CountedRange::new(&count, 1000);
/// let event = queue.submit_blocking(|h| h.parallel_for(range, sum::<usize>(), kernel!(|i, total| total += i)))?;
/// assert_eq!(event.wait()?, 6);
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CountedRange {
    /// Without one, all items run.
    count: Option<Buffer<usize>>,
    bound: usize,
}

impl CountedRange {
    /// `count` has one element. If that is above `bound`, the command fails with `InvalidArgument`.
    ///
    /// A GPU starts threads for the whole bound, so keep it within reason.
    pub fn new(count: &Buffer<usize>, bound: usize) -> Self {
        Self { count: Some(count.clone()), bound }
    }
}

impl IterationRange for CountedRange {
    type Id = usize;
}

impl ToSpace for CountedRange {
    fn to_space(&self, _: Seal) -> Result<Space, RangeError> {
        self.bound.to_space(SEAL)
    }

    fn counter(&self, _: Seal) -> Option<&dyn Any> {
        self.count.as_ref().map(|count| count as _)
    }
}

/// Either kind of list.
pub(crate) struct AnyList<T> {
    pub elements: Buffer<T>,
    pub count: Option<Buffer<usize>>,
}

impl<T: Element> AnyList<T> {
    pub fn of(list: &impl List<T>) -> Self {
        let elements = Buffer::of_destination(list.destination(SEAL));
        Self { elements, count: list.counter(SEAL).map(Buffer::of_destination) }
    }

    pub fn range(&self) -> CountedRange {
        CountedRange { count: self.count.clone(), bound: self.elements.len() }
    }
}
