//! How much work a kernel is, and every scheduling rule that follows from that. No rule here changes a result.

use super::program::{Program, Spread};

/// The host runs this many operations in about a microsecond.
const LIGHT_OPERATIONS: usize = 1 << 12;
/// A larger buffer may have to be allocated or copied first, which is not light.
const LIGHT_BUFFER_BYTES: usize = 1 << 16;
/// A GPU runs this much in a few microseconds.
const TINY_OPERATIONS: usize = 1 << 20;
const TINY_ITEMS: usize = 1 << 16;
/// With fewer operations than this, waking a thread for a tile costs more than it saves.
const TILE_OPERATIONS: usize = 1 << 18;
/// A heavier item gains nothing from being unrolled over vectors.
const STREAMING_OPERATIONS: usize = 256;

/// A GPU runs this much in about a millisecond.
const BRIEF_OPERATIONS: usize = 1 << 33;
/// A large GPU runs this many items at once.
const WAVE_ITEMS: usize = 1 << 18;
/// Any thread's stack has room for this much private memory, even in an unoptimised build.
const SHALLOW_BYTES: usize = 16 << 10;

/// An estimate of one work-item's work. That of an item with loops is unknown, and counts as large.
#[derive(Clone, Copy, Debug)]
pub struct Cost<'a>(&'a Program);

impl<'a> Cost<'a> {
    /// The cost of a program's items.
    pub fn of(program: &'a Program) -> Self {
        Self(program)
    }

    /// Whether one item may take any time at all.
    pub fn is_unbounded(self) -> bool {
        self.0.has_loops
    }

    /// Whether the host runs so many items, on buffers of at most this size, in less time than it takes to wake a thread.
    pub fn is_light(self, items: usize, largest_buffer_bytes: usize) -> bool {
        let operations = self.0.operations.saturating_add(1).saturating_mul(items);
        !self.is_unbounded() && operations <= LIGHT_OPERATIONS && largest_buffer_bytes <= LIGHT_BUFFER_BYTES
    }

    /// Whether a GPU runs so many items in one launch of a few microseconds.
    pub fn is_tiny(self, items: usize) -> bool {
        let operations = self.0.operations.saturating_mul(items);
        let is_one_launch = self.0.reductions.iter().all(|reduction| reduction.spread == Spread::Whole);
        !self.is_unbounded() && operations <= TINY_OPERATIONS && items <= TINY_ITEMS && is_one_launch
    }

    /// About how long so many items take on a GPU. It is infinite if there is no telling.
    pub fn gpu_milliseconds(self, items: usize) -> f32 {
        let operations = self.0.operations.saturating_add(1).saturating_mul(items);
        if self.is_unbounded() { f32::INFINITY } else { operations as f32 / BRIEF_OPERATIONS as f32 }
    }

    /// Whether so many items can go before other work on a GPU without holding that up for long.
    pub fn is_brief(self, items: usize) -> bool {
        items <= WAVE_ITEMS || self.gpu_milliseconds(items) <= 1.0 / 16.0
    }

    /// Whether only the pool's own threads have the stack for an item.
    pub fn needs_deep_stack(self) -> bool {
        self.0.private_memory.total > SHALLOW_BYTES
    }

    /// Whether an item is short enough for its speed to be that of memory.
    pub fn is_streaming(self) -> bool {
        // Filling or copying a large value counts as one operation.
        !self.is_unbounded() && self.0.operations + self.0.private_memory.total / 4 <= STREAMING_OPERATIONS
    }

    /// The fewest items that are worth a host thread's while.
    pub fn least_tile(self) -> usize {
        // The loop around an item adds a few operations of its own.
        if self.is_unbounded() { 1 } else { TILE_OPERATIONS / self.0.operations.saturating_add(4) }
    }

    /// The most host threads worth using for so many items, if each must clear and merge this much memory of its own.
    pub fn most_threads(self, items: usize, private_bytes: usize) -> usize {
        if self.is_unbounded() { usize::MAX } else { items / private_bytes.div_ceil(8).max(1) }
    }
}
