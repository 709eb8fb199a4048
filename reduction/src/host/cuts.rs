//! Where a range is cut into lines of neighbouring rows. A row is one item, unless the lines run down columns.

use std::ops::Range;

use super::share::Setting;
use crate::placement::{Geometry, Placement};

/// Lines in order, each of which starts where the one before it ends.
#[derive(Clone, Copy)]
pub struct Cuts {
    lines: usize,
    starts: Starts,
}

#[derive(Clone, Copy)]
enum Starts {
    Every(usize),
    Wide(*const usize),
    Narrow(*const u32),
}

// SAFETY: the offsets are only read, and nothing writes them while their kernel runs.
unsafe impl Send for Cuts {}
// SAFETY: as above.
unsafe impl Sync for Cuts {}

impl Cuts {
    /// # Safety
    /// The bindings must hold the placement's offsets, if it has any, for as long as the cuts live.
    pub unsafe fn new(placement: &Placement, setting: Setting<'_>) -> Self {
        let Some(offsets) = &placement.companion else {
            let Geometry { outer, len, .. } = placement.geometry;
            // An empty range can have any number of lines.
            return Self { lines: outer.min(setting.items), starts: Starts::Every(len.min(setting.items)) };
        };
        let first = setting.bindings[offsets.slot].start;
        let starts = if offsets.is_narrow { Starts::Narrow(first.cast()) } else { Starts::Wide(first.cast()) };
        Self { lines: offsets.len - 1, starts }
    }

    /// Where a line starts, or where the last ends.
    #[inline]
    fn start(&self, line: usize) -> usize {
        assert!(line <= self.lines);
        match self.starts {
            Starts::Every(len) => line * len,
            // SAFETY: there is one offset more than lines.
            Starts::Wide(offsets) => unsafe { *offsets.add(line) },
            // SAFETY: as above.
            Starts::Narrow(offsets) => unsafe { *offsets.add(line) as usize },
        }
    }

    /// The rows of all lines.
    pub fn span(&self) -> Range<usize> {
        self.start(0)..self.start(self.lines)
    }

    /// The number and the rows of each line that ends at `row` or later, in order.
    pub fn reaching(&self, row: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.reaching_from(0, row)
    }

    /// The same, given that no line before `earliest` is among them. It is quick if that is the first.
    pub fn reaching_from(&self, earliest: usize, row: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let is_first = earliest < self.lines && self.start(earliest + 1) >= row;
        let mut unknown = earliest..if is_first { earliest } else { self.lines };
        while !unknown.is_empty() {
            let middle = unknown.start.midpoint(unknown.end);
            if self.start(middle + 1) < row { unknown.start = middle + 1 } else { unknown.end = middle }
        }
        (unknown.start..self.lines).map(|line| (line, self.start(line)..self.start(line + 1)))
    }
}
