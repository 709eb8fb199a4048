//! The twin side of the kernel language: functions over typed handles, which record IR as they run.
#![allow(missing_docs, missing_debug_implementations)]

pub mod control;
pub mod handle;
pub mod item;
pub mod operators;
pub mod places;
pub mod reducers;
pub mod tracer;
