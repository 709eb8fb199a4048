//! Expressions and statements.

use std::sync::Arc;

use super::types::Type;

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
