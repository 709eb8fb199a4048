//! Takes a command through its stages. No thread waits for another: the last to leave a stage goes on to the next.

use std::cell::Cell;
use std::sync::Arc;

use windrow_handler::__private::sync::Mutex;
use windrow_handler::__private::sync::atomic::{AtomicUsize, Ordering};
use windrow_handler::__private::{HostRun, Node, Task, Tiling};
use windrow_handler::Error;

use crate::pool::{Duty, Pool};

/// A stage that several threads take tiles from.
pub struct SharedStage {
    run: HostRun,
    task: Task,
    tiling: Tiling,
    next_tile: AtomicUsize,
    failure: Mutex<Option<Error>>,
}

impl SharedStage {
    pub fn node(&self) -> &Arc<Node> {
        self.task.node()
    }

    /// Works until no tile is left. The last thread gets the command back, with the stage's outcome.
    fn take_part(self: Arc<Self>, pool: &Pool) -> Option<(Task, HostRun, Result<(), Error>)> {
        let next = || Some(self.next_tile.fetch_add(1, Ordering::Relaxed)).filter(|&tile| tile < self.tiling.tiles);
        // SAFETY: the tiling is this stage's, and the counter, which only grows, gives each tile once.
        if let Err(error) = self.task.span().in_scope(|| unsafe { self.run.work(&self.tiling, &next) }) {
            self.next_tile.fetch_add(self.tiling.tiles, Ordering::Relaxed);
            self.failure.lock().get_or_insert(error);
        }
        let Self { run, task, failure, .. } = pool.leave(self)?;
        let failure = failure.lock().take();
        Some((task, run, failure.map_or(Ok(()), Err)))
    }
}

/// Does a duty, and gives a successor that has become ready for this pool, if this thread finished the command.
pub fn perform(pool: &Pool, duty: Duty) -> Option<Task> {
    let (mut task, mut run, mut outcome) = match duty {
        Duty::Start(mut task) => match HostRun::new(task.begin()?.0) {
            Ok(run) => (task, run, Ok(())),
            Err(error) => return task.finish_and_continue(Err(error)),
        },
        Duty::Join(stage) => {
            let (task, mut run, outcome) = stage.take_part(pool)?;
            let outcome = outcome.and_then(|()| run.advance());
            (task, run, outcome)
        }
    };
    while let Some(tiling) = run.tiling(pool.threads).filter(|_| outcome.is_ok()) {
        if tiling.workers == 1 {
            let tiles = Cell::new(0);
            let next = || Some(tiles.replace(tiles.get() + 1)).filter(|&tile| tile < tiling.tiles);
            // SAFETY: the tiling is this stage's, and the counter gives each tile once.
            outcome = task.span().in_scope(|| unsafe { run.work(&tiling, &next) });
        } else {
            let stage =
                Arc::new(SharedStage { run, task, tiling, next_tile: AtomicUsize::new(0), failure: Mutex::new(None) });
            pool.open(&stage, tiling.workers - 1);
            (task, run, outcome) = stage.take_part(pool)?;
        }
        outcome = outcome.and_then(|()| run.advance());
    }
    let outcome = run.end(outcome);
    task.finish_and_continue(outcome)
}
