//! Marks the indices whose checks the host's proven forms omit.
//!
//! rustc compiles those forms long before the IR is analysed, so the macro must guess which checks can be proven: those
//! of indices made of ids, sizes, captures and loop counters. No safety rests on the guess. The twin records each mark,
//! and a proven form runs only where every marked check has been proven. One wrong mark loses a kernel those forms, and
//! a missing one costs a check, so the guess is a careful one.

use std::collections::HashSet;

use proc_macro2::{TokenStream, TokenTree};
use syn::{Lit, Pat};

use crate::builtin;
use crate::tree::{Kind, Local, Node, Origin, Statement, spelling};

pub fn mark_indices(body: &mut Node) {
    // The parameters of a function are declared nowhere in its body, and are foreseen unless they change.
    let assigned = body.all().into_iter().filter(|node| !matches!(node.kind, Kind::Method { .. }));
    let unforeseen = assigned.filter_map(|node| node.changed()?.as_local()).collect();
    let is_element = |value: &Node| {
        !matches!(
            value.kind,
            Kind::Variable(_)
                | Kind::Block(..)
                | Kind::If(..)
                | Kind::Labelled { .. }
                | Kind::Phase { .. }
                | Kind::Operator("lend" | "atomic_tile", _)
        )
    };
    let elements = body.statements().filter(|statement| statement.node().is_some_and(is_element));
    let elements = elements.filter_map(Statement::declared).collect();
    Marker { unforeseen, elements, foreseen_slices: HashSet::new() }.mark(body);
}

fn is_capture(node: &Node) -> bool {
    node.as_variable().is_some_and(|variable| matches!(variable.origin, Origin::Capture(_)))
}

/// Whether a proven form would differ from the checked one. A function that is given an accessor may have marks too.
pub fn may_omit_checks(body: &Node) -> bool {
    let nodes = body.all();
    let gathers_captures = |node: &&Node| matches!(&node.kind, Kind::Struct { fields, .. } if fields.iter().any(|(_, field)| is_capture(field)));
    let has_struct_of_captures = nodes.iter().any(gathers_captures);
    let may_get_accessor = |arguments: &[Node]| has_struct_of_captures || arguments.iter().any(is_capture);
    nodes.iter().any(|node| match &node.kind {
        Kind::Index { is_foreseen, .. } => *is_foreseen,
        Kind::Call(_, arguments) | Kind::Method { is_numeric: false, arguments, .. } => may_get_accessor(arguments),
        _ => false,
    })
}

struct Marker {
    unforeseen: HashSet<Local>,
    /// The variables that are plainly neither a view nor local memory.
    elements: HashSet<Local>,
    /// The slices of captures whose lengths are foreseen.
    foreseen_slices: HashSet<Local>,
}

impl Marker {
    fn mark(&mut self, node: &mut Node) {
        if let Some(counted) = node.as_counted()
            && let Some(counter) = counted.bounds[0].declared()
            && counted.bounds.iter().filter_map(Statement::node).all(|bound| self.foresees(bound))
        {
            self.unforeseen.remove(&counter);
        }
        let Kind::Block(statements, tail) = &mut node.kind else {
            node.children_mut().into_iter().for_each(|child| self.mark(child));
            if let Kind::Index { base, index, is_foreseen, .. } = &mut node.kind {
                *is_foreseen = self.may_be_view(base, index) && self.foresees(index);
            }
            return;
        };
        for statement in statements {
            statement.node_mut().into_iter().for_each(|node| self.mark(node));
            if !statement.node().is_some_and(|value| self.foresees(value)) {
                self.unforeseen.extend(statement.declared());
            }
            if statement.node().is_some_and(|value| self.foresees_len(value)) {
                self.foreseen_slices.extend(statement.declared());
            }
        }
        tail.iter_mut().for_each(|tail| self.mark(tail));
    }

    fn may_be_view(&self, base: &Node, index: &Node) -> bool {
        match &base.kind {
            Kind::Variable(variable) => variable.origin != Origin::Reducer && !self.is_element(base),
            // A struct may hold views.
            Kind::Field(..) => base.root().as_local().is_some() && !matches!(index.kind, Kind::Constant(_)),
            _ => false,
        }
    }

    /// Whether it is a slice of a capture, between foreseen ends.
    fn foresees_len(&self, slice: &Node) -> bool {
        match &slice.kind {
            Kind::Borrow { place: inner, .. } | Kind::Deref(inner) => self.foresees_len(inner),
            Kind::Index { base, index, .. } => {
                let Kind::Struct { fields: ends, .. } = &index.kind else { return false };
                self.foresees_len(base) && ends.iter().all(|(_, end)| self.foresees(end))
            }
            _ => is_capture(slice) || slice.as_local().is_some_and(|local| self.foreseen_slices.contains(&local)),
        }
    }

    fn is_element(&self, node: &Node) -> bool {
        node.as_local().is_some_and(|local| self.elements.contains(&local))
    }

    fn foresees(&self, node: &Node) -> bool {
        let all = |nodes: &[Node]| nodes.iter().all(|node| self.foresees(node));
        match &node.kind {
            Kind::Constant(value) => !is_float(value),
            Kind::Query { query, .. } => query != "own" && query != "own_group",
            Kind::Variable(variable) => match variable.origin {
                Origin::Local(local) => variable.reference.is_none() && !self.unforeseen.contains(&local),
                origin => matches!(origin, Origin::Capture(_)),
            },
            Kind::Operator("zero" | "linear", _) => false,
            Kind::Operator("count", _) => true,
            Kind::Operator("slice_len", slice) => self.foresees_len(&slice[0]),
            Kind::Operator("rem" | "within", operands) => all(&operands[1..]),
            Kind::Operator("bitand", operands) => operands.iter().any(|operand| self.foresees(operand)),
            Kind::Operator(_, operands) | Kind::Array(operands) | Kind::Tuple(operands) => all(operands),
            Kind::Cast(value, ty) => builtin::is_integer(ty) && self.foresees(value),
            Kind::Field(base, _) => self.foresees(base),
            // The analysis does not look into an enum.
            Kind::Parts(whole, level) => match &**level {
                Pat::Struct(fields) => fields.path.segments.len() == 1 && self.foresees(whole),
                other => !matches!(other, Pat::TupleStruct(_)) && self.foresees(whole),
            },
            // A capture or a parameter may be an accessor.
            Kind::Index { base, index, .. } => {
                let is_array = base.as_variable().is_none() || self.is_element(base);
                is_array && self.foresees(base) && matches!(index.kind, Kind::Constant(_))
            }
            Kind::Method { receiver, name, arguments, .. } => match spelling(name).as_str() {
                "len" | "shape" => true,
                "clamp" | "rem_euclid" => all(arguments),
                "min" => self.foresees(receiver) || all(arguments),
                "max" | "saturating_sub" | "wrapping_add" | "wrapping_sub" | "wrapping_mul" => {
                    self.foresees(receiver) && all(arguments)
                }
                _ => false,
            },
            Kind::If(_, then, Some(otherwise)) => self.foresees(then) && self.foresees(otherwise),
            Kind::Block(_, Some(tail)) => self.foresees(tail),
            _ => false,
        }
    }
}

/// Whether a literal is a float, or is cast to one.
fn is_float(constant: &TokenStream) -> bool {
    constant.clone().into_iter().any(|token| match token {
        TokenTree::Literal(literal) => matches!(Lit::new(literal), Lit::Float(_)),
        TokenTree::Ident(name) => name == "f32" || name == "f64",
        TokenTree::Group(group) => is_float(&group.stream()),
        TokenTree::Punct(_) => false,
    })
}
