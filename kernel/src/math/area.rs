//! The inverse hyperbolic functions: logarithms of a value that is computed as a sum of two.

use super::exact::{product_f32, product_f64, sum_f32, sum_f64};
use super::log::{corrected_ln_f32, corrected_ln_f64};
use windrow_macros::device;

macro_rules! areas {
    (
        $ty:ident: $asinh:ident $acosh:ident $atanh:ident, through $area:ident, from $ln:ident $sum:ident $product:ident,
        linear below $tiny:literal
    ) => {
        /// `ln(a + √(a² + one))`, for `a >= 0` and a `one` of either sign.
        #[device]
        fn $area(a: $ty, one: $ty) -> $ty {
            let (square, square_error) = $product(a, a);
            let (rough, error) = if a < 1.0 { $sum(one, square) } else { $sum(square, one) };
            let (radicand, radicand_lo) = $sum(rough, error + square_error);
            let root = radicand.sqrt();
            // The least normal number keeps 0 / 0 away, and is too small to change any other divisor.
            let root_lo = (root.mul_add(-root, radicand) + radicand_lo) / root.mul_add(2.0, $ty::MIN_POSITIVE);
            let (total, total_lo) = if a < root { $sum(root, a) } else { $sum(a, root) };
            // Far out, the root is `a` to the last bit, and the square would overflow.
            let (x, lost, doublings) = if a > 1e9 { (a, 0.0, 1.0) } else { (total, (total_lo + root_lo) / total, 0.0) };
            $ln(x, lost, doublings)
        }

        /// The inverse hyperbolic sine.
        #[device]
        pub fn $asinh(x: $ty) -> $ty {
            if x.abs() < $tiny { x } else { $area(x.abs(), 1.0).copysign(x) }
        }

        /// The inverse hyperbolic cosine.
        #[device]
        pub fn $acosh(x: $ty) -> $ty {
            if x < 1.0 { $ty::NAN } else { $area(x, -1.0) }
        }

        /// The inverse hyperbolic tangent.
        #[device]
        pub fn $atanh(x: $ty) -> $ty {
            let (above, above_lo) = $sum(1.0, x.abs());
            let (below, below_lo) = $sum(1.0, -x.abs());
            let ratio = above / below;
            let residual = ratio.mul_add(-below, above) + ratio.mul_add(-below_lo, above_lo);
            if x.abs() < $tiny { x } else { (0.5 * $ln(ratio, residual / above, 0.0)).copysign(x) }
        }
    };
}

areas!(f32: asinh_f32 acosh_f32 atanh_f32, through area_f32, from corrected_ln_f32 sum_f32 product_f32, linear below 1e-4);
areas!(f64: asinh_f64 acosh_f64 atanh_f64, through area_f64, from corrected_ln_f64 sum_f64 product_f64, linear below 1e-9);
