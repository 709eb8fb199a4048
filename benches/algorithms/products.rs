//! Matrix products, beside cuBLAS without TF32, or OpenBLAS and faer.

use windrow::prelude::*;

use crate::bench::Bench;
use crate::support::Result;
use crate::support::data::{SEED_A, SEED_B};

pub fn product<T: Float>(bench: &mut Bench, case: &str, n: usize) -> Result {
    let rows = if case == "matmul_thin" { 16 } else { n };
    let columns = if case == "matmul_vector" { 1 } else { n };
    let left = bench.centred::<T>(rows * n, SEED_A)?.reshape([rows, n])?;
    let right = bench.centred::<T>(n * columns, SEED_B)?.reshape([n, columns])?;
    let product = Buffer::zeros([rows, columns]);
    let peers = bench.blas(case, n);
    bench.compare((case, n), (&product.flatten(), 1e-5), |h| h.matmul(&left, &right, &product), peers)
}
