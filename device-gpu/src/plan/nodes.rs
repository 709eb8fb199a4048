//! Where a block without shuffles folds its trees. Its reductions take turns at one array of nodes.

use windrow_kernel::ir::{Program, Reduction};

use super::layout::{Layout, Role, THREADS};

/// Larger nodes lie in scratch.
const MAX_LOCAL_BYTES: usize = 18 << 10;

/// The nodes of one reduction.
#[derive(Clone, Copy)]
pub struct Nodes {
    pub bytes: usize,
    pub are_local: bool,
}

impl Nodes {
    /// Each thread has one for each of `rows`. A scan has 64 more. One more for every 32 spreads them over the banks.
    pub fn of(reduction: &Reduction, rows: usize) -> Self {
        let bytes = ((rows * THREADS + 64) / 32 * 33 * reduction.accumulator.size().max(1)).next_multiple_of(512);
        Self { bytes, are_local: bytes <= MAX_LOCAL_BYTES }
    }

    /// Those of a reduction in the kernel's own pass, if it has any there.
    pub fn in_kernel(program: &Program, layout: &Layout, k: usize) -> Option<Self> {
        match layout.roles[k] {
            Role::Ordered => Some(Self::of(&program.reductions[k], layout.tile.rows)),
            Role::Free => Some(Self::of(&program.reductions[k], 1)),
            Role::Spilled | Role::Bins | Role::Exact => None,
        }
    }
}

fn most_bytes(program: &Program, layout: &Layout, are_local: bool) -> usize {
    let all = (0..layout.roles.len()).filter_map(|k| Nodes::in_kernel(program, layout, k));
    all.filter(|nodes| nodes.are_local == are_local).map(|nodes| nodes.bytes).max().unwrap_or(0)
}

/// What a block of the kernel's own pass needs in its local memory.
pub fn local_node_bytes(program: &Program, layout: &Layout) -> usize {
    most_bytes(program, layout, true)
}

/// What it needs in scratch.
pub fn scratch_node_bytes(program: &Program, layout: &Layout) -> usize {
    most_bytes(program, layout, false)
}
