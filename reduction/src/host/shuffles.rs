//! Folds a sweep of floats through four levels of the tree without leaving the registers. Shuffles part even leaves from odd ones.

use std::arch::x86_64::{__m256, __m512};

use windrow::host::reducers::SWEEP;
use windrow::host::simd::{Compiled, InstructionSet};

use super::vectors::{Vector, fits_vectors, join_lanes};
use crate::operators::algebra::Rules;

const NODES: usize = SWEEP / 16;

/// Says whether it has folded them.
#[inline(always)]
pub fn fold_sweep<A: Rules>(
    leaves: &[A::Accumulator; SWEEP],
    nodes: &mut [A::Accumulator; NODES],
    compiled: Compiled,
) -> bool {
    let is_float = fits_vectors::<A>();
    // SAFETY: the accumulators are floats, and the processor has the set that this is compiled for.
    unsafe {
        match compiled.set() {
            InstructionSet::Avx512 if is_float => fold::<A, __m512>(leaves, nodes),
            InstructionSet::Avx2 if is_float => fold::<A, __m256>(leaves, nodes),
            _ => return false,
        }
    }
    true
}

/// The parents of the nodes in two vectors.
///
/// # Safety
/// The accumulators must be floats, and the processor must have such vectors.
#[inline(always)]
unsafe fn parents<A: Rules, V: Vector>(left: V, right: V, level: u32) -> V {
    // SAFETY: the caller's promise is the same.
    unsafe {
        let [evens, odds] = left.unzip(right, size_of::<A::Accumulator>(), level);
        join_lanes::<A, V>(evens, odds)
    }
}

/// Three levels above eight vectors of leaves.
///
/// # Safety
/// As for `parents`, and there must be that many from `first` on.
#[inline(always)]
unsafe fn above_eight<A: Rules, V: Vector>(first: *const V) -> V {
    // SAFETY: the caller's promise is the same.
    unsafe {
        let [a, b, c, d, e, f, g, h] = first.cast::<[V; 8]>().read_unaligned();
        let left = parents::<A, V>(parents::<A, V>(a, b, 0), parents::<A, V>(c, d, 0), 1);
        let right = parents::<A, V>(parents::<A, V>(e, f, 0), parents::<A, V>(g, h, 0), 1);
        parents::<A, V>(left, right, 2)
    }
}

/// # Safety
/// As for `parents`.
#[inline(always)]
unsafe fn fold<A: Rules, V: Vector>(leaves: &[A::Accumulator; SWEEP], nodes: &mut [A::Accumulator; NODES]) {
    let vectors = size_of_val(leaves) / size_of::<V>();
    // SAFETY: the caller's promise. The leaves are 8, 16 or 32 vectors, and the nodes a sixteenth of that.
    unsafe {
        for group in 0..vectors.div_ceil(16) {
            let first = leaves.as_ptr().cast::<V>().add(16 * group);
            let left = above_eight::<A, V>(first);
            let right = if vectors > 8 { above_eight::<A, V>(first.add(8)) } else { left };
            let top = parents::<A, V>(left, right, 3);
            let place = nodes.as_mut_ptr().cast::<u8>().add(group * size_of::<V>());
            place.copy_from_nonoverlapping((&raw const top).cast(), size_of_val(nodes).min(size_of::<V>()));
        }
    }
}
