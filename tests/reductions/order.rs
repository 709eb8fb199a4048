//! The deterministic order against its recursive definition.

use windrow::prelude::*;

use crate::common::{queue, random_f32, run, tree};
use crate::reference::{Affine, Compose, add, after, assert_same, compose, queues, random_u32, tree_sum};

fn check_sums(queues: &[Queue], lengths: &[usize]) {
    let data = random_f32(1, *lengths.iter().max().unwrap());
    let x = Buffer::from_vec(data.clone());
    for &n in lengths {
        let expected = tree_sum(0.0, &data[..n]);
        for queue in queues {
            let total = run(queue, |mut h| {
                let x = h.read(&x);
                h.parallel_for(n, sum::<f32>().deterministic(), kernel!(|i, total| total.combine(x[i])))
            });
            assert_same(total.unwrap(), expected, (n, queue.device_name()));
        }
    }
}

/// An item is a hole if its key is below `limit`, or if it lies in every third run of `run_len` items.
fn check_holes(queues: &[Queue], lengths: &[usize], patterns: &[(u32, usize)]) {
    let longest = *lengths.iter().max().unwrap();
    let data = random_f32(2, longest);
    let key_data = random_u32(3, longest);
    let x = Buffer::from_vec(data.clone());
    let keys = Buffer::from_vec(key_data.clone());
    for &(limit, run_len) in patterns {
        let kept = |i: usize| key_data[i] >= limit && i / run_len % 3 != 1;
        let narrow = Vec::from_iter((0..longest).map(|i| kept(i).then_some(data[i])));
        let wide = Vec::from_iter(narrow.iter().map(|leaf| leaf.map(|value| f64::from(value) / 3.0)));
        let maps = Vec::from_iter((0..longest).map(|i| kept(i).then(|| Affine::of(key_data[i]))));
        for &n in lengths {
            let expected = (
                after(0.0, narrow[..n].iter().copied(), add),
                after(0.0, wide[..n].iter().copied(), |a, b| a + b),
                tree(&maps[..n], &compose),
            );
            for queue in queues {
                let results = run(queue, |mut h| {
                    let (x, keys) = (h.read(&x), h.read(&keys));
                    h.parallel_for(
                        n,
                        (sum::<f32>().deterministic(), sum::<f64>().deterministic(), reduce(Compose)),
                        kernel!(|i, narrow, wide, composed| {
                            if keys[i] >= limit && i / run_len % 3 != 1 {
                                narrow.combine(x[i]);
                                wide.combine(x[i] as f64 / 3.0);
                                composed.combine(Affine::of(keys[i]));
                            }
                        }),
                    )
                });
                assert_same(results.unwrap(), expected, (n, limit, run_len, queue.device_name()));
            }
        }
    }
}

const SCATTERED: (u32, usize) = (u32::MAX / 3, usize::MAX);
const NEARLY_ALL: (u32, usize) = (u32::MAX - u32::MAX / 200, usize::MAX);

fn around(boundaries: &[usize]) -> Vec<usize> {
    boundaries.iter().flat_map(|&boundary| [boundary - 1, boundary, boundary + 1]).collect()
}

#[test]
fn every_length_up_to_300() {
    let lengths = Vec::from_iter(0..=300);
    check_sums(&queues(), &lengths);
    check_holes(&[queue()], &lengths, &[SCATTERED, NEARLY_ALL, (0, 16)]);
}

#[test]
fn around_block_and_tile_boundaries() {
    let mut lengths = around(&[512, 1024, 1536, 2048, 4096, 8192, 3 << 12, 1 << 14, 1 << 15, 1 << 16]);
    lengths.extend([509, 515, 4093, 4099, 4096 + 128, 16384 + 4096 + 33]);
    check_sums(&queues(), &lengths);
    check_sums(&queues(), &around(&[1 << 17, 1 << 18]));
    check_holes(&[queue()], &lengths, &[NEARLY_ALL, (0, 4096)]);
    check_holes(&queues(), &[16385, 65535, 100_003], &[SCATTERED]);
}

