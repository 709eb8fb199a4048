//! Takes the turns of a counted loop several at a time, ahead of the loop itself, which then takes the rest.
//!
//! A check of an index that comes from data cannot go, but a branch for each would keep the loads from overlapping. So
//! these turns are *tentative*: a bad index reads some other element, and is only noted. The turns are then taken back, and
//! the loop itself meets the same index and fails as it always did. That needs turns that change nothing but variables.
//!
//! Under `fast_math` each of these turns also has its own part of every sum and product.

use std::collections::BTreeSet;

use windrow_kernel::ir::{Check, Counted, Expr, ExprKind, Operation, ParameterKind, Scalar, Statement, Type};

use super::generator::Generator;
use crate::plan::layout::SMALL;

const TENTATIVE_TURNS: usize = 4;
const PARTS: usize = 8;
/// A longer turn has enough to overlap within itself.
const MAX_EXPRESSIONS: usize = 200;

impl Generator<'_> {
    /// Prints nothing for a loop that would not gain.
    pub(super) fn unrolled_turns(&mut self, statement: &Statement) {
        let Some(counted) = statement.as_counted().filter(|counted| self.can_unroll(counted)) else { return };
        let assigned = assigned_from_outside(counted.body);
        let is_tentative = self.layout.can_fail(self.program, counted.body);
        let accumulators = Vec::from_iter(
            assigned.iter().filter_map(|&variable| Some((variable, self.regrouping(variable, &counted)?))),
        );
        let is_small = |&variable: &usize| (1..=SMALL).contains(&self.program.variables[variable].ty.size());
        if (!is_tentative && accumulators.is_empty()) || !assigned.iter().all(is_small) {
            return;
        }
        let turns = if accumulators.is_empty() { TENTATIVE_TURNS } else { PARTS };
        let program = self.program;
        let parts_of = |variable: usize| Type::Array(program.variables[variable].ty.clone().into(), turns);
        // The type and the name of all that a turn changes.
        let changed = Vec::from_iter(assigned.iter().map(|&variable| {
            match accumulators.iter().any(|&(accumulator, _)| accumulator == variable) {
                true => (self.types.name(&parts_of(variable)), self.variable(variable) + "parts"),
                false => (self.variable_type(variable), self.variable(variable)),
            }
        }));
        for &(variable, symbol) in &accumulators {
            let neutral = self.repeat(if symbol == '*' { "1.0f" } else { "-0.0f" }, &parts_of(variable));
            let line =
                format!("{{ {} {}parts = {neutral};", self.types.name(&parts_of(variable)), self.variable(variable));
            self.line(line);
        }
        let describe = |(variable, symbol)| (self.variable_type(variable), self.variable(variable), symbol);
        let accumulators = Vec::from_iter(accumulators.into_iter().map(describe));
        let [counter, end] = [counted.counter, counted.end].map(|expr| self.operand(expr));
        // A buffer that the counter itself indexes is checked once, for all turns.
        self.walked = walked_views(&counted);
        let names = self.walked.iter().map(|&(view, _)| &self.parameter_names[view]);
        let are_long_enough = String::from_iter(names.map(|view| format!(" && {end} <= {}", self.len_of(view))));
        self.line(format!("while ({counter} < {end} && u64({end}) - u64({counter}) >= {turns}{are_long_enough}) {{"));
        self.depth += 1;
        if is_tentative {
            changed.iter().for_each(|(ty, name)| self.line(format!("{ty} const {name}before = {name};")));
            self.line("bool is_bad = false;");
        }
        self.line(format!("UNROLL for (int turn = 0; turn < {turns}; turn++) {{"));
        accumulators.iter().for_each(|(ty, name, _)| self.line(format!("  {ty} {name} = {name}parts.at[turn];")));
        self.is_tentative = is_tentative;
        self.block(counted.body);
        self.is_tentative = false;
        self.walked.clear();
        accumulators.iter().for_each(|(_, name, _)| self.line(format!("  {name}parts.at[turn] = {name};")));
        self.line("}");
        if is_tentative {
            let restore = String::from_iter(changed.iter().map(|(_, name)| format!("{name} = {name}before; ")));
            self.line(format!("if (UNLIKELY(is_bad)) {{ {restore}break; }}"));
        }
        self.depth -= 1;
        self.line("}");
        for (_, name, symbol) in accumulators.iter().rev() {
            self.line(format!(
                "UNROLL for (int turn = 0; turn < {turns}; turn++) {name} {symbol}= {name}parts.at[turn]; }}"
            ));
        }
    }

    /// Whether this is the turn's copy of the counter, and a buffer that is known to be long enough for it.
    pub(super) fn is_walked(&self, view: &Expr, index: &Expr) -> bool {
        matches!((&*view.kind, index.as_variable()), (&ExprKind::Parameter(view), Some(index)) if self.walked.contains(&(view, index)))
    }

    fn can_unroll(&self, counted: &Counted<'_>) -> bool {
        let mut expressions = 0;
        counted.body.iter().for_each(|statement| statement.visit_expressions(&mut |_| expressions += 1));
        let is_plain = !counted.is_inclusive && matches!(*counted.step.kind, ExprKind::Constant(1));
        let is_ready = self.layout.is_proven && !self.is_one_of_many() && expressions <= MAX_EXPRESSIONS;
        is_plain && is_ready && counted.body.iter().all(|statement| self.can_take_back(statement))
    }

    fn can_take_back(&self, statement: &Statement) -> bool {
        let is_read = |view: &Expr| matches!(*view.kind, ExprKind::Parameter(k) if self.program.parameters[k].kind == ParameterKind::Read);
        let has_effects = |expr: &Expr| match &*expr.kind {
            ExprKind::Element(base, _) => matches!(base.ty, Type::View(..)) && !is_read(base),
            ExprKind::Call(function, arguments) => {
                self.layout.failing_functions[*function]
                    || arguments.iter().any(|argument| matches!(argument.ty, Type::View(..) | Type::Pointer(_)))
            }
            ExprKind::AddressOf(_) | ExprKind::Deref(_) => true,
            _ => false,
        };
        let is_pure = || !statement.expressions().any(|expr| expr.any(&has_effects));
        if let Some((fails, check)) = statement.as_check() {
            let is_of_view = checked_element(fails).is_some_and(|(view, _)| is_read(view));
            let can_wait = is_of_view && matches!(self.program.checks[check].kind, Check::Index);
            return can_wait || self.layout.omits(self.program, check);
        }
        match statement {
            Statement::Let(variable, _) => is_pure() && !matches!(self.program.variables[*variable].ty, Type::Local(_)),
            Statement::Assign(place, _) => is_pure() && place.holder().is_some() && !matches!(place.ty, Type::Local(_)),
            Statement::If(..) => is_pure() && statement.children().all(|child| self.can_take_back(child)),
            Statement::CheckOwn { .. } => !self.program.grouped,
            _ => false,
        }
    }

    /// `+` or `*`, if the loop does nothing else with this float.
    fn regrouping(&self, variable: usize, counted: &Counted<'_>) -> Option<char> {
        let is_own = |expr: &Expr| expr.as_variable() == Some(variable);
        let mut symbols = Vec::new();
        let mut uses = 0;
        for statement in counted.body {
            statement.visit_expressions(&mut |expr| uses += usize::from(is_own(expr)));
            statement.visit(&mut |inner| {
                if let Statement::Assign(place, value) = inner
                    && let (true, ExprKind::Operation(operation, operands)) = (is_own(place), &*value.kind)
                {
                    symbols.extend(match operation {
                        Operation::Add if operands.iter().any(is_own) => Some('+'),
                        Operation::Sub if is_own(&operands[0]) => Some('+'),
                        Operation::MulAdd if is_own(&operands[2]) => Some('+'),
                        Operation::Mul if operands.iter().any(is_own) => Some('*'),
                        _ => None,
                    });
                }
            });
        }
        let is_float = matches!(self.program.variables[variable].ty, Type::Scalar(Scalar::Float(_)));
        let is_alone = uses == 2 * symbols.len() && symbols.iter().all(|symbol| *symbol == symbols[0]);
        symbols.first().copied().filter(|_| self.is_fast && is_float && is_alone)
    }
}

