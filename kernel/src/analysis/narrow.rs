//! Which 64-bit values are worth computing in 32 bits: indices, and the sums, products and counters that they come from.
//!
//! Only the kernel's body and fallible functions take part, since only there is every evaluation followed.

use std::collections::{HashMap, HashSet};

use crate::ir::{Expr, ExprKind, Integers, Narrow, Operation, Program, Statement, Type};

#[derive(Default)]
pub struct Wanted<'a> {
    /// By their keys.
    expressions: HashMap<usize, &'a Expr>,
    variables: HashSet<usize>,
    /// Everything that is stored in each variable. One that is borrowed, or a parameter, is missing.
    stored: HashMap<usize, Vec<&'a Expr>>,
}

impl<'a> Wanted<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut wanted = Self::default();
        let functions = program.functions.iter().filter(|function| function.fallible).chain([&program.body]);
        let statements = functions.clone().flat_map(|function| &function.body);
        let mut loops = Vec::new();
        for statement in statements.clone() {
            statement.visit(&mut |inner| match (inner, inner.written()) {
                (Statement::Let(_, Some(value)) | Statement::Assign(_, value), Some(variable)) => {
                    wanted.stored.entry(variable).or_default().push(value);
                }
                _ => loops.extend(inner.as_counted()),
            });
        }
        let mut positions = Vec::new();
        let mut wide = Vec::from_iter(functions.flat_map(|function| function.parameters.iter().copied()));
        for statement in statements {
            statement.visit_expressions(&mut |expr| match &*expr.kind {
                ExprKind::Element(base, position) if !matches!(base.ty, Type::Array(..)) => positions.push(position),
                ExprKind::AddressOf(place) => wide.extend(place.holder()),
                _ => {}
            });
        }
        wide.iter().for_each(|variable| drop(wanted.stored.remove(variable)));
        wanted.add(positions);
        loops
            .retain(|counted| counted.counter.as_variable().is_some_and(|counter| wanted.variables.contains(&counter)));
        wanted.add(loops.iter().flat_map(|counted| [counted.counter, counted.end]).collect());
        wanted
    }

    fn add(&mut self, mut pending: Vec<&'a Expr>) {
        while let Some(expr) = pending.pop() {
            if Integers::of(&expr.ty).is_none_or(|ty| ty.bits < 64) {
                continue;
            }
            self.expressions.insert(Narrow::key(expr), expr);
            match &*expr.kind {
                ExprKind::Variable(variable) => {
                    if let Some(values) = self.stored.get(variable).filter(|_| !self.variables.contains(variable)) {
                        pending.extend(values);
                        self.variables.insert(*variable);
                    }
                }
                ExprKind::Operation(
                    Operation::Add
                    | Operation::Sub
                    | Operation::Mul
                    | Operation::Min
                    | Operation::Max
                    | Operation::Cast,
                    operands,
                ) => pending.extend(operands),
                _ => {}
            }
        }
    }

    pub fn has(&self, expr: &Expr) -> bool {
        self.expressions.contains_key(&Narrow::key(expr))
    }

    /// The expressions whose keys pass the test, and the variables that hold nothing else.
    pub fn chosen(&self, is_chosen: impl Fn(usize) -> bool) -> Narrow {
        let mut narrow = Narrow::default();
        self.expressions.iter().filter(|(key, _)| is_chosen(**key)).for_each(|(_, expr)| narrow.insert(expr));
        let holds_narrow = |variable: &usize| self.stored[variable].iter().all(|value| narrow.has(value));
        narrow.variables = self.variables.iter().copied().filter(holds_narrow).collect();
        narrow
    }
}
