//! Deals a stage's tiles to the threads that share it.
//!
//! The tiles are cut into *stretches*, each with a counter that gives every tile of it once. A thread begins at a stretch of
//! its own, so that it reads memory in one long stream, and then helps with each of the others. With one stretch, tiles are
//! dealt in ascending order. The counters order no memory: the pool's lock does that.

use std::cell::Cell;
use std::ops::Range;

use crossbeam_utils::CachePadded;
use windrow_dag::sync::atomic::{AtomicUsize, Ordering};

#[derive(Debug)]
struct Stretch {
    next: AtomicUsize,
    end: usize,
}

impl Stretch {
    fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&tile| tile < self.end)
    }

    /// Unlike a vain `take`, this leaves the cache line with the other threads.
    fn is_spent(&self) -> bool {
        self.next.load(Ordering::Relaxed) >= self.end
    }
}

/// The tiles that no thread has taken.
#[derive(Debug)]
pub struct Deck {
    stretches: Box<[CachePadded<Stretch>]>,
    hands: AtomicUsize,
}

impl Deck {
    /// Cuts the tiles into so many stretches, which must be at least one.
    pub fn new(tiles: Range<usize>, stretches: usize) -> Self {
        let start_of = |k: usize| tiles.start + (tiles.len() / stretches * k) + k.min(tiles.len() % stretches);
        let stretch = |k| CachePadded::new(Stretch { next: AtomicUsize::new(start_of(k)), end: start_of(k + 1) });
        Self { stretches: (0..stretches).map(stretch).collect(), hands: AtomicUsize::new(0) }
    }

    /// One thread's way to take tiles. It gives `None` only once all have been taken or withdrawn.
    pub fn hand(&self) -> impl Fn() -> Option<usize> {
        let count = self.stretches.len();
        let home = if count > 1 { self.hands.fetch_add(1, Ordering::Relaxed) } else { 0 };
        let current = Cell::new(home);
        move || {
            (current.get()..home + count).find_map(|k| {
                current.set(k);
                let stretch = &self.stretches[k % count];
                if k > home && stretch.is_spent() { None } else { stretch.take() }
            })
        }
    }

    /// Withdraws the tiles that are left.
    pub fn withdraw(&self) {
        for stretch in &self.stretches {
            stretch.next.fetch_max(stretch.end, Ordering::Relaxed);
        }
    }
}
