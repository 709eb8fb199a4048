//! Plans a kernel for a device whose blocks never see what another of their launch has written.
//!
//! Each block leaves its roots in scratch, and later launches fold those. A scan, a selection or a reduction into segments
//! spills its leaves. Only a kernel that does nothing but scan or select runs twice instead: for its roots or its counts, and
//! for its results.
//!
//! A launch may go to the device in slices of its units. Of each slice, block `b` takes every unit `b + j * blocks`, and has
//! room and a replica of its own.

use windrow_dag::job::Job;
use windrow_kernel::ir::{Lines, Program, Reduction, Spread, Strategy};
use windrow_reduction::placement::{Geometry, WhenFull};

use super::arguments::{Binding, Fit};
use super::grid::ShardRoots;
use super::layout::{Layout, Role, THREADS, Tile, Traversal, is_held};
use super::nodes::{Nodes, scratch_node_bytes};
use super::pass::{Entry, Pass};
use super::planner::{Planner, ROOT_BYTES, launch_of};
use super::record::{Grid, Target};
use super::stage::{Address, Plan, PlannedLaunch, Region, ResultPlace};
use crate::dialect::Dialect;

/// So many blocks of 1024 threads still count their threads in 32 bits.
pub const MAX_BLOCKS: usize = 1 << 21;
/// The leaves of a segment that one thread folds in registers take at most this much.
const FOLDED_BYTES: usize = 128;
/// About so many blocks run on a compute unit at once.
const RESIDENT_BLOCKS: usize = 8;
/// Where units can be long, the roots of a kernel's trees take at most this much.
const LONG_ROOT_BYTES: usize = 16 << 20;
/// A work-group with more local memory than this votes in scratch. A device need have no more than 32 KiB.
const VOTING_LOCAL_BYTES: usize = 31 << 10;
pub const VOTE_BYTES: usize = 64;

pub fn plan(
    job: &dyn Job,
    layout: &Layout,
    fit: Fit,
    binding: &dyn Fn(usize) -> Binding,
    compute_units: usize,
) -> Plan {
    let mut planner = Planner::new(job, layout, fit);
    if !planner.plans_at_once(fit) {
        planner.plan_passes(fit, binding, compute_units);
    }
    for launch in &mut planner.plan.launches {
        launch.blocks = launch.blocks.min(MAX_BLOCKS);
    }
    planner.give_room_to_reloads();
    planner.plan
}

/// The local memory of a work-group's tiles and variables.
pub fn group_bytes(program: &Program, group_len: usize) -> usize {
    program.tile_bytes() + program.local_bytes_per_item() * group_len
}

/// Whether a work-group has local memory to spare, for the word in which its items say that one has failed.
pub fn votes_locally(program: &Program, group_len: usize) -> bool {
    group_bytes(program, group_len) <= VOTING_LOCAL_BYTES
}

/// Whether a unit may be many tiles, with one root. Only a kernel without own elements needs that: no buffer bounds its range,
/// and so its roots. Others are spared the loop.
pub fn has_long_units(layout: &Layout, program: &Program) -> bool {
    let has_trees = layout.traversal == Traversal::Flat { sharded: false } && layout.roles.contains(&Role::Ordered);
    has_trees && !program.parameters.iter().any(|parameter| is_held(program, parameter))
}

/// The lowest level of roots that is kept above a reduction's leaves. A scan reads each root many times, and so keeps all.
pub fn lowest_level(reduction: &Reduction) -> usize {
    if reduction.spread != Spread::Segments {
        return 1;
    }
    let leaves = FOLDED_BYTES / reduction.accumulator.size().max(4);
    leaves.max(2).ilog2() as usize
}

