//! The number types, and what their operators do on the host.

use std::fmt::{Debug, Display};

use super::element::Element;
use super::fault::raise;
use super::methods::{FloatMethods, IntegerMethods, NumberMethods};
use crate::ir::{Check, Origin};
use crate::seal::{SEAL, Seal};

/// An integer of up to 64 bits, `f32` or `f64`: the bound for kernels that are generic over their element type.
///
/// A literal cannot have a generic type: write `T::ONE`, or `2.5 as T`. The trait is sealed.
///
/// ```
/// # use windrow::prelude::*;
/// fn dot<T: Number>(queue: &Queue, x: &Buffer<T>, y: &Buffer<T>) -> Result<T, windrow::Error> {
///     let event = queue.submit_blocking(|mut h| {
///         let (x, y) = (h.read(x), h.read(y));
///         h.parallel_for(x.len(), sum::<T>(), kernel!(|i, total| total.combine(x[i] * y[i])))
///     })?;
///     event.wait()
/// }
///
/// # let queue = Queue::new(Device::best()?);
/// let (whole, real) = (Buffer::from_vec(vec![3_i32, 4]), Buffer::from_vec(vec![0.5_f64, 2.0]));
/// assert_eq!(dot(&queue, &whole, &whole)?, 25);
/// assert_eq!(dot(&queue, &real, &real)?, 4.25);
/// # Ok::<(), windrow::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a kernel has no arithmetic on `{Self}`",
    label = "not an integer, `f32` or `f64`",
    note = "widen `f16` and `bf16` with `.to_f32()`, dereference a reference with `*`, and give a struct a method in a `#[device] impl`"
)]
pub trait Number: Arithmetic + NumberMethods + Default + Debug + Display {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least value: `MIN`, or negative infinity.
    const LOWEST: Self;
    /// The greatest value: `MAX`, or infinity.
    const HIGHEST: Self;
}

/// A signed or unsigned integer of up to 64 bits. The trait is sealed.
///
/// ```
/// # use windrow::prelude::*;
/// #[device]
/// fn gcd<T: Integer>(mut a: T, mut b: T) -> T {
///     while b != T::ZERO {
///         (a, b) = (b, a % b);
///     }
///     a
/// }
///
/// assert_eq!(gcd(12_u8, 18), 6);
/// assert_eq!(gcd(35_i64, 14), 7);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer", note = "convert it with `as`")]
pub trait Integer: Number + Bits + Shifts + IntegerMethods + Ord {
    /// The high half of the product at twice the width.
    #[must_use]
    fn mul_high(self, other: Self) -> Self;
}

/// `f32` or `f64`. The trait is sealed.
///
/// ```
/// # use windrow::prelude::*;
/// #[device]
/// fn logistic<T: Float>(x: T) -> T {
///     T::ONE / (T::ONE + (-x).exp())
/// }
///
/// assert_eq!(logistic(0.0_f32), 0.5);
/// assert_eq!(logistic(f64::INFINITY), 1.0);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not `f32` or `f64`", note = "convert it with `as`")]
pub trait Float: Number + Negatable + FloatMethods + Fenceable {
    /// Not a number.
    const NAN: Self;
    /// Positive infinity.
    const INFINITY: Self;
}

/// What a kernel can compare and cast: a number or a `bool`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare or cast `{Self}`",
    note = "compare numbers or `bool`s, field by field; widen `f16` and `bf16` with `.to_f32()`"
)]
pub trait Primitive: Element + PartialOrd {
    /// `self as T`. It goes through the `of_` function that loses nothing of this type.
    fn convert<T: Arithmetic>(self, _: Seal) -> T;
}

/// A number's operators on the host, which are the same in every build profile.
pub trait Arithmetic: Primitive {
    /// Whether it is `f32` or `f64`.
    const IS_FLOAT: bool;
    /// Whether it has negative values, as floats do.
    const IS_SIGNED: bool;
    /// Adding it changes no bit: `-0.0` for a float.
    const ADDS_NOTHING: Self;

