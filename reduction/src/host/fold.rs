//! Folds runs of leaves into subtrees, in shapes that the compiler vectorises.

use windrow::host::reducers::SWEEP;
use windrow::host::simd::{Compiled, vectorised};
use windrow::ir::{Reduction, Spread, Strategy};

use crate::operators::algebra::{Rules, join};
use crate::placement::{Geometry, Placement};

/// The most leaves that the host folds at once. They stay in the first-level cache.
pub const BLOCK: usize = 512;

/// The levels that a sweep of leaves climbs inside the kernel's own loop.
pub const FOLDED_LEVELS: u32 = 4;
pub(crate) const NODES_PER_SWEEP: usize = SWEEP >> FOLDED_LEVELS;

/// Whether a reduction folds each sweep of a piece that folds, and so has the staging for that.
pub(crate) const fn stages_sweeps(strategy: Strategy, spread: Spread, accumulator_size: usize) -> bool {
    matches!((strategy, spread), (Strategy::Tree, Spread::Whole | Spread::Shard | Spread::Axis))
        && accumulator_size <= 8
}

/// Whether a reduction can take pieces that fold. A tree's lines must be rows that start at a whole number of nodes.
pub fn takes_folded_pieces(reduction: &Reduction, placement: &Placement) -> bool {
    let Reduction { strategy, spread, .. } = *reduction;
    let Geometry { len, inner, .. } = placement.geometry;
    let start = if spread == Spread::Axis { len } else { placement.offset };
    let is_aligned = start.trailing_zeros() >= FOLDED_LEVELS && (spread != Spread::Axis || inner == 1);
    strategy != Strategy::Tree || (stages_sweeps(strategy, spread, reduction.accumulator.size()) && is_aligned)
}

/// A sweep's leaves, and after them the levels on the way to its nodes.
pub(crate) const STAGING: usize = 2 * SWEEP;

#[inline(always)]
pub(crate) fn fold_sweep<A: Rules>(
    leaves: &[A::Accumulator; SWEEP],
    levels: &mut [A::Accumulator; STAGING - SWEEP],
    nodes: &mut [A::Accumulator; NODES_PER_SWEEP],
    #[allow(unused_variables)] compiled: Compiled,
) {
    #[cfg(target_arch = "x86_64")]
    if super::shuffles::fold_sweep::<A>(leaves, nodes, compiled) {
        return;
    }
    // Given two levels at once, the compiler makes several times the shuffles of one after the other.
    let separate = || std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    let (first, rest) = levels.split_at_mut(SWEEP / 2);
    let (second, third) = rest.split_at_mut(SWEEP / 4);
    halve::<A>(leaves, first);
    separate();
    halve::<A>(first, second);
    separate();
    halve::<A>(second, &mut third[..SWEEP / 8]);
    separate();
    halve::<A>(&third[..SWEEP / 8], nodes);
}

/// Joins a sweep's leaves, in any order, to the first lanes. Those are few, since each costs a load and a store.
#[inline(always)]
pub(crate) fn join_sweep<A: Rules>(leaves: &[A::Accumulator; SWEEP], lanes: &mut [A::Accumulator; SWEEP / 4]) {
    for (k, lane) in lanes.iter_mut().enumerate() {
        let quarter = |quarter: usize| leaves[quarter * (SWEEP / 4) + k];
        *lane = join::<A>(*lane, join::<A>(join::<A>(quarter(0), quarter(1)), join::<A>(quarter(2), quarter(3))));
    }
}

