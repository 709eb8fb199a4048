//! Windrow's buffers, events and command groups: how work is recorded and validated.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

// The macros name `::windrow`.
extern crate windrow_kernel as windrow;

mod algorithms;
#[cfg(feature = "ndarray")]
mod arrays;
mod buffer;
mod counted;
mod event;
mod group;
mod groups;
mod handler;
mod host_accessors;
mod host_task;
mod outcome;
mod readback;
mod record;

pub use crate::algorithms::Matrices;
pub use crate::buffer::Buffer;
pub use crate::counted::{Counted, CountedRange};
pub use crate::event::Event;
pub use crate::group::CommandGroup;
pub use crate::groups::multi_kernel::MultiKernel;
pub use crate::groups::recording::{Recording, Replay};
pub use crate::groups::results::{StageResult, StageResults};
pub use crate::handler::Handler;
pub use crate::host_accessors::HostAccessors;
pub use crate::host_task::Lent;
pub use crate::readback::{Readback, Snapshot};

/// What Windrow's other crates need of these types. They are functions, since users would see methods.
pub mod internal {
    pub use crate::buffer::import_buffer;
    pub use crate::event::settled_later;
    pub use crate::group::{command_of, submission_of};
    pub use crate::handler::{new_handler, record_native};
}
