//! Decides where and when a ready command is launched: at once on the thread that readied it, if that cannot stall,
//! and otherwise on a worker that may compile, allocate and wait.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use rayon::ThreadPool;
use windrow_dag::device::DeviceId;
use windrow_dag::error::Error;
use windrow_dag::graph::node::Mark;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::access::Access;
use windrow_kernel::ir::Form;

use super::command::Command;
use super::gpu::Gpu;
use super::memory::Memory;
use crate::plan::record::MAX_GUARDS;
use crate::streams::{self, Refused, Streams};

/// The driver blocks a launch once about a thousand are queued.
const MAX_LOAD: usize = 256;
/// Growing the memory pool by more than this takes too long for a thread that may be an executor's.
const MAX_QUICK_BYTES: usize = 64 << 20;
/// The successors that such a thread launches before it leaves the rest to a worker.
const MAX_QUICK_LAUNCHES: usize = 8;
const PAUSE: Duration = Duration::from_micros(50);

thread_local! {
    /// While this thread announces a launch: the successors that have become ready, so that chains do not recurse.
    static READIED: RefCell<Option<(DeviceId, VecDeque<Task>)>> = const { RefCell::new(None) };
}

/// Whether the thread may block.
#[derive(Clone, Copy, PartialEq)]
enum Thread {
    Borrowed,
    Worker,
}

type Pending = streams::Pending<&'static Gpu>;

pub struct Scheduler {
    pub gpu: &'static Gpu,
    pub streams: Streams<&'static Gpu>,
    /// They compile, allocate and launch.
    pub workers: ThreadPool,
}

impl Scheduler {
    pub fn enqueue(&'static self, task: Task) {
        let task = READIED.with_borrow_mut(|readied| match readied {
            Some((device, readied)) if *device == self.gpu.context.id => {
                readied.push_back(task);
                None
            }
            _ => Some(task),
        });
        if let Some(pending) = task.and_then(Command::begin) {
            self.launch_chain(pending, Thread::Borrowed);
        }
    }

    fn launch_chain(&'static self, first: Pending, thread: Thread) {
        let _bound = self.gpu.context.bind();
        let mut first = Some(first);
        let mut readied = VecDeque::new();
        for launched in 0.. {
            let next = first.take().or_else(|| std::iter::from_fn(|| readied.pop_front()).find_map(Command::begin));
            let Some(pending) = next else { return };
            let is_first_on_worker = thread == Thread::Worker && launched == 0;
            let is_quick = (thread == Thread::Worker || launched < MAX_QUICK_LAUNCHES) && self.is_quick(&pending);
            if is_first_on_worker || is_quick {
                self.launch(pending, is_first_on_worker, &mut readied);
            } else {
                self.hand_to_worker(pending);
            }
        }
    }

    fn hand_to_worker(&'static self, pending: Pending) {
        self.workers.spawn_fifo(|| self.launch_chain(pending, Thread::Worker));
    }

    fn is_quick(&self, Pending { command, weight, .. }: &Pending) -> bool {
        let has_memory = |access: &Access| {
            access.storage.size() <= MAX_QUICK_BYTES || access.storage.existing_on_device(self.gpu.context.id).is_some()
        };
        !command.is_native()
            && command.guards.len() <= MAX_GUARDS
            && self.streams.load() + weight <= MAX_LOAD
            && command.work.kernels().all(|job| self.gpu.modules.ready(job.program(), Form::Checked).is_some())
            && command.work.accesses.iter().all(has_memory)
    }

    /// Does what can take long, before the stream is locked. It waits only for the device, which needs no host work.
    fn make_ready(&self, Pending { command, weight, .. }: &mut Pending) -> Result<(), Error> {
        let Gpu { context, modules, .. } = self.gpu;
        for job in command.work.kernels() {
            modules.load(context, job.program(), Form::Checked)?;
        }
        for access in &command.work.accesses {
            Memory::of(context, &access.storage, access.replaces_all(&command.work.accesses))?;
        }
        // Foreign code checks no guards, so it must not start before they are resolved.
        let most_guards = if command.is_native() { 0 } else { MAX_GUARDS };
        let was_full = self.streams.load() + *weight > MAX_LOAD;
        loop {
            command.guards.retain(|guard| guard.has_failed() != Some(false));
            let has_room = !was_full || self.streams.load() <= MAX_LOAD / 2;
            if command.is_doomed() || (command.guards.len() <= most_guards && has_room) {
                return Ok(());
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn launch(&'static self, mut pending: Pending, may_block: bool, readied: &mut VecDeque<Task>) {
        let ready = match self.streams.fault() {
            Some(fault) => Err(fault.clone()),
            None if may_block => self.make_ready(&mut pending),
            None => Ok(()),
        };
        if ready.is_err() || pending.command.is_doomed() {
            // Finishing readies successors, so it is done where it cannot recurse.
            return self.workers.spawn_fifo(|| {
                let _bound = self.gpu.context.bind();
                pending.command.abandon(ready);
            });
        }
        let node = pending.command.task.node().clone();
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
