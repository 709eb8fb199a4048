//! Plans a kernel for a device whose blocks can meet within a launch, and wait for earlier ones.
//!
//! The last block to arrive folds the blocks' roots, and a scan's blocks tell each other theirs. So each is one launch.

use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_kernel::ir::{Lines, Program, Spread, Strategy};
use windrow_reduction::placement::WhenFull;

use super::arguments::{Binding, Fit};
use super::grid::ShardRoots;
use super::layout::{Layout, Role, THREADS, Tile, Traversal};
use super::lines::LinePlan;
use super::pass::{Entry, Pass};
use super::planner::{MAX_BLOCKS, Planner, ROOT_BYTES, launch_of};
use super::record::{Grid, Meeting, Target};
use super::stage::{Address, Plan, PlannedLaunch, Region, ResultPlace};
use crate::dialect::Dialect;

const LEAST_MAX_BLOCKS: usize = 1 << 22;
/// With more units than this, blocks that are stopped just leave, and do not put their tickets back. See `launch.cuh`.
const ORDERLY_UNITS: usize = 1 << 18;
/// So many roots of this size meet without tickets. See `tree.cuh`.
const FEW_ROOTS: usize = 128;
const FEW_ROOT_BYTES: usize = 8;

/// What planning needs to know of a GPU.
pub trait Capacity {
    fn multiprocessors(&self) -> usize;

    /// How many blocks of `THREADS` threads one multiprocessor runs at once.
    fn resident_blocks(&self, entry: Entry, shared_bytes: usize) -> Result<usize, Error>;
}

pub fn plan(
    job: &dyn Job,
    layout: &Layout,
    fit: Fit,
    binding: &dyn Fn(usize) -> Binding,
    gpu: &dyn Capacity,
) -> Result<Plan, Error> {
    let mut planner = Planner::new(job, layout, fit);
    if planner.plans_at_once(fit) {
        return Ok(planner.plan);
    }
    let mut main = planner.main_launch(fit);
    if layout.traversal == (Traversal::Flat { sharded: false }) {
        main.ordered = planner.meeting(main.grid.units, main.grid.units, layout.tile.leaf_size);
    }
    for k in 0..layout.roles.len() {
        let target = planner.set_up(k, binding, &mut main);
        planner.plan.targets.push(target);
    }
    if let Traversal::Positional(k) = layout.traversal {
        let lines = planner.set_up_lines(k, layout.tile, main.grid)?;
        main = PlannedLaunch {
            entry: Entry { reduction: None, pass: lines.pass },
            grid: lines.grid,
            blocks: lines.blocks,
            ..main
        };
    } else {
        main.blocks = main.grid.units.clamp(1, planner.most_blocks(&main, gpu)?).max(planner.least_blocks(&main.grid));
    }
    main.free = planner.meeting(main.blocks, main.grid.units, layout.free_size);
    planner.plan.launches.push(main);
    for (k, reduction) in job.program().reductions.iter().enumerate() {
        let is_spilled = planner.plan.targets[k].spills != 0;
        match reduction.spread {
            Spread::Whole | Spread::Shard if is_spilled => planner.fold_flat(k, main.grid.count),
            spread if is_spilled && spread.is_positional() => planner.follow_spilled_lines(k, main.grid.count)?,
            _ => planner.follow_up(k, &main.grid),
        }
    }
    Ok(planner.plan)
}

