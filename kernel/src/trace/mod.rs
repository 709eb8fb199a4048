//! The twin side of the kernel language: functions over typed handles, which record IR as they run.
//!
//! A handle's type parameter is the type that the value has on the host, so that rustc checks both forms alike.
#![allow(missing_debug_implementations, reason = "handles mean nothing outside the thread's tracer")]

pub(crate) mod arguments;
pub mod calls;
pub(crate) mod constants;
pub(crate) mod control;
pub mod handle;
pub mod indexing;
pub(crate) mod item;
pub(crate) mod methods;
pub(crate) mod operators;
pub(crate) mod patterns;
pub(crate) mod places;
pub mod reducers;
pub(crate) mod references;
pub(crate) mod site;
pub(crate) mod text;
pub(crate) mod tracer;

pub use self::constants::constant_expr;
