//! How the host cuts a stage into tiles for threads to take. The cuts never change a deterministic result.
//!
//! The tiles of a stage are apart and cover it, and so do the pieces of a tile. A piece has at most `capacity` items,
//! unless the tiling folds; that of a group kernel is one group.

use std::ops::Range;

use windrow_dag::job::Job;
use windrow_kernel::analysis::VERIFIES;
use windrow_kernel::host::body::HostForm;
use windrow_kernel::ir::{Cost, Program, Spread, Strategy};
use windrow_kernel::lang::space::Space;
use windrow_reduction::host::fold::{BLOCK, FOLDED_LEVELS, takes_folded_pieces};
use windrow_reduction::host::wide;
use windrow_reduction::order::exact::words_for;
use windrow_reduction::placement::Geometry;

use crate::form;

const MAX_TILE_ITEMS: usize = 1 << 18;
/// More tiles than threads even out the load.
const TILES_PER_THREAD: usize = 8;
/// The memory that all threads' private bins may take, beyond the first copy.
const PRIVATE_BIN_BYTES: usize = 256 << 20;
/// What fewer items read stays in cache in any order.
const LEAST_FOR_STRIPS: usize = 1 << 18;

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub tiles: usize,
    /// The most threads worth using.
    pub workers: usize,
    /// The leaves that each thread needs room for: a power of two.
    pub capacity: usize,
    /// Whether the reductions take pieces that fold, which can then be longer than `capacity`.
    pub folds: bool,
    /// The items, groups or bytes that take some tens of microseconds, if that is known.
    pub stride: Option<usize>,
    /// The fastest form whose needs the job meets.
    pub form: HostForm,
    /// At how many places threads begin. With one, tiles begin in ascending order.
    pub stretches: usize,
    order: Order,
}

#[derive(Clone, Copy, Debug)]
enum Order {
    /// `count` units in a row, `tile` to a tile and `piece` at a time.
    Linear { count: usize, tile: usize, piece: usize },
    /// Down strips of `width` columns, `rows` to a tile, so that a column's tree, or what it reads, stays in cache. Strips
    /// start afresh every `run` columns, so that the rows of a tree along a later axis are always cut in the same places.
    Strips { geometry: Geometry, rows: usize, run: usize, width: usize },
}

/// Whether so many items are one light piece, which the checked form runs.
#[inline]
pub fn is_one_piece(program: &Program, items: usize) -> bool {
    (1..=BLOCK).contains(&items) && !program.grouped && Cost::of(program).is_light(items, 0) && !*VERIFIES
}

/// The lines along which a transposing kernel reads neighbouring elements, if it should run down strips of them.
pub fn transposed_lines(job: &dyn Job) -> Option<Geometry> {
    let (program, space) = (job.program(), job.space());
    let is_plain = !program.grouped && !program.has_loops && program.reductions.is_empty() && space.counter.is_none();
    if !is_plain || space.count() < LEAST_FOR_STRIPS {
        return None;
    }
    let shape = space.shape;
    let gathers = &program.proof.uniformity.gathers;
    let is_transposed = |&axis: &usize| shape[axis] > 1 && gathers.iter().any(|gather| gather.transposes(axis));
    let axis = [1, 0].into_iter().find(is_transposed)?;
    let outer = shape[..axis].iter().product();
    let inner = shape[axis + 1..].iter().product();
    (inner > BLOCK).then_some(Geometry { outer, len: shape[axis], inner })
}

fn tile_len(count: usize, least: usize, threads: usize) -> usize {
    (count / (threads * TILES_PER_THREAD)).min(MAX_TILE_ITEMS).max(least).max(1).next_power_of_two()
}

impl Tiling {
    fn new(tiles: usize, threads: usize, capacity: usize, order: Order) -> Self {
        Self {
            tiles,
            workers: tiles.clamp(1, threads),
            capacity,
            folds: false,
            stride: None,
            form: HostForm::Checked,
            stretches: 1,
            order,
        }
    }

    fn linear(count: usize, tile: usize, piece: usize, threads: usize, capacity: usize) -> Self {
        Self::new(count.div_ceil(tile), threads, capacity, Order::Linear { count, tile, piece })
    }

    pub fn of_bytes(count: usize, threads: usize) -> Self {
        Self::linear(count, 1 << 20, 1 << 20, threads, 0)
    }

    /// That of a pass, which cuts itself. Each piece is one of its tiles.
    pub fn of_pass(tiles: usize, threads: usize) -> Self {
        Self::linear(tiles, 1, 1, threads, 0)
    }

