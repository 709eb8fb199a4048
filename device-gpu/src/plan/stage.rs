//! What one kernel of a command comes to on the device.

use smallvec::SmallVec;
use windrow_kernel::ir::{Reduction, Strategy};
use windrow_reduction::list::Run;
use windrow_reduction::order::exact::words_for;

use super::grid::ShardRoots;
use super::pass::Entry;
use super::record::{Boxes, Grid, Meeting, Target};

/// Memory that a stage needs, with its size in bytes, which saturates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// On the device, with any contents.
    Scratch(usize),
    /// On the device, and cleared first.
    Zeroed(usize),
    /// On the device. They are zero before the stage, and its launches leave them zero.
    Tickets(usize),
    /// On the host, for a result by value.
    Result(usize),
}

/// A position in [`Plan::regions`], or `None` for a null pointer.
pub type Address = Option<u16>;

/// One launch. Those of a plan run in order.
#[derive(Clone, Copy, Debug)]
pub struct PlannedLaunch {
    pub entry: Entry,
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
    pub grid: Grid,
    pub ordered: Meeting<Address>,
    pub free: Meeting<Address>,
    /// Where each block has room that its shared memory cannot give, if it needs any.
    pub room: Address,
    /// The argument of a reduction's own pass. The kernel's pass takes [`Plan::targets`].
    pub target: Target<Address>,
}

/// Where a reduction by value leaves its result.
#[derive(Clone, Copy, Debug)]
pub struct ResultPlace {
    pub reduction: usize,
    pub region: u16,
    /// How a shard's roots are laid out.
    pub roots: Option<ShardRoots>,
}

impl ResultPlace {
    /// Visits the accumulators, or an exact sum's words, in a region that starts at `start`.
    pub fn visit(&self, reduction: &Reduction, start: *const u8, visit: &mut dyn FnMut(Run)) {
        let size = reduction.accumulator.size();
        let len = if reduction.strategy == Strategy::Exact { words_for(size) } else { 1 };
        match self.roots {
            Some(roots) => roots.visit(start, size, visit),
            None => visit(Run { first: 0, level: 0, start, len }),
        }
    }
}

/// A kernel's launches, with the memory that they need. It is empty if there is nothing to do.
#[derive(Debug, Default)]
pub struct Plan {
    pub regions: SmallVec<[Region; 4]>,
    pub launches: SmallVec<[PlannedLaunch; 1]>,
    /// Each reduction's target, as the kernel's own pass gets it.
    pub targets: SmallVec<[Target<Address>; 2]>,
    pub results: SmallVec<[ResultPlace; 1]>,
    /// What `traverse_blocks` takes.
    pub boxes: Boxes,
    /// Whether an item can fail, so that the stage needs a guard.
    pub can_fail: bool,
}
