//! Takes a command through its stages. No thread waits for another: the last to leave a stage goes on to the next.

use std::sync::Arc;

use windrow_dag::error::Error;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::panic::discard;

use crate::pool::{Duty, Pool};
use crate::shared_stage::{Running, SharedStage};
use crate::stages::Run;

/// Does a duty, and gives a successor that has become ready for this pool, if this thread finished the command.
pub fn perform(pool: &Pool, duty: Duty) -> Option<Task> {
    let (mut running, mut outcome) = match duty {
        Duty::Start(mut task) => {
            let (work, _) = task.begin()?;
            match HostMemory::pin(&work.accesses) {
                // SAFETY: the command has begun, and this is the memory of its accesses.
                Ok(memory) => (Running { run: unsafe { Run::new(work, memory) }, task }, Ok(())),
                Err(error) => {
                    discard(work);
                    return task.finish_and_continue(Err(error));
                }
            }
        }
        Duty::Join(stage) => take_part(pool, stage)?,
    };
    while let Some(tiling) = running.run.tiling(pool.threads).filter(|_| outcome.is_ok()) {
        if tiling.workers == 1 {
            let Running { run, task } = &mut running;
            // SAFETY: the tiling is this stage's, which has just become the current one.
            outcome = task.span().in_scope(|| unsafe { run.work_alone(&tiling) }).and_then(|()| run.advance());
        } else {
            // SAFETY: as above.
            let stage = unsafe { SharedStage::new(running, tiling) };
            pool.open(&stage, tiling.workers - 1);
            (running, outcome) = take_part(pool, stage)?;
        }
    }
    let outcome = running.run.end(outcome);
    running.task.finish_and_continue(outcome)
}

/// Works on a stage until no tile is left. The last thread to leave ends the stage, and gets the command back.
fn take_part(pool: &Pool, stage: Arc<SharedStage>) -> Option<(Running, Result<(), Error>)> {
    stage.take_tiles();
    let (mut running, outcome) = pool.leave(stage)?.into_running();
    let outcome = outcome.and_then(|()| running.run.advance());
    Some((running, outcome))
}
