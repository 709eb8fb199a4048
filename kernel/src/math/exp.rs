//! Exponentials: `e^x = 2^k e^r`, with `k` an integer and `|r| <= ln(2) / 2`.

use super::clamp::{clamp_f32, clamp_f64};
use super::coefficients::{
    LN_2_HI_F32, LN_2_HI_F64, LN_2_LO_F32, LN_2_LO_F64, LOG2_E_HI_F32, LOG2_E_HI_F64, exp_m1_poly_f32, exp_m1_poly_f64,
    exp_poly_f32, exp_poly_f64, exp2_poly_f32, exp2_poly_f64,
};
use super::exact::{ROUNDER_F32, ROUNDER_F64, sum_f32, sum_f64};
use windrow_macros::device;

// `k` travels as `k + SHIFT`, whose low bits are `k` plus twice the exponent bias.
const SHIFT_F32: f32 = ROUNDER_F32 + 2.0 * 127.0;
const SHIFT_F64: f64 = ROUNDER_F64 + 2.0 * 1023.0;

// Arguments are clamped where `k` is minus twice the bias, not where the result first rounds to 0.
// There the scale is exactly 0, which spares `e^-inf` the slow path that x86 takes on underflow.
const FLOOR_F32: f32 = -176.0;
const FLOOR_F64: f64 = -1418.0;

/// `p * 2^k`, in two steps because `2^k` itself may be out of range.
#[device]
fn scale_f32(p: f32, shifted_k: f32) -> f32 {
    let both = shifted_k.to_bits();
    let half = both >> 1;
    p * f32::from_bits(half << 23) * f32::from_bits((both - half) << 23)
}

#[device]
fn scale_f64(p: f64, shifted_k: f64) -> f64 {
    let both = shifted_k.to_bits();
    let half = both >> 1;
    p * f64::from_bits(half << 52) * f64::from_bits((both - half) << 52)
}

/// `(k + SHIFT, hi, lo)` with `x = k ln(2) + hi + lo`.
#[device]
fn reduce_f32(x: f32) -> (f32, f32, f32) {
    let shifted_k = x.mul_add(LOG2_E_HI_F32, SHIFT_F32);
    let k = shifted_k - SHIFT_F32;
    (shifted_k, k.mul_add(-LN_2_HI_F32, x), k * -LN_2_LO_F32)
}

#[device]
fn reduce_f64(x: f64) -> (f64, f64, f64) {
    let shifted_k = x.mul_add(LOG2_E_HI_F64, SHIFT_F64);
    let k = shifted_k - SHIFT_F64;
    (shifted_k, k.mul_add(-LN_2_HI_F64, x), k * -LN_2_LO_F64)
}

/// `e^x` for `|x| <= 176` or NaN.
#[device]
pub fn bounded_exp_f32(x: f32) -> f32 {
    let (shifted_k, hi, lo) = reduce_f32(x);
    let r = hi + lo;
    let p = exp_poly_f32(r).mul_add(r, 1.0).mul_add(r, 1.0);
    scale_f32(p, shifted_k)
}

/// `e^x` for `|x| <= 1418` or NaN.
#[device]
pub fn bounded_exp_f64(x: f64) -> f64 {
    let (shifted_k, hi, lo) = reduce_f64(x);
    let r = hi + lo;
    let p = exp_poly_f64(r).mul_add(r, 1.0).mul_add(r, 1.0);
    scale_f64(p, shifted_k)
}

/// `e^x`.
#[device]
pub fn exp_f32(x: f32) -> f32 {
    bounded_exp_f32(clamp_f32(x, FLOOR_F32, 89.0))
}

/// `e^x`.
#[device]
pub fn exp_f64(x: f64) -> f64 {
    bounded_exp_f64(clamp_f64(x, FLOOR_F64, 710.0))
}

/// `e^(x + x_lo)` for a tiny `x_lo`, accurate enough that a representable result is exact.
#[device]
pub fn long_exp_f64(x: f64, x_lo: f64) -> f64 {
    let (shifted_k, hi, lo) = reduce_f64(clamp_f64(x, FLOOR_F64, 710.0));
    // Far out of range, `x_lo` is large or NaN.
    let lo = if x.abs() < 746.0 { lo + x_lo } else { lo };
    let r = hi + lo;
    let (head, error) = sum_f64(1.0, hi);
    let tail = (r * r).mul_add(exp_m1_poly_f64(r), lo + error);
    scale_f64(head + tail, shifted_k)
}

