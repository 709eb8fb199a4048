//! A stage that several threads take tiles from, at once or in turn.

use std::sync::Arc;

use windrow_dag::error::Error;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::sync::Mutex;

use crate::deck::Deck;
use crate::seat::{NextTile, Seat};
use crate::stages::{Run, Sitting};
use crate::tiling::Tiling;
use crate::turn::Turn;

/// A command that has begun.
pub struct Running {
    // Before the task, whose node must not finish while its buffers are held.
    pub run: Run<HostMemory>,
    pub task: Task,
}

impl Running {
    /// Runs and ends tiny stages, until another comes, the turn is over, or the command is stopped.
    #[inline]
    pub fn run_tiny_stages(&mut self, turn: &mut Turn<'_>) -> Result<(), Error> {
        let Self { run, task } = self;
        task.span().in_scope(|| {
            while !task.node().is_asked_to_stop()
                && let Some(outcome) = run.run_if_tiny()
            {
                outcome?;
                if !turn.allows_stride() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Works on the current stage until the seat has nothing left, the turn is over, or the command is stopped.
    ///
    /// # Safety
    /// As for [`Run::work`].
    pub unsafe fn sit(
        &self,
        tiling: &Tiling,
        seat: &mut Seat,
        next_tile: NextTile<'_>,
        turn: &mut Turn<'_>,
    ) -> Result<Sitting, Error> {
        let node = self.task.node();
        let mut goes_on = || if node.is_asked_to_stop() { Err(node.stopped()) } else { Ok(turn.allows_stride()) };
        // SAFETY: the caller's promise is the same.
        self.task.span().in_scope(|| unsafe { self.run.work(tiling, seat, next_tile, &mut goes_on) })
    }
}

pub struct SharedStage {
    running: Running,
    tiling: Tiling,
    deck: Deck,
    failure: Mutex<Option<Error>>,
}

impl SharedStage {
    /// # Safety
    /// The tiling must be that of the run's current stage, and no seat may have a tile from `first_tile` on.
    pub unsafe fn new(running: Running, tiling: Tiling, first_tile: usize) -> Arc<Self> {
        let deck = Deck::new(first_tile..tiling.tiles, tiling.stretches);
        Arc::new(Self { running, tiling, deck, failure: Mutex::new(None) })
    }

    pub fn task(&self) -> &Task {
        &self.running.task
    }

    /// Works until no tile is left or one has failed, or else gives the seat back when the turn is over.
    ///
    /// A seat that is given must be of this stage.
    pub fn take_tiles(&self, seat: Option<Box<Seat>>, turn: &mut Turn<'_>) -> Option<Box<Seat>> {
        let mut seat = seat.map_or_else(|| Seat::new(&self.tiling, 0..0), |seat| *seat);
        let next = self.deck.hand();
        // SAFETY: the deck gives each tile once, and a paused seat travels only with its own stage.
        match unsafe { self.running.sit(&self.tiling, &mut seat, &next, turn) } {
            Ok(Sitting::Paused) => return Some(Box::new(seat)),
            Ok(Sitting::Ended) => {}
            Err(error) => {
                self.deck.withdraw();
                self.failure.lock().get_or_insert(error);
            }
        }
        None
    }

    pub fn into_running(self) -> (Running, Result<(), Error>) {
        let failure = self.failure.lock().take();
        (self.running, failure.map_or(Ok(()), Err))
    }
}
