//! Windrow's CUDA back end: code generation, NVRTC, streams and memory.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

#[cfg(feature = "compiler")]
pub mod cache;
mod codegen;
#[cfg(feature = "driver")]
mod driver;
#[cfg_attr(not(feature = "driver"), allow(dead_code))]
mod layout;
#[cfg(feature = "compiler")]
mod nvrtc;

pub use codegen::source;
#[cfg(feature = "driver")]
pub use driver::{CudaBackend, NativeContext, device_count, import, native_command};
#[cfg(feature = "compiler")]
pub use nvrtc::Nvrtc;
