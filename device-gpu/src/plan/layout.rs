//! What the code generator and the launcher must agree on, derived from a program and its form.

use windrow_kernel::ir::{
    Cost, ExprKind, Form, Lines, Parameter, ParameterKind, Program, Reduction, Spread, Statement, Strategy, Type,
    Upkeep,
};

use super::mapping::Mapping;
use super::record::Target;
use crate::dialect::Dialect;

pub const THREADS: usize = 256;
/// Accumulators above this size (`SMALL` in `tree.cuh`) get traversals that keep fewer of them at once.
pub const SMALL: usize = 64;

/// How a reduction takes its contributions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The traversal follows its lines, unless at launch they differ from those of the first such reduction.
    Ordered,
    /// Each thread keeps one accumulator.
    Free,
    /// Its leaves go to scratch memory, for a later pass.
    Spilled,
    Bins,
    Exact,
}

impl Role {
    /// Whether it gathers in cells that items choose among, of which a block can have its own copies.
    pub fn has_bins(self) -> bool {
        matches!(self, Self::Bins | Self::Exact)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traversal {
    /// One thread, for a single task.
    Single,
    Flat {
        sharded: bool,
    },
    Lines,
    Groups,
    /// Blocks of the range's rank, for a proven form without reductions.
    Blocks(Mapping),
    /// Whole rows to a block, as one of several fused stages.
    Bands,
    /// Along the lines of this reduction, which is a scan, a selection or into segments. Any other tree spills.
    Positional(usize),
}

/// A thread takes `rows` packs of `width` items at a time.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub width: usize,
    pub rows: usize,
    /// At least the size of the leaves' struct of accumulators, and on the same side of `SMALL`.
    pub leaf_size: usize,
}

impl Tile {
    /// That of a pass over one reduction's scratch.
    pub fn reloading(reduction: &Reduction) -> Self {
        let leaf_size = reduction.accumulator.size();
        Self { width: 1, rows: if leaf_size <= SMALL { 4 } else { 1 }, leaf_size }
    }

