//! How the host cuts a stage into tiles for threads to take. The cuts never change a deterministic result.

use std::ops::Range;

use windrow::__private::{Piece, Space};
use windrow::ir::{Program, Spread, Strategy};
use windrow_reduction::__private::{BLOCK, FOLDED_LEVELS, Geometry, folds_steps, words_for};

use crate::kernel_job::KernelJob;

/// A tile has about this many operations at least, or waking a thread would cost more than it saves.
const MIN_TILE_COST: usize = 1 << 18;
const MAX_TILE_ITEMS: usize = 1 << 18;
/// More tiles than threads even out the load.
const TILES_PER_THREAD: usize = 8;
/// The memory that all threads' private bins may take, beyond the first copy.
const PRIVATE_BIN_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub tiles: usize,
    /// The most threads worth using.
    pub workers: usize,
    /// The leaves that each thread needs room for: a power of two.
    pub(crate) capacity: usize,
    /// Whether the reductions take pieces that fold, which can then be longer than `capacity`.
    pub(crate) folds: bool,
    order: Order,
}

#[derive(Clone, Copy, Debug)]
enum Order {
    /// `count` units in a row, `tile` to a tile and `piece` at a time.
    Linear { count: usize, tile: usize, piece: usize },
    /// Down strips of `BLOCK` columns, `rows` to a tile, so that a column's tree stays in cache.
    Strips { geometry: Geometry, rows: usize },
}

fn tile_len(count: usize, least: usize, threads: usize) -> usize {
    (count / (threads * TILES_PER_THREAD)).min(MAX_TILE_ITEMS).max(least).max(1).next_power_of_two()
}

impl Tiling {
    fn new(tiles: usize, threads: usize, capacity: usize, order: Order) -> Self {
        Self { tiles, workers: tiles.clamp(1, threads), capacity, folds: false, order }
    }

    fn linear(count: usize, tile: usize, piece: usize, threads: usize, capacity: usize) -> Self {
        Self::new(count.div_ceil(tile), threads, capacity, Order::Linear { count, tile, piece })
    }

    pub(crate) fn of_bytes(count: usize, threads: usize) -> Self {
        Self::linear(count, 1 << 20, 1 << 20, threads, 0)
    }

    pub fn of_kernel(job: &dyn KernelJob, threads: usize) -> Self {
        let (program, space) = (job.program(), job.space());
        let (count, mut columns, mut bin_bytes) = (space.count(), Geometry::default(), 0);
        let (mut reductions, mut folds) = (program.reductions.iter(), !program.grouped);
        job.placements(&mut |placement, _| {
            let reduction = reductions.next().expect("every reduction was traced");
            let size = reduction.accumulator.size();
            let is_aligned = placement.offset.trailing_zeros() >= FOLDED_LEVELS;
            folds &= reduction.strategy != Strategy::Tree || (folds_steps(reduction.spread, size) && is_aligned);
            match (reduction.strategy, reduction.spread) {
                (Strategy::Exact, _) => bin_bytes += placement.outputs * words_for(size) * 8,
                (Strategy::AnyOrder, Spread::Bins) => bin_bytes += placement.outputs * size,
                (Strategy::Tree, Spread::Axis) if placement.geometry.inner > columns.inner => {
                    columns = placement.geometry
                }
                _ => {}
            }
        });
        // Each thread clears and merges its own bins, which must not outweigh its items.
        let worth_copying = if program.has_loops { usize::MAX } else { count / bin_bytes.div_ceil(8).max(1) };
        let threads = threads.min(worth_copying).min(1 + PRIVATE_BIN_BYTES / bin_bytes.max(1)).max(1);
        Self::of_items(program, space, columns, folds, threads)
    }

    fn of_items(program: &Program, space: &Space, columns: Geometry, folds: bool, threads: usize) -> Self {
        let count = space.count();
        let least = if program.has_loops { 1 } else { MIN_TILE_COST / (program.cost + 4) };
        if program.grouped {
            let (groups, group_len) = (count / space.group_len(), space.group_len());
            return Self::linear(
                groups,
                tile_len(groups, least / group_len, threads),
                1,
                threads,
                group_len.next_power_of_two(),
            );
        }
        let (tile, capacity) = (tile_len(count, least, threads), count.min(BLOCK).next_power_of_two());
        match columns {
            Geometry { outer, len, inner } if inner > BLOCK && count > 0 => {
                let rows = (tile / BLOCK).max(if program.has_loops { 1 } else { 64 });
                let tiles = outer * len.div_ceil(rows) * inner.div_ceil(BLOCK);
                Self::new(tiles, threads, capacity, Order::Strips { geometry: columns, rows })
            }
            // Whole rows at a time, and a power of two of them to a tile.
            Geometry { inner: inner @ 2..=BLOCK, .. } => Self::linear(
                count,
                (tile / inner).next_power_of_two() * inner,
                BLOCK / inner * inner,
                threads,
                capacity,
            ),
            _ if folds => Self { folds, ..Self::linear(count, tile, BLOCK << FOLDED_LEVELS, threads, capacity) },
            _ => Self::linear(count, tile, BLOCK, threads, capacity),
        }
    }

    pub(crate) fn for_each_piece(&self, tile: usize, mut visit: impl FnMut(Piece)) {
        let part = |position: usize, step: usize, end: usize| -> Range<usize> {
            position * step..end.min((position + 1) * step)
        };
        match self.order {
            Order::Linear { count, tile: tile_len, piece } => {
                let units = part(tile, tile_len, count);
                units
                    .clone()
                    .step_by(piece)
                    .for_each(|first| visit(Piece { first, len: piece.min(units.end - first), folds: false }));
            }
            Order::Strips { geometry: Geometry { len, inner, .. }, rows } => {
                let (strips, chunks) = (inner.div_ceil(BLOCK), len.div_ceil(rows));
                let (columns, outer) = (part(tile % strips, BLOCK, inner), tile / strips / chunks);
                for row in part(tile / strips % chunks, rows, len) {
                    visit(Piece {
                        first: (outer * len + row) * inner + columns.start,
                        len: columns.len(),
                        folds: false,
                    });
                }
            }
        }
    }
}
