//! The matrix products of `benches/algorithms` in faer. Its data, timing and protocol are those of `../serve.hpp`.

use std::error::Error;
use std::time::{Duration, Instant};

use faer::linalg::matmul::matmul;
use faer::traits::RealField;
use faer::{Accum, MatMut, MatRef, Par};

fn centred<T: From<f32>>(len: usize, seed: u64) -> Vec<T> {
    let mix = |z: u64| (z ^ (z >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    let bits = |index: u64| mix(mix((index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15))) >> 40;
    (seed..seed + len as u64).map(|index| T::from(bits(index).max(1) as f32 / 16_777_216.0 - 0.5)).collect()
}

/// Gives the median time and the checksum.
fn turn<T: RealField + Copy + From<f32> + Into<f64>>([m, k, n]: [usize; 3], budget: Duration) -> (Duration, f64) {
    let (left, right) = (centred::<T>(m * k, 1 << 32), centred::<T>(k * n, 2 << 32));
    let (left, right) = (MatRef::from_row_major_slice(&left, m, k), MatRef::from_row_major_slice(&right, k, n));
    let mut product = vec![T::from(0.0); m * n];
    let mut timed = || {
        let start = Instant::now();
        let product = MatMut::from_row_major_slice_mut(&mut product, m, n);
        matmul(product, Accum::Replace, left, right, T::from(1.0), Par::rayon(0));
        start.elapsed()
    };
    let start = Instant::now();
    while start.elapsed() < budget / 4 {
        timed();
    }
    let mut times = Vec::new();
    while times.len() < 3 || start.elapsed() < budget {
        times.push(timed());
    }
    times.sort();
    let weighted = product.iter().enumerate().map(|(i, &value)| value.into().abs() * (1 + i % 251) as f64);
    (times[times.len() / 2], weighted.sum())
}

fn main() -> Result<(), Box<dyn Error>> {
    for request in std::io::stdin().lines() {
        let request = request?;
        let [_, case, n, budget] = Vec::from_iter(request.split(' '))[..] else { return Err(request.into()) };
        let (n, budget) = (n.parse()?, Duration::from_nanos(budget.parse()?));
        let (time, checksum) = match case {
            "matmul_f64" => turn::<f64>([n; 3], budget),
            "matmul_thin" => turn::<f32>([16, n, n], budget),
            "matmul_vector" => turn::<f32>([n, n, 1], budget),
            _ => turn::<f32>([n; 3], budget),
        };
        println!("ok {} {checksum}", time.as_nanos());
    }
    Ok(())
}
