//! Bins, by every strategy.

use windrow::prelude::*;
use windrow::{ErrorKind, Fault};

use crate::common::{contents, queue, random_f32, run};
use crate::reference::{Affine, Compose, after, assert_holds, compose, fixed, queues, random_u32, unfixed};

#[derive(Clone, Copy, Debug)]
enum Keys {
    Even,
    /// 99 in 100 items go to one bin.
    Hot,
}

struct Input {
    values: Vec<f32>,
    bins: Vec<u32>,
}

impl Input {
    fn new(items: usize, bins: usize, keys: Keys) -> Self {
        let bin = |key: u32| match keys {
            Keys::Hot if key > u32::MAX / 100 => bins as u32 * 2 / 3,
            _ => key % bins as u32,
        };
        Self { values: random_f32(1, items), bins: random_u32(2, items).into_iter().map(bin).collect() }
    }

    fn buffers(&self) -> (Buffer<f32>, Buffer<u32>) {
        (self.values.clone().into(), self.bins.clone().into())
    }

    fn folded<T: Clone>(&self, start: T, bins: usize, update: impl Fn(&mut T, f32, usize)) -> Vec<T> {
        let mut totals = vec![start; bins];
        (0..self.bins.len()).for_each(|i| update(&mut totals[self.bins[i] as usize], self.values[i], i));
        totals
    }
}

/// Commutes exactly, and is too wide for any atomic.
struct Extent;

#[device]
impl Operator for Extent {
    type Value = (f32, f32, u64, u8);
    const NAME: &'static str = "extent";
    const COMMUTATIVE: bool = true;

    fn combine(a: (f32, f32, u64, u8), b: (f32, f32, u64, u8)) -> (f32, f32, u64, u8) {
        (a.0.min(b.0), a.1.max(b.1), a.2 + b.2, a.3 ^ b.3)
    }
}

fn check_histogram(queues: &[Queue], items: usize, bins: usize, keys: Keys) {
    let input = Input::new(items, bins, keys);
    let (x, bin_of) = input.buffers();
    for queue in queues {
        let counts = Buffer::from_vec(vec![5_u32; bins]);
        let sums = Buffer::from_vec(vec![0.25_f32; bins]);
        let counted = run(queue, |mut h| {
            let bin_of = h.read(&bin_of);
            h.parallel_for(items, sum::<u32>().into_bins(&counts), kernel!(|i, c| c[bin_of[i] as usize].combine(1)))
        });
        let summed = run(queue, |mut h| {
            let x = h.read(&x);
            let bin_of = h.read(&bin_of);
            let sums = sum::<f32>().deterministic().into_bins(&sums);
            h.parallel_for(items, sums, kernel!(|i, sums| sums[bin_of[i] as usize].combine(x[i])))
        });
        counted.and(summed).unwrap();
        let case = (items, bins, keys, queue.device_name());
        assert_holds(&counts, input.folded(5, bins, |count, _, _| *count += 1), case);
        let exact = input.folded(fixed(0.25), bins, |total, value, _| *total += fixed(value));
        assert_holds(&sums, exact.into_iter().map(unfixed), case);
    }
}

