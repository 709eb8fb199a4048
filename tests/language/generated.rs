//! Random kernels with nested control flow, each compared with the same program as plain wrapping Rust.

#[path = "../common/mod.rs"]
mod common;

use std::ops::{BitAnd, BitOr, BitXor};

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
windrow_test_generator::programs!(0, 260);
// Optimised, each takes a second to compile.
#[cfg(not(debug_assertions))]
windrow_test_generator::programs!(175, 225);
