//! Exact sums, as one long fixed-point integer whose unit is the least subnormal.
//!
//! Limb `k` is an `i64` of weight 2^(32 k), so limbs overlap, and adding a float seldom carries. When a limb does wrap,
//! 2^64 times its weight goes to limb `k + 2`. Integer addition has no order, so neither has the sum. The last word
//! holds flags for infinities and NaN.

use windrow::trace::calls::{outline, placeholder};
use windrow::{Element, device};

const POSITIVE_INFINITY: i64 = 1;
const NEGATIVE_INFINITY: i64 = 2;
const NOT_A_NUMBER: i64 = 4;
const DIGIT: i64 = 0xffff_ffff;

const F32_WORDS: usize = 11;
const F64_WORDS: usize = 68;

/// The `i64` words of an exact sum of floats of `size` bytes.
pub const fn words_for(size: usize) -> usize {
    if size == 4 { F32_WORDS } else { F64_WORDS }
}

/// One float, as what it adds to limbs `limb` and `limb + 1`, and to the flags.
#[derive(Clone, Copy, Debug, Element)]
struct Split {
    limb: u32,
    low: i64,
    high: i64,
    flags: i64,
}

#[device]
fn special(is_nan: bool, negative: bool) -> Split {
    let flags = if is_nan {
        NOT_A_NUMBER
    } else if negative {
        NEGATIVE_INFINITY
    } else {
        POSITIVE_INFINITY
    };
    Split { limb: 0, low: 0, high: 0, flags }
}

#[device]
fn split_f32(x: f32) -> Split {
    if !x.is_finite() {
        return special(x.is_nan(), x < 0.0);
    }
    let bits = x.to_bits();
    let position = (bits >> 23 & 0xff).max(1) - 1;
    let mantissa = ((bits & 0x7fff_ffff) - (position << 23)) as i32;
    let signed = if (bits as i32) < 0 { -mantissa } else { mantissa };
    Split { limb: position >> 5, low: (signed as i64) << (position & 31), high: 0, flags: 0 }
}

#[device]
fn split_f64(x: f64) -> Split {
    if !x.is_finite() {
        return special(x.is_nan(), x < 0.0);
    }
    let bits = x.to_bits() as i64;
    let position = (bits >> 52 & 0x7ff).max(1) - 1;
    let mantissa = (bits & i64::MAX) - (position << 52);
    let signed = if bits < 0 { -mantissa } else { mantissa };
    let shift = position & 31;
    Split { limb: (position >> 5) as u32, low: signed << shift & DIGIT, high: signed >> 32 - shift, flags: 0 }
}

/// Carries, so that each limb is a 32-bit digit except the top one, which keeps the sign.
#[device]
fn normalise<const WORDS: usize>(words: &mut [i64; WORDS]) {
    let mut carry = 0;
    for k in 0..WORDS - 2 {
        let low = (words[k] & DIGIT) + (carry & DIGIT);
        carry = (words[k] >> 32) + (carry >> 32) + (low >> 32);
        words[k] = low & DIGIT;
    }
    words[WORDS - 2] += carry;
}

/// The bits of the nearest float to `words + start`, ties to even. An exact zero is +0.
#[device]
fn round<const WORDS: usize>(mut words: [i64; WORDS], start: Split, fraction_bits: usize, exponent_bits: usize) -> u64 {
    let infinity = (1 << exponent_bits) - 1 << fraction_bits;
    let sign = 1 << exponent_bits + fraction_bits;
    match words[WORDS - 1] | start.flags {
        0 => {}
        POSITIVE_INFINITY => return infinity,
        NEGATIVE_INFINITY => return sign | infinity,
        _ => return infinity | 1 << fraction_bits - 1,
    }
    normalise(&mut words);
    words[start.limb as usize] += start.low;
    words[start.limb as usize + 1] += start.high;
    normalise(&mut words);
    let negative = words[WORDS - 2] < 0;
    if negative {
        for k in 0..WORDS - 1 {
            words[k] = -words[k];
        }
        normalise(&mut words);
    }
    let mut bit_len = 0;
    for k in 0..WORDS - 1 {
        if words[k] != 0 {
            bit_len = 32 * k + 64 - words[k].leading_zeros() as usize;
        }
    }
    // Keep the mantissa and one bit more. Counting from a bit below the unit gives subnormals that bit too.
    let dropped = bit_len.saturating_sub(fraction_bits + 1);
    let mut kept = 0;
    let mut sticky = false;
    for k in 0..WORDS - 1 {
        let digit = words[k] as u64;
        let position = 32 * k + 1;
        if position >= dropped {
            kept |= if digit == 0 { 0 } else { digit << position - dropped };
        } else if dropped - position < 64 {
            kept |= digit >> dropped - position;
            sticky |= digit << 64 - (dropped - position) != 0;
        } else {
            sticky |= digit != 0;
        }
    }
    let rounds_up = kept & 1 == 1 && (sticky || kept & 2 == 2);
    let magnitude = (((dropped as u64) << fraction_bits) + (kept >> 1) + rounds_up as u64).min(infinity);
    if negative { sign | magnitude } else { magnitude }
}

