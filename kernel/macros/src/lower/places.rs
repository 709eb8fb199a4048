//! Captures, own indices, and the places that are assigned or borrowed.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Result, UnOp};

use super::{Binding, Capture, Lowering, into_block, query, refuse};
use crate::desugar::chain::{Chain, Source};
use crate::desugar::{self, unwrapped};
use crate::tree::{Kind, Node, Origin, Statement, field_name, generated, hidden, is_capitalised, spelling};

impl Lowering {
    /// Lowers a path, or a field path, whose root the kernel does not define.
    pub(super) fn free_path(&mut self, expr: &Expr, own_indexed: bool) -> Result<Option<Node>> {
        let mut root = expr;
        while let Expr::Field(syn::ExprField { base, .. })
        | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: base, .. }) = root
        {
            root = unwrapped(base);
        }
        let Expr::Path(path) = root else { return Ok(None) };
        if self.binding(root).is_some() {
            return Ok(None);
        }
        let span = expr.span();
        let is_constant = path.qself.is_some() || path.path.get_ident().is_none_or(is_capitalised);
        if is_constant || self.captures.is_none() {
            return Ok(Some(Node { span, kind: Kind::Constant(quote!(const { #expr })) }));
        }
        Ok(Some(self.capture(expr, own_indexed)))
    }

    /// Evaluates `expr` at record time.
    pub(super) fn capture(&mut self, expr: &Expr, own_indexed: bool) -> Node {
        let text = path_spelling(expr);
        let span = expr.span();
        let group_scope = self.group_scope;
        let captures = self.captures.get_or_insert_default();
        let known = captures.iter().position(|capture| {
            let is_alike = capture.group_scope == group_scope && path_spelling(&capture.path) == text;
            is_alike
                && match (captured_variable(&capture.path), captured_variable(expr)) {
                    (Some(known), Some(used)) => self.hygiene.same_capture(known, used),
                    _ => true,
                }
        });
        // One accessor must be one capture, and nothing shows whether a macro's `y` is its caller's.
        let is_written = |capture: &Capture| {
            capture.own_indexed && capture.group_scope == group_scope && path_spelling(&capture.path) == text
        };
        let known = known.or_else(|| {
            let position =
                captures.iter().position(is_written).filter(|_| own_indexed && self.written.contains(&text))?;
            captures[position].aliases.push(expr.clone());
            Some(position)
        });
        let position = known.unwrap_or_else(|| {
            let name = hidden(&format!("capture{}", captures.len()), span);
            captures.push(Capture {
                path: expr.clone(),
                name,
                own_indexed: false,
                assigned: false,
                group_scope,
                aliases: Vec::new(),
            });
            captures.len() - 1
        });
        captures[position].own_indexed |= own_indexed;
        let name = Ident::new(&captures[position].name.to_string(), generated(span));
        Node::variable(name, Origin::Capture(position), false, span)
    }

    /// Whether a place is a reducer, or one of its bins.
    pub(super) fn is_reducer(&mut self, place: &Expr) -> bool {
        matches!(self.binding(root_of(place).0), Some(Binding::Reducer))
    }

    pub(super) fn assigned(&mut self, place: &Expr) -> Result<Box<Node>> {
        if self.free_path(unwrapped(place), false)?.is_some() {
            return refuse(
                place,
                "a kernel has its own copy of a captured value: use a reduction or a buffer for results",
            );
        }
        let (root, _) = root_of(place);
        if self.is_reducer(place) {
            return refuse(place, "contribute to a reduction with `.combine(value)`, or to a sum with `+=`");
        }
        if matches!(self.binding(root), Some(Binding::Variable { variable, .. }) if self.atomic_tiles.contains(&variable.origin))
        {
            return refuse(place, "update an atomic element with `.fetch_add(value)` or `.store(value)`");
        }
        if self.position(root).is_some_and(|position| position < self.group_names) {
            let message = "a phase cannot change what its items share: give each item's value as the phase's result, \
                as in `tile = g.each(|i| ..)`";
            return refuse(place, message);
        }
        let mut place = self.boxed(place)?;
        place.mark_mutable();
        let mut root = &place;
        while let Kind::Field(base, _) | Kind::Index { base, .. } = &root.kind {
            root = base;
        }
        for capture in self.captures.iter_mut().flatten() {
            capture.assigned |= root.as_variable().is_some_and(|variable| variable.name == capture.name);
        }
        Ok(place)
    }

    pub(super) fn index(&mut self, syn::ExprIndex { expr, index, .. }: &syn::ExprIndex) -> Result<Kind> {
        let token = self.token(index);
        let captured = self.free_path(unwrapped(expr), token.is_some())?;
        let is_first = captured.is_some() && index.to_token_stream().to_string() == "0";
        let token =
            token.or_else(|| is_first.then(|| Node { span: index.span(), kind: Kind::Operator("zero", Vec::new()) }));
        let base = captured.map_or_else(|| self.operand(expr), Ok)?;
        let index = match (token, Chain::parse(index, self)) {
            (Some(token), _) => token,
            (_, Some(Chain { source: Source::Range(range), adapters, .. })) if adapters.is_empty() => {
                self.operand(&desugar::span(&range)?)?
            }
            _ => self.operand(index)?,
        };
        Ok(Kind::Index {
            base: Box::new(base),
            index: Box::new(index),
            name: name_of(expr),
            is_foreseen: false,
            is_mutable: false,
        })
    }

    /// The token for an index that is exactly the id of the running item or group.
    fn token(&mut self, index: &Expr) -> Option<Node> {
        let (item, is_group) = match (unwrapped(index), self.binding(index)) {
            (_, Some(Binding::Id { item, is_group })) => (item, is_group),
            (Expr::Array(axes), _) => {
                let mut owners = axes.elems.iter().enumerate().map(|(position, name)| match self.binding(name) {
                    Some(Binding::Axis { item, is_group, axis, rank, .. })
                        if axis == position && rank == axes.elems.len() =>
                    {
                        Some((item, is_group))
                    }
                    _ => None,
                });
                let first = owners.next()??;
                owners.all(|owner| owner.as_ref() == Some(&first)).then_some(first)?
            }
            _ => return None,
        };
        (is_group == self.group_scope).then(|| query(&item, if is_group { "own_group" } else { "own" }, index.span()))
    }
}

/// What the user calls a place, such as `x` or `scene.weights`. It is empty for what has no name of theirs.
fn name_of(place: &Expr) -> String {
    match unwrapped(place) {
        Expr::Path(path) => {
            path.path.get_ident().map(spelling).filter(|name| !name.starts_with("__")).unwrap_or_default()
        }
        Expr::Field(field) => match name_of(&field.base) {
            base if base.is_empty() => base,
            base => format!("{base}.{}", field_name(&field.member)),
        },
        Expr::Index(syn::ExprIndex { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => name_of(expr),
        _ => String::new(),
    }
}

/// The spellings that name a write accessor, and also another capture that is indexed as one would be.
pub fn ambiguous_writes(captures: &[Capture]) -> Vec<String> {
    let own_indexed = Vec::from_iter(captures.iter().filter(|c| c.own_indexed).map(|c| path_spelling(&c.path)));
    let written = captures.iter().filter(|capture| capture.assigned).map(|capture| path_spelling(&capture.path));
    written.filter(|name| own_indexed.iter().filter(|other| *other == name).count() > 1).collect()
}

/// The variable that a capture starts from, unless that is an item, which hygiene does not touch.
fn captured_variable(path: &Expr) -> Option<&Ident> {
    match root_of(path).0 {
        Expr::MethodCall(size) => captured_variable(&size.receiver),
        Expr::Path(root) => root.path.get_ident().filter(|name| !is_capitalised(name)),
        _ => None,
    }
}

fn path_spelling(path: &Expr) -> String {
    path.to_token_stream().to_string().replace("r#", "")
}

/// In `t[t[0]] = 1` the index would find `t` borrowed already, so such indices are evaluated ahead of `node`.
pub fn with_indices_first(expr: &Expr, mut node: Node) -> Node {
    let place = match expr {
        Expr::Assign(syn::ExprAssign { left: place, .. })
        | Expr::Binary(syn::ExprBinary { left: place, .. })
        | Expr::Reference(syn::ExprReference { expr: place, .. })
        | Expr::MethodCall(syn::ExprMethodCall { receiver: place, .. }) => place,
        _ => return node,
    };
    if !indexes_itself(place) {
        return node;
    }
    let (place, values) = match &mut node.kind {
        Kind::Assign(place, value) => (place, std::slice::from_mut(&mut **value)),
        Kind::Update { place, operands, .. } => (place, &mut operands[..]),
        Kind::Borrow { place, .. } | Kind::Method { receiver: place, .. } => (place, &mut [][..]),
        _ => return node,
    };
    let mut statements = Vec::new();
    values.iter_mut().for_each(|value| store(value, &mut statements));
    store_indices(place, &mut statements);
    into_block(statements, node)
}

/// What a place is a part of, and the indices on the way there.
fn root_of(mut place: &Expr) -> (&Expr, Vec<&Expr>) {
    let mut indices = Vec::new();
    loop {
        place = match unwrapped(place) {
            Expr::Index(index) => {
                indices.push(&*index.index);
                &index.expr
            }
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: base, .. }) => base,
            root => return (root, indices),
        };
    }
}

fn indexes_itself(place: &Expr) -> bool {
    fn mentions(tokens: TokenStream, name: &Ident) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => spelling(&ident) == spelling(name),
            TokenTree::Group(group) => mentions(group.stream(), name),
            _ => false,
        })
    }
    let (Expr::Path(root), indices) = root_of(place) else { return false };
    root.path.get_ident().is_some_and(|name| indices.iter().any(|index| mentions(index.to_token_stream(), name)))
}

fn store_indices(place: &mut Node, statements: &mut Vec<Statement>) {
    match &mut place.kind {
        Kind::Field(base, _) | Kind::Deref(base) => store_indices(base, statements),
        Kind::Index { base, index, .. } => {
            store_indices(base, statements);
            if !matches!(index.kind, Kind::Query { .. }) {
                store(index, statements);
            }
        }
        _ => {}
    }
}

/// Moves `node` into a `let`, and leaves the variable in its place.
fn store(node: &mut Node, statements: &mut Vec<Statement>) {
    let name = hidden(&format!("early{}", statements.len()), node.span);
    let variable = Node::variable(name.clone(), Origin::Unknown, node.may_be_reference(), node.span);
    let value = Some(std::mem::replace(node, variable));
    statements.push(Statement::Let { name, local: None, mutable: false, may_be_unused: false, ty: None, value });
}
