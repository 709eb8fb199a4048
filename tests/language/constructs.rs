//! Each construct of the language.

use windrow::prelude::*;
use windrow::{Error, Kernel, KernelBody, Read, Write};

use crate::common::{contents, queue, random_f32, run};
use crate::differential::{small_pairs, triples};

const LIMIT: u32 = 13;
const PRIMES: [u32; 5] = [2, 3, 5, 7, 11];
const ORIGIN: Point<u32> = Point { x: 3, y: 4 };

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Point<T> {
    x: T,
    y: T,
}

#[device]
impl<T: Number> Point<T> {
    const UNIT: Self = Self { x: T::ONE, y: T::ZERO };

    fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn dot(self, other: &Self) -> T {
        self.x * other.x + self.y * other.y
    }

    fn shift(&mut self, by: T) {
        self.x += by;
    }

    /// Shares its name with a built-in method.
    fn max(&self) -> T {
        self.x.max(self.y)
    }
}

/// Rust reorders and pads these fields, and C++ reserves their names.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Mixed {
    class: u8,
    double: f64,
    r#type: (bool, u16),
    new: [Point<i16>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, align(32))]
struct Aligned(u8, u32);

#[test]
fn loops_and_jumps() {
    compare!(small_pairs(), |(a, b)| [
        {
            let (mut a, mut b) = (a, b);
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        },
        {
            let mut n = 0;
            loop {
                n += 1;
                if n * n > a {
                    break n;
                }
            }
        },
        {
            let mut sum = 0;
            for k in a..b {
                if k % 3 == 0 {
                    continue;
                }
                if k > 700 {
                    break;
                }
                sum += k;
            }
            sum
        },
        {
            let mut end = a % 9;
            let mut count = 0;
            for mut k in 0..end {
                end += 1;
                k += 2;
                count += k;
            }
            count + end
        },
        {
            let mut sum = 0;
            for prime in PRIMES {
                sum = sum * 2 + a % prime;
            }
            sum
        },
        {
            let mut sum = 0;
            for (p, q) in [(a, 1), (b, 2)] {
                sum += p * q;
            }
            sum
        },
        {
            let mut count = 0;
            'rows: for row in 0..a % 7 {
                for column in 0..b % 7 {
                    if column > row {
                        continue 'rows;
                    }
                    if row + column == 7 {
                        break 'rows;
                    }
                    count += row + 1;
                }
                count += 100;
            }
            count
        },
        'found: {
            for k in 2..a {
                if a % k == 0 {
                    break 'found k;
                }
            }
            0
        },
        {
            let mut n = a % 8;
            'again: loop {
                loop {
                    break;
                }
                if n == 0 {
                    break 'again b;
                }
                n -= 1;
            }
        },
        {
            let mut n = 0;
            while {
                n += 1;
                n < a % 5
            } {}
            n
        },
    ]);
}

#[test]
fn ranges_step_and_reverse_up_to_the_limits_of_their_type() {
    let ends = triples(&[i8::MIN, -127, -1, 0, 1, 126, i8::MAX], |random| random.i8(..));
    compare!(ends.into_iter().map(|(a, b, c)| (a, b, c.unsigned_abs() as usize % 9 + 1)), |(a, b, step)| [
        {
            let mut seen = 1_i64;
            for k in a..b {
                seen = seen.wrapping_mul(3) ^ k as i64;
            }
            seen
        },
        {
            let mut seen = 1_i64;
            for k in a..=b {
                seen = seen.wrapping_mul(3) ^ k as i64;
            }
            seen
        },
        {
            let mut seen = 1_i64;
            for k in (a..b).rev() {
                seen = seen.wrapping_mul(3) ^ k as i64;
            }
            seen
        },
        {
            let mut seen = 1_i64;
            for k in (a..=b).step_by(step) {
                seen = seen.wrapping_mul(3) ^ k as i64;
            }
            seen
        },
        {
            let mut seen = 1_i64;
            for k in (a..b).step_by(step).rev() {
                seen = seen.wrapping_mul(3) ^ k as i64;
            }
            seen
        },
        {
            let mut seen = 1_i64;
            for k in (a..=b).rev().step_by(step).step_by(2) {
                seen = seen * 2 % 999 + k as i64;
            }
            seen
        },
        {
            let mut seen = 0;
            for k in (0..=u64::MAX).step_by(usize::MAX / step) {
                seen += (k % 1000) as i64;
            }
            seen
        },
    ]);
}

