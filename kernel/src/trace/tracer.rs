//! The program being traced on this thread.
//!
//! A value stays an expression tree until a statement uses it, which keeps generated code readable. A tree that reads
//! mutable state is *pending*: before any statement that could change that state, it is stored in a temporary.
//!
//! A shared reference may point to a value that has no address, such as a constant. That value never changes, and gets a
//! temporary only if the reference reaches a statement, which is what `storable` sees to.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::handle::{Erased, Val};
use crate::ir::{
    Check, CheckSite, Expr, ExprKind, Function, Operation, Origin, Parameter, ParameterKind, Program, Refusal, Source,
    Statement, Type, Variable,
};
use crate::lang::layout::Samples;

#[derive(Clone)]
pub(crate) struct Node {
    pub expr: Expr,
    /// Whether the value is the same whenever it is evaluated.
    pub stable: bool,
    pub is_place: bool,
    /// The place that a method's receiver was read from.
    pub place: Option<Expr>,
    /// Whether it is a capture under its own name. Only that has an own element: a copy may be used in another scope.
    pub is_capture: bool,
}

#[derive(Default)]
pub(crate) struct Frame {
    pub function: Function,
    /// The blocks being recorded, the innermost last.
    pub blocks: Vec<Vec<Statement>>,
    pub pending: Vec<usize>,
}

/// A function, and the place of its call if its checks are blamed on that. Such a one is traced again for each.
pub(crate) type FunctionKey = (TypeId, Option<Source>);

#[derive(Default)]
pub(crate) struct Tracer {
    pub program: Program,
    pub nodes: Vec<Node>,
    pub frame: Frame,
    pub callers: Vec<Frame>,
    /// Each function's position and cost, or `None` while it is being traced.
    pub functions: HashMap<FunctionKey, Option<(usize, usize)>>,
    pub last_called: usize,
    pub labels: usize,
    /// How many inlined calls are being traced, and the result of the last that ran to its end.
    pub inline_depth: usize,
    pub inline_result: Option<Erased>,
    /// The variables that were made so that something could be borrowed.
    pub temporaries: HashSet<usize>,
    pub samples: Samples,
    /// The origin of the check that is being recorded, and whether the host's proven forms omit it.
    pub origin: Origin,
    pub host_omits: bool,
    /// Whether the next call is of a function whose checks are blamed on its caller.
    pub blames_caller: bool,
    names: &'static [&'static str],
}

thread_local! {
    static TRACER: Rc<RefCell<Tracer>> = Rc::default();
}

/// Not generic, so that users' crates do not compile an access to a thread-local for every operation that they trace.
#[inline(never)]
fn current() -> Rc<RefCell<Tracer>> {
    TRACER.with(Rc::clone)
}

pub(crate) fn with<R>(record: impl FnOnce(&mut Tracer) -> R) -> R {
    record(&mut current().borrow_mut())
}

pub(crate) fn trace(program: Program, names: &'static [&'static str], twin: &dyn Fn()) -> Program {
    let frame = Frame { blocks: vec![Vec::new()], ..Frame::default() };
    current().replace(Tracer {
        program: Program {
            checks: vec![CheckSite {
                kind: Check::Index,
                origin: *Origin::NONE,
                format: None,
                is_omitted_on_host: false,
            }],
            ..program
        },
        frame,
        names,
        ..Tracer::default()
    });
    twin();
    let mut tracer = current().take();
    let body = tracer.close_block();
    let program = Program { body: Function { body, ..tracer.frame.function }, ..tracer.program };
    Program {
        private_memory: crate::ir::PrivateMemory::of(&program),
        proof: crate::analysis::prove(&program),
        ..program
    }
}

pub(crate) fn parameter<T: ?Sized>(kind: ParameterKind, ty: Type) -> Val<T> {
    with(|tracer| {
        let position = tracer.program.parameters.len();
        let name = tracer.names[position];
        tracer.program.parameters.push(Parameter {
            name,
            kind,
            ty: ty.clone(),
            own_indexed: false,
            group_scope: false,
            is_late: false,
        });
        let capture = tracer.place(Expr::new(ty, ExprKind::Parameter(position)), true);
        tracer.nodes[capture.0].is_capture = true;
        capture.typed()
    })
}

pub(crate) fn index_constant(value: usize) -> Expr {
    Expr::new(Type::INDEX, ExprKind::Constant(value as u64))
}

pub(crate) fn operation(ty: Type, operation: Operation, operands: impl Into<Vec<Expr>>) -> Expr {
    Expr::new(ty, ExprKind::Operation(operation, operands.into()))
}

pub(crate) fn product(factors: Vec<Expr>) -> Expr {
    factors
        .into_iter()
        .reduce(|a, b| operation(Type::INDEX, Operation::Mul, [a, b]))
        .unwrap_or_else(|| index_constant(1))
}

