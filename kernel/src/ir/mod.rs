//! The typed IR, and what can be told from it. Expressions are pure and cannot fail; effects and checks are statements.

mod code;
mod cost;
mod interval;
mod program;
mod proof;
mod stack;
mod types;
mod walk;

pub use self::code::{AtomicOperation, Check, Expr, ExprKind, Operation, Query, Statement};
pub use self::cost::Cost;
pub use self::interval::{Integers, Interval, Rule};
pub use self::program::{
    CheckSite, Form, Function, Parameter, ParameterKind, PrivateMemory, Program, ProgramId, Reduction, Refusal, Source,
    Spread, Strategy, Upkeep, Variable,
};
pub use self::proof::{Condition, Demand, Gather, Input, Narrow, Node, Pace, Proof, Term, Uniformity, Verdict};
pub use self::types::{Field, Record, Scalar, Type};
pub use self::walk::Counted;
