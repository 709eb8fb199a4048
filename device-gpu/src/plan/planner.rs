//! What every plan of a kernel does alike: the memory of its reductions, and the passes over that.
//!
//! The kernel's own pass follows the lines of its first ordered reduction. Any tree with other lines *spills* its leaves
//! to scratch, and is folded by passes of its own. No choice made in planning changes a deterministic result.

use smallvec::SmallVec;
use windrow_dag::job::Job;
use windrow_kernel::extents::saturating_product;
use windrow_kernel::ir::{Program, Spread, Strategy, Upkeep};
use windrow_kernel::lang::space::Space;
use windrow_reduction::order::exact::words_for;
use windrow_reduction::placement::{Geometry, Placement, WhenFull};

use super::arguments::{Binding, Fit};
use super::bins::{Cell, own_replicas, replicas, share_bins};
use super::boxes;
use super::grid::ShardRoots;
use super::layout::{Layout, Role, THREADS, Tile, Traversal};
use super::pass::{Entry, Pass};
use super::record::{Divisor, Grid, Meeting, Target};
use super::stage::{Address, Plan, PlannedLaunch, Region, ResultPlace};
use crate::dialect::Dialect;

/// Blocks loop over their units, so no grid need be larger.
pub const MAX_BLOCKS: usize = 1 << 24;
/// Other work waits for running blocks to end, so a kernel gets many, as long as their roots take at most this much.
pub const ROOT_BYTES: usize = 64 << 20;

/// The longest run of a thread's accumulator that rounds in any order: in joins for one result, and in items for bins.
const FREE_RUN: usize = 128;
const BIN_RUN: usize = 256;
/// Bins that are widened need none for accuracy. So many keep the blocks' last atomics from waiting for each other.
const WIDE_REPLICAS: usize = 16;

pub struct Planner<'a> {
    pub program: &'a Program,
    pub space: &'a Space,
    pub layout: &'a Layout,
    pub placements: SmallVec<[&'a Placement; 2]>,
    pub plan: Plan,
}

/// A launch of `THREADS` threads to a block, and a block to each unit.
pub fn launch_of(entry: Entry, grid: Grid, target: Target<Address>) -> PlannedLaunch {
    PlannedLaunch {
        entry,
        blocks: grid.units.min(MAX_BLOCKS),
        threads: THREADS,
        shared_bytes: 0,
        grid,
        ordered: Meeting::default(),
        free: Meeting::default(),
        room: None,
        target,
    }
}

impl<'a> Planner<'a> {
    pub fn new(job: &'a dyn Job, layout: &'a Layout, fit: Fit) -> Self {
        let mut placements = SmallVec::new();
        job.placements(&mut |placement, _| placements.push(placement));
        let plan = Plan { can_fail: layout.fallible || !fit.covered, ..Plan::default() };
        Self { program: job.program(), space: job.space(), layout, placements, plan }
    }

    /// Plans a kernel that has no items and no reductions, or that runs in boxes. Says whether it is such a one.
    pub fn plans_at_once(&mut self, fit: Fit) -> bool {
        if self.space.count() == 0 && self.program.reductions.is_empty() {
            self.plan.can_fail = false;
            return true;
        }
        let Traversal::Blocks(mapping) = self.layout.traversal else { return false };
        let (boxes, blocks) = boxes::cut(self.space, mapping);
        let grid = Grid { units: blocks, ..self.whole_grid(fit) };
        let launch = launch_of(Entry { reduction: None, pass: Pass::Blocks }, grid, Target::default());
        self.plan.launches.push(PlannedLaunch { blocks, ..launch });
        self.plan.boxes = boxes;
        true
    }

