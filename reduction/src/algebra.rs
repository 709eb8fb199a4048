//! The built-in operators, each written once in the kernel language.

use windrow::__private::Bits;
use windrow::ir::AtomicOperation;
use windrow::{Element, Float, Integer, Number, bf16, device, f16};

use crate::Reduction;
use crate::property::Optional;

/// The operator of a [`Reduction`], as a type. The trait is sealed: implement [`Operator`](crate::Operator) instead.
///
/// `A::Input` is the type of a contribution, and `A::Value` that of the result.
pub trait Algebra: Rules {}

impl<A: Rules> Algebra for A {}

/// How far an operator's result depends on the order of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensitivity {
    None,
    /// It commutes, but regrouping may change the last bits.
    Rounding,
    /// It does not commute.
    Order,
}

#[device]
pub trait Rules: Send + Sync + 'static {
    type Input: Element;
    type Accumulator: Element;
    /// What the event or the target buffer gets.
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

    fn lift(input: Self::Input) -> Self::Accumulator;
    fn join(left: Self::Accumulator, right: Self::Accumulator) -> Self::Accumulator;
    fn from_value(value: Self::Value) -> Self::Accumulator;
    fn to_value(accumulator: Self::Accumulator) -> Self::Value;
}

/// A sum of floats, which `exact` applies to.
#[diagnostic::on_unimplemented(
    message = "only a sum of floats can be made exact",
    note = "integer sums are exact already"
)]
pub trait FloatSum: Rules {}

impl<T: Float> FloatSum for Sum<T> {}
impl<T: Widen<Wide: Float>> FloatSum for SumWide<T> {}

const fn rounds<T: Number>() -> Sensitivity {
    if T::IS_FLOAT { Sensitivity::Rounding } else { Sensitivity::None }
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

            fn lift($lifted: $input) -> $value { $lift }
            fn join($left: $value, $right: $value) -> $value { $join }
            fn from_value(value: $value) -> $value { value }
            fn to_value(accumulator: $value) -> $value { accumulator }
        }
    };
}
pub(crate) use algebra;

