//! The methods of integers that tell of overflow, and a few that count or round.

use windrow_macros::device;

use super::extension::extension;
use crate::lang::number::Integer;

#[device]
fn unless<T: Integer>((value, overflows): (T, bool)) -> Option<T> {
    if overflows { None } else { Some(value) }
}

#[device]
fn cannot_divide<T: Integer>(a: T, b: T) -> bool {
    b == T::ZERO || (a < T::ZERO && a == T::LOWEST && b == T::ZERO - T::ONE)
}

#[device]
fn width<T: Integer>(_: T) -> u32 {
    const { 8 * size_of::<T>() as u32 }
}

extension! {
    /// The methods of every integer.
    trait CheckedMethods[] for [T: Integer] T {
        fn overflowing_add(self, other: Self) -> (Self, bool) {
            let sum = self + other;
            (sum, (sum < self) != (other < T::ZERO))
        }
        fn overflowing_sub(self, other: Self) -> (Self, bool) {
            let rest = self - other;
            (rest, (rest > self) != (other < T::ZERO))
        }
        fn overflowing_mul(self, other: Self) -> (Self, bool) {
            let low = self * other;
            (low, self.mul_high(other) != if low < T::ZERO { !T::ZERO } else { T::ZERO })
        }
        fn checked_add(self, other: Self) -> Option<Self> { unless(self.overflowing_add(other)) }
        fn checked_sub(self, other: Self) -> Option<Self> { unless(self.overflowing_sub(other)) }
        fn checked_mul(self, other: Self) -> Option<Self> { unless(self.overflowing_mul(other)) }
        fn checked_div(self, other: Self) -> Option<Self> { (!cannot_divide(self, other)).then(|| self / other) }
        fn checked_rem(self, other: Self) -> Option<Self> { (!cannot_divide(self, other)).then(|| self % other) }
        fn checked_div_euclid(self, other: Self) -> Option<Self> {
            (!cannot_divide(self, other)).then(|| self.div_euclid(other))
        }
        fn checked_rem_euclid(self, other: Self) -> Option<Self> {
            (!cannot_divide(self, other)).then(|| self.rem_euclid(other))
        }
        fn checked_neg(self) -> Option<Self> { T::ZERO.checked_sub(self) }
        fn checked_abs(self) -> Option<Self> { if self < T::ZERO { self.checked_neg() } else { Some(self) } }
        fn checked_shl(self, by: u32) -> Option<Self> { unless((self << by, by >= width(self))) }
        fn checked_shr(self, by: u32) -> Option<Self> { unless((self >> by, by >= width(self))) }
        fn checked_pow(self, exponent: u32) -> Option<Self> {
            let mut power = T::ONE;
            let mut square = self;
            let mut left = exponent;
            while left != 0 {
                if left & 1 == 1 {
                    power = power.checked_mul(square)?;
                }
                left >>= 1;
                if left != 0 {
                    square = square.checked_mul(square)?;
                }
            }
            Some(power)
        }
        fn checked_ilog2(self) -> Option<u32> { (self > T::ZERO).then_some(width(self) - 1 - self.leading_zeros()) }
        fn ilog2(self) -> u32 { self.checked_ilog2().expect("ilog2 needs a value above zero") }
        fn saturating_mul(self, other: Self) -> Self {
            let limit = if (self < T::ZERO) == (other < T::ZERO) { T::HIGHEST } else { T::LOWEST };
            self.checked_mul(other).unwrap_or(limit)
        }
        fn is_positive(self) -> bool { self > T::ZERO }
        fn is_negative(self) -> bool { self < T::ZERO }
        fn isqrt(self) -> Self {
            assert!(self >= T::ZERO, "isqrt needs a value that is not negative");
            // The float's root is off by at most one, either way.
            let root = ((self as f64).sqrt() as u64).min(u32::MAX as u64);
            let root = root - (root * root > self as u64) as u64;
            (root + (self as u64 - root * root > 2 * root) as u64) as T
        }
    }
}

/// An unsigned integer.
pub trait Unsigned: Integer {
    /// The signed one of the same width.
    type Signed: Integer;
}

macro_rules! unsigned {
    ($($ty:ty => $signed:ty),*) => {$(
        impl Unsigned for $ty {
            type Signed = $signed;
        }
    )*};
}

unsigned!(u8 => i8, u16 => i16, u32 => i32, u64 => i64, usize => isize);

extension! {
    /// The methods of unsigned integers, whose signed type is `S`.
    trait UnsignedMethods[S] for [S: Integer, T: Unsigned<Signed = S>] T {
        fn wrapping_add_signed(self, other: S) -> Self { self + other as T }
        fn checked_add_signed(self, other: S) -> Option<Self> {
            let sum = self + other as T;
            unless((sum, (sum < self) != (other < S::ZERO)))
        }
        fn saturating_add_signed(self, other: S) -> Self {
            self.checked_add_signed(other).unwrap_or(if other < S::ZERO { T::ZERO } else { T::HIGHEST })
        }
        fn is_power_of_two(self) -> bool { self.count_ones() == 1 }
        fn checked_next_power_of_two(self) -> Option<Self> {
            if self <= T::ONE { Some(T::ONE) } else { T::ONE.checked_shl(width(self) - (self - T::ONE).leading_zeros()) }
        }
        fn next_power_of_two(self) -> Self { self.checked_next_power_of_two().unwrap_or(T::ZERO) }
        fn is_multiple_of(self, other: Self) -> bool {
            if other == T::ZERO { self == T::ZERO } else { self % other == T::ZERO }
        }
        fn next_multiple_of(self, other: Self) -> Self { self.div_ceil(other) * other }
    }
}
