//! The typed IR. Expressions are pure and cannot fail; effects and checks are statements.
#![allow(missing_docs)]

use std::sync::Arc;

use crate::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Signed(u8),
    Unsigned(u8),
    Float(u8),
    F16,
    Bf16,
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => usize::from(bits) / 8,
        }
    }

    /// The Rust name.
    pub fn name(self) -> String {
        match self {
            Self::Bool => "bool".into(),
            Self::F16 => "f16".into(),
            Self::Bf16 => "bf16".into(),
            Self::Signed(bits) => format!("i{bits}"),
            Self::Unsigned(bits) => format!("u{bits}"),
            Self::Float(bits) => format!("f{bits}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Unit,
    Scalar(Scalar),
    Array(Arc<Type>, usize),
    Record(Arc<Record>),
    Pointer(Arc<Type>),
    /// Elements in device memory, with their rank.
    View(Arc<Type>, usize),
    /// One value per item of a work-group.
    Local(Arc<Type>),
}

/// A struct or a tuple, with its fields in declaration order.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub ty: Type,
}

impl Field {
    pub fn of<T: Element>(name: &'static str, offset: usize) -> Self {
        Self { name, offset, ty: T::layout() }
    }
}

impl Type {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub const INDEX: Self = Self::Scalar(Scalar::Unsigned(64));

    pub fn record<T>(name: &'static str, fields: Vec<Field>) -> Self {
        Self::Record(Arc::new(Record { name, size: size_of::<T>(), align: align_of::<T>(), fields }))
    }

    /// The size of an element type.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, len) => element.size() * len,
            Self::Record(record) => record.size,
            Self::Unit | Self::Pointer(_) | Self::View(..) | Self::Local(_) => 0,
        }
    }

    /// What an array, a pointer, a view or local memory holds; any other type is its own element.
    pub fn element(&self) -> &Type {
        match self {
            Self::Array(element, _) | Self::Pointer(element) | Self::View(element, _) | Self::Local(element) => element,
            _ => self,
        }
    }

    /// Visits the scalars of an element type in declaration order, each with its offset from `start`.
    pub fn for_each_scalar(&self, start: usize, visit: &mut dyn FnMut(usize, Scalar)) {
        match self {
            Self::Scalar(scalar) => visit(start, *scalar),
            Self::Array(element, len) => {
                (0..*len).for_each(|k| element.for_each_scalar(start + k * element.size(), visit))
            }
            Self::Record(record) => record.fields.iter().for_each(|f| f.ty.for_each_scalar(start + f.offset, visit)),
            Self::Unit | Self::Pointer(_) | Self::View(..) | Self::Local(_) => {}
        }
    }
}

