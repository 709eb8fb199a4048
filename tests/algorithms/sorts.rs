use std::cmp::Ordering;
use std::fmt::Debug;

use windrow::prelude::*;
use windrow::{ErrorKind, SortKey, bf16, f16};

use crate::common::{contents, queue, run};
use crate::model::{assert_refused, assert_same};

const DIRECTIONS: [Direction; 2] = [Direction::Ascending, Direction::Descending];

/// A key, with the manual's order in terms of Rust's own comparisons.
trait Model: SortKey + Debug {
    fn with_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn compare(self, other: Self) -> Ordering;
}

macro_rules! models {
    (integers: $($integer:ty),*; floats: $($float:ty),*) => {
        $(impl Model for $integer {
            fn with_bits(bits: u64) -> Self {
                bits as Self
            }

            fn bits(self) -> u64 {
                self as u64
            }

            fn compare(self, other: Self) -> Ordering {
                self.cmp(&other)
            }
        })*
        $(impl Model for $float {
            fn with_bits(bits: u64) -> Self {
                let special = [Self::NAN, -Self::NAN, Self::INFINITY, Self::NEG_INFINITY, Self::from_bits(0), -Self::from_bits(0)];
                special.get((bits % 101) as usize).copied().unwrap_or(Self::from_bits(bits as _))
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn compare(self, other: Self) -> Ordering {
                if self.is_nan() || other.is_nan() { self.is_nan().cmp(&other.is_nan()) } else { self.total_cmp(&other) }
            }
        })*
    };
}

models!(integers: u8, i8, u16, i16, u32, i32, u64, i64, usize, isize; floats: f16, bf16, f32, f64);

fn random_keys<K: Model>(len: usize, mask: u64) -> Vec<K> {
    let mut random = fastrand::Rng::with_seed(len as u64 ^ mask);
    (0..len).map(|_| K::with_bits(random.u64(..) & mask)).collect()
}

fn order_of<K: Model>(keys: &[K], direction: Direction) -> Vec<usize> {
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by(|&one, &other| match direction {
        Direction::Ascending => keys[one].compare(keys[other]),
        Direction::Descending => keys[other].compare(keys[one]),
    });
    order
}

fn bits_of<K: Model>(keys: impl IntoIterator<Item = K>) -> Vec<u64> {
    keys.into_iter().map(K::bits).collect()
}

fn check_keys_and_indices<K: Model>(queue: &Queue, keys: &[K], direction: Direction) {
    let case = (std::any::type_name::<K>(), keys.len(), direction);
    let order = order_of(keys, direction);
    let expected = bits_of(order.iter().map(|&k| keys[k]));
    let (x, sorted, indices) = (Buffer::from_vec(keys.to_vec()), Buffer::zeros(keys.len()), Buffer::zeros(keys.len()));
    run(queue, |h| h.sort(&x, &sorted, direction)).unwrap();
    run(queue, |h| h.argsort(&x, &indices, direction)).unwrap();
    assert_same(&bits_of(contents(&sorted)), &expected, case);
    assert_same(&contents(&indices), &order, case);
    assert_same(&bits_of(contents(&x)), &bits_of(keys.iter().copied()), case);
    run(queue, |h| h.sort(&x, &x, direction)).unwrap();
    assert_same(&bits_of(contents(&x)), &expected, case);
}

#[test]
fn every_type_sorts_stably_in_both_directions() {
    let queue = queue();
    macro_rules! check {
        ($($key:ty),*) => {$(
            for direction in DIRECTIONS {
                check_keys_and_indices(&queue, &random_keys::<$key>(7001, u64::MAX), direction);
            }
        )*};
    }
    check!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f16, bf16, f32, f64);
}

