//! Sine, cosine and tangent: `|x| = quadrant * π/2 + hi + lo`, with `|hi + lo|` at most about `π/4`.

use super::coefficients::{
    HALF_PI_HI_F32, HALF_PI_HI_F64, HALF_PI_LO_F32, HALF_PI_LO_F64, HALF_PI_MID_F32, HALF_PI_MID_F64, HUGE_ANGLE_F32,
    HUGE_ANGLE_F64, cos_poly_f32, cos_poly_f64, sin_poly_f32, sin_poly_f64,
};
use super::exact::{ROUNDER_F32, ROUNDER_F64, product_f32, product_f64, sum_f32, sum_f64};
use super::payne_hanek::{reduce_huge_f32, reduce_huge_f64};
use windrow_macros::device;

const TWO_OVER_PI_F32: f32 = std::f32::consts::FRAC_2_PI;
const TWO_OVER_PI_F64: f64 = std::f64::consts::FRAC_2_PI;

/// `(quadrant, hi, lo)` for `a >= 0`. Only the quadrant's last two bits mean anything.
#[device]
fn reduce_f32(a: f32) -> (u32, f32, f32) {
    // Infinity goes the short way, which turns it into NaN.
    if (a >= HUGE_ANGLE_F32) & a.is_finite() {
        reduce_huge_f32(a)
    } else {
        let shifted_k = a.mul_add(TWO_OVER_PI_F32, ROUNDER_F32);
        let minus_k = ROUNDER_F32 - shifted_k;
        let (mid, mid_error) = product_f32(minus_k, HALF_PI_MID_F32);
        let (hi, error) = sum_f32(minus_k.mul_add(HALF_PI_HI_F32, a), mid);
        let lo = minus_k.mul_add(HALF_PI_LO_F32, mid_error) + error;
        (shifted_k.to_bits(), hi, lo)
    }
}

#[device]
fn reduce_f64(a: f64) -> (u64, f64, f64) {
    if (a >= HUGE_ANGLE_F64) & a.is_finite() {
        reduce_huge_f64(a)
    } else {
        let shifted_k = a.mul_add(TWO_OVER_PI_F64, ROUNDER_F64);
        let minus_k = ROUNDER_F64 - shifted_k;
        let (mid, mid_error) = product_f64(minus_k, HALF_PI_MID_F64);
        let (hi, error) = sum_f64(minus_k.mul_add(HALF_PI_HI_F64, a), mid);
        let lo = minus_k.mul_add(HALF_PI_LO_F64, mid_error) + error;
        (shifted_k.to_bits(), hi, lo)
    }
}

/// `sin(quadrant * π/2 + hi + lo)`.
#[device]
pub fn reduced_sin_f32(quadrant: u32, hi: f32, lo: f32) -> f32 {
    let z = hi * hi;
    let sin = hi + sin_poly_f32(z).mul_add(hi, -0.5 * lo).mul_add(z, lo);
    let cos = 1.0 + cos_poly_f32(z).mul_add(z, -hi * lo);
    let value = if quadrant & 1 == 0 { sin } else { cos };
    f32::from_bits(value.to_bits() ^ ((quadrant & 2) << 30))
}

/// `sin(quadrant * π/2 + hi + lo)`.
#[device]
pub fn reduced_sin_f64(quadrant: u64, hi: f64, lo: f64) -> f64 {
    let z = hi * hi;
    let sin = hi + sin_poly_f64(z).mul_add(hi, -0.5 * lo).mul_add(z, lo);
    let cos = 1.0 + cos_poly_f64(z).mul_add(z, -hi * lo);
    let value = if quadrant & 1 == 0 { sin } else { cos };
    f64::from_bits(value.to_bits() ^ ((quadrant & 2) << 62))
}

/// The sine of `x` radians.
#[device]
pub fn sin_f32(x: f32) -> f32 {
    let (quadrant, hi, lo) = reduce_f32(x.abs());
    // Half a turn more negates the result.
    reduced_sin_f32(quadrant ^ ((x.to_bits() >> 30) & 2), hi, lo)
}

