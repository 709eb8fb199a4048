//! Every built-in operator on every type.

use windrow::prelude::*;
use windrow::{bf16, f16};

use crate::common::{queue, random_f32, run};
use crate::reference::{after, assert_same, tree_sum};

const LENGTHS: [usize; 5] = [0, 1, 6, 700, 9001];

macro_rules! integers {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() {
            let queue = queue();
            let mut random = fastrand::Rng::with_seed(1);
            for n in LENGTHS {
                let data = Vec::from_iter((0..n).map(|_| random.u64(..) as $ty));
                let x = Buffer::from_vec(data.clone());
                // Odd factors keep the product from zero, and masks keep AND and OR from filling up.
                let mask = 0x5a5a_5a5a_5a5a_5a5a_u64 as $ty;
                let results = run(&queue, |mut h| {
                    let x = h.read(&x);
                    h.parallel_for(
                        n,
                        (
                            sum::<$ty>(),
                            product::<$ty>().deterministic(),
                            min::<$ty>(),
                            max::<$ty>(),
                            bit_and::<$ty>(),
                            bit_or::<$ty>(),
                            bit_xor::<$ty>(),
                            argmin::<$ty>(),
                        ),
                        kernel!(|i, total, factors, least, greatest, and, or, xor, located| {
                            total.combine(x[i]);
                            factors.combine(x[i] | 1);
                            least.combine(x[i]);
                            greatest.combine(x[i]);
                            and.combine(x[i] | mask);
                            or.combine(x[i] & mask);
                            xor.combine(x[i]);
                            located.combine((x[i], i));
                        }),
                    )
                });
                let values = || data.iter().copied();
                let expected = (
                    values().fold(0, <$ty>::wrapping_add),
                    values().map(|value| value | 1).fold(1, <$ty>::wrapping_mul),
                    values().min().unwrap_or(<$ty>::MAX),
                    values().max().unwrap_or(<$ty>::MIN),
                    values().fold(!0, |all, value| all & (value | mask)),
                    values().fold(0, |any, value| any | (value & mask)),
                    values().fold(0, |parity, value| parity ^ value),
                    values().zip(0..).min(),
                );
                assert_eq!(results.unwrap(), expected, "{n}");
            }
        }
    )*};
}

integers!(on_i8: i8, on_u8: u8, on_i16: i16, on_u16: u16, on_i32: i32, on_u32: u32, on_i64: i64, on_u64: u64);

macro_rules! floats {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() {
            let queue = queue();
            let nan = <$ty>::NAN;
            let infinity = <$ty>::INFINITY;
            let random = |n| Vec::from_iter(random_f32(2, n).into_iter().map(|value| value as $ty / 3.0));
            let with = |changes: &[(usize, $ty)]| {
                let mut data = random(5000);
                changes.iter().for_each(|&(at, value)| data[at] = value);
                data
            };
            let special = [
                vec![0.0, -0.0, 0.0],
                vec![-0.0, 0.0],
                vec![-0.0; 600],
                vec![nan; 3],
                vec![infinity; 2],
                vec![-infinity; 2],
                with(&[(4999, nan)]),
                with(&[(0, infinity), (1234, -nan), (4100, nan)]),
                with(&[(700, 1e6), (33, 1e6), (4500, 1e6), (4097, -infinity), (513, -infinity)]),
            ];
            for data in LENGTHS.map(random).into_iter().chain(special) {
                let x = Buffer::from_vec(data.clone());
                let results = run(&queue, |mut h| {
                    let x = h.read(&x);
                    h.parallel_for(
                        x.len(),
                        (
                            sum::<$ty>().deterministic(),
                            product::<$ty>().deterministic(),
                            min::<$ty>(),
                            max::<$ty>(),
                            nan_min::<$ty>(),
                            nan_max::<$ty>(),
                            argmin::<$ty>(),
                            argmax::<$ty>(),
                        ),
                        kernel!(|i, total, factors, least, greatest, nan_least, nan_greatest, lowest, highest| {
                            total.combine(x[i]);
                            factors.combine(1.0 + x[i] / 1024.0);
                            least.combine(x[i]);
                            greatest.combine(x[i]);
                            nan_least.combine(x[i]);
                            nan_greatest.combine(x[i]);
                            lowest.combine((x[i], i));
                            highest.combine((x[i], i));
                        }),
                    )
                });
                let numbers = || data.iter().copied().filter(|value| !value.is_nan());
                let least = numbers().min_by(<$ty>::total_cmp);
                let greatest = numbers().max_by(<$ty>::total_cmp);
                let first_nan = data.iter().position(|value| value.is_nan());
                let locate = |best| first_nan.or(data.iter().position(|&v| Some(v) == best)).map(|at| (data[at], at));
                let expected = (
                    after(0.0, data.iter().copied().map(Some), |a, b| a + b),
                    after(1.0, data.iter().map(|value| Some(1.0 + value / 1024.0)), |a, b| a * b),
                    first_nan.map_or(least.unwrap_or(infinity), |_| nan),
                    first_nan.map_or(greatest.unwrap_or(-infinity), |_| nan),
                    least.unwrap_or(nan),
                    greatest.unwrap_or(nan),
                    locate(least),
                    locate(greatest),
                );
                assert_same(results.unwrap(), expected, (data.len(), data.first()));
            }
        }
    )*};
}

floats!(on_f32: f32, on_f64: f64);

