//! The twins of branches, loops, returns and calls.

use std::any::TypeId;
use std::marker::PhantomData;

use super::handle::{Erased, Val};
use super::tracer::{Frame, Tracer, with};
use crate::Element;
use crate::ir::{Check, Expr, ExprKind, Function, Statement, Type};

/// The variable that takes the value of an `if` or a loop. Its type is known once something is stored.
#[derive(Clone, Copy)]
struct Outcome(usize);

impl Outcome {
    fn open(tracer: &mut Tracer) -> Self {
        tracer.open_block();
        Self(tracer.variable("", Type::Unit, true))
    }

    fn store(self, tracer: &mut Tracer, value: Erased) {
        let value = tracer.take(value).expr;
        if value.ty != Type::Unit {
            tracer.program.variables[self.0].ty = value.ty.clone();
            tracer.effect(Statement::Assign(tracer.variable_expr(self.0), value));
        }
    }

    fn close(self, tracer: &mut Tracer, statement: Statement) -> Erased {
        let has_value = tracer.program.variables[self.0].ty != Type::Unit;
        if has_value {
            tracer.push(Statement::Let(self.0, None));
        }
        tracer.push(statement);
        if has_value { tracer.value(tracer.variable_expr(self.0), true) } else { tracer.unit() }
    }
}

pub struct Branch<T> {
    condition: Expr,
    outcome: Outcome,
    value: PhantomData<T>,
}

impl<T> Branch<T> {
    pub fn begin(condition: Val<bool>) -> Self {
        let (condition, outcome) = begin_branch(condition);
        Self { condition, outcome, value: PhantomData }
    }

    pub fn set(&self, value: Val<T>) {
        store(self.outcome, value.erase());
    }

    pub fn otherwise(&self) {
        begin_otherwise();
    }

    pub fn end(self) -> Val<T> {
        end_branch(self.condition, self.outcome).typed()
    }
}

fn begin_branch(condition: Val<bool>) -> (Expr, Outcome) {
    with(|tracer| (tracer.take(condition.erase()).expr, Outcome::open(tracer)))
}

fn store(outcome: Outcome, value: Erased) {
    with(|tracer| outcome.store(tracer, value));
}

fn begin_otherwise() {
    with(|tracer| {
        tracer.frame.pending.clear();
        tracer.open_block();
    });
}

fn end_branch(condition: Expr, outcome: Outcome) -> Erased {
    with(|tracer| {
        let (otherwise, then) = (tracer.close_block(), tracer.close_block());
        outcome.close(tracer, Statement::If(condition, then, otherwise))
    })
}

pub struct Label<T> {
    label: usize,
    repeats: bool,
    outcome: Outcome,
    value: PhantomData<T>,
}

impl<T> Label<T> {
    pub fn begin(repeats: bool) -> Self {
        with(|tracer| {
            tracer.labels += 1;
            tracer.program.has_loops |= repeats;
            Self { label: tracer.labels, repeats, outcome: Outcome::open(tracer), value: PhantomData }
        })
    }

    pub fn leave(&self, value: Val<T>) {
        store(self.outcome, value.erase());
        emit(Statement::Break(self.label));
    }

    pub fn again(&self) {
        emit(Statement::Continue(self.label));
    }

    pub fn end(self) -> Val<T> {
        with(|tracer| {
            let body = tracer.close_block();
            self.outcome.close(tracer, Statement::Labelled { label: self.label, repeats: self.repeats, body }).typed()
        })
    }
}

fn emit(statement: Statement) {
    with(|tracer| tracer.push(statement));
}

/// The way out of a function, a kernel or a phase.
pub struct Exit<R>(PhantomData<R>);

impl<R> Exit<R> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }

    pub fn give(&self, value: Val<R>) {
        emit(Statement::Return(with(|tracer| tracer.take(value.erase()).expr)));
    }
}

pub fn fail(message: &'static str) {
    emit(with(|tracer| tracer.failure(Check::Assertion(message), None)));
}

/// A call of a device function, whose body is traced the first time that a kernel meets it.
pub struct Call<R> {
    site: CallSite,
    result: PhantomData<R>,
}

struct CallSite {
    function: TypeId,
    name: &'static str,
    arguments: Vec<Erased>,
    /// The program's cost before the body was traced, if it is being traced now.
    cost_before: Option<usize>,
}

impl<R: Element> Call<R> {
    /// The closure's type identifies the function together with its generic arguments.
    pub fn new<Key: 'static>(_: Key, name: &'static str, builtin: bool, arguments: &[Erased]) -> Self {
        Self { site: CallSite::new(TypeId::of::<Key>(), name, builtin, arguments), result: PhantomData }
    }

    pub fn first_time(&self) -> Option<Exit<R>> {
        self.site.cost_before.map(|_| Exit::new())
    }

    pub fn parameter<T>(&self, name: &'static str, mutable: bool, argument: Val<T>) -> Val<T> {
        parameter(name, mutable, argument.erase()).typed()
    }

    pub fn finish(self) -> Val<R> {
        with(|tracer| self.site.finish(tracer, R::layout())).typed()
    }
}

fn parameter(name: &'static str, mutable: bool, argument: Erased) -> Erased {
    with(|tracer| {
        let variable = tracer.variable(name, tracer.nodes[argument.0].expr.ty.clone(), mutable);
        tracer.frame.function.parameters.push(variable);
        tracer.place(tracer.variable_expr(variable), !mutable)
    })
}

impl CallSite {
    fn new(function: TypeId, name: &'static str, builtin: bool, arguments: &[Erased]) -> Self {
        let cost_before = with(|tracer| {
            if tracer.functions.contains_key(&function) {
                return None;
            }
            tracer.functions.insert(function, None);
            let function = Function { name, builtin, ..Function::default() };
            let caller =
                std::mem::replace(&mut tracer.frame, Frame { function, blocks: vec![Vec::new()], pending: Vec::new() });
            tracer.callers.push(caller);
            Some(tracer.program.cost)
        });
        Self { function, name, arguments: arguments.to_vec(), cost_before }
    }

    fn finish(self, tracer: &mut Tracer, result: Type) -> Erased {
        if let Some(cost_before) = self.cost_before {
            let body = tracer.close_block();
            let callee = std::mem::replace(&mut tracer.frame, tracer.callers.pop().expect("the caller was saved"));
            let cost = std::mem::replace(&mut tracer.program.cost, cost_before) - cost_before;
            tracer.functions.insert(self.function, Some((tracer.program.functions.len(), cost)));
            tracer.program.functions.push(Function { body, result: Some(result.clone()), ..callee.function });
        }
        let Some((position, cost)) = tracer.functions[&self.function] else {
            tracer.program.recursive = Some(self.name);
            return tracer.value(Expr::new(result, ExprKind::Constant(0)), true);
        };
        tracer.last_called = position;
        tracer.program.cost = tracer.program.cost.saturating_add(cost);
        let fallible = tracer.program.functions[position].fallible;
        let reaches_memory =
            |argument: &Erased| matches!(tracer.nodes[argument.0].expr.ty, Type::Pointer(_) | Type::View(..));
        let is_pure = !fallible && !self.arguments.iter().any(reaches_memory);
        let call = tracer.combine(&self.arguments, |arguments| Expr::new(result, ExprKind::Call(position, arguments)));
        if is_pure {
            return call;
        }
        let call = tracer.take(call).expr;
        tracer.frame.function.fallible |= fallible;
        tracer.settle();
        let result = tracer.define("", false, call);
        tracer.value(result, true)
    }
}
