//! Shards: the state of a reduction over some of its items.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use windrow::ir::Strategy;
use windrow::lang::element::scalars_of;
use windrow::seal::SEAL;

use super::error::PartialError;
use super::format;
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
    /// Sorted, apart and not empty. Only an exact sum has more than one.
    ranges: Vec<Range<usize>>,
    identity: PhantomData<fn(I)>,
}

impl<A: Algebra, I> Partial<A, I> {
    pub(crate) fn new(state: Harvest<A>) -> Self {
        let ranges = Vec::from_iter(Some(state.items.clone()).filter(|items| !items.is_empty()));
        Self::with_ranges(state, ranges)
    }

    fn with_ranges(state: Harvest<A>, ranges: Vec<Range<usize>>) -> Self {
        let mut partial = Self { state, ranges, identity: PhantomData };
        partial.make_canonical();
        partial
    }

    fn make_canonical(&mut self) {
        let state = &mut self.state;
        let ranges = &self.ranges;
        state.items = ranges.first().zip(ranges.last()).map_or(0..0, |(first, last)| first.start..last.end);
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
        let ranges = union(&self.ranges, &other.ranges)?;
        match (self.state.strategy, &ranges[..]) {
            (Strategy::Exact, _) => {
                let mut words = self.state.words.clone();
                exact::merge(&mut words, &other.state.words);
                exact::make_canonical(&mut words);
                if !exact::is_canonical(&words) {
                    return Err(PartialError::Damaged("its sum is larger than any data could make it"));
                }
                self.state.words = words;
            }
            (_, [before, after]) => return Err(PartialError::Gap(before.end..after.start)),
            (Strategy::AnyOrder, _) => self.state.roots.extend(&other.state.roots),
            (Strategy::Tree, _) => {
                let mut roots = [&self.state.roots[..], &other.state.roots[..]].concat();
                roots.sort_by_key(|root| root.first);
                self.state.roots.clear();
                roots.into_iter().for_each(|root| tree::push::<A>(&mut self.state.roots, root));
            }
        }
        self.ranges = ranges;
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
        match &self.ranges[..] {
            [first, ..] if first.start > 0 => Err(PartialError::Gap(0..first.start)),
            [first, second, ..] => Err(PartialError::Gap(first.end..second.start)),
            _ => Ok(I::output::<A>(self.state.total(), SEAL)),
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

fn union(one: &[Range<usize>], other: &[Range<usize>]) -> Result<Vec<Range<usize>>, PartialError> {
    let mut sorted = [one, other].concat();
    sorted.sort_by_key(|range| range.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in sorted {
        match joined.last_mut() {
            Some(last) if range.start < last.end => {
                return Err(PartialError::Overlap(range.start..last.end.min(range.end)));
            }
            Some(last) if range.start == last.end => last.end = range.end,
            _ => joined.push(range),
        }
    }
    Ok(joined)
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
