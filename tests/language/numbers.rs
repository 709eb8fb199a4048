//! Every operator, cast and built-in method, for every type, on edge values and random ones.

use windrow::prelude::*;
use windrow::{Philox, bf16, f16};

use crate::differential::triples;

/// Every cast of the first value of each input.
macro_rules! casts {
    ($inputs:expr) => {
        compare!($inputs, |(a, _, _)| [(a as i8, a as i16)][(a as i32, a as i64)][(a as isize, a as usize)]
            [(a as u8, a as u16)][(a as u32, a as u64)][a as f32][a as f64])
    };
}

macro_rules! integers {
    ($($test:ident: $ty:ident $wide:ident $([$($signed:tt)*])?;)*) => {$(
        #[test]
        fn $test() {
            // Around the widths, and around the last integers that each float holds exactly.
            let small = [0, 1, 2, 7, 8, 16, 31, 32, 33, 64, 65, -1, -2, -7, (1 << 24) + 1, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1];
            let limits = [$ty::MIN, $ty::MIN + 1, $ty::MAX - 1, $ty::MAX, $ty::MAX / 2 + 1];
            let edges = Vec::from_iter(small.map(|edge: i64| edge as $ty).into_iter().chain(limits));
            let inputs = triples(&edges, |random| random.u64(..) as $ty >> random.u32(..$ty::BITS));
            casts!(inputs.clone());
            compare!(inputs.into_iter().map(|(a, b, c)| (a, b, c, if b == 0 { 3 } else { b }, b as u32)), |(a, b, c, d, n)|
                [
                    a + b => a.wrapping_add(b),
                    a - b => a.wrapping_sub(b),
                    a * b => a.wrapping_mul(b),
                    a / d => a.wrapping_div(d),
                    a % d => a.wrapping_rem(d),
                    a / 7, a % 8, a & b, a | b, a ^ b, !a,
                    a << b => a.wrapping_shl(n),
                    a >> b => a.wrapping_shr(n),
                    a << c as i8 => a.wrapping_shl(c as u32),
                    a >> c as u64 => a.wrapping_shr(c as u32),
                    // A narrow result must not keep bits that it gained in a wider register.
                    (a + b) / d => a.wrapping_add(b).wrapping_div(d),
                    (a * b) >> 3 => a.wrapping_mul(b) >> 3,
                    !a >> 1,
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                    a.wrapping_shl(n), a.wrapping_shr(n), a.saturating_add(b), a.saturating_sub(b),
                    a.min(b), a.max(b), a.clamp(b.min(c), b.max(c)),
                    a.minimum(b) => a.min(b),
                    a.maximum(b) => a.max(b),
                    a.mul_add(b, c) => a.wrapping_mul(b).wrapping_add(c),
                    a.div_euclid(d) => a.wrapping_div_euclid(d),
                    a.rem_euclid(d) => a.wrapping_rem_euclid(d),
                    a.div_ceil(d) => (-(-(a as i128) * (d as i128).signum()).div_euclid((d as i128).abs())) as $ty,
                    a.pow(n) => a.wrapping_pow(n),
                    a.mul_high(b) => ((a as $wide * b as $wide) >> $ty::BITS) as $ty,
                    a.abs() => (a as i128).abs() as $ty,
                    a.signum() => (a as i128).signum() as $ty,
                    $ty::from_bits(a.to_bits()) => a,
                    a.rotate_left(n), a.rotate_right(n), a.reverse_bits(), a.swap_bytes(),
                    $ty::MIN, $ty::MAX,
                    { let mut v = a; v += b; v *= c; v -= a; v /= d; v } =>
                        a.wrapping_add(b).wrapping_mul(c).wrapping_sub(a).wrapping_div(d),
                    { let mut v = a; v %= d; v ^= c; v <<= n; v |= b; v >>= 1; v &= a; v } =>
                        (((a.wrapping_rem(d) ^ c).wrapping_shl(n) | b) >> 1) & a,
                ]
                [a.abs_diff(b), a.unsigned_abs() => a.abs_diff(0)]
                [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros()]
                [a == b, a != b, a < b, a <= b, a > b, a >= b, a + 1 > a => a != $ty::MAX]
                $([{ let v: $ty = a; $($signed)* v } => a.wrapping_neg()])?);
        }
    )*};
}

