//! The built-in methods. An intrinsic is one exactly defined IR operation; the rest are written once, in the kernel
//! language, so that devices cannot differ.

use ::half::{bf16, f16};
use windrow_macros::device;

use super::half::round_to_odd;
use super::*;
use crate::lang::methods::{FloatMethods, HalfMethods, IntegerMethods, NumberMethods};
use crate::lang::number::Integer;

macro_rules! integers {
    ($($ty:ident $unsigned:ident),*) => {$(
        #[device(builtin)]
        impl NumberMethods for $ty {
            type Bits = $unsigned;

            fn abs(self) -> Self { if self < 0 { 0 - self } else { self } }
            fn signum(self) -> Self { (self > 0) as $ty - (self < 0) as $ty }
            #[intrinsic(Min)] fn min(self, other: Self) -> Self { Ord::min(self, other) }
            #[intrinsic(Max)] fn max(self, other: Self) -> Self { Ord::max(self, other) }
            #[intrinsic(Min)] fn minimum(self, other: Self) -> Self { Ord::min(self, other) }
            #[intrinsic(Max)] fn maximum(self, other: Self) -> Self { Ord::max(self, other) }
            fn clamp(self, low: Self, high: Self) -> Self {
                assert!(low <= high, "clamp needs min <= max");
                self.max(low).min(high)
            }
            fn mul_add(self, factor: Self, addend: Self) -> Self { self * factor + addend }
            fn div_euclid(self, divisor: Self) -> Self {
                if self % divisor < 0 { self / divisor - divisor.signum() } else { self / divisor }
            }
            fn rem_euclid(self, divisor: Self) -> Self {
                let rest = self % divisor;
                if rest < 0 { rest + divisor.abs() } else { rest }
            }
            fn to_bits(self) -> $unsigned { self as $unsigned }
            fn from_bits(bits: $unsigned) -> Self { bits as $ty }
        }

        #[device(builtin)]
        impl IntegerMethods for $ty {
            type Unsigned = $unsigned;

            fn unsigned_abs(self) -> $unsigned { self.abs() as $unsigned }
            fn abs_diff(self, other: Self) -> $unsigned { (self.max(other) - self.min(other)) as $unsigned }
            #[intrinsic(Add)] fn wrapping_add(self, other: Self) -> Self { $ty::wrapping_add(self, other) }
            #[intrinsic(Sub)] fn wrapping_sub(self, other: Self) -> Self { $ty::wrapping_sub(self, other) }
            #[intrinsic(Mul)] fn wrapping_mul(self, other: Self) -> Self { $ty::wrapping_mul(self, other) }
            #[intrinsic(Neg)] fn wrapping_neg(self) -> Self { $ty::wrapping_neg(self) }
            #[intrinsic(Shl)] fn wrapping_shl(self, by: u32) -> Self { $ty::wrapping_shl(self, by) }
            #[intrinsic(Shr)] fn wrapping_shr(self, by: u32) -> Self { $ty::wrapping_shr(self, by) }
            fn saturating_add(self, other: Self) -> Self {
                let sum = self + other;
                if other < 0 { if sum > self { $ty::MIN } else { sum } } else if sum < self { $ty::MAX } else { sum }
            }
            fn saturating_sub(self, other: Self) -> Self {
                let rest = self - other;
                if other < 0 { if rest < self { $ty::MAX } else { rest } } else if rest > self { $ty::MIN } else { rest }
            }
            fn div_ceil(self, divisor: Self) -> Self {
                let rest = self % divisor;
                self / divisor + (rest != 0 && (rest < 0) == (divisor < 0)) as $ty
            }
            fn pow(self, mut exponent: u32) -> Self {
                let mut power = 1;
                let mut square = self;
                while exponent != 0 {
                    if exponent & 1 == 1 { power *= square; }
                    square *= square;
                    exponent >>= 1;
                }
                power
            }
            #[intrinsic(MulHigh)] fn mul_high(self, other: Self) -> Self { Integer::mul_high(self, other) }
            fn rotate_left(self, by: u32) -> Self { (self.to_bits() << by | self.to_bits() >> 0 - by) as $ty }
            fn rotate_right(self, by: u32) -> Self { self.rotate_left(0 - by) }
            #[intrinsic(CountOnes)] fn count_ones(self) -> u32 { $ty::count_ones(self) }
            fn count_zeros(self) -> u32 { (!self).count_ones() }
            #[intrinsic(LeadingZeros)] fn leading_zeros(self) -> u32 { $ty::leading_zeros(self) }
            #[intrinsic(TrailingZeros)] fn trailing_zeros(self) -> u32 { $ty::trailing_zeros(self) }
            #[intrinsic(ReverseBits)] fn reverse_bits(self) -> Self { $ty::reverse_bits(self) }
            fn swap_bytes(self) -> Self { (swap_bytes(self as u64) >> 64 - $ty::BITS) as $ty }
        }
    )*};
}

