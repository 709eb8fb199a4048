//! What is behind Windrow's queues: submission, ordering, the in-flight limit, unobserved failures and timelines.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

mod dot;
mod failures;
mod limit;
mod pending;
mod steps;
mod submitter;
mod timeline;

pub use crate::submitter::{Options, Submitter};
pub use crate::timeline::Timeline;
