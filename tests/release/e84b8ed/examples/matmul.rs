//! A tiled matrix product with work-groups and local memory.
//!
//! `cargo run --release --example matmul -- --size 512 --device host --threads 2`

mod common;

use std::process::ExitCode;
use std::time::Instant;

use common::{DeviceOptions, Digest, Result};
use windrow::prelude::*;

const TILE: usize = 16;

/// Multiplies two random square matrices, and checks the product against a plain loop.
#[derive(clap::Parser)]
struct Options {
    /// The number of rows and of columns
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u16).range(1..=16384))]
    size: u16,
    #[command(flatten)]
    device: DeviceOptions,
}

/// An element, or zero beyond the matrix's edge, so that no size needs to be a multiple of the tile's.
#[device]
fn padded(matrix: View<f32, 2>, row: usize, column: usize) -> f32 {
    let [rows, columns] = matrix.shape();
    if row < rows && column < columns { matrix[[row, column]] } else { 0.0 }
}

fn multiply(queue: &Queue, a: &Buffer<f32, 2>, b: &Buffer<f32, 2>) -> Result<Buffer<f32, 2>> {
    let ([rows, depth], [_, columns]) = (a.shape(), b.shape());
    let product = Buffer::zeros([rows, columns]);
    let range = NdRange::new([rows, columns].map(|extent| extent.next_multiple_of(TILE)), [TILE, TILE]);
    let multiplied = queue.submit_blocking(|mut h| {
        let (a, b, product) = (h.read(a), h.read(b), h.overwrite(&product));
        h.parallel_for(
            range,
            (),
            group_kernel!(|g| {
                let mut sums = g.each(|_| 0.0_f32);
                for step in 0..depth.div_ceil(TILE) {
                    // Each item loads one element of each tile, and then uses a row of one and a column of the other.
                    let tiles = g.each(|i @ [row, column]| {
                        let [r, c] = i.local();
                        (padded(a, row, step * TILE + c), padded(b, step * TILE + r, column))
                    });
                    sums = g.each(|i| {
                        let ([r, c], mut sum) = (i.local(), sums[i]);
                        for k in 0..TILE {
                            sum = tiles[[r, k]].0.mul_add(tiles[[k, c]].1, sum);
                        }
                        sum
                    });
                }
                g.each(|i @ [row, column]| {
                    if row < rows && column < columns {
                        product[i] = sums[i];
                    }
                });
            }),
        )
    })?;
    multiplied.wait()?;
    Ok(product)
}

fn random_matrix(seed: u64, shape: [usize; 2]) -> Result<Buffer<f32, 2>> {
    let mut random = fastrand::Rng::with_seed(seed);
    Ok(Buffer::from_iter((0..shape[0] * shape[1]).map(|_| random.f32() - 0.5)).reshape(shape)?)
}

/// The kernel adds in the order of a plain loop, so the two must be equal. Of a large product, about 64 rows are checked.
fn check(a: &Buffer<f32, 2>, b: &Buffer<f32, 2>, product: &Buffer<f32, 2>) -> Result<Digest> {
    let ([rows, depth], [_, columns]) = (a.shape(), b.shape());
    let (a, b, product) = (a.read().wait()?, b.read().wait()?, product.read().wait()?);
    for row in (0..rows).rev().step_by((rows / 64) | 1) {
        let mut expected = vec![0.0; columns];
        for (factor, b_row) in a[row * depth..][..depth].iter().zip(b.chunks(columns)) {
            expected.iter_mut().zip(b_row).for_each(|(sum, other)| *sum = factor.mul_add(*other, *sum));
        }
        if product[row * columns..][..columns] != expected {
            return Err(format!("row {row} of the product is wrong").into());
        }
    }
    Ok(Digest::of(product.iter().map(|value| value.to_bits())))
}

fn main() -> ExitCode {
    common::main(|options: Options| {
        let (queue, size) = (Queue::new(options.device.open()?), usize::from(options.size));
        let (a, b) = (random_matrix(1, [size, size])?, random_matrix(2, [size, size])?);
        // The first run also compiles the kernel and uploads the matrices.
        let digest = check(&a, &b, &multiply(&queue, &a, &b)?)?;
        let start = Instant::now();
        multiply(&queue, &a, &b)?;
        let seconds = start.elapsed().as_secs_f64();
        println!("device: {}", queue.device_name());
        println!("{size} x {size}: {:.3} ms, {:.1} GFLOP/s", seconds * 1e3, 2e-9 * (size as f64).powi(3) / seconds);
        println!("equal to a plain loop, digest {digest}");
        Ok(())
    })
}

#[test]
fn the_product_is_right_with_the_same_bits_everywhere() -> Result {
    for [rows, depth, columns] in [[1, 1, 1], [32, 16, 48], [37, 50, 19]] {
        let (a, b) = (random_matrix(3, [rows, depth])?, random_matrix(4, [depth, columns])?);
        let digest = |device| check(&a, &b, &multiply(&Queue::new(device), &a, &b)?);
        let digests = common::test_devices()?.into_iter().map(digest).collect::<Result<Vec<_>>>()?;
        assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
    }
    Ok(())
}