impl Planner<'_> {
    /// Room for `grid_tree` over this many roots, in a launch of so many units.
    fn meeting(&mut self, roots: usize, units: usize, size: usize) -> Meeting<Address> {
        if roots <= 1 || size == 0 {
            return Meeting::default();
        }
        if roots <= FEW_ROOTS && size <= FEW_ROOT_BYTES && units <= ORDERLY_UNITS {
            return Meeting { tickets: self.region(Region::Tickets, roots, 2 * FEW_ROOT_BYTES), roots: None };
        }
        // Each level has at most a 32nd of the one below, rounded up.
        let upper = roots / 31 + 16;
        let tickets = self.region(if units > ORDERLY_UNITS { Region::Zeroed } else { Region::Tickets }, upper, 4);
        Meeting { tickets, roots: self.region(Region::Scratch, roots + upper, size) }
    }

    /// Each block clears and flushes its own bins, so with those there should be no more blocks than run at once.
    fn most_blocks(&self, main: &PlannedLaunch, gpu: &dyn Capacity) -> Result<usize, Error> {
        let has_private_bins = !self.program.grouped && self.layout.roles.iter().any(|role| role.has_bins());
        if !has_private_bins || main.grid.units <= gpu.multiprocessors() {
            return Ok((ROOT_BYTES / self.layout.free_size.max(1)).clamp(LEAST_MAX_BLOCKS, MAX_BLOCKS));
        }
        Ok(gpu.resident_blocks(main.entry, main.shared_bytes)?.max(1) * gpu.multiprocessors())
    }

    /// Plans the traversal of a positional reduction, gives its target the memory for that, and adds what must come first.
    fn set_up_lines(&mut self, k: usize, tile: Tile, items: Grid) -> Result<LinePlan, Error> {
        let placement = self.placements[k];
        let lines = LinePlan::new(tile, self.program.reductions[k].spread, placement, items)?;
        let mut target = self.plan.targets[k];
        if lines.board_bytes > 0 {
            target.board = self.region(Region::Zeroed, lines.board_bytes, 1);
        }
        if lines.list_bytes > 0 {
            target.partials = self.region(Region::Scratch, lines.list_bytes, 1);
            let grid = Grid { units: (target.segments + 2).div_ceil(THREADS), ..lines.grid };
            self.add_pass(k, Pass::ListChunks, grid, target);
        }
        if lines.pass == Pass::Selection {
            self.plan.can_fail |= placement.when_full != WhenFull::Truncates;
            target.result = self.region(Region::Result, 1, size_of::<usize>());
            self.plan.results.extend(target.result.map(|region| ResultPlace { reduction: k, region, roots: None }));
        }
        self.plan.targets[k] = target;
        Ok(lines)
    }

    /// Scans or selects among `count` accumulators in scratch.
    fn follow_spilled_lines(&mut self, k: usize, count: usize) -> Result<(), Error> {
        let tile = Tile::reloading(&self.program.reductions[k]);
        let LinePlan { pass, grid, blocks, .. } = self.set_up_lines(k, tile, Grid::over(count))?;
        let launch = launch_of(Entry { reduction: Some(k), pass }, grid, self.plan.targets[k]);
        self.plan.launches.push(PlannedLaunch { blocks, ..launch });
        Ok(())
    }

    /// Folds `count` accumulators in scratch as one line.
    fn fold_flat(&mut self, k: usize, count: usize) {
        let placement = self.placements[k];
        let mut target = Target { spills: 0, ..self.plan.targets[k] };
        let reduction = &self.program.reductions[k];
        let tile = Tile::reloading(reduction);
        let is_sharded = reduction.strategy == Strategy::Tree && reduction.spread == Spread::Shard;
        let mut grid = Grid::over(count);
        tile.flat(&mut grid, if is_sharded { placement.offset } else { 0 }, true, Dialect::Cuda);
        let ordered =
            if is_sharded { Meeting::default() } else { self.meeting(grid.units, grid.units, tile.leaf_size) };
        if placement.slot.is_none() {
            target.result =
                self.result(k, is_sharded.then(|| ShardRoots::new(tile, &grid, placement.offset, Dialect::Cuda)));
        }
        let launch = launch_of(Entry { reduction: Some(k), pass: Pass::Flat }, grid, target);
        self.plan.launches.push(PlannedLaunch { ordered, ..launch });
    }
}

/// The launches around the main one that reduction `k` may need.
fn passes(layout: &Layout, program: &Program, k: usize) -> &'static [Pass] {
    let is_first = layout.roles.iter().position(|role| *role == Role::Ordered) == Some(k);
    match (layout.roles[k], program.reductions[k].spread) {
        (Role::Free, _) | (Role::Ordered, Spread::Whole) => &[],
        (Role::Exact, _) => &[Pass::StoreExact],
        (Role::Bins, _) => &[Pass::Clear, Pass::StoreBins],
        (Role::Ordered, Spread::Segments | Spread::Scan(Lines::Segments)) => &[Pass::ListChunks],
        (Role::Ordered, Spread::Axis) if is_first => &[Pass::Rows, Pass::Columns],
        (Role::Ordered, _) if is_first => &[],
        (_, Spread::Axis) => &[Pass::Clear, Pass::Rows, Pass::Columns],
        (_, Spread::Bins) => &[Pass::Clear, Pass::Rows],
        (_, Spread::Whole | Spread::Shard) => &[Pass::Clear, Pass::Flat],
        (_, Spread::Segments | Spread::Scan(Lines::Segments)) => &[Pass::Clear, Pass::ListChunks, Pass::Lines],
        (_, Spread::Scan(_)) => &[Pass::Clear, Pass::Lines],
        (_, Spread::Selection) => &[Pass::Clear, Pass::Selection],
    }
}

fn main_passes(layout: &Layout, program: &Program) -> &'static [Pass] {
    match layout.traversal {
        Traversal::Single => &[Pass::Single],
        Traversal::Flat { .. } => &[Pass::Flat],
        Traversal::Lines => &[Pass::Rows, Pass::Columns],
        Traversal::Groups => &[Pass::Groups],
        Traversal::Blocks(_) => &[Pass::Blocks],
        Traversal::Bands => &[],
        Traversal::Positional(k) if program.reductions[k].spread == Spread::Selection => &[Pass::Selection],
        Traversal::Positional(_) => &[Pass::Lines],
    }
}

/// Every entry point: the kernel's own, and those of each reduction. A fused stage has none of its own.
pub fn entries(layout: &Layout, program: &Program) -> Vec<Entry> {
    if layout.traversal == Traversal::Bands {
        return Vec::new();
    }
    let of_reductions = (0..layout.roles.len())
        .flat_map(|k| passes(layout, program, k).iter().map(move |&pass| Entry { reduction: Some(k), pass }));
    main_passes(layout, program).iter().map(|&pass| Entry { reduction: None, pass }).chain(of_reductions).collect()
}
