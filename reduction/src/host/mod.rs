//! How the host reduces. Each thread has a *share* of its own, and the shares are merged at the end.
#![allow(missing_debug_implementations, reason = "its types hold users' values, which need not be `Debug`")]

mod columns;
pub mod fold;
mod forest;
mod levels;
mod nodes;
mod outputs;
pub(crate) mod reducer;
mod room;
pub mod share;
#[cfg(target_arch = "x86_64")]
mod shuffles;
pub(crate) mod sink;
pub mod wide;
