//! The reduction builder.

use std::fmt;
use std::marker::PhantomData;

use windrow::ir::{Spread, Strategy};
use windrow::seal::SEAL;

use crate::kind::Kind;
use crate::operators::algebra::{Algebra, Sensitivity, from_value};
use crate::operators::built_in::FloatSum;
use crate::placement::{Placement, Target};
use crate::property::{
    AlongAxis, AnyOrder, ByValue, Deterministic, Exact, HasIdentity, Identity, Known, Order, Sharded, ToBins,
    ToElement, Unknown,
};
use crate::spread::{Spreads, Stored};

/// One reduction of a kernel: the operator `A`, and [properties](crate::property) for its identity `I`, its order `O`
/// and where its result goes, `S`.
///
/// Start one with [`sum`](crate::sum) or its kin. In the kernel its reducer has one method, `combine(value)`.
/// A reducer cannot be passed to a device function: have the function return the value.
///
/// A buffer's old value takes part unless you call [`initialize_to_identity`](Self::initialize_to_identity).
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let total = Buffer::<f32>::zeros(1);
/// let event = queue.submit_blocking(|h| {
///     let reductions = (sum::<f32>().deterministic().into_buffer(&total), max::<f32>());
///     h.parallel_for(4, reductions, kernel!(|i, total, peak| {
///         total.combine(i as f32);
///         peak.combine(i as f32);
///     }))
/// })?;
/// assert_eq!(event.wait()?, ((), 3.0));
/// assert_eq!(*total.read().wait()?, [6.0]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[must_use = "give the reduction to `parallel_for`"]
pub struct Reduction<A: Algebra, I = Known, O = AnyOrder, S = ByValue> {
    /// The identity, or else the neutral value.
    pub(crate) start: A::Accumulator,
    pub(crate) placement: Placement,
    properties: PhantomData<fn(I, O, S)>,
}

impl<A: Algebra, I, O, S> Reduction<A, I, O, S> {
    pub(crate) fn new(identity: Option<A::Accumulator>) -> Self {
        const { assert!(size_of::<A::Value>() <= 512, "a reduction's value has at most 512 bytes") };
        const { assert!(size_of::<A::Value>() > 0, "a reduction's value cannot be empty") };
        Self { start: identity.unwrap_or(A::NEUTRAL), placement: Placement::of::<A::Value>(), properties: PhantomData }
    }

    pub(crate) fn with<I2, O2, S2>(self, change: impl FnOnce(&mut Placement)) -> Reduction<A, I2, O2, S2> {
        let Self { start, mut placement, .. } = self;
        change(&mut placement);
        Reduction { start, placement, properties: PhantomData }
    }
}

impl<A: Algebra, O, S> Reduction<A, Unknown, O, S> {
    /// Gives the operator an identity. It takes part once, on the left, so the result is no longer an `Option`.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// struct Last;
    ///
    /// #[device]
    /// impl Operator for Last {
    ///     type Value = i32;
    ///     const NAME: &'static str = "last";
    ///
    ///     fn combine(earlier: i32, later: i32) -> i32 {
    ///         if later == -1 { earlier } else { later }
    ///     }
    /// }
    ///
    /// let event = queue.submit_blocking(|h| {
    ///     h.parallel_for(10, reduce(Last).identity(-1), kernel!(|i, last| if i > 99 { last.combine(i as i32) }))
    /// })?;
    /// assert_eq!(event.wait()?, -1);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn identity(self, identity: A::Value) -> Reduction<A, Known, O, S> {
        Self { start: from_value::<A>(identity), ..self }.with(|_| {})
    }
}

impl<A: Algebra, I, S> Reduction<A, I, AnyOrder, S> {
    /// Promises the same bits on every device and for every thread count, by combining in one fixed tree.
    ///
    /// A float sum into bins becomes [`exact`](Self::exact) instead, which has no order.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = [0.1_f32, 0.2, 0.3, 0.4, 0.5];
    /// let event = queue.submit_blocking(|h| {
    ///     h.parallel_for(5, sum::<f32>().deterministic(), kernel!(|i, total| total.combine(x[i])))
    /// })?;
    /// assert_eq!(event.wait()?, ((x[0] + x[1]) + (x[2] + x[3])) + x[4]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn deterministic(self) -> Reduction<A, I, Deterministic, S> {
        self.with(|_| {})
    }

    /// Gives the exact sum, rounded once to the nearest float, whatever the order or the sharding of the data.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = [1e30_f32, 1.0, -1e30];
    /// let event = queue.submit_blocking(|h| {
    ///     h.parallel_for(3, sum::<f32>().exact(), kernel!(|i, total| total.combine(x[i])))
    /// })?;
    /// assert_eq!(event.wait()?, 1.0);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn exact(self) -> Reduction<A, I, Exact, S>
    where
        A: FloatSum,
    {
        self.with(|_| {})
    }
}