    /// That of a streaming kernel that follows this reduction, and holds so many bytes of own elements for an item.
    fn positional(reduction: &Reduction, width: usize, held_bytes: usize) -> Self {
        let leaf_size = reduction.accumulator.size();
        // Each block waits for earlier ones, so it takes as many items as its shared memory holds.
        let is_light = reduction.value.size() <= 4 && held_bytes <= 4;
        let (width, rows) = match reduction.spread {
            Spread::Scan(Lines::Whole) if is_light && leaf_size <= 4 => (width, 8),
            Spread::Selection if is_light => (width, 8),
            // A line's items need not be neighbours.
            Spread::Scan(Lines::Axis) => (1, 4),
            // A thread keeps all its leaves at once.
            Spread::Scan(_) => (width.min(32 / leaf_size.next_power_of_two()).max(1), 4),
            Spread::Selection => (if leaf_size <= 16 { width } else { 1 }, 4),
            _ => (width, 4),
        };
        Self { width, rows, leaf_size }
    }
}

#[derive(Debug)]
pub struct Layout {
    pub dialect: Dialect,
    /// Whether the form lacks the checks that the proof removes, and has narrow indices.
    pub is_proven: bool,
    /// Whether it reads its range's length from memory.
    pub is_counted: bool,
    /// The extents of a work-group, if it is compiled for them.
    pub local: Option<[usize; 3]>,
    /// By position in `Program::functions`: whether it has a check in this form.
    pub failing_functions: Vec<bool>,
    pub traversal: Traversal,
    pub roles: Vec<Role>,
    pub tile: Tile,
    /// Whether the body is light enough to be unrolled over vectors of its own elements.
    pub streams: bool,
    pub free_size: usize,
    /// Whether it can fail other than by lacking an own element.
    pub fallible: bool,
    /// The offsets of the captures and then of the targets in the `Arguments` struct.
    pub offsets: Vec<usize>,
    pub arguments_size: usize,
}

/// Whether a type has no bytes, which in C++ would have one.
pub fn is_empty(ty: &Type) -> bool {
    match ty {
        Type::Pointer(_) | Type::View(..) => false,
        Type::Local(element) => is_empty(element),
        _ => ty.size() == 0,
    }
}

/// Whether the traversal keeps the parameter's own element in a register.
pub fn is_held(program: &Program, parameter: &Parameter) -> bool {
    let is_own =
        parameter.kind == ParameterKind::Owned || (parameter.kind == ParameterKind::Read && parameter.own_indexed);
    is_own && parameter.group_scope == program.grouped && !is_empty(parameter.ty.element())
}

/// The offset of the identity in a reduction's `Target`, and the struct's size and alignment.
pub fn target_layout(reduction: &Reduction) -> (usize, usize, usize) {
    let align = reduction.accumulator.align().max(8);
    let identity = size_of::<Target<u64>>().next_multiple_of(align);
    (identity, (identity + reduction.accumulator.size()).next_multiple_of(align), align)
}

/// Whether a kernel does nothing but feed one scan of all its items, or one selection, so that running them again shows nowhere.
fn can_run_twice(program: &Program) -> bool {
    let only_reads = |parameter: &Parameter| matches!(parameter.kind, ParameterKind::Read | ParameterKind::Value);
    let spreads = Vec::from_iter(program.reductions.iter().map(|reduction| reduction.spread));
    let only_scans_or_selects = matches!(spreads[..], [Spread::Scan(Lines::Whole) | Spread::Selection]);
    let is_cheap = Cost::of(program).is_streaming() && program.prints.is_empty();
    only_scans_or_selects && is_cheap && program.parameters.iter().all(only_reads)
}

/// Lays out a C struct from its members' sizes and alignments, and gives their offsets and its size.
fn c_struct(members: impl IntoIterator<Item = (usize, usize)>) -> (Vec<usize>, usize) {
    let mut offsets = Vec::new();
    let mut end = 0_usize;
    let mut widest = 1;
    for (size, align) in members {
        offsets.push(end.next_multiple_of(align));
        end = end.next_multiple_of(align) + size;
        widest = align.max(widest);
    }
    (offsets, end.next_multiple_of(widest))
}

impl Layout {
    pub fn new(program: &Program, form: Form, dialect: Dialect) -> Self {
        let has_tree = |spread| program.reductions.iter().any(|r| r.strategy == Strategy::Tree && r.spread == spread);
        let positional = program.reductions.iter().position(|reduction| reduction.spread.is_positional());
        let positional = positional.filter(|_| dialect == Dialect::Cuda || can_run_twice(program));
        let traversal = match () {
            () if program.rank == 0 => Traversal::Single,
            () if program.grouped => Traversal::Groups,
            () if let Some(k) = positional => Traversal::Positional(k),
            () if form.is_proven() && program.reductions.is_empty() => Traversal::Blocks(Mapping::of(program)),
            () if has_tree(Spread::Axis) => Traversal::Lines,
            () => Traversal::Flat { sharded: has_tree(Spread::Shard) },
        };
        Self::for_traversal(program, form, traversal, dialect)
    }

    /// That of a stage that shares its launch with others.
    pub fn fused(program: &Program) -> Self {
        Self::for_traversal(program, Form::Proven { local: [1; 3] }, Traversal::Bands, Dialect::Cuda)
    }

