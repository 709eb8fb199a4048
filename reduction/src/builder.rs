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

    fn with<I2, O2, S2>(self, change: impl FnOnce(&mut Placement)) -> Reduction<A, I2, O2, S2> {
        let Self { start, mut placement, .. } = self;
        change(&mut placement);
        Reduction { start, placement, properties: PhantomData }
    }
}

impl<A: Algebra, O, S> Reduction<A, Unknown, O, S> {
    /// Gives the operator an identity. It takes part once, on the left, so the result is no longer an `Option`.
    pub fn identity(self, identity: A::Value) -> Reduction<A, Known, O, S> {
        Self { start: from_value::<A>(identity), ..self }.with(|_| {})
    }
}

impl<A: Algebra, I, S> Reduction<A, I, AnyOrder, S> {
    /// Promises the same bits on every device and for every thread count, by combining in one fixed tree.
    ///
    /// A float sum into bins becomes [`exact`](Self::exact) instead, which has no order.
    pub fn deterministic(self) -> Reduction<A, I, Deterministic, S> {
        self.with(|_| {})
    }

    /// Gives the exact sum, rounded once to the nearest float, whatever the order or the sharding of the data.
    pub fn exact(self) -> Reduction<A, I, Exact, S>
    where
        A: FloatSum,
    {
        self.with(|_| {})
    }
}

impl<A: Algebra, I, O> Reduction<A, I, O, ByValue> {
    /// Combines into a buffer of one element, after its old value. Nothing is downloaded.
    pub fn into_buffer(self, buffer: &impl Target<A::Value>) -> Reduction<A, I, O, ToElement> {
        self.with(|placement| placement.destination = Some(buffer.destination(SEAL)))
    }

    /// Combines into one element of a buffer, counted row-major, after its old value.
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
    pub fn into_bins(self, bins: &impl Target<A::Value>) -> Reduction<A, I, O, ToBins> {
        self.with(|placement| placement.destination = Some(bins.destination(SEAL)))
    }

    /// Reduces each line along `axis` as if it stood alone, into a buffer with one element per line, after its old value.
    ///
    /// Over `[rows, columns]`, axis 1 gives a result per row, and axis 0 one per column. Zeros are the right old values
    /// only for sums and their like: else call [`initialize_to_identity`](Self::initialize_to_identity).
    pub fn along(self, axis: usize, lines: &impl Target<A::Value>) -> Reduction<A, I, O, AlongAxis> {
        self.with(|placement| {
            placement.destination = Some(lines.destination(SEAL));
            placement.axis = axis;
        })
    }

    /// Treats the range as the items from `offset` on of a larger one, and gives a [`Partial`](crate::Partial).
    ///
    /// Partials merge into the bits of the deterministic reduction over the whole. The kernel's ids are not shifted.
    pub fn shard(self, offset: usize) -> Reduction<A, I, O, Sharded> {
        self.with(|placement| placement.offset = offset)
    }
}

impl<A: Algebra, I, O, S> Reduction<A, I, O, S> {
    /// Starts from the identity, and drops the target's old contents.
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
