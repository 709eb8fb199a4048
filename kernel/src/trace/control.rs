//! The twins of branches, loops and returns.

use std::marker::PhantomData;

use super::handle::{Erased, Val};
use super::tracer::{Tracer, with};
use crate::ir::{Expr, Statement, Type};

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
            let value = tracer.storable(value);
            tracer.program.variables[self.0].ty = value.ty.clone();
            tracer.effect(Statement::Assign(tracer.variable_expr(self.0), value));
        }
    }

    fn close(self, tracer: &mut Tracer, mut statement: Statement) -> Erased {
        let stores_reference =
            |inner: &Statement| matches!(inner, Statement::Assign(_, value) if value.ty.holds_references());
        if !tracer.temporaries.is_empty() && statement.any(&stores_reference) {
            declare_temporaries_first(tracer, &mut statement);
        }
        let has_value = tracer.program.variables[self.0].ty != Type::Unit;
        if has_value {
            tracer.push(Statement::Let(self.0, None));
        }
        tracer.push(statement);
        if has_value { tracer.value(tracer.variable_expr(self.0), true) } else { tracer.unit() }
    }
}

/// Rust lets a reference to a temporary outlive the block that made it, as in `if c { &1 } else { &2 }`.
fn declare_temporaries_first(tracer: &mut Tracer, statement: &mut Statement) {
    let blocks = match statement {
        Statement::If(_, then, otherwise) => vec![then, otherwise],
        Statement::Labelled { body, .. } => vec![body],
        _ => return,
    };
    for block in blocks {
        block.retain_mut(|inner| match inner {
            Statement::Let(variable, value) if tracer.temporaries.contains(variable) => {
                let variable = *variable;
                tracer.program.variables[variable].mutable = true;
                tracer.push(Statement::Let(variable, None));
                let assignment = value.take().map(|value| Statement::Assign(tracer.variable_expr(variable), value));
                assignment.map(|assignment| *inner = assignment).is_some()
            }
            _ => {
                declare_temporaries_first(tracer, inner);
                true
            }
        });
    }
}

/// An `if` that is being recorded, with a value of type `T`. It always has both arms.
pub struct Branch<T> {
    condition: Expr,
    outcome: Outcome,
    value: PhantomData<T>,
}

impl<T> Branch<T> {
    /// Opens the arm that runs if the condition holds.
    pub fn begin(condition: Val<bool>) -> Self {
        let (condition, outcome) = begin_branch(condition);
        Self { condition, outcome, value: PhantomData }
    }

    /// Gives the open arm's value.
    pub fn set(&self, value: Val<T>) {
        store(self.outcome, value.erase());
    }

    /// Opens the other arm. It must be called once, even for an `if` without `else`.
    pub fn otherwise(&self) {
        begin_otherwise();
    }

    /// Closes both arms, and gives the value of the `if`.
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
        let otherwise = tracer.close_block();
        let then = tracer.close_block();
        outcome.close(tracer, Statement::If(condition, then, otherwise))
    })
}

/// A loop or a labelled block that is being recorded, with a value of type `T`.
pub struct Label<T> {
    label: usize,
    repeats: bool,
    outcome: Outcome,
    value: PhantomData<T>,
}

impl<T> Label<T> {
    /// Opens its body: that of a loop if it `repeats`.
    pub fn begin(repeats: bool) -> Self {
        with(|tracer| {
            tracer.labels += 1;
            tracer.program.has_loops |= repeats;
            Self { label: tracer.labels, repeats, outcome: Outcome::open(tracer), value: PhantomData }
        })
    }

    /// Records a `break` with this value.
    pub fn leave(&self, value: Val<T>) {
        store(self.outcome, value.erase());
        emit(Statement::Break(self.label));
    }

    /// Records a `continue`.
    pub fn again(&self) {
        emit(Statement::Continue(self.label));
    }

    /// Closes the body, and gives the value that it is left with.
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
pub struct Exit<R>(Way, PhantomData<R>);

#[derive(Clone, Copy)]
enum Way {
    Return,
    /// That of an inlined function that has only its end.
    End,
    /// That of an inlined function that is a labelled block.
    Break(usize, Outcome),
}

impl<R> Exit<R> {
    pub(crate) fn new() -> Self {
        Self(Way::Return, PhantomData)
    }

    /// Opens the body of an inlined function, whose result has this type.
    pub(super) fn inlined(result: Type, ends_otherwise: bool) -> Self {
        let open = |tracer: &mut Tracer| {
            tracer.labels += 1;
            let outcome = Outcome::open(tracer);
            tracer.program.variables[outcome.0].ty = result;
            Way::Break(tracer.labels, outcome)
        };
        Self(if ends_otherwise { with(open) } else { Way::End }, PhantomData)
    }

    /// Closes that body, and gives its result.
    pub(super) fn close(&self) -> Erased {
        with(|tracer| match self.0 {
            Way::Break(label, outcome) => {
                let body = tracer.close_block();
                outcome.close(tracer, Statement::Labelled { label, repeats: false, body })
            }
            _ => tracer.inline_result.take().expect("the body has given its result"),
        })
    }

    /// Records a `return` with this value.
    pub fn give(&self, value: Val<R>) {
        give(self.0, value.erase());
    }
}

fn give(way: Way, value: Erased) {
    with(|tracer| match way {
        Way::Return => {
            let value = tracer.take(value).expr;
            tracer.push(Statement::Return(value));
        }
        Way::End => tracer.inline_result = Some(value),
        Way::Break(label, outcome) => {
            outcome.store(tracer, value);
            tracer.push(Statement::Break(label));
        }
    });
}
