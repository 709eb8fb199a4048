//! The GPU's cases, and Windrow's side and the reference of those that only the GPU runs.

use std::time::Instant;

use rayon::prelude::*;
use windrow::Handler;
use windrow::prelude::*;

use crate::support::cases::Sizes::{Commands, Log2};
use crate::support::cases::{Case, dot_f64, histogram, map_of_a_b, record_sum, reduction_of_x};
use crate::support::cases::{sum_f32, sum_min_max, triad};
use crate::support::data::{BINS, Input, Rig, SCALAR, SEED_B, SEED_X, value};
use crate::support::reference::{NAIVE_F32_ERROR, Want, a, b, checksum, tree, x};
use crate::support::timing::{Contestant, contestant, scalar, self_timed};
use crate::support::{Result, reference};

const CUB: &[&str] = &["cub"];
const CUDA: &[&str] = &["cuda"];
const PYTORCH: &[&str] = &["pytorch"];

const COLUMNS: usize = 0;
const ROWS: usize = 1;
const SQUARE: u8 = 0;
const TALL: u8 = 1;
const WIDE: u8 = 2;

pub const CASES: &[Case] = &[
    Case::new(
        "sum_f32",
        Log2(&[10, 16, 20, 22, 24, 26, 28]),
        &["cub", "cub_gpu_to_gpu"],
        4,
        sum_f32,
        reference::sum_f32,
    ),
    Case::new("sum_f32_awaited", Log2(&[10, 12, 14, 16, 18, 20]), CUB, 4, awaited_sum, reference::sum_f32),
    Case::new("dot_f64", Log2(&[28]), CUB, 16, dot_f64, reference::dot_f64),
    Case::new("sum_min_max", Log2(&[28]), CUB, 4, sum_min_max, reference::sum_min_max),
    Case::new("argmin", Log2(&[28]), CUB, 4, first_minimum, want_first_minimum),
    Case::new("mean_variance", Log2(&[28]), CUB, 4, moments, want_moments),
    Case::new("histogram_256", Log2(&[28]), CUB, 4, histogram, reference::histogram),
    Case::new("sum_f32_exact", Log2(&[28]), CUB, 4, exact_sum, want_exact_sum),
    Case::new("babel_copy", Log2(&[25]), CUDA, 16, copy, |n| vec![checksum(n, a)]),
    Case::new("babel_mul", Log2(&[25]), CUDA, 16, mul, |n| vec![checksum(n, |i| SCALAR * a(i))]),
    Case::new("babel_add", Log2(&[25]), CUDA, 24, add, |n| vec![checksum(n, |i| a(i) + b(i))]),
    Case::new("babel_triad", Log2(&[25]), CUDA, 24, triad, reference::triad),
    Case::new("babel_dot", Log2(&[25]), CUDA, 16, dot_f64, reference::dot_f64),
    Case::new("chain", Commands(10_000), &["driver"], 0, chain, |n| vec![Want::exactly(n as f64)]),
    Case::new("replay", Commands(10_000), &["driver"], 0, replay, |n| vec![Want::exactly(n as f64)]),
    Case { is_resident: false, ..Case::new("upload", Log2(&[28]), &["driver"], 4, upload, want_upload) },
    Case::new("binned_sum_256", Log2(&[26]), PYTORCH, 8, binned_sum, want_binned_sum),
    line_sums::<ROWS, SQUARE>("row_sums_square"),
    line_sums::<ROWS, TALL>("row_sums_tall"),
    line_sums::<ROWS, WIDE>("row_sums_wide"),
    line_sums::<COLUMNS, SQUARE>("column_sums_square"),
    line_sums::<COLUMNS, TALL>("column_sums_tall"),
    line_sums::<COLUMNS, WIDE>("column_sums_wide"),
];

fn awaited_sum(rig: Rig, n: usize) -> Result<Contestant> {
    let x = rig.input(n, SEED_X)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let run = move |k| {
        let x = x.window(k)?;
        runtime.block_on(async { Ok(rig.queue.submit(async |h| record_sum(h, &x)).await?.await?) })
    };
    Ok(contestant(run, scalar))
}

