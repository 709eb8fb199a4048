//! The shape of each traversal's launch. None of these choices changes a deterministic result.

use windrow_reduction::list::Run;
use windrow_reduction::placement::Geometry;

use super::layout::{SMALL, THREADS, Tile};
use super::pass::Pass;
use super::record::Grid;
use crate::dialect::Dialect;

const WARPS: usize = THREADS / 32;
/// Enough threads to fill a large GPU twice over.
const BUSY_THREADS: usize = 1 << 19;

impl Tile {
    /// The items that a warp takes at a time.
    fn warp_len(self) -> usize {
        32 * self.width * self.rows
    }

    /// The items that a block takes at a time.
    pub fn block_len(self) -> usize {
        WARPS * self.warp_len()
    }

    /// `joins` says that blocks end in a tree, which fewer and longer blocks pay for less often.
    pub fn flat(self, grid: &mut Grid, shard_offset: usize, joins: bool, dialect: Dialect) {
        let is_long = joins && self.leaf_size <= SMALL && grid.count >= BUSY_THREADS * self.width * self.rows;
        grid.warp_tiles = if is_long && dialect == Dialect::Cuda { 4 } else { 1 };
        let unit_len = grid.warp_tiles * self.block_len();
        grid.shift = shard_offset % unit_len;
        grid.units = (grid.shift + grid.count).div_ceil(unit_len).max(1);
        grid.vectors &= usize::from(grid.shift.is_multiple_of(self.width));
    }

    pub fn lines(self, grid: &mut Grid, Geometry { outer, len, inner }: Geometry, dialect: Dialect) -> Pass {
        grid.outer = outer;
        grid.len = len;
        grid.inner = inner;
        grid.vectors &= usize::from((if inner == 1 { len } else { inner }).is_multiple_of(self.width));
        if inner == 1 {
            let fills_tiles = len >= 8 * self.warp_len() || (len > 0 && len.is_multiple_of(self.warp_len()));
            let chunk_len = match dialect {
                Dialect::Cuda if fills_tiles => self.warp_len(),
                Dialect::Cuda => len.next_power_of_two().clamp(self.width, 32 * self.width),
                Dialect::OpenCl => len.next_power_of_two().clamp(self.width, self.block_len()),
            };
            grid.chunk_level = chunk_len.ilog2() as usize;
            grid.chunks = len.div_ceil(chunk_len).max(1);
            grid.units = (outer * grid.chunks * chunk_len).div_ceil(self.block_len());
            return Pass::Rows;
        }
        // As deep as leaves the GPU busy, but at least four items, or passes would never end.
        let packs = outer * inner.div_ceil(self.width);
        let deepest = if self.leaf_size <= SMALL { 6 } else { 2 };
        let whole_line = len.div_ceil(self.rows).next_power_of_two().ilog2();
        let busy = (packs * len / self.rows / BUSY_THREADS).checked_ilog2().unwrap_or(0);
        grid.chunk_level = busy.clamp(2, deepest).min(whole_line) as usize;
        grid.chunks = len.div_ceil(self.rows << grid.chunk_level).max(1);
        grid.units = (packs * grid.chunks).div_ceil(THREADS);
        Pass::Columns
    }
}

/// Where `traverse_flat` leaves a shard's roots: the leaves of two tiles, the tiles of two units, and then the units.
#[derive(Clone, Copy, Debug)]
pub struct ShardRoots {
    tile_len: usize,
    unit_len: usize,
    offset: usize,
    count: usize,
}

impl ShardRoots {
    pub fn new(tile: Tile, grid: &Grid, offset: usize, dialect: Dialect) -> Self {
        Self {
            // Without warps, a tile is a whole unit.
            tile_len: if dialect == Dialect::Cuda { tile.warp_len() } else { tile.block_len() },
            unit_len: grid.warp_tiles * tile.block_len(),
            offset,
            count: grid.count,
        }
    }

    pub fn room(self) -> usize {
        2 * self.tile_len + 64 + self.count / self.unit_len + 2
    }

    pub fn visit(self, start: *const u8, size: usize, visit: &mut dyn FnMut(Run)) {
        let Self { tile_len, unit_len, offset, count } = self;
        let mut first = offset;
        let end = offset + count;
        while first < end {
            let fits = |len: usize| first.is_multiple_of(len) && end - first >= len;
            let unit = first / unit_len - offset / unit_len;
            let (position, root_len, len) = if fits(unit_len) {
                (2 * tile_len + 64 + unit, unit_len, (end - first) / unit_len)
            } else if fits(tile_len) {
                (2 * tile_len + usize::from(unit > 0) * 32 + first % unit_len / tile_len, tile_len, 1)
            } else {
                (
                    usize::from(first > offset) * tile_len + first % tile_len,
                    1,
                    (tile_len - first % tile_len).min(end - first),
                )
            };
            visit(Run { first, level: root_len.ilog2(), start: start.wrapping_add(position * size), len });
            first += root_len * len;
        }
    }
}
