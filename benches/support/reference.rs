//! The results to expect, computed without a queue.

use std::ops::{Add, Range};

use rayon::prelude::*;

use super::data::{BINS, SCALAR, SEED_A, SEED_B, SEED_X, value, weight};

/// One value of a result, and the relative errors allowed.
pub struct Want {
    pub value: f64,
    pub windrow: f64,
    pub peers: f64,
}

impl Want {
    pub fn exactly(value: impl Into<f64>) -> Self {
        Self::within(value, 0.0)
    }

    pub fn within(value: impl Into<f64>, error: f64) -> Self {
        Self { value: value.into(), windrow: error, peers: error }
    }

    pub fn admits(&self, got: f64, is_windrow: bool) -> bool {
        (got - self.value).abs() <= self.value.abs() * if is_windrow { self.windrow } else { self.peers }
    }
}

/// A peer that adds millions of `f32` in one accumulator is this far out.
pub const NAIVE_F32_ERROR: f64 = 1e-2;
pub const F64_ERROR: f64 = 1e-10;

pub fn x(i: usize) -> f32 {
    value(SEED_X + i) as f32
}

pub fn a(i: usize) -> f64 {
    value(SEED_A + i)
}

pub fn b(i: usize) -> f64 {
    value(SEED_B + i)
}

/// The sum in the deterministic order, from its definition.
pub fn tree<T: Add<Output = T> + Send>(leaves: Range<usize>, leaf: &(impl Fn(usize) -> T + Sync)) -> T {
    if leaves.len() == 1 {
        return leaf(leaves.start);
    }
    let middle = leaves.start + (1 << (leaves.len() - 1).ilog2());
    let left = || tree(leaves.start..middle, leaf);
    let right = || tree(middle..leaves.end, leaf);
    let (left, right) = if leaves.len() > 1 << 16 { rayon::join(left, right) } else { (left(), right()) };
    left + right
}

pub fn checksum(n: usize, element: impl Fn(usize) -> f64 + Sync) -> Want {
    Want::within((0..n).into_par_iter().map(|i| element(i) * weight(i)).sum::<f64>(), F64_ERROR)
}

/// The totals of `n` pairs of a bin and a value.
pub fn binned(n: usize, item: impl Fn(usize) -> (usize, f64) + Sync + Send) -> Vec<f64> {
    let add = |mut bins: Vec<f64>, (bin, value): (usize, f64)| {
        bins[bin] += value;
        bins
    };
    let parts = (0..n).into_par_iter().map(item).fold(|| vec![0.0; BINS], add);
    parts.reduce(|| vec![0.0; BINS], |left, right| right.into_iter().enumerate().fold(left, add))
}

pub fn sum_f32(n: usize) -> Vec<Want> {
    vec![Want { peers: NAIVE_F32_ERROR, ..Want::exactly(tree(0..n, &x)) }]
}

pub fn dot_f64(n: usize) -> Vec<Want> {
    vec![Want { peers: F64_ERROR, ..Want::exactly(tree(0..n, &|i| a(i) * b(i))) }]
}

pub fn sum_min_max(n: usize) -> Vec<Want> {
    let all = || (0..n).into_par_iter().map(x);
    let extremes = [all().reduce(|| f32::INFINITY, f32::min), all().reduce(|| f32::NEG_INFINITY, f32::max)];
    sum_f32(n).into_iter().chain(extremes.map(Want::exactly)).collect()
}

pub fn histogram(n: usize) -> Vec<Want> {
    binned(n, |i| ((x(i) * BINS as f32) as usize, 1.0)).into_iter().map(Want::exactly).collect()
}

pub fn triad(n: usize) -> Vec<Want> {
    vec![checksum(n, |i| a(i) + SCALAR * b(i))]
}
