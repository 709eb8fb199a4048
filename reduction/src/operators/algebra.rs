//! What every operator provides.

use windrow::ir::AtomicOperation;
use windrow::{Element, device};

/// The operator of a [`Reduction`](crate::Reduction), as a type. The trait is sealed: implement [`Operator`](crate::Operator) instead.
///
/// `A::Input` is the type of a contribution, and `A::Value` that of the result.
pub trait Algebra: Rules {}

impl<A: Rules> Algebra for A {}

/// An operator that a reducer can be given a contribution to with this symbol, as in `total += x`.
#[diagnostic::on_unimplemented(
    message = "this reduction's operator is not {SYMBOL}",
    note = "write `.combine(value)`; `+=` is for a sum or a count, `*=` for a product, and `&=`, `|=` and `^=` for the bit operators"
)]
pub trait Written<const SYMBOL: char> {}

/// How far an operator's result depends on the order of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensitivity {
    None,
    /// It commutes, but regrouping may change the last bits.
    Rounding,
    /// It does not commute.
    Order,
}

/// Does for a device function what a [`Seal`](windrow::seal::Seal) does for others, since those take only elements:
/// users can name no type that has this bound.
pub trait Key: 'static {}

/// The one [`Key`].
#[derive(Debug)]
pub enum Inside {}

impl Key for Inside {}

#[device]
pub trait Rules: Send + Sync + 'static {
    type Input: Element;
    type Accumulator: Element;
    /// What the event or the target buffer gets. If it is the accumulator's type, the two convert unchanged.
    type Value: Element;

    /// Stored in serialised partials, and so fixed for ever.
    const NAME: &'static str;
    /// Leaves every bit of the other operand as it is, on either side, and so stands for a hole.
    const NEUTRAL: Self::Accumulator;
    const SENSITIVITY: Sensitivity;
    /// Whether this is a plain sum of `f32` or `f64` accumulators, which can be made exact.
    const IS_FLOAT_SUM: bool = false;
    const ATOMIC: Option<AtomicOperation> = None;
    /// Recognises the result of no contributions, where that is given as `None`.
    const IS_EMPTY: fn(&Self::Accumulator) -> bool = |_| false;

    fn lift<K: Key>(input: Self::Input) -> Self::Accumulator;
    fn join<K: Key>(left: Self::Accumulator, right: Self::Accumulator) -> Self::Accumulator;
    fn from_value<K: Key>(value: Self::Value) -> Self::Accumulator;
    fn to_value<K: Key>(accumulator: Self::Accumulator) -> Self::Value;
}

#[inline(always)]
pub fn lift<A: Rules>(input: A::Input) -> A::Accumulator {
    A::lift::<Inside>(input)
}

#[inline(always)]
pub fn join<A: Rules>(left: A::Accumulator, right: A::Accumulator) -> A::Accumulator {
    A::join::<Inside>(left, right)
}

#[inline(always)]
pub fn from_value<A: Rules>(value: A::Value) -> A::Accumulator {
    A::from_value::<Inside>(value)
}

#[inline(always)]
pub fn to_value<A: Rules>(accumulator: A::Accumulator) -> A::Value {
    A::to_value::<Inside>(accumulator)
}

/// Defines an operator whose accumulator is also its value.
macro_rules! algebra {
    ($(#[$doc:meta])* $name:ident<$($parameter:ident: $bound:path)?> $text:expr, $input:ty => $value:ty {
        $(const $constant:ident: $constant_type:ty = $constant_value:expr;)*
        lift |$lifted:ident| $lift:expr,
        join |$left:ident, $right:ident| $join:expr,
    }) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name$(<$parameter>)?(std::marker::PhantomData<($($parameter,)?)>);

        #[windrow::device]
        impl$(<$parameter: $bound>)? Rules for $name$(<$parameter>)? {
            type Input = $input;
            type Accumulator = $value;
            type Value = $value;

            const NAME: &'static str = $text;
            $(const $constant: $constant_type = $constant_value;)*

            fn lift<K: Key>($lifted: $input) -> $value { $lift }
            fn join<K: Key>($left: $value, $right: $value) -> $value { $join }
            fn from_value<K: Key>(value: $value) -> $value { value }
            fn to_value<K: Key>(accumulator: $value) -> $value { accumulator }
        }
    };
}
pub(crate) use algebra;
