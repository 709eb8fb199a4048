//! Turns a line's leaves into the trees of its prefixes, a group at a time.
//!
//! The tree over the first `k` leaves is that of the aligned blocks which the set bits of `k` name, joined from the right.
//! So a leaf first gets its prefix within its group, and then the root of each earlier block in front, nearest first.

use crate::operators::algebra::{Rules, Sensitivity, join};
use crate::order::tree::{self, Root};

/// So many `f32` fill half the vector registers of AVX2.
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
    for run in values.chunks_mut(2 * HALF).filter(|run| run.len() > HALF) {
        let (left, right) = run.split_at_mut(HALF);
        prepend::<A>(left[HALF - 1], right);
    }
}

/// Sklansky's network, over at most a group of leaves.
#[inline(always)]
fn scan_group<A: Rules>(values: &mut [A::Accumulator]) {
    for run in values.chunks_mut(8) {
        double::<A, 1>(run);
        double::<A, 2>(run);
        double::<A, 4>(run);
    }
    double::<A, 8>(values);
    double::<A, 16>(values);
    double::<A, 32>(values);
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

    /// Turns the next leaves into their results. They must be a group, unless they are the line's last.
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
        scan_group::<A>(values);
        let last = values.len() - 1;
        let root = values[last];
        if is_exclusive {
            values.copy_within(..last, 1);
            values[0] = A::NEUTRAL;
        }
        for earlier in self.roots.iter().rev() {
            prepend::<A>(earlier.value, values);
        }
        prepend::<A>(start, values);
        root
    }

    /// The same with two joins for each leaf, where the order cannot show.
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
