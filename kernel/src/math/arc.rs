//! Inverse sine, cosine and tangent: a small angle from a polynomial, mirrored and moved by quarter turns.

use super::coefficients::{
    HALF_PI_HI_F32, HALF_PI_HI_F64, HALF_PI_MID_F32, HALF_PI_MID_F64, asin_poly_f32, asin_poly_f64, atan_poly_f32,
    atan_poly_f64,
};
use super::exact::{sum_f32, sum_f64};
use windrow_macros::device;

macro_rules! arcs {
    (
        $ty:ident: $asin:ident $acos:ident $atan:ident $atan2:ident, through $turn:ident $small_asin:ident $slope:ident,
        from $sum:ident $asin_poly:ident $atan_poly:ident $half_pi:ident $half_pi_lo:ident
    ) => {
        /// `quarters * π/2 + factor * (hi + lo)`, for 0 to 2 quarters and a factor of ±1 or ±2.
        #[device]
        fn $turn(quarters: $ty, factor: $ty, (hi, lo): ($ty, $ty)) -> $ty {
            let (head, error) = $sum(quarters * $half_pi, factor * hi);
            head + factor.mul_add(lo, quarters.mul_add($half_pi_lo, error))
        }

        /// As a sum of two: `asin(a)` for `a` up to 1/2, and half of `acos(a)` above.
        #[device]
        fn $small_asin(a: $ty) -> ($ty, $ty) {
            let (square, sine, sine_lo) = if a <= 0.5 {
                (a * a, a, 0.0)
            } else {
                let square = a.mul_add(-0.5, 0.5);
                let root = square.sqrt();
                // The least normal number keeps 0 / 0 away, and is too small to change any other divisor.
                (square, root, root.mul_add(-root, square) / root.mul_add(2.0, $ty::MIN_POSITIVE))
            };
            (sine, (sine * square).mul_add($asin_poly(square), sine_lo))
        }

        /// `atan(rise / run)` as a sum of two, for `0 <= rise <= run`.
        #[device]
        fn $slope(rise: $ty, run: $ty) -> ($ty, $ty) {
            // Two zeros count as level, and two infinities as a diagonal.
            let ratio = if rise == run { (run != 0.0) as u32 as $ty } else { rise / run };
            let ratio_lo = ratio.mul_add(-run, rise) / run;
            let square = ratio * ratio;
            // What the quotient rounded away enters through the derivative, which is near `1 - square / 2`.
            let lost = if ratio_lo.is_nan() { 0.0 } else { ratio_lo * square.mul_add(-0.5, 1.0) };
            (ratio, (ratio * square).mul_add($atan_poly(square), lost))
        }

        /// The inverse sine, in radians.
        #[device]
        pub fn $asin(x: $ty) -> $ty {
            let (quarters, factor) = if x.abs() <= 0.5 { (0.0, 1.0) } else { (1.0, -2.0) };
            $turn(quarters, factor, $small_asin(x.abs())).copysign(x)
        }

        /// The inverse cosine, in radians.
        #[device]
        pub fn $acos(x: $ty) -> $ty {
            let sign = $ty::copysign(1.0, x);
            let (quarters, factor) = if x.abs() <= 0.5 { (1.0, -sign) } else { (1.0 - sign, 2.0 * sign) };
            $turn(quarters, factor, $small_asin(x.abs()))
        }

        /// The inverse tangent, in radians.
        #[device]
        pub fn $atan(x: $ty) -> $ty {
            $atan2(x, 1.0)
        }

        /// The angle of the point (`x`, `y`), in radians from -π to π.
        #[device]
        pub fn $atan2(y: $ty, x: $ty) -> $ty {
            let sign = $ty::copysign(1.0, x);
            let (quarters, factor, rise, run) =
                if y.abs() > x.abs() { (1.0, -sign, x.abs(), y.abs()) } else { (1.0 - sign, sign, y.abs(), x.abs()) };
            $turn(quarters, factor, $slope(rise, run)).copysign(y)
        }
    };
}

arcs!(f32: asin_f32 acos_f32 atan_f32 atan2_f32, through turn_f32 small_asin_f32 slope_f32,
    from sum_f32 asin_poly_f32 atan_poly_f32 HALF_PI_HI_F32 HALF_PI_MID_F32);
arcs!(f64: asin_f64 acos_f64 atan_f64 atan2_f64, through turn_f64 small_asin_f64 slope_f64,
    from sum_f64 asin_poly_f64 atan_poly_f64 HALF_PI_HI_F64 HALF_PI_MID_F64);
