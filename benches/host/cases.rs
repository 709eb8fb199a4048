//! The host's cases, and Windrow's side of those that only the host runs.

use windrow::Handler;
use windrow::prelude::*;

use crate::maths::{exp_f32, exp_f64, ln_f32, ln_f64};
use crate::support::cases::Sizes::{Commands, Log2};
use crate::support::cases::{Case, Recorded, dot_f64, histogram, reduction_of_x, sum_f32, sum_min_max, triad};
use crate::support::data::Rig;
use crate::support::reference::Want;
use crate::support::timing::{Contestant, contestant, scalar};
use crate::support::{Result, reference};

const ALL_SIZES: &[u32] = &[10, 16, 20, 26];
const FASTEST: &[&str] = &["openmp", "tbb", "rayon_simd"];
const ALL_PEERS: &[&str] = &["openmp", "tbb", "rayon_simd", "rayon", "dpcpp"];
const DPCPP: &[&str] = &["dpcpp"];

pub const CASES: &[Case] = &[
    Case::new("sum_f32", Log2(ALL_SIZES), ALL_PEERS, 4, sum_f32, reference::sum_f32),
    // The same kernel of ours, against a SYCL kernel that is tiled by hand for the CPU.
    Case::new("sum_f32_peer_tiled", Log2(&[20, 26]), DPCPP, 4, sum_f32, reference::sum_f32),
    Case::new("sum_f32_any_order", Log2(&[20, 26]), FASTEST, 4, sum_in_any_order, roughly_the_sum),
    Case::new("dot_f64", Log2(&[26]), FASTEST, 16, dot_f64, reference::dot_f64),
    Case::new("triad", Log2(&[25]), FASTEST, 24, triad, reference::triad),
    Case::new("sum_min_max", Log2(ALL_SIZES), DPCPP, 4, sum_min_max, reference::sum_min_max),
    Case::new("histogram_256", Log2(ALL_SIZES), DPCPP, 4, histogram, reference::histogram),
    Case::new("roundtrip_await", Commands(1), &["tokio"], 0, roundtrip_await, no_values),
    Case::new("roundtrip_wait", Commands(1), DPCPP, 0, roundtrip_wait, no_values),
    Case::new("chain", Commands(10_000), DPCPP, 0, chain, no_values),
    Case::new("replay", Commands(10_000), DPCPP, 0, replay, no_values),
    Case::new("independent", Commands(10_000), DPCPP, 0, independent, no_values),
    exp_f32::CASE,
    exp_f64::CASE,
    ln_f32::CASE,
    ln_f64::CASE,
];

fn sum_in_any_order(rig: Rig, n: usize) -> Result<Contestant> {
    let record = move |mut h: Handler, x: &Buffer<f32>| {
        let x = h.read(x);
        h.parallel_for(n, sum::<f32>(), kernel!(|i, total| total.combine(x[i])))
    };
    reduction_of_x(rig, n, record, scalar)
}

fn roughly_the_sum(n: usize) -> Vec<Want> {
    reference::sum_f32(n).into_iter().map(|want| Want { windrow: 1e-4, ..want }).collect()
}

/// An empty kernel's only result is that it succeeded.
fn no_values(_: usize) -> Vec<Want> {
    Vec::new()
}

pub fn without_result(mut run: impl FnMut() -> Result<()> + 'static) -> Result<Contestant> {
    Ok(contestant(move |_| run(), |()| Ok(Vec::new())))
}

fn empty_kernel(h: Handler) -> Recorded {
    h.single_task(kernel!(|| {}))
}

fn roundtrip_await(rig: Rig, _: usize) -> Result<Contestant> {
    let runtime = tokio::runtime::Runtime::new()?;
    without_result(move || runtime.block_on(async { Ok(rig.queue.submit(async |h| empty_kernel(h)).await?.await?) }))
}

fn roundtrip_wait(rig: Rig, _: usize) -> Result<Contestant> {
    without_result(move || rig.run(empty_kernel))
}

fn chain(rig: Rig, n: usize) -> Result<Contestant> {
    without_result(move || {
        let mut last = rig.queue.submit_blocking(empty_kernel)?;
        for _ in 1..n {
            last = rig.queue.submit_blocking(|mut h| {
                h.depends_on(&last);
                empty_kernel(h)
            })?;
        }
        Ok(last.wait()?)
    })
}

/// As many empty kernels as the chain has, a hundred to each replay.
fn replay(rig: Rig, n: usize) -> Result<Contestant> {
    const STAGES: usize = 100;
    let recording = Recording::new(|group| (0..STAGES).try_for_each(|_| group.single_task(kernel!(|| {}))))?;
    without_result(move || {
        let mut last = rig.queue.submit_blocking(|h| h.replay(&recording))?;
        for _ in 1..n / STAGES {
            last = rig.queue.submit_blocking(|mut h| {
                h.depends_on(&last);
                h.replay(&recording)
            })?;
        }
        Ok(last.wait()?)
    })
}

fn independent(rig: Rig, n: usize) -> Result<Contestant> {
    without_result(move || {
        for _ in 0..n {
            rig.queue.submit_blocking(empty_kernel)?;
        }
        Ok(rig.queue.wait_blocking()?)
    })
}
