//! Runs a command's stages on memory that the host can reach, with any number of threads to a stage.

use smallvec::SmallVec;
use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::panic::catch;
use windrow_dag::sync::Mutex;
use windrow_dag::work::{RunResults, Stage, Work};
use windrow_kernel::host::argument::Binding;
use windrow_kernel::lang::launch::{Prints, in_kernel};
use windrow_reduction::host::share::Share;

use crate::seat::{NextTile, Seat};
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

/// Why a thread has left its seat.
pub enum Sitting {
    Ended,
    Paused,
}

/// The state of one run of a command.
pub struct Run<M> {
    /// The ended shares of the current stage, merged. They point into the memory, and so are dropped before it.
    merged: Mutex<Option<Box<dyn Share>>>,
    results: RunResults,
    stage: usize,
    /// Those of the current stage.
    prints: Prints,
    /// Those of the current stage.
    bindings: SmallVec<[Binding; 4]>,
    /// The accesses that are fresh in the current stage or a later one, the latest first.
    fresh_slots: SmallVec<[usize; 2]>,
    work: Work,
    memory: M,
}

// SAFETY: the bindings point into the memory, which goes with them.
unsafe impl<M: Addresses + Send> Send for Run<M> {}
// SAFETY: `&self` reaches only the stages, the accesses, the bindings, the memory, the count and the mutex, which can all be shared.
unsafe impl<M: Addresses> Sync for Run<M> {}

impl<M: Addresses> Run<M> {
    /// # Safety
    /// The work must be that of a command that has begun, and the memory that of its accesses.
    pub unsafe fn new(work: Work, memory: M) -> Self {
        let accesses = &work.accesses;
        let bindings = (0..accesses.len()).map(|slot| Binding { start: memory.start(slot), fresh: false }).collect();
        let mut fresh_slots: SmallVec<[usize; 2]> = (0..accesses.len()).filter(|&slot| accesses[slot].fresh).collect();
        fresh_slots.sort_unstable_by_key(|&slot| std::cmp::Reverse(accesses[slot].first_use));
        let merged = Mutex::new(None);
        let mut run = Self {
            merged,
            results: RunResults::default(),
            stage: 0,
            prints: Prints::default(),
            bindings,
            fresh_slots,
            work,
            memory,
        };
        run.mark_fresh(true);
        run
    }

    /// Sets the flag of the bindings that are fresh in the current stage, and gives their number.
    fn mark_fresh(&mut self, fresh: bool) -> usize {
        let is_due = |slot: &&usize| self.work.accesses[**slot].is_fresh_in(self.stage);
        let mut count = 0;
        for &slot in self.fresh_slots.iter().rev().take_while(is_due) {
            self.bindings[slot].fresh = fresh;
            count += 1;
        }
        count
    }

    /// How to cut the current stage, or `None` after the last.
    pub fn tiling(&self, threads: usize) -> Option<Tiling> {
        Some(match self.work.stages.get(self.stage)? {
            Stage::Kernel(job) => Tiling::of_kernel(&**job, threads),
            Stage::Zero(slot) => Tiling::of_bytes(self.work.accesses[*slot].bytes().len(), threads),
        })
    }

    /// Runs a seat's tiles of the current stage, and those that `next_tile` gives. It asks `goes_on` before each stride.
    ///
    /// # Safety
    /// The tiling and the seat must be this stage's, and no tile may go to two seats.
    pub unsafe fn work(
        &self,
        tiling: &Tiling,
        seat: &mut Seat,
        next_tile: NextTile<'_>,
        goes_on: &mut dyn FnMut() -> Result<bool, Error>,
    ) -> Result<Sitting, Error> {
        let mut sit = || {
            while goes_on()? {
                let has_more = match &self.work.stages[self.stage] {
                    // SAFETY: the caller's promise is the same.
                    Stage::Kernel(job) => unsafe { self.run_stride(&**job, tiling, seat, next_tile) },
                    Stage::Zero(slot) => {
                        let bytes = seat.next_piece(tiling, next_tile);
                        // SAFETY: the command may write these bytes, no other tile has them, and zeros are valid.
                        bytes
                            .map(|bytes| unsafe {
                                self.memory.start(*slot).add(bytes.start).write_bytes(0, bytes.len())
                            })
                            .is_some()
                    }
                };
                if !has_more {
                    return Ok(Sitting::Ended);
                }
            }
            Ok(Sitting::Paused)
        };
        catch(|| in_kernel(&self.prints, &mut sit))?
    }

    /// Runs a stride, and takes in what the seat's share should not keep. Says whether there may be more.
    ///
    /// # Safety
    /// As for `work`.
    unsafe fn run_stride(&self, job: &dyn Job, tiling: &Tiling, seat: &mut Seat, next_tile: NextTile<'_>) -> bool {
        // SAFETY: the memory outlives the stage, and so its seats. The caller vouches for the tiles.
        let has_more = unsafe { seat.run_stride(job, tiling, &self.bindings, next_tile) };
        if let Some(mut share) = seat.share.take_if(|_| !has_more) {
            share.end();
            self.merge(share);
        } else if let Some(share) = seat.share.as_mut().filter(|share| share.is_crowded()) {
            let mut merged = self.merged.lock();
            let keeper = merged.get_or_insert_with(|| {
                // SAFETY: the memory outlives the share.
                let mut keeper = unsafe { job.new_share(tiling.capacity, &self.bindings) };
                keeper.end();
                keeper
            });
            share.shed(&mut **keeper);
        }
        has_more
    }

    /// Merging bins can take long, so it happens outside the lock.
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
            let results = catch(|| in_kernel(&self.prints, || share.conclude()))?;
            self.results.put(self.stage, results);
        }
        let used = self.mark_fresh(false);
        self.fresh_slots.truncate(self.fresh_slots.len() - used);
        self.stage += 1;
        self.prints = Prints::default();
        self.mark_fresh(true);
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
        let mut seat = Seat::new(&tiling, 0..tiling.tiles);
        // SAFETY: the tiling is this stage's, which has just become the current one, and the seat has all of it.
        outcome = unsafe { run.work(&tiling, &mut seat, &|| None, &mut || Ok(true)) }.and_then(|_| run.advance());
    }
    run.end(outcome)
}
