//! Payne-Hanek reduction of huge angles.
//!
//! The significand is multiplied, in fixed point, by a three-word window on the bits of 2/π. The
//! bits before the window add only whole turns, and those after it too little to matter. Selects
//! find the window, since an index would need a bounds check and, on the host, a gather.

use super::coefficients::{
    HALF_PI_HI_F32, HALF_PI_HI_F64, HALF_PI_MID_F32, HALF_PI_MID_F64, HUGE_ANGLE_F32, HUGE_ANGLE_F64,
    TWO_OVER_PI_BITS_F32 as BITS_F32, TWO_OVER_PI_BITS_F64 as BITS_F64,
};
use super::exact::{product_f32, product_f64, small_to_f64, sum_f32, sum_f64};
use windrow_macros::device;

// What the last bit of each piece of the fraction is worth, in quadrants.
const UNIT_F32: [f32; 3] = [1.0 / (1_u64 << 22) as f32, 1.0 / (1_u64 << 46) as f32, 1.0 / (1_u64 << 62) as f32];
const UNIT_F64: [f64; 3] = [1.0 / (1_u128 << 50) as f64, 1.0 / (1_u128 << 102) as f64, 1.0 / (1_u128 << 126) as f64];

/// The 32 bits of `high:low` that start `shift < 32` bits in.
#[device]
fn funnel_u32(high: u32, low: u32, shift: u32) -> u32 {
    (high << shift) | ((low >> 1) >> (31 - shift))
}

#[device]
fn funnel_u64(high: u64, low: u64, shift: u64) -> u64 {
    (high << shift) | ((low >> 1) >> (63 - shift))
}

/// The 96 bits that start `offset < 128` bits into the table.
#[device]
fn window_f32(offset: u32) -> (u32, u32, u32) {
    let (a, b, c, d, e) = if offset & 64 == 0 {
        (BITS_F32[0], BITS_F32[1], BITS_F32[2], BITS_F32[3], BITS_F32[4])
    } else {
        (BITS_F32[2], BITS_F32[3], BITS_F32[4], BITS_F32[5], BITS_F32[6])
    };
    let (a, b, c, d) = if offset & 32 == 0 { (a, b, c, d) } else { (b, c, d, e) };
    let shift = offset & 31;
    (funnel_u32(a, b, shift), funnel_u32(b, c, shift), funnel_u32(c, d, shift))
}

/// The one of four words that bits 8 and 9 of `offset` name.
#[device]
fn choose(offset: u64, a: u64, b: u64, c: u64, d: u64) -> u64 {
    let early = if offset & 256 == 0 { a } else { b };
    let late = if offset & 256 == 0 { c } else { d };
    if offset & 512 == 0 { early } else { late }
}

/// The 192 bits that start `offset < 1024` bits into the table.
#[device]
fn window_f64(offset: u64) -> (u64, u64, u64) {
    let a = choose(offset, BITS_F64[0], BITS_F64[4], BITS_F64[8], BITS_F64[12]);
    let b = choose(offset, BITS_F64[1], BITS_F64[5], BITS_F64[9], BITS_F64[13]);
    let c = choose(offset, BITS_F64[2], BITS_F64[6], BITS_F64[10], BITS_F64[14]);
    let d = choose(offset, BITS_F64[3], BITS_F64[7], BITS_F64[11], BITS_F64[15]);
    let e = choose(offset, BITS_F64[4], BITS_F64[8], BITS_F64[12], BITS_F64[16]);
    let f = choose(offset, BITS_F64[5], BITS_F64[9], BITS_F64[13], BITS_F64[17]);
    let g = choose(offset, BITS_F64[6], BITS_F64[10], BITS_F64[14], BITS_F64[18]);
    let (a, b, c, d, e) = if offset & 128 == 0 { (a, b, c, d, e) } else { (c, d, e, f, g) };
    let (a, b, c, d) = if offset & 64 == 0 { (a, b, c, d) } else { (b, c, d, e) };
    let shift = offset & 63;
    (funnel_u64(a, b, shift), funnel_u64(b, c, shift), funnel_u64(c, d, shift))
}

