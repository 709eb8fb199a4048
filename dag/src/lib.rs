//! Windrow's event DAG: what runs when, where data lives, and what a back end provides.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own. It
//! takes only commands that have been validated.
//!
//! [`memory`] knows nothing of commands, [`graph`] nothing of back ends, and [`tracking`] infers the edges from both.
//!
//! Locks nest only in this order: an in-order queue's tail, buffers' trackers by address, a node, its predecessor.
//! Wakers, user code and back ends run outside all of them.
#![allow(
    missing_debug_implementations,
    reason = "most types here hold users' closures; their public handles are `Debug`"
)]

pub mod backend;
pub mod device;
pub mod error;
pub mod graph;
pub mod job;
pub mod memory;
pub mod panic;
pub mod replay;
pub mod runners;
pub mod stage;
pub mod submission;
pub mod sync;
pub mod threads;
pub mod tracking;
pub mod work;
