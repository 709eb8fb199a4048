//! The targets of reductions. On the host their peers are serial loops.

use windrow::prelude::*;

use crate::bench::{Bench, in_rust};
use crate::support::Result;

/// Running sums in another order are this far out.
const ROUNDING: f64 = 1e-2;

pub fn scan(bench: &mut Bench, case: &str, n: usize) -> Result {
    let (x, sums) = (bench.centred::<f32>(n, 0)?, Buffer::<f32>::zeros(n));
    let peers = bench.cub_or(case, n, || {
        let x = x.read().wait()?;
        Ok(in_rust("serial", move |sums| {
            sums.resize(n, 0.0_f32);
            let mut total = 0.0;
            for (sum, value) in sums.iter_mut().zip(x.iter()) {
                total += value;
                *sum = total;
            }
        }))
    })?;
    let record = |mut h: Handler| {
        let x = h.read(&x);
        h.parallel_for(n, sum::<f32>().deterministic().inclusive_scan(&sums), kernel!(|i, total| total += x[i]))
    };
    bench.compare((case, n), (&sums, ROUNDING), record, peers)
}

/// It keeps half of the values.
pub fn selection(bench: &mut Bench, case: &str, n: usize) -> Result {
    let (x, kept) = (bench.centred::<f32>(n, 0)?, Buffer::<f32>::zeros(n));
    let peers = bench.cub_or(case, n, || {
        let x = x.read().wait()?;
        Ok(in_rust("serial", move |kept| {
            kept.clear();
            kept.extend(x.iter().copied().filter(|&value| value < 0.0));
        }))
    })?;
    let record = |mut h: Handler| {
        let x = h.read(&x);
        h.parallel_for(
            n,
            select(&kept),
            kernel!(|i, kept| if x[i] < 0.0 {
                kept.combine(x[i])
            }),
        )
    };
    bench.compare((case, n), (&kept, 1e-9), record, peers)
}

pub fn segments(bench: &mut Bench, case: &str, n: usize) -> Result {
    // Each offset is moved forward by less than the jitter.
    let (mean_len, jitter) = match case {
        "segments_16" => (16, 1),
        "segments_4096" => (4096, 1),
        "segments_uneven" => (512, 512),
        _ => (n, 1),
    };
    let offset = |k: usize| (k * mean_len + k * k * 40_503 % 65_521 % jitter).min(n) as u32;
    let offsets = Buffer::from_iter((0..=n / mean_len).map(offset));
    let (x, totals) = (bench.centred::<f32>(n, 0)?, Buffer::<f32>::zeros(n / mean_len));
    let peers = bench.cub_or(case, n, || {
        let (x, offsets) = (x.read().wait()?, offsets.read().wait()?);
        Ok(in_rust("serial", move |totals| {
            totals.clear();
            totals.extend(offsets.windows(2).map(|ends| x[ends[0] as usize..ends[1] as usize].iter().sum::<f32>()));
        }))
    })?;
    let record = |mut h: Handler| {
        let x = h.read(&x);
        let target = sum::<f32>().deterministic().into_segments(&offsets, &totals).initialize_to_identity();
        h.parallel_for(n, target, kernel!(|i, total| total += x[i]))
    };
    bench.compare((case, n), (&totals, ROUNDING), record, peers)
}
