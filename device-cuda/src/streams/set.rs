//! Launching and retiring.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use smallvec::SmallVec;
use windrow_dag::device::QueueId;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use windrow_dag::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use windrow_dag::sync::thread::Thread;
use windrow_dag::sync::{Mutex, MutexGuard, Once, spin_until};

use super::choice::{Class, Glimpse, least_busy, may_continue};
use super::driver::{Driver, Passed};

/// The most tiny commands that share an event.
pub const BATCH_LEN: usize = if cfg!(windrow_loom) { 3 } else { 16 };
/// How long a thread that must not block waits for a stream.
const BRIEF_WAIT: Duration = Duration::from_micros(50);

/// The event after a command, once it has been recorded.
type End<Event> = Arc<Once<Result<Event, Error>>>;

/// What successors know of a launched command.
pub struct Mark<D: Driver> {
    stream: usize,
    /// Its position on that stream.
    sequence: u64,
    end: End<D::Event>,
    is_retired: AtomicBool,
    /// What the driver left for them.
    pub note: D::Note,
}

/// A command that is ready to be launched.
pub struct Pending<D: Driver> {
    /// The driver's part.
    pub command: D::Command,
    /// Its launched predecessors.
    pub behind: SmallVec<[Arc<Mark<D>>; 1]>,
    /// The queue that it belongs to.
    pub queue: QueueId,
    /// What it asks of its stream.
    pub class: Class,
    /// Whether it takes only microseconds, so that commands before it can wait for its event.
    pub is_tiny: bool,
    /// Whether its own event must tell the time.
    pub is_timed: bool,
}

/// Why a launch gave no mark.
pub enum Refused<D: Driver> {
    /// A stream was locked for too long, and nothing was done.
    Busy(Pending<D>),
    /// Not all of it could be enqueued. It will be retired with the cause.
    Failed,
}

struct InFlight<D: Driver> {
    mark: Arc<Mark<D>>,
    command: D::Command,
    failure: Option<Error>,
}

/// The last commands of a stream, which have no event yet. Recording one is a driver call of its own.
struct Batch<Event> {
    end: End<Event>,
    len: usize,
}

struct Stream<D: Driver> {
    batch: Mutex<Option<Batch<D::Event>>>,
    in_flight: Mutex<VecDeque<InFlight<D>>>,
    // The rest only steer choices.
    is_express: bool,
    last_queue: std::sync::atomic::AtomicUsize,
    last_sequence: AtomicU64,
    /// The commands in its last run of long batches.
    flood_len: AtomicUsize,
    /// The last command that a polling thread has found in an open batch.
    seen_sequence: AtomicU64,
    len: AtomicUsize,
    /// Waiting threads that poll it themselves.
    watchers: AtomicUsize,
}

impl<D: Driver> Stream<D> {
    fn glimpse(&self) -> Glimpse {
        let backlog = self.len.load(Relaxed) + usize::from(self.batch.is_locked());
        Glimpse { backlog, queue: QueueId(self.last_queue.load(Relaxed)), is_express: self.is_express }
    }

    /// Whether the open batch that ends with this command is likely to fill up by itself.
    fn is_filling(&self, last: &Mark<D>) -> bool {
        self.flood_len.load(Relaxed) > 0 && self.seen_sequence.swap(last.sequence, Relaxed) != last.sequence
    }
}

/// The streams of one GPU.
pub struct Streams<D: Driver> {
    driver: D,
    streams: Vec<Stream<D>>,
    /// The number of commands in flight.
    load: AtomicUsize,
    /// Counts all commands so far.
    launches: AtomicUsize,
    fault: OnceLock<Error>,
    poller: OnceLock<Thread>,
}