impl Planner<'_> {
    fn plan_passes(&mut self, fit: Fit, binding: &dyn Fn(usize) -> Binding, compute_units: usize) {
        let Self { program, layout, .. } = *self;
        let mut main = self.main_launch(fit);
        if program.grouped {
            // Its local memory is part of its code.
            (main.threads, main.shared_bytes) = (self.space.group_len(), 0);
        } else {
            // An empty range has results too.
            main.grid.units = main.grid.units.max(1);
        }
        let levels = self.lengthen_units(&mut main.grid);
        for k in 0..layout.roles.len() {
            let target = self.set_up(k, binding, &mut main);
            self.plan.targets.push(target);
        }
        if let Traversal::Positional(k) = layout.traversal {
            return match program.reductions[k].spread {
                Spread::Selection => self.select(k, main),
                _ => self.scan_twice(k, main, layout.tile),
            };
        }
        let room = match program.grouped && !votes_locally(program, main.threads) {
            true => VOTE_BYTES,
            false => scratch_node_bytes(program, layout),
        };
        let block_bytes = room.max(levels * layout.tile.leaf_size);
        main.blocks = main.grid.units.clamp(1, self.most_main_blocks(&main.grid, block_bytes, compute_units));
        main.grid.slots = main.blocks;
        main.room = self.room(main.blocks, room);
        let roots = Vec::from_iter((0..layout.roles.len()).map(|k| self.keep_roots(k, &main)));
        self.plan.launches.push(main);
        for (k, reduction) in program.reductions.iter().enumerate() {
            let target = Target { spills: 0, ..self.plan.targets[k] };
            let count = main.grid.count;
            match reduction.spread {
                _ if roots[k] > 0 => self.fold_roots(k, target, roots[k]),
                _ if self.plan.targets[k].spills == 0 => self.follow_up(k, &main.grid),
                Spread::Whole | Spread::Shard => self.fold_spilled(k, target, count),
                Spread::Scan(Lines::Whole) => {
                    self.scan_twice(k, self.reload(k, target, count), Tile::reloading(reduction));
                }
                Spread::Scan(_) | Spread::Segments => self.follow_lines(k, target, count),
                Spread::Selection => self.select(k, self.reload(k, target, count)),
                Spread::Bins | Spread::Axis => self.follow_up(k, &main.grid),
            }
        }
    }

    /// Gives the logarithm of the tiles in a unit.
    fn lengthen_units(&self, grid: &mut Grid) -> usize {
        if !has_long_units(self.layout, self.program) {
            return 0;
        }
        let most_units = LONG_ROOT_BYTES / self.layout.tile.leaf_size.max(1);
        let tiles = grid.units.div_ceil(most_units).next_power_of_two();
        grid.units = grid.units.div_ceil(tiles);
        grid.chunk_level = tiles.ilog2() as usize;
        grid.chunk_level
    }

    fn most_main_blocks(&self, grid: &Grid, block_bytes: usize, compute_units: usize) -> usize {
        let for_memory = (ROOT_BYTES / block_bytes.max(self.layout.free_size).max(1)).min(MAX_BLOCKS);
        let has_private_bins = !self.program.grouped && self.layout.roles.iter().any(|role| role.has_bins());
        // Each block clears and flushes its own bins.
        let for_bins = if has_private_bins { RESIDENT_BLOCKS * compute_units } else { MAX_BLOCKS };
        let with_locks = self.plan.targets.iter().filter(|target| target.locks.is_some());
        let for_locks = with_locks.map(|target| target.replicas).min().unwrap_or(MAX_BLOCKS);
        // A block uses only one replica.
        let for_replicas = self.plan.targets.iter().map(|target| target.replicas).max().unwrap_or(0);
        for_bins.max(for_replicas).max(self.least_blocks(grid)).min(for_memory).min(for_locks)
    }

    fn room(&mut self, blocks: usize, bytes: usize) -> Address {
        if bytes == 0 { None } else { self.region(Region::Scratch, blocks, bytes) }
    }

    /// Gives the roots that the main launch leaves of a reduction over the whole range a place, and says how many there are.
    /// A single unit stores its results itself.
    fn keep_roots(&mut self, k: usize, main: &PlannedLaunch) -> usize {
        let reduction = &self.program.reductions[k];
        let roots = match self.layout.roles[k] {
            _ if main.grid.units == 1 => return 0,
            Role::Free => main.blocks,
            Role::Ordered if reduction.spread == Spread::Whole => main.grid.units,
            _ => return 0,
        };
        let size = reduction.accumulator.size();
        self.plan.targets[k].partials = self.region(Region::Scratch, roots, size);
        if self.layout.roles[k] == Role::Ordered {
            self.plan.targets[k].board = self.room(main.blocks, main.grid.chunk_level * size);
        }
        roots
    }

    fn fold_roots(&mut self, k: usize, target: Target<Address>, roots: usize) {
        let target = Target { scratch: target.partials, outputs: 1, ..target };
        self.fold_lines(k, target, Geometry { outer: 1, len: roots, inner: 1 });
    }

    /// Folds `count` leaves in scratch as one line.
    fn fold_spilled(&mut self, k: usize, mut target: Target<Address>, count: usize) {
        let reduction = &self.program.reductions[k];
        let placement = self.placements[k];
        if (reduction.strategy, reduction.spread) == (Strategy::Tree, Spread::Shard) {
            let tile = Tile::reloading(reduction);
            let mut grid = Grid::over(count);
            tile.flat(&mut grid, placement.offset, true, Dialect::OpenCl);
            target.result = self.result(k, Some(ShardRoots::new(tile, &grid, placement.offset, Dialect::OpenCl)));
            return self.add_pass(k, Pass::Flat, grid, target);
        }
        if placement.slot.is_none() {
            target.result = self.result(k, None);
        }
        self.fold_roots(k, Target { partials: target.scratch, ..target }, count);
    }

    /// A launch that takes `count` leaves in scratch as its items.
    fn reload(&self, k: usize, target: Target<Address>, count: usize) -> PlannedLaunch {
        let tile = Tile::reloading(&self.program.reductions[k]);
        let mut grid = Grid::over(count);
        tile.flat(&mut grid, 0, true, Dialect::OpenCl);
        launch_of(Entry { reduction: Some(k), pass: Pass::Flat }, grid, target)
    }

    /// The first launch leaves each unit's root in `partials`, and the levels above those go to `board`.
    fn scan_twice(&mut self, k: usize, mut first: PlannedLaunch, tile: Tile) {
        let reduction = &self.program.reductions[k];
        let units = first.grid.units;
        let roots = self.region(Region::Scratch, units, reduction.accumulator.size());
        let levels = self.region(Region::Scratch, units, reduction.accumulator.size());
        self.plan.targets[k].partials = roots;
        self.plan.targets[k].board = levels;
        first.target = Target { partials: roots, board: levels, ..first.target };
        let nodes = Nodes::of(reduction, tile.rows);
        if first.entry.reduction.is_none() && !nodes.are_local {
            first.blocks = first.blocks.min(ROOT_BYTES / nodes.bytes);
            first.room = self.room(first.blocks, nodes.bytes);
        }
        if units > 1 {
            self.plan.launches.push(first);
            self.raise(k, Target { scratch: roots, ..self.plan.targets[k] }, Grid::over(units), units - 1);
        }
        self.plan.launches.push(PlannedLaunch { entry: Entry { pass: Pass::Rescan, ..first.entry }, ..first });
    }

    /// Makes the roots of all whole aligned runs of up to `longest` of the grid's leaves, a level at a time.
    fn raise(&mut self, k: usize, target: Target<Address>, leaves: Grid, longest: usize) {
        let lowest = lowest_level(&self.program.reductions[k]);
        for level in lowest..=longest.checked_ilog2().unwrap_or(0) as usize {
            let grid = Grid { units: (leaves.count >> level).div_ceil(THREADS), chunk_level: level, ..leaves };
            self.add_pass(k, Pass::Raise, grid, target);
        }
    }

    /// Scans along an axis or within segments, or folds segments.
    fn follow_lines(&mut self, k: usize, mut target: Target<Address>, count: usize) {
        let reduction = &self.program.reductions[k];
        let Geometry { len, inner, .. } = self.placements[k].geometry;
        let leaves = Grid { len, inner, ..Grid::over(count) };
        let roots = count >> (lowest_level(reduction) - 1);
        target.board = self.region(Region::Scratch, roots, reduction.accumulator.size());
        let longest = if reduction.spread == Spread::Scan(Lines::Axis) { len.min(count) } else { count };
        self.raise(k, target, leaves, longest);
        let results = if reduction.spread == Spread::Segments { target.segments } else { count };
        self.add_pass(k, Pass::Lines, Grid { units: results.div_ceil(THREADS), ..leaves }, target);
    }

    /// Takes the launch's items twice, and between those sums in `board` what each unit keeps.
    fn select(&mut self, k: usize, mut items: PlannedLaunch) {
        let units = items.grid.units;
        let board = self.region(Region::Scratch, units, size_of::<u64>());
        let result = self.region(Region::Result, 1, size_of::<usize>());
        self.plan.results.extend(result.map(|region| ResultPlace { reduction: k, region, roots: None }));
        self.plan.can_fail |= self.placements[k].when_full != WhenFull::Truncates;
        self.plan.targets[k].board = board;
        items.target.board = board;
        items.entry.pass = Pass::Selection;
        let of_counts = Grid { units: 1, chunks: units, ..Grid::over(units) };
        self.plan.launches.push(items);
        self.add_pass(k, Pass::SumCounts, of_counts, Target { result, ..self.plan.targets[k] });
        self.plan.launches.push(PlannedLaunch { grid: Grid { chunks: units, ..items.grid }, ..items });
    }

    /// Those of a large accumulator's own passes that fold trees do so in scratch.
    fn give_room_to_reloads(&mut self) {
        for position in 0..self.plan.launches.len() {
            let PlannedLaunch { entry, blocks, .. } = self.plan.launches[position];
            let Entry { reduction: Some(k), pass: Pass::Flat | Pass::Rows | Pass::Rescan } = entry else { continue };
            let reduction = &self.program.reductions[k];
            let nodes = Nodes::of(reduction, Tile::reloading(reduction).rows);
            if !nodes.are_local {
                let blocks = blocks.min(ROOT_BYTES / 4 / nodes.bytes);
                let room = self.room(blocks, nodes.bytes);
                self.plan.launches[position] = PlannedLaunch { blocks, room, ..self.plan.launches[position] };
            }
        }
    }
}

