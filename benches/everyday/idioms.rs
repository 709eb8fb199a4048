//! What operators, iterators and closures cost: kernels that use them, beside the same with everything spelled out.

use std::ops::{Add, Mul, Sub};

use windrow::prelude::*;

use crate::bench::{Bench, noise};
use crate::support::Result;

#[derive(Clone, Copy, Element)]
struct Vector(f32, f32, f32);

#[device]
impl Vector {
    const ZERO: Self = Self(0.0, 0.0, 0.0);

    fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }
}

#[device]
impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

#[device]
impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

#[device]
impl Mul<Vector> for f32 {
    type Output = Vector;

    fn mul(self, vector: Vector) -> Vector {
        Vector(self * vector.0, self * vector.1, self * vector.2)
    }
}

#[derive(Clone, Copy, Element)]
struct Body {
    at: Vector,
    mass: f32,
}

pub fn idiomatic_nbody(b: &mut Bench) -> Result {
    const SOFTENING: f32 = 0.01;
    let n = b.size(4096, 65536);
    let body = |values: &[f32]| Body { at: Vector(values[0], values[1], values[2]), mass: values[3] };
    let (bodies, pulls) = (Buffer::from_iter(noise(4 * n).chunks(4).map(body)), Buffer::<f32>::zeros(n));
    let idiomatic = |mut h: Handler| {
        let (bodies, pulls) = (h.read(&bodies), h.overwrite(&pulls));
        h.parallel_for(
            n,
            (),
            kernel!(|i| {
                let here = bodies[i].at;
                let pull_of = |other: &Body| {
                    let apart = other.at - here;
                    let square = apart.dot(apart) + SOFTENING;
                    other.mass / (square * square.sqrt()) * apart
                };
                let pull = bodies.iter().map(pull_of).fold(Vector::ZERO, |total, pull| total + pull);
                pulls[i] = pull.dot(pull);
            }),
        )
    };
    let spelled_out = |mut h: Handler| {
        let (bodies, pulls) = (h.read(&bodies), h.overwrite(&pulls));
        h.parallel_for(
            n,
            (),
            kernel!(|i| {
                let here = bodies[i].at;
                let (mut x, mut y, mut z) = (0.0, 0.0, 0.0);
                for k in 0..bodies.len() {
                    let other = bodies[k];
                    let (dx, dy, dz) = (other.at.0 - here.0, other.at.1 - here.1, other.at.2 - here.2);
                    let square = dx * dx + dy * dy + dz * dz + SOFTENING;
                    let strength = other.mass / (square * square.sqrt());
                    x += strength * dx;
                    y += strength * dy;
                    z += strength * dz;
                }
                pulls[i] = x * x + y * y + z * z;
            }),
        )
    };
    b.beside(["idiomatic_nbody", "spelled_out"], &pulls, idiomatic, spelled_out)
}

pub fn idiomatic_stencil(b: &mut Bench) -> Result {
    let n = b.size(2048, 8192);
    let (old, new) = (Buffer::from_vec(noise(n * n)).reshape([n, n])?, Buffer::<f32, 2>::zeros([n, n]));
    let idiomatic = |mut h: Handler| {
        let (old, new) = (h.read(&old), h.write(&new));
        h.parallel_for(
            [1..n - 1, 1..n - 1],
            (),
            kernel!(|i @ [r, c]| {
                let at = |down: usize, right: usize| old[[r + down - 1, c + right - 1]];
                let smoothed = |row| at(row, 0) + 2.0 * at(row, 1) + at(row, 2);
                new[i] = 0.0625 * (smoothed(0) + 2.0 * smoothed(1) + smoothed(2));
            }),
        )
    };
    let spelled_out = |mut h: Handler| {
        let (old, new) = (h.read(&old), h.write(&new));
        h.parallel_for(
            [1..n - 1, 1..n - 1],
            (),
            kernel!(|i @ [r, c]| {
                let above = old[[r - 1, c - 1]] + 2.0 * old[[r - 1, c]] + old[[r - 1, c + 1]];
                let level = old[[r, c - 1]] + 2.0 * old[[r, c]] + old[[r, c + 1]];
                let below = old[[r + 1, c - 1]] + 2.0 * old[[r + 1, c]] + old[[r + 1, c + 1]];
                new[i] = 0.0625 * (above + 2.0 * level + below);
            }),
        )
    };
    b.beside(["idiomatic_stencil", "spelled_out"], &new, idiomatic, spelled_out)
}
