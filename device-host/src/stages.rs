//! Runs a command's stages on memory that the host can reach, with any number of threads to a stage.
//!
//! A stage is its kernel, and then each pass of its *sequels*. The pool takes each of those for a stage of its own.

use std::convert::Infallible;

use smallvec::SmallVec;
use windrow_algorithms::host::passes_of;
use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::panic::catch;
use windrow_dag::replay::course::Course;
use windrow_dag::stage::Stage;
use windrow_dag::sync::{Mutex, lock_eagerly};
use windrow_dag::work::{RunResults, Work};
use windrow_kernel::host::argument::Binding;
use windrow_kernel::host::body::{HostForm, Piece};
use windrow_kernel::lang::launch::{Prints, in_kernel};
use windrow_reduction::host::share::{Commons, Sequels, Setting, Share};

use crate::replay::Replaying;
use crate::seat::{NextTile, Seat};
use crate::tiling::{Tiling, is_one_piece};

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
    /// What is left of the current stage, with the running one last. They too point into the memory.
    sequels: Sequels,
    /// The tiles of the pass that is running, if one is.
    pass_tiles: usize,
    commons: Commons,
    results: RunResults,
    course: Course,
    replaying: Option<Box<Replaying>>,
    /// Those of the current stage.
    prints: Prints,
    /// Those of the current stage.
    bindings: SmallVec<[Binding; 4]>,
    /// The slots that are fresh in some stage, each after that stage's position, in order.
    fresh_slots: SmallVec<[(u32, u32); 2]>,
    threads: usize,
    work: Work,
    _memory: M,
}

// SAFETY: the bindings point into the memory, which goes with them.
unsafe impl<M: Addresses + Send> Send for Run<M> {}
// SAFETY: `&self` reaches only the stages, the accesses, the bindings, the memory, the count, the passes and the mutexes,
// which can all be shared.
unsafe impl<M: Addresses> Sync for Run<M> {}

impl<M: Addresses> Run<M> {
    /// # Safety
    /// The work must be that of a command that has begun, and the memory that of its accesses.
    pub unsafe fn new(work: Work, memory: M, threads: usize) -> Self {
        let slots = work.slots();
        let start_of = |(access, offset)| memory.start(access).wrapping_add(offset);
        let starts = (0..slots.len()).map(|slot| start_of(work.locate(slot)));
        // They are boxed, and so stay where they are.
        let settings = work.replay().map(|replay| std::ptr::from_ref(&replay.settings).cast_mut().cast());
        let bindings = starts.chain(settings).map(|start| Binding { start, fresh: false }).collect();
        let fresh = slots.iter().zip(0..).filter(|(access, _)| access.fresh);
        let mut fresh_slots: SmallVec<_> = fresh.filter_map(|(access, slot)| Some((access.first_use?, slot))).collect();
        fresh_slots.sort_unstable();
        let mut run = Self {
            merged: Mutex::new(None),
            sequels: Sequels::new(),
            pass_tiles: 0,
            commons: Commons::default(),
            results: RunResults::with_room(work.stages.len()),
            course: Course::default(),
            replaying: work.replay().map(|replay| Box::new(Replaying::new(replay, threads))),
            prints: Prints::default(),
            bindings,
            fresh_slots,
            threads,
            work,
            _memory: memory,
        };
        run.mark_fresh(true);
        run
    }

    /// Sets the flag of the bindings that are fresh in the current stage.
    fn mark_fresh(&mut self, fresh: bool) {
        let current = self.course.stage;
        let first = self.fresh_slots.partition_point(|&(stage, _)| (stage as usize) < current);
        for &(_, slot) in self.fresh_slots[first..].iter().take_while(|&&(stage, _)| stage as usize == current) {
            self.bindings[slot as usize].fresh = fresh;
        }
    }

    fn stage(&self) -> &Stage {
        &self.work.stages[self.course.stage]
    }

