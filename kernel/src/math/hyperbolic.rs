//! The hyperbolic functions: formulas in `e^x`, or a polynomial near 0, where those cancel.

use super::clamp::{clamp_f32, clamp_f64};
use super::coefficients::{TANH_SPLIT_F32, TANH_SPLIT_F64, sinh_poly_f32, sinh_poly_f64, tanh_poly_f32, tanh_poly_f64};
use super::exp::{bounded_exp_f32, bounded_exp_f64, mean_of_exps_f32, mean_of_exps_f64};
use windrow_macros::device;

/// The hyperbolic tangent.
#[device]
pub fn tanh_f32(x: f32) -> f32 {
    // The result rounds to 1 before the limit.
    let a = clamp_f32(x.abs(), 0.0, 10.0);
    let magnitude = if a < TANH_SPLIT_F32 {
        let z = a * a;
        (tanh_poly_f32(z) * z).mul_add(a, a)
    } else {
        1.0 - 2.0 / (bounded_exp_f32(a + a) + 1.0)
    };
    magnitude.copysign(x)
}

/// The hyperbolic tangent.
#[device]
pub fn tanh_f64(x: f64) -> f64 {
    let a = clamp_f64(x.abs(), 0.0, 20.0);
    let magnitude = if a < TANH_SPLIT_F64 {
        let z = a * a;
        (tanh_poly_f64(z) * z).mul_add(a, a)
    } else {
        1.0 - 2.0 / (bounded_exp_f64(a + a) + 1.0)
    };
    magnitude.copysign(x)
}

/// The hyperbolic sine.
#[device]
pub fn sinh_f32(x: f32) -> f32 {
    let a = x.abs();
    let z = a * a;
    let magnitude = if a < 1.0 { (sinh_poly_f32(z) * z).mul_add(a, a) } else { mean_of_exps_f32(a, -1.0) };
    magnitude.copysign(x)
}

/// The hyperbolic sine.
#[device]
pub fn sinh_f64(x: f64) -> f64 {
    let a = x.abs();
    let z = a * a;
    let magnitude = if a < 1.0 { (sinh_poly_f64(z) * z).mul_add(a, a) } else { mean_of_exps_f64(a, -1.0) };
    magnitude.copysign(x)
}

/// The hyperbolic cosine.
#[device]
pub fn cosh_f32(x: f32) -> f32 {
    // Rounding must not take it below 1.
    clamp_f32(mean_of_exps_f32(x.abs(), 1.0), 1.0, f32::INFINITY)
}

/// The hyperbolic cosine.
#[device]
pub fn cosh_f64(x: f64) -> f64 {
    // Rounding must not take it below 1.
    clamp_f64(mean_of_exps_f64(x.abs(), 1.0), 1.0, f64::INFINITY)
}
