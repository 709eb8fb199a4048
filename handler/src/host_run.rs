//! A command's stages on the host, in the form that a thread pool shares out.

use smallvec::SmallVec;
use windrow::__private::{Binding, in_kernel};

use crate::Error;
use crate::command::{Stage, Work};
use crate::error::catch;
use crate::host_task::HostMemory;
use crate::tiling::Tiling;

pub struct HostRun {
    work: Work,
    memory: HostMemory,
    stage: usize,
}

// SAFETY: threads that share a run use only its stages and accesses, which are `Sync`. The rest of an action is
// reached only by value.
unsafe impl Sync for HostRun {}

impl HostRun {
    /// Makes the buffers' host copies, which may take long.
    pub fn new(work: Work) -> Result<Self, Error> {
        match HostMemory::pin(&work.accesses) {
            Ok(memory) => Ok(Self { work, memory, stage: 0 }),
            Err(error) => Err(work.end(Err(error.clone())).err().unwrap_or(error)),
        }
    }

    /// How to cut the current stage, or `None` after the last.
    pub fn tiling(&self, threads: usize) -> Option<Tiling> {
        Some(match self.work.stages().get(self.stage)? {
            Stage::Kernel(job) => Tiling::of_kernel(&**job, threads),
            Stage::Zero(slot) => Tiling::of_bytes(self.work.accesses[*slot].bytes().len(), threads),
        })
    }

    /// Runs the tiles of the current stage that `next` gives.
    ///
    /// # Safety
    /// The tiling must be this stage's, and `next` must give each of its tiles at most once over all calls.
    pub unsafe fn work(&self, tiling: &Tiling, next: &dyn Fn() -> Option<usize>) -> Result<(), Error> {
        match &self.work.stages()[self.stage] {
            Stage::Kernel(job) => {
                let binding = |(slot, access): (usize, &crate::access::Access)| Binding {
                    start: self.memory.start(slot),
                    fresh: access.is_fresh_in(self.stage),
                };
                let bindings: SmallVec<[Binding; 16]> = self.work.accesses.iter().enumerate().map(binding).collect();
                // SAFETY: `memory` keeps the bindings alive, and the caller gives no tile twice.
                catch(|| in_kernel(|| unsafe { job.work(tiling, &bindings, next) }))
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

    /// Ends the current stage, all of whose tiles have run.
    pub fn advance(&mut self) -> Result<(), Error> {
        self.stage += 1;
        match &self.work.stages()[self.stage - 1] {
            Stage::Kernel(job) => catch(|| in_kernel(|| job.conclude())),
            Stage::Zero(_) => Ok(()),
        }
    }

    pub fn end(self, outcome: Result<(), Error>) -> Result<(), Error> {
        self.work.end(outcome)
    }
}
