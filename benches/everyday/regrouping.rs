//! What `fast_math` gains on a row's dot product, beside the same kernel without it.

use windrow::prelude::*;

use crate::bench::{Bench, noise};
use crate::support::Result;

pub fn row_dot(b: &mut Bench) -> Result {
    // The rows stay in the cache, so that the sum's own latency shows.
    let (m, n) = (b.size(256, 1024), 4096);
    let a = Buffer::from_vec(noise(m * n)).reshape([m, n])?;
    let (x, y) = (Buffer::from_vec(noise(n)), Buffer::<f32>::zeros(m));
    macro_rules! product {
        ($($option:tt)*) => {
            |mut h: Handler| {
                let (a, x, y) = (h.read(&a), h.read(&x), h.overwrite(&y));
                h.parallel_for(m, (), kernel!($($option)* |i| {
                    let mut total = 0.0;
                    for k in 0..n {
                        total += a[[i, k]] * x[k];
                    }
                    y[i] = total;
                }))
            }
        };
    }
    b.beside(["row_dot", "strict"], &y, product!(fast_math,), product!())
}
