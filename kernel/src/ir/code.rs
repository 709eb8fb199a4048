//! Expressions and statements.

use std::sync::Arc;

use super::types::Type;

/// Integers wrap, shifts mask their amount, casts saturate, and floats round to nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `a + b`. Both operands have the result's type, as in all arithmetic.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`. Only `fast_math` may contract it with a sum.
    Mul,
    /// An integer divisor was checked before.
    Div,
    /// `a % b`, with the sign of `a`. An integer divisor was checked before.
    Rem,
    /// `a & b`, on integers or `bool`s. Both sides are evaluated.
    And,
    /// `a | b`, on integers or `bool`s. Both sides are evaluated.
    Or,
    /// `a ^ b`, on integers or `bool`s.
    Xor,
    /// `a << b`. The amount may be of any integer type.
    Shl,
    /// `a >> b`. A signed value keeps its sign.
    Shr,
    /// `-a`, also of an unsigned integer.
    Neg,
    /// `!a`: logical for a `bool`, and bitwise for an integer.
    Not,
    /// `a == b`: false for a NaN, and true for -0 and +0.
    Eq,
    /// `a != b`: the one comparison that is true for a NaN.
    Ne,
    /// `a < b`.
    Lt,
    /// `a <= b`.
    Le,
    /// `a > b`.
    Gt,
    /// `a >= b`.
    Ge,
    /// Rust's `as`, to the expression's type. It also turns a `bool` into a float.
    Cast,
    /// The same bits as another type of the same size.
    Bitcast,
    /// A float with its sign bit cleared.
    Abs,
    /// The correctly rounded square root.
    Sqrt,
    /// `a * b + c` on floats, rounded once.
    MulAdd,
    /// Skips NaN, and orders -0 below +0.
    Min,
    /// Skips NaN, and orders +0 above -0.
    Max,
    /// Propagates NaN, and orders -0 below +0.
    Minimum,
    /// Propagates NaN, and orders +0 above -0.
    Maximum,
    /// Rounds a float to a whole number, downwards.
    Floor,
    /// Rounds a float to a whole number, upwards.
    Ceil,
    /// Rounds a float to a whole number, towards zero.
    Trunc,
    /// Rounds a float to the nearest whole number, and a tie to the even one.
    RoundTiesEven,
    /// The number of set bits, as a `u32`.
    CountOnes,
    /// The zero bits above the highest set one, as a `u32`. Zero gives the type's width.
    LeadingZeros,
    /// The zero bits below the lowest set one, as a `u32`. Zero gives the type's width.
    TrailingZeros,
    /// The bits in reverse order, within the type's own width.
    ReverseBits,
    /// The high half of the integer product at twice the width.
    MulHigh,
    /// Its operand, across which `fast_math` contracts and regroups nothing.
    Fence,
    /// Its first operand, which is known to lie from the second to the third. The fourth says whether that is included.
    Within,
    /// The element of local memory at a row-major position, which is in range. If the third operand holds, the value is
    /// used only where the two items lie in one aligned run of 32. The whole group evaluates it: it is the value of a `Let`
    /// between phases, or of a phase's first statement.
    Exchange,
    /// The variant at this position of the expression's type, with the operands as its fields.
    Variant(usize),
    /// Whether an enum is the variant at this position.
    IsVariant(usize),
    /// A view of part of a view, or of the array that a pointer points to: from the second operand on, and as long as the
    /// third. That was checked to lie within it.
    Slice,
    /// Relaxed, on the element that the first operand points to. Only ever the whole value of a `Let`.
    Atomic(AtomicOperation),
}

/// What an atomic operation does to its element. Each gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOperation {
    /// Changes nothing, and takes only the pointer.
    Load,
    /// Stores the operand. `store` is this with the result dropped.
    Swap,
    /// Stores the second operand if the element equals the first.
    CompareExchange,
    /// Adds the operand. `fetch_sub` adds its negation.
    Add,
    /// Keeps the lesser, as [`Operation::Minimum`] does.
    Min,
    /// Keeps the greater, as [`Operation::Maximum`] does.
    Max,
    /// Clears the bits that the operand lacks. Integers only.
    And,
    /// Sets the operand's bits. Integers only.
    Or,
    /// Flips the operand's bits. Integers only.
    Xor,
}

