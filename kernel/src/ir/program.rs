//! A traced kernel, with its functions, parameters and reductions.

use super::code::{AtomicOperation, Check, Expr, Statement};
use super::origin::{Format, MAX_SHOWN_BYTES, Origin, Stream};
use super::proof::Proof;
use super::types::Type;

/// A variable or a function's parameter. All functions share one table of them.
#[derive(Debug)]
pub struct Variable {
    /// The user's name, which need not be unique. It is empty for a temporary.
    pub name: &'static str,
    /// The type of what it holds.
    pub ty: Type,
    /// Whether it may change after its declaration.
    pub mutable: bool,
    /// Local memory that other items read, and so cannot live in a register alone.
    pub shared: bool,
    /// Whether they index it, and do not just `Exchange` it, so that each new value must be where they can see it.
    pub is_indexed: bool,
}

/// A device function for one set of generic arguments, or the kernel's own body.
#[derive(Debug, Default)]
pub struct Function {
    /// Its name in the source, without a path or generic arguments.
    pub name: &'static str,
    /// Whether it is a method of the language, which `fast_math` may replace by the device's own.
    pub builtin: bool,
    /// Positions in `Program::variables`, in the order of the arguments.
    pub parameters: Vec<usize>,
    /// What it returns, or `None` for the kernel's own body.
    pub result: Option<Type>,
    /// Its statements, in order.
    pub body: Vec<Statement>,
    /// Whether it has a `Fail`, or calls a function that is fallible.
    pub fallible: bool,
}

/// What a kernel may do with a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// An element, passed by copy.
    Value,
    /// Read at any index, and never written.
    Read,
    /// Only the own element is reached.
    Owned,
    /// Only the own chunk is reached.
    Chunks,
    /// Read and written at any index.
    Anywhere,
}

/// One capture of a kernel. Each launch gives it a value.
#[derive(Debug)]
pub struct Parameter {
    /// The captured variable's name, for messages and generated code.
    pub name: &'static str,
    /// Which elements it reaches, and how.
    pub kind: ParameterKind,
    /// An element type for a value, and a [`Type::View`] for an accessor.
    pub ty: Type,
    /// Whether the kernel has an `Own` of it, and so a `CheckOwn`.
    pub own_indexed: bool,
    /// Whether it is used between phases, where the own element is the group's.
    pub group_scope: bool,
    /// Whether it is a value that each replay sets, after the launch has been planned.
    pub is_late: bool,
}

/// How the contributions to a reduction are brought together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// As the device finds fastest.
    AnyOrder,
    /// In the fixed tree over the items' leaves.
    Tree,
    /// A float sum, held as one long integer.
    Exact,
}

/// Which items feed which results of a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// All items feed one result.
    Whole,
    /// Each contribution names its result.
    Bins,
    /// Each line along an axis has a result.
    Axis,
    /// The items are part of a longer range, so the roots of their subtrees are kept apart.
    Shard,
    /// Each segment has a result.
    Segments,
    /// Each item has a result, which the items of its line up to it feed.
    Scan(Lines),
    /// Each leaf that is no hole is a result.
    Selection,
}

/// Where a scan starts afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    /// Only at the first item.
    Whole,
    /// At each line along an axis.
    Axis,
    /// At each of a buffer's offsets.
    Segments,
}

impl Spread {
    /// The lines of a scan, or of a reduction into segments.
    pub const fn lines(self) -> Option<Lines> {
        match self {
            Self::Scan(lines) => Some(lines),
            Self::Segments => Some(Lines::Segments),
            _ => None,
        }
    }

    /// Whether the results depend on where each leaf stands, whatever the operator.
    pub const fn is_positional(self) -> bool {
        matches!(self, Self::Segments | Self::Scan(_) | Self::Selection)
    }
}

/// What a device must do to keep a reduction in any order about as accurate as a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upkeep {
    /// Nothing: it does not round, has an order, or has precision to spare.
    None,
    /// Keep its bins, which are sums of `f32`, in `f64`.
    Widening,
    /// Let no accumulator take a long run of contributions.
    ShortRuns,
}

