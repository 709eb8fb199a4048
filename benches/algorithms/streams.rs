//! A sum and `triad`, for an OpenCL GPU. The `cuda` and `host` benchmarks have them for the other devices.

use windrow::prelude::*;

use crate::bench::Bench;
use crate::support::Result;
use crate::support::data::{SCALAR, SEED_A, SEED_B};

pub fn sum_f32(bench: &mut Bench, case: &str, n: usize) -> Result {
    let (x, result) = (bench.centred::<f32>(n, 0)?, Buffer::<f32>::zeros(1));
    let record = |mut h: Handler| {
        let x = h.read(&x);
        let total = sum::<f32>().deterministic().into_element(&result, 0).initialize_to_identity();
        h.parallel_for(n, total, kernel!(|i, total| total += x[i]))
    };
    bench.compare((case, n), (&result, 0.0), record, Vec::new())
}

pub fn triad(bench: &mut Bench, case: &str, n: usize) -> Result {
    let (a, b) = (bench.centred::<f64>(n, SEED_A)?, bench.centred::<f64>(n, SEED_B)?);
    let out = Buffer::<f64>::zeros(n);
    let record = |mut h: Handler| {
        let (a, b, out) = (h.read(&a), h.read(&b), h.overwrite(&out));
        h.parallel_for(n, (), kernel!(|i| out[i] = a[i] + SCALAR * b[i]))
    };
    bench.compare((case, n), (&out, 1e-10), record, Vec::new())
}
