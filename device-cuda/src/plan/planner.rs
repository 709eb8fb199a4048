//! Plans one kernel, with the passes that its reductions need before and after.
//!
//! The kernel's own pass follows the lines of its first ordered reduction. Any tree with other lines *spills* its leaves
//! to scratch, and is folded by passes of its own. No choice made here changes a deterministic result.

use smallvec::SmallVec;
use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_kernel::extents::saturating_product;
use windrow_kernel::ir::{Program, Spread, Strategy, Upkeep};
use windrow_kernel::lang::space::Space;
use windrow_reduction::order::exact::words_for;
use windrow_reduction::placement::{Geometry, Placement, WhenFull};

use super::arguments::{Binding, Fit};
use super::bins::{Cell, replicas, share_bins};
use super::boxes;
use super::grid::ShardRoots;
use super::layout::{Entry, Layout, Pass, Role, THREADS, Tile, Traversal};
use super::lines::LinePlan;
use super::record::{Divisor, Grid, Meeting, Target};
use super::stage::{Address, Plan, PlannedLaunch, Region, ResultPlace};

/// Blocks loop over their units, so no grid need be larger.
const MAX_BLOCKS: usize = 1 << 24;
/// Other work waits for running blocks to end, so a kernel gets many, as long as their roots take at most this much.
const ROOT_BYTES: usize = 64 << 20;
const LEAST_MAX_BLOCKS: usize = 1 << 22;
/// With more units than this, blocks that are stopped just leave, and do not put their tickets back. See `launch.cuh`.
const ORDERLY_UNITS: usize = 1 << 18;
/// So many roots of this size meet without tickets. See `tree.cuh`.
const FEW_ROOTS: usize = 128;
const FEW_ROOT_BYTES: usize = 8;

/// The longest run of a thread's accumulator that rounds in any order: in joins for one result, and in items for bins.
const FREE_RUN: usize = 128;
const BIN_RUN: usize = 256;
/// Bins that are widened need none for accuracy. So many keep the blocks' last atomics from waiting for each other.
const WIDE_REPLICAS: usize = 16;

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
    let mut planner = Planner { program: job.program(), space: job.space(), layout, plan: Plan::default() };
    if planner.space.count() == 0 && planner.program.reductions.is_empty() {
        return Ok(planner.plan);
    }
    planner.plan.can_fail = layout.fallible || !fit.covered;
    if let Traversal::Blocks(mapping) = layout.traversal {
        let (boxes, blocks) = boxes::cut(planner.space, mapping);
        let launch =
            launch_of(Entry { reduction: None, pass: Pass::Blocks }, planner.whole_grid(fit), Target::default());
        planner.plan.launches.push(PlannedLaunch { blocks, ..launch });
        return Ok(Plan { boxes, ..planner.plan });
    }
    let mut placements = SmallVec::<[&Placement; 2]>::new();
    job.placements(&mut |placement, _| placements.push(placement));
    let followed = layout.roles.iter().position(|role| *role == Role::Ordered).map(|k| placements[k]);

    let mut main = planner.main_launch(fit, followed);
    for (k, placement) in placements.iter().enumerate() {
        let target = planner.set_up(k, placement, binding, followed, &mut main);
        planner.plan.targets.push(target);
    }
    if let Traversal::Positional(k) = layout.traversal {
        let lines = planner.set_up_lines(k, placements[k], layout.tile, main.grid)?;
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
    for (k, placement) in placements.iter().enumerate() {
        planner.follow_up(k, placement, &main.grid)?;
    }
    Ok(planner.plan)
}

struct Planner<'a> {
    program: &'a Program,
    space: &'a Space,
    layout: &'a Layout,
    plan: Plan,
}

/// A launch of `THREADS` threads to a block, and a block to each unit.
fn launch_of(entry: Entry, grid: Grid, target: Target<Address>) -> PlannedLaunch {
    PlannedLaunch {
        entry,
        blocks: grid.units.min(MAX_BLOCKS),
        threads: THREADS,
        shared_bytes: 0,
        grid,
        ordered: Meeting::default(),
        free: Meeting::default(),
        target,
    }
}

