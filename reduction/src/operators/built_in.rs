//! The built-in operators.

use windrow::ir::AtomicOperation::{self, Add, And, Or, Xor};
use windrow::lang::number::{Arithmetic, Bits};
use windrow::library::components::{Components, Separable, splat};
use windrow::{Element, Float, Number, bf16, device, f16};

use super::algebra::{Key, Rules, Sensitivity, Written, algebra};

/// A sum of floats, which `exact` applies to.
#[diagnostic::on_unimplemented(
    message = "only a sum of floats can be made exact",
    note = "integer sums are exact already; of an array or a complex number, sum each component by itself"
)]
pub trait FloatSum: Rules {}

impl<T: Float> FloatSum for Sum<T> {}
impl<T: Widen<Wide: Float>> FloatSum for SumWide<T> {}

impl<T> Written<'+'> for Sum<T> {}
impl<T> Written<'+'> for SumWide<T> {}
impl Written<'+'> for Count {}
impl<T> Written<'*'> for Product<T> {}
impl<T> Written<'&'> for BitAnd<T> {}
impl<T> Written<'|'> for BitOr<T> {}
impl<T> Written<'^'> for BitXor<T> {}

const fn rounds<T: Number>() -> Sensitivity {
    if T::IS_FLOAT { Sensitivity::Rounding } else { Sensitivity::None }
}

/// The one instruction, which only a scalar has.
const fn atomic<T: Components>(operation: AtomicOperation) -> Option<AtomicOperation> {
    if T::IS_SCALAR { Some(operation) } else { None }
}

/// Defines operators that join each component with its like.
macro_rules! by_components {
    ($(
        $function:ident $name:ident<$whole:ident of $bound:ident> = $neutral:expr, $sensitivity:expr, $atomic:expr,
        $(sums floats if $is_float_sum:expr,)? |$a:ident, $b:ident| $join:expr;
    )*) => {$(
        algebra! {
            #[doc = concat!("The operator of [`", stringify!($function), "`](crate::", stringify!($function), ").")]
            $name<T: $whole<Component: $bound>> stringify!($function), T => T {
                const NEUTRAL: T = splat($neutral);
                const SENSITIVITY: Sensitivity = $sensitivity;
                const ATOMIC: Option<AtomicOperation> = $atomic;
                $(const IS_FLOAT_SUM: bool = $is_float_sum;)?
                lift |input| input,
                join |left, right| <T as Components>::joined_by_components(left, right, |$a, $b| $join),
            }
        }
    )*};
}

type C<T> = <T as Components>::Component;

by_components! {
    sum Sum<Components of Number> = C::<T>::ADDS_NOTHING, rounds::<C<T>>(), atomic::<T>(Add),
        sums floats if T::IS_SCALAR && C::<T>::IS_FLOAT, |a, b| a + b;
    product Product<Separable of Number> = C::<T>::ONE, rounds::<C<T>>(), None, |a, b| a * b;
    min Min<Separable of Number> = C::<T>::HIGHEST, Sensitivity::None, atomic::<T>(AtomicOperation::Min), |a, b| a.minimum(b);
    max Max<Separable of Number> = C::<T>::LOWEST, Sensitivity::None, atomic::<T>(AtomicOperation::Max), |a, b| a.maximum(b);
    nan_min NanMin<Separable of Float> = C::<T>::NAN, Sensitivity::None, None, |a, b| a.min(b);
    nan_max NanMax<Separable of Float> = C::<T>::NAN, Sensitivity::None, None, |a, b| a.max(b);
    bit_and BitAnd<Separable of Bits> = C::<T>::ALL_BITS, Sensitivity::None, atomic::<T>(And), |a, b| a & b;
    bit_or BitOr<Separable of Bits> = C::<T>::NO_BITS, Sensitivity::None, atomic::<T>(Or), |a, b| a | b;
    bit_xor BitXor<Separable of Bits> = C::<T>::NO_BITS, Sensitivity::None, atomic::<T>(Xor), |a, b| a ^ b;
}

algebra! {
    /// The operator of [`count`](crate::count).
    Count<> "count", bool => u64 {
        const NEUTRAL: u64 = 0;
        const SENSITIVITY: Sensitivity = Sensitivity::None;
        const ATOMIC: Option<AtomicOperation> = Some(Add);
        lift |input| input as u64,
        join |a, b| a + b,
    }
}

/// A type that [`sum_wide`](crate::sum_wide) can sum. The trait is sealed.
pub trait Widen: Widening<Self::Wide> {
    /// `f32` for `f16` and `bf16`, `f64` for `f32`, and 64 bits for smaller integers.
    type Wide: Number;
}

#[device]
pub trait Widening<Wide: Element>: Element {
    fn widened<K: Key>(narrow: Self) -> Wide;
}

macro_rules! widen {
    ($($($narrow:ty),* => $wide:ty, |$x:ident| $convert:expr;)*) => {$($(
        impl Widen for $narrow {
            type Wide = $wide;
        }

        #[device]
        impl Widening<$wide> for $narrow {
            fn widened<K: Key>($x: Self) -> $wide { $convert }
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
    /// The operator of [`sum_wide`](crate::sum_wide).
    SumWide<T: Widen> "sum", T => T::Wide {
        const NEUTRAL: T::Wide = Sum::<T::Wide>::NEUTRAL;
        const SENSITIVITY: Sensitivity = Sum::<T::Wide>::SENSITIVITY;
        const IS_FLOAT_SUM: bool = Sum::<T::Wide>::IS_FLOAT_SUM;
        const ATOMIC: Option<AtomicOperation> = Some(Add);
        lift |input| <T as Widening<T::Wide>>::widened::<K>(input),
        join |a, b| a + b,
    }
}

/// Keeps `a` unless `b` is better, is NaN where `a` is not, or ties at a lower index.
#[device]
fn choose<T: Number>(a: (T, usize), b: (T, usize), a_is_better: bool, b_is_better: bool) -> (T, usize) {
    let a_is_nan = a.0 != a.0;
    let b_is_nan = b.0 != b.0;
    let a_wins = a_is_better | a_is_nan & !b_is_nan;
    let b_wins = b_is_better | b_is_nan & !a_is_nan;
    if b_wins | !a_wins & (b.1 < a.1) { b } else { a }
}

macro_rules! locating {
    ($($name:ident $text:literal, $worst:ident, $better:tt;)*) => {$(
        algebra! {
            #[doc = concat!("The operator of [`", $text, "`](crate::", $text, ").")]
            $name<T: Number> $text, (T, usize) => (T, usize) {
                const NEUTRAL: (T, usize) = (T::$worst, usize::MAX);
                const SENSITIVITY: Sensitivity = Sensitivity::None;
                const IS_EMPTY: fn(&(T, usize)) -> bool = |best| *best == Self::NEUTRAL;
                lift |input| input,
                join |a, b| choose(a, b, a.0 $better b.0, b.0 $better a.0),
            }
        }
    )*};
}

locating! {
    ArgMin "argmin", HIGHEST, <;
    ArgMax "argmax", LOWEST, >;
}
