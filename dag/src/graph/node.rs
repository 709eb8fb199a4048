//! A node of the event DAG.
//!
//! A node counts two things. `blockers` are the predecessors that keep it from starting, plus one while its edges are
//! being added. `unfinished` are the predecessors that have not finished, plus one for its own work. They differ on an
//! accelerator, where a predecessor stops blocking as soon as it is launched, and when the work is skipped: a node
//! always finishes after all its predecessors, or a later writer could race an earlier reader.
//!
//! Edges point forwards and are dropped on finishing. What a change sets off is a loop over a list of duties, so no chain
//! recurses. Each duty is short, and a long list goes to another thread, since this one may be an executor's.

use std::any::Any;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use slab::Slab;
use smallvec::SmallVec;

use super::progress::{Patience, Profile, Status};
use super::span::CommandSpan;
use crate::device::{DeviceId, QueueId};
use crate::error::{Error, ErrorKind, Origin, claim, error, mark_observed};
use crate::panic::{catch, discard};
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::sync::{Mutex, Stopwatch};
use crate::threads::spawn_chore;
use crate::work::{Demands, Work};

/// The most successors that one duty deals with.
const MAX_EDGES: usize = 64;
/// A thread does so many duties between looks at the clock, and hands on the rest once it has spent this long.
const DUTIES_PER_LOOK: usize = 64;
const DUTY_TIME: Duration = Duration::from_micros(200);

/// An accelerator's own record of a launched command, which lets it launch successors behind that on the device.
pub type Mark = Arc<dyn Any + Send + Sync>;

/// A command's launched predecessors, and whether each carries failure.
pub type Behind = SmallVec<[(Mark, bool); 1]>;

/// A node that nothing blocks any more. Whoever gets it must make a [`Task`](super::task::Task) of it.
pub struct Ready(pub(super) Arc<Node>);

/// Takes ready nodes, without waiting or running user code.
pub trait Starter: Send + Sync + 'static {
    /// Has the node's work run.
    fn start(&self, node: Ready);
}

/// The queue of a node.
pub trait Owner: Starter {
    /// Its id.
    fn queue(&self) -> QueueId;

    /// The device that it starts nodes on.
    fn device(&self) -> DeviceId;

    /// Lends that device a thread that waits for `node`.
    fn assist(&self, node: &Arc<Node>, patience: Patience);

    /// Called just before anyone can see that the node has finished.
    fn finishing(&self, node: &Node, error: Option<&Error>);

    /// Called once it has.
    fn finished(&self, key: u64);

    /// The node is the first on any queue with this failure, and no event of it is left to await.
    fn abandoned(&self, error: Error);
}

/// Where a node's work runs.
pub enum Runner {
    /// On the thread that makes it ready, for work that takes no time.
    Inline,
    /// On the owner's device.
    Device,
    /// Wherever this starts it.
    Other(Box<dyn Starter>),
}

/// An id for a command that no other has. Later commands get higher ones.
pub fn next_id() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// One command, from its submission until nothing remembers it.
pub struct Node {
    /// From [`next_id`].
    pub id: u64,
    /// Its label and its line.
    pub origin: Origin,
    pub(crate) runner: Runner,
    /// The accelerator that launches this node, if one does.
    pub(crate) launcher: Option<DeviceId>,
    /// The owner's device.
    device: Option<DeviceId>,
    /// The queue that it takes its turns for.
    pub queue: QueueId,
    pub(crate) profiled: bool,
    /// Only ever a request: the work may end as if it had not been made.
    is_asked_to_stop: AtomicBool,
    /// Mirrors the phase, for spinning and for pruning without the lock.
    finished: AtomicBool,
    state: Mutex<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Waiting,
    Running,
    /// The work was done or skipped.
    Settled,
    /// The outcome is final, and the owner is being told.
    Finishing,
    Finished,
}

