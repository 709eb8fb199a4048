//! Reductions over part of a range, which merge into the bits of the whole.

pub mod error;
mod format;
pub mod partial;
mod ranges;