/// The sine of `x` radians.
#[device]
pub fn sin_f64(x: f64) -> f64 {
    let (quadrant, hi, lo) = reduce_f64(x.abs());
    reduced_sin_f64(quadrant ^ ((x.to_bits() >> 62) & 2), hi, lo)
}

/// The cosine of `x` radians.
#[device]
pub fn cos_f32(x: f32) -> f32 {
    let (quadrant, hi, lo) = reduce_f32(x.abs());
    reduced_sin_f32(quadrant.wrapping_add(1), hi, lo)
}

/// The cosine of `x` radians.
#[device]
pub fn cos_f64(x: f64) -> f64 {
    let (quadrant, hi, lo) = reduce_f64(x.abs());
    reduced_sin_f64(quadrant.wrapping_add(1), hi, lo)
}

/// The sine and the cosine of `x` radians, with the bits that each has alone.
#[device]
pub fn sin_cos_f32(x: f32) -> (f32, f32) {
    let (quadrant, hi, lo) = reduce_f32(x.abs());
    let sin = reduced_sin_f32(quadrant ^ ((x.to_bits() >> 30) & 2), hi, lo);
    (sin, reduced_sin_f32(quadrant.wrapping_add(1), hi, lo))
}

/// The sine and the cosine of `x` radians, with the bits that each has alone.
#[device]
pub fn sin_cos_f64(x: f64) -> (f64, f64) {
    let (quadrant, hi, lo) = reduce_f64(x.abs());
    let sin = reduced_sin_f64(quadrant ^ ((x.to_bits() >> 62) & 2), hi, lo);
    (sin, reduced_sin_f64(quadrant.wrapping_add(1), hi, lo))
}

/// The tangent of `x` radians.
#[device]
pub fn tan_f32(x: f32) -> f32 {
    let (quadrant, hi, lo) = reduce_f32(x.abs());
    // Sine and cosine are each a sum of two, since their roundings would add up in the quotient.
    let (z, z_lo) = product_f32(hi, hi);
    let sin = sum_f32(hi, sin_poly_f32(z).mul_add(hi, -0.5 * lo).mul_add(z, lo));
    let cos_poly = cos_poly_f32(z);
    let cos_hi = cos_poly.mul_add(z, 1.0);
    let cos = (cos_hi, cos_poly.mul_add(z, 1.0 - cos_hi) - z_lo.mul_add(0.5, hi * lo));

    let ((above, above_lo), (below, below_lo)) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, sin) };
    let inverse = 1.0 / below;
    let quotient = above * inverse;
    let residual = quotient.mul_add(-below, above) + quotient.mul_add(-below_lo, above_lo);
    let sign = (quadrant ^ (x.to_bits() >> 31)) << 31;
    f32::from_bits(residual.mul_add(inverse, quotient).to_bits() ^ sign)
}

/// The tangent of `x` radians.
#[device]
pub fn tan_f64(x: f64) -> f64 {
    let (quadrant, hi, lo) = reduce_f64(x.abs());
    // Sine and cosine are each a sum of two, since their roundings would add up in the quotient.
    let (z, z_lo) = product_f64(hi, hi);
    let sin = sum_f64(hi, sin_poly_f64(z).mul_add(hi, -0.5 * lo).mul_add(z, lo));
    let cos_poly = cos_poly_f64(z);
    let cos_hi = cos_poly.mul_add(z, 1.0);
    let cos = (cos_hi, cos_poly.mul_add(z, 1.0 - cos_hi) - z_lo.mul_add(0.5, hi * lo));

    let ((above, above_lo), (below, below_lo)) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, sin) };
    let inverse = 1.0 / below;
    let quotient = above * inverse;
    let residual = quotient.mul_add(-below, above) + quotient.mul_add(-below_lo, above_lo);
    let sign = (quadrant ^ (x.to_bits() >> 63)) << 63;
    f64::from_bits(residual.mul_add(inverse, quotient).to_bits() ^ sign)
}
