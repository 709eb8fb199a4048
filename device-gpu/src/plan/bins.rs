//! How many copies of a reduction's bins a launch keeps: in each block's shared memory, and in scratch.

use windrow_kernel::ir::Program;
use windrow_kernel::lang::space::Space;

use super::layout::{Layout, SMALL, THREADS, Traversal};
use super::nodes::local_node_bytes;
use super::record::{Grid, Target};
use super::stage::{Address, PlannedLaunch};
use crate::dialect::Dialect;

const SHARED_BYTES: usize = 48 << 10;
/// More would leave room for too few blocks.
const SHARED_BIN_BYTES: usize = 32 << 10;
/// Bins that round get a replica for each run of this many joins, as far as the other two limits allow.
const REPLICA_RUN: usize = 64;
const MAX_REPLICAS: usize = 1024;
const REPLICA_BYTES: usize = 64 << 20;

/// One bin in shared memory.
#[derive(Clone, Copy)]
pub struct Cell {
    pub bytes: usize,
    pub align: usize,
    pub has_lock: bool,
}

/// The most replicas whose clearing and joining does not outweigh the items. Without warps that join their own contributions
/// first, runs are longer, and more are worth that.
fn worth_clearing(target: &Target<Address>, grid: &Grid, dialect: Dialect) -> usize {
    let cells_per_item = if dialect == Dialect::Cuda { 4 } else { 16 };
    cells_per_item * grid.count / target.outputs.max(1)
}

pub fn replicas(target: &Target<Address>, cell: Cell, grid: &Grid, dialect: Dialect) -> usize {
    // A block with copies of its own adds each warp's to a bin, or all of them at once. Without, a few bins may take all.
    let joins_per_bin = match target.copies {
        0 => grid.count,
        copies => grid.units * copies.div_ceil(32),
    };
    let affordable = REPLICA_BYTES / target.outputs.saturating_mul(cell.bytes).max(1);
    let affordable = affordable.min(worth_clearing(target, grid, dialect));
    (joins_per_bin / REPLICA_RUN).min(affordable).min(grid.units).clamp(1, MAX_REPLICAS)
}

/// The replicas where each block must have one to itself, so that there can be no more blocks than this.
pub fn own_replicas(target: &Target<Address>, cell: Cell, grid: &Grid) -> usize {
    let affordable = 4 * REPLICA_BYTES / target.outputs.saturating_mul(cell.bytes).max(1);
    affordable.min(worth_clearing(target, grid, Dialect::OpenCl)).min(grid.units).clamp(1, 16 * MAX_REPLICAS)
}

/// Gives each block as many copies of the bins in shared memory as fit and pay.
pub fn share_bins(
    program: &Program,
    space: &Space,
    layout: &Layout,
    target: &mut Target<Address>,
    cell: Cell,
    main: &mut PlannedLaunch,
) {
    let Layout { tile, free_size, roles, .. } = layout;
    let for_leaves = match layout.traversal {
        Traversal::Positional(k) => tile.positional_shared_bytes(program.reductions[k].spread),
        _ => tile.leaf_size * if tile.leaf_size <= SMALL { 32 } else { 8 },
    };
    let for_trees = match layout.dialect {
        Dialect::Cuda => for_leaves + 8 * free_size,
        // A device need have no more than 32 KiB.
        Dialect::OpenCl => (16 << 10) + local_node_bytes(program, layout),
    };
    let sharers = roles.iter().filter(|role| role.has_bins()).count();
    let left = SHARED_BYTES.saturating_sub(for_trees + 256 + sharers * (cell.align + 8));
    let budget = SHARED_BIN_BYTES.min(left) / sharers;
    let copy_bytes = target.outputs.saturating_mul(cell.bytes);
    target.copies = match budget.checked_div(copy_bytes).unwrap_or(0) {
        _ if program.grouped || space.count() < target.outputs => 0,
        _ if cell.has_lock && layout.dialect == Dialect::OpenCl => 0,
        0 => 0,
        THREADS.. => THREADS,
        fitting => (1 << fitting.ilog2()).min(if cell.has_lock { 8 } else { 32 }),
    };
    if target.copies > 0 {
        target.shared_offset = main.shared_bytes.next_multiple_of(cell.align.max(4));
        main.shared_bytes = target.shared_offset + (copy_bytes * target.copies).next_multiple_of(4);
    }
}
