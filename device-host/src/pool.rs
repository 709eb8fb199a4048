//! Who runs, who spins and who sleeps.
//!
//! One mutex guards all of it. At most `threads` threads are *busy*, counting waiters that lend a hand. A worker out of
//! work *spins* on the [`News`] for a moment, then *sleeps*. Whoever adds work or stops being busy calls `rouse`, under
//! the lock, which wakes only as many sleepers as there is work that no spinner will take. A spinner looks again under
//! the lock before it sleeps, so no wake-up is lost, and small work wakes nobody.
//!
//! A busy thread works for one queue, and moves on when its [`Turn`] is over. It cannot do that within a work-item. So
//! while a queue has work but no thread, a *spare* thread keeps watch, and steps in if no turn ends.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use windrow_dag::device::QueueId;
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::sync::{self, Condvar, Mutex, MutexGuard, spin_until, thread};

use crate::agenda::{Agenda, Duty};
use crate::news::{News, Seen};
use crate::shared_stage::SharedStage;
use crate::turn::{Contention, Turn};

/// About what it costs to sleep and be woken.
const IDLE_SPIN: Duration = Duration::from_micros(100);
const BRIEF_SPIN: Duration = Duration::from_micros(20);
/// How long the spare waits for a turn to end. It is longer than one.
const SPARE_PATIENCE: Duration = Duration::from_micros(700);
/// The commands that may wait for a worker with light work, before another is woken.
const LIGHT_BACKLOG: usize = 32;
/// Kernels keep arrays and accumulators on the stack, which an unoptimised build does not share between calls.
const STACK_BYTES: usize = if cfg!(windrow_loom) { 1 << 16 } else { 16 << 20 };

