//! The in-flight limit: a first-come, first-served semaphore, on primitives that loom can see.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use windrow_dag::panic::catch;
use windrow_dag::sync::Mutex;

pub struct Limit(Mutex<State>);

struct State {
    /// Zero whenever someone waits: a freed place goes straight to the first in line, who leaves the line with it.
    free: usize,
    line: BTreeMap<u64, Waker>,
    next_ticket: u64,
}

impl Limit {
    pub fn new(places: usize) -> Self {
        Self(Mutex::new(State { free: places, line: BTreeMap::new(), next_ticket: 0 }))
    }

    pub fn try_acquire(&self) -> bool {
        self.0.lock().take_free()
    }

    pub fn acquire(&self) -> Acquire<'_> {
        Acquire { limit: self, ticket: None }
    }

    pub fn release(&self) {
        let mut state = self.0.lock();
        let Some((_, first)) = state.line.pop_first() else { return state.free += 1 };
        drop(state);
        drop(catch(|| first.wake()));
    }
}

impl State {
    fn take_free(&mut self) -> bool {
        self.free.checked_sub(1).map(|left| self.free = left).is_some()
    }
}

pub struct Acquire<'a> {
    limit: &'a Limit,
    ticket: Option<u64>,
}

impl Future for Acquire<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let waker = context.waker().clone();
        let mut state = self.limit.0.lock();
        let has_place = match self.ticket {
            Some(ticket) => !state.line.contains_key(&ticket),
            None => state.take_free(),
        };
        if has_place {
            self.ticket = None;
            return Poll::Ready(());
        }
        state.next_ticket += 1;
        let ticket = *self.ticket.get_or_insert(state.next_ticket);
        let old = state.line.insert(ticket, waker);
        drop(state);
        drop(old);
        Poll::Pending
    }
}

impl Drop for Acquire<'_> {
    fn drop(&mut self) {
        let Some(ticket) = self.ticket else { return };
        let waker = self.limit.0.lock().line.remove(&ticket);
        // Out of the line means that the place was already given: pass it on.
        if waker.is_none() {
            self.limit.release();
        }
    }
}
