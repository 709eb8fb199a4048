//! The thread that retires what nobody waits for. It spins, then naps, and sleeps while nothing is in flight.

use std::time::Duration;

use windrow_dag::sync::{Stopwatch, nap, spin_until, thread};

use super::driver::Driver;
use super::set::Streams;

/// How long the poller keeps a core busy before it naps.
const SPIN: Duration = Duration::from_millis(2);
const IDLE_SPIN: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(1);
/// Asking the driver slows down a thread that is launching, so then the poller asks only this often.
const BUSY_INTERVAL: Duration = Duration::from_micros(100);

/// The one poller of a GPU's streams.
pub struct Poller<'a, D: Driver> {
    streams: &'a Streams<D>,
    seen_launches: usize,
    since_activity: Stopwatch,
}

impl<'a, D: Driver + 'static> Poller<'a, D> {
    /// Its thread must be the one that the streams were told of.
    pub fn new(streams: &'a Streams<D>) -> Self {
        Self { streams, seen_launches: 0, since_activity: Stopwatch::start() }
    }

    /// Looks at every stream once, and then waits as long as is right. The thread must call it for ever.
    pub fn turn(&mut self) {
        self.stand_back();
        if self.streams.retire_unwatched() {
            self.since_activity = Stopwatch::start();
        }
        match (self.streams.load(), self.since_activity.elapsed()) {
            // A launch unparks after it has counted, and a token that came early is kept.
            (0, quiet) if quiet > IDLE_SPIN => thread::park(),
            (_, quiet) if quiet > SPIN => nap((quiet / 32).min(LONGEST_NAP)),
            _ => thread::yield_now(),
        }
    }

    /// Leaves the driver to a launching thread for as long as that keeps launching, up to a limit.
    fn stand_back(&mut self) {
        if !self.sees_launch() {
            return;
        }
        self.since_activity = Stopwatch::start();
        while self.since_activity.elapsed() < BUSY_INTERVAL && spin_until(BUSY_INTERVAL / 10, || self.sees_launch()) {}
    }

    fn sees_launch(&mut self) -> bool {
        let launches = self.streams.launches();
        std::mem::replace(&mut self.seen_launches, launches) != launches
    }
}
