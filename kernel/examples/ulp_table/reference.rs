//! The true values, in double-double arithmetic (about 100 bits), from plain series that share
//! nothing with the code under test. They take finite arguments inside the function's domain.

use std::ops::{Add, Div, Mul, Sub};
use std::sync::LazyLock;

use num_bigint::BigUint;

/// The sum of two f64, the second below the first's last bit.
#[derive(Clone, Copy)]
pub struct Wide(pub f64, pub f64);

/// A value times a power of two, which keeps its precision where an f64 would underflow.
pub type Exact = (Wide, i32);

const ONE: Wide = Wide(1.0, 0.0);
const TWO: Wide = Wide(2.0, 0.0);
/// Below this, every function that passes through 0 is linear to more than 100 bits.
const TINY: f64 = 1e-40;
/// The fraction bits of `FIXED_HALF_PI`: enough to reduce the largest f64.
const POINT: i32 = 1280;

static LN_2: LazyLock<Wide> = LazyLock::new(|| TWO * atanh(ONE / wide(3.0)));
static FIXED_HALF_PI: LazyLock<BigUint> = LazyLock::new(|| {
    // π/2 is the sum of n! / (2n + 1)!!.
    let mut term = BigUint::from(1_u32) << POINT;
    let mut sum = BigUint::ZERO;
    for n in 1..=POINT as u32 {
        sum += &term;
        term = term * n / (2 * n + 1);
    }
    sum
});
static HALF_PI: LazyLock<Wide> = LazyLock::new(|| from_fixed(&FIXED_HALF_PI));
static ROOT_PI: LazyLock<Wide> = LazyLock::new(|| sqrt(TWO * *HALF_PI));

pub fn wide(x: f64) -> Wide {
    Wide(x, 0.0)
}

fn two_sum(a: f64, b: f64) -> Wide {
    let sum = a + b;
    let b_part = sum - a;
    Wide(sum, (a - (sum - b_part)) + (b - b_part))
}

impl Add for Wide {
    type Output = Wide;
    fn add(self, other: Wide) -> Wide {
        let high = two_sum(self.0, other.0);
        let low = two_sum(self.1, other.1);
        let sum = two_sum(high.0, high.1 + low.0);
        two_sum(sum.0, sum.1 + low.1)
    }
}

impl Sub for Wide {
    type Output = Wide;
    fn sub(self, other: Wide) -> Wide {
        self + Wide(-other.0, -other.1)
    }
}

impl Mul for Wide {
    type Output = Wide;
    fn mul(self, other: Wide) -> Wide {
        let high = self.0 * other.0;
        let cross = self.0 * other.1 + self.1 * other.0;
        two_sum(high, self.0.mul_add(other.0, -high) + cross)
    }
}

impl Div for Wide {
    type Output = Wide;
    fn div(self, other: Wide) -> Wide {
        let high = self.0 / other.0;
        two_sum(high, (self - other * wide(high)).0 / other.0)
    }
}

fn unscaled((x, exponent): Exact) -> Wide {
    Wide(libm::scalbn(x.0, exponent), libm::scalbn(x.1, exponent))
}

fn from_fixed(x: &BigUint) -> Wide {
    let digits = (0..).zip(x.iter_u32_digits());
    digits.fold(wide(0.0), |sum, (i, digit)| sum + wide(libm::scalbn(digit.into(), 32 * i - POINT)))
}

/// Sums the series whose term `n`, from 1, is the one before times `ratio(n)`.
fn series(first: Wide, ratio: impl Fn(f64) -> Wide) -> Wide {
    let mut sum = first;
    let mut term = first;
    let mut n = 1.0;
    while term.0.abs() > sum.0.abs() * 1e-32 {
        term = term * ratio(n);
        sum = sum + term;
        n += 1.0;
    }
    sum
}

fn atanh(x: Wide) -> Wide {
    series(x, |n| x * x * wide(2.0 * n - 1.0) / wide(2.0 * n + 1.0))
}

