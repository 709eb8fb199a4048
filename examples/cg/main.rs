//! Solves `A x = b` by conjugate gradients, for a sparse symmetric positive definite `A`.
//!
//! Each iteration is two kernels. They are recorded in a loop, which the device ends by itself.

#[path = "../common/mod.rs"]
mod common;
mod matrix;
mod solver;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use common::{DeviceOptions, Digest, Result};
use matrix::Matrix;
use solver::Solver;
use windrow::prelude::*;

/// Solves a sparse symmetric positive definite system by conjugate gradients.
#[derive(clap::Parser)]
struct Options {
    /// A Matrix Market file in coordinate form, general or symmetric [default: a Poisson problem]
    file: Option<PathBuf>,
    /// The Poisson problem has SIDE x SIDE unknowns
    #[arg(long, value_name = "SIDE", default_value_t = 100, conflicts_with = "file")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=20_000))]
    poisson: u32,
    /// Run exactly this many iterations, converged or not
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(2..))]
    iterations: Option<usize>,
    #[command(flatten)]
    device: DeviceOptions,
}

/// The solver stops once `|b - A x| <= TOLERANCE * |b|`.
const TOLERANCE: f64 = 1e-10;

struct Solution {
    x: Vec<f64>,
    /// `|b - A x| / |b|`.
    residual: f64,
    iterations: usize,
    iterations_per_second: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The `x` that the right-hand side is made from.
fn planted(n: usize) -> Vec<f64> {
    (0..n).map(|i| 1.0 + (i % 7) as f64 / 8.0).collect()
}

/// Gives a replay's result, and its time in seconds.
fn replay_timed<T: Clone + Send + Sync + 'static>(queue: &Queue, recording: &Recording<T>) -> Result<(T, f64)> {
    queue.precompile(|h| h.replay(recording))?.wait()?;
    let start = Instant::now();
    let result = queue.submit_blocking(|h| h.replay(recording))?.wait()?;
    Ok((result, start.elapsed().as_secs_f64()))
}

fn solve(device: Device, a: &Matrix, fixed_iterations: Option<usize>) -> Result<Solution> {
    let b = matrix::times(a, &planted(a.rows()));
    if !(1e-200..1e200).contains(&dot(&b, &b)) {
        return Err("the matrix is singular, or its entries are so large or small that it must be rescaled".into());
    }
    let queue = Queue::new(device);
    let goal = TOLERANCE * TOLERANCE * dot(&b, &b);
    let solver = Solver::new(a, &b, dot(&b, &b), goal);

    // The first iteration compiles and uploads, so it is not timed.
    queue.submit_blocking(|h| solver.first_iteration(h))?.wait()?;
    let (more, rr, seconds) = if let Some(count) = fixed_iterations {
        let (rr, seconds) = replay_timed(&queue, &solver.record_more(count - 1)?)?;
        (count - 1, rr, seconds)
    } else {
        let most_rounds = (1000 + 100 * b.len()) / solver::ITERATIONS_PER_CHECK;
        let ((rounds, rr), seconds) = replay_timed(&queue, &solver.record_until_converged(most_rounds)?)?;
        (rounds * solver::ITERATIONS_PER_CHECK, rr, seconds)
    };
    let iterations = 1 + more;
    let iterations_per_second = more as f64 / seconds;

    let x = solver.x.into_vec().wait()?;
    let r = Vec::from_iter(b.iter().zip(matrix::times(a, &x)).map(|(b, ax)| b - ax));
    let [residual, claimed] = [dot(&r, &r), rr].map(|square| (square / dot(&b, &b)).sqrt());
    if rr > goal && fixed_iterations.is_none() {
        return Err(format!("the residual is still {residual:.1e} after {iterations} iterations").into());
    }
    if !(0.0..=100.0 * TOLERANCE).contains(&(residual - claimed).abs()) {
        return Err(format!("the true residual is {residual:.3e}, but the solver's is {claimed:.3e}").into());
    }
    Ok(Solution { x, residual, iterations, iterations_per_second })
}

fn main() -> ExitCode {
    common::main(|options: Options| {
        let device = options.device.open()?;
        let a = options.file.as_deref().map_or_else(|| Ok(matrix::poisson(options.poisson)), matrix::read)?;
        println!("{} unknowns, {} entries, on {device}", a.rows(), a.nnz());
        let solution = solve(device, &a, options.iterations)?;
        println!("iterations: {}", solution.iterations);
        println!("iterations per second: {:.1}", solution.iterations_per_second);
        println!("relative residual: {:.3e}", solution.residual);
        println!("digest: {}", Digest::of(solution.x.iter().map(|x| x.to_bits())));
        Ok(())
    })
}