integers! {
    i8_matches_rust: i8 i128 [-];
    i16_matches_rust: i16 i128 [-];
    i32_matches_rust: i32 i128 [-];
    i64_matches_rust: i64 i128 [-];
    isize_matches_rust: isize i128 [-];
    u8_matches_rust: u8 u128;
    u16_matches_rust: u16 u128;
    u32_matches_rust: u32 u128;
    u64_matches_rust: u64 u128;
    usize_matches_rust: usize u128;
}

/// Rust leaves the last bits of these open, so the reference is this same function, called natively.
#[device]
fn maths<T: Float>(a: T, b: T, n: i32) -> [T; 12] {
    [
        a.exp(),
        a.exp2(),
        a.exp_m1(),
        a.ln(),
        a.log2(),
        a.ln_1p(),
        a.sin(),
        a.cos(),
        a.tanh(),
        a.erf(),
        a.powf(b),
        a.powi(n),
    ]
}

#[device]
fn geometry<T: Float>(a: T, b: T) -> [T; 18] {
    let (sin, cos) = a.sin_cos();
    [
        sin,
        cos,
        a.tan(),
        a.asin(),
        a.acos(),
        a.atan(),
        a.atan2(b),
        a.hypot(b),
        a.sinh(),
        a.cosh(),
        a.asinh(),
        b.acosh(),
        a.atanh(),
        a.cbrt(),
        a.log10(),
        a.log(b),
        a.to_degrees(),
        a.to_radians(),
    ]
}

macro_rules! floats {
    ($($module:ident: $ty:ident $bits:ident;)*) => {$(mod $module {
        use super::*;

        fn inputs() -> Vec<($ty, $ty, $ty)> {
            let (least, last_half) = ($ty::from_bits(1), 0.5 / $ty::EPSILON + 0.5);
            let magnitudes = [0.0, least, $ty::MIN_POSITIVE, $ty::next_down(0.5), 0.5, 1.0, 2.5, 128.5, 65536.0, last_half];
            let large = [2147483648.0, 4294967296.0, 9223372036854775808.0, 2e19, $ty::MAX, $ty::INFINITY];
            let signed = magnitudes.into_iter().chain(large).flat_map(|edge| [edge, -edge]);
            triples(&Vec::from_iter(signed.chain([$ty::NAN])), |random| match random.u8(..3) {
                0 => $ty::from_bits(random.$bits(..)),
                _ => (random.$ty() - 0.5) * $ty::powi(2.0, random.i32(-4..12)),
            })
        }

        /// Orders -0 below +0, which Rust's `min` and `max` need not.
        fn ordered(a: $ty, b: $ty) -> [$ty; 2] {
            match (a.is_nan(), b.is_nan()) {
                (true, _) => [b, b],
                (_, true) => [a, a],
                _ if a.total_cmp(&b).is_le() => [a, b],
                _ => [b, a],
            }
        }

        #[test]
        fn arithmetic_matches_rust() {
            casts!(inputs());
            compare!(inputs(), |(a, b, c)|
                [
                    a + b, a - b, a * b, a / b, a % b, -a, a * b + c, a - b * c, a + b + c, a / 3.0, a * 0.1, a + 0.0,
                    a.abs(), a.signum(), a.sqrt(), a.recip(), a.mul_add(b, c), a.div_euclid(b), a.rem_euclid(b),
                    a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(), a.copysign(b),
                    a.clamp(-0.5, 2.5), $ty::from_bits(a.to_bits() ^ 5), $ty::sqrt(b),
                    a.min(b) => ordered(a, b)[0],
                    a.max(b) => ordered(a, b)[1],
                    a.minimum(b) => if a.is_nan() || b.is_nan() { $ty::NAN } else { ordered(a, b)[0] },
                    a.maximum(b) => if a.is_nan() || b.is_nan() { $ty::NAN } else { ordered(a, b)[1] },
                    arithmetic_fence([a, b])[1] => b,
                    { let mut v = a; v += b; v *= c; v -= a; v /= b; v %= c; v },
                    $ty::NAN, $ty::NEG_INFINITY, $ty::MIN_POSITIVE / 4.0, -0.0,
                    // Through f64, this literal would round twice.
                    1.000_000_059_604_644_775_390_626 as $ty,
                ]
                [a == b, a != b, a < b, a <= b, a > b, a >= b, !(a < b)]
                [a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_negative(), a.is_sign_positive()]
                [a.to_bits()]);
        }

        #[test]
        fn maths_gives_the_hosts_bits() {
            compare!(inputs(), |(a, b, c)| [maths(a, b, c as i32)] [a.powi(2) => maths(a, a, 2)[11]]);
            compare!(inputs(), |(a, b, _)| [geometry(a, b)] [a.sin_cos() => (maths(a, a, 0)[6], maths(a, a, 0)[7])]
                [a.to_degrees(), a.to_radians()]);
        }

        #[test]
        fn each_maths_method_is_the_function_of_its_name() {
            let (a, b): ($ty, $ty) = (0.75, 1.25);
            let erf = 0.711_155_633_653_515_1_f64 as $ty;
            let expected =
                [a.exp(), a.exp2(), a.exp_m1(), a.ln(), a.log2(), a.ln_1p(), a.sin(), a.cos(), a.tanh(), erf, a.powf(b), a.powi(3)];
            let of_geometry = [a.sin(), a.cos(), a.tan(), a.asin(), a.acos(), a.atan(), a.atan2(b), a.hypot(b), a.sinh(),
                a.cosh(), a.asinh(), b.acosh(), a.atanh(), a.cbrt(), a.log10(), a.log(b), a.to_degrees(), a.to_radians()];
            for (actual, expected) in maths(a, b, 3).into_iter().zip(expected).chain(geometry(a, b).into_iter().zip(of_geometry)) {
                assert!(actual.to_bits().abs_diff(expected.to_bits()) <= 3, "{actual} is not {expected}");
            }
        }
    })*};
}

