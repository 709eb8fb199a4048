//! What spinning threads watch, so that they need not take the pool's lock. All of it is a hint: a spinner looks again
//! under the lock before it sleeps.
//!
//! Moving a command to another core costs more than running a light one. So light commands are not announced, and a
//! spinner comes for them only every few microseconds. By then they are a batch, or their waiters have run them.

use std::time::Duration;

use crossbeam_utils::CachePadded;
use windrow_dag::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use windrow_dag::sync::{Stopwatch, spin_until};

/// How long a spinner leaves commands that nobody has announced.
const GRACE: Duration = Duration::from_micros(4);

/// Each has a cache line of its own, since reading one takes that line from whoever writes it next.
#[derive(Default)]
pub struct News {
    announcements: CachePadded<AtomicUsize>,
    has_backlog: CachePadded<AtomicBool>,
}

/// The announcements up to some moment.
#[derive(Clone, Copy, PartialEq)]
pub struct Seen(usize);

impl News {
    /// Calls the spinners at once.
    pub fn announce(&self) {
        self.announcements.fetch_add(1, Ordering::Relaxed);
    }

    pub fn seen(&self) -> Seen {
        Seen(self.announcements.load(Ordering::Relaxed))
    }

    /// Whether commands are queued.
    pub fn has_backlog(&self) -> bool {
        self.has_backlog.load(Ordering::Relaxed)
    }

    /// Only the holder of the pool's lock may call it.
    pub fn set_backlog(&self, has_backlog: bool) {
        if self.has_backlog() != has_backlog {
            self.has_backlog.store(has_backlog, Ordering::Relaxed);
        }
    }

    /// Spins until there may be work, or for `limit`, and says which.
    pub fn await_work(&self, seen: Seen, limit: Duration) -> bool {
        let mut since_last_look = Stopwatch::start();
        spin_until(limit, || {
            if self.seen() != seen {
                return true;
            }
            if since_last_look.elapsed() < GRACE {
                return false;
            }
            since_last_look = Stopwatch::start();
            self.has_backlog()
        })
    }
}
