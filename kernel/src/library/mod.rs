//! What kernels have of Rust's standard library: its traits, and the methods of its types.
//!
//! The host never runs the standard library's own code for these, since a GPU could not. Each is written in the kernel
//! language, or has a twin beside it.

pub mod arrays;
pub mod comparisons;
#[cfg(feature = "num-complex")]
pub mod complex;
pub mod components;
pub mod conversions;
mod extension;
pub mod integers;
pub mod options;
pub mod overloads;
pub mod slices;
pub mod tiles;
pub mod traits;