/// `(quadrant, hi, lo)` for a finite `a >= HUGE_ANGLE_F32`.
#[device]
pub fn reduce_huge_f32(a: f32) -> (u32, f32, f32) {
    let bits = a.to_bits();
    let m = ((bits & 0x007f_ffff) | 0x0080_0000) as u64;
    let (first, second, third) = window_f32(bits.wrapping_sub(HUGE_ANGLE_F32.to_bits()) >> 23);

    // Two bits of quadrant and 62 of fraction. The added half rounds to the nearest quadrant.
    let lower = m * second as u64 + ((m * third as u64) >> 32);
    let upper = (m as u32).wrapping_mul(first).wrapping_add((lower >> 32) as u32);
    let upper = upper.wrapping_add(1 << 29);
    let lower = lower as u32;

    let head = (((upper >> 8) & 0x003f_ffff) as i32 as f32).mul_add(UNIT_F32[0], -0.5);
    let middle = (((upper & 0xff) << 16) | (lower >> 16)) as i32 as f32;
    let (fraction, error) = sum_f32(head, middle * UNIT_F32[1]);
    let fraction_lo = ((lower & 0xffff) as i32 as f32).mul_add(UNIT_F32[2], error);

    let (hi, error) = product_f32(fraction, HALF_PI_HI_F32);
    let lo = fraction_lo.mul_add(HALF_PI_HI_F32, fraction.mul_add(HALF_PI_MID_F32, error));
    (upper >> 30, hi, lo)
}

/// The high and low words of `m * word`, for `m < 2^53`. Unlike `mul_high`, this vectorises.
#[device]
fn wide_product(m: u64, word: u64) -> (u64, u64) {
    let m_high = m >> 32;
    let m_low = m & 0xffff_ffff;
    let word_high = word >> 32;
    let word_low = word & 0xffff_ffff;
    let low = m_low * word_low;
    let cross = m_low * word_high + (low >> 32);
    let middle = m_high * word_low + (cross & 0xffff_ffff);
    let high = m_high * word_high + (cross >> 32) + (middle >> 32);
    (high, (middle << 32) | (low & 0xffff_ffff))
}

/// `(quadrant, hi, lo)` for a finite `a >= HUGE_ANGLE_F64`.
#[device]
pub fn reduce_huge_f64(a: f64) -> (u64, f64, f64) {
    let bits = a.to_bits();
    let m = (bits & 0x000f_ffff_ffff_ffff) | 0x0010_0000_0000_0000;
    let (first, second, third) = window_f64(bits.wrapping_sub(HUGE_ANGLE_F64.to_bits()) >> 52);

    // Two bits of quadrant and 126 of fraction, of which up to 61 cancel.
    let (second_high, second_low) = wide_product(m, second);
    let (third_high, _) = wide_product(m, third);
    let lower = second_low.wrapping_add(third_high);
    let carry = (lower < third_high) as u64;
    let upper = m.wrapping_mul(first).wrapping_add(second_high + carry + (1 << 61));

    let head = small_to_f64((upper << 2) >> 14).mul_add(UNIT_F64[0], -0.5);
    let middle = small_to_f64(((upper & 0xfff) << 40) | (lower >> 24));
    let (fraction, error) = sum_f64(head, middle * UNIT_F64[1]);
    let fraction_lo = small_to_f64(lower & 0x00ff_ffff).mul_add(UNIT_F64[2], error);

    let (hi, error) = product_f64(fraction, HALF_PI_HI_F64);
    let lo = fraction_lo.mul_add(HALF_PI_HI_F64, fraction.mul_add(HALF_PI_MID_F64, error));
    (upper >> 62, hi, lo)
}
