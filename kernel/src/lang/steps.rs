//! What `for` becomes over anything but a plain `a..b`. Counting steps, not comparing values, avoids overflow.

use windrow_macros::{Element, device};

use super::element::Element;
use super::number::Integer;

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

/// What a `for` can run over besides a range: an array.
#[diagnostic::on_unimplemented(
    message = "a kernel's `for` cannot run over a `{Self}`",
    note = "it takes an array or a range written in place: loop over `0..x.len()`"
)]
pub trait Iterable: Element {
    /// The number of elements.
    const LEN: usize;
}

impl<T: Element, const N: usize> Iterable for [T; N] {
    const LEN: usize = N;
}

/// Returns its argument. It is here for its bound's message.
#[device]
pub fn array<A: Iterable>(array: A) -> A {
    array
}
