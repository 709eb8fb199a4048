//! Threads for work that may block: as many as it needs, and none once it has been idle for a while.
//!
//! One mutex guards a pool. A job is *covered* if a worker is on its way to the line. Whoever adds a job that is not
//! calls the worker that went idle last, so that the others can time out, or else tells the *foreman*. Only the foreman
//! starts workers, and it runs no job that may block, so it is free to notice that no thread can be had. It then
//! refuses the jobs in line. So every job is called exactly once, whatever the system allows.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::device::QueueId;
use crate::error::{Error, ErrorKind, error};
use crate::sync::{self, Condvar, Mutex, MutexGuard, Stopwatch, thread};

/// How long a worker waits for another job.
const IDLE_LIFE: Duration = Duration::from_secs(1);
/// If no job has ended for this long, the workers are taken to be blocked.
const STALL: Duration = Duration::from_millis(1);
/// The address space that a large pool leaves to the rest of the process.
const HEADROOM_BYTES: usize = 64 << 20;
const SMALL_POOL: usize = 16;

/// It is told whether it has a thread of its own. If not, it must not block.
pub type Job = Box<dyn FnOnce(Result<(), Error>) + Send>;

/// How a pool grows.
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// Up to so many workers start as soon as there is a job for them, and further ones only while the rest are blocked.
    pub eager: usize,
    /// The most workers.
    pub most: usize,
    /// How long jobs wait without any ending, once no thread can be had.
    pub patience: Duration,
}

/// A pool.
pub struct Threads {
    name: &'static str,
    growth: Growth,
    stack_bytes: Option<usize>,
    state: Mutex<State>,
    /// Wakes the foreman.
    news: Condvar,
}

#[derive(Default)]
struct State {
    line: Line,
    idle: Vec<Arc<Bed>>,
    /// Workers that were called or started, and have not yet looked at the line.
    coming: usize,
    workers: usize,
    has_foreman: bool,
    ended_jobs: u64,
}

/// Where one worker waits.
struct Bed {
    bell: Condvar,
    /// Used only under the pool's lock.
    is_called: AtomicBool,
}

/// Waiting jobs. Queues take turns, so that one's backlog does not hold up another.
#[derive(Default)]
struct Line {
    queues: BTreeMap<QueueId, VecDeque<Job>>,
    last_served: QueueId,
    len: usize,
}

impl Line {
    fn push(&mut self, queue: QueueId, job: Job) {
        self.queues.entry(queue).or_default().push_back(job);
        self.len += 1;
    }

    fn pop(&mut self) -> Option<Job> {
        let later = self.queues.range((Excluded(self.last_served), Unbounded));
        self.last_served = *later.chain(&self.queues).next()?.0;
        let jobs = self.queues.get_mut(&self.last_served)?;
        let job = jobs.pop_front();
        if jobs.is_empty() {
            self.queues.remove(&self.last_served);
        }
        self.len -= 1;
        job
    }
}

impl State {
    fn is_covered(&self) -> bool {
        self.line.len <= self.coming
    }
}

type Guard<'a> = MutexGuard<'a, State>;

impl Threads {
    /// A pool that has no threads yet.
    pub fn new(name: &'static str, growth: Growth) -> Arc<Self> {
        Self::with_stacks(name, growth, None)
    }

    /// The same, with stacks of this size, or else of the usual one.
    pub fn with_stacks(name: &'static str, growth: Growth, stack_bytes: Option<usize>) -> Arc<Self> {
        Arc::new(Self { name, growth, stack_bytes, state: Mutex::default(), news: Condvar::new() })
    }

    /// Has a job called. That happens on this thread only if no other can be had.
    pub fn spawn(self: &Arc<Self>, queue: QueueId, job: Job) {
        let mut state = self.state.lock();
        state.line.push(queue, job);
        if state.is_covered() {
            return;
        }
        if let Some(bed) = state.idle.pop() {
            state.coming += 1;
            bed.is_called.store(true, Relaxed);
            drop(state);
            bed.bell.notify_one();
        } else if std::mem::replace(&mut state.has_foreman, true) {
            self.news.notify_one();
        } else {
            drop(state);
            if let Err(cause) = self.start_thread(Self::oversee) {
                // This thread stands in as foreman, so what a refusal sets off only joins the line, and cannot recurse.
                let mut state = self.refuse_uncovered(self.state.lock(), &cause);
                state.has_foreman = false;
            }
        }
    }

    fn start_thread(self: &Arc<Self>, life: fn(&Arc<Self>)) -> io::Result<()> {
        let pool = self.clone();
        let mut builder = sync::thread_builder().name(self.name.into());
        if let Some(bytes) = self.stack_bytes {
            builder = builder.stack_size(bytes);
        }
        builder.spawn(move || life(&pool)).map(drop::<thread::JoinHandle<()>>)
    }

