//! The launch of a scan, a selection or a reduction into segments, and the memory through which its blocks talk.

use windrow_dag::error::{Error, ErrorKind, error};
use windrow_kernel::ir::{Lines, Spread};
use windrow_reduction::placement::{Geometry, Placement};

use super::layout::{THREADS, Tile};
use super::pass::Pass;
use super::record::Grid;

const WARPS: usize = THREADS / 32;
/// See `board.cuh` and `lines.cuh`.
const BOARD_LEVELS: usize = 7;
const BOARD_HEADER: usize = 2;
const LISTED_BYTES: usize = 16;
const MAX_STAGED_BYTES: usize = 32 << 10;
/// Enough to fill a large GPU.
const TICKET_BLOCKS: usize = 1024;

pub struct LinePlan {
    pub pass: Pass,
    pub grid: Grid,
    /// Blocks wait for earlier ones, so there must be just so many.
    pub blocks: usize,
    pub board_bytes: usize,
    /// For the list of the chunks of long segments.
    pub list_bytes: usize,
}

impl Tile {
    /// See `InTurns` in `stretch.cuh`.
    pub fn takes_turns(self) -> bool {
        self.rows == 8
    }

    /// At least the shared memory that a positional traversal takes.
    pub fn positional_shared_bytes(self, spread: Spread) -> usize {
        let roots = (WARPS + 5 * BOARD_LEVELS + 1) * self.leaf_size.max(8);
        let stages = self.takes_turns() || (spread == Spread::Selection && self.width > 1);
        roots + if stages { MAX_STAGED_BYTES } else { 0 }
    }
}

impl LinePlan {
    /// `grid` has the items.
    pub fn new(tile: Tile, spread: Spread, placement: &Placement, mut grid: Grid) -> Result<Self, Error> {
        let chunk_len = tile.block_len();
        let Geometry { outer, len, inner } = placement.geometry;
        (grid.outer, grid.len, grid.inner) = (outer, len, inner);
        grid.chunk_level = chunk_len.ilog2() as usize;
        grid.chunks = len.div_ceil(chunk_len).max(1);
        let has_long_lines = grid.chunks > 1;
        let mut list_bytes = 0;
        let blocks = match spread.lines() {
            Some(Lines::Segments) => {
                let lines = placement.companion.as_ref().map_or(0, |offsets| offsets.len.saturating_add(1));
                share_out_short_lines(&mut grid, lines, chunk_len);
                // A long line has fewer than twice as many chunks as it fills.
                grid.slots = if has_long_lines { 2 * grid.chunks } else { 0 };
                list_bytes = grid.slots * LISTED_BYTES;
                grid.units.max(grid.chunks.min(TICKET_BLOCKS)).min(i32::MAX as usize)
            }
            Some(Lines::Axis) if !has_long_lines || grid.count == 0 => {
                let lines = if grid.count == 0 { 0 } else { outer * inner };
                grid.chunks = 1;
                share_out_short_lines(&mut grid, lines, chunk_len);
                grid.units.clamp(1, i32::MAX as usize)
            }
            _ => {
                grid.units = outer * inner * grid.chunks;
                grid.slots = if has_long_lines { grid.units } else { 0 };
                grid.units
            }
        };
        if blocks.max(grid.chunks) > i32::MAX as usize {
            let message = format_args!("a GPU cannot scan or select {} items at once: work in chunks", grid.count);
            return Err(error(ErrorKind::LimitExceeded, message));
        }
        let (pass, root_size) = if spread == Spread::Selection {
            (Pass::Selection, size_of::<u64>())
        } else {
            (Pass::Lines, tile.leaf_size)
        };
        Ok(Self { pass, grid, blocks, board_bytes: board_bytes(grid.slots, root_size), list_bytes })
    }
}

/// A warp gets about a chunk's worth of lines, and at most one for each lane.
fn share_out_short_lines(grid: &mut Grid, lines: usize, chunk_len: usize) {
    let mean_len = grid.count.div_ceil(lines.max(1)).max(1);
    let fits_threads = mean_len <= chunk_len / 32;
    // With few lines, more warps matter more than busy lanes.
    let for_enough_warps = if fits_threads { 32 } else { lines / (WARPS * TICKET_BLOCKS) };
    grid.warp_lines = (chunk_len / mean_len).min(for_enough_warps).clamp(1, 32);
    grid.units = lines.div_ceil(WARPS * grid.warp_lines);
}

fn board_bytes(slots: usize, root_size: usize) -> usize {
    if slots == 0 {
        return 0;
    }
    let entries: usize = (0..=BOARD_LEVELS).map(|level| (slots >> (5 * level)) + 1).sum();
    (BOARD_HEADER + entries * root_size.div_ceil(4)) * size_of::<u64>()
}
