//! Lifts the loops of iterators and inlined closures out of the expressions that they are written in.
//!
//! `y[i] = 2.0 * xs.iter().sum()` becomes a loop, and then an assignment. Only a loop that is a statement of its own can be
//! shared by lanes. Nothing changes its order: what was evaluated before such a loop is stored before it.
//!
//! So is an iterator over a temporary, which must live as long as the references to its items.

use crate::tree::{Fresh, Kind, Node, Origin, Statement, is_unique};

pub fn loops(node: &mut Node, fresh: &Fresh) {
    node.children_mut().into_iter().for_each(|child| loops(child, fresh));
    let Kind::Block(statements, tail) = &mut node.kind else { return };
    let mut hoister = Hoister { statements: Vec::new(), fresh };
    for mut statement in std::mem::take(statements) {
        statement.node_mut().into_iter().for_each(|node| hoister.lift(node));
        hoister.statements.push(statement);
    }
    tail.iter_mut().for_each(|tail| hoister.lift(tail));
    *statements = hoister.statements;
}

/// Whether it is a block with a value, whose names can hide nothing, and which has a loop or lends a temporary.
fn is_liftable(node: &Node) -> bool {
    let Kind::Block(statements, Some(_)) = &node.kind else { return false };
    let hides_nothing = |statement: &Statement| match statement {
        Statement::Let { name, .. } => is_unique(name),
        Statement::Run(_) => true,
        Statement::Item(_) => false,
    };
    let loops = |inner: &&Node| matches!(inner.kind, Kind::Labelled { repeats: true, turns, .. } if !turns.are_few);
    let lends =
        |value: &Node| matches!(&value.kind, Kind::Borrow { place, .. } if place.root().as_variable().is_none());
    let gains = || statements.iter().filter_map(Statement::node).any(lends) || node.all().iter().any(loops);
    !statements.is_empty() && statements.iter().all(hides_nothing) && gains()
}

/// The operands that are evaluated first, in order, and whether they may be stored without changing their types.
fn leading(node: &mut Node) -> (Vec<&mut Node>, bool) {
    match &mut node.kind {
        Kind::Operator(_, operands) | Kind::Update { operands, .. } | Kind::Tuple(operands) | Kind::Array(operands) => {
            (operands.iter_mut().collect(), true)
        }
        Kind::Call(_, operands) => (operands.iter_mut().collect(), false),
        Kind::Cast(first, _) | Kind::Assign(_, first) | Kind::Deref(first) | Kind::If(first, ..) => {
            (vec![first], false)
        }
        Kind::Method { receiver, arguments, .. } => {
            (std::iter::once(&mut **receiver).chain(arguments).collect(), false)
        }
        _ => (Vec::new(), false),
    }
}

/// Whether it gives the same whenever it is evaluated, and does nothing else.
fn is_inert(node: &Node) -> bool {
    match &node.kind {
        Kind::Variable(variable) => matches!(variable.origin, Origin::Capture(_) | Origin::Reducer),
        kind => matches!(kind, Kind::Constant(_) | Kind::Query { .. } | Kind::Closure { .. }),
    }
}

fn has_liftable(node: &mut Node) -> bool {
    if is_liftable(node) {
        return true;
    }
    let (operands, may_store) = leading(node);
    for operand in operands {
        if has_liftable(operand) {
            return true;
        }
        if !may_store && !is_inert(operand) {
            break;
        }
    }
    false
}

struct Hoister<'a> {
    statements: Vec<Statement>,
    fresh: &'a Fresh,
}

impl Hoister<'_> {
    fn lift(&mut self, node: &mut Node) {
        if is_liftable(node) {
            let Kind::Block(statements, Some(tail)) = std::mem::replace(&mut node.kind, Kind::Tuple(Vec::new())) else {
                unreachable!("it is liftable")
            };
            self.statements.extend(statements);
            *node = *tail;
            // A block gives a value, where its tail alone may be a place.
            if node.is_place() {
                self.store(node);
            }
            return self.lift(node);
        }
        let (mut operands, may_store) = leading(node);
        let reach = operands.iter().position(|operand| !may_store && !is_inert(operand));
        operands.truncate(reach.map_or(usize::MAX, |first| first + 1));
        let Some(last) = operands.iter_mut().rposition(|operand| has_liftable(operand)) else { return };
        for (position, operand) in operands.into_iter().enumerate().take(last + 1) {
            self.lift(operand);
            if position < last && !is_inert(operand) {
                self.store(operand);
            }
        }
    }

    fn store(&mut self, node: &mut Node) {
        let name = self.fresh.name("early", node.span);
        let local = self.fresh.number();
        let variable = Node::variable(name.clone(), Origin::Local(local), node.may_be_reference(), node.span);
        let value = Some(std::mem::replace(node, variable));
        self.statements.push(Statement::Let {
            name,
            local: Some(local),
            mutable: false,
            may_be_unused: true,
            ty: None,
            value,
        });
    }
}
