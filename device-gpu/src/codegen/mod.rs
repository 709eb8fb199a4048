//! From IR to C: the user's types, functions and kernel, in either [`Dialect`](crate::Dialect).
//!
//! A back end prints what surrounds that code, with the same [`Generator`]. Where the two languages differ in a word, that is
//! in `spelling`, and where they differ in how memory is reached, in `places`.

mod assertions;
mod expression;
mod generator;
mod groups;
mod names;
mod narrow;
mod places;
mod spelling;
mod statement;
mod together;
mod unrolled;

pub use self::assertions::{offset_assertions, struct_assertions};
pub use self::expression::atomic_function;
pub use self::generator::Generator;
