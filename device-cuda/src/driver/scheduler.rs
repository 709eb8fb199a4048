//! Decides where and when a ready command is launched: at once on the thread that readied it, if that cannot stall,
//! and otherwise on a worker that may compile and allocate. No thread waits for the device: a command that must is kept
//! by its queue's line or by a guard, and is handed to a worker when its time has come.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use rayon::ThreadPool;
use windrow_dag::device::{DeviceId, QueueId};
use windrow_dag::error::Error;
use windrow_dag::graph::node::Mark;
use windrow_dag::graph::task::Task;

use super::command::Command;
use super::gpu::Gpu;
use super::memory::Memory;
use super::stock::has_in_stock;
use crate::plan::code::Code;
use crate::streams::{self, ORDINARY_STREAMS, Refused, Streams};
use windrow_device_gpu::admission::{Admission, Limits};
use windrow_device_gpu::plan::record::MAX_GUARDS;

/// In launches. The driver blocks one once about a thousand are queued.
const LIMITS: Limits = Limits { queue: 256, total: 768 };
/// The successors that a borrowed thread launches before it leaves the rest to a worker.
const MAX_QUICK_LAUNCHES: usize = 8;
/// The most stages that it launches for one command.
const MAX_QUICK_STAGES: usize = 64;
/// After so many tiny commands in a row, a worker launches them while the borrowed thread goes on to record more.
const MAX_QUICK_FLOOD: usize = 256;

thread_local! {
    /// While this thread announces a launch: the successors that have become ready, so that chains do not recurse.
    static READIED: RefCell<Option<(DeviceId, VecDeque<Task>)>> = const { RefCell::new(None) };
}

/// Whose thread it is, and so what it may do.
#[derive(Clone, Copy, PartialEq)]
enum Thread {
    /// Anyone's. It launches a few commands that are quick.
    Borrowed,
    /// A worker that empties a line. It launches any number of those.
    Feeder,
    /// The same, but it takes as long as the first command needs.
    Worker,
}

type Pending = streams::Pending<&'static Gpu>;

pub struct Scheduler {
    pub gpu: &'static Gpu,
    pub streams: Streams<&'static Gpu>,
    admission: OnceLock<Arc<Admission<Task>>>,
    /// They compile, allocate and launch.
    workers: ThreadPool,
}

impl Scheduler {
    pub fn new(gpu: &'static Gpu, workers: ThreadPool) -> &'static Self {
        let streams = Streams::new(gpu, ORDINARY_STREAMS, gpu.streams.len() - ORDINARY_STREAMS);
        Box::leak(Box::new(Self { gpu, streams, admission: OnceLock::new(), workers }))
    }

    fn admission(&'static self) -> &'static Arc<Admission<Task>> {
        self.admission
            .get_or_init(|| Admission::new(LIMITS, move |queue| self.workers.spawn_fifo(move || self.feed(queue))))
    }

    pub fn enqueue(&'static self, task: Task) {
        let task = READIED.with_borrow_mut(|readied| match readied {
            Some((device, readied)) if *device == self.gpu.context.id => {
                readied.push_back(task);
                None
            }
            _ => Some(task),
        });
        if let Some(pending) = task.and_then(|task| self.admit(task)) {
            self.launch_chain(pending, Thread::Borrowed);
        }
    }

    /// `None` if the command waits in line, or was cancelled.
    fn admit(&'static self, task: Task) -> Option<Pending> {
        let (task, ticket) = self.admission().admit(task.queue(), task.stage_count().max(1), task)?;
        Command::begin(self.gpu, task, ticket)
    }

    fn feed(&'static self, queue: QueueId) {
        let _bound = self.gpu.context.bind();
        while let Some((task, ticket)) = self.admission().next(queue) {
            if let Some(pending) = Command::begin(self.gpu, task, ticket) {
                self.launch_chain(pending, Thread::Feeder);
            }
        }
    }

    fn launch_chain(&'static self, first: Pending, thread: Thread) {
        let _bound = self.gpu.context.bind();
        let mut first = Some(first);
        let mut readied = VecDeque::new();
        for launched in 0.. {
            let next =
                first.take().or_else(|| std::iter::from_fn(|| readied.pop_front()).find_map(|task| self.admit(task)));
            let Some(pending) = next else { return };
            let may_block = thread == Thread::Worker && launched == 0;
            let is_short = launched < MAX_QUICK_LAUNCHES
                && pending.command.task.stage_count() <= MAX_QUICK_STAGES
                && self.streams.flood_before(&pending) < MAX_QUICK_FLOOD;
            if may_block || ((thread != Thread::Borrowed || is_short) && self.is_quick(&pending.command)) {
                self.launch(pending, may_block, &mut readied);
            } else {
                self.hand_to_worker(pending);
            }
        }
    }

    fn hand_to_worker(&'static self, pending: Pending) {
        self.workers.spawn_fifo(|| self.launch_chain(pending, Thread::Worker));
    }

    fn is_quick(&self, command: &Command) -> bool {
        !command.is_native()
            && command.guards.len() <= MAX_GUARDS
            && (!command.task.is_profiled() || self.gpu.context.has_clock())
            && has_in_stock(self.gpu, command)
    }

    /// Does what can take long, before the stream is locked.
    fn make_ready(&self, command: &Command) -> Result<(), Error> {
        let Gpu { context, modules, .. } = self.gpu;
        if let Some(replaying) = &command.replaying {
            // SAFETY: it was made of this work.
            unsafe { replaying.make_ready(self.gpu, &command.work)? };
        }
        for code in command.parts.iter().filter_map(|part| Code::of_part(part, &command.work)) {
            modules.prepare(context, &code)?;
        }
        command
            .work
            .accesses
            .iter()
            .try_for_each(|access| Memory::of(context, &access.storage, access.replaces_all).map(drop))
    }

    fn launch(&'static self, mut pending: Pending, may_block: bool, readied: &mut VecDeque<Task>) {
        let node = pending.command.task.node().clone();
        let ready = match self.streams.fault() {
            Some(fault) => Err(fault.clone()),
            None if node.is_asked_to_stop() => Err(node.stopped()),
            None if may_block => self.make_ready(&pending.command),
            None => Ok(()),
        };
        if ready.is_err() || pending.command.is_doomed() {
            // Finishing readies successors, so it is done where it cannot recurse.
            return self.workers.spawn_fifo(|| {
                let _bound = self.gpu.context.bind();
                pending.command.abandon(ready);
            });
        }
        if may_block && let Some(guard) = pending.command.guard_to_await() {
            return guard.when_resolved(Box::new(|| self.hand_to_worker(pending)));
        }
        match self.streams.launch(pending, may_block) {
            Ok(mark) => {
                let outer = READIED.replace(Some((self.gpu.context.id, std::mem::take(readied))));
                node.announce_launch(&(mark as Mark));
                *readied = READIED.replace(outer).map(|(_, readied)| readied).unwrap_or_default();
            }
            Err(Refused::Busy(pending)) => self.hand_to_worker(pending),
            Err(Refused::Failed) => {}
        }
    }
}
