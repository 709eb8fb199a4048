//! Chooses how each kind of expression is lowered, and says what to write for those that kernels lack.

use proc_macro2::Span;
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Error, Expr, Lifetime, Result, Token, UnOp};

use super::places::with_indices_first;
use super::{Binding, Label, Lowering, query, refuse};
use crate::builtin;
use crate::desugar::format::Formatted;
use crate::desugar::macros::{self, Expanded};
use crate::desugar::{self, conditions, consumers, loops, patterns, unwrapped};
use crate::tree::{Kind, NO_ATTRIBUTES, Node, Origin, Patterns, Reference, Text, Turns, Variable, is_named, is_unique};

impl Lowering {
    pub(super) fn operand(&mut self, expr: &Expr) -> Result<Node> {
        let node = self.expression(expr)?;
        if node.diverges() {
            return refuse(expr, "this never gives a value: make it a statement of its own");
        }
        Ok(node)
    }

    pub(super) fn boxed(&mut self, expr: &Expr) -> Result<Box<Node>> {
        self.operand(expr).map(Box::new)
    }

    pub(super) fn operands<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<Node>> {
        exprs.into_iter().map(|expr| self.operand(expr)).collect()
    }

    pub fn expression(&mut self, expr: &Expr) -> Result<Node> {
        let first = expr.to_token_stream().into_iter().next();
        if matches!(&first, Some(proc_macro2::TokenTree::Punct(mark)) if mark.as_char() == '#') {
            return refuse(expr, NO_ATTRIBUTES);
        }
        let span = first.map_or_else(Span::call_site, |token| token.span());
        let expr = unwrapped(expr);
        if let Some(node) = self.free_path(expr, false)? {
            return Ok(node);
        }
        let kind = match expr {
            _ if is_literal(expr)? => Kind::Constant(expr.to_token_stream()),
            Expr::Const(_) => Kind::Constant(expr.to_token_stream()),
            Expr::Path(path) => match self.binding(expr) {
                Some(Binding::Id { item, is_group }) => {
                    return Ok(query(&item, if is_group { "group" } else { "id" }, span));
                }
                Some(Binding::Reducer) if self.group_scope => {
                    return refuse(expr, "only work-items contribute to a reduction: move this into `g.each(|i| ..)`");
                }
                Some(Binding::Variable { variable, .. })
                    if self.group_scope && self.atomic_tiles.contains(&variable.origin) =>
                {
                    return refuse(expr, "only work-items use an atomic tile: move this into `g.each(|i| ..)`");
                }
                Some(Binding::Variable { variable, .. } | Binding::Axis { variable, .. }) => {
                    let written = path.path.require_ident()?;
                    let mut name = if is_unique(&variable.name) { variable.name } else { written.clone() };
                    name.set_span(name.span().located_at(written.span()));
                    Kind::Variable(Variable { name, ..variable })
                }
                Some(Binding::Iterator(_)) => return self.refuse_iterator(expr),
                Some(Binding::Closure(_) | Binding::Callback(_)) => return refuse(expr, NOT_A_VALUE),
                _ => Node::variable(path.path.require_ident()?.clone(), Origin::Reducer, false, span).kind,
            },
            Expr::Unary(unary) => match unary.op {
                UnOp::Deref(_) => Kind::Deref(self.boxed(&unary.expr)?),
                UnOp::Not(_) => Kind::Operator("not", vec![self.operand(&unary.expr)?]),
                _ => Kind::Operator("neg", vec![self.operand(&unary.expr)?]),
            },
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Cast(cast) => match &*cast.ty {
                // rustc gives the literal the target's type, where a cast function would go through f64 or i32.
                ty if is_literal(unwrapped(&cast.expr))? && is_primitive(ty) => Kind::Constant(expr.to_token_stream()),
                _ => Kind::Cast(self.boxed(&cast.expr)?, cast.ty.clone()),
            },
            Expr::Field(field) => Kind::Field(self.boxed(&field.base)?, field.member.clone()),
            Expr::Index(index) => self.index(index)?,
            Expr::Reference(borrow) => {
                let mut place = self.boxed(&borrow.expr)?;
                borrow.mutability.iter().for_each(|_| place.mark_mutable());
                Kind::Borrow { mutable: borrow.mutability.is_some(), place }
            }
            Expr::Assign(assign) => match desugar::assign_parts(&assign.left, &assign.right, &self.fresh) {
                Some(parts) => return self.expression(&parts?),
                None => Kind::Assign(self.assigned(&assign.left)?, self.boxed(&assign.right)?),
            },
            Expr::Tuple(tuple) => Kind::Tuple(self.operands(&tuple.elems)?),
            Expr::Array(array) => Kind::Array(self.operands(&array.elems)?),
            Expr::Repeat(repeat) => Kind::Repeat(self.boxed(&repeat.expr)?, repeat.len.clone()),
            Expr::Struct(literal) => {
                // Only beside a base would a field that `cfg` removes go unnoticed.
                let mut attributes = literal.fields.iter().flat_map(|field| &field.attrs);
                if literal.rest.is_some()
                    && let Some(attribute) = attributes.find(|a| is_conditional(a))
                {
                    return refuse(attribute, NO_ATTRIBUTES);
                }
                let fields = literal.fields.iter().map(|field| Ok((field.member.clone(), self.operand(&field.expr)?)));
                let fields = fields.collect::<Result<_>>()?;
                Kind::Struct {
                    path: literal.path.clone(),
                    fields,
                    base: literal.rest.as_ref().map(|base| self.boxed(base)).transpose()?,
                }
            }
            Expr::Call(call) => self.call(call)?.kind,
            Expr::MethodCall(call) => self.method(call)?.kind,
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => return self.block(block),
            Expr::Block(block) => self.labelled(block.label.as_ref(), false, &block.block)?,
            Expr::Loop(body) => self.labelled(body.label.as_ref(), true, &body.body)?,
            Expr::If(branch) if conditions::has_let(&branch.cond) => {
                return self.expression(&conditions::if_let(branch, &self.fresh)?);
            }
            Expr::If(branch) => {
                let condition = self.boxed(&branch.cond)?;
                let mut then = Box::new(self.block(&branch.then_branch)?);
                let otherwise = branch.else_branch.as_ref().map(|(_, other)| self.expression(other)).transpose()?;
                let mut otherwise = otherwise.map(Box::new);
                share_alike([Some(&mut *then), otherwise.as_deref_mut()].into_iter().flatten().collect());
                Kind::If(condition, then, otherwise)
            }
            Expr::While(body) => return self.expression(&loops::while_loop(body)?),
            Expr::ForLoop(body) => return self.for_loop(body),
            Expr::Match(arms) => return self.expression(&conditions::match_expression(arms, &self.fresh)?),
            Expr::Try(tried) => return self.expression(&desugar::question_mark(tried, &self.fresh)?),
            Expr::Break(jump) => {
                let (target, _) = self.targets(jump.label.as_ref(), expr)?;
                self.jump(Some(target), jump.expr.as_deref())?
            }
            Expr::Continue(jump) => {
                let (_, target) = self.targets(jump.label.as_ref(), expr)?;
                Kind::Continue(self.labels[target].unique.clone())
            }
            Expr::Return(exit) => self.jump(self.exit, exit.expr.as_deref())?,
            Expr::Macro(call) => return self.macro_call(&call.mac, span),
            _ => return refuse(expr, unsupported(expr)),
        };
        Ok(with_indices_first(expr, Node { span, kind }))
    }