pub(crate) fn row_major(axes: impl IntoIterator<Item = (Expr, Expr)>) -> Expr {
    let mut axes = axes.into_iter();
    let first = axes.next().map_or_else(|| index_constant(0), |(at, _)| at);
    axes.fold(first, |outer, (at, extent)| operation(Type::INDEX, Operation::Add, [product(vec![outer, extent]), at]))
}

pub(crate) fn is_addressable(expr: &Expr) -> bool {
    match &*expr.kind {
        ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Own(_) => true,
        ExprKind::Element(base, _) if !matches!(base.ty, Type::Array(..)) => true,
        ExprKind::Field(base, _) | ExprKind::Element(base, _) => is_addressable(base),
        _ => false,
    }
}

/// Whether it is a part of an array, and which part can differ from one turn of a loop to the next.
pub(crate) fn is_at_varying_position(place: &Expr) -> bool {
    match &*place.kind {
        ExprKind::Element(base, position) => !position.is_constant() || is_at_varying_position(base),
        ExprKind::Field(base, _) => is_at_varying_position(base),
        _ => false,
    }
}

/// Whether it is cheap, and has the same value wherever it is written.
fn is_atom(expr: &Expr) -> bool {
    use ExprKind::*;
    matches!(
        *expr.kind,
        Constant(_) | Query(_) | Parameter(_) | Tile(_) | AddressOf(_) | Operation(self::Operation::Slice, _)
    )
}

/// A longer array is stored once, and not built again for each use.
const MAX_ALIASED_ELEMENTS: usize = 4;

impl Tracer {
    pub fn type_of(&self, handle: Erased) -> &Type {
        &self.nodes[handle.0].expr.ty
    }

    /// Refuses the program, and gives a value with which tracing can go on to its end.
    pub fn refuse(&mut self, refusal: Refusal, ty: Type) -> Erased {
        self.program.refusal.get_or_insert(refusal);
        self.value(Expr::new(ty, ExprKind::Constant(0)), true)
    }

    pub fn place(&mut self, expr: Expr, stable: bool) -> Erased {
        self.nodes.push(Node { expr, stable, is_place: true, place: None, is_capture: false });
        Erased(self.nodes.len() - 1)
    }

    pub fn value(&mut self, expr: Expr, stable: bool) -> Erased {
        let handle = self.place(expr, stable);
        self.nodes[handle.0].is_place = false;
        if !stable {
            self.frame.pending.push(handle.0);
        }
        handle
    }

    pub fn unit(&mut self) -> Erased {
        self.value(Expr::new(Type::Unit, ExprKind::Constant(0)), true)
    }

    /// Uses up a value, or looks at a place.
    pub fn take(&mut self, handle: Erased) -> Node {
        self.frame.pending.retain(|&pending| pending != handle.0);
        self.nodes[handle.0].clone()
    }

    /// Makes a pure value of others.
    pub fn combine(&mut self, operands: &[Erased], make: impl FnOnce(Vec<Expr>) -> Expr) -> Erased {
        let nodes: Vec<_> = operands.iter().map(|&operand| self.take(operand)).collect();
        let stable = nodes.iter().all(|node| node.stable);
        self.program.operations += 1;
        self.value(make(nodes.into_iter().map(|node| node.expr).collect()), stable)
    }

    pub fn variable(&mut self, name: &'static str, ty: Type, mutable: bool) -> usize {
        self.program.variables.push(Variable { name, ty, mutable, shared: false, is_indexed: false });
        self.program.variables.len() - 1
    }

    pub fn variable_expr(&self, variable: usize) -> Expr {
        Expr::new(self.program.variables[variable].ty.clone(), ExprKind::Variable(variable))
    }

    /// Records a statement that changes nothing that a pending value reads.
    pub fn push(&mut self, statement: Statement) {
        self.frame.blocks.last_mut().expect("a block is open").push(statement);
    }

    /// Records a statement that may have any effect.
    pub fn effect(&mut self, statement: Statement) {
        self.settle();
        self.push(statement);
    }

    pub fn define(&mut self, name: &'static str, mutable: bool, value: Expr) -> Expr {
        let value = self.storable(value);
        let variable = self.variable(name, value.ty.clone(), mutable);
        self.push(Statement::Let(variable, Some(value)));
        self.variable_expr(variable)
    }

    /// A variable for a value that is borrowed.
    pub fn temporary(&mut self, value: Expr, mutable: bool) -> Expr {
        let temporary = self.define("", mutable, value);
        self.temporaries.extend(temporary.as_variable());
        temporary
    }

    /// The same value, with a temporary for everything that it borrows and that has no address.
    pub fn storable(&mut self, value: Expr) -> Expr {
        self.with_addresses(value, false)
    }