fn check_any_order(queues: &[Queue], items: usize, bins: usize, keys: Keys) {
    let input = Input::new(items, bins, keys);
    let (x, bin_of) = input.buffers();
    for queue in queues {
        let counts = Buffer::from_vec(vec![u64::MAX; bins]);
        let signs = Buffer::from_vec(vec![3.0_f32; bins]);
        let bytes = Buffer::from_vec(vec![200_u8; bins]);
        let least = Buffer::from_vec(vec![-7_i16; bins]);
        let peaks = Buffer::from_vec(vec![-0.5_f64; bins]);
        let best = Buffer::from_vec(vec![(9e9_f32, 0); bins]);
        let extents = Buffer::from_vec(vec![(0.5, 0.5, 1, 1); bins]);
        let factors = Buffer::from_vec(vec![3_i64; bins]);
        let outcome = run(queue, |mut h| {
            let (x, bin_of) = (h.read(&x), h.read(&bin_of));
            h.parallel_for(
                items,
                (
                    count().into_bins(&counts).initialize_to_identity(),
                    sum::<f32>().into_bins(&signs),
                    sum::<u8>().into_bins(&bytes),
                    min::<i16>().deterministic().into_bins(&least),
                    max::<f64>().into_bins(&peaks),
                    argmax::<f32>().into_bins(&best).initialize_to_identity(),
                    reduce(Extent).into_bins(&extents),
                    product::<i64>().into_bins(&factors),
                ),
                kernel!(|i, counts, signs, bytes, least, peaks, best, extents, factors| {
                    let value = x[i];
                    let bin = bin_of[i] as usize;
                    counts[bin].combine(value > 0.0);
                    signs[bin].combine(value.signum());
                    bytes[bin].combine(value.to_bits() as u8);
                    least[bin].combine(value.to_bits() as i16);
                    peaks[bin].combine(value as f64);
                    best[bin].combine((value.floor(), i));
                    extents[bin].combine((value, value, i as u64, i as u8));
                    factors[bin].combine(2 * i as i64 - 7);
                }),
            )
        });
        outcome.unwrap();
        let case = (items, bins, keys, queue.device_name());
        assert_holds(&counts, input.folded(0, bins, |t, value, _| *t += u64::from(value > 0.0)), case);
        assert_holds(&signs, input.folded(3.0, bins, |t, value, _| *t += value.signum()), case);
        assert_holds(&bytes, input.folded(200_u8, bins, |t, v, _| *t = t.wrapping_add(v.to_bits() as u8)), case);
        assert_holds(&least, input.folded(-7_i16, bins, |t, value, _| *t = (*t).min(value.to_bits() as i16)), case);
        assert_holds(&peaks, input.folded(-0.5_f64, bins, |t, value, _| *t = t.max(value.into())), case);
        let better = |best: &mut (f32, usize), value: f32, i| {
            if value.floor() > best.0 {
                *best = (value.floor(), i);
            }
        };
        assert_holds(&best, input.folded((f32::NEG_INFINITY, usize::MAX), bins, better), case);
        let widen = |t: &mut (f32, f32, u64, u8), v, i| *t = (t.0.min(v), t.1.max(v), t.2 + i as u64, t.3 ^ i as u8);
        assert_holds(&extents, input.folded((0.5, 0.5, 1, 1), bins, widen), case);
        assert_holds(&factors, input.folded(3_i64, bins, |t, _, i| *t = t.wrapping_mul(2 * i as i64 - 7)), case);
    }
}

#[test]
fn histograms_and_deterministic_sums() {
    for keys in [Keys::Even, Keys::Hot] {
        for (items, bins) in [(0, 3), (1, 1), (5000, 1), (5000, 33), (9001, 256), (9001, 4097), (20_000, 20_001)] {
            check_histogram(&[queue()], items, bins, keys);
        }
        check_histogram(&queues(), 70_001, 100, keys);
    }
}

