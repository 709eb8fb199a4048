//! What the tests of this folder share.

use std::fmt::Debug;

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

/// Lengths around every size at which some device changes its way: a thread's, a warp's, a block's and a host tile's.
pub const LENGTHS: [usize; 18] =
    [0, 1, 2, 7, 16, 63, 64, 129, 511, 1024, 1025, 4096, 4099, 6144, 8193, 16_384, 16_385, 70_001];

/// `tree(leaves[..=k])` for each `k`. Both halves of the definition are prefixes too, so this takes n log n steps.
fn prefixes<T: Copy>(leaves: &[Option<T>], combine: &impl Fn(T, T) -> T) -> Vec<Option<T>> {
    if leaves.len() < 2 {
        return leaves.to_vec();
    }
    let (left, right) = leaves.split_at(1 << (leaves.len() - 1).ilog2());
    let mut all = prefixes(left, combine);
    let whole_left = all[left.len() - 1];
    all.extend(prefixes(right, combine).into_iter().map(|prefix| match (whole_left, prefix) {
        (Some(left), Some(right)) => Some(combine(left, right)),
        (left, right) => left.or(right),
    }));
    all
}

/// The manual's scan of one line.
pub fn scan<T: Copy>(leaves: &[Option<T>], start: T, is_exclusive: bool, combine: &impl Fn(T, T) -> T) -> Vec<T> {
    let inclusive = prefixes(leaves, combine).into_iter().map(|tree| tree.map_or(start, |tree| combine(start, tree)));
    is_exclusive.then_some(start).into_iter().chain(inclusive).take(leaves.len()).collect()
}

pub fn add(left: f32, right: f32) -> f32 {
    left + right
}

/// The leaves of a kernel that contributes only what is above -1.
pub fn with_holes(values: &[f32]) -> Vec<Option<f32>> {
    values.iter().map(|&value| (value > -1.0).then_some(value)).collect()
}

pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// Names only the first difference, since the lists are long.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "the lengths differ in {case:?}");
    if let Some(k) = (0..found.len()).find(|&k| found[k] != expected[k]) {
        panic!("element {k} is {:?}, and not {:?}, in {case:?}", found[k], expected[k]);
    }
}

#[track_caller]
pub fn assert_refused<T: Debug>(outcome: Result<T, Error>, kind: ErrorKind, cause: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}

/// Joins runs of neighbouring items, and fails on any two that are no neighbours in order.
pub struct Span;

#[device]
impl Operator for Span {
    type Value = (usize, usize);
    const NAME: &'static str = "span";

    fn combine(left: (usize, usize), right: (usize, usize)) -> (usize, usize) {
        assert!(left.1 == right.0, "these are no neighbours");
        (left.0, right.1)
    }
}
