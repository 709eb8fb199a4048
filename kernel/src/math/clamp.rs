//! `clamp` without its assertion, for limits that are known to be in order. NaN stays NaN.

use windrow_macros::device;

#[device]
pub fn clamp_f32(x: f32, low: f32, high: f32) -> f32 {
    let at_least_low = if x < low { low } else { x };
    if at_least_low > high { high } else { at_least_low }
}

#[device]
pub fn clamp_f64(x: f64, low: f64, high: f64) -> f64 {
    let at_least_low = if x < low { low } else { x };
    if at_least_low > high { high } else { at_least_low }
}