#[test]
fn logic_and_sums_in_any_order() {
    let queue = queue();
    for (n, marked) in [(0, 0), (1, 0), (9001, 0), (9001, 4567), (9001, 9000), (9001, 9001)] {
        let results = run(&queue, |h| {
            h.parallel_for(
                n,
                (
                    all(),
                    any(),
                    count(),
                    sum::<f32>(),
                    sum::<f64>(),
                    product::<f64>(),
                    sum::<usize>(),
                    argmax::<isize>(),
                ),
                kernel!(|i, none_marked, some_marked, thirds, narrow, wide, factors, total, best| {
                    none_marked.combine(i != marked);
                    some_marked.combine(i == marked);
                    thirds.combine(i % 3 == 0);
                    narrow.combine((i % 7) as f32);
                    wide.combine(i as f64);
                    factors.combine(if i % 100 == 0 { 2.0 } else { 1.0 });
                    total.combine(i);
                    best.combine((isize::MIN, i));
                }),
            )
        });
        // All these floats are small integers or powers of two, so every order gives the same.
        let total: usize = (0..n).sum();
        let narrow = (0..n).map(|i| i % 7).sum::<usize>() as f32;
        let factors = (1_u128 << n.div_ceil(100)) as f64;
        let best = (n > 0).then_some((isize::MIN, 0));
        let expected = (marked >= n, marked < n, n.div_ceil(3) as u64, narrow, total as f64, factors, total, best);
        assert_same(results.unwrap(), expected, (n, marked));
    }
}

#[test]
fn wide_sums_neither_wrap_nor_round_early() {
    let data = random_f32(3, 9001);
    let x = Buffer::from_vec(data.clone());
    let results = run(&queue(), |mut h| {
        let x = h.read(&x);
        h.parallel_for(
            x.len(),
            (
                sum_wide::<f16>().deterministic(),
                sum_wide::<bf16>().deterministic(),
                sum_wide::<f32>().deterministic(),
                sum_wide::<i8>(),
                sum_wide::<u8>(),
                sum_wide::<i16>(),
                sum_wide::<i32>(),
                sum_wide::<u32>(),
            ),
            kernel!(|i, half, brain, single, tiny, byte, short, signed, unsigned| {
                let bits = x[i].to_bits();
                half.combine(f16::from_f32(x[i]));
                brain.combine(bf16::from_f32(x[i]));
                single.combine(x[i]);
                tiny.combine(bits as i8);
                byte.combine(bits as u8);
                short.combine(bits as i16);
                signed.combine(bits as i32);
                unsigned.combine(bits);
            }),
        )
    });
    let bits = || data.iter().map(|value| value.to_bits());
    let expected = (
        tree_sum(0.0, &Vec::from_iter(data.iter().map(|&value| f16::from_f32(value).to_f32()))),
        tree_sum(0.0, &Vec::from_iter(data.iter().map(|&value| bf16::from_f32(value).to_f32()))),
        after(0.0, data.iter().map(|&value| Some(f64::from(value))), |a, b| a + b),
        bits().map(|bits| i64::from(bits as i8)).sum(),
        bits().map(|bits| u64::from(bits as u8)).sum(),
        bits().map(|bits| i64::from(bits as i16)).sum(),
        bits().map(|bits| i64::from(bits as i32)).sum(),
        bits().map(u64::from).sum(),
    );
    assert_eq!(results.unwrap(), expected);
}

fn moments_of(data: &[f64]) -> [(u64, f64, f64, f64); 2] {
    let x = Buffer::from_vec(data.to_vec());
    let results = run(&queue(), |mut h| {
        let x = h.read(&x);
        h.parallel_for(
            x.len(),
            (mean_variance::<f64>(), mean_variance::<f64>().deterministic()),
            kernel!(|i, any_order, in_tree| {
                any_order.combine(x[i]);
                in_tree.combine(x[i]);
            }),
        )
    });
    <[_; 2]>::from(results.unwrap()).map(|m| (m.count(), m.mean(), m.variance(), m.sample_variance()))
}

#[test]
fn the_variance_is_stable_under_a_large_mean() {
    let deviations = Vec::from_iter(random_f32(4, 50_001).into_iter().map(|value| f64::from(value.round())));
    let n = deviations.len() as f64;
    let mean = deviations.iter().sum::<f64>() / n;
    let squares: f64 = deviations.iter().map(|value| (value - mean) * (value - mean)).sum();
    for actual in moments_of(&Vec::from_iter(deviations.iter().map(|value| value + 1e9))) {
        assert_eq!(actual.0, 50_001);
        assert!((actual.1 - 1e9 - mean).abs() < 1e-4, "{actual:?}");
        assert!((actual.2 * n / squares - 1.0).abs() < 1e-7, "{actual:?}");
        assert!((actual.3 * (n - 1.0) / squares - 1.0).abs() < 1e-7, "{actual:?}");
    }
}

#[test]
fn moments_of_few_or_extreme_values_are_those_of_numpy() {
    let nan = f64::NAN;
    let infinity = f64::INFINITY;
    let cases: [(&[f64], _); 9] = [
        (&[], (0, nan, nan, nan)),
        (&[2.5], (1, 2.5, 0.0, nan)),
        (&[1.0, 3.0], (2, 2.0, 1.0, 2.0)),
        (&[nan], (1, nan, nan, nan)),
        (&[infinity], (1, infinity, nan, nan)),
        (&[infinity, 1.0, 2.0], (3, infinity, nan, nan)),
        (&[1.0, -infinity, -infinity], (3, -infinity, nan, nan)),
        (&[infinity, -infinity], (2, nan, nan, nan)),
        (&[f64::MAX, -f64::MAX], (2, 0.0, infinity, infinity)),
    ];
    for (data, expected) in cases {
        assert_same(moments_of(data), [expected; 2], data);
    }
}
