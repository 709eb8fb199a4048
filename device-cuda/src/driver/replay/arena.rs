//! The memory that a recording's graph has to itself, in one allocation.

use crate::driver::api::CUdeviceptr;
use crate::plan::steering::{Current, PARAMETER_WORDS};

/// Hands out one area from its start.
#[derive(Clone, Copy, Default)]
pub struct Area {
    pub start: CUdeviceptr,
    used: usize,
    /// The most that was in use at once, which saturates.
    pub len: usize,
}

impl Area {
    pub fn take(&mut self, bytes: usize, alignment: usize) -> CUdeviceptr {
        let offset = self.used.checked_next_multiple_of(alignment).unwrap_or(usize::MAX);
        self.used = offset.saturating_add(bytes);
        self.len = self.len.max(self.used);
        self.start.wrapping_add(offset as u64)
    }

    pub fn reuse(&mut self) {
        self.used = 0;
    }
}

/// The sizes are known only once the graph has been laid out, so that is done twice: first with the default, to measure.
#[derive(Clone, Copy, Default)]
pub struct Arena {
    pub parameters: CUdeviceptr,
    pub current: CUdeviceptr,
    pub posts: Area,
    pub mailbox: Area,
    /// Each stage has these two to itself, and leaves the tickets zero.
    pub tickets: Area,
    pub scratch: Area,
}

pub const ALIGNMENT: usize = 256;

impl Arena {
    /// Gives unused areas of the measured sizes from `start` on, and the bytes of all.
    pub fn placed_at(&self, start: CUdeviceptr) -> (Self, usize) {
        let mut whole = Area { start, ..Area::default() };
        let parameters = whole.take(8 * PARAMETER_WORDS, ALIGNMENT);
        let current = whole.take(size_of::<Current>(), ALIGNMENT);
        let place = |measured: Area| Area { start: whole.take(measured.len, ALIGNMENT), ..Area::default() };
        let [posts, mailbox, tickets, scratch] = [self.posts, self.mailbox, self.tickets, self.scratch].map(place);
        (Self { parameters, current, posts, mailbox, tickets, scratch }, whole.len)
    }

    /// The bytes from its start that must be zero before the first replay.
    pub fn zeroed_bytes(&self) -> usize {
        (self.scratch.start - self.parameters) as usize
    }
}
