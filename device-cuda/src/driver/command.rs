//! A command on its way through a stream: enqueued behind its predecessors, then retired.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;
use windrow_handler::__private::{self as handler, Action, Task, Work, catch};
use windrow_handler::Error;
use windrow_kernel::__private::in_kernel;
use windrow_kernel::ir::Spread;

use super::Gpu;
use super::api::cuMemcpyDtoHAsync_v2;
use super::context::{Clock, Event};
use super::guard::Guards;
use super::memory::{Lease, Memory, clear};
use super::native;
use super::scratch::Scratch;
use super::stage::{Receipt, Stage};
use super::stream::{End, Stream};

/// What successors know of a launched command.
pub struct Mark {
    pub stream: usize,
    /// Its position on that stream.
    pub sequence: u64,
    pub end: End,
    /// What a command that needs this one's output must check.
    pub guards: Guards,
    pub is_retired: AtomicBool,
}

pub struct Command {
    // The work is dropped before the task, whose node must not finish while its buffers are held.
    pub work: Work,
    pub task: Task,
    /// The launched predecessors.
    pub behind: SmallVec<[Arc<Mark>; 1]>,
    pub guards: Guards,
    receipts: SmallVec<[Receipt; 1]>,
    /// A download's staging memory, and the guards that say whether it got garbage.
    staged: Option<(Lease, Guards)>,
    start: Option<(Arc<Clock>, Event)>,
    /// What went wrong after part of it was enqueued.
    pub failure: Option<Error>,
}

impl Command {
    /// `None` if it was cancelled.
    pub fn begin(mut task: Task) -> Option<Self> {
        let (work, predecessors) = task.begin()?;
        let (mut behind, mut guards) = (SmallVec::new(), Guards::new());
        for (mark, carries_failure) in predecessors {
            let mark: Arc<Mark> = mark.downcast().expect("only this back end launches ahead of its commands");
            guards.extend(
                mark.guards.iter().filter(|guard| carries_failure && guard.has_failed() != Some(false)).cloned(),
            );
            behind.extend(Some(mark).filter(|mark| !mark.is_retired.load(Ordering::Acquire)));
        }
        guards.sort_unstable_by_key(|guard| guard.on_device.sequence);
        guards.dedup_by_key(|guard| guard.on_device.sequence);
        Some(Self { work, task, behind, guards, receipts: SmallVec::new(), staged: None, start: None, failure: None })
    }

    pub fn is_native(&self) -> bool {
        matches!(self.work.action, Action::Native(..))
    }

    /// Whether it takes the device only microseconds, so that commands before it can share its event.
    pub fn is_tiny(&self) -> bool {
        let [handler::Stage::Kernel(job)] = self.work.stages() else { return false };
        let (program, count) = (job.program(), job.space().count());
        let is_light = !program.has_loops && program.cost.saturating_mul(count) <= 1 << 20 && count <= 1 << 16;
        is_light
            && program.reductions.iter().all(|reduction| reduction.spread == Spread::Whole)
            && !self.task.is_profiled()
    }

    /// Its share of the driver's launch queue.
    pub fn weight(&self) -> usize {
        self.work.stages().len().max(1)
    }

    /// Enqueues every stage. The stream must be locked, and the kernels loaded.
    pub fn enqueue(&mut self, gpu: &'static Gpu, stream: &Stream) -> Result<(), Error> {
        let (context, accesses) = (gpu.context, &self.work.accesses);
        let mut addresses = SmallVec::<[u64; 8]>::new();
        for access in accesses {
            addresses.push(
                Memory::of(context, &access.storage, access.replaces_all(accesses))?.address_for(stream.raw)?
                    + access.bytes().start as u64,
            );
        }
        // The last on each other stream stands for all before it.
        self.behind.sort_unstable_by_key(|mark| (mark.stream, std::cmp::Reverse(mark.sequence)));
        self.behind.dedup_by_key(|mark| mark.stream);
        self.behind
            .iter()
            .filter(|mark| mark.stream != stream.position)
            .try_for_each(|mark| mark.end.wait().as_ref().map_err(Error::clone)?.precede(stream.raw))?;
        self.behind.clear();
        if self.task.is_profiled() {
            self.start = Some((context.clock(gpu.idle_stream)?, context.record(stream.raw, true)?));
        }

        for (position, stage) in self.work.stages().iter().enumerate() {
            match stage {
                // SAFETY: the command may write the access, which lies in its buffer.
                handler::Stage::Zero(slot) => unsafe {
                    clear(addresses[*slot], accesses[*slot].bytes().len(), stream.raw)?
                },
                handler::Stage::Kernel(job) => {
                    let (module, scratch) = (
                        gpu.modules.load(context, job.program())?,
                        Scratch::new(context, stream.raw, stream.workspace),
                    );
                    self.receipts.push(Receipt { checked: self.guards.clone(), ..Receipt::default() });
                    let receipt = self.receipts.last_mut().expect("it was just pushed");
                    Stage { gpu, stream: stream.raw, scratch, module, job: &**job, receipt }.launch(
                        position,
                        accesses,
                        &addresses,
                        &mut self.guards,
                    )?;
                }
            }
        }
        match &mut self.work.action {
            Action::Native(_, command) => native::run(command, stream.raw, &addresses),
            Action::Download => {
                let len = accesses[0].bytes().len();
                let (staging, _) = self.staged.insert((gpu.pinned.lease(len)?, self.guards.clone()));
                // SAFETY: both have `len` bytes, and the command keeps them until the stream is past it.
                unsafe { cuMemcpyDtoHAsync_v2(staging.start(), addresses[0], len, stream.raw.0) }
                    .check("copying a buffer")
            }
            _ => Ok(()),
        }
    }

    /// Finishes a command that never reached a stream.
    pub fn abandon(self, outcome: Result<(), Error>) {
        let Self { work, task, .. } = self;
        drop(catch(|| drop(work)));
        task.finish(outcome, None);
    }

    /// Finishes a command that the device is done with, or can never be done with after `fault`.
    pub fn retire(mut self, mark: &Mark, fault: Option<&Error>) {
        let mut outcome = fault.cloned().or(self.failure.take()).map_or(Ok(true), Err);
        for (job, receipt) in self.work.kernels().zip(&self.receipts) {
            outcome = match outcome {
                Ok(true) => receipt.has_run(job.program()),
                other => other,
            };
            match outcome {
                Ok(true) => outcome = catch(|| in_kernel(|| receipt.deliver(job))).map(|()| true),
                _ => receipt.guard.iter().for_each(|guard| guard.give_up()),
            }
        }
        if let (Ok(true), Some((staging, guards))) = (&outcome, &self.staged) {
            outcome = if guards.iter().any(|guard| guard.was_raised()) {
                Ok(false)
            } else {
                // SAFETY: the bytes have arrived, from a writer that succeeded.
                unsafe { self.work.accesses[0].store_on_host(staging.start()) }.map(|()| true)
            };
        }
        let times = self.start.as_ref().and_then(|(clock, start)| {
            let started = clock.host + start.since(&clock.device)?;
            Some((started, started + mark.end.get()?.as_ref().ok()?.since(start)?))
        });
        mark.is_retired.store(true, Ordering::Release);
        if let Ok(false) = outcome {
            // It was skipped, and gets its predecessor's error from the DAG.
            return self.abandon(Ok(()));
        }
        self.task.finish(self.work.end(outcome.map(drop)), times);
    }
}