    fn macro_call(&mut self, call: &syn::Macro, span: Span) -> Result<Node> {
        let is = |name| is_named(&call.path, name);
        if is(consumers::TURN) {
            return call.parse_body_with(|input: ParseStream| self.turn(input));
        }
        if is(conditions::DIVERGING) {
            let node = self.expression(&call.parse_body()?)?;
            let message = "this must end in `return`, `break`, `continue` or `panic!`";
            return if node.diverges() { Ok(node) } else { refuse(&call.tokens, message) };
        }
        let kind = if is(patterns::MATCHES) || is(patterns::PARTS) || is(patterns::CHECK) {
            call.parse_body_with(|input: ParseStream| {
                let place = self.boxed(&input.parse()?)?;
                input.parse::<Token![,]>()?;
                if is(patterns::CHECK) {
                    let is_let = input.parse::<Option<Token![let]>>()?.is_some();
                    let code = input.parse()?;
                    return Ok(Kind::Check(place, if is_let { Patterns::Let(code) } else { Patterns::Arms(code) }));
                }
                let level = Box::new(syn::Pat::parse_single(input)?);
                if let syn::Pat::Lit(literal) = &*level {
                    is_literal(&literal.clone().into())?;
                }
                Ok(if is(patterns::PARTS) { Kind::Parts(place, level) } else { Kind::Matches(place, level) })
            })?
        } else {
            match macros::macro_call(call)? {
                Expanded::Code(code) => return self.expression(&code),
                Expanded::Fail(message, text) => Kind::Fail(message, text.map(|text| self.text(*text)).transpose()?),
                Expanded::Print(stream, text) => Kind::Print(stream, self.text(*text)?),
            }
        };
        Ok(Node { span, kind })
    }

    fn text(&mut self, Formatted { values, format }: Formatted) -> Result<Text> {
        Ok(Text { values: self.boxed(&values)?, format })
    }

    /// A `break` of the label at this position, or without one a `return`.
    fn jump(&mut self, target: Option<usize>, value: Option<&Expr>) -> Result<Kind> {
        let value = match value.map(|value| self.expression(value)).transpose()? {
            Some(value) if value.diverges() => return Ok(value.kind),
            value => value.map(Box::new),
        };
        let Some(target) = target else { return Ok(Kind::Return(value)) };
        self.labels[target].has_break = true;
        Ok(Kind::Break(self.labels[target].unique.clone(), value))
    }