fn first_minimum(rig: Rig, n: usize) -> Result<Contestant> {
    let record = move |mut h: Handler, x: &Buffer<f32>| {
        let x = h.read(x);
        h.parallel_for(n, argmin::<f32>().deterministic(), kernel!(|i, least| least.combine((x[i], i))))
    };
    reduction_of_x(rig, n, record, |least| Ok(least.map_or(Vec::new(), |(x, i)| vec![x.into(), i as f64])))
}

fn want_first_minimum(n: usize) -> Vec<Want> {
    // Positive floats order as their bits do.
    let least = (0..n).into_par_iter().map(|i| (x(i).to_bits(), i)).min();
    least.into_iter().flat_map(|(_, i)| [Want::exactly(x(i)), Want::exactly(i as f64)]).collect()
}

fn moments(rig: Rig, n: usize) -> Result<Contestant> {
    let record = move |mut h: Handler, x: &Buffer<f32>| {
        let x = h.read(x);
        h.parallel_for(n, mean_variance::<f32>().deterministic(), kernel!(|i, moments| moments.combine(x[i])))
    };
    reduction_of_x(rig, n, record, |moments| Ok(vec![moments.mean().into(), moments.variance().into()]))
}

fn total(n: usize) -> f64 {
    (0..n).into_par_iter().map(|i| f64::from(x(i))).sum()
}

fn want_moments(n: usize) -> Vec<Want> {
    let mean = total(n) / n as f64;
    let variance = (0..n).into_par_iter().map(|i| (f64::from(x(i)) - mean).powi(2)).sum::<f64>() / n as f64;
    vec![Want::within(mean, 1e-5), Want::within(variance, 1e-5)]
}

fn exact_sum(rig: Rig, n: usize) -> Result<Contestant> {
    let record = move |mut h: Handler, x: &Buffer<f32>| {
        let x = h.read(x);
        h.parallel_for(n, sum::<f32>().exact(), kernel!(|i, total| total.combine(x[i])))
    };
    reduction_of_x(rig, n, record, scalar)
}

fn rounded_once(exact: f64) -> Want {
    Want { peers: NAIVE_F32_ERROR, ..Want::exactly(exact as f32) }
}

fn want_exact_sum(n: usize) -> Vec<Want> {
    vec![rounded_once(total(n))]
}

fn copy(rig: Rig, n: usize) -> Result<Contestant> {
    map_of_a_b(rig, n, move |mut h, a, _, out| {
        let a = h.read(a);
        let out = h.write(out);
        h.parallel_for(n, (), kernel!(|i| out[i] = a[i]))
    })
}

fn mul(rig: Rig, n: usize) -> Result<Contestant> {
    map_of_a_b(rig, n, move |mut h, a, _, out| {
        let a = h.read(a);
        let out = h.write(out);
        h.parallel_for(n, (), kernel!(|i| out[i] = SCALAR * a[i]))
    })
}

fn add(rig: Rig, n: usize) -> Result<Contestant> {
    map_of_a_b(rig, n, move |mut h, a, b, out| {
        let a = h.read(a);
        let b = h.read(b);
        let out = h.write(out);
        h.parallel_for(n, (), kernel!(|i| out[i] = a[i] + b[i]))
    })
}

fn chain(rig: Rig, n: usize) -> Result<Contestant> {
    let counter = Buffer::<u32>::zeros(1);
    let run = move |_| {
        rig.queue.submit_blocking(|h| h.fill(&counter, 0))?;
        for _ in 0..n {
            rig.queue.submit_blocking(|mut h| {
                let counter = h.write(&counter);
                h.single_task(kernel!(|| counter[0] += 1))
            })?;
        }
        Ok(counter.read().wait()?[0])
    };
    Ok(contestant(run, scalar))
}

/// The same kernels, a hundred to each replay.
fn replay(rig: Rig, n: usize) -> Result<Contestant> {
    const STAGES: usize = 100;
    let counter = Buffer::<u32>::zeros(1);
    let recording = Recording::new(|group| {
        let counter = group.write(&counter);
        (0..STAGES).try_for_each(|_| group.single_task(kernel!(|| counter[0] += 1)))
    })?;
    let run = move |_| {
        rig.queue.submit_blocking(|h| h.fill(&counter, 0))?;
        for _ in 0..n / STAGES {
            rig.queue.submit_blocking(|h| h.replay(&recording))?;
        }
        Ok(counter.read().wait()?[0])
    };
    Ok(contestant(run, scalar))
}

