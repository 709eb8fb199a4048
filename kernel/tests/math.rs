//! The portable maths on seeded samples and special values. `examples/ulp_table` is the long run.

#[allow(dead_code)] // Its command line.
#[path = "../examples/ulp_table/main.rs"]
mod ulp_table;

use half::{bf16, f16};
use ulp_table::{LIMIT, PLANAR, UNARY, functions, measure, pow_error_f32, pow_error_f64};
use windrow_kernel::math::{self, Philox, philox4x32};

fn with_both_signs(values: &[f64]) -> Vec<f64> {
    values.iter().flat_map(|&x| [x, -x]).collect()
}

/// Special values, and the places where an algorithm changes course or a result leaves the range.
#[rustfmt::skip]
fn edges() -> Vec<f64> {
    use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};
    with_both_signs(&[
        0.0, f64::INFINITY, f64::NAN, 5e-324, f64::MIN_POSITIVE, f64::MAX,
        1e-45, f32::MIN_POSITIVE.into(), f32::MAX.into(), 1e-17, 1e-8, 0.5, 0.75, 1.0, 2.0, 3.0,
        4.0, 6.0, 10.0, 18.0, 20.0, 38.0, 128.0, 149.0, 150.0, 1024.0, 1074.0, 1075.0,
        128.0 * LN_2, 150.0 * LN_2, 1024.0 * LN_2, 1075.0 * LN_2, LN_2 / 2.0,
        89.4, 710.4, 175.0, 176.0, 253.0, 254.0, 1417.0, 1418.0, 2045.0, 2046.0,
        FRAC_1_SQRT_2, SQRT_2, FRAC_PI_4, FRAC_PI_2, PI, 65_536.0, 4_294_967_296.0,
        16_777_216.0, 9_007_199_254_740_992.0,
        // An f32 and an f64 that are extremely close to multiples of π/2.
        libm::scalbn(16_367_173.0, 72), libm::scalbn(6_381_956_970_095_103.0, 797),
    ])
}

#[test]
fn samples_are_within_the_bound() {
    for function in functions() {
        let worst = measure(&function, 65_521, 4_000);
        assert!(worst.ulp <= LIMIT, "{function}: {worst:?}");
    }
}

#[test]
fn edges_are_within_the_bound() {
    for unary in &UNARY {
        for edge in edges() {
            for x in [edge.next_down(), edge, edge.next_up()] {
                assert!(unary.error_f64(x) <= LIMIT, "{}_f64({x:e})", unary.name);
            }
            let edge = edge as f32;
            for x in [edge.next_down(), edge, edge.next_up()] {
                assert!(unary.error_f32(x) <= LIMIT, "{}_f32({x:e})", unary.name);
            }
        }
    }
}

