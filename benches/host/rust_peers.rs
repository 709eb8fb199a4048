//! The peers `rayon`, `rayon_simd` and `tokio`, and the memory's bandwidth.
//!
//! The inner loops pick the CPU's widest vectors at run time, since the benchmark is built with default flags.

use std::hint::black_box;
use std::ops::Add;
use std::time::Instant;

use multiversion::multiversion;
use rayon::prelude::*;

use crate::cases::without_result;
use crate::support::Result;
use crate::support::data::SCALAR;
use crate::support::reference::{a, b, checksum, x};
use crate::support::timing::{Contestant, contestant, scalar};

const CHUNK: usize = 16_384;
const LANES: usize = 64;

/// An array that starts on a cache line, as the C++ peers' do.
struct Aligned<T> {
    padded: Vec<T>,
    first: usize,
}

impl<T: Copy + Default + Send> Aligned<T> {
    fn new(n: usize, element: impl Fn(usize) -> T + Sync) -> Self {
        let mut padded = vec![T::default(); n + 64];
        let first = padded.as_ptr().align_offset(64);
        padded.truncate(first + n);
        padded[first..].par_iter_mut().enumerate().for_each(|(i, slot)| *slot = element(i));
        Self { padded, first }
    }

    fn get(&self) -> &[T] {
        black_box(&self.padded[self.first..])
    }
}

#[inline(always)]
fn fold_lanes<T: Copy + Add<Output = T>>(lanes: [T; LANES]) -> T {
    // Seeing these additions would make the compiler narrow the vectors of the loop before them.
    let mut lanes = black_box(lanes);
    for width in [32, 16, 8, 4, 2, 1] {
        for k in 0..width {
            lanes[k] = lanes[k] + lanes[k + width];
        }
    }
    lanes[0]
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn sum_lanes(x: &[f32]) -> f32 {
    let mut lanes = [0.0; LANES];
    let (blocks, rest) = x.as_chunks::<LANES>();
    for block in blocks {
        for k in 0..LANES {
            lanes[k] += block[k];
        }
    }
    fold_lanes(lanes) + rest.iter().sum::<f32>()
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn dot_lanes(a: &[f64], b: &[f64]) -> f64 {
    let mut lanes = [0.0; LANES];
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    for (a, b) in a.iter().zip(b) {
        for k in 0..LANES {
            lanes[k] += a[k] * b[k];
        }
    }
    fold_lanes(lanes) + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn triad_lanes(out: &mut [f64], a: &[f64], b: &[f64]) {
    for ((out, a), b) in out.iter_mut().zip(a).zip(b) {
        *out = a + SCALAR * b;
    }
}

fn triad(n: usize) -> Contestant {
    let a = Aligned::new(n, a);
    let b = Aligned::new(n, b);
    let out = Aligned::new(n, |_| 0.0);
    let out = std::rc::Rc::new(std::cell::RefCell::new(out));
    let written = out.clone();
    let run = move |_| {
        let Aligned { padded, first } = &mut *out.borrow_mut();
        let chunks = (padded[*first..].par_chunks_mut(CHUNK), a.get().par_chunks(CHUNK), b.get().par_chunks(CHUNK));
        chunks.into_par_iter().for_each(|(out, a, b)| triad_lanes(out, a, b));
        Ok(())
    };
    contestant(run, move |()| {
        let written = written.borrow();
        let out = written.get();
        scalar(checksum(n, |i| out[i]).value)
    })
}

pub fn contestant_for(peer: &str, case: &str, n: usize) -> Result<Contestant> {
    match (peer, case) {
        ("rayon", "sum_f32") => {
            let x = Aligned::new(n, x);
            Ok(contestant(move |_| Ok(x.get().par_iter().sum::<f32>()), scalar))
        }
        ("rayon_simd", "sum_f32" | "sum_f32_any_order") => {
            let x = Aligned::new(n, x);
            Ok(contestant(move |_| Ok(x.get().par_chunks(CHUNK).map(sum_lanes).sum::<f32>()), scalar))
        }
        ("rayon_simd", "dot_f64") => {
            let a = Aligned::new(n, a);
            let b = Aligned::new(n, b);
            let run = move |_| {
                let chunks = a.get().par_chunks(CHUNK).zip(b.get().par_chunks(CHUNK));
                Ok(chunks.map(|(a, b)| dot_lanes(a, b)).sum::<f64>())
            };
            Ok(contestant(run, scalar))
        }
        ("rayon_simd", "triad") => Ok(triad(n)),
        ("tokio", "roundtrip_await") => {
            let runtime = tokio::runtime::Runtime::new()?;
            without_result(move || runtime.block_on(async { Ok(tokio::task::spawn_blocking(|| {}).await?) }))
        }
        _ => Err(format!("unknown case {case}").into()),
    }
}

/// Reads `words` as several interleaved sequential streams, which can keep more loads in flight than one.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn read_streams(words: &[u64], streams: usize) {
    let mut bits = [0; 32];
    let blocks = words.as_chunks::<32>().0;
    let len = blocks.len() / streams;
    for step in 0..len {
        for stream in 0..streams {
            bits.iter_mut().zip(&blocks[stream * len + step]).for_each(|(bits, word)| *bits ^= word);
        }
    }
    black_box(bits);
}

/// The best speed, in GB/s, at which all the cores read 1 GiB.
pub fn read_bandwidth() -> f64 {
    let words = Aligned::new(1 << 27, |i| i as u64);
    let words = words.get();
    let speed = |streams| {
        let start = Instant::now();
        words.par_chunks(1 << 20).for_each(|share| read_streams(share, streams));
        size_of_val(words) as f64 / start.elapsed().as_nanos() as f64
    };
    [1, 2, 4, 8].repeat(3).into_iter().map(speed).fold(0.0, f64::max)
}
