//! Two-body propagation from classical orbital elements to a point on the ground track.

use super::device;
use std::f64::consts::{PI, TAU};

const MU: f64 = 398_600.4418; // km^3/s^2
const EARTH_RADIUS: f64 = 6378.137; // km
const EARTH_RATE: f64 = 7.292_115e-5; // rad/s

type Vec3 = [f64; 3];

#[device]
#[derive(Clone, Copy, Debug)]
struct Elements { periapsis: f64, eccentricity: f64, inclination: f64, node: f64, argument: f64 }

#[device]
#[derive(Clone, Copy, Debug)]
struct State { position: Vec3, velocity: Vec3 }

#[device]
fn norm(v: &Vec3) -> f64 {
    v.iter().map(|c| c * c).sum::<f64>().sqrt()
}

#[device]
fn wrap(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

#[device]
fn newton(mut x: f64, f: impl Fn(f64) -> (f64, f64)) -> Option<f64> {
    for _ in 0..50 {
        let (value, slope) = f(x);
        let step = value / slope;
        x -= step;
        if step.abs() < 1e-12 { return Some(x); }
    }
    None
}

/// Solves Kepler's equation; `None` for a parabola or if the iteration fails.
#[device]
fn true_anomaly(mean: f64, e: f64) -> Option<f64> {
    match e {
        0.0..1.0 => {
            let mean = wrap(mean);
            let guess = mean + (0.85 * e).copysign(mean);
            let eccentric = newton(guess, |x| (x - e * x.sin() - mean, 1.0 - e * x.cos()))?;
            let (sin, cos) = eccentric.sin_cos();
            Some(((1.0 - e * e).sqrt() * sin).atan2(cos - e))
        }
        _ if e > 1.0 => newton((mean / e).asinh(), |x| (e * x.sinh() - x - mean, e * x.cosh() - 1.0))
            .map(|h| 2.0 * (((e + 1.0) / (e - 1.0)).sqrt() * (h / 2.0).tanh()).atan()),
        _ => None,
    }
}

#[device]
impl Elements {
    fn to_inertial(self, x: f64, y: f64) -> Vec3 {
        let [(sw, cw), (si, ci), (sn, cn)] = [self.argument, self.inclination, self.node].map(f64::sin_cos);
        let (u, v) = (x * cw - y * sw, x * sw + y * cw);
        [u * cn - v * ci * sn, u * sn + v * ci * cn, v * si]
    }

    /// The state `time` seconds after periapsis passage.
    fn state_at(&self, time: f64) -> Option<State> {
        let Self { periapsis, eccentricity: e, .. } = *self;
        let mean_motion = (MU / (periapsis / (1.0 - e)).abs().powi(3)).sqrt();
        let (sin, cos) = true_anomaly(mean_motion * time, e)?.sin_cos();
        let p = periapsis * (1.0 + e);
        let (r, v) = (p / (1.0 + e * cos), (MU / p).sqrt());
        Some(State { position: self.to_inertial(r * cos, r * sin), velocity: self.to_inertial(-v * sin, v * (e + cos)) })
    }
}

/// Geocentric latitude and longitude in degrees, and altitude in km.
#[device]
fn ground_track(position: &Vec3, time: f64) -> (f64, f64, f64) {
    let &[x, y, z] = position;
    let longitude = wrap(y.atan2(x) - EARTH_RATE * time);
    (z.atan2(x.hypot(y)).to_degrees(), longitude.to_degrees(), norm(position) - EARTH_RADIUS)
}

#[device]
pub fn run(seed: u32) -> [f64; 4] {
    let pick = |n: u32| f64::from(seed % n) / f64::from(n);
    let elements = Elements {
        periapsis: EARTH_RADIUS + 400.0 + 2000.0 * pick(7),
        eccentricity: if seed % 4 == 3 { 1.2 + pick(9) } else { 0.01 + 0.8 * pick(9) },
        inclination: (10.0 + 100.0 * pick(11)).to_radians(),
        node: TAU * pick(13),
        argument: TAU * pick(17),
    };
    let time = 12_000.0 * pick(23) - 3000.0;
    let Some(State { position, velocity }) = elements.state_at(time) else { return [f64::NAN; 4] };
    let (latitude, longitude, altitude) = ground_track(&position, time);
    [latitude, longitude, altitude, norm(&velocity)]
}
