//! Users' own operators.

use windrow::Fault;
use windrow::prelude::*;

use crate::common::{contents, queue, run, tree};
use crate::reference::{Affine, Compose, after, assert_holds, assert_same, compose, lines, queues, random_u32};

/// Not even associative, so that its result spells out the shape of the tree, holes included.
struct Shape;

#[device]
impl Operator for Shape {
    type Value = u16;
    const NAME: &'static str = "shape";

    fn combine(left: u16, right: u16) -> u16 {
        (left * 31_421).rotate_left(5) + right * 3 + 1
    }
}

fn shape(left: u16, right: u16) -> u16 {
    left.wrapping_mul(31_421).rotate_left(5).wrapping_add(right.wrapping_mul(3)).wrapping_add(1)
}

struct Hypotenuse;

#[device]
impl Operator for Hypotenuse {
    type Value = f32;
    const NAME: &'static str = "hypotenuse";
    const COMMUTATIVE: bool = true;

    fn combine(a: f32, b: f32) -> f32 {
        (a * a + b * b).sqrt()
    }
}

#[test]
fn each_form_of_identity_with_holes() {
    let queues = queues();
    let given = Affine::of(0x1234_5678);
    for (n, limit) in [(0, 0), (1, 0), (77, u32::MAX), (77, 1 << 31), (5000, u32::MAX - (1 << 22)), (33_000, 1 << 30)] {
        let data = random_u32(1, n);
        let leaves = || data.iter().map(|&key| (key > limit).then_some(key));
        let maps = Vec::from_iter(leaves().map(|leaf| leaf.map(Affine::of)));
        let shorts = Vec::from_iter(leaves().map(|leaf| leaf.map(|key| key as u16)));
        let sides = Vec::from_iter(leaves().map(|leaf| leaf.map(|key| key as f32)));
        let expected = (
            tree(&maps, &compose),
            after(Compose::IDENTITY, maps.clone(), compose),
            after(given, maps.clone(), compose),
            tree(&shorts, &shape),
            after(9, shorts.clone(), shape),
            tree(&sides, &|a, b| (a * a + b * b).sqrt()),
        );
        let keys = Buffer::from_vec(data.clone());
        for queue in &queues {
            let results = run(queue, |mut h| {
                let keys = h.read(&keys);
                h.parallel_for(
                    n,
                    (
                        reduce(Compose),
                        fold(Compose),
                        reduce(Compose).identity(given),
                        reduce(Shape),
                        reduce(Shape).identity(9),
                        reduce(Hypotenuse).deterministic(),
                    ),
                    kernel!(|i, none, known, given, bare, started, length| {
                        if keys[i] > limit {
                            none.combine(Affine::of(keys[i]));
                            known.combine(Affine::of(keys[i]));
                            given.combine(Affine::of(keys[i]));
                            bare.combine(keys[i] as u16);
                            started.combine(keys[i] as u16);
                            length.combine(keys[i] as f32);
                        }
                    }),
                )
            });
            assert_same(results.unwrap(), expected, (n, limit, queue.device_name()));
        }
    }
}

/// The largest value that an operator may have: 512 bytes.
type Wide = [Affine; 64];

struct ComposeEach;

#[device]
impl Operator for ComposeEach {
    type Value = Wide;
    const NAME: &'static str = "compose each";

    fn combine(left: Wide, right: Wide) -> Wide {
        let mut both = left;
        for k in 0..64 {
            both[k] = Compose::combine(left[k], right[k]);
        }
        both
    }
}

struct AddEach;

#[device]
impl Operator for AddEach {
    type Value = Wide;
    const NAME: &'static str = "add each";
    const COMMUTATIVE: bool = true;

    fn combine(left: Wide, right: Wide) -> Wide {
        let mut both = left;
        for k in 0..64 {
            both[k].shift += right[k].shift;
            both[k].scale ^= right[k].scale;
        }
        both
    }
}

#[device]
fn wide(key: u32) -> Wide {
    let mut maps = [Affine::of(0); 64];
    for k in 0..64 {
        maps[k] = Affine::of(key * (2 * k as u32 + 1));
    }
    maps
}