/// Integers wrap, shifts mask their amount, casts saturate, and floats round to nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    /// An integer divisor was checked before.
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Neg,
    Not,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Cast,
    Bitcast,
    Abs,
    Sqrt,
    MulAdd,
    /// Skips NaN, and orders -0 below +0.
    Min,
    Max,
    /// Propagates NaN, and orders -0 below +0.
    Minimum,
    Maximum,
    Floor,
    Ceil,
    Trunc,
    RoundTiesEven,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    MulHigh,
    Fence,
    /// Relaxed, on the element that the first operand points to. Only ever the whole value of a `Let`.
    Atomic(AtomicOperation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOperation {
    Load,
    Swap,
    CompareExchange,
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// Axes are those of a `Space`: always three, the last one fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Id(usize),
    Range(usize),
    Offset(usize),
    LocalRange(usize),
    Local(usize),
    Group(usize),
    Linear,
    LocalLinear,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: Arc<ExprKind>,
}

#[derive(Debug)]
pub enum ExprKind {
    Variable(usize),
    Parameter(usize),
    Constant(u64),
    /// A record's fields in declaration order, or an array's elements.
    Aggregate(Vec<Expr>),
    Repeat(Expr),
    Field(Expr, usize),
    /// An element of an array, a view or local memory, by its checked linear position.
    Element(Expr, Expr),
    /// The running item's (or group's) own element of a parameter or of local memory.
    Own(Expr),
    Extent(Expr, usize),
    Deref(Expr),
    AddressOf(Expr),
    Operation(Operation, Vec<Expr>),
    Call(usize, Vec<Expr>),
    Query(Query),
    BinCount(usize),
}

impl Expr {
    pub fn new(ty: Type, kind: ExprKind) -> Self {
        Self { ty, kind: Arc::new(kind) }
    }

    /// Whether this is a constant, or an aggregate of them.
    pub fn is_constant(&self) -> bool {
        match &*self.kind {
            ExprKind::Constant(_) => true,
            ExprKind::Aggregate(parts) => parts.iter().all(Self::is_constant),
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Check {
    Index,
    Bin,
    Divisor,
    Assertion(&'static str),
}

#[derive(Debug)]
pub enum Statement {
    Let(usize, Option<Expr>),
    Assign(Expr, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// A loop if it repeats, and otherwise a block that `Break` can leave.
    Labelled {
        label: usize,
        repeats: bool,
        body: Vec<Statement>,
    },
    Break(usize),
    Continue(usize),
    Return(Expr),
    /// Fails with `Program::checks[check]`, which reports the index and length in `values`.
    Fail {
        check: usize,
        values: Option<[Expr; 2]>,
    },
    /// Fails unless the parameter has an element for the running item.
    CheckOwn(usize),
    Combine {
        reduction: usize,
        bin: Option<Expr>,
        value: Expr,
    },
    /// Every item of the group runs `body`, whose `Return` is its element of the new variable. A barrier follows.
    Phase {
        result: usize,
        body: Vec<Statement>,
    },
}

#[derive(Debug)]
pub struct Variable {
    pub name: &'static str,
    pub ty: Type,
    pub mutable: bool,
    /// Local memory that other items read, and so cannot live in a register.
    pub shared: bool,
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: &'static str,
    pub builtin: bool,
    pub parameters: Vec<usize>,
    pub result: Option<Type>,
    pub body: Vec<Statement>,
    pub fallible: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Value,
    Read,
    /// Only the own element is reached.
    Owned,
    /// Only the own chunk is reached.
    Chunks,
    /// Read and written at any index.
    Anywhere,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: ParameterKind,
    pub ty: Type,
    pub own_indexed: bool,
    pub group_scope: bool,
}

/// How the contributions to a reduction are brought together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    AnyOrder,
    Tree,
    /// A float sum, held as one long integer.
    Exact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    Whole,
    Bins,
    Axis,
    Shard,
}

/// A reduction's algebra, as positions in `Program::functions`.
#[derive(Debug)]
pub struct Reduction {
    pub strategy: Strategy,
    pub spread: Spread,
    pub deterministic: bool,
    pub accumulator: Type,
    pub value: Type,
    /// Leaves every bit of the other operand as it is, and so stands for a hole.
    pub neutral: Expr,
    pub lift: usize,
    pub combine: usize,
    pub from_value: usize,
    pub to_value: usize,
    /// For an exact sum: the functions that split a float into limbs, and that round the limbs to a float.
    pub exact: Option<[usize; 2]>,
    /// The one instruction that does the same as `combine`, if there is one.
    pub atomic: Option<AtomicOperation>,
}

/// A traced kernel.
#[derive(Debug, Default)]
pub struct Program {
    pub rank: usize,
    pub fast_math: bool,
    pub grouped: bool,
    /// Ordinary Rust, of which only the reductions were traced.
    pub host_only: bool,
    pub parameters: Vec<Parameter>,
    pub reductions: Vec<Reduction>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub body: Function,
    /// The first entry is the index check of `CheckOwn`.
    pub checks: Vec<Check>,
    pub has_loops: bool,
    /// Whether it reaches memory at indices other than its own and constants.
    pub gathers: bool,
    pub has_float_atomic_add: bool,
    /// A rough count of the operations in one pass through an item.
    pub cost: usize,
    /// A device function that reaches itself through others.
    pub recursive: Option<&'static str>,
}

impl Program {
    /// The local memory that each item of a work-group needs.
    pub fn local_bytes_per_item(&self) -> usize {
        self.variables.iter().filter(|variable| variable.shared).map(|variable| variable.ty.element().size()).sum()
    }
}