impl<D: Driver + 'static> Streams<D> {
    /// The driver's streams are so many ordinary ones, and then so many of high priority.
    ///
    /// Launches wait until [`set_poller`](Self::set_poller) has been called.
    pub fn new(driver: D, ordinary: usize, express: usize) -> Self {
        let stream = |position| Stream {
            is_express: position >= ordinary,
            last_queue: 0.into(),
            batch: Mutex::new(None),
            in_flight: Mutex::new(VecDeque::new()),
            last_sequence: AtomicU64::new(0),
            flood_len: AtomicUsize::new(0),
            seen_sequence: AtomicU64::new(0),
            len: AtomicUsize::new(0),
            watchers: AtomicUsize::new(0),
        };
        Self {
            driver,
            streams: (0..ordinary + express).map(stream).collect(),
            load: AtomicUsize::new(0),
            launches: AtomicUsize::new(0),
            fault: OnceLock::new(),
            poller: OnceLock::new(),
        }
    }

    /// Names the thread that runs their [`Poller`](super::Poller), which launches wake.
    pub fn set_poller(&self, thread: Thread) {
        self.poller.get_or_init(|| thread);
    }

    /// The number of commands in flight.
    pub fn load(&self) -> usize {
        self.load.load(Relaxed)
    }

    pub(super) fn launches(&self) -> usize {
        self.launches.load(Relaxed)
    }

    /// Why the device cannot be used any more, if it cannot.
    pub fn fault(&self) -> Option<&Error> {
        self.fault.get()
    }

    /// How long the flood is that a command would join, if it would join one.
    pub fn flood_before(&self, pending: &Pending<D>) -> usize {
        let floods = pending.behind.iter().map(|mark| self.streams[mark.stream].flood_len.load(Relaxed));
        floods.max().filter(|_| pending.is_tiny).unwrap_or(0)
    }

    /// Enqueues a command behind its predecessors, and gives the mark to launch its successors behind.
    pub fn launch(&self, mut pending: Pending<D>, may_block: bool) -> Result<Arc<Mark<D>>, Refused<D>> {
        pending.behind.retain(|mark| !mark.is_retired.load(Acquire));
        let position = self.choose_stream(&pending);
        // The last on each other stream stands for all before it.
        pending.behind.sort_unstable_by_key(|mark| (mark.stream, std::cmp::Reverse(mark.sequence)));
        pending.behind.dedup_by_key(|mark| mark.stream);
        let elsewhere = || pending.behind.iter().filter(|mark| mark.stream != position);
        let has_events = elsewhere().all(|mark| self.ensure_event(mark, may_block));
        let Some(mut batch) = has_events.then(|| self.lock(position, may_block)).flatten() else {
            return Err(Refused::Busy(pending));
        };

        let shares_event = pending.is_tiny && !pending.is_timed && elsewhere().next().is_none();
        if !shares_event {
            self.end_batch(position, &mut batch, false);
        }
        let ordered = elsewhere().try_for_each(|mark| {
            let end = mark.end.get().expect("its batch was ended");
            self.driver.hold_back(position, end.as_ref().map_err(Error::clone)?)
        });
        let may_wait = shares_event && self.streams[position].flood_len.load(Relaxed) > 0;
        // SAFETY: the stream is locked, and the command is listed below, whatever the outcome.
        let enqueued = ordered.and_then(|()| unsafe { self.driver.enqueue(position, &mut pending.command, may_wait) });
        let (note, failure) = match enqueued {
            Ok(note) => (note, None),
            Err(failure) => (D::Note::default(), Some(failure)),
        };
        let joined = batch.get_or_insert_with(|| Batch { end: Arc::new(Once::new()), len: 0 });
        joined.len += 1;
        let end = joined.end.clone();
        if !shares_event || joined.len == BATCH_LEN {
            self.end_batch(position, &mut batch, pending.is_timed);
        }

        self.streams[position].last_queue.store(pending.queue.0, Relaxed);
        let sequence = self.streams[position].last_sequence.fetch_add(1, Relaxed) + 1;
        let mark = Arc::new(Mark { stream: position, sequence, end, is_retired: AtomicBool::new(false), note });
        let launched = if failure.is_none() { Ok(mark.clone()) } else { Err(Refused::Failed) };
        self.list(InFlight { mark, command: pending.command, failure });
        drop(batch);
        launched
    }

    /// Behind a predecessor that is last on its stream, which needs no event; else where the least is queued.
    fn choose_stream(&self, &Pending { ref behind, queue, class, .. }: &Pending<D>) -> usize {
        let continued = behind.iter().find(|mark| {
            let stream = &self.streams[mark.stream];
            stream.last_sequence.load(Relaxed) == mark.sequence && may_continue(stream.glimpse(), class)
        });
        continued.map_or_else(|| least_busy(self.streams.iter().map(Stream::glimpse), queue, class), |mark| mark.stream)
    }

    fn lock(&self, stream: usize, may_block: bool) -> Option<MutexGuard<'_, Option<Batch<D::Event>>>> {
        let batch = &self.streams[stream].batch;
        if may_block { Some(batch.lock()) } else { batch.try_lock_for(BRIEF_WAIT) }
    }

    /// Says whether the command has its event now.
    fn ensure_event(&self, mark: &Mark<D>, may_block: bool) -> bool {
        if mark.end.get().is_some() {
            return true;
        }
        let Some(mut batch) = self.lock(mark.stream, may_block) else { return false };
        self.end_batch(mark.stream, &mut batch, false);
        true
    }

    fn end_batch(&self, stream: usize, batch: &mut Option<Batch<D::Event>>, timed: bool) {
        if let Some(Batch { end, len }) = batch.take() {
            let flood_len = &self.streams[stream].flood_len;
            flood_len.store(if 2 * len >= BATCH_LEN { flood_len.load(Relaxed) + len } else { 0 }, Relaxed);
            end.set(self.driver.record(stream, timed));
        }
    }

    fn list(&self, launched: InFlight<D>) {
        let stream = &self.streams[launched.mark.stream];
        self.load.fetch_add(1, Relaxed);
        stream.len.fetch_add(1, Relaxed);
        stream.in_flight.lock().push_back(launched);
        self.launches.fetch_add(1, Relaxed);
        self.poller.wait().unpark();
    }

    /// Retires what has finished on the streams that no waiting thread polls, and says whether there was any.
    pub(super) fn retire_unwatched(&self) -> bool {
        let mut has_retired = false;
        for (position, stream) in self.streams.iter().enumerate() {
            if stream.len.load(Relaxed) > 0 && stream.watchers.load(Relaxed) == 0 {
                has_retired |= self.retire(position);
            }
        }
        has_retired
    }

    /// Retires the finished commands of a stream, and says whether there were any.
    fn retire(&self, position: usize) -> bool {
        let stream = &self.streams[position];
        let in_flight = stream.in_flight.lock();
        let Some(newest) = in_flight.back().map(|last| &last.mark) else { return false };
        let is_open = newest.end.get().is_none();
        let is_filling = is_open && stream.is_filling(newest);
        let has_event = |command: &InFlight<D>| command.mark.end.get().is_some();
        let last = if is_filling { in_flight.iter().rposition(has_event) } else { Some(in_flight.len() - 1) };
        let Some(last) = last else { return false };
        let mut probes = SmallVec::<[usize; 3]>::from([last, last / 2, 0]);
        probes.dedup();
        let probes: SmallVec<[_; 3]> = probes.into_iter().map(|k| in_flight[k].mark.clone()).collect();
        drop(in_flight);
        // If a launch holds the lock, the next look tries again.
        if is_open
            && !is_filling
            && let Some(mut batch) = stream.batch.try_lock()
        {
            self.end_batch(position, &mut batch, false);
        }
        probes.iter().any(|mark| self.retire_through(mark))
    }

    /// Retires a command and those before it on its stream, if it has finished.
    fn retire_through(&self, last: &Mark<D>) -> bool {
        let Some(end) = last.end.get() else { return false };
        let fault = match end.as_ref().map_err(Error::clone).and_then(|event| self.driver.has_passed(event)) {
            Ok(false) => return false,
            Ok(true) => None,
            Err(cause) => Some(self.lose(&cause)),
        };
        let stream = &self.streams[last.stream];
        loop {
            let finished = stream.in_flight.lock().pop_front_if(|first| first.mark.sequence <= last.sequence);
            let Some(InFlight { mark, command, failure }) = finished else { return true };
            self.load.fetch_sub(1, Relaxed);
            stream.len.fetch_sub(1, Relaxed);
            mark.is_retired.store(true, Release);
            let own_end = mark.end.get().expect("batches end in order");
            let passed = own_end.as_ref().map(Passed).map_err(Error::clone);
            self.driver.retire(command, fault.cloned().or(failure).map_or(passed, Err));
        }
    }

    /// Notes that the context is dead, so that later commands fail at once.
    fn lose(&self, cause: &Error) -> &Error {
        let name = self.driver.name();
        self.fault.get_or_init(|| {
            error(ErrorKind::Device, format_args!("{cause}; {name} cannot be used again until the process restarts"))
        })
    }

    /// Polls a node's stream on this thread for a moment, which finds it finished sooner than the poller could say so.
    pub fn watch(&self, node: &Node, patience: Patience) {
        let mut watched = None;
        spin_until(patience.for_a_device(), || {
            if watched.is_none()
                && let Some(mark) = node.mark().and_then(|mark| mark.downcast::<Mark<D>>().ok())
            {
                self.streams[mark.stream].watchers.fetch_add(1, Relaxed);
                watched = Some(mark.stream);
            }
            // Others may be waiting for earlier commands, which the poller now leaves to this thread.
            if let Some(stream) = watched {
                self.retire(stream);
            }
            node.is_finished()
        });
        if let Some(stream) = watched {
            self.streams[stream].watchers.fetch_sub(1, Relaxed);
        }
    }
}
