//! Shards: the state of a reduction over some of its items.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use windrow::ir::Strategy;
use windrow::lang::element::scalars_of;
use windrow::seal::SEAL;

use super::error::PartialError;
use super::format;
use super::ranges::Ranges;
use crate::operators::algebra::Algebra;
use crate::order::exact;
use crate::order::harvest::Harvest;
use crate::order::tree::{self, Root};
use crate::property::{Identity, Known};

/// A reduction over some items of a larger range, from [`Reduction::shard`](crate::Reduction::shard).
///
/// Partials merge into exactly the bits of the reduction over the whole, wherever the cuts are. One holds at most
/// about `2 log n` values.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let harmonic = |items: std::ops::Range<usize>| {
///     let reduction = sum::<f32>().deterministic().shard(items.start);
///     queue.submit_blocking(|h| h.parallel_for(items, reduction, kernel!(|i, s| s.combine(1.0 / (i + 1) as f32))))
/// };
/// let mut merged = harmonic(0..333)?.wait()?;
/// merged.merge(&harmonic(333..1000)?.wait()?)?;
/// assert_eq!(merged.finish()?, harmonic(0..1000)?.wait()?.finish()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Partial<A: Algebra, I = Known> {
    state: Harvest<A>,
    /// Only an exact sum has more than one.
    ranges: Ranges,
    identity: PhantomData<fn(I)>,
}

impl<A: Algebra, I> Partial<A, I> {
    pub(crate) fn new(state: Harvest<A>) -> Self {
        let items = state.items.clone();
        Self::with_ranges(state, [items])
    }

    fn with_ranges(state: Harvest<A>, ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut partial = Self { state, ranges: Ranges::default(), identity: PhantomData };
        ranges.into_iter().for_each(|range| partial.ranges.insert(range));
        partial.make_canonical();
        partial
    }

    fn make_canonical(&mut self) {
        let state = &mut self.state;
        let ranges = &self.ranges;
        state.items = ranges.span().unwrap_or(0..0);
        match state.strategy {
            Strategy::Tree if ranges.is_empty() => state.roots.clear(),
            Strategy::Tree => {}
            Strategy::AnyOrder => {
                state.roots = vec![Root { output: 0, first: 0, level: 0, value: tree::fold::<A>(&state.roots) }]
            }
            Strategy::Exact => exact::make_canonical(&mut state.words),
        }
    }

    /// From the first item covered to the end of the last, or `0..0` if there are none.
    pub fn items(&self) -> Range<usize> {
        self.state.items.clone()
    }

    /// Takes in the partial of the items just before or just after these. Exact sums merge in any order.
    ///
    /// The time grows with the number of separate ranges in `other`, but only with the logarithm of that in `self`.
    ///
    /// # Errors
    /// For a gap, an overlap or a different reduction. `self` is then unchanged.
    ///
    /// # Panics
    /// If an operator of your own fails. Here and in [`finish`](Self::finish) it runs on the calling thread.
    pub fn merge(&mut self, other: &Self) -> Result<(), PartialError> {
        let expected = format::describe::<A>(self.state.strategy);
        let found = format::describe::<A>(other.state.strategy);
        if expected != found {
            return Err(PartialError::DifferentReduction { expected, found });
        }
        if scalars_of(&self.state.start) != scalars_of(&other.state.start) {
            return Err(PartialError::DifferentReduction {
                found: format!("{found}, with another identity"),
                expected,
            });
        }
        if let Some(overlap) = self.ranges.first_overlap(&other.ranges) {
            return Err(PartialError::Overlap(overlap));
        }
        match (self.state.strategy, self.ranges.gap_to(&other.ranges)) {
            (Strategy::Exact, _) => {
                let mut words = self.state.words.clone();
                exact::merge(&mut words, &other.state.words);
                exact::make_canonical(&mut words);
                if !exact::is_canonical(&words) {
                    return Err(PartialError::Damaged("its sum is larger than any data could make it"));
                }
                self.state.words = words;
            }
            (_, Some(gap)) => return Err(PartialError::Gap(gap)),
            (Strategy::AnyOrder, None) => self.state.roots.extend(&other.state.roots),
            (Strategy::Tree, None) => {
                let mut roots = [&self.state.roots[..], &other.state.roots[..]].concat();
                roots.sort_by_key(|root| root.first);
                self.state.roots.clear();
                roots.into_iter().for_each(|root| tree::push::<A>(&mut self.state.roots, root));
            }
        }
        other.ranges.iter().for_each(|range| self.ranges.insert(range));
        self.make_canonical();
        Ok(())
    }

    /// The result over all items from 0 to the end of [`items`](Self::items).
    ///
    /// # Errors
    /// [`PartialError::Gap`] if some of those are not covered.
    ///
    /// # Panics
    /// If an operator of your own fails.
    pub fn finish(&self) -> Result<I::Output<A::Value>, PartialError>
    where
        I: Identity,
    {
        match self.ranges.first_gap() {
            Some(gap) => Err(PartialError::Gap(gap)),
            None => Ok(I::output::<A>(self.state.total(), SEAL)),
        }
    }

    /// The byte form, which is the same on every machine, and which every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        format::write(&self.state, &self.ranges)
    }

    /// Reads the byte form.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// use windrow::reduction::{Partial, Sum};
    ///
    /// let event = queue.submit_blocking(|h| {
    ///     h.parallel_for(4, sum::<f64>().exact().shard(0), kernel!(|i, total| total.combine(i as f64)))
    /// })?;
    /// let bytes = event.wait()?.to_bytes();
    /// assert_eq!(Partial::<Sum<f64>>::from_bytes(&bytes)?.finish()?, 6.0);
    /// assert!(Partial::<Sum<f32>>::from_bytes(&bytes).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the bytes are damaged, are of another reduction, or are of a newer format.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PartialError>
    where
        I: Identity,
    {
        format::read(bytes, I::IS_KNOWN).map(|(state, ranges)| Self::with_ranges(state, ranges))
    }
}

impl<A: Algebra, I> Clone for Partial<A, I> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), ranges: self.ranges.clone(), identity: PhantomData }
    }
}

impl<A: Algebra, I> fmt::Debug for Partial<A, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduction = format::describe::<A>(self.state.strategy);
        f.debug_struct("Partial").field("reduction", &reduction).field("items", &self.ranges).finish_non_exhaustive()
    }
}
