//! Solves `A x = b` by conjugate gradients, for a sparse symmetric positive definite `A`.
//!
//! Each iteration is one command of two kernels, and its scalars never leave the device.

#[path = "../common/mod.rs"]
mod common;
mod matrix;
#[cfg(test)]
mod tests;

use std::mem::{replace, swap};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use common::{DeviceOptions, Digest, Result};
use matrix::Matrix;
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
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(2..))]
    iterations: Option<u64>,
    #[command(flatten)]
    device: DeviceOptions,
}

/// The solver stops once `|b - A x| <= TOLERANCE * |b|`.
const TOLERANCE: f64 = 1e-10;
const ITERATIONS_PER_CHECK: u64 = 25;

struct Solver {
    queue: Queue,
    row_starts: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f64>,
    x: Buffer<f64>,
    /// The residual, `b - A x`.
    r: Buffer<f64>,
    /// The search direction.
    p: Buffer<f64>,
    /// `A p`.
    q: Buffer<f64>,
    /// The dot products `r.r`, the one before it, and `p.q`: one element each.
    rr: Buffer<f64>,
    old_rr: Buffer<f64>,
    pq: Buffer<f64>,
    /// Once `r.r` is this small, further iterations change nothing, so the host may take its time to notice.
    goal: f64,
}

impl Solver {
    fn new(queue: Queue, a: &Matrix, b: &[f64]) -> Self {
        let (zeros, bb) = (|| Buffer::zeros(b.len()), dot(b, b));
        Self {
            queue,
            row_starts: a.indptr().raw_storage().to_vec().into(),
            columns: a.indices().to_vec().into(),
            values: a.data().to_vec().into(),
            x: zeros(),
            r: b.to_vec().into(),
            p: zeros(),
            q: zeros(),
            rr: vec![bb].into(),
            old_rr: vec![bb].into(),
            pq: Buffer::zeros(1),
            goal: TOLERANCE * TOLERANCE * bb,
        }
    }

    /// Submits one iteration, and does not wait for it.
    fn iterate(&mut self) -> Result {
        let (n, goal) = (self.x.len(), self.goal);
        let dot_into = |scalar| sum::<f64>().deterministic().into_buffer(scalar).initialize_to_identity();
        self.queue.submit_blocking(|h| {
            let mut group = h.multi_kernel();
            group.label("cg iteration");
            let (rr, old_rr, pq) = (group.read(&self.rr), group.read(&self.old_rr), group.read(&self.pq));

            // `A p` is updated from `A r`, so no item needs another's new `p`, and one kernel can make both.
            let (starts, columns) = (group.read(&self.row_starts), group.read(&self.columns));
            let (values, r) = (group.read(&self.values), group.read(&self.r));
            let (p, q) = (group.write(&self.p), group.write(&self.q));
            group.parallel_for(
                n,
                dot_into(&self.pq),
                kernel!(|i, new_pq| {
                    let beta = if rr[0] > goal { rr[0] / old_rr[0] } else { 0.0 };
                    let mut ar = 0.0;
                    for k in starts[i] as usize..starts[i + 1] as usize {
                        ar += values[k] * r[columns[k] as usize];
                    }
                    p[i] = r[i] + beta * p[i];
                    q[i] = ar + beta * q[i];
                    new_pq.combine(p[i] * q[i]);
                }),
            )?;

            let (p, q) = (group.read(&self.p), group.read(&self.q));
            let (x, r) = (group.write(&self.x), group.write(&self.r));
            group.parallel_for(
                n,
                dot_into(&self.old_rr),
                kernel!(|i, new_rr| {
                    assert!(rr[0] <= goal || pq[0] > 0.0, "the matrix is not positive definite");
                    let alpha = if rr[0] > goal { rr[0] / pq[0] } else { 0.0 };
                    x[i] += alpha * p[i];
                    r[i] -= alpha * q[i];
                    new_rr.combine(r[i] * r[i]);
                }),
            )?;
            group.finish(())
        })?;
        swap(&mut self.rr, &mut self.old_rr);
        Ok(())
    }

    /// The future of `r.r`. This is a kernel, not `Buffer::read`, so that later iterations need not wait for the host.
    fn check(&self) -> Result<Event<f64>> {
        Ok(self.queue.submit_blocking(|mut h| {
            let rr = h.read(&self.rr);
            h.parallel_for(1, sum::<f64>(), kernel!(|i, value| value.combine(rr[i])))
        })?)
    }
}

struct Solution {
    x: Vec<f64>,
    /// `|b - A x| / |b|`.
    residual: f64,
    iterations: u64,
    iterations_per_second: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The `x` that the right-hand side is made from.
fn planted(n: usize) -> Vec<f64> {
    (0..n).map(|i| 1.0 + (i % 7) as f64 / 8.0).collect()
}

fn solve(device: Device, a: &Matrix, fixed_iterations: Option<u64>) -> Result<Solution> {
    let b = matrix::times(a, &planted(a.rows()));
    if !(1e-200..1e200).contains(&dot(&b, &b)) {
        return Err("the matrix is singular, or its entries are so large or small that it must be rescaled".into());
    }
    let mut solver = Solver::new(Queue::new(device), a, &b);

    // The first iteration compiles and uploads, so it is not timed.
    solver.iterate()?;
    let mut check = solver.check()?;
    check.wait()?;
    let (start, mut iterations) = (Instant::now(), 1);
    while iterations < fixed_iterations.unwrap_or(1000 + 100 * b.len() as u64) {
        solver.iterate()?;
        iterations += 1;
        // Waiting for the check before this one leaves the device a batch of work in hand.
        if iterations % ITERATIONS_PER_CHECK == 0 {
            let rr = replace(&mut check, solver.check()?).wait()?;
            if rr <= solver.goal && fixed_iterations.is_none() {
                break;
            }
        }
    }
    let rr = solver.check()?.wait()?;
    let iterations_per_second = (iterations - 1) as f64 / start.elapsed().as_secs_f64();

    let x = solver.x.into_vec().wait()?;
    let r = Vec::from_iter(b.iter().zip(matrix::times(a, &x)).map(|(b, ax)| b - ax));
    let [residual, claimed] = [dot(&r, &r), rr].map(|square| (square / dot(&b, &b)).sqrt());
    if rr > solver.goal && fixed_iterations.is_none() {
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