/// A reduction's algebra, as positions in `Program::functions`.
#[derive(Debug)]
pub struct Reduction {
    /// The order that the device must keep.
    pub strategy: Strategy,
    /// How many results there are, and which items feed each.
    pub spread: Spread,
    /// How it stays accurate.
    pub upkeep: Upkeep,
    /// Whether the bits are promised, which rules out `fast_math` and float atomic adds in the kernel.
    pub deterministic: bool,
    /// What `combine` works on.
    pub accumulator: Type,
    /// What the event or the target buffer gets.
    pub value: Type,
    /// Leaves every bit of the other operand as it is, and so stands for a hole.
    pub neutral: Expr,
    /// Makes an accumulator of a contribution.
    pub lift: usize,
    /// Joins two accumulators, the earlier one first.
    pub combine: usize,
    /// Makes an accumulator of a target's old value.
    pub from_value: usize,
    /// Makes the result of the last accumulator.
    pub to_value: usize,
    /// For an exact sum: the functions that split a float into limbs, and that round the limbs to a float.
    pub exact: Option<[usize; 2]>,
    /// The one instruction that does the same as `combine`, if there is one.
    pub atomic: Option<AtomicOperation>,
}

impl Reduction {
    /// All the functions that a device calls for it.
    pub fn functions(&self) -> impl Iterator<Item = usize> {
        [self.lift, self.combine, self.from_value, self.to_value].into_iter().chain(self.exact.into_iter().flatten())
    }

    /// The working memory of one bin that takes contributions in any order.
    pub fn bin_size(&self) -> usize {
        if self.upkeep == Upkeep::Widening { size_of::<f64>() } else { self.accumulator.size() }
    }
}

/// The large values of one work-item.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrivateMemory {
    /// The bytes of all of them.
    pub total: usize,
    /// The bytes of the largest.
    pub largest: usize,
    /// The part of `total` that the reductions' operators take, and only while they run.
    pub of_operators: usize,
}

/// Local memory that has extents of its own.
#[derive(Debug)]
pub struct Tile {
    /// What it holds.
    pub element: Type,
    /// One for each of its axes.
    pub extents: Vec<usize>,
}

impl Tile {
    /// The number of its elements.
    pub fn count(&self) -> usize {
        self.extents.iter().fold(1, |count, &extent| count.saturating_mul(extent))
    }
}

/// One place where an item can fail.
#[derive(Clone, Copy, Debug)]
pub struct CheckSite {
    /// What it checks.
    pub kind: Check,
    /// Where it is written.
    pub origin: Origin,
    /// The format of an assertion's message, if that shows values.
    pub format: Option<usize>,
    /// Whether the host's proven forms lack it.
    pub is_omitted_on_host: bool,
}

/// A traced kernel.
#[derive(Debug, Default)]
pub struct Program {
    /// The number of axes of an id: 1 to 3, or 0 for a single task.
    pub rank: usize,
    /// Whether a device may contract, regroup and approximate float arithmetic.
    pub fast_math: bool,
    /// Whether the body runs once for each work-group, and not for each item.
    pub grouped: bool,
    /// Ordinary Rust, of which only the reductions were traced.
    pub host_only: bool,
    /// The captures, in the order in which the host's form describes them.
    pub parameters: Vec<Parameter>,
    /// In the order of the kernel's reducers.
    pub reductions: Vec<Reduction>,
    /// Those of the body and of all functions.
    pub variables: Vec<Variable>,
    /// Each comes after all that it calls.
    pub functions: Vec<Function>,
    /// The kernel's closure.
    pub body: Function,
    /// The first entry stands for every `CheckOwn`.
    pub checks: Vec<CheckSite>,
    /// Where each `CheckOwn` is written.
    pub own_checks: Vec<Origin>,
    /// The formats of its assertions' messages.
    pub formats: Vec<Format>,
    /// What each `Print` writes, and where.
    pub prints: Vec<(Stream, Format)>,
    /// Those of a group kernel.
    pub tiles: Vec<Tile>,
    /// Whether an item may loop, so that `operations` does not bound its work.
    pub has_loops: bool,
    /// Whether it reaches memory at indices other than its own and constants.
    pub gathers: bool,
    /// Whether it adds to a float atomically, so that its bits depend on timing.
    pub has_float_atomic_add: bool,
    /// A rough count of the operations in one pass through an item.
    pub operations: usize,
    /// What an item keeps on its stack.
    pub private_memory: PrivateMemory,
    /// Whether a constant or a type came from a macro, which may have given the host's form another.
    pub has_unsure_constants: bool,
    /// Whether the host has a form that omits checks.
    pub has_proven_host_form: bool,
    /// Whether the host has a form that runs items in lanes.
    pub has_lanes: bool,
    /// What the analysis has found.
    pub proof: Proof,
    /// Why it must not run. The rest of such a program means nothing.
    pub refusal: Option<Refusal>,
}