    /// Gives the name under which the label is printed.
    pub(super) fn open_label(&mut self, written: Option<Lifetime>, repeats: bool) -> Lifetime {
        let unique = Lifetime::new(&format!("'__label{}", self.fresh.number()), Span::mixed_site());
        self.labels.push(Label { written, unique: unique.clone(), repeats, has_break: false, stands_for: None });
        unique
    }

    fn labelled(&mut self, written: Option<&syn::Label>, repeats: bool, body: &syn::Block) -> Result<Kind> {
        let label = self.open_label(written.map(|label| label.name.clone()), repeats);
        let mut body = Box::new(self.block(body)?);
        let Label { has_break, .. } = self.labels.pop().expect("it was opened above");
        let mut values = Vec::new();
        if let Kind::Block(statements, tail) = &mut body.kind {
            statements
                .iter_mut()
                .filter_map(|statement| statement.node_mut())
                .for_each(|node| breaks(node, &label, &mut values));
            for tail in tail.iter_mut() {
                if repeats || tail.diverges() { breaks(tail, &label, &mut values) } else { values.push(&mut **tail) }
            }
        }
        share_alike(values);
        Ok(Kind::Labelled { label, repeats, turns: Turns::default(), has_break, body })
    }

    /// The positions of the labels that a `break` and a `continue` with this label mean.
    fn targets(&mut self, written: Option<&Lifetime>, jump: &Expr) -> Result<(usize, usize)> {
        let is_target = |label: &Label| match written {
            Some(used) => label.written.as_ref().is_some_and(|declared| self.hygiene.same_label(declared, used)),
            None => label.repeats,
        };
        let message = "no loop here to leave: use `return` to end this work-item's part";
        let position = self.labels.iter().rposition(is_target).ok_or_else(|| Error::new_spanned(jump, message))?;
        Ok(self.labels[position].stands_for.unwrap_or((position, position)))
    }
}

/// Collects the values that `break`s give to a label.
fn breaks<'a>(node: &'a mut Node, label: &Lifetime, values: &mut Vec<&'a mut Node>) {
    let is_break = matches!(&node.kind, Kind::Break(left, _) if left == label);
    for child in node.children_mut() {
        if is_break { values.push(child) } else { breaks(child, label, values) }
    }
}

/// Where one way gives a `&` and another a `&mut`, makes both a `&`. rustc would, but the twin must be told.
fn share_alike(ways: Vec<&mut Node>) {
    if !ways.iter().any(|way| way.reference() == Some(Reference::Shared)) {
        return;
    }
    for way in ways.into_iter().filter(|way| way.reference() == Some(Reference::Mutable)) {
        let span = way.span;
        let reference = std::mem::replace(way, Node { span, kind: Kind::Tuple(Vec::new()) });
        way.kind =
            Kind::Borrow { mutable: false, place: Box::new(Node { span, kind: Kind::Deref(Box::new(reference)) }) };
    }
}

const NOT_A_VALUE: &str = "a kernel can call a closure, or pass it to a function, but cannot keep it in a value";

fn is_conditional(attribute: &syn::Attribute) -> bool {
    is_named(attribute.path(), "cfg") || is_named(attribute.path(), "cfg_attr")
}

fn is_literal(expr: &Expr) -> Result<bool> {
    match expr {
        Expr::Lit(syn::ExprLit {
            lit: syn::Lit::Int(_) | syn::Lit::Float(_) | syn::Lit::Bool(_) | syn::Lit::Byte(_),
            ..
        }) => Ok(true),
        Expr::Lit(_) => refuse(expr, "a kernel has no text: use bytes, such as `b'a'`"),
        Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => is_literal(unwrapped(expr)),
        _ => Ok(false),
    }
}

fn is_primitive(ty: &syn::Type) -> bool {
    match ty {
        syn::Type::Group(group) => is_primitive(&group.elem),
        syn::Type::Path(path) => path.path.get_ident().is_some_and(builtin::is_primitive),
        _ => false,
    }
}

fn unsupported(expr: &Expr) -> &'static str {
    match expr {
        Expr::Closure(_) => NOT_A_VALUE,
        Expr::Async(_) | Expr::Await(_) => "a kernel cannot await: do that before it, in the closure given to `submit`",
        Expr::Unsafe(_) => "a kernel cannot hold `unsafe` code: to write anywhere, use an atomic or a scatter accessor",
        Expr::Let(_) => "a kernel has `let` only in the condition of an `if` or a `while`: write `matches!`",
        Expr::Range(_) => "a kernel cannot keep or pass on a range: use its two ends",
        Expr::RawAddr(_) => "a kernel has no raw pointers: borrow with `&` or `&mut`",
        _ => "a kernel cannot use this expression: compute it before the kernel, and capture the value",
    }
}
