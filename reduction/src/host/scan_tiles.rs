//! The two passes that turn a scan's leaves into its results.
//!
//! The items are seen as rows of `columns`, which [`Cuts`] cuts into lines. A tile is a window of rows in a strip of columns.
//! A line that is no longer than a window belongs to the tile where it starts. A longer one is cut into blocks, counted
//! from its own start, and each block belongs to the tile where that starts.
//!
//! The first pass finds the roots of the whole blocks. Between the passes, each root becomes that of the largest subtree
//! that ends with its block, so that the second pass can take up a line at any block.

use std::any::TypeId;
use std::ops::Range;

use windrow::host::simd::{Compiled, vectorised};

use super::collector::target_of;
use super::cuts::Cuts;
use super::fold::{self, BLOCK};
use super::passes::{Scratch, tile_of};
use super::prefixes::{GROUP, Progress};
use super::room;
use super::share::Setting;
use crate::operators::algebra::{Rules, join, to_value};
use crate::placement::Placement;

/// A tile's rows and columns. So many `f32` columns are a cache line.
pub const WINDOW: usize = 1 << 14;
const STRIP: usize = 16;

/// One run of a scan, which all its threads share.
pub struct Scan<A: Rules> {
    pub cuts: Cuts,
    pub columns: usize,
    start: A::Accumulator,
    is_exclusive: bool,
    results: *mut A::Value,
    /// One for each item. It is `None` if an accumulator is its own result, so that they can wait in its place.
    leaves: Option<Scratch<A::Accumulator>>,
    /// One for each column of each whole block. No two of those start in one aligned run of `BLOCK` rows.
    roots: Scratch<A::Accumulator>,
}

// SAFETY: the results are elements, and each is written by one thread.
unsafe impl<A: Rules> Send for Scan<A> {}
// SAFETY: as above.
unsafe impl<A: Rules> Sync for Scan<A> {}

/// The rows of one line that belong to a tile.
struct Part {
    line: Range<usize>,
    rows: Range<usize>,
}

impl<A: Rules> Scan<A> {
    /// # Safety
    /// As for [`Collector::new`](super::collector::Collector::new).
    pub unsafe fn new(placement: &Placement, start: A::Accumulator, setting: Setting<'_>) -> Self {
        let fits_results = TypeId::of::<A::Accumulator>() == TypeId::of::<A::Value>();
        Self {
            // SAFETY: the caller's promise is the same.
            cuts: unsafe { Cuts::new(placement, setting) },
            columns: placement.geometry.inner,
            start,
            is_exclusive: placement.is_exclusive,
            results: target_of(placement, setting),
            leaves: (!fits_results).then(|| Scratch::new(setting.items)),
            roots: Scratch::new(setting.items / BLOCK),
        }
    }

    #[inline(always)]
    pub fn leaf(&self, item: usize) -> *mut A::Accumulator {
        self.leaves.as_ref().map_or(self.results.cast(), Scratch::start).wrapping_add(item)
    }

    /// Where the root of the whole block from `row` on is kept.
    #[inline(always)]
    pub fn root(&self, row: usize, column: usize) -> *mut A::Accumulator {
        self.roots.start().wrapping_add(row / BLOCK * self.columns + column)
    }

    pub fn tiles(&self) -> usize {
        self.cuts.span().end.div_ceil(WINDOW) * self.columns.div_ceil(STRIP)
    }

    /// A tile's columns, and its parts.
    fn tile(&self, tile: usize) -> (Range<usize>, impl Iterator<Item = Part>) {
        let strips = self.columns.div_ceil(STRIP);
        let Range { start, end } = tile_of(self.cuts.span().end, WINDOW, tile / strips);
        let lines = self.cuts.reaching(start).map(|(_, line)| line).take_while(move |line| line.start < end);
        let parts = lines.map(move |line| {
            let unit = if line.len() > WINDOW { BLOCK } else { WINDOW };
            let cut_after =
                |row: usize| line.end.min(line.start + row.saturating_sub(line.start).next_multiple_of(unit));
            Part { rows: cut_after(start)..cut_after(end), line }
        });
        (tile_of(self.columns, STRIP, tile % strips), parts.filter(|part| !part.rows.is_empty()))
    }

    /// Copies the leaves of some rows, so that those of each column stand together, `height` apart.
    ///
    /// # Safety
    /// The rows must be within the lines, and no other thread may have them in these columns.
    #[inline(always)]
    unsafe fn load(&self, rows: Range<usize>, columns: Range<usize>, height: usize, to: &mut [A::Accumulator]) {
        for (place, row) in rows.enumerate() {
            for (k, column) in columns.clone().enumerate() {
                // SAFETY: the kernel has stored the leaves of all lines.
                to[k * height + place] = unsafe { *self.leaf(row * self.columns + column) };
            }
        }
    }