    /// Only the first `count` of the range's items run.
    pub fn of_kernel(job: &dyn Job, count: usize, threads: usize) -> Self {
        let program = job.program();
        let space = job.space();
        let mut columns = Geometry::default();
        let mut narrowest = usize::MAX;
        let mut bin_bytes = 0;
        let mut idle_bytes = 0;
        let mut reductions = program.reductions.iter();
        let mut folds = !program.grouped;
        job.placements(&mut |placement, _| {
            let reduction = reductions.next().expect("every reduction was traced");
            let size = reduction.accumulator.size();
            folds &= takes_folded_pieces(reduction, placement);
            match (reduction.strategy, reduction.spread) {
                (Strategy::Exact, _) if wide::is_used(size, placement.outputs) => {
                    bin_bytes += placement.outputs * wide::BYTES;
                    idle_bytes += placement.outputs * words_for(size) * 8;
                }
                (Strategy::Exact, _) => bin_bytes += placement.outputs * words_for(size) * 8,
                (Strategy::AnyOrder, Spread::Bins) => bin_bytes += placement.outputs * reduction.bin_size(),
                (Strategy::Tree, Spread::Axis) => {
                    let geometry = placement.geometry;
                    columns = if geometry.inner > columns.inner { geometry } else { columns };
                    narrowest = if geometry.inner > 1 { narrowest.min(geometry.inner) } else { narrowest };
                }
                _ => {}
            }
        });
        if let Some(lines) = transposed_lines(job) {
            columns = lines;
            narrowest = lines.inner;
        }
        // Each thread clears and merges its own bins, which must not outweigh its items.
        let cost = Cost::of(program);
        let worth_copying = cost.most_threads(count, bin_bytes);
        let threads = threads.min(worth_copying).min(1 + PRIVATE_BIN_BYTES / (bin_bytes + idle_bytes).max(1)).max(1);
        let unit = if program.grouped { space.group_len() } else { 1 };
        let stride = (!cost.is_unbounded()).then(|| (cost.least_tile() / unit).max(1));
        let form = form::choose(job);
        let tiling = Self::of_items(program, space, count, columns, narrowest, folds, threads);
        // A scan ends its tiles in order, and an item with a loop may wait for an earlier one.
        let is_positional = program.reductions.iter().any(|reduction| reduction.spread.is_positional());
        let is_unordered = folds && !is_positional && !cost.is_unbounded();
        let stretches = if is_unordered { tiling.workers } else { 1 };
        Self { stride, form, stretches, ..tiling }
    }

    /// `columns` and `narrowest` are the lines that lie furthest apart, and the least distance above one of any.
    fn of_items(
        program: &Program,
        space: &Space,
        count: usize,
        columns: Geometry,
        narrowest: usize,
        folds: bool,
        threads: usize,
    ) -> Self {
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
                let (run, width) =
                    if narrowest > BLOCK { (narrowest, BLOCK) } else { (inner, BLOCK / narrowest * narrowest) };
                let tiles = outer * len.div_ceil(rows) * (inner / run) * run.div_ceil(width);
                Self::new(tiles, threads, capacity, Order::Strips { geometry: columns, rows, run, width })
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

    pub fn pieces(&self, tile: usize) -> Pieces {
        // Part number `k` of a range that is cut every `len` units.
        let part = |whole: Range<usize>, len: usize, k: usize| {
            let start = whole.start + k * len;
            start..whole.end.min(start + len)
        };
        match self.order {
            Order::Linear { count, tile: tile_len, piece } => {
                Pieces { span: part(0..count, tile_len, tile), len: piece, distance: piece }
            }
            Order::Strips { geometry: Geometry { len, inner, .. }, rows, run, width } => {
                let strips_per_run = run.div_ceil(width);
                let strips = inner / run * strips_per_run;
                let chunks = len.div_ceil(rows);
                let strip = tile % strips;
                let columns = part(part(0..inner, run, strip / strips_per_run), width, strip % strips_per_run);
                let rows = part(0..len, rows, tile / strips % chunks);
                let start_of = |row: usize| (tile / strips / chunks * len + row) * inner;
                let span = start_of(rows.start) + columns.start..start_of(rows.end);
                Pieces { span, len: columns.len(), distance: inner }
            }
        }
    }
}

/// The pieces of a tile: runs of `len` units that start `distance` apart, as far as they lie in `span`.
#[derive(Default)]
pub struct Pieces {
    span: Range<usize>,
    len: usize,
    distance: usize,
}

impl Iterator for Pieces {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let Range { start, end } = self.span;
        self.span.start = end.min(start + self.distance);
        (start < end).then(|| start..end.min(start + self.len))
    }
}
