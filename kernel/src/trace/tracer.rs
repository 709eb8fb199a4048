//! The program being traced on this thread.
//!
//! A value stays an expression tree until a statement uses it, which keeps generated code readable. A tree that reads
//! mutable state is *pending*: before any statement that could change that state, it is stored in a temporary.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::HashMap;

use super::handle::{Erased, Val};
use crate::ir::{
    Check, CheckSite, Expr, ExprKind, Function, Operation, Parameter, ParameterKind, Program, Source, Statement, Type,
    Variable,
};

#[derive(Clone)]
pub(crate) struct Node {
    pub expr: Expr,
    /// Whether the value is the same whenever it is evaluated.
    pub stable: bool,
    pub is_place: bool,
    /// The place that a method's receiver was read from.
    pub place: Option<Expr>,
}

#[derive(Default)]
pub(crate) struct Frame {
    pub function: Function,
    /// The blocks being recorded, the innermost last.
    pub blocks: Vec<Vec<Statement>>,
    pub pending: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Tracer {
    pub program: Program,
    pub nodes: Vec<Node>,
    pub frame: Frame,
    pub callers: Vec<Frame>,
    /// Each function's position and cost, or `None` while it is being traced.
    pub functions: HashMap<TypeId, Option<(usize, usize)>>,
    pub last_called: usize,
    pub labels: usize,
    /// The source of the check that is being recorded, and whether the host's proven forms omit it.
    pub source: Source,
    pub host_omits: bool,
    names: &'static [&'static str],
}

thread_local! {
    static TRACER: RefCell<Tracer> = RefCell::default();
}

pub(crate) fn with<R>(record: impl FnOnce(&mut Tracer) -> R) -> R {
    TRACER.with_borrow_mut(record)
}

pub(crate) fn trace(program: Program, names: &'static [&'static str], twin: &dyn Fn()) -> Program {
    let frame = Frame { blocks: vec![Vec::new()], ..Frame::default() };
    TRACER.set(Tracer {
        program: Program {
            checks: vec![CheckSite { kind: Check::Index, source: ("", 0, 0), is_omitted_on_host: false }],
            ..program
        },
        frame,
        names,
        ..Tracer::default()
    });
    twin();
    let mut tracer = TRACER.take();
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
        });
        tracer.place(Expr::new(ty, ExprKind::Parameter(position)), true).typed()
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

impl Tracer {
    pub fn place(&mut self, expr: Expr, stable: bool) -> Erased {
        self.nodes.push(Node { expr, stable, is_place: true, place: None });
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
        let variable = self.variable(name, value.ty.clone(), mutable);
        self.push(Statement::Let(variable, Some(value)));
        self.variable_expr(variable)
    }

    /// A cheap expression that keeps the node's present value, and so can be used more than once.
    pub fn pin(&mut self, node: Node) -> Expr {
        match *node.expr.kind {
            ExprKind::Constant(_) | ExprKind::Query(_) | ExprKind::Parameter(_) => node.expr,
            ExprKind::Variable(_) if node.stable => node.expr,
            _ => self.define("", false, node.expr),
        }
    }

    /// The base of a field or an index. A place is not pending, so a pending value must be stored to become one.
    pub fn base(&mut self, handle: Erased) -> Node {
        let node = self.take(handle);
        if node.is_place || node.stable { node } else { Node { expr: self.pin(node.clone()), stable: true, ..node } }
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

    pub fn failure(&mut self, check: Check, values: Option<[Expr; 2]>) -> Statement {
        self.frame.function.fallible = true;
        self.program.checks.push(CheckSite { kind: check, source: self.source, is_omitted_on_host: self.host_omits });
        Statement::Fail { check: self.program.checks.len() - 1, values }
    }

    pub fn check_below(&mut self, check: Check, index: &Expr, len: Expr) {
        if matches!((&*index.kind, &*len.kind), (ExprKind::Constant(index), ExprKind::Constant(len)) if index < len) {
            return;
        }
        let failure = self.failure(check, Some([index.clone(), len.clone()]));
        self.push(Statement::If(operation(Type::BOOL, Operation::Ge, [index.clone(), len]), vec![failure], Vec::new()));
    }
}
