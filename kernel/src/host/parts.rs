//! Splits a loop's float sum or product over several accumulators, as `fast_math` allows.

use std::any::Any;

use crate::lang::element::Element;
use crate::lang::number::Integer;
use crate::seal::SEAL;

/// Enough to hide an addition's latency in vectors of eight.
pub const PARTS: usize = 32;

/// Whether the loop has a turn left for each part.
#[inline(always)]
pub fn has_turns<T: Integer>(next: T, end: T) -> bool {
    next < end && end.convert::<u64>(SEAL).wrapping_sub(next.convert(SEAL)) >= PARTS as u64
}

/// The macro knows no types. The compiler splits integers by itself, and a user's type has its own meaning of `mul_add`.
#[inline(always)]
pub fn can_split<T: Element>(value: T) -> bool {
    (&value as &dyn Any).is::<f32>() || (&value as &dyn Any).is::<f64>()
}

/// Applies `$change` to a generic value, as the type that it really has. The tests fold away.
macro_rules! as_float {
    ($value:expr, |$name:ident: $wrapper:ident| $change:expr) => {
        if let Some($name) = (&mut $value as &mut dyn Any).downcast_mut::<$wrapper<f32>>() {
            $change
        } else if let Some($name) = (&mut $value as &mut dyn Any).downcast_mut::<$wrapper<f64>>() {
            $change
        }
    };
}

/// The parts of one accumulator.
#[derive(Debug)]
pub struct Parts<T> {
    /// Each takes every [`PARTS`]-th turn.
    pub values: [T; PARTS],
    is_product: bool,
}

impl<T: Element> Parts<T> {
    /// The first part starts from `start`, of which [`can_split`] must hold.
    #[inline(always)]
    pub fn new(start: T, is_product: bool) -> Self {
        let mut parts = Self { values: [start; PARTS], is_product };
        as_float!(parts, |parts: Parts| parts.values[1..].fill(if is_product { 1.0 } else { -0.0 }));
        parts
    }

    /// The whole.
    #[inline(always)]
    pub fn join(mut self) -> T {
        as_float!(self, |parts: Parts| for half in [16, 8, 4, 2, 1] {
            for k in 0..half {
                let [a, b] = [parts.values[k], parts.values[k + half]];
                parts.values[k] = if parts.is_product { a * b } else { a + b };
            }
        });
        self.values[0]
    }
}
