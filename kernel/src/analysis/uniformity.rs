//! Along which axes the variables and the jumps of a kernel's body can differ between items.
//!
//! A variable varies if what is stored in it does, or if items differ in whether they reach the store. An item that has
//! failed or returned no longer counts. Paces only grow, so passes over the body come to a fixed point.

use crate::ir::{Expr, ExprKind, Gather, Operation, Pace, ParameterKind, Program, Query, Statement, Type, Uniformity};

/// The mask of all three axes.
pub const ALL_AXES: u8 = 0b111;
/// The mask of the axis along which elements are neighbours in memory.
pub const LAST_AXIS: u8 = 0b100;

fn jumping(varies: u8) -> Pace {
    Pace { varies, jumps: varies }
}

fn union(a: Pace, b: Pace) -> Pace {
    Pace { varies: a.varies | b.varies, jumps: a.jumps | b.jumps }
}

/// The pace of an expression of the kernel's body, given those of its variables.
pub fn pace_of(expr: &Expr, program: &Program, variables: &[Pace]) -> Pace {
    use Operation::*;
    let of_operands =
        || expr.operands().map(|operand| pace_of(operand, program, variables)).fold(Pace::default(), union);
    match &*expr.kind {
        ExprKind::Variable(variable) => variables[*variable],
        ExprKind::Query(Query::Id(axis) | Query::Local(axis) | Query::Group(axis)) => {
            Pace { varies: 1 << axis, jumps: 0 }
        }
        ExprKind::Query(Query::Linear | Query::LocalLinear) => Pace { varies: ALL_AXES, jumps: ALL_AXES & !LAST_AXIS },
        ExprKind::Own(_) | ExprKind::Deref(_) | ExprKind::Operation(Atomic(_), _) => jumping(ALL_AXES),
        ExprKind::Element(base, _) if is_writable(base, program) => jumping(ALL_AXES),
        ExprKind::Extent(base, _) if matches!(*base.kind, ExprKind::Parameter(_)) => Pace::default(),
        ExprKind::Element(base, position) if matches!(base.ty, Type::Array(..)) && position.is_constant() => {
            of_operands()
        }
        // Such as `clamp` and `saturating_sub`.
        ExprKind::Call(function, _) if program.functions[*function].builtin => of_operands(),
        ExprKind::Aggregate(_) | ExprKind::Field(..) => of_operands(),
        ExprKind::Operation(Add | Sub | Neg | Min | Max | Div | Rem | Shr | Cast, _) => of_operands(),
        _ => jumping(of_operands().varies),
    }
}

fn is_writable(base: &Expr, program: &Program) -> bool {
    match *base.kind {
        ExprKind::Parameter(k) => !matches!(program.parameters[k].kind, ParameterKind::Read | ParameterKind::Value),
        _ => matches!(base.ty, Type::Local(_)),
    }
}

pub fn of(program: &Program) -> Uniformity {
    let mut last_label = 0;
    for statement in &program.body.body {
        statement.visit(&mut |inner| {
            if let Statement::Labelled { label, .. } = inner {
                last_label = last_label.max(*label);
            }
        });
    }
    let variables = vec![Pace::default(); program.variables.len()];
    let found = Uniformity { variables, labels: vec![0; last_label + 1], gathers: Vec::new() };
    let mut pass = Pass { program, found, open: Vec::new(), has_grown: true };
    while std::mem::take(&mut pass.has_grown) {
        pass.found.gathers.clear();
        pass.block(&program.body.body, 0);
    }
    pass.found
}

/// A loop or a labelled block around the current statement.
struct Open {
    label: usize,
    repeats: bool,
    /// The axes along which items differ in whether they have skipped the rest of this turn.
    skipped: u8,
}

struct Pass<'a> {
    program: &'a Program,
    found: Uniformity,
    open: Vec<Open>,
    has_grown: bool,
}

impl Pass<'_> {
    fn pace(&self, expr: &Expr) -> Pace {
        pace_of(expr, self.program, &self.found.variables)
    }

    fn store(&mut self, variable: usize, pace: Pace) {
        let grown = union(self.found.variables[variable], pace);
        self.has_grown |= std::mem::replace(&mut self.found.variables[variable], grown) != grown;
    }

    fn diverge(&mut self, label: usize, axes: u8) {
        self.has_grown |= axes & !self.found.labels[label] != 0;
        self.found.labels[label] |= axes;
    }

    /// `chosen` has the axes along which the conditions around the block differ.
    fn block(&mut self, statements: &[Statement], chosen: u8) {
        for statement in statements {
            let reached =
                self.open.iter().fold(chosen, |axes, open| axes | open.skipped | self.found.labels[open.label]);
            self.statement(statement, reached);
        }
    }

    fn statement(&mut self, statement: &Statement, reached: u8) {
        let of_values = statement.expressions().map(|expr| self.pace(expr)).fold(Pace::default(), union);
        let stored = union(of_values, Pace { varies: reached, jumps: 0 });
        statement.expressions().for_each(|expr| self.expression(expr, None, stored));
        if let Some(variable) = statement.written() {
            self.store(variable, stored);
        }
        match statement {
            Statement::If(_, then, otherwise) => {
                self.block(then, stored.varies);
                self.block(otherwise, stored.varies);
            }
            Statement::Labelled { label, repeats, body } => {
                self.diverge(*label, reached);
                self.open.push(Open { label: *label, repeats: *repeats, skipped: 0 });
                self.block(body, reached);
                self.open.pop();
            }
            Statement::Break(target) | Statement::Continue(target) => {
                let depth =
                    self.open.iter().rposition(|open| open.label == *target).expect("a jump is inside its label");
                self.open[depth].skipped |= reached;
                let first_left = depth + usize::from(matches!(statement, Statement::Continue(_)));
                (first_left..self.open.len()).for_each(|left| self.diverge(self.open[left].label, reached));
            }
            Statement::Phase { result, body } => {
                self.store(*result, jumping(ALL_AXES));
                self.block(body, reached);
            }
            _ => {}
        }
    }

    /// Notes gathers, and the variables that are lent out. `stored` is the pace of all that the statement uses.
    fn expression(&mut self, expr: &Expr, parent: Option<&Expr>, stored: Pace) {
        match &*expr.kind {
            ExprKind::Element(base, position) if matches!(base.ty, Type::View(..)) => {
                let is_repeated = self.open.iter().any(|open| open.repeats);
                self.found.gathers.push(Gather { pace: self.pace(position), is_repeated });
            }
            ExprKind::AddressOf(place) => {
                // A function that could keep a pointer is inlined. Any other can be written through from anywhere.
                let is_lent = parent.is_some_and(|parent| matches!(*parent.kind, ExprKind::Call(..)));
                if let Some(variable) = place.holder() {
                    self.store(variable, jumping(if is_lent { stored.varies } else { ALL_AXES }));
                }
            }
            _ => {}
        }
        expr.operands().for_each(|operand| self.expression(operand, Some(expr), stored));
    }
}