/// Defines an exactly commutative operator on one type, whose identity is neutral, and the function that starts it.
macro_rules! simple {
    ($($(#[$doc:meta])* $function:ident $name:ident<$bound:path, $public:path> = $neutral:expr, $atomic:expr, |$a:ident, $b:ident| $join:expr;)*) => {$(
        algebra! {
            #[doc = concat!("The operator of [`", stringify!($function), "`].")]
            $name<T: $bound> stringify!($function), T => T {
                const NEUTRAL: T = $neutral;
                const SENSITIVITY: Sensitivity = Sensitivity::None;
                const ATOMIC: Option<AtomicOperation> = $atomic;
                lift |input| input,
                join |$a, $b| $join,
            }
        }

        $(#[$doc])*
        pub fn $function<T: $public>() -> Reduction<$name<T>> {
            Reduction::new(Some($neutral))
        }
    )*};
}

simple! {
    /// The least contribution. Floats propagate NaN and order -0 below +0; their identity is infinity.
    min Min<Number, Number> = T::HIGHEST, Some(AtomicOperation::Min), |a, b| a.minimum(b);
    /// The greatest contribution. Floats propagate NaN and order -0 below +0; their identity is negative infinity.
    max Max<Number, Number> = T::LOWEST, Some(AtomicOperation::Max), |a, b| a.maximum(b);
    /// The least contribution that is not NaN, or NaN if there is none.
    nan_min NanMin<Float, Float> = T::NAN, None, |a, b| a.min(b);
    /// The greatest contribution that is not NaN, or NaN if there is none.
    nan_max NanMax<Float, Float> = T::NAN, None, |a, b| a.max(b);
    /// The bitwise AND of the contributions.
    bit_and BitAnd<Bits, Integer> = T::ALL_BITS, Some(AtomicOperation::And), |a, b| a & b;
    /// The bitwise OR of the contributions.
    bit_or BitOr<Bits, Integer> = T::NO_BITS, Some(AtomicOperation::Or), |a, b| a | b;
    /// The bitwise exclusive OR of the contributions.
    bit_xor BitXor<Bits, Integer> = T::NO_BITS, Some(AtomicOperation::Xor), |a, b| a ^ b;
}

/// Whether every contribution is `true`: SYCL's `logical_and`.
pub fn all() -> Reduction<BitAnd<bool>> {
    Reduction::new(Some(true))
}

/// Whether any contribution is `true`: SYCL's `logical_or`.
pub fn any() -> Reduction<BitOr<bool>> {
    Reduction::new(Some(false))
}

algebra! {
    /// The operator of [`sum`].
    Sum<T: Number> "sum", T => T {
        const NEUTRAL: T = T::ADDS_NOTHING;
        const SENSITIVITY: Sensitivity = rounds::<T>();
        const IS_FLOAT_SUM: bool = T::IS_FLOAT;
        const ATOMIC: Option<AtomicOperation> = Some(AtomicOperation::Add);
        lift |input| input,
        join |a, b| a + b,
    }
}

/// The sum of the contributions. Integers wrap.
pub fn sum<T: Number>() -> Reduction<Sum<T>> {
    Reduction::new(Some(T::ZERO))
}

algebra! {
    /// The operator of [`product`].
    Product<T: Number> "product", T => T {
        const NEUTRAL: T = T::ONE;
        const SENSITIVITY: Sensitivity = rounds::<T>();
        lift |input| input,
        join |a, b| a * b,
    }
}

/// The product of the contributions. Integers wrap.
pub fn product<T: Number>() -> Reduction<Product<T>> {
    Reduction::new(Some(T::ONE))
}

algebra! {
    /// The operator of [`count`].
    Count<> "count", bool => u64 {
        const NEUTRAL: u64 = 0;
        const SENSITIVITY: Sensitivity = Sensitivity::None;
        const ATOMIC: Option<AtomicOperation> = Some(AtomicOperation::Add);
        lift |input| input as u64,
        join |a, b| a + b,
    }
}

/// How many contributions are `true`.
pub fn count() -> Reduction<Count> {
    Reduction::new(Some(0))
}

/// A type that [`sum_wide`] can sum. The trait is sealed.
pub trait Widen: Widening<Self::Wide> {
    /// `f32` for `f16` and `bf16`, `f64` for `f32`, and 64 bits for smaller integers.
    type Wide: Number;
}

#[device]
pub trait Widening<Wide: Element>: Element {
    fn widened(narrow: Self) -> Wide;
}

macro_rules! widen {
    ($($($narrow:ty),* => $wide:ty, |$x:ident| $convert:expr;)*) => {$($(
        impl Widen for $narrow {
            type Wide = $wide;
        }

        #[device]
        impl Widening<$wide> for $narrow {
            fn widened($x: Self) -> $wide { $convert }
        }
    )*)*};
}

widen! {
    f16, bf16 => f32, |x| x.to_f32();
    f32 => f64, |x| x as f64;
    i8, i16, i32 => i64, |x| x as i64;
    u8, u16, u32 => u64, |x| x as u64;
}

algebra! {
    /// The operator of [`sum_wide`].
    SumWide<T: Widen> "sum", T => T::Wide {
        const NEUTRAL: T::Wide = Sum::<T::Wide>::NEUTRAL;
        const SENSITIVITY: Sensitivity = Sum::<T::Wide>::SENSITIVITY;
        const IS_FLOAT_SUM: bool = Sum::<T::Wide>::IS_FLOAT_SUM;
        const ATOMIC: Option<AtomicOperation> = Some(AtomicOperation::Add);
        lift |input| <T as Widening<T::Wide>>::widened(input),
        join |a, b| a + b,
    }
}

/// The sum of the contributions in a wider type: see [`Widen`].
pub fn sum_wide<T: Widen>() -> Reduction<SumWide<T>> {
    Reduction::new(Some(T::Wide::ZERO))
}

/// Keeps `a` unless `b` is better, is NaN where `a` is not, or ties at a lower index.
#[device]
fn choose<T: Number>(a: (T, usize), b: (T, usize), a_is_better: bool, b_is_better: bool) -> (T, usize) {
    let (a_is_nan, b_is_nan) = (a.0 != a.0, b.0 != b.0);
    let (a_wins, b_wins) = (a_is_better | a_is_nan & !b_is_nan, b_is_better | b_is_nan & !a_is_nan);
    if b_wins | !a_wins & (b.1 < a.1) { b } else { a }
}

macro_rules! locating {
    ($($function:ident $name:ident $text:literal $adjective:literal, $worst:ident, $better:tt;)*) => {$(
        algebra! {
            #[doc = concat!("The operator of [`", $text, "`].")]
            $name<T: Number> $text, (T, usize) => (T, usize) {
                const NEUTRAL: (T, usize) = (T::$worst, usize::MAX);
                const SENSITIVITY: Sensitivity = Sensitivity::None;
                const IS_EMPTY: fn(&(T, usize)) -> bool = |best| *best == Self::NEUTRAL;
                lift |input| input,
                join |a, b| choose(a, b, a.0 $better b.0, b.0 $better a.0),
            }
        }

        #[doc = concat!("The ", $adjective, " value with its index, from contributions `(value, index)`.")]
        ///
        /// Ties go to the lowest index, and the first NaN wins, as in NumPy. Without contributions the event gives
        /// `None`, and a buffer that was initialised to the identity gets the index `usize::MAX`. Any other buffer's
        /// old value competes, even the `(0, 0)` of `Buffer::zeros`.
        pub fn $function<T: Number>() -> Reduction<$name<T>, Optional> {
            Reduction::new(Some($name::NEUTRAL))
        }
    )*};
}

locating! {
    argmin ArgMin "argmin" "least", HIGHEST, <;
    argmax ArgMax "argmax" "greatest", LOWEST, >;
}
