//! Takes a command through its stages. No thread waits for another: the last to leave a stage goes on to the next.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use windrow_dag::error::Error;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::panic::discard;

use crate::agenda::Duty;
use crate::pool::Pool;
use crate::seat::Seat;
use crate::shared_stage::{Running, SharedStage};
use crate::stages::{Run, Sitting};
use crate::turn::Turn;

/// The command with the outcome of a stage, if this thread ended that; else what is left for this seat, if anything is.
type StageEnd = ControlFlow<Option<Duty>, (Running, Result<(), Error>)>;

/// Does a duty. Gives the rest of it if the turn is over, or a successor for this pool if this thread ended the command.
pub fn perform(pool: &Pool, duty: Duty, turn: &mut Turn<'_>) -> Option<Duty> {
    match duty {
        Duty::Start(task) => start(pool, task, turn),
        Duty::Join(stage, seat) => match take_part(pool, stage, seat, turn) {
            Continue((running, outcome)) => go_on(pool, running, outcome, turn),
            Break(rest) => rest,
        },
    }
}

fn start(pool: &Pool, mut task: Task, turn: &mut Turn<'_>) -> Option<Duty> {
    let (work, _) = task.begin()?;
    match HostMemory::pin(&work.accesses) {
        // SAFETY: the command has begun, and this is the memory of its accesses.
        Ok(memory) => go_on(pool, Running { run: unsafe { Run::new(work, memory, pool.threads) }, task }, Ok(()), turn),
        Err(error) => {
            discard(work);
            task.finish_and_continue(Err(error)).map(Duty::Start)
        }
    }
}

/// Runs the stages that are left. Moving the command costs as much as a tiny kernel, so it stays put unless it is shared.
fn go_on(pool: &Pool, mut running: Running, mut outcome: Result<(), Error>, turn: &mut Turn<'_>) -> Option<Duty> {
    loop {
        outcome = outcome.and_then(|()| running.run_tiny_stages(turn));
        let Some(tiling) = outcome.is_ok().then(|| running.run.tiling()).flatten() else { break };
        if tiling.workers > 1 {
            // SAFETY: the tiling is this stage's, which has just become the current one.
            let stage = unsafe { SharedStage::new(running, tiling, 0) };
            pool.open(&stage, tiling.workers - 1);
            match take_part(pool, stage, None, turn) {
                Continue(ended) => (running, outcome) = ended,
                Break(rest) => return rest,
            }
            continue;
        }
        let mut seat = Seat::new(&tiling, 0..tiling.tiles);
        // SAFETY: the tiling is this stage's, and only this seat has its tiles.
        let sitting = unsafe { running.sit(&tiling, &mut seat, &|| None, turn) };
        if let Ok(Sitting::Paused) = sitting {
            // SAFETY: as above.
            let stage = unsafe { SharedStage::new(running, tiling, tiling.tiles) };
            return Some(Duty::Join(stage, Some(Box::new(seat))));
        }
        drop(seat);
        outcome = sitting.and_then(|_| running.run.advance());
    }
    let outcome = running.run.end(outcome);
    running.task.finish_and_continue(outcome).map(Duty::Start)
}

/// Works on a stage until no tile is left. The last thread to leave ends the stage, and gets the command back.
fn take_part(pool: &Pool, stage: Arc<SharedStage>, seat: Option<Box<Seat>>, turn: &mut Turn<'_>) -> StageEnd {
    if let Some(seat) = stage.take_tiles(seat, turn) {
        return Break(Some(Duty::Join(stage, Some(seat))));
    }
    let Some(stage) = pool.leave(stage) else { return Break(None) };
    let (mut running, outcome) = stage.into_running();
    let outcome = outcome.and_then(|()| running.run.advance());
    Continue((running, outcome))
}
