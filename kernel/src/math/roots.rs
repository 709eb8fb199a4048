//! The cube root and the hypotenuse: an estimate, then one step of Newton's method on an exact residual.
//!
//! Arguments are scaled by a power of two first, so that neither a square nor its rounding error leaves the range.

use super::exact::{product_f32, product_f64};
use windrow_macros::device;

const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// `a^(-1/3)` within 4%, for a normal `a`: the bits of a float are nearly its logarithm.
#[device]
fn guess_f32(a: f32) -> f32 {
    f32::from_bits(0x54a2_fa8c - a.to_bits() / 3)
}

#[device]
fn guess_f64(a: f64) -> f64 {
    let upper = (a.to_bits() >> 32) as u32;
    f64::from_bits(((0x553e_f0ff - upper / 3) as u64) << 32)
}

macro_rules! roots {
    (
        $ty:ident: $cbrt:ident $hypot:ident, through $refine:ident, from $guess:ident $product:ident,
        scaling beyond $limit:literal by $scale:literal
    ) => {
        /// An estimate of `a^(-1/3)` with three times the correct bits of `estimate`.
        #[device]
        fn $refine(a: $ty, estimate: $ty) -> $ty {
            let error = (a * estimate).mul_add(-estimate * estimate, 1.0);
            (estimate * error).mul_add(error.mul_add(2.0 / 9.0, 1.0 / 3.0), estimate)
        }

        /// The cube root.
        #[device]
        pub fn $cbrt(x: $ty) -> $ty {
            const UP: $ty = two_to($scale) as $ty;
            const ROOT_DOWN: $ty = two_to(-$scale / 3) as $ty;
            let (a, unscale) = if x.abs() < 1.0 { (x.abs() * UP, ROOT_DOWN) } else { (x.abs(), 1.0) };
            let inverse = $refine(a, $refine(a, $guess(a)));
            let inverse_square = inverse * inverse;
            let root = a * inverse_square;
            let (square, square_error) = $product(root, root);
            let residual = square_error.mul_add(-root, square.mul_add(-root, a));
            let magnitude = residual.mul_add(inverse_square * (1.0 / 3.0), root) * unscale;
            if (x != 0.0) & x.is_finite() { magnitude.copysign(x) } else { x }
        }

        /// `√(x² + y²)`, with no overflow or underflow on the way.
        #[device]
        pub fn $hypot(x: $ty, y: $ty) -> $ty {
            const LARGE: $ty = two_to($limit) as $ty;
            const SMALL: $ty = two_to(-$limit) as $ty;
            const UP: $ty = two_to($scale) as $ty;
            const DOWN: $ty = two_to(-$scale) as $ty;
            let (short, long) = if x.abs() < y.abs() { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
            let (scale, unscale) = if long > LARGE {
                (DOWN, UP)
            } else if long < SMALL {
                (UP, DOWN)
            } else {
                (1.0, 1.0)
            };
            let short = short * scale;
            let (long_square, long_error) = $product(long * scale, long * scale);
            let root = short.mul_add(short, long_square).sqrt();
            let (square, error) = $product(root, root);
            let residual = short.mul_add(short, long_square - square) + (long_error - error);
            // The least normal number keeps 0 / 0 away, and is too small to change any other divisor.
            let length = (root + residual / root.mul_add(2.0, $ty::MIN_POSITIVE)) * unscale;
            // An infinity decides the result even beside a NaN.
            if x.is_infinite() | y.is_infinite() { $ty::INFINITY } else { length }
        }
    };
}

roots!(f32: cbrt_f32 hypot_f32, through refine_f32, from guess_f32 product_f32, scaling beyond 45 by 96);
roots!(f64: cbrt_f64 hypot_f64, through refine_f64, from guess_f64 product_f64, scaling beyond 450 by 660);
