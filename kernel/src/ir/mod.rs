//! The typed IR, and what can be told from it. Expressions are pure and cannot fail; effects and checks are statements.

mod code;
mod cost;
mod interval;
mod origin;
mod program;
mod proof;
mod stack;
mod types;
mod walk;

pub use self::code::{AtomicOperation, Check, Expr, ExprKind, Operation, Query, Statement};
pub use self::cost::Cost;
pub use self::interval::{Integers, Interval, Rule};
pub use self::origin::{Format, MAX_SHOWN_BYTES, Origin, Source, Stream};
pub use self::program::{
    CheckSite, Form, Function, Lines, Parameter, ParameterKind, PrivateMemory, Program, ProgramId, Reduction, Refusal,
    Spread, Strategy, Tile, Upkeep, Variable,
};
pub use self::proof::{Condition, Demand, Gather, Input, Narrow, Node, Pace, Proof, Term, Uniformity, Verdict};
pub use self::types::{Enum, Field, Record, Scalar, Tag, Type, Variant};
pub use self::walk::Counted;
