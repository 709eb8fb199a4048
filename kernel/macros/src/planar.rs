//! Which local memory the host keeps in planes: tuples, whose fields a phase's loop then loads as whole vectors.

use std::collections::HashSet;

use crate::tree::{Kind, Local, Node, Statement};

/// Each `let tile = g.each(|i| (a, b))` that is only indexed, and never borrowed from: a value in planes has no address.
pub fn locals(body: &Node) -> HashSet<Local> {
    let is_tile_of_tuples = |statement: &&Statement| match statement {
        Statement::Let {
            mutable: false, ty: None, value: Some(Node { kind: Kind::Phase { body, .. }, .. }), ..
        } => gives_tuple(body),
        _ => false,
    };
    let mut locals = HashSet::from_iter(body.statements().filter(is_tile_of_tuples).filter_map(Statement::declared));
    for node in body.all() {
        let spoilt = match &node.kind {
            Kind::Index { index, .. } => vec![&**index],
            Kind::Borrow { place, .. } => vec![place.root()],
            _ => node.children(),
        };
        for local in spoilt.into_iter().filter_map(Node::as_local) {
            locals.remove(&local);
        }
    }
    locals
}

fn gives_tuple(node: &Node) -> bool {
    match &node.kind {
        Kind::Block(_, Some(tail)) | Kind::If(_, tail, Some(_)) => gives_tuple(tail),
        Kind::Tuple(fields) => (2..=4).contains(&fields.len()),
        _ => false,
    }
}
