//! Visiting the parts of expressions and statements, and the shapes among them that back ends look for.

use super::code::{Expr, ExprKind, Operation, Statement};

impl Expr {
    /// Its direct operands.
    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        use ExprKind::*;
        let (pair, list): ([Option<&Self>; 2], &[Self]) = match &*self.kind {
            Variable(_) | Parameter(_) | Constant(_) | Query(_) | BinCount(_) | Tile(_) => ([None; 2], &[]),
            Aggregate(list) | Operation(_, list) | Call(_, list) => ([None; 2], list),
            Element(base, position) => ([Some(base), Some(position)], &[]),
            Repeat(one) | Field(one, _) | Own(one) | Extent(one, _) | Deref(one) | AddressOf(one) => {
                ([Some(one), None], &[])
            }
        };
        pair.into_iter().flatten().chain(list)
    }

    /// Visits it and all that is below it.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.operands().for_each(|operand| operand.visit(visit));
    }

    /// Whether it or anything below it passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands().any(|operand| operand.any(test))
    }

    /// Its position, if it is a whole variable.
    pub fn as_variable(&self) -> Option<usize> {
        if let ExprKind::Variable(variable) = *self.kind { Some(variable) } else { None }
    }

    /// The variable that this place is, or is a part of. What a view or a pointer leads to is no part of it.
    pub fn holder(&self) -> Option<usize> {
        match &*self.kind {
            ExprKind::Element(base, _) if matches!(base.ty, super::types::Type::View(..)) => None,
            ExprKind::Field(base, _) | ExprKind::Element(base, _) | ExprKind::Own(base) => base.holder(),
            _ => self.as_variable(),
        }
    }
}

/// A loop that starts with `if !(counter < end) { break }`, and in one place adds to its counter.
#[derive(Clone, Copy, Debug)]
pub struct Counted<'a> {
    /// The variable.
    pub counter: &'a Expr,
    /// It names no variable that the loop declares or assigns. It may still read memory, or a borrowed variable.
    pub end: &'a Expr,
    /// Whether the comparison is `<=`.
    pub is_inclusive: bool,
    /// What is added at most once in each turn. The same holds for it as for `end`.
    pub step: &'a Expr,
    /// What follows the test.
    pub body: &'a [Statement],
}

impl Statement {
    /// The expressions that it holds itself.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let both = match self {
            Self::Let(_, value) => [value.as_ref(), None],
            Self::Assign(place, value) => [Some(place), Some(value)],
            Self::If(value, ..) | Self::Return(value) | Self::Print(_, value) => [Some(value), None],
            Self::Fail { values: Some([index, len]), .. } => [Some(index), Some(len)],
            Self::Fail { shown, .. } => [shown.as_ref(), None],
            Self::Combine { bin, value, .. } => [bin.as_ref(), Some(value)],
            _ => [None; 2],
        };
        both.into_iter().flatten()
    }

    /// The statements directly inside it.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let (first, second): (&[Self], &[Self]) = match self {
            Self::If(_, then, otherwise) => (then, otherwise),
            Self::Labelled { body, .. } | Self::Phase { body, .. } => (body, &[]),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }

    /// Visits it and all statements inside it.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children().for_each(|child| child.visit(visit));
    }

    /// Visits every expression in it, at any depth.
    pub fn visit_expressions<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.visit(&mut |statement| statement.expressions().for_each(|expr| expr.visit(visit)));
    }

    /// Whether it or any statement inside it passes the test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// The variable that it declares, or assigns in whole or in part.
    pub fn written(&self) -> Option<usize> {
        match self {
            Self::Let(variable, _) | Self::Phase { result: variable, .. } => Some(*variable),
            Self::Assign(place, _) => place.holder(),
            _ => None,
        }
    }

    /// If it does nothing but fail under a condition: that condition, and the position of the check.
    pub fn as_check(&self) -> Option<(&Expr, usize)> {
        let Self::If(condition, then, otherwise) = self else { return None };
        let ([Self::Fail { check, .. }], []) = (&then[..], &otherwise[..]) else { return None };
        Some((condition, *check))
    }

    /// If it is a `while` loop: its condition, and the rest of its body.
    pub fn as_while(&self) -> Option<(&Expr, &[Self])> {
        let Self::Labelled { label, repeats: true, body } = self else { return None };
        let [Self::If(stop, then, otherwise), rest @ ..] = &body[..] else { return None };
        let ExprKind::Operation(Operation::Not, condition) = &*stop.kind else { return None };
        (matches!(then[..], [Self::Break(left)] if left == *label) && otherwise.is_empty())
            .then(|| (&condition[0], rest))
    }

    /// `for` over a plain range makes such a loop, and so do many uses of `while`.
    pub fn as_counted(&self) -> Option<Counted<'_>> {
        let (condition, body) = self.as_while()?;
        let ExprKind::Operation(order @ (Operation::Lt | Operation::Le), sides) = &*condition.kind else { return None };
        let [counter, end] = &sides[..] else { return None };
        let variable = counter.as_variable()?;
        let writes = |statement: &Self, variable| statement.any(&|inner| inner.written() == Some(variable));
        let mut updates = body.iter().filter(|statement| writes(statement, variable));
        let (Self::Assign(_, sum), None) = (updates.next()?, updates.next()) else { return None };
        let ExprKind::Operation(Operation::Add, terms) = &*sum.kind else { return None };
        let [old, step] = &terms[..] else { return None };
        let changes = |expr: &Expr| expr.any(&|part| part.as_variable().is_some_and(|used| writes(self, used)));
        let is_counted = old.as_variable() == Some(variable) && !changes(end) && !changes(step);
        is_counted.then_some(Counted { counter, end, is_inclusive: *order == Operation::Le, step, body })
    }
}
