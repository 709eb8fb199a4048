//! What Windrow's CUDA and OpenCL back ends share. None of it needs a driver.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.
//!
//! `plan` decides what is launched, `codegen` prints the user's code as C, and `report` reads what a launch has left. A back
//! end adds the traversals that call that code, and its driver.
#![allow(missing_debug_implementations, reason = "its types hold users' values and closures")]

// The macros name `::windrow`.
#[cfg(test)]
extern crate windrow_kernel as windrow;

pub mod admission;
#[cfg(feature = "cache")]
pub mod cache;
#[doc(hidden)]
pub mod codegen;
mod dialect;
pub mod loaded;
#[doc(hidden)]
pub mod plan;
pub mod report;

pub use crate::dialect::Dialect;