    /// The foreman's life, which lasts as long as there are jobs or workers.
    fn oversee(self: &Arc<Self>) {
        let mut state = self.state.lock();
        while !state.is_covered() || state.workers > 0 {
            state = if state.is_covered() { sync::wait(&self.news, state) } else { self.cover(state) };
        }
        state.has_foreman = false;
    }

    /// Sees to it that every job in line has a worker on its way, or has been refused.
    fn cover<'a>(self: &'a Arc<Self>, mut state: Guard<'a>) -> Guard<'a> {
        let mut seen_ends = state.ended_jobs;
        let mut stalled = Stopwatch::start();
        while !state.is_covered() {
            if std::mem::replace(&mut seen_ends, state.ended_jobs) != state.ended_jobs {
                stalled = Stopwatch::start();
            }
            let mut is_eager = state.workers < self.growth.eager;
            if is_eager || stalled.elapsed() >= STALL {
                let hired;
                (state, hired) = self.hire(state);
                if let Err(cause) = hired {
                    if state.workers == 0 || stalled.elapsed() >= self.growth.patience {
                        return self.refuse_uncovered(state, &cause);
                    }
                    is_eager = false;
                }
            }
            if !is_eager {
                drop(state);
                sync::nap(STALL);
                state = self.state.lock();
            }
        }
        state
    }

    fn hire<'a>(self: &'a Arc<Self>, mut state: Guard<'a>) -> (Guard<'a>, io::Result<()>) {
        if state.workers == self.growth.most {
            return (state, Err(io::Error::other(format!("all {} are blocked", self.growth.most))));
        }
        let is_small = state.workers < SMALL_POOL;
        state.workers += 1;
        state.coming += 1;
        drop(state);
        let has_room = if is_small { Ok(()) } else { check_headroom() };
        let hired = has_room.and_then(|()| self.start_thread(Self::work));
        let mut state = self.state.lock();
        if hired.is_err() {
            state.workers -= 1;
            state.coming -= 1;
        }
        (state, hired)
    }

    fn refuse_uncovered<'a>(&'a self, mut state: Guard<'a>, cause: &io::Error) -> Guard<'a> {
        while !state.is_covered() {
            let job = state.line.pop().expect("a job is uncovered");
            drop(state);
            let message = format!("no thread can be had for it ({cause}): let fewer host tasks block at once");
            job(Err(error(ErrorKind::Unavailable, message)));
            state = self.state.lock();
        }
        state
    }

    /// A worker's life.
    fn work(self: &Arc<Self>) {
        let bed = Arc::new(Bed { bell: Condvar::new(), is_called: AtomicBool::new(false) });
        let mut state = self.state.lock();
        loop {
            state.coming -= 1;
            while let Some(job) = state.line.pop() {
                drop(state);
                job(Ok(()));
                state = self.state.lock();
                state.ended_jobs += 1;
            }
            state.idle.push(bed.clone());
            state = sync::wait_at_most(&bed.bell, &self.state, state, IDLE_LIFE);
            if !bed.is_called.swap(false, Relaxed) {
                break;
            }
        }
        state.idle.retain(|other| !Arc::ptr_eq(other, &bed));
        state.workers -= 1;
        if state.workers == 0 {
            self.news.notify_one();
        }
    }
}

/// Under a limit on address space, stacks could take all of it, and the next small allocation would end the process.
fn check_headroom() -> io::Result<()> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(HEADROOM_BYTES)?;
    std::hint::black_box(probe);
    Ok(())
}

sync::lazy_static! {
    // Beyond the most, Linux's default limit on memory mappings comes near.
    static ref BLOCKING: Arc<Threads> =
        Threads::new("windrow-task", Growth { eager: 1024, most: 8192, patience: Duration::from_secs(10) });
    static ref CHORES: Arc<Threads> =
        Threads::new("windrow-chore", Growth { eager: 16, most: 1024, patience: Duration::ZERO });
}

/// Runs users' code that may wait for anything, other commands included.
pub fn spawn_blocking(queue: QueueId, job: impl FnOnce(Result<(), Error>) + Send + 'static) {
    BLOCKING.spawn(queue, Box::new(job));
}

/// Runs what takes too long for an executor's thread, but waits for no command, and so can run on any thread at a pinch.
pub fn spawn_chore(queue: QueueId, chore: impl FnOnce() + Send + 'static) {
    CHORES.spawn(queue, Box::new(|_| chore()));
}
