//! What `fast_math` may regroup. A fence is a call, which matches nothing here.

use syn::Ident;

use crate::tree::{Kind, Local, Node, Statement, Variable, spelling};
use crate::walk::Counted;

/// A variable that a loop only adds to, or only multiplies.
pub struct Accumulator<'a> {
    pub name: &'a Ident,
    pub is_product: bool,
    local: Local,
}

/// Those of an innermost loop that takes all of its turns.
pub fn accumulators<'a>(counted: &Counted<'a>) -> Vec<Accumulator<'a>> {
    let nodes = counted.turn.all();
    if nodes.iter().any(|node| {
        matches!(node.kind, Kind::Labelled { .. } | Kind::Break(..) | Kind::Continue(_) | Kind::Phase { .. })
    }) {
        return Vec::new();
    }
    let inner = Vec::from_iter(counted.turn.statements().chain(counted.bounds).filter_map(Statement::declared));
    let updates = Vec::from_iter(nodes.iter().filter_map(|node| as_update(node)));
    let mut found: Vec<Accumulator<'a>> = Vec::new();
    for (candidate, _) in &updates {
        let alike = updates
            .iter()
            .filter(|(other, _)| (other.local, other.is_product) == (candidate.local, candidate.is_product));
        let uses = nodes.iter().filter(|node| node.as_local() == Some(candidate.local)).count();
        let is_new = !inner.contains(&candidate.local) && found.iter().all(|known| known.local != candidate.local);
        if is_new && alike.map(|(_, uses)| uses).sum::<usize>() == uses {
            found.push(Accumulator { ..*candidate });
        }
    }
    found
}

/// `a += x`, `a = a * x` and their kin, with the number of times that they name `a`.
fn as_update(node: &Node) -> Option<(Accumulator<'_>, usize)> {
    let (place, operator, uses) = match &node.kind {
        Kind::Update { operator, place, .. } => (place, *operator, 1),
        Kind::Assign(place, value) => {
            let (operator, old) = match &value.kind {
                Kind::Operator(operator @ ("add" | "mul"), operands) => (*operator, &operands[..]),
                Kind::Operator("sub" | "add_product" | "sub_product", operands) => ("add", &operands[..1]),
                Kind::Operator("product_add", operands) => ("add", &operands[2..]),
                Kind::Method { name, arguments, .. } if spelling(name) == "mul_add" => ("add", arguments.get(1..)?),
                _ => return None,
            };
            old.iter().find(|old| old.as_local() == place.as_local())?;
            (place, operator, 2)
        }
        _ => return None,
    };
    let accumulator =
        Accumulator { name: &place.as_variable()?.name, is_product: operator == "mul", local: place.as_local()? };
    matches!(operator, "add" | "sub" | "mul" | "add_product" | "sub_product").then_some((accumulator, uses))
}

/// Turns `(a + b) - a` into `b`, also where the sum has a name.
pub fn cancel(node: &mut Node) {
    node.children_mut().into_iter().for_each(cancel);
    take_other_term(node, terms);
    let Kind::Block(statements, tail) = &mut node.kind else { return };
    for position in 0..statements.len() {
        let (sum, later) = statements[position..].split_first_mut().expect("the position is in range");
        let Statement::Let { local: Some(sum), mutable: false, value: Some(value), .. } = sum else {
            continue;
        };
        let Some(terms) = terms(value) else { continue };
        let hides = |statement: &Statement| matches!(statement, Statement::Let { name, .. } if terms.iter().any(|term| spelling(&term.name) == spelling(name)));
        let is_term =
            |node: &Node| node.as_variable().is_some_and(|used| terms.iter().any(|term| term.origin == used.origin));
        let disturbs = |node: &Node| {
            node.statements().any(hides) || node.all().iter().any(|inner| inner.changed().is_some_and(is_term))
        };
        let is_calm = |statement: &Statement| !hides(statement) && !statement.node().is_some_and(disturbs);
        let calm = later.iter().take_while(|statement| is_calm(statement)).count();
        let tail = tail.as_deref_mut().filter(|tail| calm == later.len() && !disturbs(tail));
        later[..calm]
            .iter_mut()
            .filter_map(Statement::node_mut)
            .chain(tail)
            .for_each(|node| cancel_sum(node, *sum, &terms));
    }
}

/// The two variables of `a + b`.
fn terms(node: &Node) -> Option<[Variable; 2]> {
    let Kind::Operator("add", operands) = &node.kind else { return None };
    let [a, b] = [0, 1].map(|k| operands[k].as_local().and(operands[k].as_variable()).cloned());
    Some([a?, b?])
}

/// Rewrites `sum - a`, if `terms_of` knows the sum. That stays, so that its names are still used and their types tied.
fn take_other_term(node: &mut Node, terms_of: impl Fn(&Node) -> Option<[Variable; 2]>) {
    if let Kind::Operator(operator @ "sub", operands) = &mut node.kind
        && let (Some(terms), Some(taken)) = (terms_of(&operands[0]), operands[1].as_variable())
        && let Some(position) = terms.iter().position(|term| term.origin == taken.origin)
    {
        *operator = "second";
        operands.push(Node { span: operands[1].span, kind: Kind::Variable(terms[1 - position].clone()) });
    }
}

fn cancel_sum(node: &mut Node, sum: Local, terms: &[Variable; 2]) {
    node.children_mut().into_iter().for_each(|child| cancel_sum(child, sum, terms));
    take_other_term(node, |left| (left.as_local() == Some(sum)).then(|| terms.clone()));
}
