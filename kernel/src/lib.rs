//! Windrow's kernel language: element types, arithmetic, views, the typed IR and its tracer.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

// The macros name `::windrow`, here as in users' code.
extern crate self as windrow;

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Windrow needs a 64-bit little-endian target: its indices are 64-bit, and GPUs share the host's layout");

#[allow(missing_docs, missing_debug_implementations)]
mod accessor;
mod argument;
mod atomic;
#[allow(missing_docs, missing_debug_implementations)]
mod element;
#[allow(missing_docs, missing_debug_implementations)]
mod fault;
#[allow(missing_docs, missing_debug_implementations)]
mod group;
#[allow(missing_docs, missing_debug_implementations)]
mod host_only;
#[allow(missing_docs, missing_debug_implementations)]
mod item;
#[allow(missing_docs, missing_debug_implementations)]
mod kernel;
mod methods;
mod native;
#[allow(missing_docs, missing_debug_implementations)]
mod number;
#[allow(missing_docs, missing_debug_implementations)]
mod range;
mod steps;
mod trace;
#[allow(missing_docs, missing_debug_implementations)]
mod view;

#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod math;

pub use accessor::{Atomic, Chunks, Read, Scatter, Write};
pub use atomic::AtomicElement;
pub use element::Element;
pub use fault::Fault;
pub use half::{bf16, f16};
pub use kernel::{Kernel, KernelBody};
pub use math::Philox;
pub use methods::arithmetic_fence;
pub use number::{Float, Integer, Number};
pub use range::{Id, IterationRange, NdRange, Shape};
pub use view::View;
pub use windrow_macros::{Element, device, group_kernel, kernel};

/// What the macros and Windrow's other crates use. Nothing here is stable.
#[doc(hidden)]
pub mod __private {
    pub use crate::accessor::{Slot, Token};
    pub use crate::argument::{Argument, Binding, GroupScope, ItemScope, SingleScope, Usage, Use, assignable, capture};
    pub use crate::element::{Layout, bytes_of, from_scalars, scalars_of, zeroed};
    pub use crate::fault::{in_kernel, raise};
    pub use crate::group::group_kernel;
    pub use crate::host_only::host_kernel;
    pub use crate::ir::{Field, Operation, Type};
    pub use crate::kernel::{
        Body, OneReducer, Piece, ReducerCount, Reducers, STEP, Signature, Site, kernel, vectorised,
    };
    pub use crate::number::{Arithmetic, Bits};
    pub use crate::range::{Axes, RangeError, Space, flatten, unflatten};
    pub use crate::trace::handle::{Erased, Handle, Operand, PlainFunction, Ref, Val};
    pub use crate::trace::tracer::{outline, placeholder};
    pub use crate::view::{At, Position};

    pub mod methods {
        pub use crate::atomic::{AtomicBitMethods as _, AtomicMethods as _};
        pub use crate::methods::{FloatMethods as _, HalfMethods as _, IntegerMethods as _, NumberMethods as _};
        pub use crate::view::{ShapeMethods as _, ShapeTwins as _};
    }
    pub mod native {
        pub use crate::native::*;
    }
    pub mod steps {
        pub use crate::steps::*;
    }
    pub mod twin {
        pub use crate::trace::{control::*, operators::*, places::*, reducers::*};
    }
}
