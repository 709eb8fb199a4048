//! Folds a sweep of floats through four levels of the tree without leaving the registers.
//!
//! Left to itself, LLVM either stores each level or makes several times the shuffles. So the shuffles are spelt out and hidden:
//! they part even leaves from odd ones, and the operator then joins those lane by lane.

use std::any::TypeId;
use std::arch::asm;
use std::arch::x86_64::*;

use windrow::host::reducers::SWEEP;
use windrow::host::simd::{Compiled, InstructionSet};

use crate::operators::algebra::{Rules, join};

const NODES: usize = SWEEP / 16;

/// Says whether it has folded them. Other accumulators may have padding, which no vector may hold.
#[inline(always)]
pub fn fold_sweep<A: Rules>(
    leaves: &[A::Accumulator; SWEEP],
    nodes: &mut [A::Accumulator; NODES],
    compiled: Compiled,
) -> bool {
    let accumulator = TypeId::of::<A::Accumulator>();
    let is_float = accumulator == TypeId::of::<f32>() || accumulator == TypeId::of::<f64>();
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

trait Vector: Copy {
    /// The left and the right children among the floats of `size` bytes in two vectors, which are `level` above the leaves.
    /// Their parents need be in order only after the fourth level.
    ///
    /// # Safety
    /// The processor must have such vectors.
    unsafe fn unzip(self, next: Self, size: usize, level: u32) -> [Self; 2];
}

/// Hides where a vector came from, and is no instruction.
macro_rules! opaque {
    ($class:ident, $value:expr) => {{
        let mut vector = $value;
        asm!("/* {} */", inout($class) vector, options(pure, nomem, nostack, preserves_flags));
        vector
    }};
}

impl Vector for __m512 {
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn unzip(self, next: Self, size: usize, _: u32) -> [Self; 2] {
        // SAFETY: the caller's promise is the same.
        unsafe {
            let evens = if size == 4 {
                _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30)
            } else {
                _mm512_setr_epi32(0, 1, 4, 5, 8, 9, 12, 13, 16, 17, 20, 21, 24, 25, 28, 29)
            };
            let odds = _mm512_add_epi32(evens, _mm512_set1_epi32(size as i32 / 4));
            [
                opaque!(zmm_reg, _mm512_permutex2var_ps(self, evens, next)),
                opaque!(zmm_reg, _mm512_permutex2var_ps(self, odds, next)),
            ]
        }
    }
}

/// Shuffles across the halves are slow. So each half climbs by itself until it has one node for each vector that it came
/// from. The siblings of those are in the other half, and joining them restores the order.
impl Vector for __m256 {
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn unzip(self, next: Self, size: usize, level: u32) -> [Self; 2] {
        let floats = || [_mm256_shuffle_ps::<0x88>(self, next), _mm256_shuffle_ps::<0xdd>(self, next)];
        let swap_middle_quarters = |vector| _mm256_castpd_ps(_mm256_permute4x64_pd::<0xd8>(_mm256_castps_pd(vector)));
        let [left, right] = match (size, level) {
            (4, 0 | 1) => floats(),
            (4, 3) => [swap_middle_quarters(floats()[0]), swap_middle_quarters(floats()[1])],
            (8, 0 | 2) => [_mm256_shuffle_ps::<0x44>(self, next), _mm256_shuffle_ps::<0xee>(self, next)],
            _ => [_mm256_permute2f128_ps::<0x20>(self, next), _mm256_permute2f128_ps::<0x31>(self, next)],
        };
        // SAFETY: the caller's promise is the same.
        unsafe { [opaque!(ymm_reg, left), opaque!(ymm_reg, right)] }
    }
}

/// The parents of the nodes in two vectors.
///
/// # Safety
/// The accumulators must be floats, and the processor must have such vectors.
#[inline(always)]
unsafe fn parents<A: Rules, V: Vector>(left: V, right: V, level: u32) -> V {
    let size = size_of::<A::Accumulator>();
    // SAFETY: the caller's promise. Any bits are a float, and the lanes lie within the vectors.
    unsafe {
        let [mut evens, odds] = left.unzip(right, size, level);
        for lane in 0..size_of::<V>() / size {
            let even = (&raw mut evens).cast::<A::Accumulator>().add(lane);
            *even = join::<A>(*even, *(&raw const odds).cast::<A::Accumulator>().add(lane));
        }
        evens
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