#[test]
fn accumulators_of_every_kind_in_any_order() {
    for keys in [Keys::Even, Keys::Hot] {
        for (items, bins) in [(0, 2), (3000, 1), (3000, 7), (5000, 301), (10_000, 15_001)] {
            check_any_order(&[queue()], items, bins, keys);
        }
        check_any_order(&queues(), 20_001, 19, keys);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_numbers_of_bins() {
    for keys in [Keys::Even, Keys::Hot] {
        for bins in [1, 1000, 1 << 16, 1 << 24] {
            check_histogram(&[queue()], 10_000_019, bins, keys);
        }
        for bins in [5, (1 << 20) + 1] {
            check_any_order(&[queue()], 2_000_003, bins, keys);
        }
    }
}

#[test]
fn an_order_that_matters_gets_a_tree_for_each_bin() {
    let queues = queues();
    let old = Affine::of(12_345_678);
    for (items, bins, keys) in
        [(0, 2, Keys::Even), (700, 1, Keys::Even), (4099, 64, Keys::Even), (20_000, 5, Keys::Hot)]
    {
        let input = Input::new(items, bins, keys);
        let (x, bin_of) = input.buffers();
        let leaves = |bin| input.values.iter().zip(&input.bins).map(move |(&v, &b)| (b as usize == bin).then_some(v));
        let map = |bin| after(old, leaves(bin).map(|leaf| leaf.map(|v| Affine::of(v.to_bits()))), compose);
        let factor = |bin| after(1.0, leaves(bin).map(|leaf| leaf.map(|v| 1.0 + v / 4096.0)), |a, b| a * b);
        let expected: (Vec<_>, Vec<_>) = (0..bins).map(|bin| (map(bin), factor(bin))).unzip();
        for queue in &queues {
            let maps = Buffer::from_vec(vec![old; bins]);
            let factors = Buffer::<f32>::zeros(bins);
            let outcome = run(queue, |mut h| {
                let (x, bin_of) = (h.read(&x), h.read(&bin_of));
                let factors = product::<f32>().deterministic().into_bins(&factors).initialize_to_identity();
                h.parallel_for(
                    items,
                    (reduce(Compose).into_bins(&maps), factors),
                    kernel!(|i, maps, factors| {
                        maps[bin_of[i] as usize].combine(Affine::of(x[i].to_bits()));
                        factors[bin_of[i] as usize].combine(1.0 + x[i] / 4096.0);
                    }),
                )
            });
            outcome.unwrap();
            assert_holds(&maps, expected.0.clone(), (items, bins, queue.device_name()));
            assert_holds(&factors, expected.1.clone(), (items, bins, queue.device_name()));
        }
    }
}

#[test]
fn a_bin_out_of_range_fails_the_event_and_the_target() {
    let queue = queue();
    let attempt = |bins: usize, culprit: usize, bad: usize| {
        let counts = Buffer::<u64>::zeros(bins);
        let sums = Buffer::<f64>::zeros(bins);
        let maps = Buffer::zeros(bins);
        let outcome = run(&queue, |h| {
            h.parallel_for(
                5000,
                (count().into_bins(&counts), sum::<f64>().exact().into_bins(&sums), reduce(Compose).into_bins(&maps)),
                kernel!(|i, counts, sums, maps| {
                    counts[if i == 4321 && culprit == 0 { bad } else { 0 }].combine(true);
                    sums[if i == 4321 && culprit == 1 { bad } else { 0 }].combine(1.0);
                    maps[if i == 4321 && culprit == 2 { bad } else { 0 }].combine(Affine::of(3));
                }),
            )
        });
        (outcome, counts)
    };
    for (bins, culprit, bad) in [(4, 0, 4), (4, 1, 1 << 32), (4, 2, usize::MAX), (0, 0, 0)] {
        let (outcome, counts) = attempt(bins, culprit, bad);
        let error = outcome.unwrap_err();
        assert!(
            matches!(error.fault(), Some(&Fault::Bin { bin, bins: len, .. }) if (bin, len) == (bad, bins)),
            "{error}"
        );
        assert!(bins == 0 || counts.read().wait().is_err());
    }
    assert_eq!(attempt(65, 0, 0).0.unwrap_err().kind(), ErrorKind::LimitExceeded);
    assert_eq!(contents(&attempt(4, 0, 3).1), [4999, 0, 0, 1]);
}

/// Eight bytes that need only the alignment of four.
struct Bounds;

#[device]
impl Operator for Bounds {
    type Value = (f32, f32);
    const NAME: &'static str = "bounds";
    const COMMUTATIVE: bool = true;

    fn combine(a: (f32, f32), b: (f32, f32)) -> (f32, f32) {
        (a.0.min(b.0), a.1.max(b.1))
    }
}

#[test]
fn pairs_stay_whole_behind_an_odd_number_of_counters() {
    let input = Input::new(20_000, 256, Keys::Even);
    let start = (f32::INFINITY, f32::NEG_INFINITY);
    let (values, keys) = input.buffers();
    let counts = Buffer::<u32>::zeros(2049);
    let bounds = Buffer::from_vec(vec![start; 256]);
    run(&queue(), |mut h| {
        let (values, keys) = (h.read(&values), h.read(&keys));
        let kernel_reductions = (sum::<u32>().into_bins(&counts), reduce(Bounds).into_bins(&bounds));
        h.parallel_for(
            values.len(),
            kernel_reductions,
            kernel!(|i, counts, bounds| {
                counts[i % 2049].combine(1);
                bounds[keys[i] as usize].combine((values[i], values[i]));
            }),
        )
    })
    .unwrap();
    assert_eq!(
        contents(&bounds),
        input.folded(start, 256, |(low, high), x, _| (*low, *high) = (low.min(x), high.max(x)))
    );
    assert_eq!(contents(&counts), Vec::from_iter((0..2049).map(|bin| (20_000 - bin as u32).div_ceil(2049))));
}
