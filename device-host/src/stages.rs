//! Runs a command's stages on memory that the host can reach, with any number of threads to a stage.

use std::cell::Cell;

use smallvec::SmallVec;
use windrow_dag::error::Error;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::panic::catch;
use windrow_dag::sync::Mutex;
use windrow_dag::work::{RunResults, Stage, Work};
use windrow_kernel::host::argument::Binding;
use windrow_kernel::lang::fault::in_kernel;
use windrow_reduction::host::share::Share;

use crate::share::run_tiles;
use crate::tiling::Tiling;

/// Where a command's accesses lie.
///
/// # Safety
/// While it lives, `start` must give valid elements for the whole of each access.
pub unsafe trait Addresses: Sync {
    /// The first byte of the access at this position.
    fn start(&self, slot: usize) -> *mut u8;
}

// SAFETY: it keeps the block of each access alive.
unsafe impl Addresses for HostMemory {
    fn start(&self, slot: usize) -> *mut u8 {
        HostMemory::start(self, slot)
    }
}

/// The state of one run of a command.
pub struct Run<M> {
    /// The ended shares of the current stage, merged. They point into the memory, and so are dropped before it.
    merged: Mutex<Option<Box<dyn Share>>>,
    results: RunResults,
    stage: usize,
    work: Work,
    memory: M,
}

// SAFETY: `&self` reaches only the stages, the accesses, the memory and the mutex, which are all `Sync`.
unsafe impl<M: Addresses> Sync for Run<M> {}

impl<M: Addresses> Run<M> {
    /// # Safety
    /// The work must be that of a command that has begun, and the memory that of its accesses.
    pub unsafe fn new(work: Work, memory: M) -> Self {
        Self { merged: Mutex::new(None), results: RunResults::default(), stage: 0, work, memory }
    }

    /// How to cut the current stage, or `None` after the last.
    pub fn tiling(&self, threads: usize) -> Option<Tiling> {
        Some(match self.work.stages.get(self.stage)? {
            Stage::Kernel(job) => Tiling::of_kernel(&**job, threads),
            Stage::Zero(slot) => Tiling::of_bytes(self.work.accesses[*slot].bytes().len(), threads),
        })
    }

    /// Runs the tiles of the current stage that `next` gives.
    ///
    /// # Safety
    /// The tiling must be this stage's, and `next` must give each of its tiles at most once over all calls.
    pub unsafe fn work(&self, tiling: &Tiling, next: &dyn Fn() -> Option<usize>) -> Result<(), Error> {
        match &self.work.stages[self.stage] {
            Stage::Kernel(job) => {
                let mut bindings = SmallVec::<[Binding; 16]>::new();
                for (slot, access) in self.work.accesses.iter().enumerate() {
                    bindings.push(Binding { start: self.memory.start(slot), fresh: access.is_fresh_in(self.stage) });
                }
                // SAFETY: the memory outlives the share, and the caller gives no tile twice.
                catch(|| in_kernel(|| self.merge(unsafe { run_tiles(&**job, tiling, &bindings, next) })))
            }
            Stage::Zero(slot) => {
                while let Some(tile) = next() {
                    // SAFETY: the command may write these bytes, no other tile has them, and zeros are valid elements.
                    tiling.for_each_piece(tile, |piece| unsafe {
                        self.memory.start(*slot).add(piece.first).write_bytes(0, piece.len)
                    });
                }
                Ok(())
            }
        }
    }

    /// Runs every tile of the current stage on this thread.
    ///
    /// # Safety
    /// The tiling must be this stage's, and none of its tiles may have run.
    pub unsafe fn work_alone(&mut self, tiling: &Tiling) -> Result<(), Error> {
        let taken = Cell::new(0);
        let next = || Some(taken.replace(taken.get() + 1)).filter(|&tile| tile < tiling.tiles);
        // SAFETY: the counter gives each tile once, and the caller vouches for the rest.
        unsafe { self.work(tiling, &next) }
    }

    /// Merging may call a user's operator, so it happens outside the lock.
    fn merge(&self, mut share: Box<dyn Share>) {
        loop {
            let mut merged = self.merged.lock();
            let Some(other) = merged.take() else { return *merged = Some(share) };
            drop(merged);
            share.absorb(other);
        }
    }

    /// Ends the current stage, all of whose tiles have run.
    pub fn advance(&mut self) -> Result<(), Error> {
        let merged = self.merged.lock().take();
        if let Some(share) = merged {
            let results = catch(|| in_kernel(|| share.conclude()))?;
            self.results.put(self.stage, results);
        }
        self.stage += 1;
        Ok(())
    }

    /// Lets go of the work and its memory, and delivers the results if all went well.
    pub fn end(self, outcome: Result<(), Error>) -> Result<(), Error> {
        drop(self.merged);
        self.work.end(outcome.map(|()| self.results))
    }
}

/// Runs a whole command on this thread and ends it, for a back end whose memory the host can reach.
///
/// # Safety
/// The work must be that of a command that has begun, and the memory that of its accesses.
pub unsafe fn run_on_this_thread(work: Work, memory: impl Addresses) -> Result<(), Error> {
    // SAFETY: the caller's promise is the same.
    let mut run = unsafe { Run::new(work, memory) };
    let mut outcome = Ok(());
    while let Some(tiling) = run.tiling(1).filter(|_| outcome.is_ok()) {
        // SAFETY: the tiling is this stage's, which has just become the current one.
        outcome = unsafe { run.work_alone(&tiling) }.and_then(|()| run.advance());
    }
    run.end(outcome)
}
