//! One thread's part in one stage, which it can leave between any two work-items for any thread to go on with.
//!
//! A seat owns some tiles, and has run a prefix of their pieces. The last `leaves` items that it ran are in its share,
//! and not yet flushed.

use std::ops::Range;
use std::time::Duration;

use windrow_dag::job::Job;
use windrow_dag::sync::Stopwatch;
use windrow_kernel::extents::{flatten, unflatten};
use windrow_kernel::host::body::{HostForm, Piece};
use windrow_kernel::host::reducers::SWEEP;
use windrow_kernel::lang::space::Space;
use windrow_reduction::host::fold::BLOCK;
use windrow_reduction::host::share::{Setting, Share};

use crate::tiling::{Pieces, Tiling};

/// Items of unknown cost are run in strides that take about this long.
const STRIDE_TIME: Range<Duration> = Duration::from_micros(20)..Duration::from_micros(200);
const LONGEST_STRIDE: usize = 1 << 15;

pub struct Seat {
    /// Its own tiles that it has not begun, and what is left of the current tile and of the current piece.
    tiles: Range<usize>,
    pieces: Pieces,
    piece: Range<usize>,
    /// Whether none of that piece has run.
    is_fresh: bool,
    leaves: usize,
    /// The units to run between looks at whether to go on.
    stride: usize,
    pub share: Option<Box<dyn Share>>,
}

/// Gives a tile that no seat has had.
pub type NextTile<'a> = &'a dyn Fn() -> Option<usize>;

impl Seat {
    pub fn new(tiling: &Tiling, tiles: Range<usize>) -> Self {
        Self {
            tiles,
            pieces: Pieces::default(),
            piece: 0..0,
            is_fresh: false,
            leaves: 0,
            stride: tiling.stride.unwrap_or(shortest_stride(tiling)),
            share: None,
        }
    }

    /// Gives the next piece whole.
    pub fn next_piece(&mut self, tiling: &Tiling, next_tile: NextTile<'_>) -> Option<Range<usize>> {
        loop {
            if let Some(piece) = self.pieces.next() {
                return Some(piece);
            }
            self.pieces = tiling.pieces(self.tiles.next().or_else(next_tile)?);
        }
    }

    /// Runs some tens of microseconds' worth of a kernel, and says whether any of it may be left for this seat.
    ///
    /// # Safety
    /// The setting must be fit for [`Job::new_share`], with the tiling's capacity. The tiling must be the job's, and the same
    /// in every call. No tile may go to two seats in one run.
    pub unsafe fn run_stride(
        &mut self,
        job: &dyn Job,
        tiling: &Tiling,
        setting: Setting<'_>,
        next_tile: NextTile<'_>,
    ) -> bool {
        let bindings = setting.bindings;
        // SAFETY: the caller vouches for the setting.
        let mut share = self.share.take().unwrap_or_else(|| unsafe { job.new_share(setting) });
        let is_grouped = job.program().grouped;
        let is_timed = tiling.stride.is_none() && job.space().count() > 1;
        let clock = is_timed.then(Stopwatch::start);
        // Only items of unknown cost are worth cutting a piece for.
        let longest_run = if tiling.stride.is_some() { usize::MAX } else { self.stride };
        let mut done = 0;
        let has_more = loop {
            if self.piece.is_empty() {
                let Some(piece) = self.next_piece(tiling, next_tile) else { break false };
                self.piece = piece;
                self.is_fresh = true;
            }
            if done >= self.stride {
                break true;
            }
            let is_fresh = std::mem::take(&mut self.is_fresh);
            let first = self.piece.start;
            let sweeps =
                Piece { first, len: self.piece.len() / SWEEP * SWEEP, leaf: 0, folds: true, form: tiling.form };
            let may_fold = is_fresh && tiling.folds && (1..=longest_run).contains(&sweeps.len);
            // SAFETY: the caller vouches for the bindings.
            if may_fold && unsafe { job.can_fold(bindings, sweeps) } {
                // SAFETY: pieces are apart, and a share has room for the nodes of one that folds.
                unsafe { job.run(bindings, sweeps, &mut *share) };
                share.flush_folded(first, sweeps.len);
                self.piece.start += sweeps.len;
                done += sweeps.len;
                continue;
            }
            let len = self.piece.len().min(BLOCK - self.leaves).min(longest_run);
            // SAFETY: pieces are apart, and the capacity is that of a block, of the whole range, or of a group.
            unsafe {
                job.run(bindings, Piece { first, len, leaf: self.leaves, folds: false, form: tiling.form }, &mut *share)
            };
            self.piece.start += len;
            done += len;
            if is_grouped {
                flush_group(&mut *share, job.space(), first);
            } else {
                self.add_leaves(len, &mut *share);
            }
        };
        self.share = Some(share);
        if let Some(clock) = clock.filter(|_| has_more) {
            self.adapt_stride(clock.elapsed());
            self.stride = self.stride.max(shortest_stride(tiling));
        }
        has_more
    }

    /// Flushes whole blocks and the ends of pieces only, since trees down columns need their rows whole.
    fn add_leaves(&mut self, count: usize, share: &mut dyn Share) {
        self.leaves += count;
        if self.leaves == BLOCK || self.piece.is_empty() {
            share.flush(0..self.leaves, self.piece.start - self.leaves, false);
            self.leaves = 0;
        }
    }

    fn adapt_stride(&mut self, spent: Duration) {
        if spent < STRIDE_TIME.start {
            self.stride = (self.stride * 8).min(LONGEST_STRIDE);
        } else if spent > STRIDE_TIME.end {
            let excess = spent.div_duration_f32(STRIDE_TIME.end).min(LONGEST_STRIDE as f32) as usize;
            self.stride = self.stride.div_ceil((excess + 1).next_power_of_two());
        }
    }
}

/// Lanes are only as many as the items of a stride.
fn shortest_stride(tiling: &Tiling) -> usize {
    if tiling.form == HostForm::Lanes { SWEEP } else { 1 }
}

/// A group's leaves stand where its ids do, row by row.
fn flush_group(share: &mut dyn Share, space: &Space, group: usize) {
    let Space { shape, local, .. } = *space;
    let group = unflatten(group, space.groups());
    for row in 0..local[0] * local[1] {
        let first = [group[0] * local[0] + row / local[1], group[1] * local[1] + row % local[1], group[2] * local[2]];
        share.flush(row * local[2]..(row + 1) * local[2], flatten(first, shape), true);
    }
}
