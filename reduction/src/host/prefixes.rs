//! Turns a line's leaves into the trees of its prefixes, a group at a time.
//!
//! The tree over the first `k` leaves is that of the aligned blocks which the set bits of `k` name, joined from the right.
//! So a leaf first gets its prefix within its group, and then the root of each earlier block in front, nearest first.

use windrow::host::simd::Compiled;

use crate::operators::algebra::{Rules, Sensitivity, join};
use crate::order::tree;

/// The leaves that are scanned together.
pub const GROUP: usize = 64;

/// How far one line has come.
pub struct Progress<A: Rules> {
    /// What goes in front of the next group: the start, and then the roots of the leaves so far, in order.
    earlier: Vec<A::Accumulator>,
    groups: usize,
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

/// Readies leaves for `climb_through`, from the start of a group on.
///
/// These first levels are scalar. Loading their results as vectors at once would stall, so do many groups at a time.
#[inline(always)]
fn prepare<A: Rules>(leaves: &mut [A::Accumulator]) {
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
        Self { earlier: Vec::new(), groups: 0 }
    }

    /// Goes to the leaf at `position`, a whole number of groups. `root_before` gives the largest subtree that ends at a leaf.
    #[inline(always)]
    pub fn seek(&mut self, position: usize, start: A::Accumulator, root_before: impl Fn(usize) -> A::Accumulator) {
        self.earlier.clear();
        self.earlier.push(start);
        self.earlier.extend(tree::subtrees(0..position).map(|(first, level)| root_before(first + (1 << level))));
        self.groups = position / GROUP;
    }

    /// Turns the next leaves into their results. They must be whole groups, unless they are the line's last.
    #[inline(always)]
    pub fn advance(&mut self, values: &mut [A::Accumulator], is_exclusive: bool, compiled: Compiled) {
        if A::SENSITIVITY == Sensitivity::None {
            for group in values.chunks_mut(GROUP) {
                let root = self.run_through(group, is_exclusive);
                self.pass(root);
            }
            return;
        }
        let values = self.advance_in_vectors(values, is_exclusive, compiled);
        prepare::<A>(values);
        let (groups, rest) = values.as_chunks_mut::<GROUP>();
        for group in groups {
            let root = self.climb_through(group, is_exclusive);
            self.pass(root);
        }
        if !rest.is_empty() {
            self.climb_through(rest, is_exclusive);
        }
    }

    /// Gives back the leaves that it cannot take.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn advance_in_vectors<'a>(
        &mut self,
        values: &'a mut [A::Accumulator],
        is_exclusive: bool,
        compiled: Compiled,
    ) -> &'a mut [A::Accumulator] {
        #[cfg(target_arch = "x86_64")]
        if super::network::is_used::<A>(compiled) {
            let (groups, rest) = values.as_chunks_mut::<GROUP>();
            for group in groups {
                let root = super::network::scan_group::<A>(group, &self.earlier, is_exclusive, compiled);
                self.pass(root);
            }
            return rest;
        }
        values
    }

    /// Takes in a group's root, and merges siblings as a binary counter carries.
    #[inline(always)]
    fn pass(&mut self, mut root: A::Accumulator) {
        for _ in 0..self.groups.trailing_ones() {
            let sibling = self.earlier.pop().expect("each set bit of the count has a root");
            root = join::<A>(sibling, root);
        }
        self.earlier.push(root);
        self.groups += 1;
    }

    /// Gives the tree over the leaves.
    #[inline(always)]
    fn climb_through(&self, values: &mut [A::Accumulator], is_exclusive: bool) -> A::Accumulator {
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
            self.prepend_to_copy(run);
        }
        if !rest.is_empty() {
            self.prepend_earlier(rest);
        }
        root
    }

    /// The copy stays in registers from one root to the next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prepend_to_copy(&self, values: &mut [A::Accumulator; GROUP / 2]) {
        let mut copy = *values;
        self.prepend_earlier(&mut copy);
        *values = copy;
    }

    #[inline(always)]
    fn prepend_earlier(&self, values: &mut [A::Accumulator]) {
        for &earlier in self.earlier.iter().rev() {
            prepend::<A>(earlier, values);
        }
    }

    /// Like `climb_through`, with two joins for each leaf, where the order cannot show.
    #[inline(always)]
    fn run_through(&self, values: &mut [A::Accumulator], is_exclusive: bool) -> A::Accumulator {
        let mut root = A::NEUTRAL;
        for value in &mut *values {
            let before = root;
            root = join::<A>(root, *value);
            *value = if is_exclusive { before } else { root };
        }
        let earlier = self.earlier.iter().fold(A::NEUTRAL, |left, &right| join::<A>(left, right));
        prepend::<A>(earlier, values);
        root
    }
}
