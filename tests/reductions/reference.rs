//! What the tests share: inputs, an operator that does not commute, and references that use nothing of Windrow's.

use std::fmt::Debug;

use windrow::prelude::*;

use crate::common::{contents, queue, tree};

/// The device under test, and then the host with 1, 2 and 7 threads.
pub fn queues() -> Vec<Queue> {
    let pools = [1, 2, 7].map(|threads| Queue::new(Device::host_with_threads(threads).unwrap()));
    [queue()].into_iter().chain(pools).collect()
}

pub fn random_u32(seed: u64, len: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u32(1..)).collect()
}

/// The map `x -> scale * x + shift`. Composing is exactly associative, and any swap or loss of an operand shows.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Affine {
    pub scale: u32,
    pub shift: u32,
}

#[device]
impl Affine {
    pub fn of(key: u32) -> Self {
        Self { scale: key | 1, shift: key >> 7 }
    }
}

pub fn compose(first: Affine, next: Affine) -> Affine {
    let shift = first.shift.wrapping_mul(next.scale).wrapping_add(next.shift);
    Affine { scale: first.scale.wrapping_mul(next.scale), shift }
}

pub struct Compose;

#[device]
impl Operator for Compose {
    type Value = Affine;
    const NAME: &'static str = "compose";

    fn combine(first: Affine, next: Affine) -> Affine {
        Affine { scale: first.scale * next.scale, shift: first.shift * next.scale + next.shift }
    }
}

impl Monoid for Compose {
    const IDENTITY: Affine = Affine { scale: 1, shift: 0 };
}

pub fn add(a: f32, b: f32) -> f32 {
    a + b
}

/// `start ⊕ tree(leaves)`.
pub fn after<T: Copy>(start: T, leaves: impl IntoIterator<Item = Option<T>>, combine: impl Fn(T, T) -> T) -> T {
    tree(&Vec::from_iter(leaves), &combine).map_or(start, |total| combine(start, total))
}

pub fn tree_sum(start: f32, values: &[f32]) -> f32 {
    after(start, values.iter().copied().map(Some), add)
}

const FIXED_ONE: f32 = (1_u64 << 40) as f32;

/// A value of `random_f32`, or a small multiple of one, as an exact fixed-point number.
pub fn fixed(value: f32) -> i128 {
    (value * FIXED_ONE) as i128
}

/// The nearest float: Rust's conversion rounds correctly, and the scaling is exact.
pub fn unfixed(total: i128) -> f32 {
    total as f32 / FIXED_ONE
}

pub fn exact_sum(start: f32, values: impl IntoIterator<Item = f32>) -> f32 {
    unfixed(fixed(start) + values.into_iter().map(fixed).sum::<i128>())
}

/// The row-major positions of the items of each line along an axis.
pub fn lines(shape: &[usize], axis: usize) -> Vec<Vec<usize>> {
    let (outer, inner): (usize, usize) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
    let line = |k: usize| (0..shape[axis]).map(|at| (k / inner * shape[axis] + at) * inner + k % inner).collect();
    (0..outer * inner).map(line).collect()
}

/// Tells -0 from +0, and takes every NaN as the same.
#[track_caller]
pub fn assert_same<T: Debug>(actual: T, expected: T, case: impl Debug) {
    assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{case:?}");
}

#[track_caller]
pub fn assert_holds<T: Element + PartialEq + Debug>(
    buffer: &Buffer<T>,
    expected: impl IntoIterator<Item = T>,
    case: impl Debug,
) {
    let actual = contents(buffer);
    let expected = Vec::from_iter(expected);
    assert_eq!(actual.len(), expected.len(), "{case:?}");
    for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert_eq!(actual, expected, "element {index} of {} in {case:?}", buffer.len());
    }
}

/// Checks that a partial's byte form ends with the largest aligned subtrees over the leaves from `offset` on.
#[track_caller]
fn assert_roots<T: Copy>(
    bytes: &[u8],
    mut offset: usize,
    mut leaves: &[Option<T>],
    combine: impl Fn(T, T) -> T,
    encode: impl Fn(Option<T>) -> Vec<u8>,
    case: impl Debug,
) {
    let mut expected = Vec::new();
    if !leaves.is_empty() {
        expected.extend([offset, offset + leaves.len()].map(usize::to_le_bytes).concat());
    }
    while !leaves.is_empty() {
        let len = (0..48).map(|level| 1 << level).rfind(|&len| len <= leaves.len() && offset.is_multiple_of(len));
        let (block, rest) = leaves.split_at(len.unwrap());
        expected.extend(encode(tree(block, &combine)));
        offset += block.len();
        leaves = rest;
    }
    let content = &bytes[..bytes.len() - 4];
    assert_eq!(content[content.len().saturating_sub(expected.len())..], expected, "{case:?}");
}

#[track_caller]
pub fn assert_sum_roots(bytes: &[u8], offset: usize, leaves: &[Option<f32>], case: impl Debug) {
    assert_roots(bytes, offset, leaves, add, |root| root.unwrap_or(-0.0).to_le_bytes().to_vec(), case);
}

#[track_caller]
pub fn assert_compose_roots(bytes: &[u8], offset: usize, leaves: &[Option<Affine>], case: impl Debug) {
    let encode = |root: Option<Affine>| match root {
        Some(Affine { scale, shift }) => [&scale.to_le_bytes()[..], &shift.to_le_bytes(), &[1]].concat(),
        None => vec![0; 9],
    };
    assert_roots(bytes, offset, leaves, compose, encode, case);
}
