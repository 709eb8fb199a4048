//! How much each queue may have on the GPU, so that one's backlog leaves room for the others.
//!
//! A command holds a [`Ticket`] from before its launch until it is retired. One that gets none waits in its queue's
//! line. A queue without tickets always gets one, so a line is never left without a ticket whose return will look at it.
//! Whoever is told of room empties the line as far as it fits, and until then nobody else is told.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use windrow_dag::device::QueueId;
use windrow_dag::sync::Mutex;

/// The weights that may be in flight.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Of one queue. Its line moves again at half of this.
    pub queue: usize,
    /// Of all queues together, apart from the first command of each.
    pub total: usize,
}

/// Gives out the tickets of one GPU, for commands of type `T`.
pub struct Admission<T> {
    limits: Limits,
    state: Mutex<State<T>>,
    on_room: Box<dyn Fn(QueueId) + Send + Sync>,
}

struct State<T> {
    lanes: BTreeMap<QueueId, Lane<T>>,
    total: usize,
}

struct Lane<T> {
    load: usize,
    line: VecDeque<(T, usize)>,
    is_moving: bool,
}

/// A command's place on the GPU, which dropping gives back.
pub struct Ticket<T> {
    admission: Arc<Admission<T>>,
    queue: QueueId,
    weight: usize,
    /// The weight that its own queue had in flight when it was given.
    pub own_load: usize,
    /// The same of all other queues.
    pub other_load: usize,
}

impl Limits {
    fn fit(self, weight: usize, load: usize, total: usize) -> bool {
        load == 0 || (load + weight <= self.queue && total + weight <= self.total)
    }
}

impl<T> Admission<T> {
    /// `on_room` must have [`next`](Self::next) called for that queue, without waiting for it, until that gives nothing.
    pub fn new(limits: Limits, on_room: impl Fn(QueueId) + Send + Sync + 'static) -> Arc<Self> {
        let state = Mutex::new(State { lanes: BTreeMap::new(), total: 0 });
        Arc::new(Self { limits, state, on_room: Box::new(on_room) })
    }

    /// Gives the command back with its ticket, or keeps it in line.
    pub fn admit(self: &Arc<Self>, queue: QueueId, weight: usize, command: T) -> Option<(T, Ticket<T>)> {
        let mut state = self.state.lock();
        let State { lanes, total } = &mut *state;
        let lane = lanes.entry(queue).or_insert_with(|| Lane { load: 0, line: VecDeque::new(), is_moving: false });
        if lane.line.is_empty() && self.limits.fit(weight, lane.load, *total) {
            return Some((command, self.ticket(queue, weight, &mut lane.load, total)));
        }
        lane.line.push_back((command, weight));
        None
    }

    /// The first command in a line that was reported to have room, if it fits.
    pub fn next(self: &Arc<Self>, queue: QueueId) -> Option<(T, Ticket<T>)> {
        let mut state = self.state.lock();
        let State { lanes, total } = &mut *state;
        let lane = lanes.get_mut(&queue).expect("a lane stays while its line moves");
        if let Some((command, weight)) =
            lane.line.pop_front_if(|(_, weight)| self.limits.fit(*weight, lane.load, *total))
        {
            return Some((command, self.ticket(queue, weight, &mut lane.load, total)));
        }
        lane.is_moving = false;
        if lane.load == 0 {
            lanes.remove(&queue);
        }
        None
    }

    fn ticket(self: &Arc<Self>, queue: QueueId, weight: usize, load: &mut usize, total: &mut usize) -> Ticket<T> {
        let ticket = Ticket { admission: self.clone(), queue, weight, own_load: *load, other_load: *total - *load };
        *load += weight;
        *total += weight;
        ticket
    }

    fn release(&self, queue: QueueId, weight: usize) {
        let mut state = self.state.lock();
        let State { lanes, total } = &mut *state;
        let lane = lanes.get_mut(&queue).expect("a lane stays while it has tickets");
        lane.load -= weight;
        *total -= weight;
        match lane.line.front() {
            _ if lane.is_moving => {}
            None if lane.load == 0 => drop(lanes.remove(&queue)),
            Some(&(_, next)) if lane.load <= self.limits.queue / 2 && self.limits.fit(next, lane.load, *total) => {
                lane.is_moving = true;
                drop(state);
                (self.on_room)(queue);
            }
            _ => {}
        }
    }
}

impl<T> Drop for Ticket<T> {
    fn drop(&mut self) {
        self.admission.release(self.queue, self.weight);
    }
}