#[device]
fn round_f32(words: [i64; F32_WORDS], start: f32) -> f32 {
    f32::from_bits(round(words, split_f32(start), 23, 8) as u32)
}

#[device]
fn round_f64(words: [i64; F64_WORDS], start: f64) -> f64 {
    f64::from_bits(round(words, split_f64(start), 52, 11))
}

/// Traces the two functions that a device needs for floats of `size` bytes.
pub(crate) fn trace(size: usize) -> [usize; 2] {
    if size == 4 {
        [
            outline(|| split_f32::trace(split_f32, (placeholder(),))),
            outline(|| round_f32::trace(round_f32, (placeholder(), placeholder()))),
        ]
    } else {
        [
            outline(|| split_f64::trace(split_f64, (placeholder(),))),
            outline(|| round_f64::trace(round_f64, (placeholder(), placeholder()))),
        ]
    }
}

/// Names the type that a generic accumulator is known to be. The check folds away.
#[inline(always)]
pub(crate) fn same<From: Element, To: Element>(value: From) -> To {
    *(&value as &dyn std::any::Any).downcast_ref().expect("only sums of `f32` and `f64` are exact")
}

#[inline(always)]
fn add_to_limb(words: &mut [i64], mut limb: usize, mut value: i64) {
    loop {
        let wrapped;
        (words[limb], wrapped) = words[limb].overflowing_add(value);
        if !wrapped {
            return;
        }
        limb += 2;
        value = value.signum();
    }
}

#[inline(always)]
pub(crate) fn deposit<T: Element>(words: &mut [i64], value: T) {
    let split = if size_of::<T>() == 4 { split_f32(same(value)) } else { split_f64(same(value)) };
    add_to_limb(words, split.limb as usize, split.low);
    if size_of::<T>() == 8 {
        add_to_limb(words, split.limb as usize + 1, split.high);
    }
    if split.flags != 0 {
        words[words.len() - 1] |= split.flags;
    }
}

/// Adds an exact sum of `f32`s, which is in an `f64`, to the limbs of another.
pub(crate) fn deposit_wide(words: &mut [i64], value: f64) {
    let bits = value.to_bits() as i64;
    let magnitude = if value == 0.0 { 0 } else { bits & ((1 << 52) - 1) | 1 << 52 };
    // The mantissa's unit is 2^(exponent - 1075), and that of the limbs 2^-149. Any bits below that are zero.
    let position = (bits >> 52 & 0x7ff) - (1075 - 149);
    let magnitude = magnitude >> (-position).clamp(0, 63);
    let signed = if bits < 0 { -magnitude } else { magnitude };
    let limb = position.max(0) as usize / 32;
    let shift = position.max(0) % 32;
    add_to_limb(words, limb, signed << shift & DIGIT);
    add_to_limb(words, limb + 1, signed >> (32 - shift));
}

pub(crate) fn merge(words: &mut [i64], other: &[i64]) {
    let flags = words.len() - 1;
    (0..flags).for_each(|limb| add_to_limb(words, limb, other[limb]));
    words[flags] |= other[flags];
}

pub(crate) fn rounded<T: Element>(words: &[i64], start: T) -> T {
    match (words.try_into(), words.try_into()) {
        (Ok(words), _) => same(round_f32(words, same(start))),
        (_, words) => same(round_f64(words.expect("the words are those of an `f64`"), same(start))),
    }
}

/// Gives equal sums equal words.
pub(crate) fn make_canonical(words: &mut [i64]) {
    match words.try_into() {
        Ok(words) => normalise::<F32_WORDS>(words),
        Err(_) => normalise::<F64_WORDS>(words.try_into().expect("the words are those of an `f64`")),
    }
}

/// Whether a real sum could give these canonical words, so that merging them cannot overflow the top limb.
pub(crate) fn is_canonical(words: &[i64]) -> bool {
    let [digits @ .., top, flags] = words else { return false };
    digits.iter().all(|digit| (0..=DIGIT).contains(digit)) && top.unsigned_abs() < 1 << 60 && (0..8).contains(flags)
}
