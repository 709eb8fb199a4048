//! Finds neighbouring stages that can be one launch, so that their rows come from memory only once.
//!
//! A block of that launch takes some rows through every stage, and waits for no other block. That gives what the stages
//! give one after another, because:
//! - none of them can fail;
//! - what one writes and another uses is an item's own element, or the result of its own row.
//!
//! No length decides which stages form a [`Fusion`], so `precompile` finds it with empty buffers. Where the lengths do not
//! suit, all of its stages run apart.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use windrow_dag::job::Job;
use windrow_dag::memory::access::Access;
use windrow_dag::stage::Stage;
use windrow_dag::work::Work;
use windrow_kernel::ir::{Cost, Expr, ExprKind, ParameterKind, Program, Query, Spread, Statement, Type};
use windrow_kernel::lang::accessor::Captured;
use windrow_kernel::lang::space::Space;
use windrow_reduction::placement::Geometry;

use super::arguments::{Binding, Blob, is_aligned};
use super::form::check_provable;
use super::layout::{Layout, Role, THREADS, Tile};
use super::record::{Divisor, Grid, Target};

/// These three keep a launch within 4 KiB of parameters and 18 KiB of shared memory.
const MAX_STAGES: usize = 6;
const MAX_ARGUMENT_BYTES: usize = 512;
const MAX_LEAF_BYTES: usize = 32;
/// The most chunks of a row and of a band, so that the bands of all running blocks stay in the cache. See `bands.cuh`.
const ROW_CHUNKS: usize = 64;
const BAND_CHUNKS: usize = 96;

/// The programs of fused stages, which name their code.
pub type Programs = SmallVec<[&'static Program; 4]>;

/// Stages that can share a launch, as far as their programs and the buffers that they share tell.
pub struct Fusion {
    /// Positions among the command's stages.
    pub stages: Range<usize>,
    /// The program of each.
    pub programs: Programs,
    pub layouts: Vec<Layout>,
}

/// Which elements of an access an item touches.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Own,
    /// The one at the number of its row.
    Row,
    Anywhere,
}

struct Touch<'a> {
    access: &'a Access,
    reach: Reach,
    writes: bool,
}

/// A stage that could be fused with others.
struct Member<'a> {
    program: &'static Program,
    layout: Layout,
    touches: Vec<Touch<'a>>,
}

/// The runs of a command's stages that can be fused, in order.
pub fn fusions_of(work: &Work) -> Vec<Fusion> {
    let mut fusions = Vec::new();
    if work.stages.len() < 2 || !work.kernels().any(|job| folds_lines(job.program())) {
        return fusions;
    }
    let mut run = Vec::new();
    for (position, stage) in work.stages.iter().enumerate() {
        let member = if let Stage::Kernel(job) = stage { Member::of(&**job, work.slots()) } else { None };
        if !member.as_ref().is_some_and(|member| member.can_follow(&run)) {
            fusions.extend(Fusion::of(std::mem::take(&mut run), position));
        }
        run.extend(member);
    }
    fusions.extend(Fusion::of(run, work.stages.len()));
    fusions
}

fn folds_lines(program: &Program) -> bool {
    program.reductions.iter().any(|reduction| reduction.spread == Spread::Axis)
}

impl Fusion {
    /// Of the stages before position `end`. Stages without reductions have better traversals of their own.
    fn of(run: Vec<Member<'_>>, end: usize) -> Option<Self> {
        (run.len() > 1 && run.iter().any(|member| folds_lines(member.program))).then(|| Self {
            stages: end - run.len()..end,
            programs: run.iter().map(|member| member.program).collect(),
            layouts: run.into_iter().map(|member| member.layout).collect(),
        })
    }

    fn jobs<'a>(&self, work: &'a Work) -> impl Iterator<Item = &'a dyn Job> {
        work.stages[self.stages.clone()].iter().filter_map(Stage::job)
    }

    /// The shape of its launch, if the lengths suit, and the buffers are aligned as allocations are.
    pub fn grid(&self, work: &Work) -> Option<Grid> {
        let space = self.jobs(work).next()?.space();
        let binding = |slot: usize| Binding { address: work.slots()[slot].bytes().start as u64, fresh: false };
        let suits = |(job, layout): (&dyn Job, &Layout)| {
            // The stages share one record of the range. An offset leaves no whole vectors.
            job.space().shape == space.shape
                && job.space().local == space.local
                && check_provable(job).is_ok()
                && fused_arguments(job, layout, &binding).is_some()
        };
        self.jobs(work).zip(&self.layouts).all(suits).then(|| bands(space, self.layouts[0].tile))?
    }
}

/// A fused stage's arguments, if its accessors lie as whole vectors.
pub fn fused_arguments(job: &dyn Job, layout: &Layout, binding: &dyn Fn(usize) -> Binding) -> Option<Blob> {
    let program = job.program();
    let mut arguments = Blob::new(layout.arguments_size);
    let fit = arguments.put_captures(job, layout, binding);
    let mut reductions = program.reductions.iter().zip(&layout.offsets[program.parameters.len()..]);
    job.placements(&mut |placement, identity| {
        let (reduction, &offset) = reductions.next().expect("every reduction was traced");
        let buffer = binding(placement.slot.expect("the results of rows go to a buffer")).address;
        let target = Target { buffer, drops_old: placement.drops_old.into(), ..Target::default() };
        arguments.put_target(offset, reduction, target, identity);
    });
    (fit.vectors && is_aligned(job, binding)).then_some(arguments)
}