struct State {
    phase: Phase,
    blockers: usize,
    unfinished: usize,
    work: Option<Work>,
    /// Buffers remember finished nodes, so a node lets go of its queue once it has finished and has no event.
    owner: Option<Arc<dyn Owner>>,
    /// Goes to the task, for the same reason: it must close when the work ends.
    span: CommandSpan,
    /// Tells running work that does not poll for it of a request to stop.
    stopper: Option<Waker>,
    error: Option<Error>,
    /// Whether the error is a predecessor's, which outranks whatever this node made of that one's output.
    inherited: bool,
    mark: Option<Mark>,
    behind: Behind,
    successors: SmallVec<[Edge; 1]>,
    wakers: Slab<Waker>,
    watched: bool,
    /// Whether it is the first of any queue's commands to finish with its error, and so the one to report it.
    reports: bool,
    key: u64,
    profile: Option<Box<Profile>>,
}

struct Edge {
    to: Arc<Node>,
    carries_failure: bool,
    blocks: bool,
}

/// What is left to do after a change, once the lock is released.
enum Duty {
    Start(Arc<Node>),
    Skip(Arc<Node>),
    Finish(Arc<Node>),
    Tell(Box<Untold>),
}

/// The successors of a finished node that do not know it yet.
struct Untold {
    edges: smallvec::IntoIter<[Edge; 1]>,
    error: Option<Error>,
}

type Duties = SmallVec<[Duty; 2]>;

pub(crate) struct Setup {
    pub id: u64,
    pub origin: Origin,
    pub runner: Runner,
    pub launcher: Option<DeviceId>,
    pub owner: Option<Arc<dyn Owner>>,
    pub profiled: bool,
}

impl Node {
    /// The node cannot start before `release`.
    pub(crate) fn new(Setup { id, origin, runner, launcher, owner, profiled }: Setup) -> Arc<Self> {
        let span = CommandSpan::new(id, &origin);
        let device = owner.as_ref().map(|owner| owner.device());
        let queue = owner.as_ref().map(|owner| owner.queue()).unwrap_or_default();
        let state = Mutex::new(State {
            phase: Phase::Waiting,
            blockers: 1,
            unfinished: 1,
            work: None,
            owner,
            span,
            stopper: None,
            error: None,
            inherited: false,
            mark: None,
            behind: SmallVec::new(),
            successors: SmallVec::new(),
            wakers: Slab::new(),
            watched: true,
            reports: false,
            key: 0,
            profile: profiled.then(|| Box::new(Profile::at(Instant::now()))),
        });
        let is_asked_to_stop = AtomicBool::new(false);
        let finished = AtomicBool::new(false);
        Arc::new(Self { id, origin, runner, launcher, device, queue, profiled, is_asked_to_stop, finished, state })
    }

    /// Makes `self`, which has not been released, wait for another node.
    pub(crate) fn follow(self: &Arc<Self>, earlier: &Arc<Node>, carries_failure: bool) {
        if !carries_failure && earlier.is_finished() {
            return;
        }
        // Both locks are held, later node first, since the predecessor may finish as soon as the edge is in place.
        let mut own = self.state.lock();
        let mut state = earlier.state.lock();
        if state.phase == Phase::Finished {
            return own.inherit(state.error.as_ref().filter(|_| carries_failure));
        }
        let mark = state.mark.as_ref().filter(|_| self.launcher == earlier.launcher);
        own.behind.extend(mark.map(|mark| (mark.clone(), carries_failure)));
        let blocks = mark.is_none();
        own.blockers += usize::from(blocks);
        own.unfinished += 1;
        state.successors.push(Edge { to: self.clone(), carries_failure, blocks });
    }

    /// Gives the node its work and its place in its owner, and lets it start.
    pub(crate) fn release(self: &Arc<Self>, work: Work, key: u64) {
        let mut duties = Duties::new();
        let mut state = self.state.lock();
        state.work = Some(work);
        state.key = key;
        state.unblock(self, &mut duties);
        drop(state);
        run(duties, None);
    }

