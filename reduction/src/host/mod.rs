//! How the host reduces. Each thread has a *share* of its own, and the shares are merged at the end.
#![allow(missing_debug_implementations, reason = "its types hold users' values, which need not be `Debug`")]

pub(crate) mod collector;
mod columns;
mod cuts;
pub mod fold;
mod forest;
mod frontier;
mod levels;
#[cfg(target_arch = "x86_64")]
mod network;
mod nodes;
mod outputs;
pub mod passes;
mod prefixes;
pub(crate) mod reducer;
pub mod room;
pub(crate) mod scan;
mod scan_tiles;
pub(crate) mod segments;
pub(crate) mod selection;
pub mod share;
#[cfg(target_arch = "x86_64")]
mod shuffles;
pub(crate) mod sink;
#[cfg(target_arch = "x86_64")]
mod vectors;
pub mod wide;
