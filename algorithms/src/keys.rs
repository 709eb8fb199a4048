//! The types that can be sorted, and their order.

use windrow::{Element, bf16, device, f16};
use windrow_reduction::{Inside, Key};

/// Which keys come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The least.
    #[default]
    Ascending,
    /// The greatest. Equal keys still keep their order.
    Descending,
}

/// What can be sorted: every integer type, `f32`, `f64`, `f16` and `bf16`. The trait is sealed.
///
/// Among floats, -0 comes before +0. Every NaN is greater than all numbers, and equal to every other NaN.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    note = "a key is an integer or a float: make a buffer of keys, and sort pairs"
)]
pub trait SortKey: Ranked {}

/// How a key's bits give its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// They are the rank.
    Unsigned,
    /// Two's complement.
    Signed,
    /// A sign and a magnitude.
    Float {
        /// Any greater magnitude is a NaN.
        infinity: u64,
    },
}

/// A key's type, as a device sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyType {
    /// 1, 2, 4 or 8.
    pub bytes: usize,
    /// What the bits mean.
    pub encoding: Encoding,
}

impl KeyType {
    /// That of `K`.
    pub fn of<K: SortKey>() -> Self {
        Self { bytes: size_of::<K>(), encoding: K::ENCODING }
    }
}

/// What kernels know of a key. It seals [`SortKey`], and `P` keeps its functions from users.
#[device]
pub trait Ranked: Element {
    /// How its bits are ordered.
    const ENCODING: Encoding;

    /// A number of as many bits as the key, in the order of an ascending sort.
    fn rank_of<P: Key>(key: Self) -> u64;

    /// Whether two keys are one run's: as `==`, but all NaNs are alike.
    fn are_alike<P: Key>(one: Self, other: Self) -> bool;
}

/// See [`Ranked::rank_of`].
#[device]
pub fn rank_of<K: SortKey>(key: K) -> u64 {
    <K as Ranked>::rank_of::<Inside>(key)
}

/// See [`Ranked::are_alike`].
#[device]
pub fn are_alike<K: SortKey>(one: K, other: K) -> bool {
    <K as Ranked>::are_alike::<Inside>(one, other)
}

macro_rules! integers {
    ($($encoding:ident: $($key:ty as $bits:ty),*;)*) => {$($(
        impl SortKey for $key {}

        #[device]
        impl Ranked for $key {
            const ENCODING: Encoding = Encoding::$encoding;

            fn rank_of<P: Key>(key: Self) -> u64 {
                (key ^ <$key>::MIN) as $bits as u64
            }

            fn are_alike<P: Key>(one: Self, other: Self) -> bool {
                one == other
            }
        }
    )*)*};
}

integers! {
    Unsigned: u8 as u8, u16 as u16, u32 as u32, u64 as u64, usize as u64;
    Signed: i8 as u8, i16 as u16, i32 as u32, i64 as u64, isize as u64;
}

#[device]
fn are_alike_floats(one: u64, other: u64, sign: u64, infinity: u64) -> bool {
    let are_zeros = (one | other) & !sign == 0;
    let are_nans = (one & !sign > infinity) & (other & !sign > infinity);
    (one == other) | are_zeros | are_nans
}

macro_rules! floats {
    ($($key:ty: $bits:ty, $signed:ty, $infinity:literal;)*) => {$(
        impl SortKey for $key {}

        #[device]
        impl Ranked for $key {
            const ENCODING: Encoding = Encoding::Float { infinity: $infinity };

            fn rank_of<P: Key>(key: Self) -> u64 {
                let bits = key.to_bits();
                let sign = <$signed>::MIN as $bits;
                // Signs are random, so a branch on them would be slow.
                let if_negative = (bits as $signed >> (<$bits>::BITS - 1)) as $bits;
                let rank = if bits & !sign > $infinity { <$bits>::MAX } else { bits ^ (sign | if_negative) };
                u64::from(rank)
            }

            fn are_alike<P: Key>(one: Self, other: Self) -> bool {
                let sign = u64::from(<$signed>::MIN as $bits);
                are_alike_floats(u64::from(one.to_bits()), u64::from(other.to_bits()), sign, $infinity)
            }
        }
    )*};
}

floats! {
    f16: u16, i16, 0x7c00;
    bf16: u16, i16, 0x7f80;
    f32: u32, i32, 0x7f80_0000;
    f64: u64, i64, 0x7ff0_0000_0000_0000;
}
