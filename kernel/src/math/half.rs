//! Conversions between f32 and the bits of the 16-bit storage types.
//!
//! Narrowing rounds to nearest, ties to even. It gives one NaN for all, so that the bits are the
//! same on every device.

use windrow_macros::device;

/// The difference between the exponent biases of f32 and f16, in f32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
const F16_LEAST_SUBNORMAL: f32 = 1.0 / (1 << 24) as f32;
const F16_LEAST_NORMAL: f32 = 1.0 / (1 << 14) as f32;

/// Drops the last `count` bits, rounding to nearest and ties to even.
#[device]
fn round_off(bits: u32, count: u32) -> u32 {
    let below_half = (1 << (count - 1)) - 1;
    bits.wrapping_add(below_half + ((bits >> count) & 1)) >> count
}

/// The value of an IEEE binary16.
#[device]
pub fn f16_to_f32(bits: u16) -> f32 {
    let sign = (bits as u32 & 0x8000) << 16;
    let magnitude = bits as u32 & 0x7fff;
    let widened = if magnitude < 0x0400 {
        (magnitude as f32 * F16_LEAST_SUBNORMAL).to_bits()
    } else if magnitude < 0x7c00 {
        (magnitude << 13) + REBIAS
    } else {
        (magnitude << 13) | 0x7f80_0000
    };
    f32::from_bits(sign | widened)
}

/// The nearest IEEE binary16.
#[device]
pub fn f32_to_f16(x: f32) -> u16 {
    let sign = (x.to_bits() >> 16) & 0x8000;
    let a = x.abs();
    let magnitude = if a < F16_LEAST_NORMAL {
        // The ulp of 0.5 is the least subnormal f16, so the addition does the rounding.
        (a + 0.5).to_bits() & 0xffff
    } else {
        round_off(a.to_bits().wrapping_sub(REBIAS), 13).min(0x7c00)
    };
    if x.is_nan() { 0x7e00 } else { (sign | magnitude) as u16 }
}

/// The value of a bfloat16.
#[device]
pub fn bf16_to_f32(bits: u16) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

/// The nearest bfloat16.
#[device]
pub fn f32_to_bf16(x: f32) -> u16 {
    if x.is_nan() { 0x7fc0 } else { round_off(x.to_bits(), 16) as u16 }
}

/// `x`, rounded towards zero, with the last bit set if anything was lost. Narrowing that further gives what narrowing
/// `x` would, where the nearest f32 could land on a tie that `x` is not on.
#[device]
pub fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    let truncated = nearest.to_bits() - (nearest.abs() as f64 > x.abs()) as u32;
    f32::from_bits(truncated | (nearest as f64 != x) as u32)
}