/// Every entry point that a launch of this form can need.
pub fn entries(layout: &Layout, program: &Program) -> Vec<Entry> {
    let main: &[Pass] = match layout.traversal {
        Traversal::Single => &[Pass::Single],
        Traversal::Flat { .. } => &[Pass::Flat],
        Traversal::Lines => &[Pass::Rows, Pass::Columns],
        Traversal::Groups => &[Pass::Groups],
        Traversal::Blocks(_) => &[Pass::Blocks],
        Traversal::Positional(k) if program.reductions[k].spread == Spread::Selection => &[Pass::Selection],
        Traversal::Positional(_) => &[Pass::Flat, Pass::Rescan],
        Traversal::Bands => unreachable!("such a device fuses no stages"),
    };
    let mut entries = Vec::from_iter(main.iter().map(|&pass| Entry { reduction: None, pass }));
    for (k, reduction) in program.reductions.iter().enumerate() {
        let role = layout.roles[k];
        let can_spill = role == Role::Spilled || layout.may_spill(program, k);
        let passes: &[Pass] = match (role, reduction.spread) {
            (Role::Exact, _) => &[Pass::StoreExact],
            (Role::Bins, _) => &[Pass::Clear, Pass::StoreBins],
            (_, Spread::Shard) if reduction.strategy == Strategy::Tree && can_spill => &[Pass::Flat],
            (Role::Ordered, Spread::Shard) => &[],
            (_, Spread::Whole | Spread::Shard | Spread::Bins) => &[Pass::Rows],
            (_, Spread::Axis) => &[Pass::Rows, Pass::Columns],
            (Role::Ordered, Spread::Scan(_)) => &[Pass::Raise],
            (_, Spread::Scan(Lines::Whole)) => &[Pass::Flat, Pass::Raise, Pass::Rescan],
            (_, Spread::Scan(_) | Spread::Segments) => &[Pass::Raise, Pass::Lines],
            (Role::Ordered, Spread::Selection) => &[Pass::SumCounts],
            (_, Spread::Selection) => &[Pass::SumCounts, Pass::Selection],
        };
        let passes = can_spill.then_some(Pass::Clear).into_iter().chain(passes.iter().copied());
        entries.extend(passes.map(|pass| Entry { reduction: Some(k), pass }));
    }
    entries
}
