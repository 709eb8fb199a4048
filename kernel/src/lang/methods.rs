//! The built-in methods of numbers. `math::methods` implements them.

use windrow_macros::device;

use super::element::Element;

/// The methods of all numbers. Each gets a hidden name, so that Rust's own method never runs instead.
#[device(builtin)]
pub trait NumberMethods: Element {
    /// The unsigned integer of the same size.
    type Bits: Element;

    /// The magnitude. The least signed integer wraps to itself.
    fn abs(self) -> Self;
    /// -1, 0 or 1 for an integer. A float gives ±1 by its sign bit, or NaN.
    fn signum(self) -> Self;
    /// The lesser. It skips a NaN, and orders -0 below +0.
    fn min(self, other: Self) -> Self;
    /// The greater. It skips a NaN, and orders -0 below +0.
    fn max(self, other: Self) -> Self;
    /// Like `min`, but a NaN wins.
    fn minimum(self, other: Self) -> Self;
    /// Like `max`, but a NaN wins.
    fn maximum(self, other: Self) -> Self;
    /// The nearest value from `low` to `high`. The work-item fails unless `low <= high`.
    fn clamp(self, low: Self, high: Self) -> Self;
    /// `self * factor + addend`. A float is rounded once, and an integer wraps.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The quotient that leaves a remainder that is not negative.
    fn div_euclid(self, divisor: Self) -> Self;
    /// The remainder of `div_euclid`, which is never negative.
    fn rem_euclid(self, divisor: Self) -> Self;
    /// The same bits, unsigned. Integers have it too, for generic code.
    fn to_bits(self) -> Self::Bits;
    /// The inverse of `to_bits`.
    fn from_bits(bits: Self::Bits) -> Self;
}

/// The methods of integers, signed or not.
#[device(builtin)]
pub trait IntegerMethods: Element {
    /// The unsigned integer of the same width.
    type Unsigned: Element;

    /// The magnitude, which fits even for the least value.
    fn unsigned_abs(self) -> Self::Unsigned;
    /// The distance between the two, which always fits.
    fn abs_diff(self, other: Self) -> Self::Unsigned;
    /// The same as `+` in a kernel.
    fn wrapping_add(self, other: Self) -> Self;
    /// The same as `-` in a kernel.
    fn wrapping_sub(self, other: Self) -> Self;
    /// The same as `*` in a kernel.
    fn wrapping_mul(self, other: Self) -> Self;
    /// `0 - self`, which unsigned integers have too.
    fn wrapping_neg(self) -> Self;
    /// The same as `<<` in a kernel.
    fn wrapping_shl(self, by: u32) -> Self;
    /// The same as `>>` in a kernel.
    fn wrapping_shr(self, by: u32) -> Self;
    /// The sum, held within the type's range.
    fn saturating_add(self, other: Self) -> Self;
    /// The difference, held within the type's range.
    fn saturating_sub(self, other: Self) -> Self;
    /// The quotient, rounded upwards. A divisor of zero fails the work-item.
    fn div_ceil(self, divisor: Self) -> Self;
    /// The power, by squaring. It wraps.
    fn pow(self, exponent: u32) -> Self;
    /// The high half of the product at twice the width.
    fn mul_high(self, other: Self) -> Self;
    /// Rotates towards the high bits, by the amount modulo the width.
    fn rotate_left(self, by: u32) -> Self;
    /// Rotates towards the low bits, by the amount modulo the width.
    fn rotate_right(self, by: u32) -> Self;
    /// The number of set bits.
    fn count_ones(self) -> u32;
    /// The number of clear bits, within the type's own width.
    fn count_zeros(self) -> u32;
    /// The clear bits above the highest set one. Zero gives the width.
    fn leading_zeros(self) -> u32;
    /// The clear bits below the lowest set one. Zero gives the width.
    fn trailing_zeros(self) -> u32;
    /// Makes the lowest bit the highest, and so on.
    fn reverse_bits(self) -> Self;
    /// Converts between little-endian and big-endian.
    fn swap_bytes(self) -> Self;
}

