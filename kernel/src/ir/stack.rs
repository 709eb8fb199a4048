//! How much private memory a work-item needs.
//!
//! The count is that of an unoptimised build, which gives every value and every call a place of its own. Small values
//! are left out.

use super::code::{Expr, ExprKind, Statement};
use super::program::{Function, ParameterKind, PrivateMemory, Program};
use super::types::Type;

const SMALL_BYTES: usize = 256;

impl PrivateMemory {
    /// Counts those of a whole program.
    pub fn of(program: &Program) -> Self {
        let mut counter = Counter { program, functions: Vec::new(), found: Self::default() };
        // A function comes after those that it calls.
        for function in &program.functions {
            let found = counter.function(function);
            counter.functions.push(found);
        }
        for parameter in &program.parameters {
            if parameter.kind == ParameterKind::Owned || parameter.own_indexed {
                counter.value(parameter.ty.element());
            }
        }
        for reduction in &program.reductions {
            let operator = counter.functions[reduction.combine];
            counter.found.add(Self { of_operators: operator.total, ..operator });
        }
        counter.function(&program.body)
    }

    fn add(&mut self, other: Self) {
        self.total = self.total.saturating_add(other.total);
        self.of_operators = self.of_operators.saturating_add(other.of_operators);
        self.largest = self.largest.max(other.largest);
    }
}

struct Counter<'a> {
    program: &'a Program,
    functions: Vec<PrivateMemory>,
    found: PrivateMemory,
}

impl Counter<'_> {
    /// Adds a function's values to those found so far, and takes them all.
    fn function(&mut self, function: &Function) -> PrivateMemory {
        function.parameters.iter().for_each(|&parameter| self.value(&self.program.variables[parameter].ty));
        self.block(&function.body);
        std::mem::take(&mut self.found)
    }

    fn value(&mut self, ty: &Type) {
        let bytes = ty.size();
        if bytes > SMALL_BYTES {
            self.found.add(PrivateMemory { total: bytes, largest: bytes, of_operators: 0 });
        }
    }

    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Let(variable, value) => {
                    self.value(&self.program.variables[*variable].ty);
                    value.iter().for_each(|value| self.parts(value));
                }
                Statement::Assign(place, value) => {
                    self.parts(place);
                    self.value(&value.ty);
                    self.parts(value);
                }
                Statement::If(condition, then, otherwise) => {
                    self.expression(condition);
                    self.block(then);
                    self.block(otherwise);
                }
                Statement::Labelled { body, .. } | Statement::Phase { body, .. } => self.block(body),
                Statement::Return(value) => self.parts(value),
                Statement::Combine { bin, value, .. } => {
                    bin.iter().chain([value]).for_each(|part| self.expression(part))
                }
                Statement::Print(..) | Statement::Fail { .. } => {
                    statement.expressions().for_each(|shown| self.parts(shown))
                }
                Statement::Break(_) | Statement::Continue(_) | Statement::CheckOwn { .. } => {}
            }
        }
    }

    /// Counts an expression that has no place of its own yet.
    fn expression(&mut self, expr: &Expr) {
        if matches!(*expr.kind, ExprKind::Aggregate(_) | ExprKind::Repeat(_) | ExprKind::Call(..)) {
            self.value(&expr.ty);
        }
        self.parts(expr);
    }

    fn parts(&mut self, expr: &Expr) {
        match &*expr.kind {
            ExprKind::Call(function, arguments) => {
                self.found.add(self.functions[*function]);
                arguments.iter().for_each(|argument| self.parts(argument));
            }
            ExprKind::Aggregate(parts) => parts.iter().for_each(|part| self.parts(part)),
            ExprKind::Operation(_, operands) => operands.iter().for_each(|operand| self.expression(operand)),
            ExprKind::Element(base, index) => [base, index].into_iter().for_each(|part| self.expression(part)),
            ExprKind::Repeat(inner)
            | ExprKind::Field(inner, _)
            | ExprKind::Own(inner)
            | ExprKind::Extent(inner, _)
            | ExprKind::Deref(inner)
            | ExprKind::AddressOf(inner) => self.expression(inner),
            ExprKind::Variable(_)
            | ExprKind::Parameter(_)
            | ExprKind::Constant(_)
            | ExprKind::Query(_)
            | ExprKind::BinCount(_)
            | ExprKind::Tile(_) => {}
        }
    }
}
