//! The standard library's traits on users' types.

use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};
use crate::differential::small_pairs;

twice! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Vector { pub x: f32, pub y: f32 }

    impl Vector {
        pub const ONES: Self = Self::new(1.0, 1.0);

        pub const fn new(x: f32, y: f32) -> Self { Self { x, y } }
        pub fn of(a: u32, b: u32) -> Self { Self::new(a as f32 + 0.5, 3.25 - b as f32) }
        pub fn dot(self, other: Self) -> f32 { self.x * other.x + self.y * other.y }
        pub fn pair(&self) -> (f32, f32) { (self.x, self.y) }
        pub fn larger(&mut self) -> &mut f32 { if self.x > self.y { &mut self.x } else { &mut self.y } }
    }

    impl Add for Vector {
        type Output = Self;
        fn add(self, other: Self) -> Self::Output { Self::new(self.x + other.x, self.y + other.y) }
    }

    impl<'a> Add<&'a Vector> for &'a Vector {
        type Output = Vector;
        fn add(self, other: &Vector) -> Vector { *self + *other + Vector::ONES }
    }

    impl std::ops::Sub for Vector {
        type Output = Vector;
        fn sub(self, Vector { x, y }: Vector) -> Vector { Vector { x: self.x - x, y: self.y - y } }
    }

    impl Mul<f32> for Vector {
        type Output = Self;
        fn mul(mut self, factor: f32) -> Self { self *= factor; self }
    }

    impl Mul<Vector> for f32 {
        type Output = Vector;
        fn mul(self, vector: Vector) -> Vector { vector * self }
    }

    impl Mul for Vector {
        type Output = f32;
        fn mul(self, other: Self) -> f32 { self.dot(other) }
    }

    impl Div<f32> for Vector {
        type Output = Self;
        fn div(self, by: f32) -> Self { Self::new(self.x / by, self.y / by) }
    }

    impl Neg for Vector {
        type Output = Self;
        fn neg(self) -> Self { -1.0 * self }
    }

    impl AddAssign for Vector {
        fn add_assign(&mut self, other: Self) { *self = *self + other; }
    }

    impl MulAssign<f32> for Vector {
        fn mul_assign(&mut self, factor: f32) { self.x *= factor; self.y *= factor; }
    }

    impl Index<usize> for Vector {
        type Output = f32;
        fn index(&self, axis: usize) -> &f32 {
            match axis { 0 => &self.x, 1 => &self.y, _ => panic!("a vector has two axes") }
        }
    }

    impl IndexMut<usize> for Vector {
        fn index_mut(&mut self, axis: usize) -> &mut f32 { if axis == 0 { &mut self.x } else { &mut self.y } }
    }

    impl From<[f32; 2]> for Vector {
        fn from([x, y]: [f32; 2]) -> Self { Self { x, y } }
    }

    pub fn arithmetic(a: u32, b: u32) -> [(f32, f32); 5] {
        let (u, v) = (Vector::of(a, b), Vector::of(b, a));
        let mut w = u;
        w += 2.0 * v;
        w *= u * v;
        [(u + v - -u).pair(), (2.0 * u * 0.5 / 3.0).pair(), w.pair(), (&u + &v).pair(), ((u * v) * u).pair()]
    }

    pub fn indexing(a: u32, b: u32) -> [f32; 4] {
        let mut u = Vector::of(a, b);
        u[a as usize % 2] += 1.5;
        u[1] = u[0] * u[1];
        *u.larger() -= 2.0;
        let mut rows = [u, -u];
        rows[1][b as usize % 2] = 7.0;
        [u[0], u[1], rows[1][0], rows[1][1]]
    }

    pub fn standard_traits(a: u32, b: u32) -> ([bool; 4], [(f32, f32); 3], f64) {
        let u = Vector::of(a, b);
        let zero = Vector::default();
        let converted: Vector = [a as f32, 2.0].into();
        let tests = [u == Vector::of(b, a), u != zero, [a, b] == [b, a], (a, 1.5) == (b, 1.5)];
        let vectors = [Vector { y: 4.0, ..Default::default() }, converted.clone(), Vector::from([1.0, b as f32])];
        (tests, vectors.map(|vector| vector.pair()), f64::from(a) / f64::from(b as u8 | 1))
    }

    #[derive(Clone, Copy)]
    pub struct Grid([u32; 6]);

    impl Index<(usize, usize)> for Grid {
        type Output = u32;
        fn index(&self, (row, column): (usize, usize)) -> &u32 { &self.0[3 * row + column] }
    }

    impl IndexMut<(usize, usize)> for Grid {
        // Unlike `index`, so that it shows which of them ran.
        fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut u32 { &mut self.0[row + 2 * column] }
    }

    #[derive(Clone, Copy, PartialEq)]
    pub struct Mask(u32);

    impl BitOr for Mask { type Output = Mask; fn bitor(self, other: Mask) -> Mask { Mask(self.0 | other.0) } }
    impl Not for Mask { type Output = Mask; fn not(self) -> Mask { Mask(!self.0) } }
    impl Shl<u32> for Mask { type Output = Mask; fn shl(self, by: u32) -> Mask { Mask(self.0 << by) } }
    impl Rem<u32> for Mask { type Output = u32; fn rem(self, by: u32) -> u32 { self.0 % by } }
    impl BitXorAssign<u32> for Mask { fn bitxor_assign(&mut self, bits: u32) { self.0 ^= bits } }

    impl PartialOrd for Mask {
        fn partial_cmp(&self, other: &Mask) -> Option<std::cmp::Ordering> {
            let both = *self | *other;
            (both == *self || both == *other).then(|| self.0.cmp(&other.0))
        }
    }

    pub fn other_operators(a: u32, b: u32) -> ([u32; 6], u32, [bool; 4]) {
        let mut grid = Grid([a, 1, 2, 3, b, 5]);
        grid[(0, 1)] += grid[(1, 1)] + grid[(0, 0)];
        let mut mask = !(Mask(a) | Mask(b) << 3);
        mask ^= 5;
        let (a, b) = (Mask(a), Mask(b));
        (grid.0, mask % 1000, [a < b, a <= b, a > b, a >= b])
    }

    #[derive(Clone, Copy)]
    pub struct Dual<T> { value: T, slope: T }

    impl<T: Copy + Add<Output = T>> Add for Dual<T> {
        type Output = Self;
        fn add(self, other: Self) -> Self { Dual { value: self.value + other.value, slope: self.slope + other.slope } }
    }

    impl<T> Mul for Dual<T> where T: Copy + Add<Output = T> + Mul<Output = T> {
        type Output = Self;
        fn mul(self, other: Self) -> Self {
            Dual { value: self.value * other.value, slope: self.value * other.slope + self.slope * other.value }
        }
    }

    pub fn cubic<T: Copy + Add<Output = T> + Mul<Output = T>>(x: T) -> T { x * x * x + x }
    pub fn greatest<T: PartialOrd + Copy>(a: T, b: T) -> T { if a > b { a } else { b } }

    pub fn generic(a: u32, b: u32) -> (u32, f64, f64, u32) {
        let dual = cubic(Dual { value: a as f64, slope: 1.0 });
        (cubic(b), dual.value, dual.slope, greatest(a, b))
    }

    pub fn on_references(a: u32, b: u32) -> ([u32; 7], f32, bool) {
        let (x, y) = (&a, &b);
        let mut sum = 1;
        sum += x;
        let float = &(a as f32);
        ([x + y, x * 2, 3 + y, x & y, x >> 1, !x, sum], -float * 0.5, x < y && x != &3)
    }
}