    /// `value as Self`, for a cast from any signed integer.
    fn of_i64(value: i64, _: Seal) -> Self;
    /// `value as Self`, for a cast from any unsigned integer or a `bool`.
    fn of_u64(value: u64, _: Seal) -> Self;
    /// `value as Self`. An integer saturates, and is 0 for a NaN.
    fn of_f32(value: f32, _: Seal) -> Self;
    /// `value as Self`. An integer saturates, and is 0 for a NaN.
    fn of_f64(value: f64, _: Seal) -> Self;
    /// `+`. An integer wraps.
    fn plus(self, other: Self, _: Seal) -> Self;
    /// `-`. An integer wraps.
    fn minus(self, other: Self, _: Seal) -> Self;
    /// `*`. An integer wraps.
    fn times(self, other: Self, _: Seal) -> Self;
    /// `/`. An integer wraps, and a zero integer divisor stops the work-item.
    fn over(self, other: Self, _: Seal) -> Self;
    /// `%`, with the sign of `self`. A zero integer divisor stops the work-item.
    fn modulo(self, other: Self, _: Seal) -> Self;
    /// `-self`. An integer wraps, signed or not.
    fn negated(self, _: Seal) -> Self;
}

/// What a kernel may write `-` before: a signed integer or a float.
#[diagnostic::on_unimplemented(message = "`{Self}` has no negative values", note = "write `x.wrapping_neg()`")]
pub trait Negatable: Arithmetic {}

/// What has `&`, `|`, `^` and `!` in a kernel: an integer or a `bool`.
#[diagnostic::on_unimplemented(message = "`{Self}` has no bit operators", note = "use `.to_bits()` on a float")]
pub trait Bits:
    Primitive
    + std::ops::BitAnd<Output = Self>
    + std::ops::BitOr<Output = Self>
    + std::ops::BitXor<Output = Self>
    + std::ops::Not<Output = Self>
{
    /// The identity of `|` and `^`.
    const NO_BITS: Self;
    /// The identity of `&`.
    const ALL_BITS: Self;
}

/// An integer's shifts, which take the amount modulo the width.
pub trait Shifts: Copy {
    /// `<<`, which drops the high bits.
    fn shifted_left(self, by: u32, _: Seal) -> Self;
    /// `>>`, which keeps the sign of a signed integer.
    fn shifted_right(self, by: u32, _: Seal) -> Self;
}

/// What `arithmetic_fence` takes: a float, or an array of them to any depth.
#[diagnostic::on_unimplemented(
    message = "`arithmetic_fence` takes a float or an array of floats, not `{Self}`",
    note = "integer arithmetic is exact, and needs no fence"
)]
pub trait Fenceable: Element {}

impl<T: Fenceable, const N: usize> Fenceable for [T; N] {}

impl Primitive for bool {
    #[inline(always)]
    fn convert<T: Arithmetic>(self, _: Seal) -> T {
        T::of_u64(self.into(), SEAL)
    }
}

impl Bits for bool {
    const NO_BITS: Self = false;
    const ALL_BITS: Self = true;
}

macro_rules! inlined {
    ($(fn $name:ident($($parameter:tt)*) $body:block)*) => {$(
        #[inline(always)]
        #[allow(clippy::unnecessary_cast)]
        fn $name($($parameter)*) -> Self $body
    )*};
}

/// `value as $to`. Saturating to an index takes x86 a dozen instructions, so a value that is in range skips them.
macro_rules! from_float {
    ($value:ident, $from:ty, $to:ty) => {
        if Self::IS_SIGNED || size_of::<$to>() < 8 {
            $value as $to
        } else if $value.to_bits() < (i64::MAX as $from).to_bits() {
            // SAFETY: these bits are those of a float from +0 to below 2^63.
            unsafe { $value.to_int_unchecked::<i64>() as $to }
        } else {
            std::hint::cold_path();
            $value as $to
        }
    };
}