#[test]
fn values_of_512_bytes_in_every_place() {
    let compose_each = |a: Wide, b: Wide| std::array::from_fn(|k| compose(a[k], b[k]));
    let add_each = |a: Wide, b: Wide| {
        std::array::from_fn(|k| Affine { scale: a[k].scale ^ b[k].scale, shift: a[k].shift.wrapping_add(b[k].shift) })
    };
    let queue = queue();
    let old = wide(987_654_321);
    for (shape, axis) in [([1, 3], 1), ([7, 301], 1), ([130, 9], 0)] {
        let data = random_u32(2, shape[0] * shape[1]);
        let keys = Buffer::from_vec(data.clone()).reshape(shape).unwrap();
        let lines = lines(&shape, axis);
        let [along, tree_bins, free_bins] = [lines.len(), 2, 100].map(|len| Buffer::from_vec(vec![old; len]));
        let results = run(&queue, |mut h| {
            let keys = h.read(&keys);
            h.parallel_for(
                shape,
                (
                    reduce(ComposeEach),
                    reduce(AddEach),
                    reduce(ComposeEach).along(axis, &along),
                    reduce(ComposeEach).into_bins(&tree_bins),
                    reduce(AddEach).into_bins(&free_bins),
                ),
                kernel!(|i, composed, added, line, tree_bins, free_bins| {
                    if keys[i] % 7 != 0 {
                        let value = wide(keys[i]);
                        composed.combine(value);
                        added.combine(value);
                        line.combine(value);
                        tree_bins[keys[i] as usize % 2].combine(value);
                        free_bins[keys[i] as usize % 100].combine(value);
                    }
                }),
            )
        });
        let leaves = Vec::from_iter(data.iter().map(|&key| (key % 7 != 0).then(|| wide(key))));
        let in_bin = |bin, bins| leaves.iter().zip(&data).map(move |(leaf, key)| leaf.filter(|_| key % bins == bin));
        assert_eq!(results.unwrap(), (tree(&leaves, &compose_each), tree(&leaves, &add_each), (), (), ()));
        assert_holds(&along, lines.iter().map(|line| after(old, line.iter().map(|&k| leaves[k]), compose_each)), shape);
        assert_holds(&tree_bins, (0..2).map(|bin| after(old, in_bin(bin, 2), compose_each)), shape);
        assert_holds(&free_bins, (0..100).map(|bin| in_bin(bin, 100).flatten().fold(old, add_each)), shape);
    }
}

/// Columns keep the most copies of an accumulator, and OpenCL on a processor has all of a block's on one stack.
#[test]
fn the_most_wide_values_run_or_are_refused() {
    let compose_each = |a: Wide, b: Wide| std::array::from_fn(|k| compose(a[k], b[k]));
    let (queue, shape, old) = (queue(), [130, 9], wide(1));
    let columns: [_; 8] = std::array::from_fn(|_| Buffer::from_vec(vec![old; 9]));
    let down = |k: usize| reduce(ComposeEach).along(0, &columns[k]);
    let check = |k: usize| {
        let leaves = |column: u32| (0..130).map(move |row| Some(wide(9 * row + column)));
        assert_holds(&columns[k], (0..9).map(|column| after(old, leaves(column), compose_each)), shape);
    };
    let two = run(&queue, |h| {
        h.parallel_for(
            shape,
            (down(0), down(1)),
            kernel!(|i, first, second| {
                let value = wide(i.linear() as u32);
                first.combine(value);
                second.combine(value);
            }),
        )
    });
    two.unwrap();
    check(1);

    let ran_or_was_refused = |outcome: Result<(), windrow::Error>, last: usize| match outcome {
        Err(refusal) if queue.device().kind() == windrow::DeviceKind::OpenCl => {
            assert!(refusal.to_string().contains("bytes of private memory"), "{refusal}");
        }
        outcome => outcome.map(|()| check(last)).unwrap(),
    };
    let four = run(&queue, |h| {
        let all = (down(0), down(1), down(2), down(3));
        h.parallel_for(shape, all, kernel!(|i, _, _, _, last| last.combine(wide(i.linear() as u32))))
    });
    ran_or_was_refused(four.map(drop), 3);
    let eight = run(&queue, |h| {
        let all = (down(0), down(1), down(2), down(3), down(4), down(5), down(6), down(7));
        h.parallel_for(shape, all, kernel!(|i, _, _, _, _, _, _, _, last| last.combine(wide(i.linear() as u32))))
    });
    ran_or_was_refused(eight.map(drop), 7);
}

/// Joins ranges that touch, so it also fails if it is ever given a value that nobody contributed.
struct Adjoin;

#[device]
impl Operator for Adjoin {
    type Value = (usize, usize);
    const NAME: &'static str = "adjoin";

    fn combine(left: (usize, usize), right: (usize, usize)) -> (usize, usize) {
        assert!(left.1 == right.0, "the ranges must touch");
        (left.0, right.1)
    }
}

#[test]
fn an_operator_that_faults_fails_the_event() {
    let queue = queue();
    let n = 70_001;
    // Each break is first seen at another level of the tree; the last two only where the start value joins.
    let cases = [(n, 1, 1), (1, 1, 1), (512, 1, 1), (4096, 1, 1), (65_536, 1, 1), (n, 0, 1), (n, 1, 0)];
    for case @ (broken, identity_end, old_end) in cases {
        let stored = Buffer::from_vec(vec![(0, old_end)]);
        let outcome = run(&queue, |h| {
            h.parallel_for(
                n,
                (reduce(Adjoin).identity((0, identity_end)), reduce(Adjoin).into_buffer(&stored)),
                kernel!(|i, by_value, stored| {
                    let range = (if i == broken { 0 } else { i + 1 }, i + 2);
                    by_value.combine(range);
                    stored.combine(range);
                }),
            )
        });
        if case == (n, 1, 1) {
            assert_eq!((outcome.unwrap().0, contents(&stored)[0]), ((0, n + 1), (0, n + 1)));
        } else {
            let error = outcome.unwrap_err();
            assert_eq!(error.fault(), Some(&Fault::Assertion("the ranges must touch")), "{case:?}: {error}");
        }
    }
}