#[test]
fn branches_and_patterns() {
    compare!(small_pairs(), |(a, b)| [
        if a < b {
            a
        } else if a == b {
            7
        } else {
            b
        },
        {
            let inner = {
                let a = a + 1;
                a * 2
            };
            inner + a
        },
        match a {
            0 => 1,
            1 | 2 => 2,
            LIMIT => 3,
            4..10 => 4,
            n @ 10..=100 if n > b => n,
            999.. => 6,
            other => other + b,
        },
        match a as i32 - 5 {
            ..-3 => 0,
            -3 | -2 => 1,
            -1..=1 => 2,
            i32::MAX => 3,
            _ => 4,
        },
        match (a % 2 == 0, b % 3) {
            (true, 0) => 1,
            (true, n) => n + 1,
            (false, 1 | 2) => 9,
            (false, _) => 10,
        },
        match [a, b] {
            [0, n] => n,
            [n, 0] => n + 1,
            [m, n] => m * n,
        },
        match (Point { x: a, y: b }) {
            Point { x: 0..=5, y } => y,
            Point { x, .. } => x,
        },
        match a as u8 {
            b'a'..=b'z' => 1,
            _ => 0,
        },
        matches!(a, 1 | 8..=13 if b > 2) as u32,
        (b != 0 && a / b > 1) as u32 + (b == 0 || a % b == 1) as u32,
        {
            let late;
            if a > b {
                late = a - b;
            } else {
                late = b - a;
            }
            late
        },
        {
            let ((p, _), [q, r], Aligned(_, s)) = ((a, 1.5), [b, 2], Aligned(1, a));
            p + q * r + s
        },
        {
            let (mut p, mut q) = (a, b);
            [p, q] = [q, p];
            (p, _) = (p + 1, q);
            p * 1000 + q
        },
    ]);
}

#[test]
fn short_constant_arrays_are_indexed_at_run_time() {
    const WAVES: [(f64, f64); 3] = [(1.0, 0.6), (3.0, 0.3), (7.0, 0.2)];
    const NESTED: (u8, [[u64; 3]; 1]) = (4, [[5, 6, 7]]);
    compare!(small_pairs(), |(a, b)|
        [WAVES[a as usize % 3].1, [0.5, -1.5, 2.5, 3.5][b as usize % 4]]
        [NESTED.1[0][a as usize % 3], { let mixed = ([2_u64, 3, 4, 5], b); mixed.0[mixed.1 as usize % 4] }]);
}

