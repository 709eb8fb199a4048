//! Windrow's sort and matrix product: what a device is asked for, and how the host does it.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.
//!
//! These two need what a kernel cannot say, such as a warp's votes or a block of vector registers, so each back end has
//! its own code for them. Top-k and runs are made of them and of ordinary kernels, in the crate that records.

// The macros name `::windrow`.
extern crate windrow_kernel as windrow;

pub mod host;
pub mod keys;
pub mod routine;
