//! How the host cuts a stage into tiles for threads to take. The cuts never change a deterministic result.
//!
//! The tiles of a stage are apart and cover it, and so do the pieces of a tile. A piece has at most `capacity` items,
//! unless the tiling folds; that of a group kernel is one group.

use std::ops::Range;

use windrow_dag::job::Job;
use windrow_kernel::host::body::Piece;
use windrow_kernel::ir::{Cost, Program, Spread, Strategy};
use windrow_kernel::lang::space::Space;
use windrow_reduction::host::fold::{BLOCK, FOLDED_LEVELS, takes_folded_pieces};
use windrow_reduction::order::exact::words_for;
use windrow_reduction::placement::Geometry;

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
    pub capacity: usize,
    /// Whether the reductions take pieces that fold, which can then be longer than `capacity`.
    pub folds: bool,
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

    pub fn of_bytes(count: usize, threads: usize) -> Self {
        Self::linear(count, 1 << 20, 1 << 20, threads, 0)
    }

    pub fn of_kernel(job: &dyn Job, threads: usize) -> Self {
        let program = job.program();
        let space = job.space();
        let count = space.count();
        let mut columns = Geometry::default();
        let mut bin_bytes = 0;
        let mut reductions = program.reductions.iter();
        let mut folds = !program.grouped;
        job.placements(&mut |placement, _| {
            let reduction = reductions.next().expect("every reduction was traced");
            let size = reduction.accumulator.size();
            folds &= takes_folded_pieces(reduction, placement);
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
        let worth_copying = Cost::of(program).most_threads(count, bin_bytes);
        let threads = threads.min(worth_copying).min(1 + PRIVATE_BIN_BYTES / bin_bytes.max(1)).max(1);
        Self::of_items(program, space, columns, folds, threads)
    }

    fn of_items(program: &Program, space: &Space, columns: Geometry, folds: bool, threads: usize) -> Self {
        let count = space.count();
        let cost = Cost::of(program);
        let least = cost.least_tile();
        if program.grouped {
            let groups = count / space.group_len();
            let group_len = space.group_len();
            return Self::linear(
                groups,
                tile_len(groups, least / group_len, threads),
                1,
                threads,
                group_len.next_power_of_two(),
            );
        }
        let tile = tile_len(count, least, threads);
        let capacity = count.min(BLOCK).next_power_of_two();
        match columns {
            Geometry { outer, len, inner } if inner > BLOCK && count > 0 => {
                let rows = (tile / BLOCK).max(if cost.is_unbounded() { 1 } else { 64 });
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

    pub fn for_each_piece(&self, tile: usize, mut visit: impl FnMut(Piece)) {
        let part =
            |position: usize, len: usize, end: usize| -> Range<usize> { position * len..end.min((position + 1) * len) };
        match self.order {
            Order::Linear { count, tile: tile_len, piece } => {
                let units = part(tile, tile_len, count);
                units
                    .clone()
                    .step_by(piece)
                    .for_each(|first| visit(Piece { first, len: piece.min(units.end - first), folds: false }));
            }
            Order::Strips { geometry: Geometry { len, inner, .. }, rows } => {
                let strips = inner.div_ceil(BLOCK);
                let chunks = len.div_ceil(rows);
                let columns = part(tile % strips, BLOCK, inner);
                let outer = tile / strips / chunks;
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
