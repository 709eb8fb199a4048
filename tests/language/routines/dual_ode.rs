//! Sensitivity of a driven pendulum to its length, by adaptive RK4 on dual numbers.

use super::device;
use std::array;
use std::ops::{Add, Div, Mul, Sub};

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Dual { re: f64, eps: f64 }

#[device]
impl Dual {
    fn variable(re: f64) -> Self { Self { re, eps: 1.0 } }
    fn sin(self) -> Self {
        let (sin, cos) = self.re.sin_cos();
        Self { re: sin, eps: cos * self.eps }
    }
}
#[device]
impl From<f64> for Dual {
    fn from(re: f64) -> Self { Self { re, eps: 0.0 } }
}
#[device]
impl Add for Dual {
    type Output = Self;
    fn add(self, o: Self) -> Self { Self { re: self.re + o.re, eps: self.eps + o.eps } }
}
#[device]
impl Sub for Dual {
    type Output = Self;
    fn sub(self, o: Self) -> Self { Self { re: self.re - o.re, eps: self.eps - o.eps } }
}
#[device]
impl Mul<f64> for Dual {
    type Output = Self;
    fn mul(self, k: f64) -> Self { Self { re: self.re * k, eps: self.eps * k } }
}
#[device]
impl Div for Dual {
    type Output = Self;
    fn div(self, o: Self) -> Self {
        Self { re: self.re / o.re, eps: (self.eps * o.re - self.re * o.eps) / o.re.powi(2) }
    }
}

#[device]
fn rk4_step<T, const N: usize>(f: &impl Fn(f64, &[T; N]) -> [T; N], t: f64, y: &[T; N], h: f64) -> [T; N]
where
    T: Copy + Add<Output = T> + Mul<f64, Output = T>,
{
    let advance = |k: &[T; N], dt: f64| array::from_fn(|i| y[i] + k[i] * dt);
    let k1 = f(t, y);
    let k2 = f(t + h / 2.0, &advance(&k1, h / 2.0));
    let k3 = f(t + h / 2.0, &advance(&k2, h / 2.0));
    let k4 = f(t + h, &advance(&k3, h));
    array::from_fn(|i| y[i] + (k1[i] + (k2[i] + k3[i]) * 2.0 + k4[i]) * (h / 6.0))
}

/// Integrates from 0 to `end` with step doubling; `None` if the step budget runs out.
#[device]
fn integrate<const N: usize>(
    f: impl Fn(f64, &[Dual; N]) -> [Dual; N],
    mut y: [Dual; N],
    end: f64,
    tolerance: f64,
) -> Option<[Dual; N]> {
    const MAX_STEPS: usize = 1000;
    let (mut t, mut h) = (0.0, end / 16.0);
    for _ in 0..MAX_STEPS {
        let last = t + h >= end;
        if last { h = end - t; }
        let coarse = rk4_step(&f, t, &y, h);
        let half = rk4_step(&f, t, &y, h / 2.0);
        let fine = rk4_step(&f, t + h / 2.0, &half, h / 2.0);
        let error = coarse.iter().zip(&fine).map(|(a, b)| (a.re - b.re).abs()).fold(f64::EPSILON, f64::max);
        if error <= tolerance {
            if last { return Some(fine); }
            (t, y) = (t + h, fine);
        }
        h *= (0.9 * (tolerance / error).powf(0.2)).clamp(0.2, 4.0);
    }
    None
}

#[device]
pub fn run(seed: u32) -> [f64; 4] {
    const GRAVITY: f64 = 9.80665;
    let length = Dual::variable(0.8 + 0.1 * f64::from(seed % 13));
    let damping = 0.1 + 0.05 * f64::from(seed % 7);
    let start = [0.2 + 0.1 * f64::from(seed % 11), 0.0].map(Dual::from);
    let pendulum = |t: f64, &[angle, rate]: &[Dual; 2]| {
        let drive = Dual::from(0.3 * (1.5 * t).cos());
        [rate, drive - rate * damping - angle.sin() * GRAVITY / length]
    };
    integrate(pendulum, start, 2.0, 1e-7).map_or([f64::NAN; 4], |[angle, rate]| [angle.re, rate.re, angle.eps, rate.eps])
}
