//! The typed IR, and what can be told from it. Expressions are pure and cannot fail; effects and checks are statements.

mod code;
mod cost;
mod program;
mod stack;
mod types;

pub use self::code::{AtomicOperation, Check, Expr, ExprKind, Operation, Query, Statement};
pub use self::cost::Cost;
pub use self::program::{
    Form, Function, Parameter, ParameterKind, PrivateMemory, Program, ProgramId, Reduction, Refusal, Spread, Strategy,
    Upkeep, Variable,
};
pub use self::types::{Field, Record, Scalar, Type};