    /// # Safety
    /// The kernel must have run, and no other thread may have this tile.
    pub unsafe fn find_roots(&self, tile: usize) {
        let (columns, parts) = self.tile(tile);
        let mut parts = parts.filter(|part| part.line.len() > WINDOW).peekable();
        if parts.peek().is_none() {
            return;
        }
        let mut memory = room::filled(A::NEUTRAL, columns.len() * BLOCK + BLOCK / 2);
        let (blocks, scratch) = memory.split_at_mut(columns.len() * BLOCK);
        for row in parts.flat_map(|Part { rows, .. }| (rows.start..rows.end.saturating_sub(BLOCK - 1)).step_by(BLOCK)) {
            // SAFETY: the block is this tile's, and so are its roots.
            unsafe {
                self.load(row..row + BLOCK, columns.clone(), BLOCK, blocks);
                for (column, block) in columns.clone().zip(blocks.chunks_exact_mut(BLOCK)) {
                    self.root(row, column).write(fold::subtree::<A>(block, scratch));
                }
            }
        }
    }

    /// # Safety
    /// The tile's roots must have been found, those of all earlier tiles joined, and no other thread may use its own.
    pub unsafe fn join_roots(&self, tile: usize) {
        let (columns, parts) = self.tile(tile);
        for Part { line, rows } in parts.filter(|part| part.line.len() > WINDOW) {
            for block in (rows.start - line.start) / BLOCK..(rows.end - line.start) / BLOCK {
                let row = line.start + block * BLOCK;
                for level in 0..block.trailing_ones() {
                    for column in columns.clone() {
                        let right = self.root(row, column);
                        // SAFETY: both are whole blocks of this line.
                        unsafe { *right = join::<A>(*self.root(row - (BLOCK << level), column), *right) };
                    }
                }
            }
        }
    }

    /// # Safety
    /// The roots up to its own must have been joined, and no other thread may have this tile.
    pub unsafe fn store_results(&self, tile: usize) {
        let (columns, parts) = self.tile(tile);
        let mut lines = Vec::from_iter(columns.clone().map(|_| Progress::<A>::new()));
        let mut groups = room::filled(A::NEUTRAL, if self.columns > 1 { columns.len() * GROUP } else { 0 });
        vectorised(
            #[inline(always)]
            |compiled| {
                for Part { line, rows } in parts {
                    for (column, progress) in columns.clone().zip(&mut lines) {
                        // SAFETY: a part that does not start its line comes after whole blocks.
                        let root_before =
                            |position: usize| unsafe { *self.root(line.start + position - BLOCK, column) };
                        progress.seek(rows.start - line.start, self.start, root_before);
                    }
                    // SAFETY: the part is this tile's.
                    unsafe {
                        match &mut lines[..] {
                            [only] if self.columns == 1 => self.scan_row(rows, only, compiled),
                            lines => self.scan_columns(rows, columns.clone(), lines, &mut groups, compiled),
                        }
                    }
                }
            },
        );
    }

    /// # Safety
    /// The items must be a part that no other thread has.
    #[inline(always)]
    unsafe fn scan_row(&self, items: Range<usize>, progress: &mut Progress<A>, compiled: Compiled) {
        // The compiler cannot tell that no store changes these.
        let Self { results, is_exclusive, .. } = *self;
        let has_scratch = self.leaves.is_some();
        for first in items.clone().step_by(BLOCK) {
            // SAFETY: these items have leaves, which are this thread's.
            let block = unsafe { std::slice::from_raw_parts_mut(self.leaf(first), BLOCK.min(items.end - first)) };
            progress.advance(block, is_exclusive, compiled);
            if has_scratch {
                for (item, value) in (first..).zip(block) {
                    // SAFETY: every item has a result.
                    unsafe { results.add(item).write(to_value::<A>(*value)) };
                }
            }
        }
    }

    /// # Safety
    /// The rows must be a part that no other thread has in these columns.
    #[inline(always)]
    unsafe fn scan_columns(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        lines: &mut [Progress<A>],
        groups: &mut [A::Accumulator],
        compiled: Compiled,
    ) {
        for top in rows.clone().step_by(GROUP) {
            let rows = top..rows.end.min(top + GROUP);
            // SAFETY: the caller's promise is the same.
            unsafe { self.load(rows.clone(), columns.clone(), GROUP, groups) };
            for (progress, group) in lines.iter_mut().zip(groups.chunks_exact_mut(GROUP)) {
                progress.advance(&mut group[..rows.len()], self.is_exclusive, compiled);
            }
            for (place, row) in rows.enumerate() {
                for (k, column) in columns.clone().enumerate() {
                    let result = to_value::<A>(groups[k * GROUP + place]);
                    // SAFETY: every item has a result.
                    unsafe { self.results.add(row * self.columns + column).write(result) };
                }
            }
        }
    }
}
