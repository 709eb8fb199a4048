//! Unusual but legal device functions.

use windrow::prelude::*;

use self::geometry::{Square, double as twice};
use self::geometry::inner::*;
use crate::{Outcome, contents, show};

/// Prints what the expression gives in a kernel, and what it gives in ordinary Rust. `$n` is 3.
macro_rules! both {
    ($queue:ident, $name:literal, |$n:ident| -> $output:ty $body:block) => {{
        let $n = 3_i32;
        let result = Buffer::<$output>::zeros(1);
        $queue.submit_blocking(|mut h| {
            let result = h.write(&result);
            h.single_task(kernel!(|| result[0] = $body))
        })?;
        let outside: $output = $body;
        show!($name, [contents(&result)[0], outside]);
    }};
}

/// Nothing is imported here.
mod geometry {
    #[derive(Clone, Copy, Debug, windrow::Element)]
    pub struct Square {
        pub side: i32,
    }

    #[windrow::device]
    pub fn double(n: i32) -> i32 {
        2 * n
    }

    pub mod inner {
        pub use super::double as doubled;

        #[windrow::device]
        pub(crate) fn quadruple(n: i32) -> i32 {
            super::double(self::doubled(n))
        }
    }
}

#[device]
fn as_float(x: impl Number) -> f32 {
    x as f32
}

#[device]
fn convert<T: Number>(x: impl Number) -> T {
    x as T
}

#[device]
fn first_of(values: &[impl Number; 2], scale: impl Number) -> f64 {
    values[0] as f64 * scale as f64
}

#[device]
fn add_to<'a, 'b: 'a>(total: &'a mut i32, amount: &'b i32) {
    *total += *amount;
}

#[device]
fn corner<'a, T>(grid: View<'a, T, 2>) -> T
where
    T: Element,
{
    let [rows, columns] = grid.shape();
    grid[[rows - 1, columns - 1]]
}

#[device]
fn elided(values: View<'_, i32>) -> usize {
    values.len()
}

#[device]
fn rotate<T: Element>(chunk: &mut [T]) {
    let first = chunk[0];
    for k in 1..chunk.len() {
        chunk[k - 1] = chunk[k];
    }
    let last = chunk.len() - 1;
    chunk[last] = first;
}

#[device]
fn total<T: Number, const N: usize>(values: &[T; N]) -> T {
    let mut total = T::ZERO;
    for k in 0..N {
        total += values[k];
    }
    total
}

#[device]
fn repeated<const N: usize, const NEGATE: bool>(n: i32) -> [i32; N] {
    [if NEGATE { -n } else { n }; N]
}

/// Attributes stay on the function.
#[device]
#[inline]
#[must_use]
#[cfg(all())]
fn patterns((a, b): (i32, i32), [c, _]: [i32; 2], Square { side }: Square, mut r#type: i32, _: bool) -> i32 {
    r#type += side;
    if a > b {
        return r#type;
    }
    a + b + c + r#type
}

#[device]
fn nothing() {}

#[device]
trait Shape: Element {
    const SIDES: i32;
    type Measure: Number;

    fn unit() -> Self;
    fn into_side(self) -> i32;
    fn area(&self) -> Self::Measure;
    fn grow(&mut self, by: i32);
    fn scaled<T: Number>(&self, factor: T) -> T;
    fn len(&self) -> usize;
}

#[device]
impl Shape for Square {
    const SIDES: i32 = 4;
    type Measure = i64;

    fn unit() -> Self {
        Self { side: 1 }
    }

    fn into_side(self) -> i32 {
        self.side
    }

    fn area(&self) -> i64 {
        self.side as i64 * self.side as i64
    }

    fn grow(&mut self, by: i32) {
        self.side += by;
    }

    fn scaled<T: Number>(&self, factor: T) -> T {
        self.side as T * factor
    }

    fn len(&self) -> usize {
        (Self::SIDES * self.side) as usize
    }
}

#[device]
trait Halve: Element {
    fn halved(self) -> Self;
    fn halve(&mut self);
}

#[device]
impl<T: Number> Halve for T {
    fn halved(self) -> T {
        self / (T::ONE + T::ONE)
    }

    fn halve(&mut self) {
        *self = self.halved();
    }
}

#[device]
fn through_references<S: Shape>(changed: &mut S, other: &S) -> (S::Measure, S::Measure, usize) {
    changed.grow(other.into_side());
    S::grow(changed, S::SIDES);
    (changed.area(), other.area(), other.len())
}

#[device]
fn perimeter(shape: impl Shape) -> usize {
    shape.len()
}

#[derive(Clone, Copy, Debug, Element)]
struct Stack<T: Number, const N: usize> {
    items: [T; N],
    used: usize,
}

