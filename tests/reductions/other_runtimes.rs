//! Cases after DPC++'s reduction tests, and after bugs that were reported against other runtimes.

use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};
use crate::reference::{assert_holds, assert_same, queues, tree_sum};

#[device]
fn summand(k: usize) -> f32 {
    ((k + 1) % 5) as f32 + 1.1
}

/// Addition whose identity Windrow does not know.
struct Plus;

#[device]
impl Operator for Plus {
    type Value = (i64, i64);
    const NAME: &'static str = "plus";
    const COMMUTATIVE: bool = true;

    fn combine(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
        (a.0 + b.0, a.1 + b.1)
    }
}

fn holding<T: Element>(value: T) -> Buffer<T> {
    Buffer::from_vec(vec![value])
}

#[test]
fn sums_after_an_old_value_with_and_without_an_identity() {
    let cases = [
        (1, 1, 99, 101),
        (2, 1, 99, 104),
        (7, 1, 99, 119),
        (64, 1, 99, 293),
        (2048, 1, 99, 6243),
        (2053, 1, 99, 6258),
        (256, 1, 99, 866),
        (72, 1, 99, 314),
        (245, 49, -99, 636),
        (32, 2, 99, 194),
        (32, 32, 199, 294),
        (256, 128, 299, 1066),
        (256, 256, 399, 1166),
        (0, 1, 7, 7),
    ];
    for (n, local, start, expected) in cases {
        let plain = holding(start as i32);
        let [bare, given] = [(); 2].map(|()| holding((start, start)));
        let outcome = run(&queue(), |h| {
            h.parallel_for(
                NdRange::new(n, local),
                (
                    sum::<i32>().into_buffer(&plain),
                    reduce(Plus).into_buffer(&bare),
                    reduce(Plus).identity((0, 0)).into_buffer(&given),
                ),
                kernel!(|i, plain, bare, given| {
                    let value = summand(i) as i64;
                    plain.combine(value as i32);
                    bare.combine((value, value));
                    given.combine((value, value));
                }),
            )
        });
        outcome.unwrap();
        assert_holds(&plain, [expected as i32], (n, local));
        assert_holds(&bare, [(expected, expected)], (n, local));
        assert_holds(&given, [(expected, expected)], (n, local));
    }
}

#[test]
fn two_dimensions_see_the_users_range_and_no_padding() {
    let cases = [([1, 1], 101), ([2, 2], 111), ([2, 3], 120), ([1024, 1], 3173), ([3072, 7], 64_611), ([4, 0], 99)];
    for (shape, expected) in cases.into_iter().chain([([1, 7], 119), ([1030, 7], 21_729)]) {
        let total = holding(99);
        let fresh = holding(7);
        let [rows, columns] = shape;
        let outcome = run(&queue(), |h| {
            h.parallel_for(
                shape,
                (sum::<i32>().into_buffer(&total), sum::<usize>().into_buffer(&fresh).initialize_to_identity()),
                kernel!(|i @ [row, column], total, items| {
                    assert!(row < rows && column < columns && i.range()[0] == rows && i.range()[1] == columns);
                    total.combine(summand(row + column) as i32);
                    items.combine(1);
                }),
            )
        });
        outcome.unwrap();
        assert_eq!((contents(&total)[0], contents(&fresh)[0]), (expected, rows * columns), "{shape:?}");
    }
}

#[test]
fn several_operators_at_once() {
    let total = holding(1000.0);
    let ints = holding(2000);
    let or = holding(4000);
    let xor = holding(8000);
    let whole_product = holding(2);
    let real_product = holding(3.0);
    let outcome = run(&queue(), |h| {
        h.parallel_for(
            NdRange::new(16, 16),
            (
                sum::<f32>().into_buffer(&total).initialize_to_identity(),
                sum::<i32>().into_buffer(&ints),
                bit_or::<i16>().into_buffer(&or),
                bit_xor::<i32>().into_buffer(&xor),
                product::<u64>().into_buffer(&whole_product),
                product::<f32>().into_buffer(&real_product),
            ),
            kernel!(|i, total, ints, or, xor, whole_product, real_product| {
                let factor: f32 = if i % 11 == 0 { 2.1 } else { 1.1 };
                total.combine(summand(i));
                ints.combine(summand(i) as i32);
                or.combine(summand(i) as i16);
                xor.combine(summand(i) as i32);
                whole_product.combine(factor as u64);
                if i < 11 {
                    real_product.combine(factor);
                }
            }),
        )
    });
    outcome.unwrap();
    assert!((contents(&total)[0] - 48.6).abs() < 1e-4 && (contents(&real_product)[0] - 16.34058).abs() < 1e-4);
    assert_eq!((contents(&ints)[0], contents(&or)[0], contents(&xor)[0]), (2047, 4007, 8003));
    assert_eq!(contents(&whole_product), [8]);
}