/// The parameters of rank 1 that every turn indexes with its copy of the counter, each with that variable.
fn walked_views(counted: &Counted<'_>) -> Vec<(usize, usize)> {
    let [Statement::Let(copy, Some(value)), rest @ ..] = counted.body else { return Vec::new() };
    let is_kept = !rest.iter().any(|statement| statement.any(&|inner| inner.written() == Some(*copy)));
    let is_copy = is_kept && value.as_variable().is_some() && value.as_variable() == counted.counter.as_variable();
    let walked = |statement: &Statement| {
        let (view, index) = checked_element(statement.as_check()?.0)?;
        let ExprKind::Parameter(parameter) = *view.kind else { return None };
        (is_copy && matches!(view.ty, Type::View(_, 1)) && index.as_variable() == Some(*copy))
            .then_some((parameter, *copy))
    };
    rest.iter().filter_map(walked).collect()
}

/// The view and the index of the condition `index >= view.len()`.
pub fn checked_element(fails: &Expr) -> Option<(&Expr, &Expr)> {
    let ExprKind::Operation(Operation::Ge, sides) = &*fails.kind else { return None };
    if let ExprKind::Extent(view, _) = &*sides[1].kind { Some((view, &sides[0])) } else { None }
}

/// The variables that statements assign, and do not declare.
fn assigned_from_outside(statements: &[Statement]) -> BTreeSet<usize> {
    let mut assigned = BTreeSet::new();
    let mut declared = BTreeSet::new();
    for statement in statements {
        statement.visit(&mut |inner| match inner {
            Statement::Assign(..) => assigned.extend(inner.written()),
            _ => declared.extend(inner.written()),
        });
    }
    &assigned - &declared
}