/// Most of these are named like built-in methods.
#[device]
impl<T: Number, const N: usize> Stack<T, N> {
    const CAPACITY: usize = N;

    fn new() -> Self {
        Self { items: [T::ZERO; N], used: 0 }
    }

    fn from_bits(bits: u32) -> Self {
        Self { items: [bits as T; N], used: Self::CAPACITY }
    }

    fn len(&self) -> usize {
        self.used
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn store(&mut self, item: T) {
        self.items[self.used] = item;
        self.used += 1;
    }

    fn max(self) -> T {
        self.items[0].max(self.items[1])
    }

    fn abs(mut self) -> Self {
        self.items[0] = self.items[0].abs();
        self
    }

    fn combine(&self, other: &Self) -> usize {
        self.len() + other.len()
    }
}

/// Variables may have the names of device functions.
#[device]
fn shadowed(twice: i32) -> i32 {
    let total = twice + 1;
    geometry::double(total)
}

pub fn run(queue: &Queue) -> Outcome {
    #[device]
    fn local(n: i32) -> i32 {
        n * n
    }

    #[device]
    fn calls_local<T: Number>(n: T) -> i32 {
        local(n as i32) + twice(1)
    }

    both!(queue, "impl Number", |n| -> (f32, f32, f64) { (as_float(n), as_float(0.5_f64), first_of(&[n, 0], 1.5_f32)) });
    both!(queue, "with a turbofish", |n| -> (f64, u8) { (convert::<f64>(n), convert::<u8>(300.0_f32)) });
    both!(queue, "inferred", |n| -> i64 { convert(n) });
    both!(queue, "lifetimes", |n| -> i32 {
        let mut sum = 10;
        let amount = n;
        add_to(&mut sum, &amount);
        sum
    });
    both!(queue, "const generics", |n| -> (i32, f32, [i32; 2], [i32; 3]) {
        (total(&[n, 4]), total::<f32, 3>(&[0.5; 3]), repeated::<2, true>(n), repeated::<{ 1 + 2 }, false>(n))
    });
    both!(queue, "patterns", |n| -> i32 {
        nothing();
        patterns((1, n), [10, 0], Square { side: 100 }, 1000, true)
    });
    both!(queue, "in a function body", |n| -> [i32; 2] { [local(n), calls_local(n as u8)] });
    both!(queue, "imports", |n| -> [i32; 6] {
        use self::geometry::double as here;
        [twice(n), doubled(n), quadruple(n), here(n), crate::safe::device_functions::geometry::double(n), shadowed(n)]
    });
    both!(queue, "trait, on values", |n| -> (i32, i64, usize, f32, usize) {
        let mut square = <Square as Shape>::unit();
        square.grow(n);
        (square.into_side(), square.area(), square.len(), square.scaled::<f32>(0.5), perimeter(square))
    });
    both!(queue, "trait, on references", |n| -> (i32, i64, (i64, i64, usize)) {
        let mut square = Square { side: n };
        let unique = &mut square;
        unique.grow(1);
        let other = Square { side: 2 };
        let shared = &other;
        (shared.into_side(), shared.area(), through_references(&mut square, shared))
    });
    both!(queue, "trait, by path", |n| -> (i64, i32) {
        let mut square = <Square as Shape>::unit();
        <Square as Shape>::grow(&mut square, n);
        (<Square as Shape>::area(&square), <Square as Shape>::into_side(square))
    });
    both!(queue, "trait, on numbers", |n| -> (i32, f64) {
        let mut x = n as f64;
        x.halve();
        (n.halved(), x.halved())
    });
    both!(queue, "named like built-ins", |n| -> (bool, usize, i32, usize, usize) {
        let mut stack = Stack::<i32, 4>::new();
        let was_empty = stack.is_empty();
        stack.store(-2 * n);
        stack.store(n);
        let full = Stack::<i32, 4>::from_bits(1);
        (was_empty, stack.len(), stack.abs().max(), stack.combine(&full), Stack::len(&full) + full.items.len())
    });

    let grid = Buffer::from_iter(1..=6).reshape([2, 3])?;
    let chunks = Buffer::<i32>::zeros(6);
    let squares = Buffer::from_vec(vec![Square { side: 1 }, Square { side: 2 }]);
    queue.submit_blocking(|mut h| {
        let (flat, grid) = (h.read(&grid.flatten()), h.read(&grid));
        let (chunks, squares) = (h.write(&chunks).chunks(3), h.write(&squares));
        h.parallel_for(2, (), kernel!(|i| {
            squares[i].grow(corner(grid));
            chunks[i][0] = squares[i].into_side();
            chunks[i][1] = elided(flat) as i32;
            rotate(&mut chunks[i]);
        }))
    })?;
    show!("accessors", (contents(&chunks), contents(&squares)));
    Ok(())
}