    /// `is_argument` says that the references live only as long as a call.
    fn with_addresses(&mut self, value: Expr, is_argument: bool) -> Expr {
        let mut all = |parts: &[Expr], is_argument| {
            Vec::from_iter(parts.iter().map(|part| self.with_addresses(part.clone(), is_argument)))
        };
        let kind = match &*value.kind {
            ExprKind::Call(function, arguments) if arguments.iter().any(|part| part.ty.holds_references()) => {
                ExprKind::Call(*function, all(arguments, true))
            }
            _ if !value.ty.holds_references() => return value,
            ExprKind::Aggregate(parts) => ExprKind::Aggregate(all(parts, is_argument)),
            ExprKind::Operation(Operation::Slice, parts) => {
                ExprKind::Operation(Operation::Slice, all(parts, is_argument))
            }
            ExprKind::AddressOf(place) if is_addressable(place) => return value,
            ExprKind::AddressOf(place) if is_argument => ExprKind::AddressOf(self.temporary(place.clone(), false)),
            ExprKind::AddressOf(place) => ExprKind::AddressOf(self.in_temporary(place)),
            _ => return value,
        };
        Expr::new(value.ty, kind)
    }

    /// The same place in a temporary. A reference to one element may be kept while a later turn borrows another, so that
    /// temporary has the whole array.
    fn in_temporary(&mut self, place: &Expr) -> Expr {
        let kind = match &*place.kind {
            _ if !is_at_varying_position(place) => return self.temporary(place.clone(), false),
            ExprKind::Element(base, position) => ExprKind::Element(self.in_temporary(base), position.clone()),
            ExprKind::Field(base, position) => ExprKind::Field(self.in_temporary(base), *position),
            _ => unreachable!("only a part has a position"),
        };
        Expr::new(place.ty.clone(), kind)
    }

    /// A cheap expression that keeps the node's present value, and so can be used more than once.
    pub fn pin(&mut self, node: Node) -> Expr {
        match *node.expr.kind {
            _ if is_atom(&node.expr) => node.expr,
            ExprKind::Variable(_) if node.stable => node.expr,
            _ => self.define("", false, node.expr),
        }
    }

    /// The same for an expression, of which an aggregate is kept as its parts.
    pub fn alias(&mut self, name: &'static str, value: Expr) -> Expr {
        match (&*value.kind, &value.ty) {
            _ if is_atom(&value) || value.is_constant() => value,
            (&ExprKind::Variable(variable), _) if !self.program.variables[variable].mutable => value,
            (ExprKind::Own(_), Type::View(..)) => value,
            (ExprKind::Aggregate(parts), ty) if !matches!(ty, Type::Array(_, len) if *len > MAX_ALIASED_ELEMENTS) => {
                let parts = parts.iter().map(|part| self.alias("", part.clone())).collect();
                Expr::new(value.ty.clone(), ExprKind::Aggregate(parts))
            }
            _ => self.define(name, false, value),
        }
    }

    /// The base of a field or an index. A place is not pending, so a pending value must be stored to become one.
    pub fn base(&mut self, handle: Erased) -> Node {
        let node = self.take(handle);
        if node.is_place || node.stable { node } else { Node { expr: self.alias("", node.expr), stable: true, ..node } }
    }

    /// A part of a temporary is a value: its expression may name the variable that the temporary is a copy of.
    pub fn part(&mut self, is_place: bool, expr: Expr, stable: bool) -> Erased {
        if is_place { self.place(expr, stable) } else { self.value(expr, stable) }
    }

    /// Stores every pending value.
    pub fn settle(&mut self) {
        for pending in std::mem::take(&mut self.frame.pending) {
            let expr = self.pin(self.nodes[pending].clone());
            self.nodes[pending].expr = expr;
            self.nodes[pending].stable = true;
        }
    }

    pub fn open_block(&mut self) {
        self.settle();
        self.frame.blocks.push(Vec::new());
    }

    pub fn close_block(&mut self) -> Vec<Statement> {
        self.frame.pending.clear();
        self.frame.blocks.pop().expect("a block is open")
    }

    /// Says where the next checks are written. Inside the language's own code, its caller keeps the blame.
    pub fn locate(&mut self, origin: &Origin) {
        if origin.is_users() {
            self.origin = *origin;
        }
    }

    pub fn failure(&mut self, check: Check, values: Option<[Expr; 2]>) -> Statement {
        Statement::Fail { check: self.add_check(check, None), values, shown: None }
    }

    /// Gives its position.
    pub fn add_check(&mut self, kind: Check, format: Option<usize>) -> usize {
        self.frame.function.fallible = true;
        self.program.checks.push(CheckSite { kind, origin: self.origin, format, is_omitted_on_host: self.host_omits });
        self.program.checks.len() - 1
    }

    /// Fails with these two values if the first stands in this order to the second.
    pub fn check(&mut self, check: Check, bad_order: Operation, values: [Expr; 2]) {
        let failure = self.failure(check, Some(values.clone()));
        self.push(Statement::If(operation(Type::BOOL, bad_order, values), vec![failure], Vec::new()));
    }

    pub fn check_below(&mut self, check: Check, index: &Expr, len: Expr) {
        if !matches!((&*index.kind, &*len.kind), (ExprKind::Constant(index), ExprKind::Constant(len)) if index < len) {
            self.check(check, Operation::Ge, [index.clone(), len]);
        }
    }
}