#[test]
fn around_a_million() {
    check_sums(&[queue()], &around(&[1 << 20]));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_lengths_around_the_upper_boundaries() {
    let lengths = around(&[1 << 20, 1 << 21, 3 << 20, 1 << 22, 1 << 23, 1 << 24]);
    check_sums(&queues(), &[&lengths[..], &[(1 << 26) + 12345]].concat());
    check_holes(&[queue()], &lengths, &[SCATTERED, (0, 1 << 19)]);
    check_holes(&queues(), &[(1 << 26) + 12345], &[SCATTERED]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_count_of_more_than_32_bits() {
    let n = (1 << 32) + 5;
    let results = run(&queue(), |h| {
        h.parallel_for(
            n,
            (count(), max::<usize>()),
            kernel!(|i, items, last| {
                items.combine(true);
                last.combine(i);
            }),
        )
    });
    assert_eq!(results.unwrap(), (n as u64, n - 1));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_tree_over_more_than_32_bits() {
    // Every subtree of ones is exact, but adding them one by one would stop at 2^24.
    let n = (1 << 32) + 1024;
    let total = run(&queue(), |h| h.parallel_for(n, sum::<f32>().deterministic(), kernel!(|_i, s| s.combine(1.0))));
    assert_eq!(total.unwrap(), n as f32);
}

/// Neither associative nor commutative, so that only one tree gives its result. It is wide, so that its roots add up.
struct Scramble;

#[device]
impl Operator for Scramble {
    type Value = [u64; 16];
    const NAME: &'static str = "scramble";

    fn combine(left: [u64; 16], right: [u64; 16]) -> [u64; 16] {
        let mut both = left;
        both[0] = (left[0] * 3 + right[0]).rotate_left(7);
        both
    }
}

/// With no buffer to bound a range, a device must not keep a root for every few items.
#[test]
#[cfg_attr(debug_assertions, ignore = "needs an optimised build")]
fn huge_range_without_a_buffer() {
    fn over<T>(items: std::ops::Range<usize>, leaf: fn(usize) -> T, combine: fn(T, T) -> T) -> T {
        if items.len() == 1 {
            return leaf(items.start);
        }
        let middle = items.start + (1 << (items.len() - 1).ilog2());
        combine(over(items.start..middle, leaf, combine), over(middle..items.end, leaf, combine))
    }
    let n = (1 << 27) + 12_345;
    let results = run(&queue(), |h| {
        h.parallel_for(
            n,
            (reduce(Scramble), sum::<f32>().deterministic(), count()),
            kernel!(|i, scrambled, total, items| {
                scrambled.combine([i as u64; 16]);
                total.combine((i % 1001) as f32 * 0.1);
                items.combine(true);
            }),
        )
    });
    let (scrambled, total, items) = results.unwrap();
    let expected = over(0..n, |i| i as u64, |left, right| left.wrapping_mul(3).wrapping_add(right).rotate_left(7));
    assert_eq!(scrambled.map(|lanes| lanes[0]), Some(expected));
    assert_same(total, over(0..n, |i| (i % 1001) as f32 * 0.1, add), n);
    assert_eq!(items, n as u64);
}

#[test]
fn the_local_size_and_the_rank_play_no_part() {
    let data = random_f32(4, 24 * 35 * 6);
    let flat = Buffer::from_vec(data.clone());
    let queue = queue();
    let cube = flat.reshape([6, 35, 24]).unwrap();
    for local in [[1, 1, 1], [2, 5, 3], [6, 7, 24], [3, 35, 8]] {
        let total = run(&queue, |mut h| {
            let x = h.read(&cube);
            let range = NdRange::new(x.shape(), local);
            h.parallel_for(range, sum::<f32>().deterministic(), kernel!(|i, total| total.combine(x[i])))
        });
        assert_same(total.unwrap(), tree_sum(0.0, &data), local);
    }
}

/// These bits are a promise for ever. They were computed from the definitions in `docs/reductions.md`, with NumPy.
#[test]
fn fixed_vectors_pin_the_bits() {
    let vectors: [(usize, [u32; 4], [u64; 3]); 4] = [
        (
            7,
            [0x3edf882a, 0x3f808d34, 0x3e27d6b2, 0x3e1343c0],
            [0x3fdbf10564d7da05, 0x3fc4fad63d78e30e, 0x3fc26877fe1b127b],
        ),
        (
            300,
            [0x3eabe48a, 0x3f8019cd, 0x3b1ab4f3, 0x3e2dbd6e],
            [0x3fd57c8de3ece2fa, 0x3f63569e4b5586c7, 0x3fc5b7add1da2e99],
        ),
        (
            4097,
            [0x3f738fb0, 0x3f798f52, 0x39981e98, 0x3e2ef2e4],
            [0x3fee71f2443bd549, 0x3f3303e9f306c8e2, 0x3fc5de5c60ed94c0],
        ),
        (
            70001,
            [0xbea3a0e8, 0x3f0c5a0a, 0x37a224bd, 0x3e2ee476],
            [0xbfd474287bfad344, 0x3ef445b3378e5080, 0x3fc5dc8ee8727c4c],
        ),
    ];
    for (queue, (n, narrow, wide)) in queues().iter().flat_map(|queue| vectors.map(|vector| (queue, vector))) {
        let results = run(queue, |h| {
            h.parallel_for(
                n,
                (
                    sum::<f32>().deterministic(),
                    product::<f32>().deterministic(),
                    mean_variance::<f32>().deterministic(),
                    sum::<f64>().deterministic(),
                    mean_variance::<f64>().deterministic(),
                ),
                kernel!(|i, total, factors, moments, wide_total, wide_moments| {
                    let key = ((i as u32 + 1) * 2_654_435_761) as i32;
                    total.combine(key as f32 / 3e9);
                    factors.combine(1.0 + key as f32 / 3e11);
                    wide_total.combine(key as f64 / 3e9);
                    if key % 5 != 0 {
                        moments.combine(key as f32 / 3e9);
                        wide_moments.combine(key as f64 / 3e9);
                    }
                }),
            )
        });
        let (total, factors, moments, wide_total, wide_moments) = results.unwrap();
        assert_eq!([total, factors, moments.mean(), moments.variance()].map(f32::to_bits), narrow, "{n}");
        assert_eq!([wide_total, wide_moments.mean(), wide_moments.variance()].map(f64::to_bits), wide, "{n}");
    }
}
