//! Logarithms: `ln(x) = e ln(2) + ln(1 + f)`, with `e` an integer and `√½ <= 1 + f < √2`.

use super::coefficients::{
    LN_2_HI_F32, LN_2_HI_F64, LN_2_LO_F32, LN_2_LO_F64, LOG2_E_HI_F32, LOG2_E_HI_F64, LOG2_E_LO_F32, LOG2_E_LO_F64,
    LOG10_2_HI_F32, LOG10_2_HI_F64, LOG10_2_LO_F32, LOG10_2_LO_F64, LOG10_E_HI_F32, LOG10_E_HI_F64, LOG10_E_LO_F32,
    LOG10_E_LO_F64, TWO_THIRDS_HI_F64, TWO_THIRDS_LO_F64, ln_poly_f32, ln_poly_f64, long_ln_poly_f64,
};
use super::exact::{TWO_TO_52, product_f32, product_f64, sum_f32, sum_f64};
use windrow_macros::device;

// The bits of the least `1 + f`.
const LEAST_F32: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
const LEAST_F64: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();

// Added to a value's bits, this carries into the exponent if the significand is √2 or more.
const CARRY_F32: u32 = 1_f32.to_bits() - LEAST_F32;
const CARRY_F64: u64 = 1_f64.to_bits() - LEAST_F64;

/// `(e, 1 + f)` for a positive normal `x`, whose exponent field is `e + bias`.
#[device]
fn split_normal_f32(x: f32, bias: i32) -> (f32, f32) {
    let bits = x.to_bits().wrapping_add(CARRY_F32);
    (((bits >> 23) as i32 - bias) as f32, f32::from_bits((bits & 0x007f_ffff) + LEAST_F32))
}

/// `(e, 1 + f)` for a positive normal `x`, whose exponent field is `e + bias`.
#[device]
pub fn split_normal_f64(x: f64, bias: f64) -> (f64, f64) {
    let bits = x.to_bits().wrapping_add(CARRY_F64);
    // `small_to_f64`, with the two subtractions made one.
    let e = f64::from_bits((bits >> 52) | TWO_TO_52.to_bits()) - (TWO_TO_52 + bias);
    (e, f64::from_bits((bits & 0x000f_ffff_ffff_ffff) + LEAST_F64))
}

/// `(e, 1 + f)` for any `x`. A special result is put in `e`, off the critical path: the rest is
/// finite, and `e` is only ever multiplied by positive constants, so it comes through.
#[device]
fn split_f32(x: f32) -> (f32, f32) {
    let (normal, bias) = if x < f32::MIN_POSITIVE { (x / f32::EPSILON, 127 + 23) } else { (x, 127) };
    let (e, m) = split_normal_f32(normal, bias);
    (or_special_f32(x, e), m)
}

#[device]
fn split_f64(x: f64) -> (f64, f64) {
    let (normal, bias) = if x < f64::MIN_POSITIVE { (x / f64::EPSILON, 1023.0 + 52.0) } else { (x, 1023.0) };
    let (e, m) = split_normal_f64(normal, bias);
    (or_special_f64(x, e), m)
}

/// `ln(1 + f) - f + addend`.
#[device]
fn tail_f32(f: f32, addend: f32) -> f32 {
    (f * f).mul_add(ln_poly_f32(f), addend)
}

/// `ln(1 + f) - f + addend`, given `s = f / (2 + f)`.
#[device]
fn tail_f64(f: f64, s: f64, addend: f64) -> f64 {
    // `ln(1 + f) = 2 atanh(s)` needs a third of the terms of a series in `f`, and `2s = f - sf`.
    let z = s * s;
    ln_poly_f64(z).mul_add(z, -f).mul_add(s, addend)
}

/// `result` if `x` is positive and finite, and otherwise what any logarithm of `x` is.
#[device]
fn or_special_f32(x: f32, result: f32) -> f32 {
    let result = if x == 0.0 { f32::NEG_INFINITY } else { result };
    let result = if x == f32::INFINITY { x } else { result };
    // All ones is a NaN, and a comparison's mask: one instruction fewer than a select.
    f32::from_bits(result.to_bits() | if x >= 0.0 { 0 } else { u32::MAX })
}

/// See [`or_special_f32`].
#[device]
pub fn or_special_f64(x: f64, result: f64) -> f64 {
    let result = if x == 0.0 { f64::NEG_INFINITY } else { result };
    let result = if x == f64::INFINITY { x } else { result };
    f64::from_bits(result.to_bits() | if x >= 0.0 { 0 } else { u64::MAX })
}

/// The natural logarithm.
#[device]
pub fn ln_f32(x: f32) -> f32 {
    let (e, m) = split_f32(x);
    let f = m - 1.0;
    e.mul_add(LN_2_HI_F32, f + tail_f32(f, e * LN_2_LO_F32))
}

/// The natural logarithm.
#[device]
pub fn ln_f64(x: f64) -> f64 {
    let (e, m) = split_f64(x);
    let f = m - 1.0;
    e.mul_add(LN_2_HI_F64, f + tail_f64(f, f / (m + 1.0), e * LN_2_LO_F64))
}

