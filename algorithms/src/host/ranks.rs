//! Turns keys into ranks by masks, so that one copy of the sort serves all integers of a size, and one all floats.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shr};

use crate::keys::{Direction, Encoding};

/// The unsigned type of a key's size.
pub trait Bits:
    Copy
    + Ord
    + Send
    + Sync
    + Into<u64>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shr<u32, Output = Self>
    + 'static
{
    const ZERO: Self;
    const SIGN: Self;

    fn truncate(bits: u64) -> Self;

    /// All ones if the top bit is set.
    fn spread_sign(self) -> Self;
}

macro_rules! bits {
    ($($bits:ty),*) => {$(
        impl Bits for $bits {
            const ZERO: Self = 0;
            const SIGN: Self = 1 << (Self::BITS - 1);

            fn truncate(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn spread_sign(self) -> Self {
                (self.cast_signed() >> (Self::BITS - 1)).cast_unsigned()
            }
        }
    )*};
}

bits!(u8, u16, u32, u64);

/// The order of a sort.
#[derive(Clone, Copy)]
pub struct Ranks<B, const IS_FLOAT: bool> {
    flips: B,
    infinity: B,
}

impl<B: Bits, const IS_FLOAT: bool> Ranks<B, IS_FLOAT> {
    pub fn new(encoding: Encoding, direction: Direction) -> Self {
        let reverses = if direction == Direction::Descending { !B::ZERO } else { B::ZERO };
        match encoding {
            Encoding::Unsigned => Self { flips: reverses, infinity: B::ZERO },
            Encoding::Signed => Self { flips: reverses ^ B::SIGN, infinity: B::ZERO },
            Encoding::Float { infinity } => Self { flips: reverses, infinity: B::truncate(infinity) },
        }
    }

    /// Keys of lower rank come first.
    #[inline(always)]
    pub fn of(self, key: B) -> B {
        if !IS_FLOAT {
            return key ^ self.flips;
        }
        let ascending = if key & !B::SIGN > self.infinity { !B::ZERO } else { key ^ (key.spread_sign() | B::SIGN) };
        ascending ^ self.flips
    }

    /// The byte of the rank from bit `shift` up.
    #[inline(always)]
    pub fn digit(self, key: B, shift: u32) -> usize {
        (self.of(key) >> shift).into() as u8 as usize
    }
}
