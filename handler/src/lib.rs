//! Windrow's command groups, buffers, events and back-end interface.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.
//!
//! Locks nest only in this order: an in-order queue's tail, buffers' trackers by address, a node, its predecessor.
//! Wakers, user code and back ends run outside all of them.

// The macros name `::windrow`.
extern crate windrow_kernel as windrow;

#[allow(missing_docs, missing_debug_implementations)]
mod access;
#[allow(missing_docs, missing_debug_implementations)]
mod backend;
mod buffer;
#[allow(missing_docs, missing_debug_implementations)]
mod command;
mod error;
mod event;
mod handler;
#[allow(missing_docs, missing_debug_implementations)]
mod host_run;
mod host_task;
#[allow(missing_docs, missing_debug_implementations)]
mod kernel_job;
mod multi_kernel;
#[allow(missing_docs, missing_debug_implementations)]
mod node;
mod readback;
#[allow(missing_docs, missing_debug_implementations)]
mod storage;
#[allow(missing_docs, missing_debug_implementations)]
mod sync;
#[allow(missing_docs, missing_debug_implementations)]
mod task;
#[allow(missing_docs, missing_debug_implementations)]
mod tiling;
mod tracker;
#[allow(missing_docs, missing_debug_implementations)]
mod validate;
#[allow(missing_docs, missing_debug_implementations)]
mod waiter;

pub use buffer::Buffer;
pub use command::CommandGroup;
pub use error::{BoxError, Error, ErrorKind, RecordError};
pub use event::{Event, Profile, Status};
pub use handler::Handler;
pub use host_task::{HostAccessors, Lent};
pub use multi_kernel::{MultiKernel, StageResult, StageResults};
pub use readback::{Readback, Snapshot};

/// What Windrow's other crates use. Nothing here is stable.
#[doc(hidden)]
pub mod __private {
    pub use crate::access::{Access, Mode};
    pub use crate::backend::{Accelerator, AsBackend, Backend, Mark, Owner, Patience};
    pub use crate::buffer::import_buffer;
    pub use crate::command::{Action, Stage, Submission, Work, new_handler, parts_of, record_native, submission_of};
    pub use crate::error::{Origin, catch, error, failure, is_same, mark_observed, user_error, was_observed};
    pub use crate::event::settled_later;
    pub use crate::host_run::HostRun;
    pub use crate::kernel_job::{KernelJob, VisitRun};
    pub use crate::node::Node;
    pub use crate::storage::Storage;
    pub use crate::task::Task;
    pub use crate::tiling::Tiling;
    pub use crate::validate::limits;
    pub use crate::waiter::Waiter;

    pub mod sync {
        pub use crate::sync::*;
    }
}