#[device]
fn swap_bytes(x: u64) -> u64 {
    let x = (x & 0x00ff_00ff_00ff_00ff) << 8 | x >> 8 & 0x00ff_00ff_00ff_00ff;
    let x = (x & 0x0000_ffff_0000_ffff) << 16 | x >> 16 & 0x0000_ffff_0000_ffff;
    x << 32 | x >> 32
}

integers!(i8 u8, i16 u16, i32 u32, i64 u64, isize usize, u8 u8, u16 u16, u32 u32, u64 u64, usize usize);

macro_rules! floats {
    ($ty:ident $bits:ident $powf:ident $powi:ident $atan2:ident $hypot:ident $sin_cos:ident: $($method:ident $function:ident),*) => {
        #[device(builtin)]
        impl NumberMethods for $ty {
            type Bits = $bits;

            #[intrinsic(Abs)] fn abs(self) -> Self { $ty::abs(self) }
            fn signum(self) -> Self { if self.is_nan() { self } else { $ty::copysign(1.0, self) } }
            #[intrinsic(Min)]
            fn min(self, other: Self) -> Self {
                if self.is_nan() { other } else if other.is_nan() { self } else { self.__windrow_host_minimum(other) }
            }
            #[intrinsic(Max)] fn max(self, other: Self) -> Self { -(-self).__windrow_host_min(-other) }
            #[intrinsic(Minimum)]
            fn minimum(self, other: Self) -> Self {
                // The two differ only for zeros or NaN, where the union of their bits is -0 or a NaN.
                let one = if self < other { self } else { other };
                let another = if other < self { other } else { self };
                $ty::from_bits(one.to_bits() | another.to_bits())
            }
            #[intrinsic(Maximum)] fn maximum(self, other: Self) -> Self { -(-self).__windrow_host_minimum(-other) }
            fn clamp(self, low: Self, high: Self) -> Self {
                assert!(low <= high, "clamp needs min <= max");
                if self < low { low } else if self > high { high } else { self }
            }
            #[intrinsic(MulAdd)] fn mul_add(self, factor: Self, addend: Self) -> Self { $ty::mul_add(self, factor, addend) }
            fn div_euclid(self, divisor: Self) -> Self {
                let quotient = (self / divisor).trunc();
                if self % divisor < 0.0 { quotient - divisor.signum() } else { quotient }
            }
            fn rem_euclid(self, divisor: Self) -> Self {
                let rest = self % divisor;
                if rest < 0.0 { rest + divisor.abs() } else { rest }
            }
            #[intrinsic(Bitcast)] fn to_bits(self) -> $bits { $ty::to_bits(self) }
            #[intrinsic(Bitcast)] fn from_bits(bits: $bits) -> Self { $ty::from_bits(bits) }
        }

        #[device(builtin)]
        impl FloatMethods for $ty {
            #[intrinsic(Sqrt)] fn sqrt(self) -> Self { $ty::sqrt(self) }
            fn recip(self) -> Self { 1.0 / self }
            fn copysign(self, sign: Self) -> Self {
                const SIGN: $bits = 1 << ($bits::BITS - 1);
                $ty::from_bits(self.to_bits() & !SIGN | sign.to_bits() & SIGN)
            }
            #[intrinsic(Floor)] fn floor(self) -> Self { $ty::floor(self) }
            #[intrinsic(Ceil)] fn ceil(self) -> Self { $ty::ceil(self) }
            #[intrinsic(Trunc)] fn trunc(self) -> Self { $ty::trunc(self) }
            fn round(self) -> Self {
                const JUST_UNDER_HALF: $ty = $ty::next_down(0.5);
                (self + JUST_UNDER_HALF.copysign(self)).trunc()
            }
            #[intrinsic(RoundTiesEven)] fn round_ties_even(self) -> Self { $ty::round_ties_even(self) }
            fn fract(self) -> Self { self - self.trunc() }
            fn is_nan(self) -> bool { self != self }
            fn is_finite(self) -> bool { self.abs() < $ty::INFINITY }
            fn is_infinite(self) -> bool { self.abs() == $ty::INFINITY }
            fn is_sign_negative(self) -> bool { self.to_bits().leading_zeros() == 0 }
            fn is_sign_positive(self) -> bool { !self.is_sign_negative() }
            $(fn $method(self) -> Self { $function(self) })*
            fn powf(self, exponent: Self) -> Self { $powf(self, exponent) }
            fn powi(self, exponent: i32) -> Self { $powi(self, exponent) }
            fn atan2(self, x: Self) -> Self { $atan2(self, x) }
            fn hypot(self, other: Self) -> Self { $hypot(self, other) }
            fn sin_cos(self) -> (Self, Self) { $sin_cos(self) }
            fn log(self, base: Self) -> Self { self.ln() / base.ln() }
            fn to_degrees(self) -> Self {
                const RADIAN: $ty = $ty::to_degrees(1.0);
                self * RADIAN
            }
            fn to_radians(self) -> Self {
                const DEGREE: $ty = $ty::to_radians(1.0);
                self * DEGREE
            }
        }
    };
}

