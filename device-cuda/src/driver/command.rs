//! A command on its way through a stream: enqueued behind its predecessors, then retired.

use std::sync::Arc;
use std::time::Instant;

use smallvec::SmallVec;
use windrow_dag::error::{Error, ErrorKind};
use windrow_dag::graph::task::Task;
use windrow_dag::panic::discard;
use windrow_dag::work::{Action, RunResults, Work};
use windrow_kernel::ir::Cost;

use super::api::{CUdeviceptr, cuMemcpyDtoHAsync_v2, rebind};
use super::context::{Clock, Event};
use super::gpu::Gpu;
use super::graphs::Graphs;
use super::guard::{Guard, Guards};
use super::launcher::Launcher;
use super::memory::Memory;
use super::native;
use super::on_stream::{OnStream, Receipts};
use super::pinned::Lease;
use super::receipt::Receipt;
use super::replay::planned::Replaying;
use super::stream::{End, Stream};
use crate::streams::{Class, Driver, Mark, Passed, Pending};
use windrow_device_gpu::Dialect;
use windrow_device_gpu::admission::Ticket;
use windrow_device_gpu::plan::parts::{Part, is_brief, may_run_long, parts_of};
use windrow_device_gpu::plan::record::MAX_GUARDS;

/// A queue with this many launches in flight has a backlog of its own, which must not go before that of others.
const EXPRESS_LOAD: usize = 16;

/// The state of one run of a command.
pub(crate) struct Command {
    // The work is dropped before the task, whose node must not finish while its buffers are held.
    pub work: Work,
    pub task: Task,
    /// What it must check before it uses its predecessors' output.
    pub guards: Guards,
    /// A replay has none of its own.
    pub parts: SmallVec<[Part; 1]>,
    pub replaying: Option<Box<Replaying>>,
    receipts: Receipts,
    /// A download's staging memory, and the guards that say whether it got garbage.
    staged: Option<(Lease, Guards)>,
    start: Option<(Arc<Clock>, Event)>,
    _ticket: Ticket<Task>,
}

fn class_of(work: &Work, replaying: Option<&Replaying>, ticket: &Ticket<Task>) -> Class {
    if matches!(work.action, Action::Native(_)) {
        // Nothing is known of it.
        Class::Brief
    } else if !replaying.map_or_else(|| is_brief(work), Replaying::is_brief) {
        Class::Large
    } else if ticket.other_load > 0 && ticket.own_load + work.stages.len() <= EXPRESS_LOAD {
        Class::Express
    } else {
        Class::Brief
    }
}

