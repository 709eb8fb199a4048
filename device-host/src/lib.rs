//! Windrow's host back end: a persistent thread pool that uses no CPU when idle.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

mod agenda;
mod deck;
mod form;
mod news;
mod pool;
mod replay;
mod seat;
mod shared_stage;
mod stages;
mod tiling;
mod treatment;
mod turn;
mod worker;

use std::sync::Arc;

use windrow_dag::backend::{Backend, Treatment};
use windrow_dag::device::{DeviceId, DeviceKind};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::work::{Action, Work};
use windrow_kernel::host::simd::InstructionSet;

pub use crate::deck::Deck;
use crate::pool::Pool;
pub use crate::stages::{Addresses, run_on_this_thread};
use crate::worker::perform;

/// The most threads of one pool.
pub const MAX_THREADS: usize = 1024;

/// The pool's handle. Pending commands keep it, and its threads end once it is dropped.
pub struct HostBackend {
    id: DeviceId,
    pool: Arc<Pool>,
    name: String,
}

impl HostBackend {
    /// Starts the threads.
    ///
    /// # Errors
    /// If their number is not from 1 to [`MAX_THREADS`], `WINDROW_SIMD` is not valid, or the system refuses a thread.
    pub fn new(threads: usize) -> Result<Self, Error> {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(error(
                ErrorKind::InvalidArgument,
                format_args!("a host device has 1 to {MAX_THREADS} threads, not {threads}"),
            ));
        }
        InstructionSet::chosen().map_err(|cause| error(ErrorKind::InvalidArgument, cause))?;
        let name = format!("host ({threads} thread{})", if threads == 1 { "" } else { "s" });
        let backend = Self { id: DeviceId::unique(), pool: Pool::new(threads, perform), name };
        for worker in 0..threads {
            backend.pool.start_thread(format!("windrow-{worker}"), Pool::serve).map_err(|cause| {
                error(ErrorKind::Unavailable, format_args!("cannot start {threads} threads ({cause}): ask for fewer"))
            })?;
        }
        Ok(backend)
    }
}

impl Backend for HostBackend {
    fn id(&self) -> DeviceId {
        self.id
    }

    fn kind(&self) -> DeviceKind {
        DeviceKind::Host
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn admit(&self, work: &Work) -> Result<(), Error> {
        if matches!(work.action, Action::Native(_)) {
            let message = format!(
                "a native command cannot run on {}: submit it to a queue of the device that it is written for",
                self.name
            );
            return Err(error(ErrorKind::Unsupported, message));
        }
        Ok(())
    }

    fn enqueue(&self, task: Task) {
        self.pool.enqueue(task);
    }

    fn treatments(&self, work: &Work) -> Vec<Treatment> {
        work.kernels().map(treatment::treatment).collect()
    }

    fn assist(&self, node: &Arc<Node>, patience: Patience) {
        self.pool.assist(node, patience);
    }
}

impl Drop for HostBackend {
    fn drop(&mut self) {
        // No joining: the last command may drop this on a worker.
        self.pool.close();
    }
}

impl std::fmt::Debug for HostBackend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