    /// Takes the work, unless someone else has.
    pub(crate) fn begin(&self) -> Option<(Work, Behind)> {
        let mut state = self.state.lock();
        let work = state.work.take()?;
        state.phase = Phase::Running;
        if let Some(profile) = &mut state.profile {
            profile.started = Instant::now();
        }
        Some((work, std::mem::take(&mut state.behind)))
    }

    /// Lets the first successors on the same accelerator be launched behind this node.
    pub fn announce_launch(&self, mark: &Mark) {
        let mut state = self.state.lock();
        if state.phase != Phase::Running {
            return;
        }
        state.mark = Some(mark.clone());
        let mut ahead = SmallVec::<[_; 2]>::new();
        let edges = state.successors.iter_mut().take(MAX_EDGES);
        for edge in edges.filter(|edge| edge.blocks && edge.to.launcher == self.launcher) {
            edge.blocks = false;
            ahead.push((edge.to.clone(), edge.carries_failure));
        }
        drop(state);
        let mut duties = Duties::new();
        for (successor, carries_failure) in ahead {
            let mut state = successor.state.lock();
            if state.phase == Phase::Waiting {
                state.behind.push((mark.clone(), carries_failure));
            }
            state.unblock(&successor, &mut duties);
        }
        run(duties, None);
    }

    /// Ends the node's own work. A successor that its back end could run next may be returned through `next`.
    pub(crate) fn settle(
        self: &Arc<Self>,
        outcome: Result<(), Error>,
        times: Option<(Instant, Instant)>,
        next: Option<&mut Option<Ready>>,
    ) {
        let mut duties = Duties::new();
        self.settle_into(outcome, times, &mut duties);
        run(duties, next.map(|next| (next, &**self)));
    }

    fn settle_into(
        self: &Arc<Self>,
        outcome: Result<(), Error>,
        times: Option<(Instant, Instant)>,
        duties: &mut Duties,
    ) {
        let outcome = outcome.map_err(|error| self.origin.blame(error));
        let mut state = self.state.lock();
        if state.error.is_none() {
            state.error = outcome.err();
        }
        if let Some(profile) = &mut state.profile {
            let (started, ended) = times.unwrap_or_else(|| (profile.started, Instant::now()));
            profile.started = started.max(profile.submitted);
            profile.ended = profile.started + (ended - started);
        }
        state.phase = Phase::Settled;
        state.count_down(self, duties);
    }

    /// Fails the node with `cause` if its work has not begun.
    pub(crate) fn withdraw(self: &Arc<Self>, cause: impl FnOnce() -> Error) -> bool {
        let Some((work, _)) = self.begin() else { return false };
        discard(work);
        self.settle(Err(cause()), None, None);
        true
    }

    /// Fails the node if its work has not begun, and says whether it did.
    pub fn cancel(self: &Arc<Self>) -> bool {
        self.withdraw(|| self.cancellation("cancelled before it started"))
    }

    /// Cancels the node, or else asks its work to end early.
    pub fn stop(self: &Arc<Self>) {
        if self.cancel() {
            return;
        }
        self.is_asked_to_stop.store(true, Ordering::Relaxed);
        let stopper = self.state.lock().stopper.take();
        stopper.into_iter().for_each(|stopper| drop(catch(|| stopper.wake())));
    }

    /// Has a request to stop wake this. Look at `is_asked_to_stop` afterwards, for one that came earlier.
    pub fn wake_on_stop(&self, waker: &Waker) {
        let waker = waker.clone();
        let mut state = self.state.lock();
        let unused = if state.phase == Phase::Running { state.stopper.replace(waker) } else { Some(waker) };
        drop(state);
        drop(unused);
    }

    /// Whether its work should end early, with the error that [`stopped`](Self::stopped) gives.
    #[inline]
    pub fn is_asked_to_stop(&self) -> bool {
        self.is_asked_to_stop.load(Ordering::Relaxed)
    }

    /// The error of work that has heeded a request to stop.
    pub fn stopped(&self) -> Error {
        self.cancellation("stopped before it had finished")
    }