/// Axes are those of a `Space`: always three, the last one fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The item's global id along an axis, the offset included.
    Id(usize),
    /// The number of items along an axis.
    Range(usize),
    /// The range's first id along an axis.
    Offset(usize),
    /// A work-group's extent along an axis.
    LocalRange(usize),
    /// The item's position in its work-group along an axis.
    Local(usize),
    /// The work-group's position along an axis, from 0.
    Group(usize),
    /// The item's row-major position in the range, from 0.
    Linear,
    /// The item's row-major position in its work-group.
    LocalLinear,
}

/// A typed tree that is pure and cannot fail. Clones share it.
#[derive(Clone, Debug)]
pub struct Expr {
    /// The type of its value.
    pub ty: Type,
    /// Its root, with the operands.
    pub kind: Arc<ExprKind>,
}

/// The root of an [`Expr`].
#[derive(Debug)]
pub enum ExprKind {
    /// By its position in `Program::variables`.
    Variable(usize),
    /// A capture, by its position in `Program::parameters`.
    Parameter(usize),
    /// A scalar's bits, extended with zeros. The unit value is 0.
    Constant(u64),
    /// A record's fields in declaration order, or an array's elements.
    Aggregate(Vec<Expr>),
    /// `[value; N]`, with the length of the expression's type.
    Repeat(Expr),
    /// A record's field, by its position in declaration order, or one of `Enum::fields` if the value is that variant.
    Field(Expr, usize),
    /// An element of an array, a view or local memory, by its checked linear position.
    Element(Expr, Expr),
    /// The running item's (or group's) own element of a parameter or of local memory.
    Own(Expr),
    /// A view's length along an axis, counted in the view's own rank.
    Extent(Expr, usize),
    /// The place that a pointer points to.
    Deref(Expr),
    /// A pointer to a place.
    AddressOf(Expr),
    /// A built-in operation on its operands, in order.
    Operation(Operation, Vec<Expr>),
    /// A call, by position in `Program::functions`. One that can fail or write is the whole value of a `Let`.
    Call(usize, Vec<Expr>),
    /// Something that the running item knows of its place in the range.
    Query(Query),
    /// The number of bins of the reduction at this position.
    BinCount(usize),
    /// A view of the group's tile at this position.
    Tile(usize),
}

impl Expr {
    /// Makes a node. Nothing checks that the type fits the operands.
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

/// What a [`Statement::Fail`] found, and so which `Fault` it becomes.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// An index was not below its length.
    Index,
    /// A bin was not below the number of bins.
    Bin,
    /// An integer divisor was zero.
    Divisor,
    /// An assertion or a panic, with its message.
    Assertion(&'static str),
}

/// One step of a function. Every effect, check and jump is one.
#[derive(Debug)]
pub enum Statement {
    /// Declares the variable at this position. Without a value, it is assigned before it is read.
    Let(usize, Option<Expr>),
    /// Stores the second expression in the place that the first names.
    Assign(Expr, Expr),
    /// A condition, what runs if it holds, and what runs if not.
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// A loop if it repeats, and otherwise a block that `Break` can leave.
    Labelled {
        /// What `Break` and `Continue` name it by. It is unique in the program.
        label: usize,
        /// Whether the end of the body leads back to its start.
        repeats: bool,
        /// What runs inside it.
        body: Vec<Statement>,
    },
    /// Leaves the enclosing `Labelled` that has this label.
    Break(usize),
    /// Goes back to the start of the enclosing loop that has this label.
    Continue(usize),
    /// Leaves the function, the kernel or the phase with this value.
    Return(Expr),
    /// Fails with `Program::checks[check]`, which reports the index and length in `values`.
    Fail {
        /// A position in `Program::checks`.
        check: usize,
        /// The index and the length, for a bad index or bin.
        values: Option<[Expr; 2]>,
        /// What an assertion's message shows, if it has a format.
        shown: Option<Expr>,
    },
    /// Fails unless a parameter has an element for the running item.
    CheckOwn {
        /// A position in `Program::parameters`.
        parameter: usize,
        /// A position in `Program::own_checks`.
        check: usize,
    },
    /// Prints these values, as this entry of `Program::prints` says. Between phases it prints once for the group.
    Print(usize, Expr),
    /// Makes one contribution to a reduction.
    Combine {
        /// A position in `Program::reductions`.
        reduction: usize,
        /// The bin, already checked, if the reduction has bins.
        bin: Option<Expr>,
        /// The contribution, before it is lifted.
        value: Expr,
    },
    /// Every item of the group runs `body`, whose `Return` is its element of the new variable. A barrier follows.
    Phase {
        /// The position of the variable, which is local memory.
        result: usize,
        /// What each item runs. It holds no other phase.
        body: Vec<Statement>,
    },
}
