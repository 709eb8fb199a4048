//! Decides where and when a ready command is launched: at once on the thread that readied it, if that cannot stall,
//! and otherwise on a worker that may compile, allocate and wait.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use windrow_handler::__private::{self as handler, Task};
use windrow_handler::Error;

use super::Gpu;
use super::command::{Command, Mark};
use super::memory::Memory;
use super::parameters::MAX_GUARDS;
use super::stream::Stream;

/// The driver blocks a launch once about a thousand are queued.
const MAX_LOAD: usize = 256;
/// Growing the memory pool by more than this takes too long for a thread that may be an executor's.
const MAX_QUICK_BYTES: usize = 64 << 20;
/// The successors that such a thread launches before it leaves the rest to a worker.
const MAX_QUICK_LAUNCHES: usize = 8;
const PAUSE: Duration = Duration::from_micros(50);

thread_local! {
    /// While this thread announces a launch: the successors that have become ready, so that chains do not recurse.
    static READIED: RefCell<Option<(usize, VecDeque<Task>)>> = const { RefCell::new(None) };
}

/// Whether the thread may block.
#[derive(Clone, Copy, PartialEq)]
enum Thread {
    Borrowed,
    Worker,
}

impl Gpu {
    pub(super) fn enqueue(&'static self, task: Task) {
        let task = READIED.with_borrow_mut(|readied| match readied {
            Some((ordinal, readied)) if *ordinal == self.context.ordinal => {
                readied.push_back(task);
                None
            }
            _ => Some(task),
        });
        if let Some(command) = task.and_then(Command::begin) {
            self.launch_chain(command, Thread::Borrowed);
        }
    }

    fn launch_chain(&'static self, first: Command, thread: Thread) {
        let _bound = self.context.bind();
        let (mut next, mut readied) = (Some(first), VecDeque::new());
        for launched in 0.. {
            let Some(command) =
                next.take().or_else(|| std::iter::from_fn(|| readied.pop_front()).find_map(Command::begin))
            else {
                return;
            };
            let is_first_on_worker = thread == Thread::Worker && launched == 0;
            let is_quick = (thread == Thread::Worker || launched < MAX_QUICK_LAUNCHES) && self.is_quick(&command);
            if is_first_on_worker || is_quick {
                self.launch(command, is_first_on_worker, &mut readied);
            } else {
                self.hand_to_worker(command);
            }
        }
    }

    fn hand_to_worker(&'static self, command: Command) {
        self.workers.spawn_fifo(|| self.launch_chain(command, Thread::Worker));
    }

    fn is_quick(&self, command: &Command) -> bool {
        let has_memory = |access: &handler::Access| {
            access.storage.size() <= MAX_QUICK_BYTES
                || access.storage.existing_on_device(self.context.ordinal).is_some()
        };
        !command.is_native()
            && command.guards.len() <= MAX_GUARDS
            && self.load.load(Relaxed) + command.weight() <= MAX_LOAD
            && command.work.kernels().all(|job| self.modules.ready(job.program()).is_some())
            && command.work.accesses.iter().all(has_memory)
    }

    /// Does what can take long, before the stream is locked. It waits only for the device, which needs no host work.
    fn make_ready(&'static self, command: &mut Command) -> Result<(), Error> {
        let accesses = &command.work.accesses;
        command.work.kernels().try_for_each(|job| self.modules.load(self.context, job.program()).map(drop))?;
        accesses.iter().try_for_each(|access| {
            Memory::of(self.context, &access.storage, access.replaces_all(accesses)).map(drop)
        })?;
        // Foreign code checks no guards, so it must not start before they are resolved.
        let (most_guards, is_full) =
            (if command.is_native() { 0 } else { MAX_GUARDS }, self.load.load(Relaxed) + command.weight() > MAX_LOAD);
        loop {
            command.guards.retain(|guard| guard.has_failed() != Some(false));
            let is_doomed = command.guards.iter().any(|guard| guard.has_failed() == Some(true));
            if is_doomed
                || (command.guards.len() <= most_guards && (!is_full || self.load.load(Relaxed) <= MAX_LOAD / 2))
            {
                return Ok(());
            }
            std::thread::sleep(PAUSE);
        }
    }

    /// Behind a predecessor that is last on its stream, which needs no event; else where the least is queued.
    fn choose_stream(&'static self, command: &Command) -> &'static Stream {
        let continued =
            command.behind.iter().find(|mark| self.streams[mark.stream].last_sequence.load(Relaxed) == mark.sequence);
        let free =
            self.streams.iter().min_by_key(|stream| stream.len.load(Relaxed) + usize::from(stream.batch.is_locked()));
        continued.map(|mark| &self.streams[mark.stream]).or(free).expect("there are streams")
    }

    fn launch(&'static self, mut command: Command, may_block: bool, readied: &mut VecDeque<Task>) {
        let ready = match self.fault.get() {
            Some(fault) => Err(fault.clone()),
            None if may_block => self.make_ready(&mut command),
            None => Ok(()),
        };
        if ready.is_err() || command.guards.iter().any(|guard| guard.has_failed() == Some(true)) {
            // Finishing readies successors, so it is done where it cannot recurse.
            return self.workers.spawn_fifo(|| command.abandon(ready));
        }
        let stream = self.choose_stream(&command);
        let lock = |stream: &'static Stream| {
            if may_block { Some(stream.batch.lock()) } else { stream.batch.try_lock_for(PAUSE) }
        };
        // Predecessors on other streams need an event to wait for. No two streams are ever locked at once.
        let mut elsewhere = command.behind.iter().filter(|mark| mark.stream != stream.position).peekable();
        let shares_event = elsewhere.peek().is_none() && command.is_tiny();
        let has_events = elsewhere.filter(|mark| mark.end.get().is_none()).all(|mark| {
            let other = &self.streams[mark.stream];
            lock(other).map(|mut batch| self.seal(other, &mut batch, false)).is_some()
        });
        let Some(mut batch) = has_events.then(|| lock(stream)).flatten() else { return self.hand_to_worker(command) };
        if !shares_event {
            self.seal(stream, &mut batch, false);
        }
        let span = command.task.span().clone();
        command.failure = span.in_scope(|| command.enqueue(self, stream)).err();
        let end = batch.join();
        if !shares_event || batch.is_full() {
            self.seal(stream, &mut batch, command.task.is_profiled());
        }
        let (sequence, guards) = (stream.last_sequence.fetch_add(1, Relaxed) + 1, std::mem::take(&mut command.guards));
        let mark = Arc::new(Mark { stream: stream.position, sequence, end, guards, is_retired: false.into() });
        let announced = command.failure.is_none().then(|| command.task.node().clone());
        self.track(stream, mark.clone(), command);
        drop(batch);

        if let Some(node) = announced {
            let outer = READIED.replace(Some((self.context.ordinal, std::mem::take(readied))));
            Task::announce_launch(&node, &(mark as handler::Mark));
            *readied = READIED.replace(outer).unwrap_or_default().1;
        }
    }
}
