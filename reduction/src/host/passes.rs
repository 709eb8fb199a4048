//! Work on the host that is no kernel: what a scan does after its items have run, or all of a sort.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::room;

/// Passes that run one after another. The tiles of a pass run in any order, on any threads, and never wait for each
/// other. Each should be over within a millisecond, since its thread cannot leave it for another queue.
pub trait Passes: Send + Sync {
    /// Begins the next pass and gives the number of its tiles, or `None` after the last.
    ///
    /// # Safety
    /// Every tile of the pass before must have run.
    unsafe fn next_pass(&mut self) -> Option<usize>;

    /// Runs one tile.
    ///
    /// # Safety
    /// It must be one of the current pass, and must not have been run.
    unsafe fn run_tile(&self, tile: usize);
}

/// Part number `tile` of so many units, which are cut every `tile_len`.
pub fn tile_of(len: usize, tile_len: usize, tile: usize) -> Range<usize> {
    tile * tile_len..len.min((tile + 1) * tile_len)
}

/// Working memory of which each tile writes its own part. It starts uninitialised.
pub struct Scratch<T>(Box<[MaybeUninit<UnsafeCell<T>>]>);

// SAFETY: it gives out only a raw pointer, whose users must keep apart.
unsafe impl<T: Send + Sync> Sync for Scratch<T> {}

impl<T: Copy> Scratch<T> {
    /// Unwinds with [`NoRoom`](room::NoRoom) if so many values cannot be had.
    pub fn new(len: usize) -> Self {
        Self(room::uninitialised(len))
    }

    /// The first value.
    pub fn start(&self) -> *mut T {
        UnsafeCell::raw_get(self.0.as_ptr().cast())
    }
}