macro_rules! number {
    ($ty:ty, $of:ident, $lowest:expr, $highest:expr, { $($arithmetic:tt)* }) => {
        impl Number for $ty {
            const ZERO: Self = 0 as $ty;
            const ONE: Self = 1 as $ty;
            const LOWEST: Self = $lowest;
            const HIGHEST: Self = $highest;
        }

        impl Primitive for $ty {
            #[inline(always)]
            fn convert<T: Arithmetic>(self, _: Seal) -> T {
                T::$of(self as _, SEAL)
            }
        }

        impl Arithmetic for $ty {
            $($arithmetic)*
            inlined! {
                fn of_i64(value: i64, _: Seal) { value as $ty }
                fn of_u64(value: u64, _: Seal) { value as $ty }
                fn of_f32(value: f32, _: Seal) { from_float!(value, f32, $ty) }
                fn of_f64(value: f64, _: Seal) { from_float!(value, f64, $ty) }
            }
        }
    };
}

macro_rules! integers {
    ($of:ident, $wide:ty: $($ty:ty),*) => {$(
        number!($ty, $of, <$ty>::MIN, <$ty>::MAX, {
            const IS_FLOAT: bool = false;
            const IS_SIGNED: bool = <$ty>::MIN != 0;
            const ADDS_NOTHING: Self = 0;
            inlined! {
                fn plus(self, other: Self, _: Seal) { self.wrapping_add(other) }
                fn minus(self, other: Self, _: Seal) { self.wrapping_sub(other) }
                fn times(self, other: Self, _: Seal) { self.wrapping_mul(other) }
                fn over(self, other: Self, _: Seal) { self.wrapping_div(divisor(other)) }
                fn modulo(self, other: Self, _: Seal) { self.wrapping_rem(divisor(other)) }
                fn negated(self, _: Seal) { self.wrapping_neg() }
            }
        });

        impl Integer for $ty {
            inlined! {
                fn mul_high(self, other: Self) { ((self as $wide * other as $wide) >> <$ty>::BITS) as $ty }
            }
        }

        impl Bits for $ty {
            const NO_BITS: Self = 0;
            const ALL_BITS: Self = !0;
        }

        impl Shifts for $ty {
            inlined! {
                fn shifted_left(self, by: u32, _: Seal) { self.wrapping_shl(by) }
                fn shifted_right(self, by: u32, _: Seal) { self.wrapping_shr(by) }
            }
        }
    )*};
}

#[inline(always)]
fn divisor<T: Number>(value: T) -> T {
    if value == T::ZERO { raise(Check::Divisor, 0, 0, Origin::NONE) } else { value }
}

integers!(of_i64, i128: i8, i16, i32, i64, isize);
integers!(of_u64, u128: u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($ty:ident $of:ident),*) => {$(
        number!($ty, $of, $ty::NEG_INFINITY, $ty::INFINITY, {
            const IS_FLOAT: bool = true;
            const IS_SIGNED: bool = true;
            const ADDS_NOTHING: Self = -0.0;
            inlined! {
                fn plus(self, other: Self, _: Seal) { self + other }
                fn minus(self, other: Self, _: Seal) { self - other }
                fn times(self, other: Self, _: Seal) { self * other }
                fn over(self, other: Self, _: Seal) { self / other }
                fn modulo(self, other: Self, _: Seal) { self % other }
                fn negated(self, _: Seal) { -self }
            }
        });

        impl Float for $ty {
            const NAN: Self = $ty::NAN;
            const INFINITY: Self = $ty::INFINITY;
        }

        impl Fenceable for $ty {}
    )*};
}

floats!(f32 of_f32, f64 of_f64);

macro_rules! negatable {
    ($($ty:ty),*) => {$(impl Negatable for $ty {})*};
}

negatable!(i8, i16, i32, i64, isize, f32, f64);