/// Gives a band as many rows as leave the fewest warps idle in a block's last turn.
fn bands(space: &Space, tile: Tile) -> Option<Grid> {
    let Space { shape, local, .. } = *space;
    let [_, outer, len] = shape;
    let chunk_len = 32 * tile.width;
    let chunks = len.div_ceil(chunk_len);
    if len < chunk_len || chunks > ROW_CHUNKS {
        return None;
    }
    let turn = THREADS / 32 * tile.rows;
    let eighths_in_use = |rows: usize| 8 * rows * chunks / (rows * chunks).next_multiple_of(turn);
    let rows = (1..=BAND_CHUNKS / chunks).max_by_key(|&rows| (eighths_in_use(rows), Reverse(rows)))?;
    Some(Grid {
        shape,
        group_shape: local,
        count: space.count(),
        vectors: 1,
        units: outer.div_ceil(rows),
        group_len: rows,
        chunks,
        outer,
        len,
        divisors: [outer, len, chunks].map(Divisor::new),
        ..Grid::default()
    })
}

impl<'a> Member<'a> {
    fn of(job: &dyn Job, accesses: &'a [Access]) -> Option<Self> {
        let program = job.program();
        if program.rank != 2 || program.grouped || !Cost::of(program).is_streaming() {
            return None;
        }
        let layout = Layout::fused(program);
        let is_small = layout.arguments_size <= MAX_ARGUMENT_BYTES && layout.tile.leaf_size <= MAX_LEAF_BYTES;
        if !layout.streams || layout.fallible || !is_small || layout.roles.iter().any(|role| *role != Role::Ordered) {
            return None;
        }
        let mut touches = Vec::new();
        let mut parameter = 0;
        job.captures(&mut |capture| {
            if let Captured::Access(claim) = capture {
                let access = &accesses[claim.slot.index];
                let writes = program.parameters[parameter].kind != ParameterKind::Read;
                touches.push(reach_of(program, parameter).map(|reach| Touch { access, reach, writes }));
            }
            parameter += 1;
        });
        let [_, outer, len] = job.space().shape;
        job.placements(&mut |placement, _| {
            let slot = placement.slot.filter(|_| placement.geometry == Geometry { outer, len, inner: 1 });
            touches.push(slot.map(|slot| Touch { access: &accesses[slot], reach: Reach::Row, writes: true }));
        });
        Some(Self { program, layout, touches: touches.into_iter().collect::<Option<_>>()? })
    }

    /// Whether it uses some of a run's rows, and nothing that ties it to other rows.
    fn can_follow(&self, run: &[Self]) -> bool {
        let earlier = run.iter().flat_map(|member| &member.touches);
        let pairs = earlier.flat_map(|earlier| self.touches.iter().map(move |later| (earlier, later)));
        let mut of_one_buffer = pairs.filter(|(a, b)| Arc::ptr_eq(&a.access.storage, &b.access.storage));
        let is_alike = |a: &Touch<'_>, b: &Touch<'_>| {
            a.reach != Reach::Anywhere && a.reach == b.reach && a.access.elements == b.access.elements
        };
        run.len() < MAX_STAGES
            && run.iter().all(|member| member.layout.tile.width == self.layout.tile.width)
            && of_one_buffer.clone().any(|(a, b)| is_alike(a, b))
            && of_one_buffer.all(|(a, b)| is_alike(a, b) || !(a.writes || b.writes))
    }
}

/// `None` for an accessor that a fused stage cannot have. One that gathers from a matrix needs blocks of its own shape.
fn reach_of(program: &Program, parameter: usize) -> Option<Reach> {
    let is_it = |expr: &Expr| matches!(*expr.kind, ExprKind::Parameter(other) if other == parameter);
    let row_numbers = row_numbers(program);
    // Each use of it has one parent. What is left over gathers, or hands the accessor to a function.
    let mut uses = 0;
    let mut harmless = 0;
    let mut at_row = 0;
    for statement in &program.body.body {
        statement.visit_expressions(&mut |expr| match &*expr.kind {
            ExprKind::Own(view) | ExprKind::Extent(view, _) if is_it(view) => harmless += 1,
            ExprKind::Element(view, index) if is_it(view) && is_row_number(index, &row_numbers) => at_row += 1,
            _ => uses += usize::from(is_it(expr)),
        });
    }
    let described = &program.parameters[parameter];
    match (described.kind, &described.ty) {
        (ParameterKind::Owned | ParameterKind::Read, Type::View(_, 2)) if uses == harmless => Some(Reach::Own),
        (ParameterKind::Read, Type::View(_, 1)) if uses == harmless + at_row => Some(Reach::Row),
        (ParameterKind::Read, Type::View(_, 1)) => Some(Reach::Anywhere),
        _ => None,
    }
}

/// The variables that always hold the number of the item's row.
fn row_numbers(program: &Program) -> Vec<usize> {
    let mut numbers = Vec::new();
    for statement in &program.body.body {
        statement.visit(&mut |inner| match inner {
            Statement::Let(variable, Some(value))
                if !program.variables[*variable].mutable && is_row_number(value, &numbers) =>
            {
                numbers.push(*variable);
            }
            _ => {}
        });
    }
    numbers
}

fn is_row_number(expr: &Expr, variables: &[usize]) -> bool {
    match *expr.kind {
        ExprKind::Query(Query::Id(1)) => true,
        ExprKind::Variable(variable) => variables.contains(&variable),
        _ => false,
    }
}
