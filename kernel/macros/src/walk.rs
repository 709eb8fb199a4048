//! Visiting the tree, and the questions that the passes over it share.

use proc_macro2::Span;

use crate::tree::{Kind, Local, Node, Origin, Statement, Text, Variable};
use crate::{builtin, level};

/// The direct operands of a `Kind`, in the order in which they are written. It serves for `&` and for `&mut`.
macro_rules! children {
    ($kind:expr, $statement_node:ident $(, $mutable:tt)?) => {{
        let mut all: Vec<&$($mutable)? Node> = Vec::new();
        match $kind {
            Kind::Constant(_) | Kind::Variable(_) | Kind::Query { .. } | Kind::Continue(_) => {}
            Kind::Fail(_, None) => {}
            Kind::Fail(_, Some(Text { values, .. })) | Kind::Print(_, Text { values, .. }) => all.push(values),
            Kind::Callback { .. } | Kind::Function(_) => {}
            Kind::Operator(_, nodes) | Kind::Tuple(nodes) | Kind::Array(nodes) => all.extend(nodes),
            Kind::Call(_, nodes) | Kind::Invoke(_, nodes) => all.extend(nodes),
            Kind::Matches(node, _) | Kind::Parts(node, _) | Kind::Check(node, _) | Kind::Closure { body: node, .. } => {
                all.push(node);
            }
            Kind::Cast(node, _) | Kind::Field(node, _) | Kind::Deref(node) | Kind::Repeat(node, _) => all.push(node),
            Kind::Borrow { place: node, .. } | Kind::Labelled { body: node, .. } | Kind::Phase { body: node, .. } => {
                all.push(node);
            }
            Kind::Index { base: first, index: second, .. } | Kind::Assign(first, second) => {
                all.push(first);
                all.push(second);
            }
            Kind::Update { place: first, operands: rest, .. } | Kind::Method { receiver: first, arguments: rest, .. } => {
                all.push(first);
                all.extend(rest);
            }
            Kind::Struct { fields, base, .. } => {
                all.extend(IntoIterator::into_iter(fields).map(|(_, value)| value));
                all.extend(base.into_iter().map(|base| &$($mutable)? **base));
            }
            Kind::Block(statements, tail) => {
                all.extend(IntoIterator::into_iter(statements).filter_map(Statement::$statement_node));
                all.extend(tail.into_iter().map(|tail| &$($mutable)? **tail));
            }
            Kind::If(condition, then, otherwise) => {
                all.push(condition);
                all.push(then);
                all.extend(otherwise.into_iter().map(|otherwise| &$($mutable)? **otherwise));
            }
            Kind::Break(_, value) | Kind::Return(value) => all.extend(value.into_iter().map(|value| &$($mutable)? **value)),
        }
        all
    }};
}

impl Statement {
    pub fn node(&self) -> Option<&Node> {
        match self {
            Self::Let { value, .. } => value.as_ref(),
            Self::Run(node) => Some(node),
            Self::Item(_) => None,
        }
    }

    pub fn node_mut(&mut self) -> Option<&mut Node> {
        match self {
            Self::Let { value, .. } => value.as_mut(),
            Self::Run(node) => Some(node),
            Self::Item(_) => None,
        }
    }

    pub fn declared(&self) -> Option<Local> {
        if let Self::Let { local, .. } = self { *local } else { None }
    }
}

/// `{ let mut next = start; let end = stop; loop { if !(next < end) { break } turn } }`
pub struct Counted<'a> {
    /// The two `let`s.
    pub bounds: &'a [Statement; 2],
    pub whole_loop: &'a Node,
    /// Binds the pattern, advances the counter, and runs the user's body.
    pub turn: &'a Node,
}

impl Node {
    pub fn children(&self) -> Vec<&Self> {
        children!(&self.kind, node)
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        children!(&mut self.kind, node_mut, mut)
    }

    /// It and all nodes below it.
    pub fn all(&self) -> Vec<&Self> {
        let mut all = Vec::new();
        let mut pending = vec![self];
        while let Some(node) = pending.pop() {
            all.push(node);
            pending.extend(node.children().into_iter().rev());
        }
        all
    }

    /// Every statement in it, at any depth.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.all()
            .into_iter()
            .flat_map(|node| if let Kind::Block(statements, _) = &node.kind { &statements[..] } else { &[] })
    }

    pub fn as_variable(&self) -> Option<&Variable> {
        if let Kind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    pub fn as_local(&self) -> Option<Local> {
        if let Origin::Local(local) = self.as_variable()?.origin { Some(local) } else { None }
    }

    /// What a place is a part of.
    pub fn root(&self) -> &Self {
        match &self.kind {
            Kind::Field(base, _) | Kind::Index { base, .. } | Kind::Deref(base) => base.root(),
            _ => self,
        }
    }

    /// What this node itself may change. Nothing shows whether a method borrows its receiver, so each is taken to.
    pub fn changed(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Assign(place, _) | Kind::Update { place, .. } | Kind::Borrow { mutable: true, place } => {
                Some(place.root())
            }
            Kind::Method { receiver, .. } => Some(receiver.root()),
            Kind::Parts(place, pattern) if level::borrows_mutably(pattern) => Some(place.root()),
            _ => None,
        }
    }

    /// The place that is blamed if the language's own code fails in this node: that of a divisor, or of a call.
    pub fn blamed(&self) -> Option<Span> {
        let called = match &self.kind {
            Kind::Operator("div" | "rem", operands) | Kind::Update { operator: "div" | "rem", operands, .. } => {
                return operands.last().filter(|divisor| !divisor.is_literal()).map(|divisor| divisor.span);
            }
            Kind::Method { name, .. } => name,
            Kind::Call(function, _) => &function.path.segments.last()?.ident,
            _ => return None,
        };
        builtin::can_fail(called).then(|| called.span())
    }

    /// Whether it is a literal other than `0`.
    fn is_literal(&self) -> bool {
        let Kind::Constant(value) = &self.kind else { return false };
        match syn::parse2(value.clone()) {
            Ok(syn::Lit::Int(whole)) => whole.base10_digits() != "0",
            other => other.is_ok(),
        }
    }

    /// Marks the indices on the way to a place that is assigned or borrowed mutably.
    pub fn mark_mutable(&mut self) {
        if let Kind::Index { is_mutable, .. } = &mut self.kind {
            *is_mutable = true;
        }
        if let Kind::Field(base, _) | Kind::Index { base, .. } = &mut self.kind {
            base.mark_mutable();
        }
    }

    /// If it is what `for` over a plain range has become.
    pub fn as_counted(&self) -> Option<Counted<'_>> {
        let Kind::Block(bounds, Some(whole_loop)) = &self.kind else { return None };
        let Kind::Labelled { turns, body, .. } = &whole_loop.kind else { return None };
        let turn = *body.children().last().filter(|_| turns.are_counted)?;
        Some(Counted { bounds: bounds[..].try_into().ok()?, whole_loop, turn })
    }
}
