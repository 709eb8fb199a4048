//! The vectors of x86-64, with the shuffles that trees of floats need.
//!
//! Left to itself, LLVM either stores each level of a tree or makes several times the shuffles. So the shuffles are spelt out
//! and hidden, and the operator only joins whole vectors lane by lane.

use std::any::TypeId;
use std::arch::asm;
use std::arch::x86_64::*;

use crate::operators::algebra::{Rules, join};

/// Whether a vector can hold the accumulators. Others than floats may have padding.
#[inline(always)]
pub fn fits_vectors<A: Rules>() -> bool {
    let accumulator = TypeId::of::<A::Accumulator>();
    accumulator == TypeId::of::<f32>() || accumulator == TypeId::of::<f64>()
}

/// # Safety
/// The accumulators must fit vectors.
#[inline(always)]
pub unsafe fn join_lanes<A: Rules, V: Vector>(mut left: V, right: V) -> V {
    for lane in 0..size_of::<V>() / size_of::<A::Accumulator>() {
        // SAFETY: any bits are a float, and the lanes lie within the vectors.
        unsafe {
            let own = (&raw mut left).cast::<A::Accumulator>().add(lane);
            *own = join::<A>(*own, *(&raw const right).cast::<A::Accumulator>().add(lane));
        }
    }
    left
}

pub trait Vector: Copy {
    /// The left and the right children among the floats of `size` bytes in two vectors, which are `level` above the leaves.
    /// Their parents need be in order only after the fourth level.
    ///
    /// # Safety
    /// The processor must have such vectors.
    unsafe fn unzip(self, next: Self, size: usize, level: u32) -> [Self; 2];

    /// Word `k` of the result is that of `self` which word `k` of `sources` names, or that of `otherwise` if it is negative.
    ///
    /// # Safety
    /// The processor must have such vectors.
    unsafe fn pick(self, sources: &[i32; 16], otherwise: Self) -> Self;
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

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn pick(self, sources: &[i32; 16], otherwise: Self) -> Self {
        // SAFETY: the caller's promise is the same, and the sources are as long as a vector.
        unsafe {
            let sources = _mm512_loadu_epi32(sources.as_ptr());
            let picked = _mm512_cmpge_epi32_mask(sources, _mm512_setzero_si512());
            opaque!(zmm_reg, _mm512_mask_permutexvar_ps(otherwise, picked, sources, self))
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

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn pick(self, sources: &[i32; 16], otherwise: Self) -> Self {
        // SAFETY: the caller's promise is the same, and the sources are longer than a vector.
        unsafe {
            let sources = _mm256_loadu_si256(sources.as_ptr().cast());
            let picked = _mm256_permutevar8x32_ps(self, sources);
            opaque!(ymm_reg, _mm256_blendv_ps(picked, otherwise, _mm256_castsi256_ps(sources)))
        }
    }
}
