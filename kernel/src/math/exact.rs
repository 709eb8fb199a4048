//! Steps that lose nothing: a rounded result with its error, and conversions through the bits.

use windrow_macros::device;

/// Adding 1.5 * 2^23 rounds a small value to an integer, and leaves that in the sum's low bits.
pub const ROUNDER_F32: f32 = 12_582_912.0;
/// 1.5 * 2^52: see [`ROUNDER_F32`].
pub const ROUNDER_F64: f64 = 6_755_399_441_055_744.0;

/// The least value whose ulp is 1.
pub const TWO_TO_52: f64 = (1_u64 << 52) as f64;

/// `a + b` and its rounding error. `a` must be a multiple of `b`'s ulp, as it is if `|a| >= |b|`.
#[device]
pub fn sum_f32(a: f32, b: f32) -> (f32, f32) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// See [`sum_f32`].
#[device]
pub fn sum_f64(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `a * b` and its rounding error.
#[device]
pub fn product_f32(a: f32, b: f32) -> (f32, f32) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// See [`product_f32`].
#[device]
pub fn product_f64(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// `n as f64` for `n < 2^52`. AVX2 has no vector instruction for the cast.
#[device]
pub fn small_to_f64(n: u64) -> f64 {
    f64::from_bits(n | TWO_TO_52.to_bits()) - TWO_TO_52
}
