//! Exact sums against big integers.

use std::fmt::Debug;
use std::str::FromStr;

use num_bigint::BigInt;
use windrow::prelude::*;
use windrow::{bf16, f16};

use crate::common::{contents, queue, random_f32, run};
use crate::reference::{assert_same, exact_sum, queues};

trait Real: Float + Into<f64> + FromStr<Err: Debug> {
    const FRACTION_BITS: u32;
    const TOP_EXPONENT: u64;

    fn of_parts(negative: bool, exponent: u64, fraction: u64) -> Self;
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const FRACTION_BITS: u32 = 23;
    const TOP_EXPONENT: u64 = 254;

    fn of_parts(negative: bool, exponent: u64, fraction: u64) -> Self {
        Self::from_bits((u64::from(negative) << 31 | exponent << 23 | fraction >> 41) as u32)
    }

    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const FRACTION_BITS: u32 = 52;
    const TOP_EXPONENT: u64 = 2046;

    fn of_parts(negative: bool, exponent: u64, fraction: u64) -> Self {
        Self::from_bits(u64::from(negative) << 63 | exponent << 52 | fraction >> 12)
    }

    fn of(value: f64) -> Self {
        value
    }
}

/// Adds in units of 2^-1074, and has the standard library's correctly rounding parser read the decimal digits.
fn reference<T: Real>(values: &[T], repeats: usize) -> T {
    let values = values.iter().map(|&value| value.into());
    if let Some(special) = values.clone().filter(|value: &f64| !value.is_finite()).reduce(|a, b| a + b) {
        return T::of(special);
    }
    let units = |value: f64| {
        let exponent = value.to_bits() >> 52 & 0x7ff;
        let fraction = (value.to_bits() & ((1 << 52) - 1)) as i64;
        let mantissa = if exponent == 0 { fraction } else { fraction + (1 << 52) };
        BigInt::from(if value < 0.0 { -mantissa } else { mantissa }) << exponent.saturating_sub(1)
    };
    let total = values.map(units).sum::<BigInt>() * repeats;
    format!("{}e-1074", total * BigInt::from(5).pow(1074)).parse().unwrap()
}

/// Sums `repeats` copies of the values by value, as a shard, into a bin, and into a buffer that holds the first value.
fn check<T: Real>(queue: &Queue, values: &[T], repeats: usize) {
    let x = Buffer::from_vec(values.to_vec());
    let len = values.len();
    let stored = Buffer::from_vec(vec![values[0]]);
    let bins = Buffer::<T>::zeros(3);
    let results = run(queue, |mut h| {
        let x = h.read(&x);
        let exact = sum::<T>().exact();
        h.parallel_for(
            len * repeats,
            (exact.clone(), exact.clone().shard(0), exact.clone().into_buffer(&stored), exact.into_bins(&bins)),
            kernel!(|i, total, shard, stored, bins| {
                let value = x[i % len];
                total.combine(value);
                shard.combine(value);
                bins[1].combine(value);
                if i > 0 {
                    stored.combine(value);
                }
            }),
        )
    });
    let (total, shard, (), ()) = results.unwrap();
    let actual = [total, shard.finish().unwrap(), contents(&stored)[0], contents(&bins)[1]];
    assert_same(actual, [reference(values, repeats); 4], (&values[..len.min(8)], len, repeats, queue.device_name()));
}

fn check_edges<T: Real>() {
    let queue = queue();
    let of = |exponent, fraction| -> f64 { T::of_parts(false, exponent, fraction).into() };
    let max = of(T::TOP_EXPONENT, u64::MAX);
    let normal = of(1, 0);
    let ulp = 0.5_f64.powi(T::FRACTION_BITS as i32);
    let least = normal * ulp;
    let top_ulp = of(T::TOP_EXPONENT, 0) * ulp;
    let infinity = f64::INFINITY;
    let cases: [&[f64]; 22] = [
        &[0.0],
        &[-0.0, -0.0],
        &[1.0, -1.0],
        &[max, max, -max],
        &[max, max, least, -max, -max],
        &[max, max],
        &[max, top_ulp / 2.0],
        &[max, top_ulp / 2.0, -least],
        &[least, least, least],
        &[normal, -least],
        &[normal - least, least],
        &[2.0 * normal, least],
        &[2.0 * normal, 3.0 * least],
        &[1.0, ulp / 2.0],
        &[1.0, ulp / 2.0, least],
        &[1.0 + ulp, ulp / 2.0],
        &[1.0 + ulp, ulp / 2.0, -least],
        &[2.0 - ulp, ulp / 2.0],
        &[infinity, -max, -max, 1.0],
        &[1.0, infinity, infinity],
        &[infinity, 1.0, -infinity],
        &[1.0, f64::NAN, infinity],
    ];
    for (case, sign) in cases.into_iter().flat_map(|case| [(case, 1.0), (case, -1.0)]) {
        check(&queue, &Vec::from_iter(case.iter().map(|value| T::of(sign * value))), 1);
    }
}

