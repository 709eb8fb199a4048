//! The builder's targets whose results follow the order of the items: scans, segments and selection.

use windrow::Element;
use windrow::seal::SEAL;

use crate::builder::Reduction;
use crate::operators::algebra::{Algebra, Rules};
use crate::operators::select::Select;
use crate::placement::{Companion, List, Offset, Target, WhenFull};
use crate::property::{
    AnyOrder, ByValue, HasIdentity, Known, Scanned, ScannedAlongAxis, ScannedInSegments, Selected, ToSegments,
};

impl<A: Algebra, I, O> Reduction<A, I, O, ByValue> {
    /// Stores, for each item, what the reduction would give if the range ended after it.
    ///
    /// The buffer has one element for each item, counted row-major, and its old values take no part. An operator
    /// without an identity gives zero bytes until an item has contributed.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (x, energy) = (Buffer::from_vec(vec![1.0_f32, -2.0, 3.0]), Buffer::<f32>::zeros(3));
    /// queue.submit_blocking(|mut h| {
    ///     let x = h.read(&x);
    ///     let scan = sum::<f32>().deterministic().inclusive_scan(&energy);
    ///     h.parallel_for(x.len(), scan, kernel!(|i, energy| energy += x[i] * x[i]))
    /// })?;
    /// assert_eq!(*energy.read().wait()?, [1.0, 5.0, 14.0]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn inclusive_scan(self, results: &impl Target<A::Value>) -> Reduction<A, I, O, Scanned> {
        self.with(|placement| placement.destination = Some(results.destination(SEAL)))
    }

    /// Like [`inclusive_scan`](Self::inclusive_scan), but each item gets the result of the one before it, and the first
    /// gets the identity.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (lengths, starts) = (Buffer::from_vec(vec![2_usize, 0, 5, 1]), Buffer::<usize>::zeros(4));
    /// queue.submit_blocking(|mut h| {
    ///     let lengths = h.read(&lengths);
    ///     h.parallel_for(4, sum::<usize>().exclusive_scan(&starts), kernel!(|i, start| start += lengths[i]))
    /// })?;
    /// assert_eq!(*starts.read().wait()?, [0, 2, 2, 7]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn exclusive_scan(self, results: &impl Target<A::Value>) -> Reduction<A, I, O, Scanned>
    where
        I: HasIdentity,
    {
        self.inclusive_scan(results).with(|placement| placement.is_exclusive = true)
    }

    /// Reduces each segment as if it stood alone, into a buffer with one element per segment, after its old value.
    ///
    /// Segment `k` is the items from `offsets[k]` up to `offsets[k + 1]`, counted row-major from the range's first. Items
    /// outside all segments run, and contribute to nothing. Zeros are the right old values only for sums and their
    /// like: else call [`initialize_to_identity`](Self::initialize_to_identity).
    ///
    /// Offsets that decrease or pass the range's end fail the event with `InvalidArgument`, before any item runs.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (x, offsets) = (Buffer::from_iter(1..=5_i32), Buffer::from_vec(vec![0_u32, 2, 2, 5]));
    /// let totals = Buffer::<i32>::zeros(3);
    /// queue.submit_blocking(|mut h| {
    ///     let x = h.read(&x);
    ///     h.parallel_for(x.len(), sum::<i32>().into_segments(&offsets, &totals), kernel!(|i, total| total += x[i]))
    /// })?;
    /// assert_eq!(*totals.read().wait()?, [3, 0, 12]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn into_segments<P: Offset>(
        self,
        offsets: &impl Target<P>,
        results: &impl Target<A::Value>,
    ) -> Reduction<A, I, O, ToSegments> {
        self.with(|placement| {
            placement.destination = Some(results.destination(SEAL));
            placement.companion = Some(Companion::offsets::<P>(offsets.destination(SEAL)));
        })
    }
}

impl<A: Algebra, I, O> Reduction<A, I, O, Scanned> {
    /// Scans each line along `axis` as if it stood alone. Over `[rows, columns]`, axis 1 scans each row.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (x, peaks) = (Buffer::from_vec(vec![1, 9, 4, 2, 3, 7]).reshape([3, 2])?, Buffer::<i32, 2>::zeros([3, 2]));
    /// queue.submit_blocking(|mut h| {
    ///     let x = h.read(&x);
    ///     h.parallel_for(x.shape(), max::<i32>().inclusive_scan(&peaks).along(0), kernel!(|i, peak| peak.combine(x[i])))
    /// })?;
    /// assert_eq!(*peaks.read().wait()?, [1, 9, 4, 9, 4, 9]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn along(self, axis: usize) -> Reduction<A, I, O, ScannedAlongAxis> {
        self.with(|placement| placement.axis = axis)
    }

    /// Scans each segment as if it stood alone. The offsets are those of [`into_segments`](Reduction::into_segments).
    ///
    /// The elements of items outside all segments keep their old values.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (offsets, ranks) = (Buffer::from_vec(vec![0_usize, 2, 5]), Buffer::<u64>::zeros(5));
    /// queue.submit_blocking(|h| {
    ///     h.parallel_for(5, count().exclusive_scan(&ranks).in_segments(&offsets), kernel!(|_, rank| rank += true))
    /// })?;
    /// assert_eq!(*ranks.read().wait()?, [0, 1, 0, 1, 2]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn in_segments<P: Offset>(self, offsets: &impl Target<P>) -> Reduction<A, I, O, ScannedInSegments> {
        self.with(|placement| placement.companion = Some(Companion::offsets::<P>(offsets.destination(SEAL))))
    }
}

/// Keeps what the items contribute, in their order, at the front of a list. The event gives how many they are.
///
/// An item keeps at most one value: the last that it gives to `combine`. The list's later elements keep their old
/// values. A `Counted` list also gets the count, on the device, for later kernels and sorts.
///
/// If the list has too little room, the event fails with `InvalidArgument`, and says how much is needed.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let (x, hits) = (Buffer::from_vec(vec![0.5_f32, 3.0, -1.0, 2.0]), Buffer::<usize>::zeros(4));
/// let found = queue.submit_blocking(|mut h| {
///     let x = h.read(&x);
///     h.parallel_for(x.len(), select(&hits), kernel!(|i, hits| if x[i] > 1.0 { hits.combine(i) }))
/// })?;
/// assert_eq!(*hits.slice(..found.wait()?)?.read().wait()?, [1, 3]);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn select<T: Element>(kept: &impl List<T>) -> Reduction<Select<T>, Known, AnyOrder, Selected> {
    Reduction::<_>::new(None).with(|placement| {
        placement.destination = Some(kept.destination(SEAL));
        placement.companion = kept.counter(SEAL).map(Companion::counter);
    })
}

/// Like [`select`], with another answer to a list that is too short.
pub fn select_or<T: Element>(
    when_full: WhenFull,
    kept: &impl List<T>,
) -> Reduction<Select<T>, Known, AnyOrder, Selected> {
    select(kept).with(|placement| placement.when_full = when_full)
}

/// The same reduction with no start value, so that a float sum of negative zeros is one too.
pub fn without_start<A: Rules, I, O, S>(mut reduction: Reduction<A, I, O, S>) -> Reduction<A, I, O, S> {
    reduction.start = A::NEUTRAL;
    reduction
}