/// What tracing found that the macros could not see.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Refusal {
    /// A device function reaches itself through others.
    #[error("the device function `{0}` calls itself through others: write a loop")]
    Recursion(&'static str),
    /// The name of a device function means another function where it is called.
    #[error("a plain function hides the device function `{0}`: rename one of them, or put `#[device]` on both")]
    HiddenFunction(&'static str),
    /// A field is reached through the user's own `Deref`, which only the host could run.
    #[error("the field `{0}` is reached through `Deref`, which a kernel cannot call: name each field on the way to it")]
    FieldBehindDeref(&'static str),
    /// A reference is converted by the user's own `Deref`.
    #[error("a reference is converted through `Deref`, which a kernel cannot call: borrow the field that it leads to")]
    ConversionThroughDeref,
    /// A pattern borrows the rest of an array.
    #[error("a pattern `name @ ..` cannot borrow the rest of an array: match on the slice `&array[..]`")]
    BorrowedRest,
    /// A constant has references inside it.
    #[error("a constant of type `{0}` holds references: build the value in the kernel")]
    ConstantWithReferences(&'static str),
    /// A text shows too many values.
    #[error("a text in a kernel shows {0} bytes of values, over the limit of {MAX_SHOWN_BYTES}: print it in parts")]
    TooMuchShown(usize),
    /// A struct expression gives a field that the type's layout does not list.
    #[error("the field `{0}` is not among those that `#[derive(Element)]` saw")]
    UnknownField(&'static str),
}

/// Tells programs apart within the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProgramId(usize);

/// One way to compile a program. All forms give the same bits, and compiled code is keyed by program and form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// It keeps every check, and so serves any launch whose length is known.
    Checked,
    /// The same with one item to a thread, which gives a short range more threads.
    Short,
    /// It lacks the checks that the proof removes, and so needs its condition.
    Proven {
        /// The extents of a work-group, which are all one unless the program is grouped.
        local: [usize; 3],
    },
    /// Either of those for a counted range, whose length it reads from memory.
    Counted {
        /// Whether it is the proven one.
        is_proven: bool,
    },
}

impl Form {
    /// Whether it lacks the checks that the proof removes.
    pub fn is_proven(self) -> bool {
        matches!(self, Self::Proven { .. } | Self::Counted { is_proven: true })
    }
}

impl Program {
    /// A traced program is never freed, so its address identifies it.
    pub fn id(&'static self) -> ProgramId {
        ProgramId(std::ptr::from_ref(self).addr())
    }

    /// The outermost statements of the body and of every function.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.functions.iter().chain([&self.body]).flat_map(|function| &function.body)
    }

    /// The local memory of a work-group's tiles, with the padding that a GPU may add. Nothing counts as less than one.
    pub fn tile_bytes(&self) -> usize {
        let padded = |bytes: usize, align| bytes.checked_next_multiple_of(align).unwrap_or(usize::MAX);
        let after = |start: usize, Tile { element, extents }: &Tile| {
            let bytes =
                extents.iter().fold(element.size().max(1), |bytes, &extent| bytes.saturating_mul(extent.max(1)));
            // A GPU may lay them out in another order.
            padded(bytes, 16).saturating_add(element.align().max(16) - 16).saturating_add(start)
        };
        padded(self.tiles.iter().fold(0, after), 128)
    }

    /// The local memory that each item of a work-group needs.
    pub fn local_bytes_per_item(&self) -> usize {
        self.variables.iter().filter(|variable| variable.shared).map(|variable| variable.ty.element().size()).sum()
    }
}