/// `2^x`.
#[device]
pub fn exp2_f32(x: f32) -> f32 {
    let x = clamp_f32(x, -254.0, 128.0);
    let shifted_k = x + SHIFT_F32;
    let r = x - (shifted_k - SHIFT_F32);
    scale_f32(exp2_poly_f32(r).mul_add(r, 1.0), shifted_k)
}

/// `2^x`.
#[device]
pub fn exp2_f64(x: f64) -> f64 {
    let x = clamp_f64(x, -2046.0, 1024.0);
    let shifted_k = x + SHIFT_F64;
    let r = x - (shifted_k - SHIFT_F64);
    scale_f64(exp2_poly_f64(r).mul_add(r, 1.0), shifted_k)
}

/// `e^x - 1`, accurate near 0.
#[device]
pub fn exp_m1_f32(x: f32) -> f32 {
    let (shifted_k, hi, lo) = reduce_f32(clamp_f32(x, -18.0, 89.0));
    let r = hi + lo;
    // Half the result is computed, since `2^k` may overflow where `2^(k - 1)` does not.
    let scale = f32::from_bits((shifted_k.to_bits() - 128) << 23);
    let (head, error) = sum_f32(scale - 0.5, scale * hi);
    let tail = (r * r).mul_add(exp_m1_poly_f32(r), lo);
    let half = head + scale.mul_add(tail, error);
    // Halving would lose a subnormal's last bit, and the sums a zero's sign.
    if x.abs() < 1e-8 { x } else { half + half }
}

/// `e^x - 1`, accurate near 0.
#[device]
pub fn exp_m1_f64(x: f64) -> f64 {
    let (shifted_k, hi, lo) = reduce_f64(clamp_f64(x, -38.0, 710.0));
    let r = hi + lo;
    let scale = f64::from_bits((shifted_k.to_bits() - 1024) << 52);
    let (head, error) = sum_f64(scale - 0.5, scale * hi);
    let tail = (r * r).mul_add(exp_m1_poly_f64(r), lo);
    let half = head + scale.mul_add(tail, error);
    if x.abs() < 1e-17 { x } else { half + half }
}

/// `(e^a + sign e^-a) / 2`, for `a >= 0`. It overflows only where the result does.
#[device]
pub fn mean_of_exps_f32(a: f32, sign: f32) -> f32 {
    let (shifted_k, hi, lo) = reduce_f32(clamp_f32(a, 0.0, 90.0));
    let r = hi + lo;
    let (head, error) = sum_f32(1.0, hi);
    let tail = (r * r).mul_add(exp_m1_poly_f32(r), lo + error);
    // `e^-a` is `2^-2k / e^r` on the scale of `e^r`, and too small to count for a large `k`.
    let k = clamp_f32(shifted_k - SHIFT_F32, 0.0, 16.0);
    let falling = scale_f32(sign / (head + tail), k.mul_add(-2.0, SHIFT_F32));
    scale_f32(head + (tail + falling), shifted_k - 1.0)
}

/// `(e^a + sign e^-a) / 2`, for `a >= 0`. It overflows only where the result does.
#[device]
pub fn mean_of_exps_f64(a: f64, sign: f64) -> f64 {
    let (shifted_k, hi, lo) = reduce_f64(clamp_f64(a, 0.0, 711.0));
    let r = hi + lo;
    let (head, error) = sum_f64(1.0, hi);
    let tail = (r * r).mul_add(exp_m1_poly_f64(r), lo + error);
    // `e^-a` is `2^-2k / e^r` on the scale of `e^r`, and too small to count for a large `k`.
    let k = clamp_f64(shifted_k - SHIFT_F64, 0.0, 32.0);
    let falling = scale_f64(sign / (head + tail), k.mul_add(-2.0, SHIFT_F64));
    scale_f64(head + (tail + falling), shifted_k - 1.0)
}