fn check_random<T: Real>() {
    let queue = queue();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..120 {
        // Narrow windows make carries and ties; wide ones, and values that cancel, leave distant bits to decide.
        let width = [1, 30, 70, T::TOP_EXPONENT][round % 4];
        let lowest = [0, T::TOP_EXPONENT - width, random.u64(..=T::TOP_EXPONENT - width)][(round % 5).min(2)];
        let mut values = Vec::new();
        for _ in 0..random.usize(1..60) {
            let negative = random.bool();
            let exponent = lowest + random.u64(..=width);
            let fraction = random.u64(..) << random.u32(..64);
            values.push(T::of_parts(negative, exponent, fraction));
            if round % 3 == 0 && random.u8(..8) > 0 {
                values.push(T::of_parts(!negative, exponent, fraction));
            }
        }
        random.shuffle(&mut values);
        check(&queue, &values, 1);
    }
}

/// The largest mantissa at the top of a limb overflows 64 bits soonest.
fn check_wrapping<T: Real>(queues: &[Queue], repeats: usize) {
    let top = T::TOP_EXPONENT;
    for (queue, negative) in queues.iter().flat_map(|queue| [(queue, false), (queue, true)]) {
        let full = |negative, exponent| T::of_parts(negative, exponent, u64::MAX);
        check(queue, &[full(negative, 32), full(!negative, 1)], repeats);
        check(queue, &[full(negative, top / 32 * 32), full(!negative, top / 32 * 32 - 1)], repeats);
        let blocks = [vec![full(negative, top); 700], vec![full(negative, 128)], vec![full(!negative, top); 700]];
        check(queue, &blocks.concat(), repeats / 700);
    }
}

#[test]
fn overflow_subnormals_ties_and_specials() {
    check_edges::<f32>();
    check_edges::<f64>();
}

#[test]
fn random_values_of_every_magnitude() {
    check_random::<f32>();
    check_random::<f64>();
}

#[test]
fn limbs_wrap_around() {
    check_wrapping::<f32>(&queues(), 7000);
    check_wrapping::<f64>(&[queue()], 7000);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_sums_wrap_their_limbs() {
    check_wrapping::<f32>(&queues(), 1 << 22);
    check_wrapping::<f64>(&queues(), 1 << 22);
    // One limb of an `f64` sum takes 2^31 additions to wrap.
    let n = 5_usize << 30;
    let value = f64::of_parts(false, 1025, u64::MAX);
    let total = run(&queue(), |h| h.parallel_for(n, sum::<f64>().exact(), kernel!(|_i, total| total.combine(value))));
    assert_same(total.unwrap(), reference(&[value], n), n);
}

#[test]
fn widened_sums_can_be_exact() {
    let data = random_f32(5, 10_001);
    let x = Buffer::from_vec(data.clone());
    let results = run(&queue(), |mut h| {
        let x = h.read(&x);
        h.parallel_for(
            x.len(),
            (sum_wide::<f32>().exact(), sum_wide::<f16>().exact(), sum_wide::<bf16>().exact()),
            kernel!(|i, single, half, brain| {
                single.combine(x[i]);
                half.combine(f16::from_f32(x[i]));
                brain.combine(bf16::from_f32(x[i]));
            }),
        )
    });
    let expected = (
        reference(&Vec::from_iter(data.iter().copied().map(f64::from)), 1),
        exact_sum(0.0, data.iter().map(|&value| f16::from_f32(value).to_f32())),
        exact_sum(0.0, data.iter().map(|&value| bf16::from_f32(value).to_f32())),
    );
    assert_same(results.unwrap(), expected, "widened");
}

/// The host keeps so many sums in an `f64` for as long as that does not round, and a GPU in planes of limbs.
#[test]
fn many_bins_of_f32_are_exact() {
    check_bins(3000, 100);
}

#[test]
fn bins_that_outgrow_the_cache_are_exact() {
    check_bins(70_001, 7);
}

fn check_bins(count: usize, each: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    // Each bin has its own span of exponents, from none to all.
    let spans = Vec::from_iter((0..count).map(|_| (random.u64(..=254), [0, 10, 30, 254][random.usize(..4)])));
    let mut value = |k: usize| match (spans[k % count], random.u32(..20_000)) {
        (_, 0) => f32::INFINITY,
        ((top, span), _) => f32::of_parts(random.bool(), top.saturating_sub(random.u64(..=span)), random.u64(..)),
    };
    let values = Vec::from_iter((0..count * (each + 1)).map(&mut value));
    let expected = Vec::from_iter(
        (0..count).map(|bin| reference(&Vec::from_iter(values[bin..].iter().copied().step_by(count)), 1)),
    );
    for queue in queues() {
        let [bins, x] = [&values[..count], &values[count..]].map(|part| Buffer::from_vec(part.to_vec()));
        let summed = run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                x.len(),
                sum::<f32>().exact().into_bins(&bins),
                kernel!(|i, bins| bins[i % count].combine(x[i])),
            )
        });
        summed.unwrap();
        assert_same(contents(&bins), expected.clone(), queue.device_name());
    }
}
