//! Streams, and how their commands are found to have finished.
//!
//! A callback per command would cost ten launches, and never fires after a fault. So events are polled: by a thread
//! that waits for one, and otherwise by the device's own poller, which sleeps while nothing is in flight.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use smallvec::SmallVec;
use windrow_handler::__private::sync::spin_until;
use windrow_handler::__private::{Node, Patience, error};
use windrow_handler::{Error, ErrorKind};

use super::Gpu;
use super::api::*;
use super::command::{Command, Mark};
use super::context::Event;

/// How long the poller keeps a core busy before it naps.
const SPIN: Duration = Duration::from_millis(2);
const IDLE_SPIN: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(1);
/// Asking the driver slows down a thread that is launching, so then the poller asks only this often.
const BUSY_INTERVAL: Duration = Duration::from_micros(100);

/// The event after a command, once it has been recorded.
pub type End = Arc<OnceLock<Result<Event, Error>>>;

/// The last commands of a stream, which have no event yet. Recording one is a driver call of its own, so a run of
/// tiny commands shares one, which is recorded as soon as anything needs it.
#[derive(Default)]
pub struct Batch {
    end: Option<End>,
    len: usize,
}

impl Batch {
    pub fn join(&mut self) -> End {
        self.len += 1;
        self.end.get_or_insert_default().clone()
    }

    pub fn is_full(&self) -> bool {
        self.len >= 16
    }
}

pub struct Stream {
    pub position: usize,
    pub raw: Raw<CUstream>,
    pub workspace: CUdeviceptr,
    /// Locked while a command is enqueued, so that its stages have the workspace to themselves.
    pub batch: Mutex<Batch>,
    pub last_sequence: AtomicU64,
    pub len: AtomicUsize,
    in_flight: Mutex<VecDeque<(Arc<Mark>, Command)>>,
    /// Waiting threads that poll it themselves.
    watchers: AtomicUsize,
}

impl Stream {
    pub fn new(position: usize, raw: Raw<CUstream>, workspace: CUdeviceptr) -> Self {
        let (batch, last_sequence, len, in_flight, watchers) = Default::default();
        Self { position, raw, workspace, batch, last_sequence, len, in_flight, watchers }
    }
}

impl Gpu {
    pub(super) fn seal(&self, stream: &Stream, batch: &mut Batch, timed: bool) {
        if let Some(end) = std::mem::take(batch).end {
            // SAFETY: the stream is never destroyed. Without an event its commands fail at once, so they must be over.
            let drain = |_: &Error| _ = unsafe { cuStreamSynchronize(stream.raw.0) };
            end.get_or_init(|| self.context.record(stream.raw, timed).inspect_err(drain));
        }
    }

    pub(super) fn track(&self, stream: &Stream, mark: Arc<Mark>, command: Command) {
        self.load.fetch_add(command.weight(), Relaxed);
        stream.len.fetch_add(1, Relaxed);
        stream.in_flight.lock().push_back((mark, command));
        self.launches.fetch_add(1, Relaxed);
        self.poller.wait().unpark();
    }

    /// Retires the finished commands of a stream, and says whether there were any.
    fn retire(&self, stream: &Stream) -> bool {
        let in_flight = stream.in_flight.lock();
        let Some(last) = in_flight.len().checked_sub(1) else { return false };
        let mut probes = SmallVec::<[usize; 3]>::from([last, last / 2, 0]);
        probes.dedup();
        let probes: SmallVec<[Arc<Mark>; 4]> =
            probes.into_iter().map(|position| in_flight[position].0.clone()).collect();
        drop(in_flight);
        // A thread that holds the lock is launching, and will record an event soon.
        if let Some(mut batch) = probes[0].end.get().is_none().then(|| stream.batch.try_lock()).flatten() {
            self.seal(stream, &mut batch, false);
        }
        probes.iter().any(|mark| self.retire_through(mark))
    }

    /// Retires a command and those before it on its stream, if it has finished.
    fn retire_through(&self, last: &Mark) -> bool {
        let Some(end) = last.end.get() else { return false };
        let fault = match end.as_ref().map_err(Error::clone).and_then(Event::has_passed) {
            Ok(false) => return false,
            Ok(true) => None,
            Err(cause) => Some(self.lose(&cause)),
        };
        let stream = &self.streams[last.stream];
        loop {
            let finished = stream.in_flight.lock().pop_front_if(|(mark, _)| mark.sequence <= last.sequence);
            let Some((mark, command)) = finished else { return true };
            self.load.fetch_sub(command.weight(), Relaxed);
            stream.len.fetch_sub(1, Relaxed);
            command.retire(&mark, fault);
        }
    }

    /// Notes that the context is dead, so that later commands fail at once.
    pub(super) fn lose(&self, cause: &Error) -> &Error {
        let name = &self.context.name;
        self.fault.get_or_init(|| {
            error(ErrorKind::Device, format_args!("{cause}; {name} cannot be used again until the process restarts"))
        })
    }

    pub(super) fn watch(&self, node: &Node, patience: Patience) {
        let (_bound, mut watched) = (self.context.bind(), None::<Arc<Mark>>);
        spin_until(patience.for_a_device(), || {
            if watched.is_none() {
                watched = node.mark().and_then(|mark| mark.downcast().ok());
                watched.iter().for_each(|mark| _ = self.streams[mark.stream].watchers.fetch_add(1, Relaxed));
            }
            if let Some(mark) = &watched {
                // Others may be waiting for earlier commands, which the poller now leaves to this thread.
                self.retire(&self.streams[mark.stream]);
            }
            node.is_finished()
        });
        watched.iter().for_each(|mark| _ = self.streams[mark.stream].watchers.fetch_sub(1, Relaxed));
    }

    /// The poller's life.
    pub(super) fn poll(&self) -> ! {
        let _bound = self.context.bind();
        let (mut seen, mut last_activity) = (0, Instant::now());
        loop {
            let launches = self.launches.load(Relaxed);
            if std::mem::replace(&mut seen, launches) != launches {
                last_activity = Instant::now();
                // Leave the driver to the launching thread for as long as it keeps launching.
                while last_activity.elapsed() < BUSY_INTERVAL
                    && spin_until(BUSY_INTERVAL / 10, || self.launches.load(Relaxed) != seen)
                {
                    seen = self.launches.load(Relaxed);
                }
            }
            for stream in
                self.streams.iter().filter(|stream| stream.len.load(Relaxed) > 0 && stream.watchers.load(Relaxed) == 0)
            {
                if self.retire(stream) {
                    last_activity = Instant::now();
                }
            }
            match (self.load.load(Relaxed), last_activity.elapsed()) {
                // `track` unparks after it has counted, and a token that came early is kept.
                (0, quiet) if quiet > IDLE_SPIN => thread::park(),
                (_, quiet) if quiet > SPIN => thread::park_timeout((quiet / 32).min(LONGEST_NAP)),
                _ => thread::yield_now(),
            }
        }
    }
}