/// Does a duty, and gives what follows from it for this pool: a successor, or the rest of a duty whose turn is over.
pub type Perform = fn(&Pool, Duty, &mut Turn<'_>) -> Option<Duty>;

pub struct Pool {
    pub threads: usize,
    this: Weak<Self>,
    perform: Perform,
    state: CachePadded<Mutex<State>>,
    wake: Condvar,
    wake_spare: Condvar,
    news: News,
    contention: Contention,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Spare {
    #[default]
    Unborn,
    Asleep,
    Awake,
}

#[derive(Default)]
struct State {
    agenda: Agenda,
    /// The queue of each busy thread but the spare.
    busy: Vec<QueueId>,
    /// The busy workers that will be back in a moment.
    light: usize,
    spinning: usize,
    sleeping: usize,
    /// Sleepers that were told to wake, and have not yet.
    waking: usize,
    ended_turns: u64,
    spare: Spare,
    closed: bool,
}

type Guard<'a> = MutexGuard<'a, State>;

impl State {
    fn end_turn(&mut self, queue: QueueId, rest: Option<Duty>) {
        let position = self.busy.iter().position(|busy| *busy == queue);
        self.busy.swap_remove(position.expect("the thread was busy"));
        self.ended_turns += 1;
        rest.into_iter().for_each(|duty| self.agenda.add(duty));
    }
}

impl Pool {
    pub fn new(threads: usize, perform: Perform) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            threads,
            this: this.clone(),
            perform,
            state: CachePadded::default(),
            wake: Condvar::new(),
            wake_spare: Condvar::new(),
            news: News::default(),
            contention: Contention::new(),
        })
    }

    pub fn start_thread(&self, name: String, life: fn(&Self)) -> std::io::Result<()> {
        let pool = self.this.upgrade().expect("the caller has a handle");
        thread::Builder::new().name(name).stack_size(STACK_BYTES).spawn(move || life(&pool)).map(drop)
    }

    fn lock(&self) -> Guard<'_> {
        sync::lock_eagerly(&self.state)
    }

    fn is_full(&self, state: &State) -> bool {
        state.busy.len() == self.threads
    }

    /// A queue that has work, but no thread and none free.
    fn starved_queue(&self, state: &State) -> Option<QueueId> {
        self.is_full(state).then(|| state.agenda.queues().find(|queue| !state.busy.contains(queue)))?
    }

    /// Makes sure that all the work that may run has a thread on its way.
    fn rouse(&self, state: Guard<'_>) {
        if self.rouse_quietly(state) {
            self.news.announce();
        }
    }

    /// The same, but spinners come in their own time. Says whether there is work for any.
    fn rouse_quietly(&self, mut state: Guard<'_>) -> bool {
        let agenda = &state.agenda;
        self.news.set_backlog(agenda.commands > 0);
        let waiting = self.is_full(&state).then(|| agenda.queues().next()).flatten();
        self.contention.set(waiting.map(|first| (first, agenda.queue_count())));

        let demand = agenda.commands.saturating_sub(LIGHT_BACKLOG * state.light) + agenda.seats;
        let wanted = demand.min(self.threads - state.busy.len());
        let woken = wanted.saturating_sub(state.spinning + state.waking).min(state.sleeping);
        state.sleeping -= woken;
        state.waking += woken;
        let needs_spare = state.spare != Spare::Awake && self.starved_queue(&state).is_some();
        let spare = needs_spare.then(|| std::mem::replace(&mut state.spare, Spare::Awake));
        drop(state);

        for _ in 0..woken {
            self.wake.notify_one();
        }
        match spare {
            // If it cannot start, the pool does without.
            Some(Spare::Unborn) => drop(self.start_thread("windrow-spare".into(), Self::stand_by)),
            Some(_) => _ = self.wake_spare.notify_one(),
            None => {}
        }
        wanted > 0
    }

    pub fn enqueue(&self, task: Task) {
        let is_light = task.is_light();
        let mut state = self.lock();
        state.agenda.add(Duty::Start(task));
        if is_light {
            self.rouse_quietly(state);
        } else {
            self.rouse(state);
        }
    }

    /// Invites up to `seats` more threads to a stage.
    pub fn open(&self, stage: &Arc<SharedStage>, seats: usize) {
        let mut state = self.lock();
        state.agenda.open(stage.clone(), seats);
        self.rouse(state);
    }

    /// Leaves a stage that has no tiles left. The last thread to leave gets it back, once no seat is paused.
    pub fn leave(&self, stage: Arc<SharedStage>) -> Option<SharedStage> {
        let mut state = self.lock();
        state.agenda.close(&stage);
        Arc::into_inner(stage)
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.news.announce();
        self.wake.notify_all();
        self.wake_spare.notify_one();
    }

    /// A worker's life.
    pub fn serve(&self) {
        let mut state = self.lock();
        let mut may_spin = false;
        // A turn can span many short commands.
        let mut unfinished_turn: Option<Turn<'_>> = None;
        loop {
            let next = (!self.is_full(&state)).then(|| self.next_duty(&mut state, unfinished_turn.take()));
            if let Some((duty, mut turn)) = next.flatten() {
                let is_light = matches!(&duty, Duty::Start(task) if task.is_light());
                state.busy.push(turn.queue);
                state.light += usize::from(is_light);
                self.rouse(state);
                let rest = self.follow_chain(duty, &mut turn, is_light);
                let queue = turn.queue;
                unfinished_turn = (!turn.is_over()).then_some(turn);
                state = self.lock();
                state.end_turn(queue, rest);
                state.light -= usize::from(is_light);
                // One spinner keeps up with light work, and more would only take cores from whoever submits it.
                may_spin = !is_light || state.spinning + state.light == 0;
            } else if state.closed {
                return;
            } else if may_spin && state.busy.len() + state.spinning < self.threads {
                // The spare may have taken the last command.
                self.news.set_backlog(false);
                let seen = self.news.seen();
                state.spinning += 1;
                drop(state);
                let has_news = self.news.await_work(seen, IDLE_SPIN);
                state = self.lock();
                state.spinning -= 1;
                may_spin = has_news && state.light == 0;
            } else {
                state.sleeping += 1;
                while state.waking == 0 && !state.closed {
                    state = sync::wait(&self.wake, state);
                }
                state.waking = state.waking.saturating_sub(1);
                may_spin = true;
            }
        }
    }

    fn next_duty<'a>(&'a self, state: &mut State, unfinished: Option<Turn<'a>>) -> Option<(Duty, Turn<'a>)> {
        // Turns end by the clock only while the pool is full, which light work may never make it.
        let has_rival = state.agenda.queue_count() > 1;
        if let Some(mut turn) = unfinished
            && !(has_rival && turn.has_run_out())
            && let Some(duty) = state.agenda.take(turn.queue)
        {
            return Some((duty, turn));
        }
        let queue = state.agenda.queues().next()?;
        Some((state.agenda.take(queue)?, Turn::new(queue, Some(&self.contention))))
    }

    /// Does a duty. A chain stays on this thread, unless other commands are waiting their turn.
    fn follow_chain(&self, mut duty: Duty, turn: &mut Turn<'_>, is_light: bool) -> Option<Duty> {
        loop {
            duty = (self.perform)(self, duty, turn)?;
            let fits = |task: &Task| task.queue() == turn.queue && (task.is_light() || !is_light);
            let stays = matches!(&duty, Duty::Start(task) if fits(task));
            if !stays || self.news.has_backlog() || turn.is_over() {
                return Some(duty);
            }
        }
    }

    /// The spare's life.
    fn stand_by(&self) {
        let mut state = self.lock();
        // The count of ended turns when the spare last began to wait. If it still stands, the workers are stuck.
        let mut watched = None;
        while !state.closed {
            let Some(queue) = self.starved_queue(&state) else {
                state.spare = Spare::Asleep;
                while state.spare == Spare::Asleep && !state.closed {
                    state = sync::wait(&self.wake_spare, state);
                }
                continue;
            };
            if watched.replace(state.ended_turns) != Some(state.ended_turns) {
                state = sync::wait_at_most(&self.wake_spare, &self.state, state, SPARE_PATIENCE);
                continue;
            }
            let duty = state.agenda.take(queue).expect("a listed queue has work");
            drop(state);
            let rest = (self.perform)(self, duty, &mut Turn::new(queue, None));
            state = self.lock();
            rest.into_iter().for_each(|duty| state.agenda.add(duty));
            self.rouse(state);
            state = self.lock();
        }
    }

    /// Waits a moment for a node, and runs what it may of that node, and of no other.
    pub fn assist(&self, node: &Arc<Node>, patience: Patience) {
        if patience == Patience::Brief {
            // Light work takes less time than the spinning would.
            self.lend_hand(node, Task::is_light);
            spin_until(BRIEF_SPIN, || node.is_finished());
            return;
        }
        // Other commands are announced too, so only so many looks may find nothing.
        let mut looks = 4;
        while looks > 0 && !node.is_finished() {
            looks = match self.lend_hand(node, |_| true) {
                Help::Given => 4,
                // It is left to the workers, which take the queues in order.
                Help::TurnIsOver => 0,
                Help::NotNeeded(seen) => {
                    let has_news = spin_until(IDLE_SPIN, || node.is_finished() || self.news.seen() != seen);
                    if has_news { looks - 1 } else { 0 }
                }
            };
        }
    }

    /// Does one duty of a node on the thread that waits for it, if one is at hand that suits the thread.
    fn lend_hand(&self, node: &Arc<Node>, suits: fn(&Task) -> bool) -> Help {
        let is_wanted = |task: &Task| Arc::ptr_eq(task.node(), node) && !task.needs_deep_stack() && suits(task);
        let mut state = self.lock();
        let duty = (!self.is_full(&state)).then(|| state.agenda.take_if(node.queue, is_wanted));
        let Some(duty) = duty.flatten() else {
            // The node may follow light commands that no spinner has come for.
            if state.agenda.commands > 0 && state.spinning > 0 {
                self.news.announce();
            }
            return Help::NotNeeded(self.news.seen());
        };
        state.busy.push(node.queue);
        self.rouse(state);
        let rest = (self.perform)(self, duty, &mut Turn::new(node.queue, Some(&self.contention)));
        let help = if matches!(rest, Some(Duty::Join(..))) { Help::TurnIsOver } else { Help::Given };
        let mut state = self.lock();
        state.end_turn(node.queue, rest);
        self.rouse(state);
        help
    }
}

/// What came of a waiting thread's offer.
enum Help {
    Given,
    TurnIsOver,
    NotNeeded(Seen),
}
