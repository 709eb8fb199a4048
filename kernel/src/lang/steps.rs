//! What `for` and iterators are built from, beyond a plain `a..b`. Counting steps, not comparing values, avoids overflow.

use windrow_macros::{Element, device};

use super::element::Element;
use super::number::{Integer, Number};

/// The state of a loop over a range of any integer type, in wrapping 64-bit arithmetic.
#[derive(Clone, Copy, Debug, Element)]
pub struct Steps {
    next: u64,
    stride: u64,
    /// The steps left after the next one.
    left: u64,
    /// Whether there is a next value: the loop's condition.
    pub more: bool,
}

/// The steps of `start..end`, or of `start..=end` if `inclusive`.
#[device]
pub fn range<T: Integer>(start: T, end: T, inclusive: bool) -> Steps {
    let left = end as u64 - start as u64 - (!inclusive) as u64;
    Steps { next: start as u64, stride: 1, left, more: start < end || (inclusive && start == end) }
}

/// Keeps the first value, and every `step`-th after it. A step of zero fails the work-item.
#[device]
pub fn step_by(steps: Steps, step: usize) -> Steps {
    assert!(step != 0, "step_by needs a step above zero");
    Steps { stride: steps.stride * step as u64, left: steps.left / step as u64, ..steps }
}

/// The same values, from the last to the first.
#[device]
pub fn rev(steps: Steps) -> Steps {
    Steps { next: steps.next + steps.stride * steps.left, stride: 0 - steps.stride, ..steps }
}

/// Gives the next value, in the type of `_start`.
#[device]
pub fn advance<T: Integer>(steps: &mut Steps, _start: T) -> T {
    let value = steps.next as T;
    *steps = Steps { next: steps.next + steps.stride, left: steps.left - 1, more: steps.left != 0, ..*steps };
    value
}

/// The number of values in `start..end`, or in `start..=end` if `inclusive`, or `usize::MAX` if there are more.
#[device]
pub fn count<T: Integer>(start: T, end: T, inclusive: bool) -> usize {
    if start <= end { (end as usize - start as usize).saturating_add(inclusive as usize) } else { 0 }
}

/// The value so many steps after `start`.
#[device]
pub fn nth<T: Integer>(start: T, steps: usize) -> T {
    start + steps as T
}

/// How many of `len` values `step_by` keeps. A step of zero fails the work-item.
#[device]
pub fn stepped(len: usize, step: usize) -> usize {
    assert!(step != 0, "step_by needs a step above zero");
    len.div_ceil(step)
}

/// How many `windows` of this size `len` values have. A size of zero fails the work-item.
#[device]
pub fn windows(len: usize, size: usize) -> usize {
    assert!(size != 0, "window size must be non-zero");
    len.saturating_sub(size - 1)
}

/// How many `chunks` of this size `len` values have, with a shorter one unless `are_exact`. Zero fails the work-item.
#[device]
pub fn chunks(len: usize, size: usize, are_exact: bool) -> usize {
    assert!(size != 0, "chunk size must be non-zero");
    if are_exact { len / size } else { len.div_ceil(size) }
}

/// What an iterator's `sum` and `product` work on.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take the sum or the product of `{Self}`",
    note = "write `.fold(zero, |total, x| total + x)`"
)]
pub trait Summable: Element {
    /// The sum of nothing. For a float it is -0, as in Rust.
    const EMPTY_SUM: Self;
    /// The product of nothing.
    const EMPTY_PRODUCT: Self;
}

#[diagnostic::do_not_recommend]
impl<T: Number> Summable for T {
    const EMPTY_SUM: Self = T::ADDS_NOTHING;
    const EMPTY_PRODUCT: Self = T::ONE;
}

/// `start..end` as an index.
#[derive(Clone, Copy, Debug, Element)]
pub struct Span {
    /// The first position.
    pub start: usize,
    /// The one after the last.
    pub end: usize,
}

/// `start..` as an index.
#[derive(Clone, Copy, Debug, Element)]
pub struct SpanFrom {
    /// The first position.
    pub start: usize,
}