impl Planner<'_> {
    fn region(&mut self, kind: fn(usize) -> Region, count: usize, size: usize) -> Address {
        self.plan.regions.push(kind(count.saturating_mul(size)));
        Some(self.plan.regions.len() as u16 - 1)
    }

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

    fn whole_grid(&self, fit: Fit) -> Grid {
        let Space { offset, shape, local, .. } = *self.space;
        Grid { offset, shape, local, count: self.space.count(), vectors: fit.vectors.into(), ..Grid::default() }
    }

    /// Chooses the kernel's own traversal.
    fn main_launch(&mut self, fit: Fit, followed: Option<&Placement>) -> PlannedLaunch {
        let Self { layout, space, .. } = *self;
        let mut grid = self.whole_grid(fit);
        let mut threads = THREADS;
        let mut ordered = Meeting::default();
        let pass = match (layout.traversal, followed) {
            (Traversal::Single, _) => {
                grid.units = 1;
                threads = 1;
                Pass::Single
            }
            (Traversal::Groups, _) => {
                let groups = space.groups();
                grid.units = saturating_product(&groups);
                grid.group_len = space.group_len();
                [_, grid.outer, grid.inner] = groups;
                threads = space.group_len().next_multiple_of(32);
                Pass::Groups
            }
            (Traversal::Lines, Some(followed)) => layout.tile.lines(&mut grid, followed.geometry),
            _ => {
                let joins = followed.is_some() || layout.free_size > 0;
                layout.tile.flat(&mut grid, followed.map_or(0, |followed| followed.offset), joins);
                if layout.traversal == (Traversal::Flat { sharded: false }) {
                    ordered = self.meeting(grid.units, grid.units, layout.tile.leaf_size);
                }
                Pass::Flat
            }
        };
        if layout.is_proven && pass != Pass::Single {
            let [_, rows, columns] = if pass == Pass::Groups { space.groups() } else { space.shape };
            grid.divisors = [rows, columns, grid.chunks].map(Divisor::new);
        }
        let shared_bytes = self.program.local_bytes_per_item() * space.group_len();
        PlannedLaunch {
            threads,
            shared_bytes,
            ordered,
            ..launch_of(Entry { reduction: None, pass }, grid, Target::default())
        }
    }

    /// Each block clears and flushes its own bins, so with those there should be no more blocks than run at once.
    fn most_blocks(&self, main: &PlannedLaunch, gpu: &dyn Capacity) -> Result<usize, Error> {
        let has_private_bins = !self.program.grouped && self.layout.roles.iter().any(|role| role.has_bins());
        if !has_private_bins || main.grid.units <= gpu.multiprocessors() {
            return Ok((ROOT_BYTES / self.layout.free_size.max(1)).clamp(LEAST_MAX_BLOCKS, MAX_BLOCKS));
        }
        Ok(gpu.resident_blocks(main.entry, main.shared_bytes)?.max(1) * gpu.multiprocessors())
    }

    /// A thread's or a block's accumulators take all of its units in a row.
    fn least_blocks(&self, grid: &Grid) -> usize {
        let Tile { width, rows, .. } = self.layout.tile;
        // The items that a thread takes at once gather by themselves first.
        let runs = [(Role::Free, FREE_RUN * width * rows), (Role::Bins, BIN_RUN)];
        let rounding = runs.into_iter().filter(|(role, _)| self.layout.has_short_runs(self.program, *role));
        let blocks = rounding.map(|(_, items)| grid.count / (items * THREADS)).max().unwrap_or(0);
        blocks.min(grid.units).min(i32::MAX as usize)
    }

    /// Gives a reduction the memory that the main launch needs, and clears that first.
    fn set_up(
        &mut self,
        k: usize,
        placement: &Placement,
        binding: &dyn Fn(usize) -> Binding,
        followed: Option<&Placement>,
        main: &mut PlannedLaunch,
    ) -> Target<Address> {
        let reduction = &self.program.reductions[k];
        let size = reduction.accumulator.size();
        let role = self.layout.roles[k];
        let Placement { outputs, geometry, offset, .. } = *placement;
        let is_followed = followed.is_some_and(|followed| followed.geometry == geometry && followed.offset == offset);
        let spills = role == Role::Spilled || (role == Role::Ordered && !is_followed);
        let mut target = Target {
            buffer: placement.slot.map_or(0, |slot| binding(slot).address),
            outputs,
            drops_old: placement.drops_old.into(),
            spills: spills.into(),
            len: geometry.len,
            inner: geometry.inner,
            is_exclusive: placement.is_exclusive.into(),
            truncates: (placement.when_full == WhenFull::Truncates).into(),
            ..Target::default()
        };
        match placement.companion.as_deref() {
            Some(offsets) if offsets.holds_offsets => {
                target.offsets = binding(offsets.slot).address;
                target.segments = offsets.len - 1;
                target.has_narrow_offsets = offsets.is_narrow.into();
            }
            Some(counter) => target.counter = binding(counter.slot).address,
            None => {}
        }
        match role {
            _ if spills => {
                let leaves_per_item = if reduction.spread == Spread::Bins { outputs } else { 1 };
                self.clear_scratch(k, &mut target, main.grid.count.saturating_mul(leaves_per_item));
            }
            Role::Exact => {
                target.scratch = self.region(Region::Zeroed, outputs, 8 * words_for(size));
                share_bins(
                    self.program,
                    self.space,
                    self.layout,
                    &mut target,
                    Cell { bytes: 8 * words_for(size), align: 8, has_lock: false },
                    main,
                );
            }
            Role::Bins => {
                let size = reduction.bin_size();
                // A cell that is swapped whole must be aligned to its size. Any other needs a lock.
                let cell = match size {
                    1 | 2 | 4 | 8 => Cell { bytes: size, align: size, has_lock: false },
                    _ => Cell { bytes: size + 4, align: reduction.accumulator.align(), has_lock: true },
                };
                share_bins(self.program, self.space, self.layout, &mut target, cell, main);
                target.replicas = match reduction.upkeep {
                    Upkeep::ShortRuns => replicas(&target, cell, &main.grid),
                    Upkeep::Widening if target.copies > 0 => replicas(&target, cell, &main.grid).min(WIDE_REPLICAS),
                    _ => 1,
                };
                let cells = outputs * target.replicas;
                if cell.has_lock {
                    target.locks = self.region(Region::Zeroed, cells, 4);
                }
                self.clear_scratch(k, &mut target, cells);
            }
            Role::Ordered if main.grid.chunks > 1 => {
                target.partials = self.region(Region::Scratch, outputs * main.grid.chunks, size);
            }
            _ => {}
        }
        if placement.slot.is_none() && !spills {
            let is_sharded = role == Role::Ordered && reduction.spread == Spread::Shard;
            target.result = self.result(k, is_sharded.then(|| ShardRoots::new(self.layout.tile, &main.grid, offset)));
        }
        target
    }

    /// Plans the traversal of a positional reduction, gives its target the memory for that, and adds what must come first.
    fn set_up_lines(&mut self, k: usize, placement: &Placement, tile: Tile, items: Grid) -> Result<LinePlan, Error> {
        let lines = LinePlan::new(tile, self.program.reductions[k].spread, placement, items)?;
        let mut target = self.plan.targets[k];
        if lines.board_bytes > 0 {
            target.board = self.region(Region::Zeroed, lines.board_bytes, 1);
        }
        if lines.list_bytes > 0 {
            target.partials = self.region(Region::Scratch, lines.list_bytes, 1);
            let grid = Grid { units: (target.segments + 2).div_ceil(THREADS), ..lines.grid };
            self.add_pass(k, Pass::ListChunks, grid, target, Meeting::default());
        }
        if lines.pass == Pass::Selection {
            self.plan.can_fail |= placement.when_full != WhenFull::Truncates;
            target.result = self.region(Region::Result, 1, size_of::<usize>());
            self.plan.results.extend(target.result.map(|region| ResultPlace { reduction: k, region, roots: None }));
        }
        self.plan.targets[k] = target;
        Ok(lines)
    }

    /// Gives a target scratch for so many accumulators, and a pass that makes them neutral.
    fn clear_scratch(&mut self, k: usize, target: &mut Target<Address>, count: usize) {
        target.scratch = self.region(Region::Scratch, count, self.program.reductions[k].bin_size());
        let grid = Grid { units: count.div_ceil(THREADS), ..Grid::over(count) };
        self.add_pass(k, Pass::Clear, grid, *target, Meeting::default());
    }

    fn result(&mut self, k: usize, roots: Option<ShardRoots>) -> Address {
        let reduction = &self.program.reductions[k];
        let size = reduction.accumulator.size();
        let address = match reduction.strategy {
            Strategy::Exact => self.region(Region::Result, words_for(size), 8),
            _ => self.region(Region::Result, roots.map_or(1, ShardRoots::len), size),
        };
        self.plan.results.extend(address.map(|region| ResultPlace { reduction: k, region, roots }));
        address
    }

    /// Takes a reduction from what the main launch left in scratch to its results.
    fn follow_up(&mut self, k: usize, placement: &Placement, main: &Grid) -> Result<(), Error> {
        let spilled = self.plan.targets[k].spills != 0;
        let target = Target { spills: 0, ..self.plan.targets[k] };
        match (self.layout.roles[k], self.program.reductions[k].spread) {
            (role @ (Role::Bins | Role::Exact), _) => {
                let pass = if role == Role::Bins { Pass::StoreBins } else { Pass::StoreExact };
                let grid = Grid { units: target.outputs.div_ceil(THREADS), ..Grid::over(target.outputs) };
                self.add_pass(k, pass, grid, target, Meeting::default());
            }
            (_, Spread::Whole | Spread::Shard) if spilled => self.fold_flat(k, placement, target, main.count),
            (_, Spread::Bins) => {
                self.fold_lines(k, target, Geometry { outer: target.outputs, len: main.count, inner: 1 })
            }
            (_, Spread::Axis) if spilled => self.fold_lines(k, target, placement.geometry),
            (_, Spread::Axis) if main.chunks > 1 => {
                let of_chunks = Geometry { len: main.chunks, ..placement.geometry };
                self.fold_lines(k, Target { scratch: target.partials, ..target }, of_chunks);
            }
            (Role::Spilled, spread) if spread.is_positional() => {
                let tile = Tile::reloading(&self.program.reductions[k]);
                let LinePlan { pass, grid, blocks, .. } =
                    self.set_up_lines(k, placement, tile, Grid::over(main.count))?;
                let launch = launch_of(Entry { reduction: Some(k), pass }, grid, self.plan.targets[k]);
                self.plan.launches.push(PlannedLaunch { blocks, ..launch });
            }
            _ => {}
        }
        Ok(())
    }

    /// Folds `count` accumulators in scratch as one line.
    fn fold_flat(&mut self, k: usize, placement: &Placement, mut target: Target<Address>, count: usize) {
        let reduction = &self.program.reductions[k];
        let tile = Tile::reloading(reduction);
        let is_sharded = reduction.strategy == Strategy::Tree && reduction.spread == Spread::Shard;
        let mut grid = Grid::over(count);
        tile.flat(&mut grid, if is_sharded { placement.offset } else { 0 }, true);
        let ordered =
            if is_sharded { Meeting::default() } else { self.meeting(grid.units, grid.units, tile.leaf_size) };
        if placement.slot.is_none() {
            target.result = self.result(k, is_sharded.then(|| ShardRoots::new(tile, &grid, placement.offset)));
        }
        self.add_pass(k, Pass::Flat, grid, target, ordered);
    }

    /// Folds the lines in scratch. Each pass leaves the roots of its chunks for the next, until a line is one chunk.
    fn fold_lines(&mut self, k: usize, mut target: Target<Address>, mut geometry: Geometry) {
        let tile = Tile::reloading(&self.program.reductions[k]);
        loop {
            let mut grid = Grid::over(target.outputs * geometry.len);
            let pass = tile.lines(&mut grid, geometry);
            if grid.chunks == 1 {
                return self.add_pass(k, pass, grid, target, Meeting::default());
            }
            target.partials = self.region(Region::Scratch, target.outputs * grid.chunks, tile.leaf_size);
            self.add_pass(k, pass, grid, target, Meeting::default());
            target.scratch = target.partials;
            geometry.len = grid.chunks;
        }
    }

    fn add_pass(&mut self, k: usize, pass: Pass, grid: Grid, target: Target<Address>, ordered: Meeting<Address>) {
        if grid.units > 0 {
            let entry = Entry { reduction: Some(k), pass };
            self.plan.launches.push(PlannedLaunch { ordered, ..launch_of(entry, grid, target) });
        }
    }
}