#[test]
fn operators_are_the_users_own() {
    compare_twice!(arithmetic, indexing, other_operators);
}

#[test]
fn derived_and_written_traits_work() {
    compare_twice!(standard_traits);
}

#[test]
fn generic_code_needs_only_the_standard_bounds() {
    compare_twice!(generic, on_references);
}

#[test]
fn a_type_with_operators_lives_in_buffers_and_is_indexed_by_an_id() {
    use on_device::Vector;
    let values = random_f32(1, 200);
    let vectors = Vec::from_iter(values.chunks(2).map(|pair| Vector::new(pair[0], pair[1])));
    let (x, y) = (Buffer::from_vec(vectors.clone()), Buffer::from_vec(vectors.clone()));
    let (weights, picked) = (Vector::new(3.0, -0.5), Buffer::<f32>::zeros(2));
    let queue = queue();
    run(&queue, |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(x.len(), (), kernel!(|i| y[i] += weights[0] * x[i] - x[0]))
    })
    .unwrap();
    let expected =
        values.chunks(2).map(|v| Vector::new(v[0] + (v[0] * 3.0 - values[0]), v[1] + (v[1] * 3.0 - values[1])));
    assert_eq!(contents(&y), Vec::from_iter(expected));

    let pick = |len: usize| {
        run(&queue, |mut h| {
            let picked = h.write(&picked);
            h.parallel_for(len, (), kernel!(|i| picked[i] = weights[i]))
        })
    };
    pick(2).unwrap();
    assert_eq!(contents(&picked), [3.0, -0.5]);
    assert_eq!(pick(3).unwrap_err().fault(), Some(&windrow::Fault::Assertion("a vector has two axes")));
}

