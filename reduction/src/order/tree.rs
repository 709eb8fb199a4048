//! The deterministic order: `tree(v) = tree(v[..h]) ⊕ tree(v[h..])`, with `h` the largest power of two below the length.
//!
//! Every aligned power-of-two run of leaves is a subtree. So any stretch of leaves comes down to a few *roots*, and the
//! roots of adjacent stretches merge into those of their union.

use std::ops::Range;

use crate::operators::algebra::{Rules, join};

/// The subtree over the `2^level` leaves from `first` of the line that makes result `output`.
#[derive(Clone, Copy, Debug)]
pub struct Root<V> {
    pub output: usize,
    pub first: usize,
    pub level: u32,
    pub value: V,
}

impl<V> Root<V> {
    pub fn end(&self) -> usize {
        self.first + (1 << self.level)
    }

    pub fn is_left_sibling_of<W>(&self, right: &Root<W>) -> bool {
        self.output == right.output
            && self.level == right.level
            && self.first ^ (1 << self.level) == right.first
            && self.first < right.first
    }
}

/// Pushes a root, and merges siblings as a binary counter carries.
#[inline]
pub fn push<A: Rules>(roots: &mut Vec<Root<A::Accumulator>>, mut root: Root<A::Accumulator>) {
    while let Some(left) = roots.pop_if(|left| left.is_left_sibling_of(&root)) {
        root = Root { level: left.level + 1, value: join::<A>(left.value, root.value), ..left };
    }
    roots.push(root);
}

/// The tree over a whole line, from all its roots in order.
pub fn fold<A: Rules>(roots: &[Root<A::Accumulator>]) -> A::Accumulator {
    roots.iter().rev().fold(A::NEUTRAL, |right, left| join::<A>(left.value, right))
}

/// The first leaf and the level of each largest subtree in a range, in order.
#[inline]
pub fn subtrees(Range { mut start, end }: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    std::iter::from_fn(move || {
        let first = start;
        let level = (end - start).checked_ilog2()?.min(start.trailing_zeros());
        start += 1 << level;
        Some((first, level))
    })
}