pub fn exp(x: Wide) -> Exact {
    let x = if x.0.abs() > 800.0 { wide(800_f64.copysign(x.0)) } else { x };
    let k = (x.0 / LN_2.0).round();
    let r = x - wide(k) * *LN_2;
    (series(ONE, |n| r / wide(n)), k as i32)
}

pub fn exp2(x: f64) -> Exact {
    exp(wide(x) * *LN_2)
}

pub fn exp_m1(x: f64) -> Exact {
    match x {
        -0.5..0.5 => (series(wide(x), |n| wide(x) / wide(n + 1.0)), 0),
        100.0.. => exp(wide(x)),
        _ => (unscaled(exp(wide(x))) - ONE, 0),
    }
}

pub fn ln(x: Wide) -> Wide {
    let k = x.0.log2().round();
    let m = unscaled((x, -k as i32));
    wide(k) * *LN_2 + TWO * atanh((m - ONE) / (m + ONE))
}

pub fn log2(x: f64) -> Exact {
    (ln(wide(x)) / *LN_2, 0)
}

pub fn ln_1p(x: f64) -> Exact {
    let x = wide(x);
    match x.0.abs() {
        ..TINY => (x, 0),
        TINY..0.25 => (TWO * atanh(x / (TWO + x)), 0),
        _ => (ln(ONE + x), 0),
    }
}

/// `sin(x + quadrants * π/2)`.
pub fn sin(x: f64, quadrants: u32) -> Exact {
    let (turned, r) = if x.abs() < 0.75 {
        (0, wide(x))
    } else {
        let (fraction, exponent) = libm::frexp(x.abs());
        let fixed = BigUint::from(libm::scalbn(fraction, 53) as u64) << (POINT + exponent - 53);
        let k = (&fixed + (&*FIXED_HALF_PI >> 1_u32)) / &*FIXED_HALF_PI;
        let nearest = &k * &*FIXED_HALF_PI;
        let r =
            if fixed > nearest { from_fixed(&(fixed - nearest)) } else { wide(-1.0) * from_fixed(&(nearest - fixed)) };
        let k = k.iter_u32_digits().next().unwrap_or(0) % 4;
        (if x < 0.0 { 4 - k } else { k }, r * wide(x.signum()))
    };
    let quadrant = turned + quadrants;
    let (first, side) = if quadrant & 1 == 0 { (r, 1.0) } else { (ONE, -1.0) };
    let value = series(first, |n| r * r / wide(-2.0 * n * (2.0 * n + side)));
    (value * wide(if quadrant & 2 == 0 { 1.0 } else { -1.0 }), 0)
}

pub fn tanh(x: f64) -> Exact {
    if x.abs() < TINY {
        return (wide(x), 0);
    }
    let grown = unscaled(exp_m1(2.0 * x.clamp(-40.0, 40.0)));
    (grown / (grown + TWO), 0)
}

pub fn tan(x: f64) -> Exact {
    if x.abs() < TINY { (wide(x), 0) } else { (sin(x, 0).0 / sin(x, 1).0, 0) }
}

pub fn sinh(x: f64) -> Exact {
    if x.abs() < 1.0 {
        return (series(wide(x), |n| wide(x) * wide(x) / wide(2.0 * n * (2.0 * n + 1.0))), 0);
    }
    let (magnitude, exponent) = mean_of_exps(x.abs(), -1.0);
    (magnitude * wide(x.signum()), exponent)
}

/// `(e^a + sign e^-a) / 2`.
pub fn mean_of_exps(a: f64, sign: f64) -> Exact {
    let (rising, exponent) = exp(wide(a));
    (rising + unscaled((wide(sign) / rising, -2 * exponent)), exponent - 1)
}

fn sqrt(x: Wide) -> Wide {
    let guess = wide(x.0.sqrt());
    if x.0 == 0.0 { x } else { (guess + x / guess) / TWO }
}