    /// Whoever asked for it knows of it, so no queue reports it.
    fn cancellation(&self, message: &str) -> Error {
        let cancelled = self.origin.blame(error(ErrorKind::Cancelled, message));
        mark_observed(&cancelled);
        cancelled
    }

    fn finish(&self, duties: &mut Duties) {
        // No predecessor is left to change the error.
        let mut state = self.state.lock();
        state.phase = Phase::Finishing;
        let error = state.error.clone();
        let owner = state.owner.clone();
        let span = std::mem::take(&mut state.span);
        let stopper = state.stopper.take();
        state.reports = owner.is_some() && error.as_ref().is_some_and(claim);
        let abandoned = state.abandoned_error();
        drop(state);
        drop(span);
        drop(stopper);
        // Before the node shows as finished, so that the handler has run when the queue's `wait` returns.
        if let Some(owner) = &owner {
            owner.finishing(self, error.as_ref());
            abandoned.into_iter().for_each(|error| owner.abandoned(error));
        }
        let mut state = self.state.lock();
        state.phase = Phase::Finished;
        self.finished.store(true, Ordering::Release);
        let successors = std::mem::take(&mut state.successors);
        let wakers = std::mem::take(&mut state.wakers);
        let mark = state.mark.take();
        let key = state.key;
        if !state.watched {
            state.owner = None;
        }
        drop(state);
        drop(mark);

        if successors.len() <= MAX_EDGES {
            tell(successors, error.as_ref(), duties);
        } else {
            duties.push(Duty::Tell(Box::new(Untold { edges: successors.into_iter(), error })));
        }
        if let Some(owner) = &owner {
            owner.finished(key);
        }
        wakers.into_iter().for_each(|(_, waker)| drop(catch(|| waker.wake())));
    }

    /// Notes that the last event of this node is gone.
    pub fn unwatch(&self) {
        let mut state = self.state.lock();
        state.watched = false;
        let error = state.abandoned_error();
        let owner = match state.phase {
            Phase::Finished => state.owner.take(),
            _ => error.as_ref().and_then(|_| state.owner.clone()),
        };
        drop(state);
        if let Some((owner, error)) = owner.zip(error) {
            owner.abandoned(error);
        }
    }

    pub(crate) fn owner(&self) -> Option<Arc<dyn Owner>> {
        self.state.lock().owner.clone()
    }

    /// What a task needs of a ready node: its span, and what its work asks of its device.
    pub(crate) fn hand_over(&self) -> (CommandSpan, Demands) {
        let mut state = self.state.lock();
        (std::mem::take(&mut state.span), state.work.as_ref().map(Work::demands).unwrap_or_default())
    }

    fn dispatch(self: Arc<Self>) {
        if let Runner::Other(starter) = &self.runner {
            starter.start(Ready(self.clone()));
        } else if let Some(owner) = self.owner() {
            // Only a node that was cancelled meanwhile has no owner.
            owner.start(Ready(self));
        }
    }

    fn shares_device_with(&self, other: &Node) -> bool {
        matches!(self.runner, Runner::Device) && self.device == other.device
    }

