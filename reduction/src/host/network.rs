//! Scans a group of floats without leaving the registers: Sklansky's network within each vector, and then across them.

use std::arch::x86_64::{__m256, __m512};

use windrow::host::simd::{Compiled, InstructionSet};

use super::vectors::{Vector, fits_vectors, join_lanes};
use crate::operators::algebra::Rules;

const LEAVES: usize = 64;
/// The words of the widest vector, and the vectors of a group in the narrowest.
const MOST: usize = 16;

/// Whether [`scan_group`] can run.
#[inline(always)]
pub fn is_used<A: Rules>(compiled: Compiled) -> bool {
    fits_vectors::<A>() && compiled.set() >= InstructionSet::Avx2
}

/// Turns each leaf into its prefix, with each of `earlier` in front, the last nearest. Gives the tree over the leaves.
#[inline(always)]
pub fn scan_group<A: Rules>(
    leaves: &mut [A::Accumulator; LEAVES],
    earlier: &[A::Accumulator],
    is_exclusive: bool,
    compiled: Compiled,
) -> A::Accumulator {
    assert!(is_used::<A>(compiled));
    // SAFETY: the accumulators are floats, and the processor has the set that this is compiled for.
    unsafe {
        match compiled.set() {
            InstructionSet::Avx512 => scan::<A, __m512>(leaves, earlier, is_exclusive),
            _ => scan::<A, __m256>(leaves, earlier, is_exclusive),
        }
    }
}

/// The words of a float. Constants are evaluated for other accumulators too, so it is never zero.
const fn words_in<T>() -> usize {
    if size_of::<T>() == 8 { 2 } else { 1 }
}

const fn last_lane<T, V>() -> usize {
    size_of::<V>() / 4 / words_in::<T>() - 1
}

/// Which float of a vector each lane picks, if any.
#[derive(Clone, Copy)]
enum Source {
    /// The last of its left sibling, among runs of this length.
    LeftRoot(usize),
    Previous,
    Lane(usize),
}

/// What [`Vector::pick`] takes for that, in a vector of `T`.
const fn words<T>(source: Source) -> [i32; MOST] {
    let per_float = words_in::<T>();
    let mut sources = [-1; MOST];
    let mut word = 0;
    while word < MOST {
        let lane = word / per_float;
        let picked = match source {
            Source::LeftRoot(half) if lane & half != 0 => Some(lane / half * half - 1),
            Source::LeftRoot(_) => None,
            Source::Previous => lane.checked_sub(1),
            Source::Lane(picked) => Some(picked),
        };
        if let Some(picked) = picked {
            sources[word] = (picked * per_float + word % per_float) as i32;
        }
        word += 1;
    }
    sources
}

/// # Safety
/// The accumulators must be floats.
#[inline(always)]
unsafe fn splat<A: Rules, V: Vector>(value: A::Accumulator) -> V {
    // SAFETY: no vector holds more floats than these.
    unsafe { [value; MOST].as_ptr().cast::<V>().read_unaligned() }
}

/// # Safety
/// The accumulators must be floats, and the processor must have such vectors.
#[inline(always)]
unsafe fn scan<A: Rules, V: Vector>(
    leaves: &mut [A::Accumulator; LEAVES],
    earlier: &[A::Accumulator],
    is_exclusive: bool,
) -> A::Accumulator {
    let lanes = size_of::<V>() / size_of::<A::Accumulator>();
    let levels = const {
        [
            words::<A::Accumulator>(Source::LeftRoot(1)),
            words::<A::Accumulator>(Source::LeftRoot(2)),
            words::<A::Accumulator>(Source::LeftRoot(4)),
            words::<A::Accumulator>(Source::LeftRoot(8)),
        ]
    };
    let previous = const { words::<A::Accumulator>(Source::Previous) };
    let last = const { words::<A::Accumulator>(Source::Lane(last_lane::<A::Accumulator, V>())) };
    let memory = leaves.as_mut_ptr().cast::<V>();
    // SAFETY: the caller's promise. The leaves are as long as the vectors, and any bits are a float.
    unsafe {
        let neutral = splat::<A, V>(A::NEUTRAL);
        let mut registers = [neutral; MOST];
        let vectors = &mut registers[..LEAVES / lanes];
        for (k, vector) in vectors.iter_mut().enumerate() {
            *vector = memory.add(k).read_unaligned();
        }
        // A level at a time, so that neighbouring instructions do not wait for each other.
        for sources in &levels[..lanes.ilog2() as usize] {
            for vector in &mut *vectors {
                *vector = join_lanes::<A, V>(vector.pick(sources, neutral), *vector);
            }
        }
        for level in 0..vectors.len().ilog2() {
            for k in 0..vectors.len() {
                if k >> level & 1 == 1 {
                    let left = vectors[(k >> level << level) - 1].pick(&last, neutral);
                    vectors[k] = join_lanes::<A, V>(left, vectors[k]);
                }
            }
        }
        let roots = vectors[vectors.len() - 1].pick(&last, neutral);
        if is_exclusive {
            let mut before = neutral;
            for vector in &mut *vectors {
                (*vector, before) = (vector.pick(&previous, before), vector.pick(&last, neutral));
            }
        }
        for &root in earlier.iter().rev() {
            for vector in &mut *vectors {
                *vector = join_lanes::<A, V>(splat::<A, V>(root), *vector);
            }
        }
        for (k, &vector) in vectors.iter().enumerate() {
            memory.add(k).write_unaligned(vector);
        }
        *(&raw const roots).cast()
    }
}