#[test]
fn the_identity_replaces_the_old_value() {
    for (range, expected) in [(1..33, [528, 1]), (100..1124, [626_176, 100]), (5..5, [0, i32::MAX])] {
        let both = Buffer::from_vec(vec![42, 0]);
        let outcome = run(&queue(), |h| {
            h.parallel_for(
                range.clone(),
                (
                    sum::<i32>().into_element(&both, 0).initialize_to_identity(),
                    min::<i32>().into_element(&both, 1).initialize_to_identity(),
                ),
                kernel!(|i, total, least| {
                    total.combine(i as i32);
                    least.combine(i as i32);
                }),
            )
        });
        outcome.unwrap();
        assert_holds(&both, expected, range);
    }
}

#[test]
fn spans_of_a_length_given_at_run_time() {
    let attempt = |n: usize, local| {
        let sums = Buffer::<u32>::zeros(16);
        let products = Buffer::from_vec(vec![1_u64; 16]);
        let results = run(&queue(), |h| {
            h.parallel_for(
                NdRange::new(n, local),
                (sum::<u32>().into_bins(&sums), product::<u64>().into_bins(&products), sum::<usize>()),
                kernel!(|i, sums, products, items| {
                    sums[i % 16].combine(1);
                    products[i % 16].combine(2);
                    items.combine(1);
                }),
            )
        });
        results.map(|((), (), items)| (contents(&sums), contents(&products), items))
    };
    for (n, local, low) in [(24, 1, 1), (24, 8, 1), (1000, 100, 62)] {
        let counts = [[low + 1; 8], [low; 8]].concat();
        let powers = counts.iter().map(|count| 1 << count).collect();
        assert_eq!(attempt(n, local).unwrap(), (counts, powers, n));
    }
    assert_eq!(attempt(1000, 96).unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn complex_numbers_need_no_identity() {
    let total = run(&queue(), |h| {
        h.parallel_for(NdRange::new(255, 255), reduce(Plus), kernel!(|i, z| z.combine((i as i64 + 1, i as i64 + 2))))
    });
    assert_eq!(total.unwrap(), Some((32_640, 32_895)));
}

fn check_empty_kernel(sizes: impl Iterator<Item = usize>) {
    for n in sizes {
        assert_eq!(run(&queue(), |h| h.parallel_for(n, sum::<u64>(), kernel!(|_i, _total| {}))).unwrap(), 0);
    }
}

#[test]
fn an_empty_kernel_sums_to_zero() {
    check_empty_kernel((15..20).map(|power| 1 << power));
}

#[test]
fn huge_empty_kernel_sums_to_zero() {
    check_empty_kernel([1 << 24].into_iter());
}

struct KeepRight;

#[device]
impl Operator for KeepRight {
    type Value = usize;
    const NAME: &'static str = "keep right";

    fn combine(_left: usize, right: usize) -> usize {
        right
    }
}

#[test]
fn operands_keep_their_order() {
    let last = run(&queue(), |h| h.parallel_for(100_000, reduce(KeepRight), kernel!(|i, last| last.combine(i))));
    assert_eq!(last.unwrap(), Some(99_999));
}

fn submit_sum(queue: &Queue, x: &Buffer<f32>) -> Event<f32> {
    let event = queue.submit_blocking(|mut h| {
        let x = h.read(x);
        h.parallel_for(x.len(), sum::<f32>().deterministic(), kernel!(|i, total| total.combine(x[i])))
    });
    event.unwrap()
}

#[test]
fn every_device_gives_one_sum() {
    let mut random = fastrand::Rng::with_seed(1);
    let data = Vec::from_iter((0..1_204_224).map(|_| random.f32()));
    let expected = tree_sum(0.0, &data);
    let x = Buffer::from_vec(data);
    for queue in queues() {
        assert_same(submit_sum(&queue, &x).wait().unwrap(), expected, queue.device_name());
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_series_of_sums_busy_or_idle_gives_one_pattern() {
    let queue = queue();
    let data = random_f32(2, 1_000_000);
    let expected = tree_sum(0.0, &data);
    let x = Buffer::from_vec(data);
    let idle = Vec::from_iter((0..50).map(|_| submit_sum(&queue, &x).wait().unwrap()));
    let busy = Vec::from_iter((0..50).map(|_| submit_sum(&queue, &x))).into_iter().map(|event| event.wait().unwrap());
    assert_same(Vec::from_iter(busy.chain(idle)), vec![expected; 100], "100 runs");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_series_of_keyed_sums_gives_one_pattern() {
    // Whole numbers of 53 bits: their sum rounds, and an `i128` holds it exactly.
    let queue = queue();
    let mut random = fastrand::Rng::with_seed(3);
    let mut exact = [0_i128; 4];
    let items = Buffer::from_iter((0..1_000_000).map(|_| {
        let value = random.i64(-(1 << 53)..1 << 53);
        let bin = random.usize(..30).saturating_sub(26);
        exact[bin] += i128::from(value);
        (value as f64, bin)
    }));
    let sums = Buffer::<f64>::zeros(4);
    for round in 0..200 {
        let outcome = run(&queue, |mut h| {
            let items = h.read(&items);
            let sums = sum::<f64>().deterministic().into_bins(&sums).initialize_to_identity();
            h.parallel_for(items.len(), sums, kernel!(|i, sums| sums[items[i].1].combine(items[i].0)))
        });
        outcome.unwrap();
        assert_holds(&sums, exact.map(|total| total as f64), round);
    }
}
