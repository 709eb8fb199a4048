//! A stage that several threads take tiles from.

use std::sync::Arc;

use windrow_dag::error::Error;
use windrow_dag::graph::node::Node;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::sync::Mutex;
use windrow_dag::sync::atomic::{AtomicUsize, Ordering};

use crate::stages::Run;
use crate::tiling::Tiling;

/// A command that has begun.
pub struct Running {
    // Before the task, whose node must not finish while its buffers are held.
    pub run: Run<HostMemory>,
    pub task: Task,
}

pub struct SharedStage {
    running: Running,
    tiling: Tiling,
    next_tile: AtomicUsize,
    failure: Mutex<Option<Error>>,
}

impl SharedStage {
    /// # Safety
    /// The tiling must be that of the run's current stage, none of whose tiles has run.
    pub unsafe fn new(running: Running, tiling: Tiling) -> Arc<Self> {
        Arc::new(Self { running, tiling, next_tile: AtomicUsize::new(0), failure: Mutex::new(None) })
    }

    pub fn node(&self) -> &Arc<Node> {
        self.running.task.node()
    }

    /// Works until no tile is left, or one has failed.
    pub fn take_tiles(&self) {
        let Running { run, task } = &self.running;
        let next = || Some(self.next_tile.fetch_add(1, Ordering::Relaxed)).filter(|&tile| tile < self.tiling.tiles);
        // SAFETY: the tiling is this stage's, and the counter, which only grows, gives each tile once.
        if let Err(error) = task.span().in_scope(|| unsafe { run.work(&self.tiling, &next) }) {
            self.next_tile.fetch_add(self.tiling.tiles, Ordering::Relaxed);
            self.failure.lock().get_or_insert(error);
        }
    }

    /// Gives the command back, with the stage's outcome.
    pub fn into_running(self) -> (Running, Result<(), Error>) {
        let failure = self.failure.lock().take();
        (self.running, failure.map_or(Ok(()), Err))
    }
}