/// The short argument reduction cancels most at these inputs, which a strided sweep would miss.
#[test]
fn zeros_of_sin_and_cos_are_within_the_bound() {
    for unary in UNARY.iter().filter(|unary| matches!(unary.name, "sin" | "cos" | "tan")) {
        for k in 1..100_000 {
            let x = (f64::from(k) * std::f64::consts::FRAC_PI_2) as f32;
            assert!(unary.error_f32(x) <= LIMIT, "{}_f32({x:e})", unary.name);
        }
    }
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[test]
fn special_values_are_exact() {
    for unary in &UNARY {
        for x in with_both_signs(&[0.0, f64::INFINITY, f64::NAN]) {
            let expected = (unary.libm)(x);
            assert!(same((unary.double)(x), expected), "{}_f64({x})", unary.name);
            assert!(same((unary.single)(x as f32).into(), (expected as f32).into()), "{}_f32({x})", unary.name);
        }
        // Several functions do arithmetic on the bits, where a payload could pass for a number.
        for payload in [1, 0xff, 0x3f_ffff, 0x7f_ffff] {
            assert!((unary.single)(f32::from_bits(0xff80_0000 | payload)).is_nan());
            assert!((unary.double)(f64::from_bits((0xfff << 52) | u64::from(payload))).is_nan());
        }
    }
}

#[test]
fn powers_of_edges_are_within_the_bound() {
    for x in edges() {
        let single = x as f32;
        for y in edges() {
            assert!(pow_error_f64(math::powf_f64(x, y), x, y) <= LIMIT, "{x:e}^{y:e}");
            let y = y as f32;
            let got = math::powf_f32(single, y);
            assert!(pow_error_f32(got, single, y.into()) <= LIMIT, "{single:e}^{y:e}");
        }
        for n in (-17..=17).chain([i32::MIN, i32::MIN + 1, i32::MAX - 1, i32::MAX]) {
            assert!(pow_error_f64(math::powi_f64(x, n), x, n.into()) <= LIMIT, "{x:e}^{n}");
            let got = math::powi_f32(single, n);
            assert!(pow_error_f32(got, single, n.into()) <= LIMIT, "{single:e}^{n}");
        }
    }
}

#[test]
fn points_on_edges_are_within_the_bound() {
    for planar in &PLANAR {
        for a in edges() {
            for b in edges() {
                assert!(planar.error_f64(a, b) <= LIMIT, "{}_f64({a:e}, {b:e})", planar.name);
                assert!(planar.error_f32(a as f32, b as f32) <= LIMIT, "{}_f32({a:e}, {b:e})", planar.name);
            }
        }
    }
    assert_eq!(math::hypot_f64(1e303, 1e303), 1.414213562373095e303);
}

#[test]
fn whole_roots_and_logarithms_are_exact() {
    for n in 1..200_u16 {
        let (single, double) = (f32::from(n), f64::from(n));
        assert_eq!(math::cbrt_f32(-single * single * single), -single);
        assert_eq!(math::cbrt_f64(double * double * double), double);
        assert_eq!(math::hypot_f32(3.0 * single, 4.0 * single), 5.0 * single);
        assert_eq!(math::hypot_f64(5.0 * double, 12.0 * double), 13.0 * double);
    }
    for n in -307..=308 {
        assert_eq!(math::log10_f64(format!("1e{n}").parse().unwrap()), f64::from(n));
    }
    for n in -37..=38_i8 {
        assert_eq!(math::log10_f32(format!("1e{n}").parse().unwrap()), f32::from(n));
    }
}

#[test]
fn special_powers_are_exact() {
    for special in with_both_signs(&[0.0, 1.0, f64::INFINITY, f64::NAN]) {
        for other in with_both_signs(&[0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN]) {
            for (x, y) in [(special, other), (other, special)] {
                assert!(same(math::powf_f64(x, y), libm::pow(x, y)), "{x}^{y}");
                let x = x as f32;
                let y = y as f32;
                assert!(same(math::powf_f32(x, y).into(), libm::powf(x, y).into()), "{x}^{y}");
            }
        }
    }
}

#[test]
fn powers_of_two_are_exact() {
    for n in -1074..1024 {
        let power = libm::scalbn(1.0, n);
        assert_eq!(math::exp2_f64(n.into()), power);
        assert_eq!(math::powi_f64(2.0, n), power);
        assert_eq!(math::log2_f64(power), f64::from(n));
    }
    for n in -149..128 {
        let power = libm::scalbnf(1.0, n);
        assert_eq!(math::exp2_f32(n as f32), power);
        assert_eq!(math::powi_f32(2.0, n), power);
        assert_eq!(math::log2_f32(power), n as f32);
    }
}

#[test]
fn integer_powers_that_fit_are_exact() {
    for base in 2..2000_u64 {
        for n in (0..).take_while(|&n| base.pow(n) <= 1 << 53) {
            let power = base.pow(n);
            assert_eq!(math::powf_f64(base as f64, n.into()), power as f64);
            assert_eq!(math::powi_f64(base as f64, n as i32), power as f64);
            if power <= 1 << 24 {
                assert_eq!(math::powf_f32(base as f32, n as f32), power as f32);
                assert_eq!(math::powi_f32(base as f32, n as i32), power as f32);
            }
        }
    }
}

#[test]
fn widening_matches_the_half_crate() {
    for bits in 0..=u16::MAX {
        assert!(same(math::f16_to_f32(bits).into(), f16::from_bits(bits).to_f64()));
        assert!(same(math::bf16_to_f32(bits).into(), bf16::from_bits(bits).to_f64()));
    }
}

#[test]
fn narrowing_matches_the_half_crate() {
    // Every tie of either type is a multiple of 2^12, so this has them all, and their neighbours.
    for tie in (0..=u32::MAX).step_by(1 << 12) {
        for x in [tie.wrapping_sub(1), tie, tie + 1].map(f32::from_bits) {
            let expected =
                if x.is_nan() { (0x7e00, 0x7fc0) } else { (f16::from_f32(x).to_bits(), bf16::from_f32(x).to_bits()) };
            assert_eq!((math::f32_to_f16(x), math::f32_to_bf16(x)), expected, "{x:e}");
        }
    }
}

/// The known answers published with Random123.
#[test]
fn philox_matches_the_published_vectors() {
    assert_eq!(philox4x32([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    assert_eq!(philox4x32([u32::MAX; 4], [u32::MAX; 2]), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
    assert_eq!(
        philox4x32([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]),
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    );
}

#[test]
fn a_generator_walks_the_counter() {
    let mut random = Philox::new((2 << 32) | 1, (4 << 32) | 3);
    for block in 0..3 {
        let [a, b, c, d] = philox4x32([block, 0, 3, 4], [1, 2]);
        assert_eq!(random.next_u32(), a);
        assert_eq!(random.next_u64(), (u64::from(c) << 32) | u64::from(b));
        assert_eq!(random.next_u32(), d);
    }
}

/// A Kolmogorov-Smirnov test at the 0.1% level, along one stream and across many.
fn assert_distribution(draw: fn(&mut Philox) -> f64, cdf: fn(f64) -> f64) {
    const COUNT: u64 = 50_000;
    let mut random = Philox::new(7, 0);
    let along: Vec<_> = (0..COUNT).map(|_| draw(&mut random)).collect();
    let across = (0..COUNT).map(|stream| draw(&mut Philox::new(7, stream))).collect();
    for mut draws in [along, across] {
        draws.sort_by(f64::total_cmp);
        for (rank, &x) in draws.iter().enumerate() {
            let distance = (cdf(x) - rank as f64 / COUNT as f64).abs();
            assert!(distance < 1.95 / (COUNT as f64).sqrt(), "{distance} at {x}");
        }
    }
}

#[test]
fn draws_have_their_distributions() {
    let normal = |x: f64| 0.5 * libm::erfc(-x / std::f64::consts::SQRT_2);
    assert_distribution(|random| random.uniform_f32().into(), |x| x);
    assert_distribution(Philox::uniform_f64, |x| x);
    assert_distribution(|random| random.normal_f32().into(), normal);
    assert_distribution(Philox::normal_f64, normal);
}