#[test]
#[allow(non_snake_case)]
fn tuples_arrays_structs_and_constants() {
    compare!(small_pairs(), |(a, b)|
        [
            { let mut nested = ((a, b), [a; 3], ()); nested.0.1 += 1; nested.1[2] = 5; nested.0.1 * nested.1[b as usize % 3] },
            { let mut grid = [[0; 3]; 2]; grid[a as usize % 2][b as usize % 3] = a; let copy = grid; grid[1] = [9; 3]; copy[1][1] + grid[1][0] },
            PRIMES[a as usize % PRIMES.len()] + ORIGIN.y + u32::BITS + const { LIMIT * 2 },
            { const SHIFT: u32 = 3; a << SHIFT },
            Point::new(a, b).dot(&ORIGIN) => a * 3 + b * 4,
            { let mut point = Point { y: a, ..Point::UNIT }; point.shift(b); point.max() } => a.max(b + 1),
            { let none = [a; 0]; none.len() as u32 },
            { let (int, float, threadIdx, größe) = (a, b, 2, 3); int + float * threadIdx + größe },
        ]
        [Mixed { new: [Point::new(-1, a as i16); 2], r#type: (a < b, 9), double: b as f64, class: a as u8 }]
        [Aligned(a as u8, b)]);
}

#[device]
fn first_above<T: Number>(values: View<T>, bound: T) -> usize {
    for k in 0..values.len() {
        if values[k] > bound {
            return k;
        }
    }
    values.len()
}

#[device]
fn horner<T: Number, const N: usize>(coefficients: &[T; N], at: T) -> T {
    let mut value = T::ZERO;
    for k in (0..N).rev() {
        value = value * at + coefficients[k];
    }
    value
}

#[device]
fn order<T: Number>(low: &mut T, high: &mut T) {
    if *low <= *high {
        return;
    }
    (*low, *high) = (*high, *low);
}

mod geometry {
    #[windrow::device]
    pub fn area((width, height): (u32, u32), mut scale: u32) -> u32 {
        scale += 1;
        width * height * scale
    }
}

#[device]
trait Weight: Element {
    fn weight(&self) -> u32;
}

#[device]
impl Weight for Aligned {
    fn weight(&self) -> u32 {
        self.0 as u32 + self.1
    }
}

#[device]
fn twice(item: impl Weight) -> u32 {
    2 * item.weight()
}

#[test]
fn device_functions_take_values_and_references() {
    compare!(small_pairs(), |(a, b)|
    [
        horner(&[b, 2, 3], a) => b + 2 * a + 3 * a * a,
        horner::<f64, 2>(&[0.5, 2.0], a as f64) as u32 => 2 * a,
        { let mut pair = (a, b); order(&mut pair.0, &mut pair.1); pair.1 - pair.0 } => a.abs_diff(b),
        { let scale = 1; geometry::area((a, b), scale) + scale } => 2 * a * b + 1,
        twice(Aligned(3, a)) => 6 + 2 * a,
        { let (mut p, mut q) = (a, b); let larger = if p > q { &mut p } else { &mut q }; *larger = 0; p + q },
    ]);
}

fn search<T: Number>(x: Read<T>, y: Write<(usize, T)>, step: T) -> Kernel<usize, (), impl KernelBody<usize, ()>> {
    kernel!(|i| {
        if i % 5 == 4 {
            return;
        }
        y[i] = (first_above(x, x[i]), x[i] * 2 as T + step);
    })
}

#[test]
fn one_generic_kernel_serves_each_element_type() -> Result<(), Error> {
    fn check<T: Number + std::ops::Add<Output = T>>(data: Vec<T>, step: T) -> Result<(), Error> {
        let (x, y) = (Buffer::from_vec(data.clone()), Buffer::zeros(data.len()));
        run(&queue(), |mut h| {
            let kernel = search(h.read(&x), h.write(&y), step);
            h.parallel_for(data.len(), (), kernel)
        })?;
        let found = |own: T| (data.iter().position(|&other| other > own).unwrap_or(data.len()), own + own + step);
        let expected = data.iter().enumerate().map(|(i, &own)| if i % 5 == 4 { (0, T::ZERO) } else { found(own) });
        assert_eq!(contents(&y), Vec::from_iter(expected));
        Ok(())
    }
    check(random_f32(3, 100), 0.25)?;
    check(random_f32(4, 70).into_iter().map(|value| value as i16).collect(), -3)?;
    check(random_f32(5, 100), 8.0)
}

struct Model {
    /// Only the fields that a kernel names are captured, so the others can be anything.
    name: String,
    rate: f64,
    inner: (u8, Mixed),
}

impl Model {
    fn apply(&self, offset: &i64, weights: [i16; 3]) -> Result<Vec<(f64, i64, Mixed)>, Error> {
        let (y, negate) = (Buffer::zeros(3), self.name.is_empty());
        run(&queue(), |mut h| {
            let y = h.write(&y);
            h.parallel_for(
                3,
                (),
                kernel!(|i| {
                    let rate = if negate { -self.rate } else { self.rate };
                    y[i] = (rate * weights[i] as f64, *offset + self.inner.1.new[1].max() as i64, self.inner.1);
                }),
            )
        })?;
        Ok(contents(&y))
    }
}

#[test]
fn captures_are_evaluated_at_each_recording() -> Result<(), Error> {
    let mixed = Mixed { class: 7, double: -2.5, r#type: (true, 300), new: [Point::new(1, 2), Point::new(-3, -4)] };
    let mut model = Model { name: "decay".into(), rate: 0.5, inner: (1, mixed) };
    assert_eq!(model.apply(&10, [2, -4, 6])?, [1.0, -2.0, 3.0].map(|scaled| (scaled, 7, mixed)));
    (model.name, model.rate) = (String::new(), 2.0);
    assert_eq!(model.apply(&-10, [1, 2, 3])?, [-2.0, -4.0, -6.0].map(|scaled| (scaled, -13, mixed)));
    Ok(())
}