    fn for_traversal(program: &Program, form: Form, traversal: Traversal, dialect: Dialect) -> Self {
        let is_proven = form.is_proven();
        let local = if let (Form::Proven { local }, true) = (form, program.grouped) { Some(local) } else { None };
        let followed = match traversal {
            Traversal::Single | Traversal::Groups | Traversal::Blocks(_) => None,
            Traversal::Lines | Traversal::Bands => Some(Spread::Axis),
            Traversal::Positional(k) => Some(program.reductions[k].spread),
            Traversal::Flat { sharded } => Some(if sharded { Spread::Shard } else { Spread::Whole }),
        };
        let role_of = |(k, reduction): (usize, &Reduction)| match (reduction.strategy, reduction.spread) {
            (Strategy::Exact, _) => Role::Exact,
            (Strategy::AnyOrder, Spread::Bins) => Role::Bins,
            (Strategy::AnyOrder, _) if !program.grouped => Role::Free,
            (_, spread) if spread.is_positional() && traversal != Traversal::Positional(k) => Role::Spilled,
            (Strategy::Tree, spread) if followed == Some(spread) => Role::Ordered,
            _ => Role::Spilled,
        };
        let roles = Vec::from_iter(program.reductions.iter().enumerate().map(role_of));
        let size_of_role = |wanted| {
            let members = program.reductions.iter().zip(&roles).filter(|(_, role)| **role == wanted);
            c_struct(members.map(|(reduction, _)| (reduction.accumulator.size(), reduction.accumulator.align()))).1
        };
        let leaf_size = size_of_role(Role::Ordered);
        let free_size = size_of_role(Role::Free);

        let held =
            Vec::from_iter(program.parameters.iter().filter(|p| is_held(program, p)).map(|p| p.ty.element().size()));
        let streams = followed.is_some()
            && form != Form::Short
            && (is_proven || !program.gathers)
            && Cost::of(program).is_streaming()
            && program.reductions.iter().all(|reduction| reduction.accumulator.size() <= SMALL)
            && leaf_size <= SMALL
            && held.iter().all(|size| size.is_power_of_two() && *size <= 16)
            && held.iter().sum::<usize>() <= 48;
        // The widest load is 16 bytes.
        let width = held.iter().map(|size| 16 / size).fold(4, usize::min);
        // Joins across lanes cost far more than those within a thread, so a wide accumulator gets twice the items.
        let only_reads = program.parameters.iter().all(|parameter| parameter.kind != ParameterKind::Owned);
        let is_wide = only_reads && roles.len() == 1 && leaf_size == 16 && traversal != Traversal::Bands;
        let has_lanes = dialect == Dialect::Cuda;
        let width = if is_wide && has_lanes && width == 4 { 8 } else { width };
        let tile = match traversal {
            _ if !streams => Tile { width: 1, rows: 1, leaf_size },
            Traversal::Positional(k) if has_lanes => {
                Tile::positional(&program.reductions[k], width.min(4), held.iter().sum())
            }
            _ => Tile { width, rows: 4, leaf_size },
        };

        let captures = program.parameters.iter().map(|parameter| match parameter.ty {
            Type::View(_, rank) => (8 * (rank + 4), 8),
            _ if is_empty(&parameter.ty) => (0, 1),
            // A graph's arguments never change, so they point to it.
            _ if parameter.is_late && dialect == Dialect::Cuda => (8, 8),
            _ => (parameter.ty.size(), parameter.ty.align()),
        });
        let targets = program.reductions.iter().map(target_layout).map(|(_, size, align)| (size, align));
        let (offsets, arguments_size) = c_struct(captures.chain(targets));
        let arguments_size = arguments_size.max(1);
        let failing_functions = Vec::new();
        let mut layout = Self {
            dialect,
            is_proven,
            is_counted: matches!(form, Form::Counted { .. }),
            local,
            failing_functions,
            traversal,
            roles,
            tile,
            streams,
            free_size,
            fallible: false,
            offsets,
            arguments_size,
        };
        for function in &program.functions {
            let fails = function.fallible && layout.can_fail(program, &function.body);
            layout.failing_functions.push(fails);
        }
        let operator_fails = |reduction: &Reduction| layout.failing_functions[reduction.combine];
        let fallible = layout.can_fail(program, &program.body.body) || program.reductions.iter().any(operator_fails);
        Self { fallible, ..layout }
    }

    /// Whether this form lacks the check at a position.
    pub fn omits(&self, program: &Program, check: usize) -> bool {
        self.is_proven && program.proof.removes(check)
    }

    /// Whether statements can fail in this form, other than by lacking an own element.
    pub fn can_fail(&self, program: &Program, statements: &[Statement]) -> bool {
        let fails = |statement: &Statement| match statement {
            Statement::Fail { check, .. } => !self.omits(program, *check),
            Statement::Let(_, Some(value)) => {
                matches!(*value.kind, ExprKind::Call(function, _) if self.failing_functions[function])
            }
            _ => false,
        };
        statements.iter().any(|statement| statement.any(&fails))
    }

    /// Whether an ordered reduction has other lines than those that the traversal follows, in some launches.
    pub fn may_spill(&self, program: &Program, k: usize) -> bool {
        let is_first = self.roles.iter().position(|role| *role == Role::Ordered) == Some(k);
        self.roles[k] == Role::Ordered && !is_first && program.reductions[k].spread != Spread::Whole
    }

    /// Whether a reduction with this role rounds, so that none of its accumulators may take a long run.
    pub fn has_short_runs(&self, program: &Program, role: Role) -> bool {
        program
            .reductions
            .iter()
            .zip(&self.roles)
            .any(|(reduction, own)| *own == role && reduction.upkeep == Upkeep::ShortRuns)
    }
}