impl Command {
    /// `None` if it was cancelled.
    pub fn begin(gpu: &Gpu, mut task: Task, ticket: Ticket<Task>) -> Option<Pending<&'static Gpu>> {
        let (work, predecessors) = task.begin()?;
        let mut behind = SmallVec::new();
        let mut guards = Guards::new();
        for (mark, carries_failure) in predecessors {
            let mark: Arc<Mark<&'static Gpu>> =
                mark.downcast().expect("only this back end launches ahead of its commands");
            if carries_failure {
                guards.extend(mark.note.iter().filter(|guard| guard.has_failed() != Some(false)).cloned());
            }
            behind.push(mark);
        }
        guards.sort_unstable_by_key(|guard| guard.on_device.sequence);
        guards.dedup_by_key(|guard| guard.on_device.sequence);
        let replaying = Replaying::of(gpu, &work);
        let only_kernel = work.only_kernel().filter(|_| replaying.is_none());
        Some(Pending {
            behind,
            queue: task.queue(),
            class: class_of(&work, replaying.as_deref(), &ticket),
            is_tiny: only_kernel.is_some_and(|job| Cost::of(job.program()).is_tiny(job.space().count())),
            is_timed: task.is_profiled(),
            command: Self {
                parts: if replaying.is_some() { SmallVec::new() } else { parts_of(&work, Dialect::Cuda) },
                replaying,
                work,
                task,
                guards,
                receipts: SmallVec::new(),
                staged: None,
                start: None,
                _ticket: ticket,
            },
        })
    }

    pub fn is_native(&self) -> bool {
        matches!(self.work.action, Action::Native(_))
    }

    /// Whether a predecessor whose output it needs is known to have failed.
    pub fn is_doomed(&self) -> bool {
        self.guards.iter().any(|guard| guard.has_failed() == Some(true))
    }

    /// A guard that must be resolved before the command can be launched, since it cannot check them all itself.
    pub fn guard_to_await(&mut self) -> Option<Arc<Guard>> {
        self.guards.retain(|guard| guard.has_failed() != Some(false));
        // Foreign code checks none.
        let checked = if self.is_native() { 0 } else { MAX_GUARDS };
        self.guards.iter().nth_back(checked).cloned()
    }

    /// Finishes a command that never reached a stream, or that was skipped.
    pub fn abandon(self, outcome: Result<(), Error>) {
        discard(self.work);
        self.task.finish(outcome, None);
    }

    fn addresses(&self, gpu: &'static Gpu, stream: &Stream) -> Result<SmallVec<[CUdeviceptr; 8]>, Error> {
        let accesses = &self.work.accesses;
        let mut addresses = SmallVec::new();
        for access in accesses {
            let memory = Memory::of(gpu.context, &access.storage, access.replaces_all)?;
            addresses.push(memory.address_for(|| stream.raw())? + access.bytes().start as u64);
        }
        Ok(addresses)
    }

    /// # Safety
    /// The command must be kept until the stream is past it, even after an error, and nothing else enqueued meanwhile.
    unsafe fn enqueue(&mut self, gpu: &'static Gpu, stream: &'static Stream, may_wait: bool) -> Result<(), Error> {
        let addresses = self.addresses(gpu, stream)?;
        if self.task.is_profiled() {
            self.start = Some((gpu.context.clock(gpu.idle_stream)?, gpu.context.record(stream.raw(), true)?));
        }
        let Self { work, task, guards, receipts, .. } = self;
        let mut venue = OnStream::new(gpu, stream, guards, receipts);
        if let Some(replaying) = &mut self.replaying {
            // SAFETY: all are this command's, which the scheduler has made ready, and which the caller keeps.
            return unsafe { replaying.enqueue(work, task.node(), &addresses, &mut venue) };
        }
        venue.stop = may_run_long(work).then(|| gpu.stop_words.watch(task.node()));
        venue.joins_convoy = may_wait && !matches!(gpu.graphs, Graphs::Unused);
        let launcher = Launcher { gpu, work, addresses: &addresses, parameters: 0 };
        for part in &self.parts {
            // SAFETY: the addresses and the parts are this work's. The command keeps its accesses and the receipts, and
            // the caller keeps the command.
            unsafe { launcher.enqueue(part, &mut venue)? };
        }
        drop(venue);
        let accesses = &self.work.accesses;
        match &mut self.work.action {
            Action::Native(command) => native::run(&mut **command, gpu.context, stream, &addresses),
            Action::Download => {
                let len = accesses[0].bytes().len();
                let (staging, _) = self.staged.insert((gpu.pinned.lease(len)?, self.guards.clone()));
                // SAFETY: both have `len` bytes, and the command keeps them.
                unsafe { cuMemcpyDtoHAsync_v2(staging.start(), addresses[0], len, stream.raw().0) }
                    .check("copying a buffer")
            }
            _ => Ok(()),
        }
    }

    /// Takes what the device left, or gives `None` if the command was skipped.
    fn collect(&mut self, passed: &Passed<'_, End>) -> Result<Option<RunResults>, Error> {
        passed.event().failure.clone().map_or(Ok(()), Err)?;
        if let Some(replaying) = &mut self.replaying {
            // SAFETY: the whole command has run.
            return unsafe { replaying.collect(&self.work, &self.receipts) };
        }
        let mut results = RunResults::default();
        for receipt in &self.receipts {
            let job = self.work.stages[receipt.stage].job();
            // SAFETY: the whole command has run.
            if !unsafe { receipt.has_run(job)? } {
                return Ok(None);
            }
            if let Some(job) = job {
                // SAFETY: the receipt is this job's, which has run.
                results.put(receipt.stage, unsafe { receipt.redeem(job)? });
            }
        }
        if let Some((staging, guards)) = &self.staged {
            // SAFETY: the guards are those of predecessors, which have run too.
            if guards.iter().any(|guard| unsafe { guard.was_raised() }) {
                return Ok(None);
            }
            // SAFETY: the bytes have arrived, from a writer that succeeded.
            unsafe { self.work.accesses[0].store_on_host(staging.start())? };
        }
        Ok(Some(results))
    }

    /// Its start and its end by the device's clock, if it is profiled.
    fn times(&self, passed: &Passed<'_, End>) -> Option<(Instant, Instant)> {
        let (clock, start) = self.start.as_ref()?;
        let started = clock.host + start.since(&clock.device)?;
        Some((started, started + passed.event().event.since(start)?))
    }

    fn retire(mut self, end: Result<Passed<'_, End>, Error>) {
        let times = end.as_ref().ok().and_then(|passed| self.times(passed));
        let collected = end.and_then(|passed| self.collect(&passed));
        let as_asked =
            |error: Error| if error.kind() == ErrorKind::Cancelled { self.task.node().stopped() } else { error };
        let outcome = collected.map_err(as_asked).transpose();
        // Those that were not resolved above must not hold up the commands that wait for them.
        self.receipts.iter().for_each(Receipt::give_up);
        match outcome {
            Some(outcome) => self.task.finish(self.work.end(outcome), times),
            // It gets its predecessor's error from the DAG.
            None => self.abandon(Ok(())),
        }
    }
}

impl Driver for &'static Gpu {
    type Event = End;
    type Command = Command;
    /// What a command that needs this one's output must check.
    type Note = Guards;

    fn name(&self) -> &str {
        &self.context.name
    }

    unsafe fn enqueue(&self, stream: usize, command: &mut Command, may_wait: bool) -> Result<Guards, Error> {
        let span = command.task.span().clone();
        // SAFETY: the caller's promise is the same.
        span.in_scope(|| unsafe { command.enqueue(self, &self.streams[stream], may_wait) })?;
        Ok(std::mem::take(&mut command.guards))
    }

    fn record(&self, stream: usize, timed: bool) -> Result<End, Error> {
        self.streams[stream].end(self.context, timed)
    }

    fn hold_back(&self, stream: usize, until: &End) -> Result<(), Error> {
        until.event.precede(self.streams[stream].raw())
    }

    fn has_passed(&self, end: &End) -> Result<bool, Error> {
        end.event.has_passed()
    }

    fn retire(&self, command: Command, end: Result<Passed<'_, End>, Error>) {
        let is_native = command.is_native();
        command.retire(end);
        // What its closure captured has just been dropped.
        if is_native {
            rebind(self.context.raw);
        }
    }
}
