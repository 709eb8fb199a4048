//! Users' own operators.

use std::marker::PhantomData;

use windrow::lang::element::zeroed;
use windrow::{Element, device};

use super::algebra::{Key, Rules, Sensitivity};

/// An associative operator of your own, for [`reduce`](crate::reduce) and [`fold`](crate::fold). Put `#[device]` on the `impl`.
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