    /// Whether its outcome is final, and all that it wrote is visible to this thread.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.finished.load(Ordering::Acquire)
    }

    /// Whether it has finished without a failure.
    pub(crate) fn has_succeeded(&self) -> bool {
        self.is_finished() && self.state.lock().error.is_none()
    }

    /// The failure so far. It is final once the node has finished.
    pub fn error(&self) -> Option<Error> {
        self.state.lock().error.clone()
    }

    /// The accelerator's record of the node, from its launch until it finishes.
    pub fn mark(&self) -> Option<Mark> {
        self.state.lock().mark.clone()
    }

    /// How far it has come.
    pub fn status(&self) -> Status {
        let state = self.state.lock();
        match state.phase {
            Phase::Waiting => Status::Submitted,
            Phase::Running | Phase::Settled | Phase::Finishing => Status::Running,
            Phase::Finished if state.error.is_some() => Status::Failed,
            Phase::Finished => Status::Complete,
        }
    }

    /// The times so far, if the node is profiled.
    pub fn profile(&self) -> Option<Profile> {
        self.state.lock().profile.as_deref().copied()
    }

    /// Registers or renews the waker under `key`, and says whether the node has finished instead.
    pub(crate) fn register(&self, key: &mut Option<usize>, waker: &Waker) -> bool {
        let waker = waker.clone();
        let mut state = self.state.lock();
        if state.phase == Phase::Finished {
            return true;
        }
        let old = key.map(|key| state.wakers.remove(key));
        *key = Some(state.wakers.insert(waker));
        drop(state);
        drop(old);
        false
    }

    pub(crate) fn deregister(&self, key: usize) {
        let waker = self.state.lock().wakers.try_remove(key);
        drop(waker);
    }
}

impl State {
    fn abandoned_error(&self) -> Option<Error> {
        self.error.as_ref().filter(|_| self.reports && !self.watched).cloned()
    }

    fn inherit(&mut self, error: Option<&Error>) {
        if error.is_some() && !self.inherited {
            self.error = error.cloned();
            self.inherited = true;
        }
    }

    fn unblock(&mut self, node: &Arc<Node>, duties: &mut Duties) {
        self.blockers -= 1;
        if self.blockers == 0 && self.work.is_some() {
            duties.push(if self.error.is_some() { Duty::Skip(node.clone()) } else { Duty::Start(node.clone()) });
        }
    }

    fn count_down(&mut self, node: &Arc<Node>, duties: &mut Duties) {
        self.unfinished -= 1;
        if self.unfinished == 0 {
            duties.push(Duty::Finish(node.clone()));
        }
    }
}

/// Tells successors that a node has finished.
fn tell(edges: SmallVec<[Edge; 1]>, error: Option<&Error>, duties: &mut Duties) {
    // In reverse, so that the list gives them back in the order of submission.
    for Edge { to, carries_failure, blocks } in edges.into_iter().rev() {
        let mut state = to.state.lock();
        state.inherit(error.filter(|_| carries_failure));
        if blocks {
            state.unblock(&to, duties);
        }
        state.count_down(&to, duties);
    }
}

/// Where to put a successor that the back end of this node could run next.
type Next<'a> = Option<(&'a mut Option<Ready>, &'a Node)>;

fn run(mut duties: Duties, mut next: Next<'_>) {
    let mut spent = None;
    loop {
        for _ in 0..DUTIES_PER_LOOK {
            let Some(duty) = duties.pop() else { return };
            duty.perform(&mut duties, &mut next);
        }
        if spent.get_or_insert_with(Stopwatch::start).elapsed() > DUTY_TIME {
            break;
        }
    }
    spawn_chore(QueueId::default(), move || {
        while let Some(duty) = duties.pop() {
            duty.perform(&mut duties, &mut None);
        }
    });
}

impl Duty {
    #[inline]
    fn perform(self, duties: &mut Duties, next: &mut Next<'_>) {
        match self {
            Self::Finish(node) => node.finish(duties),
            Self::Tell(mut untold) => {
                let edges = untold.edges.by_ref().take(MAX_EDGES).collect();
                let error = untold.error.clone();
                if untold.edges.len() > 0 {
                    duties.push(Self::Tell(untold));
                }
                tell(edges, error.as_ref(), duties);
            }
            Self::Skip(node) => {
                if let Some((work, _)) = node.begin() {
                    discard(work);
                    node.settle_into(Ok(()), None, duties);
                }
            }
            Self::Start(node) if matches!(node.runner, Runner::Inline) => {
                if let Some((work, _)) = node.begin() {
                    node.settle_into(work.run_here(), None, duties);
                }
            }
            Self::Start(node) => match next {
                Some((next @ None, before)) if node.shares_device_with(before) => **next = Some(Ready(node)),
                _ => node.dispatch(),
            },
        }
    }
}