#[inline(always)]
fn halve<A: Rules>(from: &[A::Accumulator], to: &mut [A::Accumulator]) {
    for (parent, [left, right]) in to.iter_mut().zip(from.as_chunks().0) {
        *parent = join::<A>(*left, *right);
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
pub(crate) fn climb_in_place<A: Rules>(leaves: &mut [A::Accumulator], scratch: &mut [A::Accumulator], levels: u32) {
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

/// Gives the tree of each row of `len` leaves, in order. The leaves are overwritten, and the scratch needs half their length,
/// rounded up.
pub(crate) fn rows<A: Rules>(
    leaves: &mut [A::Accumulator],
    scratch: &mut [A::Accumulator],
    len: usize,
    mut store: impl FnMut(A::Accumulator),
) {
    // As far as the rows' halves are whole, they climb together, in full vectors.
    let common = len.trailing_zeros();
    climb_in_place::<A>(leaves, scratch, common);
    let count = leaves.len() >> common;
    let nodes = &mut leaves[..count];
    vectorised(
        #[inline(always)]
        |_| {
            for row in nodes.chunks_exact_mut(len >> common) {
                store(tree_of_row::<A>(row, scratch));
            }
        },
    );
}

/// The tree over one or more leaves, which it overwrites. The scratch needs half their length, rounded up.
#[inline]
pub(crate) fn tree_of<A: Rules>(leaves: &mut [A::Accumulator], scratch: &mut [A::Accumulator]) -> A::Accumulator {
    if leaves.len() >= 32 {
        return vectorised(
            #[inline(always)]
            |_| tree_of_row::<A>(leaves, scratch),
        );
    }
    // The subtrees that the bits of the length name, from the last, each in straight code.
    let of_two = |leaves: &[_]| join::<A>(leaves[0], leaves[1]);
    let of_four = |leaves: &[_]| join::<A>(of_two(leaves), of_two(&leaves[2..]));
    let of_eight = |leaves: &[_]| join::<A>(of_four(leaves), of_four(&leaves[4..]));
    let subtree = |len: usize| (leaves.len() & len != 0).then(|| &leaves[leaves.len() & !(2 * len - 1)..][..len]);
    let of_sixteen = |leaves: &[_]| join::<A>(of_eight(leaves), of_eight(&leaves[8..]));
    let prepend = |left: Option<_>, right| left.map_or(right, |left| join::<A>(left, right));
    let tree = subtree(1).map_or(A::NEUTRAL, |leaves| leaves[0]);
    let tree = prepend(subtree(2).map(of_two), tree);
    let tree = prepend(subtree(4).map(of_four), tree);
    let tree = prepend(subtree(8).map(of_eight), tree);
    prepend(subtree(16).map(of_sixteen), tree)
}

/// A node without a sibling goes up as it is, which gives the tree for any length.
#[inline(always)]
fn tree_of_row<'a, A: Rules>(mut from: &'a mut [A::Accumulator], mut to: &'a mut [A::Accumulator]) -> A::Accumulator {
    loop {
        match *from {
            [root] => return root,
            [a, b] => return join::<A>(a, b),
            [a, b, c] => return join::<A>(join::<A>(a, b), c),
            _ => {}
        }
        let half = from.len().div_ceil(2);
        // An even length has its last parent overwritten.
        to[half - 1] = from[from.len() - 1];
        halve::<A>(from, &mut to[..half]);
        (from, to) = (&mut to[..half], from);
    }
}

/// The tree over a power of two of leaves, which it overwrites. The scratch needs half the length.
#[inline]
pub(crate) fn subtree<A: Rules>(leaves: &mut [A::Accumulator], scratch: &mut [A::Accumulator]) -> A::Accumulator {
    match leaves {
        [leaf] => *leaf,
        [left, right] => join::<A>(*left, *right),
        // Fixed sizes let the compiler keep the levels in vector registers.
        _ if leaves.len() == BLOCK && size_of::<A::Accumulator>() <= 8 => vectorised(
            #[inline(always)]
            |compiled| {
                let mut nodes = [A::NEUTRAL; BLOCK >> FOLDED_LEVELS];
                let levels = scratch.first_chunk_mut().expect("the scratch has half a block");
                for (sweep, nodes) in leaves.as_chunks().0.iter().zip(nodes.as_chunks_mut().0) {
                    fold_sweep::<A>(sweep, levels, nodes, compiled);
                }
                let level = halved::<A, 4>(&halved::<A, 8>(&halved::<A, 16>(&nodes)));
                halved::<A, 1>(&halved::<A, 2>(&level))[0]
            },
        ),
        _ => {
            climb_in_place::<A>(leaves, scratch, leaves.len().ilog2());
            leaves[0]
        }
    }
}
