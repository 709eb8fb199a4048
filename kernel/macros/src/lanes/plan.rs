//! Which statements run once for all lanes, and which once for each.
//!
//! A variable *varies* if a statement that runs for each lane declares or changes it. A loop *diverges* if such a statement
//! leaves it, and then runs for each lane as a whole. Both sets only grow, so planning again comes to a fixed point.

use std::collections::HashSet;

use proc_macro2::Span;
use syn::Lifetime;

use crate::desugar::loops::STEPS;
use crate::tree::{Kind, Local, Node, Origin, Statement, hidden, spelling};

/// A statement, or the tail of a block whose value nobody uses.
#[derive(Clone, Copy)]
pub enum Line<'a> {
    Declaration(&'a Statement),
    Run(&'a Node),
    /// The test of an `if` that ends the kernel. A lane for which it is false runs the other arm, and is done.
    Guard(&'a Node, Option<&'a Node>),
}

pub enum Step<'a> {
    Once(Line<'a>),
    /// Lines for each lane. They may skip the rest of a turn of this loop, which they end.
    Each(Vec<Line<'a>>, Option<&'a Lifetime>),
    Block(Vec<Step<'a>>),
    If(&'a Node, Vec<Step<'a>>, Vec<Step<'a>>),
    Loop(&'a Lifetime, Vec<Step<'a>>),
}

impl<'a> Line<'a> {
    /// All its nodes, at any depth.
    pub fn nodes(self) -> Vec<&'a Node> {
        let roots = match self {
            Self::Declaration(statement) => [statement.node(), None],
            Self::Run(node) => [Some(node), None],
            Self::Guard(condition, otherwise) => [Some(condition), otherwise],
        };
        roots.into_iter().flatten().flat_map(Node::all).collect()
    }

    pub fn declared(self) -> Option<Local> {
        if let Self::Declaration(statement) = self { statement.declared() } else { None }
    }

    /// Its `break`s and `continue`s of labels outside it, and whether each is a `continue`.
    fn escapes(self) -> Vec<(&'a Lifetime, bool)> {
        let nodes = self.nodes();
        let is_inside = |target: &Lifetime| {
            nodes.iter().any(|node| matches!(&node.kind, Kind::Labelled { label, .. } if label == target))
        };
        let jumps = nodes.iter().filter_map(|node| match &node.kind {
            Kind::Break(label, _) => Some((label, false)),
            Kind::Continue(label) => Some((label, true)),
            _ => None,
        });
        jumps.filter(|(label, _)| !is_inside(label)).collect()
    }
}

pub fn of(kernel: &Node) -> Option<Vec<Step<'_>>> {
    let is_mutable = |statement: &&Statement| {
        matches!(statement, Statement::Let { mutable: true, .. } | Statement::Let { value: None, .. })
    };
    let mutable = kernel.statements().filter(is_mutable).filter_map(Statement::declared).collect();
    let mut planner =
        Planner { mutable, varying: HashSet::new(), divergent: HashSet::new(), open: Vec::new(), shares_work: false };
    while planner.has_long_loop(kernel) && !may_wait(kernel) {
        let known = planner.varying.len() + planner.divergent.len();
        planner.shares_work = false;
        let steps = planner.block(kernel, true);
        if known == planner.varying.len() + planner.divergent.len() {
            return planner.shares_work.then_some(steps);
        }
    }
    None
}

struct Planner<'a> {
    mutable: HashSet<Local>,
    varying: HashSet<Local>,
    divergent: HashSet<&'a Lifetime>,
    /// The shared loops around the current line.
    open: Vec<&'a Lifetime>,
    /// Whether some lines run for each lane inside a shared loop.
    shares_work: bool,
}

fn lines_of<'a>(node: &'a Node) -> Vec<Line<'a>> {
    match &node.kind {
        Kind::Block(statements, tail) => {
            let line = |statement: &'a Statement| {
                if let Statement::Run(node) = statement { Line::Run(node) } else { Line::Declaration(statement) }
            };
            statements.iter().map(line).chain(tail.as_deref().map(Line::Run)).collect()
        }
        Kind::Operator("nothing", body) => vec![Line::Run(&body[0])],
        _ => vec![Line::Run(node)],
    }
}

impl<'a> Planner<'a> {
    fn has_long_loop(&self, node: &Node) -> bool {
        match &node.kind {
            Kind::Labelled { label, repeats, .. } if !repeats || self.divergent.contains(label) => false,
            Kind::Labelled { turns, .. } if !turns.are_few => true,
            _ => node.children().into_iter().any(|child| self.has_long_loop(child)),
        }
    }

    fn changed(&self, line: Line<'_>) -> Vec<Local> {
        let changed = line.nodes().into_iter().filter_map(|node| node.changed()?.as_local());
        changed.filter(|local| self.mutable.contains(local)).collect()
    }

    fn is_uniform(&self, line: Line<'_>) -> bool {
        let steps = hidden(STEPS, Span::call_site());
        let is_uniform = |node: &&Node| match &node.kind {
            Kind::Variable(variable) => match variable.origin {
                Origin::Local(local) => !self.varying.contains(&local),
                origin => matches!(origin, Origin::Capture(_)),
            },
            Kind::Query { query, .. } => {
                ["range", "offset", "local_range", "local_len", "group_range"].iter().any(|size| query == size)
            }
            Kind::Method { name, is_numeric: true, .. } => !is_atomic(&spelling(name)),
            // What could make a `&mut` runs for each lane, so that no shared variable holds one.
            Kind::Method { receiver, .. } => {
                receiver.root().as_local().is_none_or(|local| !self.mutable.contains(&local))
            }
            Kind::Borrow { mutable: true, place } => place.as_variable().is_some_and(|used| used.name == steps),
            Kind::Parts(..) => node.changed().is_none(),
            _ => node.changed().is_none_or(|place| place.as_local().is_some()),
        };
        let is_declared_varying = line.declared().is_some_and(|local| self.varying.contains(&local));
        !is_declared_varying && line.nodes().iter().all(is_uniform)
    }