floats! {
    single: f32 u32;
    double: f64 u64;
}

#[test]
fn bool_matches_rust() {
    compare!([(false, false), (false, true), (true, false), (true, true)], |(a, b)|
        [a & b, a | b, a ^ b, !a, a && b, a || b, a == b, a != b, a < b, a <= b, a > b, a >= b, !a as u8 == 1]
        [{ let mut v = a; v ^= b; v |= a; v &= b; v }]
        [(a as i8, a as i16, a as i32, a as i64, a as isize)]
        [(a as u8, a as u16, a as u32, a as u64, a as usize)]
        [(a as f32, b as f64) => (f32::from(a), f64::from(b))]);
}

#[test]
fn halves_convert_as_the_half_crate_does() {
    // Every pattern, and the f32 values at and beside the ties of both types.
    let tails = [0x0000, 0x0fff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0xffff];
    let input = |bits: u16| {
        let wide = f32::from_bits(u32::from(bits) << 16 | tails[usize::from(bits) % tails.len()]);
        (bits, f16::from_bits(bits), bf16::from_bits(bits), wide)
    };
    compare!((0..=u16::MAX).map(input), |(bits, half, brain, wide)|
        [half.to_f32(), brain.to_f32(), f16::from_bits(bits).to_f32(), bf16::from_bits(bits).to_f32()]
        [f16::from_f32(wide), f16::MAX]
        [bf16::from_f32(wide)]
        [half.to_bits(), brain.to_bits()]);
}

#[test]
fn halves_round_once_from_f64() {
    macro_rules! beside_each_tie {
        ($ty:ident) => {
            // Each finite value with the next one up, which for the last stands for infinity.
            let inputs = (1..=$ty::MAX.to_bits()).flat_map(|below| {
                let value = $ty::from_bits(below).to_f64();
                let step = match $ty::from_bits(below + 1).to_f64() {
                    f64::INFINITY => value - $ty::from_bits(below - 1).to_f64(),
                    above => above - value,
                };
                let tie = value + step / 2.0;
                [(tie.next_down(), below), (tie, below + below % 2), (tie.next_up(), below + 1)]
            });
            let special = [(0.0, 0), (1e-300, 0), (1e300, $ty::INFINITY.to_bits())];
            compare!(inputs.chain(special), |(wide, bits)|
                [$ty::from_f64(wide).to_bits() => bits]
                [$ty::from_f64(-wide).to_bits() => bits | 0x8000]
                [$ty::from_bits(bits).to_f64()]);
        };
    }
    beside_each_tie!(f16);
    beside_each_tie!(bf16);
}

#[test]
fn philox_draws_the_hosts_numbers() {
    let seeds = triples(&[0, 1, u32::MAX.into(), 1 << 32, u64::MAX], |random| random.u64(..));
    compare!(seeds, |(seed, stream, _)| [{
        let mut random = Philox::new(seed, stream);
        let words = (random.next_u32(), random.next_u64());
        (words, random.uniform_f32(), random.uniform_f64(), random.normal_f32(), random.normal_f64())
    }]);
}
