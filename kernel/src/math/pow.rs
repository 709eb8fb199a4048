//! Powers: `|x|^y = e^(y ln|x|)`. The exponential magnifies the logarithm's error hundreds of
//! times, so f32 works in f64, and f64 in pairs of f64.

use super::clamp::clamp_f64;
use super::coefficients::{short_exp2_poly_f64, short_log2_poly_f64};
use super::exact::{ROUNDER_F64, product_f64};
use super::exp::long_exp_f64;
use super::log::{long_ln_f64, or_special_f64, split_normal_f64};
use windrow_macros::device;

// The low bits of `k + SHIFT` are the exponent field of `2^k`.
const SHIFT: f64 = ROUNDER_F64 + 1023.0;

/// `x^y` given `|x|^y`, with the special cases of IEEE 754's `pow`.
#[device]
fn apply_sign(x: f64, y: f64, magnitude: f64) -> f64 {
    // The logarithm times `y` is NaN in some of these cases.
    let is_one = (y == 0.0) | (x == 1.0) | ((x == -1.0) & y.is_infinite());
    let is_integer = y.trunc() == y;
    let is_odd = is_integer & ((0.5 * y).trunc() != 0.5 * y);
    let is_complex = (x < 0.0) & x.is_finite() & !is_integer;
    let signed = if is_odd { magnitude.copysign(x) } else { magnitude };
    let real = if is_complex { f64::NAN } else { signed };
    if is_one { 1.0 } else { real }
}

/// `x^y` to a little more than f32's precision, for an `x` that came from an f32.
#[device]
fn short_pow(x: f64, y: f64) -> f64 {
    let (e, m) = split_normal_f64(x.abs(), 1023.0);
    let s = (m - 1.0) / (m + 1.0);
    let log2 = short_log2_poly_f64(s * s).mul_add(s, or_special_f64(x.abs(), e));
    let exponent = clamp_f64(y * log2, -200.0, 200.0);
    let shifted_k = exponent + SHIFT;
    let r = exponent - (shifted_k - SHIFT);
    let scale = f64::from_bits(shifted_k.to_bits() << 52);
    apply_sign(x, y, short_exp2_poly_f64(r).mul_add(r, 1.0) * scale)
}

/// `x^y`.
#[device]
pub fn powf_f32(x: f32, y: f32) -> f32 {
    short_pow(x as f64, y as f64) as f32
}

/// `x^y`.
#[device]
pub fn powf_f64(x: f64, y: f64) -> f64 {
    let (ln, ln_lo) = long_ln_f64(x.abs());
    let (exponent, error) = product_f64(y, ln);
    apply_sign(x, y, long_exp_f64(exponent, y.mul_add(ln_lo, error)))
}

/// `x^n`. A constant `n` from -15 to 15 compiles to a few multiplications.
#[device]
pub fn powi_f32(x: f32, n: i32) -> f32 {
    let x = x as f64;
    let count = n.unsigned_abs();
    let result = if count < 16 {
        let square = x * x;
        let fourth = square * square;
        let power = if count & 1 != 0 { x } else { 1.0 };
        let power = if count & 2 != 0 { power * square } else { power };
        let power = if count & 4 != 0 { power * fourth } else { power };
        let power = if count & 8 != 0 { power * (fourth * fourth) } else { power };
        if n < 0 { 1.0 / power } else { power }
    } else {
        short_pow(x, n as f64)
    };
    result as f32
}

/// `x^n`. A constant `n` from -1 to 3 compiles to at most two operations.
#[device]
pub fn powi_f64(x: f64, n: i32) -> f64 {
    // Any longer chain of roundings could be more than 2 ulp out.
    match n {
        -1 => 1.0 / x,
        0 => 1.0,
        1 => x,
        2 => x * x,
        3 => x * x * x,
        _ => powf_f64(x, n as f64),
    }
}
