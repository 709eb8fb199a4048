//! The error function: a polynomial below 1, and `1 - e^polynomial` from there until it rounds to 1.

use super::clamp::{clamp_f32, clamp_f64};
use super::coefficients::{
    ERF_LIMIT_F32, ERF_LIMIT_F64, erf_poly_f32, erf_poly_f64, ln_erfc_poly_f32, ln_erfc_poly_f64,
};
use super::exp::{bounded_exp_f32, bounded_exp_f64};
use windrow_macros::device;

/// The error function.
#[device]
pub fn erf_f32(x: f32) -> f32 {
    let a = clamp_f32(x.abs(), 0.0, ERF_LIMIT_F32);
    let magnitude =
        if a < 1.0 { erf_poly_f32(a * a).mul_add(a, a) } else { 1.0 - bounded_exp_f32(ln_erfc_poly_f32(a - 1.0)) };
    magnitude.copysign(x)
}

/// The error function.
#[device]
pub fn erf_f64(x: f64) -> f64 {
    let a = clamp_f64(x.abs(), 0.0, ERF_LIMIT_F64);
    let magnitude =
        if a < 1.0 { erf_poly_f64(a * a).mul_add(a, a) } else { 1.0 - bounded_exp_f64(ln_erfc_poly_f64(a - 1.0)) };
    magnitude.copysign(x)
}