impl<A: Algebra, I, O> Reduction<A, I, O, ByValue> {
    /// Combines into a buffer of one element, after its old value. Nothing is downloaded.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let total = Buffer::from_vec(vec![100_usize]);
    /// queue.submit_blocking(|h| h.parallel_for(4, sum::<usize>().into_buffer(&total), kernel!(|i, s| s.combine(i))))?;
    /// assert_eq!(*total.read().wait()?, [106]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn into_buffer(self, buffer: &impl Target<A::Value>) -> Reduction<A, I, O, ToElement> {
        self.with(|placement| placement.destination = Some(buffer.destination(SEAL)))
    }

    /// Combines into one element of a buffer, counted row-major, after its old value.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let totals = Buffer::<usize>::zeros(3);
    /// queue.submit_blocking(|h| {
    ///     h.parallel_for(4, sum::<usize>().into_element(&totals, 1), kernel!(|i, total| total.combine(i)))
    /// })?;
    /// assert_eq!(*totals.read().wait()?, [0, 6, 0]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn into_element(self, buffer: &impl Target<A::Value>, index: usize) -> Reduction<A, I, O, ToElement> {
        self.with(|placement| {
            placement.destination = Some(buffer.destination(SEAL));
            placement.element = Some(index);
        })
    }

    /// Makes each element of a buffer a bin, after its old value. The kernel writes `reducer[bin].combine(value)`.
    ///
    /// Bins are counted row-major. Zeros are the right old values only for sums and their like: else call
    /// [`initialize_to_identity`](Self::initialize_to_identity).
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let histogram = Buffer::<u64>::zeros(3);
    /// queue.submit_blocking(|h| {
    ///     h.parallel_for(10, count().into_bins(&histogram), kernel!(|i, bins| bins[i % 3].combine(true)))
    /// })?;
    /// assert_eq!(*histogram.read().wait()?, [4, 3, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn into_bins(self, bins: &impl Target<A::Value>) -> Reduction<A, I, O, ToBins> {
        self.with(|placement| placement.destination = Some(bins.destination(SEAL)))
    }

    /// Reduces each line along `axis` as if it stood alone, into a buffer with one element per line, after its old value.
    ///
    /// Over `[rows, columns]`, axis 1 gives a result per row, and axis 0 one per column. Zeros are the right old values
    /// only for sums and their like: else call [`initialize_to_identity`](Self::initialize_to_identity).
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (matrix, rows) = (Buffer::from_iter(1..=6_u32).reshape([2, 3])?, Buffer::<u32>::zeros(2));
    /// queue.submit_blocking(|mut h| {
    ///     let matrix = h.read(&matrix);
    ///     h.parallel_for(matrix.shape(), sum::<u32>().along(1, &rows), kernel!(|i, row| row.combine(matrix[i])))
    /// })?;
    /// assert_eq!(*rows.read().wait()?, [6, 15]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn along(self, axis: usize, lines: &impl Target<A::Value>) -> Reduction<A, I, O, AlongAxis> {
        self.with(|placement| {
            placement.destination = Some(lines.destination(SEAL));
            placement.axis = axis;
        })
    }

    /// Treats the range as the items from `offset` on of a larger one, and gives a [`Partial`](crate::Partial).
    ///
    /// Partials merge into the bits of the deterministic reduction over the whole. The kernel's ids are not shifted.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let event = queue.submit_blocking(|h| {
    ///     h.parallel_for(50, sum::<f32>().deterministic().shard(100), kernel!(|_, total| total.combine(0.1)))
    /// })?;
    /// assert_eq!(event.wait()?.items(), 100..150);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn shard(self, offset: usize) -> Reduction<A, I, O, Sharded> {
        self.with(|placement| placement.offset = offset)
    }
}

impl<A: Algebra, I, O, S> Reduction<A, I, O, S> {
    /// Starts from the identity, and drops the target's old contents.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let least = Buffer::<usize>::zeros(1);
    /// queue.submit_blocking(|h| {
    ///     let reduction = min::<usize>().into_buffer(&least).initialize_to_identity();
    ///     h.parallel_for(5..9, reduction, kernel!(|i, least| least.combine(i)))
    /// })?;
    /// assert_eq!(*least.read().wait()?, [5]); // The old 0 took no part.
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn initialize_to_identity(self) -> Self
    where
        I: HasIdentity,
        S: Stored,
    {
        self.with(|placement| placement.drops_old = true)
    }
}

impl<A: Algebra, I: Identity, O: Order, S: Spreads> Kind for Reduction<A, I, O, S> {
    type Algebra = A;

    const SPREAD: Spread = S::SPREAD;
    const DETERMINISTIC: bool = O::DETERMINISTIC || matches!(S::SPREAD, Spread::Shard);
    const STRATEGY: Strategy = match (A::SENSITIVITY, S::SPREAD) {
        _ if O::EXACT => Strategy::Exact,
        (_, Spread::Bins) if O::DETERMINISTIC && A::IS_FLOAT_SUM => Strategy::Exact,
        (Sensitivity::Order, _) | (_, Spread::Axis) => Strategy::Tree,
        _ if S::SPREAD.is_positional() => Strategy::Tree,
        (Sensitivity::Rounding, _) if Self::DETERMINISTIC => Strategy::Tree,
        _ => Strategy::AnyOrder,
    };
}

impl<A: Algebra, I, O, S> Clone for Reduction<A, I, O, S> {
    fn clone(&self) -> Self {
        Self { start: self.start, placement: self.placement.clone(), properties: PhantomData }
    }
}

impl<A: Algebra, I, O, S> fmt::Debug for Reduction<A, I, O, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reduction").field("operator", &A::NAME).finish_non_exhaustive()
    }
}
