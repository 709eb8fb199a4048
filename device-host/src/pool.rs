//! Who runs, who spins and who sleeps.
//!
//! One mutex guards all of it. At most `threads` threads are *busy*, counting waiters that lend a hand. A worker out of
//! work *spins* on `signal` for a moment, then *sleeps*. Whoever adds work or stops being busy calls `rouse`, under the
//! lock, which wakes only as many sleepers as there is work that no spinner will take. A spinner looks again under the
//! lock before it sleeps, so no wake-up is lost, and small work wakes nobody.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use windrow_dag::sync::{self, Condvar, Mutex, MutexGuard, spin_until};

use crate::shared_stage::SharedStage;

/// About what it costs to sleep and be woken.
const IDLE_SPIN: Duration = Duration::from_micros(100);
const BRIEF_SPIN: Duration = Duration::from_micros(20);
/// The commands that may wait for a worker with light work, before another is woken.
const LIGHT_BACKLOG: usize = 32;
const IDLE_CAPACITY: usize = 1024;

pub struct Pool {
    pub threads: usize,
    state: Mutex<State>,
    wake: Condvar,
    /// Changes whenever there may be new work. It only saves spinners from taking the lock.
    signal: AtomicUsize,
    /// Whether commands are queued, as a hint.
    has_backlog: AtomicBool,
}

#[derive(Default)]
struct State {
    ready: VecDeque<Task>,
    /// Running stages, each with the number of threads that it could still use.
    open: Vec<(Arc<SharedStage>, usize)>,
    busy: usize,
    /// The busy workers that will be back in a moment.
    light: usize,
    spinning: usize,
    sleeping: usize,
    /// Sleepers that were told to wake, and have not yet.
    waking: usize,
    closed: bool,
}

pub enum Duty {
    Start(Task),
    Join(Arc<SharedStage>),
}

/// Does a duty, and gives a successor that has become ready for this pool.
pub trait Perform: Fn(&Pool, Duty) -> Option<Task> {}

impl<F: Fn(&Pool, Duty) -> Option<Task>> Perform for F {}

impl State {
    fn join(&mut self, wanted: impl Fn(&SharedStage) -> bool) -> Option<Duty> {
        let (stage, seats) = self.open.iter_mut().find(|(stage, seats)| *seats > 0 && wanted(stage))?;
        *seats -= 1;
        Some(Duty::Join(stage.clone()))
    }
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            state: Mutex::default(),
            wake: Condvar::new(),
            signal: AtomicUsize::new(0),
            has_backlog: AtomicBool::new(false),
        }
    }

    /// Makes sure that all the work that may run has a thread on its way.
    fn rouse(&self, mut state: MutexGuard<'_, State>) {
        self.has_backlog.store(!state.ready.is_empty(), Ordering::Relaxed);
        let demand = state.ready.len().saturating_sub(LIGHT_BACKLOG * state.light)
            + state.open.iter().map(|(_, seats)| seats).sum::<usize>();
        let wanted = demand.min(self.threads - state.busy);
        let woken = wanted.saturating_sub(state.spinning + state.waking).min(state.sleeping);
        state.sleeping -= woken;
        state.waking += woken;
        drop(state);
        if wanted > 0 {
            self.signal.fetch_add(1, Ordering::Relaxed);
        }
        for _ in 0..woken {
            self.wake.notify_one();
        }
    }

    pub fn enqueue(&self, task: Task) {
        let mut state = self.state.lock();
        state.ready.push_back(task);
        self.rouse(state);
    }

    pub fn has_backlog(&self) -> bool {
        self.has_backlog.load(Ordering::Relaxed)
    }

    /// Invites up to `seats` more threads to a stage.
    pub fn open(&self, stage: &Arc<SharedStage>, seats: usize) {
        let mut state = self.state.lock();
        state.open.push((stage.clone(), seats));
        self.rouse(state);
    }

    /// Leaves a stage that has no tiles left. The last thread to leave gets it back.
    pub fn leave(&self, stage: Arc<SharedStage>) -> Option<SharedStage> {
        let mut state = self.state.lock();
        state.open.retain(|(other, _)| !Arc::ptr_eq(other, &stage));
        Arc::into_inner(stage)
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
        self.signal.fetch_add(1, Ordering::Relaxed);
        self.wake.notify_all();
    }

    /// A worker's life.
    pub fn serve(&self, perform: impl Perform) {
        let mut state = self.state.lock();
        let mut may_spin = false;
        loop {
            let duty = (state.busy < self.threads)
                .then(|| state.join(|_| true).or_else(|| state.ready.pop_front().map(Duty::Start)));
            if let Some(duty) = duty.flatten() {
                let is_light = matches!(&duty, Duty::Start(task) if task.is_light());
                state.busy += 1;
                state.light += usize::from(is_light);
                self.rouse(state);
                let mut next = perform(self, duty);
                // A chain stays on this thread, unless other commands are waiting their turn.
                while let Some(task) = next.take_if(|task| !self.has_backlog() && (task.is_light() || !is_light)) {
                    next = perform(self, Duty::Start(task));
                }
                state = self.state.lock();
                state.ready.extend(next);
                state.busy -= 1;
                state.light -= usize::from(is_light);
                // One spinner keeps up with light work, and more would only take cores from whoever submits it.
                may_spin = !is_light || state.spinning + state.light == 0;
            } else if state.closed {
                return;
            } else if may_spin && state.busy + state.spinning < self.threads {
                let seen = self.signal.load(Ordering::Relaxed);
                state.spinning += 1;
                drop(state);
                let has_news = spin_until(IDLE_SPIN, || self.signal.load(Ordering::Relaxed) != seen);
                state = self.state.lock();
                state.spinning -= 1;
                may_spin = has_news && state.light == 0;
            } else {
                state.ready.shrink_to(IDLE_CAPACITY);
                state.sleeping += 1;
                while state.waking == 0 && !state.closed {
                    state = sync::wait(&self.wake, state);
                }
                state.waking = state.waking.saturating_sub(1);
                may_spin = true;
            }
        }
    }

    /// Waits a moment for a node. A thread that is blocked anyway runs that node's tiles, and no others.
    pub fn assist(&self, node: &Arc<Node>, patience: Patience, perform: impl Perform) {
        if patience == Patience::Brief {
            spin_until(BRIEF_SPIN, || node.is_finished());
            return;
        }
        // Other commands signal too, so only so many looks may find nothing.
        let mut looks = 4;
        while looks > 0 && !node.is_finished() {
            let mut state = self.state.lock();
            let seen = self.signal.load(Ordering::Relaxed);
            let duty = (state.busy < self.threads).then(|| {
                let own = state.ready.pop_back_if(|task| Arc::ptr_eq(task.node(), node)).map(Duty::Start);
                own.or_else(|| state.join(|stage| Arc::ptr_eq(stage.node(), node)))
            });
            if let Some(duty) = duty.flatten() {
                state.busy += 1;
                drop(state);
                let next = perform(self, duty);
                let mut state = self.state.lock();
                state.ready.extend(next);
                state.busy -= 1;
                self.rouse(state);
                looks = 4;
            } else {
                drop(state);
                let has_news =
                    spin_until(IDLE_SPIN, || node.is_finished() || self.signal.load(Ordering::Relaxed) != seen);
                looks = if has_news { looks - 1 } else { 0 };
            }
        }
    }
}
