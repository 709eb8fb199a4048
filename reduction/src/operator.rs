//! Users' own operators.

use std::marker::PhantomData;

use windrow::__private::zeroed;
use windrow::{Element, device};

use crate::Reduction;
use crate::algebra::{Rules, Sensitivity};
use crate::property::Unknown;

/// An associative operator of your own, for [`reduce`] and [`fold`]. Put `#[device]` on the `impl`.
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

/// An [`Operator`] with a known identity, for [`fold`].
pub trait Monoid: Operator {
    /// The result of no contributions.
    const IDENTITY: Self::Value;
}

/// The operator of [`reduce`] and [`fold`].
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

    fn lift(input: O::Value) -> (O::Value, bool) {
        (input, true)
    }

    fn join(left: (O::Value, bool), right: (O::Value, bool)) -> (O::Value, bool) {
        if left.1 & right.1 {
            (O::combine(left.0, right.0), true)
        } else if left.1 {
            left
        } else {
            right
        }
    }

    fn from_value(value: O::Value) -> (O::Value, bool) {
        (value, true)
    }

    fn to_value(accumulator: (O::Value, bool)) -> O::Value {
        accumulator.0
    }
}

/// Reduces with an operator that has no identity: the event gives `None` if nothing was contributed.
///
/// [`Reduction::identity`] supplies one.
pub fn reduce<O: Operator>(_operator: O) -> Reduction<Custom<O>, Unknown> {
    const { assert!(size_of::<O>() == 0, "an operator cannot have fields: put its data in the value") };
    Reduction::new(None)
}

/// Reduces with an operator, starting from its known identity.
pub fn fold<O: Monoid>(operator: O) -> Reduction<Custom<O>> {
    reduce(operator).identity(O::IDENTITY)
}
