//! Random kernels with nested control flow, each compared with the same program as plain wrapping Rust.

#[path = "../common/mod.rs"]
mod common;

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg};

use common::{contents, queue, random_f32};
use windrow::prelude::*;
use windrow::{CommandGroup, Handler, Read, RecordError, Write};

type State = (u32, i32, u8, i64, f32, [u32; 4]);
type Record = fn(Handler, Read<State>, Write<State>) -> Result<CommandGroup, RecordError>;

const ITEMS: usize = 333;
/// What the loops that all items take alike are measured by.
const TURNS: u8 = 14;

/// A side effect for the middle of an expression.
#[device]
fn advance(value: &mut u32) -> u32 {
    *value = *value * 747_796_405 + 1;
    *value >> 7
}

/// Its operators do not commute, so that any change of order shows.
#[derive(Clone, Copy, Element)]
struct Mixer(u32);

#[device]
impl Add for Mixer {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.rotate_left(5) ^ other.0)
    }
}

#[device]
impl Neg for Mixer {
    type Output = Self;

    fn neg(self) -> Self {
        Self(!self.0)
    }
}

#[device]
impl Mul<Mixer> for u32 {
    type Output = Mixer;

    fn mul(self, other: Mixer) -> Mixer {
        Mixer(other.0.rotate_right(self))
    }
}

#[derive(Clone, Copy, Element)]
enum Choice {
    None,
    One(u32),
    Two { narrow: u8, wide: u32 },
}

#[device]
impl Choice {
    fn of(narrow: u8, wide: u32) -> Self {
        [Self::None, Self::One(wide), Self::Two { narrow, wide }][narrow as usize % 3]
    }
}

#[device]
fn twice<T: Number>(first: T, mut step: impl FnMut(T) -> T) -> T {
    let second = step(first);
    step(second)
}

#[device]
fn stir(values: &mut [u32], mut carried: u32) {
    for value in values.iter_mut().rev() {
        (*value, carried) = (*value ^ carried, *value);
    }
}

fn compare(source: &str, record: Record, plain: fn(&[State], &mut [State], usize)) {
    let mut random = fastrand::Rng::with_seed(1);
    let state =
        |f| (random.u32(..), random.i32(..), random.u8(..), random.i64(..), f, [(); 4].map(|()| random.u32(..)));
    let inputs: Vec<State> = random_f32(2, ITEMS).into_iter().map(state).collect();
    let (x, y) = (Buffer::from_vec(inputs.clone()), Buffer::zeros(ITEMS));
    let ran = common::run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        record(h, x, y)
    });
    ran.unwrap_or_else(|error| panic!("{error}\nin {source}"));
    let mut expected = vec![State::default(); ITEMS];
    for (i, actual) in contents(&y).into_iter().enumerate() {
        plain(&inputs, &mut expected, i);
        // The text tells every two floats apart, except for NaNs.
        assert_eq!(format!("{actual:?}"), format!("{:?}", expected[i]), "from {:?}\nin {source}", inputs[i]);
    }
}

macro_rules! check {
    ($name:ident, |$x:ident, $y:ident, $i:ident| $kernel:block, $plain:block, $source:literal) => {
        #[test]
        #[allow(unused, clippy::all)]
        fn $name() {
            compare($source, |h, $x, $y| h.parallel_for(ITEMS, (), kernel!(|$i| $kernel)), |$x, $y, $i| $plain);
        }
    };
}

#[cfg(debug_assertions)]
windrow_test_generator::programs!(0, 340);
// Optimised, each takes a second to compile.
#[cfg(not(debug_assertions))]
windrow_test_generator::programs!(175, 225);
#[cfg(not(debug_assertions))]
windrow_test_generator::programs!(260, 275);
