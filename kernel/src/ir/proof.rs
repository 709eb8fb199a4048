//! What the analysis has found out about a program, for every back end.
//!
//! A proof is conditional: it speaks only of launches that meet its [`Condition`].

use std::collections::HashSet;
use std::sync::Arc;

use super::code::{Expr, Query};
use super::interval::{Integers, Interval, Rule};

/// Something that is known at launch, and the same for all items or an interval over them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The ids, or a size of the range.
    Query(Query),
    /// An accessor's length along an axis of its own rank.
    Extent {
        /// A position in `Program::parameters`.
        parameter: usize,
        /// The axis.
        axis: usize,
    },
    /// The lengths of the chunks of the parameter at this position.
    ChunkLen(usize),
    /// An integer in a captured value.
    Capture {
        /// A position in `Program::parameters`.
        parameter: usize,
        /// In bytes.
        offset: usize,
    },
    /// The number of bins of the reduction at this position.
    Bins(usize),
}

/// A position among the nodes of a formula.
pub type Term = usize;

/// One interval of a formula. Its operands stand before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// What the launch gives.
    Input(Input, Integers),
    /// Any value of a type.
    Data(Integers),
    /// What the source gives.
    Constant(Interval),
    /// What follows from two others.
    Apply(Rule, Integers, Term, Term),
}

/// Something that must be true of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// A `bool` that must be certain.
    pub truth: Term,
    /// The position of the check that it replaces, or `None` if it makes an index narrow.
    pub check: Option<usize>,
    /// The index and the length, for a message.
    pub values: Option<[Term; 2]>,
}

/// A formula over intervals, which takes a few nanoseconds a node.
#[derive(Debug, Default)]
pub struct Condition {
    /// All that the demands need.
    pub nodes: Vec<Node>,
    /// All of these must be met.
    pub demands: Vec<Demand>,
}

/// What becomes of a check in a proven form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It goes.
    Removed,
    /// It stays, since the value comes from memory, from a float, or from a loop that the analysis cannot follow.
    Data,
    /// It stays, since the value's bounds are too wide.
    Unproven,
}

/// How a value differs between neighbouring items. Each mask has bit `k` for axis `k` of a `Space`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pace {
    /// The axes along which it may differ at all.
    pub varies: u8,
    /// Those along which it may jump, and not just step by one. This is a guess, on which only speed may depend.
    pub jumps: u8,
}

/// A read of a buffer, at other than the item's own id.
#[derive(Clone, Copy, Debug)]
pub struct Gather {
    /// That of the element's position.
    pub pace: Pace,
    /// Whether it is in a loop.
    pub is_repeated: bool,
}

impl Gather {
    /// Whether neighbours along an axis may read different elements.
    pub fn varies_along(&self, axis: usize) -> bool {
        self.pace.varies >> axis & 1 == 1
    }

    /// Whether they seem to read far apart.
    pub fn jumps_along(&self, axis: usize) -> bool {
        self.pace.jumps >> axis & 1 == 1
    }

    /// Whether they seem to read neighbouring elements.
    pub fn steps_along(&self, axis: usize) -> bool {
        self.varies_along(axis) && !self.jumps_along(axis)
    }

    /// Whether neighbours in a row read different cache lines, and neighbours along this axis the same.
    pub fn transposes(&self, axis: usize) -> bool {
        self.jumps_along(2) && self.steps_along(axis)
    }
}

/// How the values and jumps of a kernel's own body differ between items. It says nothing of device functions.
#[derive(Debug, Default)]
pub struct Uniformity {
    /// By position in `Program::variables`.
    pub variables: Vec<Pace>,
    /// By label: the axes along which items may differ in whether they reach it, and in when they leave it.
    pub labels: Vec<u8>,
    /// In no order.
    pub gathers: Vec<Gather>,
}

/// The 64-bit values that are an `i32` extended with its sign, wherever they are computed.
#[derive(Debug, Default)]
pub struct Narrow {
    /// By the address of their root.
    expressions: HashSet<usize>,
    /// By position in `Program::variables`.
    pub variables: HashSet<usize>,
}

impl Narrow {
    /// What tells the expressions of one program apart.
    pub fn key(expr: &Expr) -> usize {
        Arc::as_ptr(&expr.kind).addr()
    }

    /// Whether the expression is among them.
    pub fn has(&self, expr: &Expr) -> bool {
        self.expressions.contains(&Self::key(expr))
    }

    /// Adds an expression, which the program must keep alive.
    pub fn insert(&mut self, expr: &Expr) {
        self.expressions.insert(Self::key(expr));
    }
}

/// The default proves nothing.
#[derive(Debug, Default)]
pub struct Proof {
    /// By position in `Program::checks`.
    pub verdicts: Vec<Verdict>,
    /// The indices that 32 bits can compute.
    pub narrow: Narrow,
    /// Under this, the verdicts and `narrow` hold.
    pub condition: Condition,
    /// Under this, no check fails that the host's proven forms omit. It is `None` if one of those is not removed.
    pub host_condition: Option<Condition>,
    /// It holds for every launch.
    pub uniformity: Uniformity,
}

impl Proof {
    /// Whether a launch that meets the condition needs no check at this position.
    pub fn removes(&self, check: usize) -> bool {
        self.verdicts.get(check) == Some(&Verdict::Removed)
    }
}
