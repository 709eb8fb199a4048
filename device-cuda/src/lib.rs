//! Windrow's CUDA back end: code generation, NVRTC, streams and memory.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.
//!
//! Only `driver` needs a GPU. `codegen` describes a kernel to the templates in `include/`, and [`streams`] is the protocol by
//! which launches are ordered and found to have finished.

mod codegen;
#[cfg(feature = "driver")]
mod driver;
#[cfg(feature = "compiler")]
mod nvrtc;
#[cfg_attr(not(feature = "driver"), allow(dead_code))]
mod plan;
pub mod streams;

#[cfg(feature = "driver")]
pub use cust;

pub use crate::codegen::source;
#[cfg(feature = "driver")]
pub use crate::driver::{CudaBackend, NativeContext, device_count, enqueue, import, import_buffer, native_command};
#[cfg(feature = "compiler")]
pub use crate::nvrtc::Nvrtc;
pub use crate::plan::code::Code;