    /// The reduction whose lines the kernel's own pass follows.
    pub fn followed(&self) -> Option<&'a Placement> {
        self.layout.roles.iter().position(|role| *role == Role::Ordered).map(|k| self.placements[k])
    }

    pub fn region(&mut self, kind: fn(usize) -> Region, count: usize, size: usize) -> Address {
        self.plan.regions.push(kind(count.saturating_mul(size)));
        Some(self.plan.regions.len() as u16 - 1)
    }

    fn whole_grid(&self, fit: Fit) -> Grid {
        let Space { offset, shape, local, .. } = *self.space;
        Grid {
            offset,
            shape,
            group_shape: local,
            count: self.space.count(),
            vectors: fit.vectors.into(),
            ..Grid::default()
        }
    }

    /// Chooses the kernel's own traversal.
    pub fn main_launch(&self, fit: Fit) -> PlannedLaunch {
        let Self { layout, space, .. } = *self;
        let mut grid = self.whole_grid(fit);
        let mut threads = THREADS;
        let followed = self.followed();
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
            (Traversal::Lines, Some(followed)) => layout.tile.lines(&mut grid, followed.geometry, layout.dialect),
            _ => {
                let joins = followed.is_some() || layout.free_size > 0;
                layout.tile.flat(&mut grid, followed.map_or(0, |followed| followed.offset), joins, layout.dialect);
                Pass::Flat
            }
        };
        if layout.is_proven {
            let [_, rows, columns] = if pass == Pass::Groups { space.groups() } else { space.shape };
            grid.divisors = [rows, columns, grid.chunks].map(Divisor::new);
        }
        let shared_bytes = self.program.local_bytes_per_item() * space.group_len();
        PlannedLaunch { threads, shared_bytes, ..launch_of(Entry { reduction: None, pass }, grid, Target::default()) }
    }

    /// A thread's or a block's accumulators take all of its units in a row.
    pub fn least_blocks(&self, grid: &Grid) -> usize {
        let Tile { width, rows, .. } = self.layout.tile;
        // The items that a thread takes at once gather by themselves first.
        let runs = [(Role::Free, FREE_RUN * width * rows), (Role::Bins, BIN_RUN)];
        let rounding = runs.into_iter().filter(|(role, _)| self.layout.has_short_runs(self.program, *role));
        let blocks = rounding.map(|(_, items)| grid.count / (items * THREADS)).max().unwrap_or(0);
        blocks.min(grid.units).min(i32::MAX as usize)
    }

    /// Gives a reduction the memory that the main launch needs, and clears that first.
    pub fn set_up(
        &mut self,
        k: usize,
        binding: &dyn Fn(usize) -> Binding,
        main: &mut PlannedLaunch,
    ) -> Target<Address> {
        let reduction = &self.program.reductions[k];
        let size = reduction.accumulator.size();
        let role = self.layout.roles[k];
        let (placement, followed) = (self.placements[k], self.followed());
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
                    // Only the threads of one block can take turns at a lock.
                    _ if cell.has_lock && self.layout.dialect == Dialect::OpenCl => {
                        own_replicas(&target, cell, &main.grid)
                    }
                    Upkeep::ShortRuns => replicas(&target, cell, &main.grid, self.layout.dialect),
                    Upkeep::Widening if target.copies > 0 => {
                        replicas(&target, cell, &main.grid, self.layout.dialect).min(WIDE_REPLICAS)
                    }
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
            target.result = self.result(
                k,
                is_sharded.then(|| ShardRoots::new(self.layout.tile, &main.grid, offset, self.layout.dialect)),
            );
        }
        target
    }

    /// Gives a target scratch for so many accumulators, and a pass that makes them neutral.
    pub fn clear_scratch(&mut self, k: usize, target: &mut Target<Address>, count: usize) {
        target.scratch = self.region(Region::Scratch, count, self.program.reductions[k].bin_size());
        let grid = Grid { units: count.div_ceil(THREADS), ..Grid::over(count) };
        self.add_pass(k, Pass::Clear, grid, *target);
    }

    pub fn result(&mut self, k: usize, roots: Option<ShardRoots>) -> Address {
        let reduction = &self.program.reductions[k];
        let size = reduction.accumulator.size();
        let address = match reduction.strategy {
            Strategy::Exact => self.region(Region::Result, words_for(size), 8),
            _ => self.region(Region::Result, roots.map_or(1, ShardRoots::room), size),
        };
        self.plan.results.extend(address.map(|region| ResultPlace { reduction: k, region, roots }));
        address
    }

    /// Takes a reduction that is no scan, selection or segments from what the main launch left in scratch to its results.
    /// It leaves out a spilled one over the whole range.
    pub fn follow_up(&mut self, k: usize, main: &Grid) {
        let placement = self.placements[k];
        let spilled = self.plan.targets[k].spills != 0;
        let target = Target { spills: 0, ..self.plan.targets[k] };
        match (self.layout.roles[k], self.program.reductions[k].spread) {
            (role @ (Role::Bins | Role::Exact), _) => {
                let pass = if role == Role::Bins { Pass::StoreBins } else { Pass::StoreExact };
                let grid = Grid { units: target.outputs.div_ceil(THREADS), ..Grid::over(target.outputs) };
                self.add_pass(k, pass, grid, target);
            }
            (_, Spread::Bins) => {
                self.fold_lines(k, target, Geometry { outer: target.outputs, len: main.count, inner: 1 })
            }
            (_, Spread::Axis) if spilled => self.fold_lines(k, target, placement.geometry),
            (_, Spread::Axis) if main.chunks > 1 => {
                let of_chunks = Geometry { len: main.chunks, ..placement.geometry };
                self.fold_lines(k, Target { scratch: target.partials, ..target }, of_chunks);
            }
            _ => {}
        }
    }

    /// Folds the lines in scratch. Each pass leaves the roots of its chunks for the next, until a line is one chunk.
    pub fn fold_lines(&mut self, k: usize, mut target: Target<Address>, mut geometry: Geometry) {
        let tile = Tile::reloading(&self.program.reductions[k]);
        loop {
            let mut grid = Grid::over(target.outputs * geometry.len);
            let pass = tile.lines(&mut grid, geometry, self.layout.dialect);
            if grid.chunks == 1 {
                return self.add_pass(k, pass, grid, target);
            }
            target.partials = self.region(Region::Scratch, target.outputs * grid.chunks, tile.leaf_size);
            self.add_pass(k, pass, grid, target);
            target.scratch = target.partials;
            geometry.len = grid.chunks;
        }
    }

    pub fn add_pass(&mut self, k: usize, pass: Pass, grid: Grid, target: Target<Address>) {
        if grid.units > 0 {
            let entry = Entry { reduction: Some(k), pass };
            self.plan.launches.push(launch_of(entry, grid, target));
        }
    }
}
