//! The deterministic order: `tree(v) = tree(v[..h]) ⊕ tree(v[h..])`, with `h` the largest power of two below the length.
//!
//! Every aligned power-of-two run of leaves is a subtree. So any stretch of leaves comes down to a few *roots*, and the
//! roots of adjacent stretches merge into those of their union.

use std::ops::Range;

use windrow::__private::{STEP, vectorised};
use windrow::ir::Spread;

use crate::algebra::Rules;

/// The most leaves that the host folds at once. They stay in the first-level cache.
pub const BLOCK: usize = 512;

/// The levels that a step of leaves climbs inside the kernel's own loop.
pub const FOLDED_LEVELS: u32 = 4;
pub const NODES_PER_STEP: usize = STEP >> FOLDED_LEVELS;

/// Whether a tree takes pieces that fold. Its offset must also be a whole number of nodes.
pub const fn folds_steps(spread: Spread, accumulator_size: usize) -> bool {
    matches!(spread, Spread::Whole | Spread::Shard) && accumulator_size <= 8
}

/// A step's leaves, and after them the levels on the way to its nodes.
pub const STAGING: usize = 2 * STEP;

#[inline(always)]
pub fn fold_step<A: Rules>(staging: &mut [A::Accumulator; STAGING], nodes: &mut [A::Accumulator; NODES_PER_STEP]) {
    // Given two levels at once, the compiler makes several times the shuffles of one after the other.
    let separate = || std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    let (leaves, rest) = staging.split_at_mut(STEP);
    let (first, rest) = rest.split_at_mut(STEP / 2);
    let (second, third) = rest.split_at_mut(STEP / 4);
    halve::<A>(leaves, first);
    separate();
    halve::<A>(first, second);
    separate();
    halve::<A>(second, &mut third[..STEP / 8]);
    separate();
    halve::<A>(&third[..STEP / 8], nodes);
}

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
        root = Root { level: left.level + 1, value: A::join(left.value, root.value), ..left };
    }
    roots.push(root);
}

/// The tree over a whole line, from all its roots in order.
pub fn fold<A: Rules>(roots: &[Root<A::Accumulator>]) -> A::Accumulator {
    roots.iter().rev().fold(A::NEUTRAL, |right, left| A::join(left.value, right))
}

/// The first leaf and the level of each largest subtree in a range, in order.
#[inline]
pub fn subtrees(Range { mut start, end }: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    std::iter::from_fn(move || {
        let (first, level) = (start, (end - start).checked_ilog2()?.min(start.trailing_zeros()));
        start += 1 << level;
        Some((first, level))
    })
}

#[inline(always)]
fn halve<A: Rules>(from: &[A::Accumulator], to: &mut [A::Accumulator]) {
    for (parent, [left, right]) in to.iter_mut().zip(from.as_chunks().0) {
        *parent = A::join(*left, *right);
    }
}

#[inline(always)]
fn halved<A: Rules, const HALF: usize>(from: &[A::Accumulator]) -> [A::Accumulator; HALF] {
    let mut to = [A::NEUTRAL; HALF];
    halve::<A>(&from[..2 * HALF], &mut to);
    to
}

/// Joins neighbours `levels` times, which must divide the length, and gives the results. Both slices are overwritten.
#[inline(always)]
fn climb<'a, A: Rules>(
    mut from: &'a mut [A::Accumulator],
    mut to: &'a mut [A::Accumulator],
    levels: u32,
) -> &'a mut [A::Accumulator] {
    for _ in 0..levels {
        let half = from.len() / 2;
        halve::<A>(from, &mut to[..half]);
        (from, to) = (&mut to[..half], from);
    }
    from
}

/// Replaces the first leaves by the roots of level `levels`. The scratch needs half the length.
pub fn climb_in_place<A: Rules>(leaves: &mut [A::Accumulator], scratch: &mut [A::Accumulator], levels: u32) {
    let count = leaves.len() >> levels;
    vectorised(
        #[inline(always)]
        |_| {
            climb::<A>(leaves, scratch, levels);
        },
    );
    if levels % 2 == 1 {
        leaves[..count].copy_from_slice(&scratch[..count]);
    }
}

/// The tree over a power of two of leaves, which it overwrites. The scratch needs half the length.
#[inline]
pub fn subtree<A: Rules>(leaves: &mut [A::Accumulator], scratch: &mut [A::Accumulator]) -> A::Accumulator {
    match leaves {
        [leaf] => *leaf,
        [left, right] => A::join(*left, *right),
        // Fixed sizes let the compiler keep the levels in vector registers.
        _ if leaves.len() == BLOCK && size_of::<A::Accumulator>() <= 8 => vectorised(
            #[inline(always)]
            |_| {
                let level = halved::<A, 64>(&halved::<A, 128>(&halved::<A, 256>(leaves)));
                let level = halved::<A, 8>(&halved::<A, 16>(&halved::<A, 32>(&level)));
                halved::<A, 1>(&halved::<A, 2>(&halved::<A, 4>(&level)))[0]
            },
        ),
        _ => {
            climb_in_place::<A>(leaves, scratch, leaves.len().ilog2());
            leaves[0]
        }
    }
}
