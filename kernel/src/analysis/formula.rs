//! Builds and evaluates formulas over intervals.

use std::collections::HashMap;

use crate::ir::{Condition, Demand, Integers, Interval, Node, Rule, Term};

/// A formula in which no node stands twice.
#[derive(Default)]
pub struct Formula {
    pub nodes: Vec<Node>,
    known: HashMap<Node, Term>,
}

impl Formula {
    pub fn term(&mut self, node: Node) -> Term {
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn constant(&mut self, value: i128) -> Term {
        self.term(Node::Constant(Interval::point(value)))
    }

    pub fn apply(&mut self, rule: Rule, ty: Integers, a: Term, b: Term) -> Term {
        match (self.nodes[a], self.nodes[b]) {
            (Node::Constant(a), Node::Constant(b)) => self.term(Node::Constant(rule.apply(ty, a, b))),
            // Generic code asks whether an unsigned value is negative.
            (_, Node::Constant(b)) if rule == Rule::IsLess && b == Interval::point(ty.all().low) => self.constant(0),
            _ => self.term(Node::Apply(rule, ty, a, b)),
        }
    }

    pub fn negation(&mut self, truth: Term) -> Term {
        let one = self.constant(1);
        self.apply(Rule::Sub, Integers::BOOL, one, truth)
    }

    /// For each node, whether it is or depends on one that passes the test.
    pub fn depends_on(&self, test: impl Fn(&Node) -> bool) -> Vec<bool> {
        let mut depends = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            depends.push(if let Node::Apply(_, _, a, b) = *node { depends[a] || depends[b] } else { test(node) });
        }
        depends
    }

    /// These demands, with only the nodes that they need.
    pub fn condition(&self, mut demands: Vec<Demand>) -> Condition {
        demands.sort_by_key(|demand| demand.truth);
        demands.dedup_by_key(|demand| demand.truth);
        let mut is_needed = vec![false; self.nodes.len()];
        for demand in &demands {
            demand.values.into_iter().flatten().chain([demand.truth]).for_each(|term| is_needed[term] = true);
        }
        for (term, node) in self.nodes.iter().enumerate().rev() {
            if let (true, &Node::Apply(_, _, a, b)) = (is_needed[term], node) {
                is_needed[a] = true;
                is_needed[b] = true;
            }
        }
        let mut nodes = Vec::new();
        let mut moved = vec![0; self.nodes.len()];
        for (term, &node) in self.nodes.iter().enumerate().filter(|(term, _)| is_needed[*term]) {
            moved[term] = nodes.len();
            nodes.push(if let Node::Apply(rule, ty, a, b) = node {
                Node::Apply(rule, ty, moved[a], moved[b])
            } else {
                node
            });
        }
        for demand in &mut demands {
            demand.truth = moved[demand.truth];
            demand.values = demand.values.map(|values| values.map(|term| moved[term]));
        }
        Condition { nodes, demands }
    }
}

/// Fills in every interval but those of the inputs, which must be there. Each type counts as what `type_of` makes of it.
#[inline]
pub fn evaluate(nodes: &[Node], intervals: &mut [Interval], type_of: impl Fn(Integers) -> Integers) {
    for (term, node) in nodes.iter().enumerate() {
        intervals[term] = match *node {
            Node::Input(..) => continue,
            Node::Data(ty) => type_of(ty).all(),
            Node::Constant(interval) => interval,
            Node::Apply(rule, ty, a, b) => rule.apply(type_of(ty), intervals[a], intervals[b]),
        };
    }
}

/// Whether a `bool` is true wherever it is reached.
pub fn is_certain(truth: Interval) -> bool {
    Interval::point(1).contains(Integers::BOOL.exact(truth))
}
