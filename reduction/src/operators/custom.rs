//! Users' own operators.

use std::marker::PhantomData;

use windrow::lang::element::zeroed;
use windrow::{Element, device};

use super::algebra::{Key, Rules, Sensitivity};

/// An associative operator of your own, for [`reduce`](crate::reduce) and [`fold`](crate::fold).
///
/// Put `#[device]` on the `impl`. The operator need not commute:
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// /// Writes numbers one after the other. Each comes with 10 to the power of its length.
/// struct Digits;
///
/// #[device]
/// impl Operator for Digits {
///     type Value = (u64, u64);
///     const NAME: &'static str = "digits";
///
///     fn combine(left: (u64, u64), right: (u64, u64)) -> (u64, u64) {
///         (left.0 * right.1 + right.0, left.1 * right.1)
///     }
/// }
///
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(1..6, reduce(Digits), kernel!(|i, number| number.combine((i as u64, 10))))
/// })?;
/// assert_eq!(event.wait()?, Some((12_345, 100_000)));
/// # Ok::<(), windrow::Error>(())
/// ```
#[device]
pub trait Operator: Send + Sync + 'static {
    /// What is combined: at most 512 bytes.
    type Value: Element;

    /// Names the operator in serialised partials, so that those of another are refused. Change it with the meaning.
    const NAME: &'static str;

    /// Whether `combine(a, b)` equals `combine(b, a)`. If not, the deterministic order is always used.
    const COMMUTATIVE: bool = false;

    /// `left` stands for earlier work-items than `right`.
    fn combine(left: Self::Value, right: Self::Value) -> Self::Value;
}

/// An [`Operator`] with a known identity, for [`fold`](crate::fold).
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// struct SaturatingSum;
///
/// #[device]
/// impl Operator for SaturatingSum {
///     type Value = u8;
///     const NAME: &'static str = "saturating sum";
///     const COMMUTATIVE: bool = true;
///
///     fn combine(left: u8, right: u8) -> u8 {
///         left.saturating_add(right)
///     }
/// }
///
/// impl Monoid for SaturatingSum {
///     const IDENTITY: u8 = 0;
/// }
///
/// let event = queue.submit_blocking(|h| h.parallel_for(1000, fold(SaturatingSum), kernel!(|_, s| s.combine(1))))?;
/// assert_eq!(event.wait()?, 255);
/// # Ok::<(), windrow::Error>(())
/// ```
pub trait Monoid: Operator {
    /// The result of no contributions.
    const IDENTITY: Self::Value;
}

/// The operator of [`reduce`](crate::reduce) and [`fold`](crate::fold).
#[derive(Debug)]
pub struct Custom<O>(PhantomData<O>);

// The flag says whether there is a value. A user's identity need not keep every bit, so it cannot stand for a hole.
#[device]
impl<O: Operator> Rules for Custom<O> {
    type Input = O::Value;
    type Accumulator = (O::Value, bool);
    type Value = O::Value;

    const NAME: &'static str = O::NAME;
    const NEUTRAL: (O::Value, bool) = (zeroed(), false);
    const SENSITIVITY: Sensitivity = if O::COMMUTATIVE { Sensitivity::Rounding } else { Sensitivity::Order };
    const IS_EMPTY: fn(&(O::Value, bool)) -> bool = |(_, present)| !present;

    fn lift<K: Key>(input: O::Value) -> (O::Value, bool) {
        (input, true)
    }

    fn join<K: Key>(left: (O::Value, bool), right: (O::Value, bool)) -> (O::Value, bool) {
        if left.1 & right.1 {
            (O::combine(left.0, right.0), true)
        } else if left.1 {
            left
        } else {
            right
        }
    }

    fn from_value<K: Key>(value: O::Value) -> (O::Value, bool) {
        (value, true)
    }

    fn to_value<K: Key>(accumulator: (O::Value, bool)) -> O::Value {
        accumulator.0
    }
}