/// `ln(x)` as a sum of two, good to about 2^-65 of its size. If the first is special, the second is NaN.
#[device]
pub fn long_ln_f64(x: f64) -> (f64, f64) {
    let (e, m) = split_f64(x);
    let f = m - 1.0;
    let inverse = 1.0 / (m + 1.0);
    let s = f * inverse;
    let s_lo = s.mul_add(-f, s.mul_add(-2.0, f)) * inverse;

    // `2 atanh(s) = 2s + s^3 c`, where `c = 2/3 + 2/5 z + ...`.
    let (z, z_lo) = product_f64(s, s);
    let series = long_ln_poly_f64(z);
    let c = z.mul_add(series, TWO_THIRDS_HI_F64);
    let c_lo = z.mul_add(series, TWO_THIRDS_HI_F64 - c) + z_lo.mul_add(series, TWO_THIRDS_LO_F64);
    let (cube, cube_error) = product_f64(s, z);
    let (term, term_error) = product_f64(cube, c);
    let term_lo = s.mul_add(z_lo, cube_error).mul_add(c, cube.mul_add(c_lo, term_error));
    // `s_lo` enters through the derivative, `2 / (1 - z)`.
    let lo = (s_lo + s_lo).mul_add(z.mul_add(z, z) + 1.0, term_lo);

    let (head, first_error) = sum_f64(e * LN_2_HI_F64, s + s);
    let (head, second_error) = sum_f64(head, term);
    let lo = e.mul_add(LN_2_LO_F64, lo + (first_error + second_error));
    (head, lo)
}

/// The base-2 logarithm.
#[device]
pub fn log2_f32(x: f32) -> f32 {
    let (e, m) = split_f32(x);
    let f = m - 1.0;
    let lo = tail_f32(f, 0.0).mul_add(LOG2_E_HI_F32, f * LOG2_E_LO_F32);
    e + f.mul_add(LOG2_E_HI_F32, lo)
}

/// The base-2 logarithm.
#[device]
pub fn log2_f64(x: f64) -> f64 {
    let (e, m) = split_f64(x);
    let f = m - 1.0;
    let lo = tail_f64(f, f / (m + 1.0), 0.0).mul_add(LOG2_E_HI_F64, f * LOG2_E_LO_F64);
    e + f.mul_add(LOG2_E_HI_F64, lo)
}

/// The base-10 logarithm.
#[device]
pub fn log10_f32(x: f32) -> f32 {
    let (e, m) = split_f32(x);
    let f = m - 1.0;
    let (linear, linear_error) = product_f32(f, LOG10_E_HI_F32);
    let (head, error) = sum_f32(e * LOG10_2_HI_F32, linear);
    let lo = e.mul_add(LOG10_2_LO_F32, f.mul_add(LOG10_E_LO_F32, linear_error + error));
    or_special_f32(x, head + tail_f32(f, 0.0).mul_add(LOG10_E_HI_F32, lo))
}

/// The base-10 logarithm.
#[device]
pub fn log10_f64(x: f64) -> f64 {
    let (e, m) = split_f64(x);
    let f = m - 1.0;
    let (linear, linear_error) = product_f64(f, LOG10_E_HI_F64);
    let (head, error) = sum_f64(e * LOG10_2_HI_F64, linear);
    let lo = e.mul_add(LOG10_2_LO_F64, f.mul_add(LOG10_E_LO_F64, linear_error + error));
    or_special_f64(x, head + tail_f64(f, f / (m + 1.0), 0.0).mul_add(LOG10_E_HI_F64, lo))
}

/// `ln(1 + x)`, accurate near 0.
#[device]
pub fn ln_1p_f32(x: f32) -> f32 {
    let sum = 1.0 + x;
    let (e, m) = split_normal_f32(sum, 127);
    // What the sum rounded away enters through the derivative, unless `x` itself can be `f`.
    let lost = (x - (sum - 1.0)) / sum;
    let (f, lost) = if e == 0.0 { (x, 0.0) } else { (m - 1.0, lost) };
    let result = e.mul_add(LN_2_HI_F32, f + tail_f32(f, e.mul_add(LN_2_LO_F32, lost)));
    or_special_f32(sum, result.copysign(x))
}

/// `ln(1 + x)`, accurate near 0.
#[device]
pub fn ln_1p_f64(x: f64) -> f64 {
    let sum = 1.0 + x;
    let (e, m) = split_normal_f64(sum, 1023.0);
    let lost = (x - (sum - 1.0)) / sum;
    let (f, lost) = if e == 0.0 { (x, 0.0) } else { (m - 1.0, lost) };
    let result = e.mul_add(LN_2_HI_F64, f + tail_f64(f, f / (2.0 + f), e.mul_add(LN_2_LO_F64, lost)));
    or_special_f64(sum, result.copysign(x))
}

/// `ln(x (1 + lost) 2^doublings)`, for a tiny `lost` and an `x` that is not subnormal.
#[device]
pub fn corrected_ln_f32(x: f32, lost: f32, doublings: f32) -> f32 {
    let (e, m) = split_normal_f32(x, 127);
    let e = e + doublings;
    let f = m - 1.0;
    or_special_f32(x, e.mul_add(LN_2_HI_F32, f + tail_f32(f, e.mul_add(LN_2_LO_F32, lost))))
}

/// `ln(x (1 + lost) 2^doublings)`, for a tiny `lost` and an `x` that is not subnormal.
#[device]
pub fn corrected_ln_f64(x: f64, lost: f64, doublings: f64) -> f64 {
    let (e, m) = split_normal_f64(x, 1023.0);
    let e = e + doublings;
    let f = m - 1.0;
    or_special_f64(x, e.mul_add(LN_2_HI_F64, f + tail_f64(f, f / (m + 1.0), e.mul_add(LN_2_LO_F64, lost))))
}
