//! Windrow's kernel language: what users write, how it is recorded, and how the host runs it.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.
//!
//! Each folder uses only those before it: [`ir`], [`lang`], [`analysis`], [`math`], [`host`], [`trace`], [`library`]. The
//! files beside them join a kernel's two forms into a [`Kernel`].

// The macros name `::windrow`, here as in users' code.
extern crate self as windrow;

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Windrow needs a 64-bit little-endian target: its indices are 64-bit, and GPUs share the host's layout");

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod analysis;
mod capture;
pub mod extents;
pub mod host;
mod host_kernel;
pub mod ir;
pub mod kernel;
pub mod lang;
pub mod library;
pub mod math;
pub mod seal;
pub mod signature;
pub mod trace;
mod tuples;

pub use half::{bf16, f16};
pub use windrow_macros::{Element, device, group_kernel, kernel};

pub use crate::host::view::View;
pub use crate::kernel::{Kernel, KernelBody};
pub use crate::lang::accessor::{Atomic, Chunks, Read, Scatter, Write};
pub use crate::lang::atomic::AtomicElement;
pub use crate::lang::blame::FaultSite;
pub use crate::lang::element::Element;
pub use crate::lang::fault::Fault;
pub use crate::lang::fence::arithmetic_fence;
pub use crate::lang::number::{Float, Integer, Number};
pub use crate::lang::parameter::Parameter;
pub use crate::lang::range::{Id, IterationRange, NdRange, SUB_GROUP_LEN, Shape};
pub use crate::math::Philox;
