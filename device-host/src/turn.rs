//! How long a thread works for one queue while others wait.

use std::time::Duration;

use windrow_dag::device::QueueId;
use windrow_dag::sync::Stopwatch;
use windrow_dag::sync::atomic::{AtomicUsize, Ordering};

/// Long enough that changing over costs nothing that can be measured.
const TURN: Duration = Duration::from_micros(500);

const NOBODY: usize = 0;
const SEVERAL: usize = usize::MAX;

/// Which queues have work that no thread is free for. It is a hint, which busy threads read without the pool's lock.
pub struct Contention(AtomicUsize);

impl Contention {
    pub fn new() -> Self {
        Self(AtomicUsize::new(NOBODY))
    }

    /// Only the holder of the pool's lock may call it, with the first of those queues and their number.
    pub fn set(&self, waiting: Option<(QueueId, usize)>) {
        let value = waiting.map_or(NOBODY, |(first, count)| if count == 1 { first.0 } else { SEVERAL });
        // A needless store would take the cache line from every busy thread.
        if self.0.load(Ordering::Relaxed) != value {
            self.0.store(value, Ordering::Relaxed);
        }
    }
}

/// One thread's turn for one queue.
pub struct Turn<'a> {
    pub queue: QueueId,
    /// `None` if the turn ends even when nobody waits.
    contention: Option<&'a Contention>,
    /// Work that is over in a moment does not start it.
    clock: Option<Stopwatch>,
    strides: u64,
}

impl<'a> Turn<'a> {
    pub fn new(queue: QueueId, contention: Option<&'a Contention>) -> Self {
        Self { queue, contention, clock: None, strides: 0 }
    }

    /// Whether the thread should go on to another queue.
    #[inline]
    pub fn is_over(&mut self) -> bool {
        let waiting = self.contention.map_or(SEVERAL, |contention| contention.0.load(Ordering::Relaxed));
        waiting != NOBODY && waiting != self.queue.0 && self.has_run_out()
    }

    /// Whether the turn has had its time, whoever waits.
    pub fn has_run_out(&mut self) -> bool {
        self.start_clock().elapsed() >= TURN
    }

    /// Says whether to run another stride. A turn gets at least one, or its thread could be handed on for ever.
    #[inline]
    pub fn allows_stride(&mut self) -> bool {
        self.strides += 1;
        if self.strides == 2 {
            self.start_clock();
        }
        self.strides == 1 || !self.is_over()
    }

    fn start_clock(&mut self) -> &Stopwatch {
        self.clock.get_or_insert_with(Stopwatch::start)
    }
}
