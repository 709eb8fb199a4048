//! A traced kernel, with its functions, parameters and reductions.

use super::code::{AtomicOperation, Check, Expr, Statement};
use super::types::Type;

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
    pub operations: usize,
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
}

/// Tells programs apart within the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProgramId(usize);

/// One way to compile a program. All forms give the same bits, and compiled code is keyed by program and form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// It keeps every check, and so serves any launch.
    Checked,
}

impl Form {
    /// The forms that a launch can ask for, and so those that `precompile` compiles.
    pub const ALL: [Self; 1] = [Self::Checked];
}

impl Program {
    /// A traced program is never freed, so its address identifies it.
    pub fn id(&'static self) -> ProgramId {
        ProgramId(std::ptr::from_ref(self).addr())
    }

    /// The local memory that each item of a work-group needs.
    pub fn local_bytes_per_item(&self) -> usize {
        self.variables.iter().filter(|variable| variable.shared).map(|variable| variable.ty.element().size()).sum()
    }
}
