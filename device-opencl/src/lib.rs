//! Windrow's OpenCL back end: traversals in OpenCL C, and the driver.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.
//!
//! Only `driver` needs a device. `steps` turns a command into calls of kernels, `codegen` prints those, and `abilities` says
//! what they need of a device. All of it keeps to OpenCL 1.2.

// The macros name `::windrow`.
#[cfg(test)]
extern crate windrow_kernel as windrow;

mod abilities;
mod address;
mod code;
mod codegen;
mod driver;
mod record;
mod steps;

pub use crate::driver::{OpenClBackend, device_count, is_gpu};
