//! Reductions in any order are about as accurate as a tree, on the inputs that make a running sum drift.

use windrow::prelude::*;
use windrow::reduction::{Moments, mean_variance_wide};
use windrow::{Error, f16};

use crate::common::{contents, queue, random_f32, run};

const LEN: usize = 1_392_640;
const TENTH: f64 = 0.1_f32 as f64;

#[track_caller]
fn assert_close(found: impl Into<f64>, expected: f64, tolerance: f64) {
    let found = found.into();
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

/// The device under test, and a pool in which one thread takes every item.
fn queues() -> [Queue; 2] {
    [queue(), Queue::new(Device::host_with_threads(1).unwrap())]
}

struct Plus;

#[device]
impl Operator for Plus {
    type Value = f32;
    const NAME: &'static str = "plus";
    const COMMUTATIVE: bool = true;

    fn combine(a: f32, b: f32) -> f32 {
        a + b
    }
}

#[test]
fn a_sum_of_tenths_does_not_drift_under_any_traversal() -> Result<(), Error> {
    let x = Buffer::from_vec(vec![0.1_f32; LEN]);
    let bins = Buffer::<u64>::zeros(2);
    for queue in queues() {
        let flat = run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(LEN, sum::<f32>(), kernel!(|i, total| total.combine(x[i])))
        })?;
        let short_rows = run(&queue, |h| h.parallel_for([LEN / 5, 5], sum::<f32>(), kernel!(|_, s| s.combine(0.1))))?;
        let grouped = run(&queue, |h| {
            h.parallel_for(
                NdRange::new(LEN, 32),
                sum::<f32>(),
                group_kernel!(|g, s| {
                    g.each(|_| s.combine(0.1));
                }),
            )
        })?;
        let (beside_bins, own, ()) = run(&queue, |h| {
            h.parallel_for(
                LEN,
                (sum::<f32>(), reduce(Plus), count().into_bins(&bins)),
                kernel!(|i, total, own, bins| {
                    total.combine(0.1);
                    own.combine(0.1);
                    bins[i % 2].combine(true);
                }),
            )
        })?;
        for total in [flat, short_rows, grouped, beside_bins, own.unwrap()] {
            assert_close(total, LEN as f64 * TENTH, 0.2 / 139_264.0);
        }
    }
    Ok(())
}

#[test]
fn huge_counts_of_ones_are_summed_past_the_last_exact_integer() -> Result<(), Error> {
    let is_fast = !cfg!(debug_assertions) || crate::common::is_accelerator();
    let len = if is_fast { 3_000_000_000 } else { 20_000_000 };
    let bins = Buffer::<f32>::zeros(3);
    let whole = run(&queue(), |h| h.parallel_for(len, sum::<f32>(), kernel!(|_, total| total.combine(1.0))))?;
    let (beside, ()) = run(&queue(), |h| {
        h.parallel_for(
            len,
            (sum::<f32>(), sum::<f32>().into_bins(&bins)),
            kernel!(|_, total, bins| {
                total.combine(0.1);
                bins[1].combine(1.0);
            }),
        )
    })?;
    assert_close(whole, len as f64, 1e-6);
    assert_close(beside, len as f64 * TENTH, 1e-5);
    assert_close(contents(&bins)[1], len as f64, 1e-6);
    Ok(())
}

#[test]
fn lines_and_bins_do_not_drift() -> Result<(), Error> {
    for queue in queues() {
        for (axis, shape) in [(0, [LEN / 2, 2]), (1, [2, LEN / 2])] {
            let lines = Buffer::<f32>::zeros(2);
            run(&queue, |h| h.parallel_for(shape, sum::<f32>().along(axis, &lines), kernel!(|_, s| s.combine(0.1))))?;
            contents(&lines).into_iter().for_each(|line| assert_close(line, (LEN / 2) as f64 * TENTH, 1e-6));
        }
        // Five are in use, of few enough for a GPU to keep in shared memory, and of too many.
        for len in [5, 20_000] {
            let [sums, halves, own] = [(); 3].map(|()| Buffer::<f32>::zeros(len));
            let moments = Buffer::<Moments<f32>>::zeros(len);
            run(&queue, |h| {
                let reductions = (
                    sum::<f32>().into_bins(&sums),
                    sum_wide::<f16>().into_bins(&halves),
                    reduce(Plus).into_bins(&own),
                    mean_variance::<f32>().into_bins(&moments),
                );
                h.parallel_for(
                    LEN,
                    reductions,
                    kernel!(|i, sums, halves, own, moments| {
                        sums[i % 5].combine(0.1);
                        halves[i % 5].combine(f16::from_f32(0.1));
                        own[i % 5].combine(0.1);
                        moments[i % 5].combine(if i % 2 == 0 { 0.75 } else { 1.375 });
                    }),
                )
            })?;
            let count = (LEN / 5) as f64;
            for bin in 0..5 {
                assert_close(contents(&sums)[bin], count * TENTH, 1e-6);
                assert_close(contents(&halves)[bin], count * f16::from_f32(0.1).to_f64(), 1e-6);
                assert_close(contents(&own)[bin], count * TENTH, 1e-5);
                assert_close(contents(&moments)[bin].mean(), 1.0625, 1e-5);
                assert_close(contents(&moments)[bin].variance(), 0.3125 * 0.3125, 1e-5);
            }
        }
    }
    Ok(())
}

#[test]
fn wide_moments_do_not_overflow_and_are_those_of_the_widened_values() -> Result<(), Error> {
    let moments = run(&queue(), |h| {
        h.parallel_for(
            100_000,
            mean_variance_wide::<f32>(),
            kernel!(|i, moments| moments.combine([0.9e20, 1.1e20][i % 2])),
        )
    })?;
    assert_close(moments.variance().sqrt(), 1e19, 1e-6);
    assert_close(moments.mean(), 1e20, 1e-6);

    let x = Buffer::from_vec(random_f32(1, 10_007));
    let (wide, plain) = run(&queue(), |mut h| {
        let x = h.read(&x);
        let reductions = (mean_variance_wide::<f32>().deterministic(), mean_variance::<f64>().deterministic());
        h.parallel_for(
            x.len(),
            reductions,
            kernel!(|i, wide, plain| {
                wide.combine(x[i]);
                plain.combine(x[i] as f64);
            }),
        )
    })?;
    assert_eq!(wide, plain);
    Ok(())
}