#[test]
fn fast_math_leaves_users_operators_as_they_are() {
    use on_device::Vector;
    let y = Buffer::<Vector>::zeros(1);
    run(&queue(), |mut h| {
        let y = h.write(&y);
        h.parallel_for(
            1,
            (),
            kernel!(fast_math, |i| {
                let (u, v) = (Vector::of(1, 2), Vector::of(3, 4));
                let mut total = (u + v) - u;
                for k in 0..100 {
                    total += u * k as f32;
                }
                y[i] = 2.0 * total - v + (u - v * 4.0);
            }),
        )
    })
    .unwrap();
    assert_eq!(contents(&y), [Vector::new(14841.0, 12378.5)]);
}

/// Rust's own operators would leave these types open.
#[test]
fn numbers_on_both_sides_have_one_type() {
    #[device]
    fn one<T: Number>() -> T {
        T::ONE
    }
    compare!(small_pairs(), |(a, _)| [a + one() => a + 1, one::<u32>() * a => a]);
}

#[test]
fn a_reducer_takes_the_assigning_form_of_its_operator() {
    let values = Vec::from_iter(small_pairs().into_iter().map(|(a, b)| 1000 * a + b));
    let (x, bins) = (Buffer::from_vec(values.clone()), Buffer::<u32>::zeros(3));
    let (total, odd, product, xor, ()) = run(&queue(), |mut h| {
        let x = h.read(&x);
        let reductions = (sum::<u32>(), count(), product::<u32>(), bit_xor::<u32>(), sum::<u32>().into_bins(&bins));
        h.parallel_for(
            x.len(),
            reductions,
            kernel!(|i, total, odd, product, xor, bins| {
                total += x[i];
                odd += x[i] % 2 == 1;
                product *= x[i] | 1;
                xor ^= x[i];
                bins[i % 3] += x[i] / 7;
            }),
        )
    })
    .unwrap();
    assert_eq!(total, values.iter().sum::<u32>());
    assert_eq!(odd, values.iter().filter(|&x| x % 2 == 1).count() as u64);
    assert_eq!(product, values.iter().fold(1_u32, |product, x| product.wrapping_mul(x | 1)));
    assert_eq!(xor, values.iter().fold(0, |xor, x| xor ^ x));
    assert_eq!(contents(&bins), [0, 1, 2].map(|bin| values[bin..].iter().step_by(3).map(|x| x / 7).sum::<u32>()));
}