#[test]
fn any_length_and_any_spread_of_keys_sorts() {
    let queue = queue();
    for len in [0, 1, 2, 33, 6144, 6145, 140_001] {
        check_keys_and_indices(&queue, &random_keys::<u32>(len, u64::MAX), Direction::Ascending);
    }
    // Keys that differ in none of their bytes, or in one, two or three.
    for mask in [0, 0x1, 0xff00, 0xff00_00ff, 0x8003_0f00] {
        check_keys_and_indices(&queue, &random_keys::<u32>(70_000, mask), Direction::Descending);
    }
    check_keys_and_indices(&queue, &Vec::from_iter(0..70_000_u32), Direction::Ascending);
    check_keys_and_indices(&queue, &Vec::from_iter(0..70_000_u32), Direction::Descending);
    // In order within each of the host's tiles only.
    check_keys_and_indices(&queue, &Vec::from_iter((0..70_000_u32).map(|k| k % 65_536)), Direction::Ascending);
}

#[test]
fn zeros_and_nans_have_their_places() {
    let keys = Buffer::from_vec(vec![-f32::NAN, 0.0, f32::INFINITY, f32::NAN, -0.0, f32::NEG_INFINITY]);
    let indices = Buffer::zeros(6);
    for (direction, expected) in DIRECTIONS.into_iter().zip([[5, 4, 1, 2, 0, 3], [0, 3, 2, 1, 4, 5]]) {
        run(&queue(), |h| h.argsort(&keys, &indices, direction)).unwrap();
        assert_eq!(contents(&indices), expected);
    }
}

fn check_pairs<V: Element + PartialEq + Debug>(queue: &Queue, value_of: fn(usize) -> V) {
    let len = 20_011;
    let keys = random_keys::<i16>(len, 0x81f3);
    let order = order_of(&keys, Direction::Descending);
    for [keys_stay, values_stay] in [[false, false], [true, false], [false, true], [true, true]] {
        let (x, values) = (Buffer::from_vec(keys.clone()), Buffer::from_iter((0..len).map(value_of)));
        let sorted_keys = if keys_stay { x.clone() } else { Buffer::zeros(len) };
        let sorted_values = if values_stay { values.clone() } else { Buffer::zeros(len) };
        run(queue, |h| h.sort_pairs((&x, &values), (&sorted_keys, &sorted_values), Direction::Descending)).unwrap();
        let case = (std::any::type_name::<V>(), keys_stay, values_stay);
        assert_same(&contents(&sorted_keys), &Vec::from_iter(order.iter().map(|&k| keys[k])), case);
        assert_same(&contents(&sorted_values), &Vec::from_iter(order.iter().copied().map(value_of)), case);
    }
}

#[test]
fn values_of_any_type_move_with_their_keys() {
    let queue = queue();
    check_pairs(&queue, |k| k as f32);
    check_pairs(&queue, |k| (k as u64) << 30);
    check_pairs(&queue, |k| (k % 2 == 0, k as u32));
    check_pairs(&queue, |k| k as u8);
    check_pairs(&queue, |k| [k as f64; 5]);
}

#[test]
fn a_sort_leaves_an_earlier_snapshot_and_the_rest_of_its_buffer_alone() {
    let all = Buffer::from_vec(vec![9_u8, 5, 3, 4, 0]);
    let before = all.read().wait().unwrap();
    let middle = all.slice(1..4).unwrap();
    run(&queue(), |h| h.sort(&middle, &middle, Direction::Ascending)).unwrap();
    assert_eq!(contents(&all), [9, 3, 4, 5, 0]);
    assert_eq!(*before, [9, 5, 3, 4, 0]);
}

#[test]
fn huge_sorts_keep_every_pair() {
    let len = 3_000_017;
    let key_of = |k: u32| k.wrapping_mul(2_654_435_761) >> 12;
    let (keys, tags) = (Buffer::from_iter((0..len).map(key_of)), Buffer::from_iter(0..len));
    run(&queue(), |h| h.sort_pairs((&keys, &tags), (&keys, &tags), Direction::Ascending)).unwrap();
    let pairs = Vec::from_iter(contents(&keys).into_iter().zip(contents(&tags)));
    assert!(pairs.is_sorted_by(|one, other| one < other));
    assert!(pairs.iter().all(|&(key, tag)| tag < len && key == key_of(tag)));
}

