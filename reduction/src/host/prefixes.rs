//! Turns a line's leaves into the trees of its prefixes, a group at a time.
//!
//! The tree over the first `k` leaves is that of the aligned blocks which the set bits of `k` name, joined from the right.
//! So a leaf first gets its prefix within its group, and then the root of each earlier block in front, nearest first.

use crate::operators::algebra::{Rules, Sensitivity, join};
use crate::order::tree::{self, Root};

/// The leaves that are scanned together.
pub const GROUP: usize = 64;

/// How far one line has come.
pub struct Progress<A: Rules> {
    /// Of the leaves so far, in order.
    roots: Vec<Root<A::Accumulator>>,
}

#[inline(always)]
fn prepend<A: Rules>(left: A::Accumulator, values: &mut [A::Accumulator]) {
    for value in values {
        *value = join::<A>(left, *value);
    }
}

/// Puts the root of each aligned run of `HALF` prefixes in front of those of its right sibling.
#[inline(always)]
fn double<A: Rules, const HALF: usize>(values: &mut [A::Accumulator]) {
    for [left, right] in values.as_chunks_mut::<HALF>().0.as_chunks_mut().0 {
        prepend::<A>(left[HALF - 1], right);
    }
}

/// The levels of Sklansky's network from `half` up, for any length.
#[inline(always)]
fn double_from<A: Rules>(mut half: usize, values: &mut [A::Accumulator]) {
    while half < values.len() {
        for first in (half..values.len()).step_by(2 * half) {
            let (left, right) = values.split_at_mut(first);
            let len = half.min(right.len());
            prepend::<A>(left[first - 1], &mut right[..len]);
        }
        half *= 2;
    }
}

/// Readies leaves for [`Progress::advance`], from the start of a group on.
///
/// These first levels are scalar. Loading their results as vectors at once would stall, so do many groups at a time.
#[inline(always)]
pub fn prepare<A: Rules>(leaves: &mut [A::Accumulator]) {
    if A::SENSITIVITY == Sensitivity::None {
        return;
    }
    let (runs, rest) = leaves.as_chunks_mut::<8>();
    for run in runs {
        let mut copy = *run;
        double::<A, 1>(&mut copy);
        double::<A, 2>(&mut copy);
        double::<A, 4>(&mut copy);
        *run = copy;
    }
    double_from::<A>(1, rest);
}

impl<A: Rules> Progress<A> {
    pub fn new() -> Self {
        Self { roots: Vec::new() }
    }

    /// Goes to the leaf at `position`, a whole number of groups. `root_before` gives the largest subtree that ends at a leaf.
    #[inline(always)]
    pub fn seek(&mut self, position: usize, root_before: impl Fn(usize) -> A::Accumulator) {
        let root = |(first, level)| Root { output: 0, first, level, value: root_before(first + (1 << level)) };
        self.roots.clear();
        self.roots.extend(tree::subtrees(0..position).map(root));
    }

    /// Turns the next prepared leaves into their results. They must be a group, unless they are the line's last.
    #[inline(always)]
    pub fn advance(&mut self, values: &mut [A::Accumulator], start: A::Accumulator, is_exclusive: bool) {
        let root = if A::SENSITIVITY == Sensitivity::None {
            self.run_through(values, start, is_exclusive)
        } else {
            self.climb_through(values, start, is_exclusive)
        };
        if values.len() == GROUP {
            let first = self.roots.last().map_or(0, Root::end);
            tree::push::<A>(&mut self.roots, Root { output: 0, first, level: GROUP.ilog2(), value: root });
        }
    }

    /// Gives the tree over the leaves.
    #[inline(always)]
    fn climb_through(
        &self,
        values: &mut [A::Accumulator],
        start: A::Accumulator,
        is_exclusive: bool,
    ) -> A::Accumulator {
        if let Ok(group) = <&mut [_; GROUP]>::try_from(&mut *values) {
            double::<A, 8>(group);
            double::<A, 16>(group);
            double::<A, 32>(group);
        } else {
            double_from::<A>(8, values);
        }
        let last = values.len() - 1;
        let root = values[last];
        if is_exclusive {
            values.copy_within(..last, 1);
            values[0] = A::NEUTRAL;
        }
        let fits_registers = size_of::<A::Accumulator>() <= 16;
        let (runs, rest) = if fits_registers { values.as_chunks_mut::<{ GROUP / 2 }>() } else { (&mut [][..], values) };
        for run in runs {
            self.prepend_to_copy(start, run);
        }
        if !rest.is_empty() {
            self.prepend_earlier(start, rest);
        }
        root
    }

    /// The copy stays in registers from one root to the next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prepend_to_copy(&self, start: A::Accumulator, values: &mut [A::Accumulator; GROUP / 2]) {
        let mut copy = *values;
        self.prepend_earlier(start, &mut copy);
        *values = copy;
    }

    #[inline(always)]
    fn prepend_earlier(&self, start: A::Accumulator, values: &mut [A::Accumulator]) {
        for earlier in self.roots.iter().rev() {
            prepend::<A>(earlier.value, values);
        }
        prepend::<A>(start, values);
    }

    /// Like `climb_through`, with two joins for each leaf, where the order cannot show.
    #[inline(always)]
    fn run_through(&self, values: &mut [A::Accumulator], start: A::Accumulator, is_exclusive: bool) -> A::Accumulator {
        let mut root = A::NEUTRAL;
        for value in &mut *values {
            let before = root;
            root = join::<A>(root, *value);
            *value = if is_exclusive { before } else { root };
        }
        prepend::<A>(join::<A>(start, tree::fold::<A>(&self.roots)), values);
        root
    }
}