/// Times a new buffer from its `Vec` to the end of a tiny kernel that reads it.
fn upload(rig: Rig, n: usize) -> Result<Contestant> {
    let mut data = (0..n).into_par_iter().map(x).collect::<Vec<_>>();
    let last = Buffer::<f32>::zeros(1);
    let run = move |_| {
        let start = Instant::now();
        let buffer = Buffer::from_vec(std::mem::take(&mut data));
        rig.run(|mut h| {
            let (x, last) = (h.read(&buffer), h.write(&last));
            h.single_task(kernel!(|| last[0] = x[n - 1]))
        })?;
        let time = start.elapsed();
        let checksum = rig.checksum(&buffer)?;
        data = buffer.into_vec().wait()?;
        Ok((time, checksum))
    };
    Ok(self_timed(run, Ok))
}

fn want_upload(n: usize) -> Vec<Want> {
    vec![checksum(n, |i| x(i).into())]
}

fn binned_sum(rig: Rig, n: usize) -> Result<Contestant> {
    let x = rig.input::<f32>(n, SEED_X)?;
    let bins = Buffer::<f32>::zeros(BINS);
    let keys = Input { pool: Buffer::<u32>::zeros(x.pool.len()), n };
    rig.run(|mut h| {
        let keys = h.overwrite(&keys.pool);
        h.parallel_for(keys.len(), (), kernel!(|i| keys[i] = (value(SEED_B + i) * 256.0) as u32))
    })?;
    let run = move |k| {
        let x = x.window(k)?;
        let keys = keys.window(k)?;
        rig.queue.submit_blocking(|mut h| {
            let (x, keys) = (h.read(&x), h.read(&keys));
            let totals = sum::<f32>().deterministic().into_bins(&bins).initialize_to_identity();
            h.parallel_for(n, totals, kernel!(|i, totals| totals[keys[i] as usize].combine(x[i])))
        })?;
        Ok(bins.read().wait()?)
    };
    Ok(contestant(run, |totals| Ok(totals.iter().map(|&total| total.into()).collect())))
}

fn want_binned_sum(n: usize) -> Vec<Want> {
    reference::binned(n, |i| ((b(i) * BINS as f64) as usize, x(i).into())).into_iter().map(rounded_once).collect()
}

fn matrix_shape(form: u8, n: usize) -> [usize; 2] {
    let columns = match form {
        SQUARE => 1 << (n.ilog2() / 2),
        TALL => 64,
        _ => n / 64,
    };
    [n / columns, columns]
}

/// The sums along an axis of a matrix. They stay on the device, as PyTorch's do.
const fn line_sums<const AXIS: usize, const FORM: u8>(name: &'static str) -> Case {
    let windrow = |rig, n| sums_along(rig, matrix_shape(FORM, n), AXIS);
    Case::new(name, Log2(&[28]), PYTORCH, 4, windrow, |n| want_sums_along(matrix_shape(FORM, n), AXIS))
}

fn sums_along(rig: Rig, shape: [usize; 2], axis: usize) -> Result<Contestant> {
    let x = rig.input::<f32>(shape[0] * shape[1], SEED_X)?;
    let lines = Buffer::<f32>::zeros(shape[1 - axis]);
    let checker = rig.clone();
    let run = move |k| {
        let matrix = x.window(k)?.reshape(shape)?;
        rig.run(|mut h| {
            let matrix = h.read(&matrix);
            let totals = sum::<f32>().deterministic().along(axis, &lines).initialize_to_identity();
            h.parallel_for(shape, totals, kernel!(|i, totals| totals.combine(matrix[i])))
        })?;
        Ok(lines.clone())
    };
    Ok(contestant(run, move |lines| checker.checksum(&lines)))
}

fn want_sums_along(shape: [usize; 2], axis: usize) -> Vec<Want> {
    let strides = [shape[1], 1];
    let line = |line| tree(0..shape[axis], &|k| x(line * strides[1 - axis] + k * strides[axis])).into();
    vec![Want { peers: 1e-4, ..checksum(shape[1 - axis], line) }]
}