/// The methods of `f32` and `f64`. Those from `exp` on are [`math`](crate::math)'s, and not the platform's.
#[device(builtin)]
pub trait FloatMethods: Element {
    /// The square root, correctly rounded.
    fn sqrt(self) -> Self;
    /// `1.0 / self`, correctly rounded.
    fn recip(self) -> Self;
    /// This magnitude with the sign bit of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// The nearest whole number that is not above it.
    fn floor(self) -> Self;
    /// The nearest whole number that is not below it.
    fn ceil(self) -> Self;
    /// The whole part, rounded towards zero.
    fn trunc(self) -> Self;
    /// The nearest whole number, with ties away from zero.
    fn round(self) -> Self;
    /// The nearest whole number, with ties to the even one.
    fn round_ties_even(self) -> Self;
    /// `self - self.trunc()`, so negative for a negative number.
    fn fract(self) -> Self;
    /// Whether it differs from itself.
    fn is_nan(self) -> bool;
    /// Whether it is neither infinite nor NaN.
    fn is_finite(self) -> bool;
    /// Whether it is an infinity of either sign.
    fn is_infinite(self) -> bool;
    /// Whether the sign bit is set, as it is for -0.
    fn is_sign_negative(self) -> bool;
    /// Whether the sign bit is clear, as it is for +0.
    fn is_sign_positive(self) -> bool;
    /// Converts from radians.
    fn to_degrees(self) -> Self;
    /// Converts from degrees.
    fn to_radians(self) -> Self;
    /// e to this power.
    fn exp(self) -> Self;
    /// 2 to this power.
    fn exp2(self) -> Self;
    /// `exp(self) - 1`, accurate near zero.
    fn exp_m1(self) -> Self;
    /// The logarithm to base e.
    fn ln(self) -> Self;
    /// The logarithm to base 2.
    fn log2(self) -> Self;
    /// The logarithm to base 10.
    fn log10(self) -> Self;
    /// `self.ln() / base.ln()`.
    fn log(self, base: Self) -> Self;
    /// `ln(1 + self)`, accurate near zero.
    fn ln_1p(self) -> Self;
    /// The sine of an angle in radians, however large.
    fn sin(self) -> Self;
    /// The cosine of an angle in radians, however large.
    fn cos(self) -> Self;
    /// The sine and the cosine, for little more than the cost of one.
    fn sin_cos(self) -> (Self, Self);
    /// The tangent of an angle in radians, however large.
    fn tan(self) -> Self;
    /// The inverse sine, from -π/2 to π/2.
    fn asin(self) -> Self;
    /// The inverse cosine, from 0 to π.
    fn acos(self) -> Self;
    /// The inverse tangent, from -π/2 to π/2.
    fn atan(self) -> Self;
    /// The angle of the point (`x`, `self`), from -π to π.
    fn atan2(self, x: Self) -> Self;
    /// `√(self² + other²)`, with no overflow or underflow on the way.
    fn hypot(self, other: Self) -> Self;
    /// The cube root.
    fn cbrt(self) -> Self;
    /// The hyperbolic sine.
    fn sinh(self) -> Self;
    /// The hyperbolic cosine.
    fn cosh(self) -> Self;
    /// The hyperbolic tangent.
    fn tanh(self) -> Self;
    /// The inverse hyperbolic sine.
    fn asinh(self) -> Self;
    /// The inverse hyperbolic cosine.
    fn acosh(self) -> Self;
    /// The inverse hyperbolic tangent.
    fn atanh(self) -> Self;
    /// The error function, from -1 to 1.
    fn erf(self) -> Self;
    /// This to a real power.
    fn powf(self, exponent: Self) -> Self;
    /// This to a whole power.
    fn powi(self, exponent: i32) -> Self;
}

/// All that a kernel can do with `f16` and `bf16`, which are for storage.
#[device(builtin)]
pub trait HalfMethods: Element {
    /// Widens it, exactly.
    fn to_f32(self) -> f32;
    /// Rounds to nearest, ties to even. Every NaN narrows to the same one.
    fn from_f32(value: f32) -> Self;
    /// Widens it, exactly.
    fn to_f64(self) -> f64;
    /// Rounds once, to nearest, ties to even.
    fn from_f64(value: f64) -> Self;
    /// The bits as they are stored.
    fn to_bits(self) -> u16;
    /// The inverse of `to_bits`.
    fn from_bits(bits: u16) -> Self;
}
