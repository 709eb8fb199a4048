//! A tiny Whitted-style ray tracer: spheres over a checkered floor, with shadows and reflections.

use super::device;
use std::ops::{Add, Mul, Sub};

#[device]
#[derive(Clone, Copy, Debug)]
struct Vec3(f32, f32, f32);

#[device]
impl Vec3 {
    const fn splat(v: f32) -> Self { Self(v, v, v) }
    fn dot(self, o: Self) -> f32 { self.0 * o.0 + self.1 * o.1 + self.2 * o.2 }
    fn unit(self) -> Self { self * self.dot(self).sqrt().recip() }
}
#[device]
impl Add for Vec3 {
    type Output = Self;
    fn add(self, o: Self) -> Self { Self(self.0 + o.0, self.1 + o.1, self.2 + o.2) }
}
#[device]
impl Sub for Vec3 {
    type Output = Self;
    fn sub(self, o: Self) -> Self { Self(self.0 - o.0, self.1 - o.1, self.2 - o.2) }
}
#[device]
impl Mul<f32> for Vec3 {
    type Output = Self;
    fn mul(self, k: f32) -> Self { Self(self.0 * k, self.1 * k, self.2 * k) }
}

#[device]
struct Ray { origin: Vec3, dir: Vec3 }
#[device]
enum Shape { Sphere { centre: Vec3, radius: f32 }, Plane { normal: Vec3, offset: f32 } }
#[device]
enum Material { Matte(Vec3), Metal { tint: Vec3, reflectance: f32 }, Checker }

const EPSILON: f32 = 1e-3;
const MAX_BOUNCES: usize = 4;
const SCENE: [(Shape, Material); 3] = [
    (Shape::Sphere { centre: Vec3(-1.1, 0.0, 3.5), radius: 1.0 }, Material::Matte(Vec3(0.9, 0.2, 0.2))),
    (Shape::Sphere { centre: Vec3(1.0, -0.1, 3.0), radius: 0.9 }, Material::Metal { tint: Vec3(0.9, 0.8, 0.4), reflectance: 0.7 }),
    (Shape::Plane { normal: Vec3(0.0, 1.0, 0.0), offset: -1.0 }, Material::Checker),
];

#[device]
impl Shape {
    /// Distance along the ray and surface normal at the first intersection.
    fn intersect(&self, ray: &Ray) -> Option<(f32, Vec3)> {
        match *self {
            Self::Sphere { centre, radius } => {
                let oc = ray.origin - centre;
                let b = oc.dot(ray.dir);
                let disc = b * b - oc.dot(oc) + radius * radius;
                let root = (disc >= 0.0).then(|| disc.sqrt())?;
                let t = [-b - root, -b + root].into_iter().find(|&t| t > EPSILON)?;
                Some((t, (oc + ray.dir * t).unit()))
            }
            Self::Plane { normal, offset } => {
                let t = (offset - normal.dot(ray.origin)) / normal.dot(ray.dir);
                (t.is_finite() && t > EPSILON).then_some((t, normal))
            }
        }
    }
}

#[device]
fn trace(mut ray: Ray, light: Vec3) -> Vec3 {
    let (mut colour, mut weight) = (Vec3::splat(0.0), 1.0);
    for _ in 0..MAX_BOUNCES {
        let nearest = SCENE
            .iter()
            .filter_map(|(shape, material)| shape.intersect(&ray).map(|(t, n)| (t, n, material)))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((t, normal, material)) = nearest else {
            let up = ray.dir.1.clamp(0.0, 1.0);
            return colour + (Vec3::splat(1.0 - up) + Vec3(0.3, 0.5, 1.0) * up) * weight;
        };
        let point = ray.origin + ray.dir * t + normal * EPSILON;
        let (albedo, reflectance) = match *material {
            Material::Matte(albedo) => (albedo, 0.0),
            Material::Metal { tint, reflectance } => (tint, reflectance),
            Material::Checker if (point.0.floor() + point.2.floor()).rem_euclid(2.0) < 1.0 => (Vec3::splat(0.9), 0.2),
            Material::Checker => (Vec3::splat(0.2), 0.2),
        };
        let shadowed = SCENE.iter().any(|(shape, _)| shape.intersect(&Ray { origin: point, dir: light }).is_some());
        let diffuse = if shadowed { 0.0 } else { normal.dot(light).max(0.0) };
        colour = colour + albedo * (weight * (1.0 - reflectance) * (0.1 + 0.9 * diffuse));
        weight *= reflectance;
        if weight < 0.01 { break; }
        ray = Ray { origin: point, dir: ray.dir - normal * (2.0 * ray.dir.dot(normal)) };
    }
    colour
}

#[device]
pub fn run(seed: u32) -> [f32; 3] {
    let [u, v] = [seed % 16, seed / 16 % 16].map(|p| (p as f32 + 0.5) / 8.0 - 1.0);
    let Vec3(r, g, b) = trace(Ray { origin: Vec3::splat(0.0), dir: Vec3(u, -v, 1.6).unit() }, Vec3(-0.6, 1.0, -0.5).unit());
    [r, g, b].map(|c| c.clamp(0.0, 1.0).powf(1.0 / 2.2))
}