    /// How to cut the current kernel or pass, or `None` after the last.
    pub fn tiling(&self) -> Option<Tiling> {
        let Self { threads, course: Course { stage, .. }, .. } = *self;
        Some(match self.work.stages.get(stage)? {
            _ if !self.sequels.is_empty() => Tiling::of_pass(self.pass_tiles, threads),
            _ if let Some(planned) = self.replaying.as_ref().and_then(|replaying| replaying.tiling(stage)) => planned,
            Stage::Kernel(job) => Tiling::of_kernel(&**job, self.items_of(&**job), threads),
            // A routine is all sequel.
            Stage::Routine(_) | Stage::Head(_) | Stage::Tail(_) => Tiling::of_pass(0, threads),
            Stage::Zero(slot) => Tiling::of_bytes(self.work.slots()[*slot].bytes().len(), threads),
        })
    }

    /// How many of the current stage's items run.
    fn items_of(&self, job: &dyn Job) -> usize {
        let space = job.space();
        // SAFETY: a counter is one `usize`, which its stage only reads.
        space.counter.map_or_else(|| space.count(), |slot| unsafe { *self.bindings[slot as usize].start.cast() })
    }

    /// Runs and ends the current stage, if it is a kernel that takes less time than cutting it would.
    #[inline]
    pub fn run_if_tiny(&mut self) -> Option<Result<(), Error>> {
        let job = self.work.stages.get(self.course.stage)?.job().filter(|_| self.sequels.is_empty())?;
        let items = self.items_of(job);
        if !is_one_piece(job.program(), items) {
            return None;
        }
        let bindings = &self.bindings[..];
        let setting = Setting { capacity: items.next_power_of_two(), items, bindings, commons: &self.commons };
        let whole = Piece { first: 0, len: items, leaf: 0, folds: false, form: HostForm::Checked };
        // SAFETY: the memory outlives the share, which has room for the one piece, and no seat has any of the stage.
        let run = || unsafe {
            let mut share = job.new_share(setting);
            job.run(bindings, whole, &mut *share);
            share.flush(0..items, 0, false);
            share.end();
            share
        };
        let ended = catch(|| in_kernel(&self.prints, run)).map_err(|failure| job.explain(failure));
        Some(ended.and_then(|share| self.advance_with(Some(share))))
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
                // SAFETY: the caller's promise is the same.
                let has_more = unsafe { self.run_stride(tiling, seat, next_tile) };
                if !has_more {
                    return Ok(Sitting::Ended);
                }
            }
            Ok(Sitting::Paused)
        };
        let explain = |failure| match self.stage().job() {
            Some(job) => job.explain(failure),
            None => failure,
        };
        catch(|| in_kernel(&self.prints, &mut sit)).map_err(explain)?
    }

    /// Runs some of the current kernel or pass, and says whether there may be more.
    ///
    /// # Safety
    /// As for `work`.
    unsafe fn run_stride(&self, tiling: &Tiling, seat: &mut Seat, next_tile: NextTile<'_>) -> bool {
        let stage = self.stage();
        if let (Stage::Kernel(job), []) = (stage, &self.sequels[..]) {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.run_items(&**job, tiling, seat, next_tile) };
        }
        let Some(piece) = seat.next_piece(tiling, next_tile) else { return false };
        match (stage, self.sequels.last()) {
            // SAFETY: the piece is a tile of the current pass, which no other seat has.
            (_, Some(passes)) => unsafe { passes.run_tile(piece.start) },
            // SAFETY: the command may write these bytes, no other tile has them, and zeros are valid.
            (Stage::Zero(slot), _) => unsafe {
                self.bindings[*slot].start.add(piece.start).write_bytes(0, piece.len())
            },
            _ => unreachable!("a routine has no tiles before its first pass"),
        }
        true
    }

    /// Runs a stride of a kernel, and takes in what the seat's share should not keep. Says whether there may be more.
    ///
    /// # Safety
    /// As for `work`.
    unsafe fn run_items(&self, job: &dyn Job, tiling: &Tiling, seat: &mut Seat, next_tile: NextTile<'_>) -> bool {
        let items = self.items_of(job);
        let setting = Setting { capacity: tiling.capacity, items, bindings: &self.bindings, commons: &self.commons };
        // SAFETY: the memory outlives the stage, and so its seats. The caller vouches for the tiles.
        let has_more = unsafe { seat.run_stride(job, tiling, setting, next_tile) };
        if let Some(mut share) = seat.share.take_if(|_| !has_more) {
            share.end();
            self.merge(share);
        } else if let Some(share) = seat.share.as_mut().filter(|share| share.is_crowded()) {
            let mut merged = self.merged.lock();
            let keeper = merged.get_or_insert_with(|| {
                // SAFETY: the memory outlives the share.
                let mut keeper = unsafe { job.new_share(setting) };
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
            let mut merged = lock_eagerly(&self.merged);
            let Some(other) = merged.take() else { return *merged = Some(share) };
            drop(merged);
            share.absorb(other);
        }
    }

    /// Ends the current kernel or pass, all of whose tiles have run.
    pub fn advance(&mut self) -> Result<(), Error> {
        let merged = self.merged.lock().take();
        self.advance_with(merged)
    }

    #[inline]
    fn advance_with(&mut self, merged: Option<Box<dyn Share>>) -> Result<(), Error> {
        if let Some(share) = merged {
            let results = catch(|| in_kernel(&self.prints, || share.conclude(&mut self.sequels)))?;
            self.results.put(self.course.stage, results);
        } else if let (Stage::Routine(routine), []) = (self.stage(), &self.sequels[..]) {
            // SAFETY: the bindings are this command's, the memory outlives the sequels, and no stage has failed.
            self.sequels.push(catch(|| unsafe { passes_of(routine, &self.bindings) })?);
        }
        while let Some(passes) = self.sequels.last_mut() {
            // SAFETY: it has not begun, or its pass has just ended.
            if let Some(tiles) = catch(|| in_kernel(&self.prints, || unsafe { passes.next_pass() }))? {
                self.pass_tiles = tiles;
                return Ok(());
            }
            self.sequels.pop();
            self.commons = Commons::default();
        }
        self.mark_fresh(false);
        if let Some(replaying) = &mut self.replaying {
            replaying.end_stage(&self.work, self.course.stage);
        }
        // SAFETY: a flag is one `bool`, and no stage is running.
        let is_set = |slot: usize| Ok::<_, Infallible>(unsafe { *self.bindings[slot].start.cast() });
        let Ok(()) = self.course.advance(&self.work.stages, &mut self.results, is_set);
        self.prints = Prints::default();
        self.mark_fresh(true);
        Ok(())
    }

    /// Lets go of the work and its memory, and delivers the results if all went well.
    pub fn end(self, mut outcome: Result<(), Error>) -> Result<(), Error> {
        drop((self.merged, self.sequels, self.commons));
        if let Some((replaying, replay)) = self.replaying.zip(self.work.replay()) {
            replaying.end(replay);
            outcome = outcome.map_err(|failure| replay.script.blame(failure, self.course.stage, &self.course.rounds));
        }
        self.work.end(outcome.map(|()| self.results))
    }
}

/// Runs a whole command on this thread and ends it, for a back end whose memory the host can reach.
///
/// # Safety
/// The work must be that of a command that has begun, and the memory that of its accesses.
pub unsafe fn run_on_this_thread(work: Work, memory: impl Addresses) -> Result<(), Error> {
    // SAFETY: the caller's promise is the same.
    let mut run = unsafe { Run::new(work, memory, 1) };
    let mut outcome = Ok(());
    while let Some(tiling) = run.tiling().filter(|_| outcome.is_ok()) {
        let mut seat = Seat::new(&tiling, 0..tiling.tiles);
        // SAFETY: the tiling is this stage's, which has just become the current one, and the seat has all of it.
        outcome = unsafe { run.work(&tiling, &mut seat, &|| None, &mut || Ok(true)) }.and_then(|_| run.advance());
    }
    run.end(outcome)
}
