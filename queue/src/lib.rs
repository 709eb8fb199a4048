//! Windrow's queue: submission, ordering, the in-flight limit, unobserved failures and timelines.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

mod builder;
mod failures;
mod limit;
mod queue;
mod shared;
mod timeline;

pub use builder::QueueBuilder;
pub use queue::Queue;
pub use timeline::Timeline;