floats!(f32 u32 powf_f32 powi_f32 atan2_f32 hypot_f32 sin_cos_f32:
    exp exp_f32, exp2 exp2_f32, exp_m1 exp_m1_f32, ln ln_f32, log2 log2_f32, log10 log10_f32, ln_1p ln_1p_f32,
    sin sin_f32, cos cos_f32, tan tan_f32, asin asin_f32, acos acos_f32, atan atan_f32,
    sinh sinh_f32, cosh cosh_f32, tanh tanh_f32, asinh asinh_f32, acosh acosh_f32, atanh atanh_f32,
    cbrt cbrt_f32, erf erf_f32);
floats!(f64 u64 powf_f64 powi_f64 atan2_f64 hypot_f64 sin_cos_f64:
    exp exp_f64, exp2 exp2_f64, exp_m1 exp_m1_f64, ln ln_f64, log2 log2_f64, log10 log10_f64, ln_1p ln_1p_f64,
    sin sin_f64, cos cos_f64, tan tan_f64, asin asin_f64, acos acos_f64, atan atan_f64,
    sinh sinh_f64, cosh cosh_f64, tanh tanh_f64, asinh asinh_f64, acosh acosh_f64, atanh atanh_f64,
    cbrt cbrt_f64, erf erf_f64);

macro_rules! halves {
    ($($ty:ident $widen:ident $narrow:ident),*) => {$(
        #[device(builtin)]
        impl HalfMethods for $ty {
            fn to_f32(self) -> f32 { $widen(self.to_bits()) }
            fn from_f32(value: f32) -> Self { $ty::from_bits($narrow(value)) }
            fn to_f64(self) -> f64 { self.to_f32() as f64 }
            fn from_f64(value: f64) -> Self { $ty::from_f32(round_to_odd(value)) }
            #[intrinsic(Bitcast)] fn to_bits(self) -> u16 { $ty::to_bits(self) }
            #[intrinsic(Bitcast)] fn from_bits(bits: u16) -> Self { $ty::from_bits(bits) }
        }
    )*};
}

halves!(f16 f16_to_f32 f32_to_f16, bf16 bf16_to_f32 f32_to_bf16);