/// The angle of a point whose larger coordinate is about 1.
fn angle(y: Wide, x: Wide) -> Wide {
    // Euler's series, for slopes up to 1.
    let atan = |t: Wide| {
        let cos_square = ONE / (ONE + t * t);
        series(t * cos_square, |n| t * t * cos_square * wide(n) / wide(n + 0.5))
    };
    let quarter_turn = *HALF_PI * wide(y.0.signum());
    match (y.0.abs() > x.0.abs(), x.0 < 0.0) {
        (true, _) => quarter_turn - atan(x / y),
        (false, true) => TWO * quarter_turn + atan(y / x),
        (false, false) => atan(y / x),
    }
}

/// Two values on the scale of the larger, and that scale's exponent.
fn normalised(a: f64, b: f64) -> (Wide, Wide, i32) {
    let (_, exponent) = libm::frexp(a.abs().max(b.abs()));
    (unscaled((wide(a), -exponent)), unscaled((wide(b), -exponent)), exponent)
}

pub fn atan2(y: f64, x: f64) -> Exact {
    if x > 0.0 && y.abs() / x < TINY {
        let ((above, up), (below, down)) = (libm::frexp(y), libm::frexp(x));
        return (wide(above) / wide(below), up - down);
    }
    let (y_scaled, x_scaled, _) = normalised(y.abs(), x);
    (angle(y_scaled, x_scaled) * wide(y.signum()), 0)
}

fn other_side(x: f64) -> Wide {
    sqrt((ONE - wide(x)) * (ONE + wide(x)))
}

pub fn asin(x: f64) -> Exact {
    (angle(wide(x), other_side(x)), 0)
}

pub fn acos(x: f64) -> Exact {
    (angle(other_side(x), wide(x)), 0)
}

pub fn hypot(x: f64, y: f64) -> Exact {
    let (x, y, exponent) = normalised(x, y);
    (sqrt(x * x + y * y), exponent)
}

/// `ln(a + √(a² + one))`.
pub fn area(a: f64, one: f64) -> Wide {
    if a > 1.0 / TINY { ln(wide(a)) + *LN_2 } else { ln(wide(a) + sqrt(wide(a) * wide(a) + wide(one))) }
}

pub fn asinh(x: f64) -> Exact {
    match x.abs() {
        ..TINY => (wide(x), 0),
        TINY..0.25 => (atanh(wide(x) / sqrt(wide(x) * wide(x) + ONE)), 0),
        _ => (area(x.abs(), 1.0) * wide(x.signum()), 0),
    }
}

pub fn any_atanh(x: f64) -> Exact {
    match x.abs() {
        ..TINY => (wide(x), 0),
        TINY..0.25 => (atanh(wide(x)), 0),
        1.0 => (wide(0.0), 0),
        _ => (ln((ONE + wide(x)) / (ONE - wide(x))) / TWO, 0),
    }
}

pub fn cbrt(x: f64) -> Exact {
    if x == 0.0 {
        return (wide(x), 0);
    }
    let (magnitude, exponent) = exp(ln(wide(x.abs())) / wide(3.0));
    (magnitude * wide(x.signum()), exponent)
}

pub fn erf(x: f64) -> Exact {
    let x = x.clamp(-8.0, 8.0);
    let square = wide(x) * wide(x);
    let (fraction, exponent) = libm::frexp(x);
    let sum = series(wide(fraction), |n| square / wide(n + 0.5));
    (TWO * sum / (*ROOT_PI * unscaled(exp(square))), exponent)
}

pub fn pow(x: f64, y: f64) -> Exact {
    let (magnitude, exponent) = exp(wide(y.clamp(-1e300, 1e300)) * ln(wide(x.abs())));
    let sign = if x < 0.0 && y % 2.0 != 0.0 { -1.0 } else { 1.0 };
    (magnitude * wide(sign), exponent)
}
