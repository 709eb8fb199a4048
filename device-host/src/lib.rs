//! Windrow's host back end: a persistent thread pool that uses no CPU when idle.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

mod pool;
mod run;

use std::sync::Arc;

use windrow_handler::__private::sync::thread;
use windrow_handler::__private::{Backend, Node, Patience, Task, error};
use windrow_handler::{Error, ErrorKind};

use crate::pool::Pool;

/// The most threads of one pool.
pub const MAX_THREADS: usize = 1024;

/// Kernels keep arrays and accumulators on the stack, which an unoptimised build does not share between calls.
const STACK_BYTES: usize = if cfg!(windrow_loom) { 1 << 16 } else { 16 << 20 };

/// The pool's handle. Pending commands keep it, and its threads end once it is dropped.
pub struct HostBackend {
    pool: Arc<Pool>,
    name: String,
}

impl HostBackend {
    /// Starts the threads.
    ///
    /// # Errors
    /// If their number is not from 1 to [`MAX_THREADS`], or the system refuses one.
    pub fn new(threads: usize) -> Result<Self, Error> {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(error(
                ErrorKind::InvalidArgument,
                format_args!("a host device has 1 to {MAX_THREADS} threads, not {threads}"),
            ));
        }
        let name = format!("host ({threads} thread{})", if threads == 1 { "" } else { "s" });
        let backend = Self { pool: Arc::new(Pool::new(threads)), name };
        for worker in 0..threads {
            let (pool, builder) = (backend.pool.clone(), thread::Builder::new().name(format!("windrow-{worker}")));
            builder.stack_size(STACK_BYTES).spawn(move || pool.serve()).map_err(|cause| {
                error(ErrorKind::Unavailable, format_args!("cannot start {threads} threads ({cause}): ask for fewer"))
            })?;
        }
        Ok(backend)
    }
}

impl Backend for HostBackend {
    fn name(&self) -> &str {
        &self.name
    }

    fn enqueue(&self, task: Task) {
        self.pool.enqueue(task);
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
