//! The work that waits for a thread, by queue.
//!
//! Queues take turns. Within one, what has begun comes first, and commands start in the order in which they became
//! ready. Every lane but the idle one has work waiting.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use windrow_dag::device::QueueId;
use windrow_dag::graph::task::Task;

use crate::seat::Seat;
use crate::shared_stage::SharedStage;

/// A lane that has emptied keeps at most this much room.
const IDLE_CAPACITY: usize = 1024;

pub enum Duty {
    Start(Task),
    /// Take tiles of a stage: afresh, or from where another thread left off.
    Join(Arc<SharedStage>, Option<Box<Seat>>),
}

impl Duty {
    pub fn task(&self) -> &Task {
        match self {
            Self::Start(task) => task,
            Self::Join(stage, _) => stage.task(),
        }
    }
}

#[derive(Default)]
struct Lane {
    paused: Vec<(Arc<SharedStage>, Box<Seat>)>,
    /// Running stages, each with the number of threads that it could still use.
    open: Vec<(Arc<SharedStage>, usize)>,
    ready: VecDeque<Task>,
}

#[derive(Default)]
pub struct Agenda {
    lanes: BTreeMap<QueueId, Lane>,
    /// The lane that emptied last, if it still is empty. It stays, since its queue is the likeliest to come back.
    idle: Option<QueueId>,
    last_served: QueueId,
    /// The commands that have not started.
    pub commands: usize,
    /// The threads that running stages could use.
    pub seats: usize,
}

impl Agenda {
    fn lane(&mut self, queue: QueueId) -> &mut Lane {
        self.idle.take_if(|idle| *idle == queue);
        self.lanes.entry(queue).or_default()
    }

    pub fn add(&mut self, duty: Duty) {
        let lane = self.lane(duty.task().queue());
        match duty {
            Duty::Start(task) => {
                lane.ready.push_back(task);
                self.commands += 1;
            }
            Duty::Join(stage, Some(seat)) => {
                lane.paused.push((stage, seat));
                self.seats += 1;
            }
            Duty::Join(stage, None) => self.open(stage, 1),
        }
    }

    /// Invites more threads to a stage: at least one.
    pub fn open(&mut self, stage: Arc<SharedStage>, seats: usize) {
        self.lane(stage.task().queue()).open.push((stage, seats));
        self.seats += seats;
    }

    /// Withdraws a stage's invitation.
    pub fn close(&mut self, stage: &Arc<SharedStage>) {
        self.change(stage.task().queue(), |lane, seats, _| {
            let position = lane.open.iter().position(|(other, _)| Arc::ptr_eq(other, stage))?;
            *seats -= lane.open.remove(position).1;
            Some(())
        });
    }

    /// The queues that have work waiting, in the order of their turns.
    pub fn queues(&self) -> impl Iterator<Item = QueueId> {
        let later = self.lanes.range((Excluded(self.last_served), Unbounded));
        let listed = later.chain(self.lanes.range(..=self.last_served)).map(|(queue, _)| *queue);
        listed.filter(|queue| self.idle != Some(*queue))
    }

    pub fn queue_count(&self) -> usize {
        self.lanes.len() - usize::from(self.idle.is_some())
    }

    /// Gives a queue its turn.
    pub fn take(&mut self, queue: QueueId) -> Option<Duty> {
        self.last_served = queue;
        self.take_begun(queue, |_| true).or_else(|| self.take_ready(queue, VecDeque::pop_front))
    }

    /// Work that is wanted, out of its turn, if some is at hand.
    pub fn take_if(&mut self, queue: QueueId, is_wanted: impl Fn(&Task) -> bool) -> Option<Duty> {
        let start = self.take_ready(queue, |ready| ready.pop_back_if(|task| is_wanted(task)));
        start.or_else(|| self.take_begun(queue, is_wanted))
    }

    fn take_ready(&mut self, queue: QueueId, pick: impl FnOnce(&mut VecDeque<Task>) -> Option<Task>) -> Option<Duty> {
        self.change(queue, |lane, _, commands| {
            let task = pick(&mut lane.ready)?;
            *commands -= 1;
            Some(Duty::Start(task))
        })
    }

    fn take_begun(&mut self, queue: QueueId, is_wanted: impl Fn(&Task) -> bool) -> Option<Duty> {
        if self.seats == 0 {
            return None;
        }
        self.change(queue, |lane, seats, _| {
            // The seat that was left last is the likeliest to be in cache.
            if let Some((stage, seat)) = lane.paused.pop_if(|(stage, _)| is_wanted(stage.task())) {
                *seats -= 1;
                return Some(Duty::Join(stage, Some(seat)));
            }
            let position = lane.open.iter().position(|(stage, _)| is_wanted(stage.task()))?;
            *seats -= 1;
            let (stage, left) = &mut lane.open[position];
            *left -= 1;
            Some(Duty::Join(if *left > 0 { stage.clone() } else { lane.open.remove(position).0 }, None))
        })
    }

    /// Lets `change` take from a lane, and count that off the seats and the commands.
    fn change<T>(
        &mut self,
        queue: QueueId,
        change: impl FnOnce(&mut Lane, &mut usize, &mut usize) -> Option<T>,
    ) -> Option<T> {
        if self.idle == Some(queue) {
            return None;
        }
        let lane = self.lanes.get_mut(&queue)?;
        let taken = change(lane, &mut self.seats, &mut self.commands);
        if lane.paused.is_empty() && lane.open.is_empty() && lane.ready.is_empty() {
            lane.ready.shrink_to(IDLE_CAPACITY);
            if let Some(older) = self.idle.replace(queue) {
                self.lanes.remove(&older);
            }
        }
        taken
    }
}