fn check_top_k<K: Model>(queue: &Queue, keys: &[K], counts: &[usize]) {
    let order = order_of(keys, Direction::Descending);
    let x = Buffer::from_vec(keys.to_vec());
    for &k in counts {
        let best = Buffer::zeros(k);
        run(queue, |h| h.top_k(&x, &best)).unwrap();
        assert_same(&contents(&best), &order[..k], (std::any::type_name::<K>(), keys.len(), k));
    }
}

#[test]
fn the_top_k_are_the_front_of_the_descending_sort() {
    let queue = queue();
    let best = Buffer::zeros(3);
    run(&queue, |h| h.top_k(&Buffer::from_vec(vec![1, 2, 5, 4, 5]), &best)).unwrap();
    assert_eq!(contents(&best), [2, 4, 3]);

    check_top_k::<f32>(&queue, &[], &[0]);
    check_top_k::<f32>(&queue, &random_keys(70_000, u64::MAX), &[0, 1, 100, 5000, 70_000]);
    check_top_k::<f32>(&queue, &random_keys(70_000, 0x3f80_0703), &[7, 9000]);
    check_top_k::<f32>(&queue, &vec![-2.5; 150_000], &[1, 1000]);
    check_top_k::<i64>(&queue, &random_keys(66_000, 0xf000_0100_0000_0033), &[1, 777]);
    check_top_k::<i8>(&queue, &random_keys(66_000, u64::MAX), &[500]);
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    let queue = queue();
    let ascending = Direction::Ascending;
    let x = Buffer::from_vec(vec![4_usize, 3, 2, 1]);
    let (three, four) = (Buffer::<usize>::zeros(3), Buffer::<usize>::zeros(4));
    let (front, back) = (x.slice(..3).unwrap(), x.slice(1..).unwrap());
    let (invalid, conflict) = (ErrorKind::InvalidArgument, ErrorKind::AccessConflict);
    assert_refused(run(&queue, |h| h.sort(&x, &three, ascending)), invalid, "4 keys needs as many sorted keys, not 3");
    assert_refused(run(&queue, |h| h.argsort(&x, &three, ascending)), invalid, "as many indices, not 3");
    assert_refused(run(&queue, |h| h.sort_pairs((&x, &three), (&x, &four), ascending)), invalid, "as many values");
    assert_refused(run(&queue, |h| h.top_k(&three, &four)), invalid, "cannot take the top 4 of 3 keys");
    assert_refused(run(&queue, |h| h.sort(&front, &back, ascending)), conflict, "input and output");
    assert_refused(run(&queue, |h| h.argsort(&x, &x, ascending)), conflict, "the indices and the keys");
    assert_refused(run(&queue, |h| h.sort_pairs((&x, &x), (&x, &x), ascending)), conflict, "the sorted values");
    assert_refused(run(&queue, |h| h.sort_pairs((&x, &four), (&four, &x), ascending)), conflict, "and the values");
    let counted_by_its_output = Counted::new(&three, &x.slice(..1).unwrap());
    assert_refused(run(&queue, |h| h.sort(&counted_by_its_output, &front, ascending)), conflict, "its count");
    assert_eq!(contents(&x), [4, 3, 2, 1]);
}

#[test]
fn a_sort_after_a_failure_is_skipped() {
    let queue = queue();
    let (x, sorted) = (Buffer::<u32>::zeros(10), Buffer::zeros(10));
    let failing = queue.submit_blocking(|mut h| {
        let x = h.write(&x);
        h.parallel_for(10, (), kernel!(|i| x[i] = 1 / x[i]))
    });
    assert_refused(run(&queue, |h| h.sort(&x, &sorted, Direction::Ascending)), ErrorKind::Fault, "division by zero");
    assert!(failing.unwrap().wait().is_err());
}