    /// Whether the node is worth looking into, and not just running for each lane.
    fn has_shared_parts(&self, node: &'a Node) -> bool {
        let line = Line::Run(node);
        let inner = Vec::from_iter(node.statements().filter_map(Statement::declared));
        let changes_shared =
            self.changed(line).iter().any(|local| !self.varying.contains(local) && !inner.contains(local));
        self.has_long_loop(node) || changes_shared || line.escapes().iter().any(|(_, continues)| !continues)
    }

    /// `is_last` says that nothing follows the node in the turn of the innermost shared loop, or else in the kernel.
    fn block(&mut self, node: &'a Node, is_last: bool) -> Vec<Step<'a>> {
        let lines = lines_of(node);
        let mut steps = Vec::new();
        for (position, &line) in lines.iter().enumerate() {
            let ends_block = position + 1 == lines.len();
            if matches!(steps.last(), Some(Step::Each(_, Some(_)))) {
                self.for_each_lane(line, is_last, &mut steps);
            } else if self.is_uniform(line) {
                steps.push(Step::Once(line));
            } else if !self.look_into(line, is_last && ends_block, &mut steps) {
                self.for_each_lane(line, is_last, &mut steps);
            }
        }
        steps
    }

    /// Plans the parts of a line that has shared ones, and says whether it has.
    fn look_into(&mut self, line: Line<'a>, is_last: bool, steps: &mut Vec<Step<'a>>) -> bool {
        let Line::Run(node) = line else { return false };
        let step = match &node.kind {
            _ if !self.has_shared_parts(node) => return false,
            // A temporary of the lowering has no carrier.
            Kind::Block(statements, _)
                if statements.iter().any(|s| matches!(s, Statement::Let { local: None, .. })) =>
            {
                return false;
            }
            // Apart, the arms' values would no longer have one type.
            Kind::If(_, then, Some(otherwise))
                if ![then, otherwise].iter().any(|arm| arm.diverges() || is_unit(arm)) =>
            {
                return false;
            }
            Kind::Block(..) | Kind::Operator("nothing", _) => Step::Block(self.block(node, is_last)),
            Kind::If(condition, then, otherwise) if self.is_uniform(Line::Run(condition)) => {
                let then = self.block(then, is_last);
                Step::If(
                    condition,
                    then,
                    otherwise.as_deref().map_or_else(Vec::new, |otherwise| self.block(otherwise, is_last)),
                )
            }
            Kind::If(condition, then, otherwise) if is_last && self.open.is_empty() && self.has_long_loop(then) => {
                self.for_each_lane(Line::Guard(condition, otherwise.as_deref()), false, steps);
                Step::Block(self.block(then, true))
            }
            Kind::Labelled { label, body, .. } if self.has_long_loop(node) => {
                self.open.push(label);
                let turn = self.block(body, true);
                self.open.pop();
                Step::Loop(label, turn)
            }
            _ => return false,
        };
        steps.push(step);
        true
    }

    /// `ends_turn` says that nothing follows the line's block in the turn of the innermost shared loop.
    fn for_each_lane(&mut self, line: Line<'a>, ends_turn: bool, steps: &mut Vec<Step<'a>>) {
        self.varying.extend(self.changed(line).into_iter().chain(line.declared()));
        self.shares_work |= !self.open.is_empty();
        if !matches!(steps.last(), Some(Step::Each(..))) {
            steps.push(Step::Each(Vec::new(), None));
        }
        let Some(Step::Each(lines, skipped)) = steps.last_mut() else { unreachable!("it was just pushed") };
        lines.push(line);
        for (label, continues) in line.escapes() {
            if continues && ends_turn && self.open.last() == Some(&label) {
                *skipped = Some(label);
            } else {
                self.divergent.extend(self.open.iter().skip_while(|open| **open != label));
            }
        }
    }
}

/// Whether its value is plainly `()`.
fn is_unit(node: &Node) -> bool {
    match &node.kind {
        Kind::Block(_, None) => !node.diverges(),
        Kind::Block(_, Some(tail)) => is_unit(tail),
        Kind::If(_, then, Some(otherwise)) => is_unit(then) || is_unit(otherwise),
        Kind::Labelled { label, body, .. } => {
            body.all().iter().any(|inner| matches!(&inner.kind, Kind::Break(left, None) if left == label))
        }
        kind => matches!(kind, Kind::Assign(..) | Kind::Update { .. } | Kind::If(..)),
    }
}

/// Whether a loop looks at an atomic element. It may wait for another item, which in a later lane would never go on.
fn may_wait(kernel: &Node) -> bool {
    let is_atomic = |node: &Node| matches!(&node.kind, Kind::Method { name, .. } if is_atomic(&spelling(name)));
    let mut loops = kernel.all().into_iter().filter(|node| matches!(node.kind, Kind::Labelled { repeats: true, .. }));
    loops.any(|node| {
        let unused = node.statements().filter(|statement| matches!(statement, Statement::Run(call) if is_atomic(call)));
        node.all().into_iter().filter(|inner| is_atomic(inner)).count() > unused.count()
    })
}

fn is_atomic(method: &str) -> bool {
    method.starts_with("fetch_") || ["load", "store", "swap", "compare_exchange"].contains(&method)
}
