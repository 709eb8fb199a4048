//! Chooses how each kind of expression is lowered, and says what to write for those that kernels lack.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Error, Expr, Lifetime, Result, UnOp};

use super::places::with_indices_first;
use super::{Binding, Label, Lowering, query, refuse};
use crate::builtin;
use crate::desugar::{self, Expanded, unwrapped};
use crate::tree::{Kind, NO_ATTRIBUTES, Node, Origin, Reference, Turns, Variable, is_named};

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

    fn optional(&mut self, expr: Option<&Expr>) -> Result<Option<Box<Node>>> {
        expr.map(|expr| self.boxed(expr)).transpose()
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
                binding => {
                    let (origin, reference) = match binding {
                        Some(Binding::Variable(local, reference)) => (Origin::Local(local), reference),
                        Some(Binding::Axis { local, .. }) => (Origin::Local(local), None),
                        _ => (Origin::Reducer, None),
                    };
                    Kind::Variable(Variable { name: path.path.require_ident()?.clone(), reference, origin })
                }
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
                Kind::Borrow { mutable: borrow.mutability.is_some(), place: self.boxed(&borrow.expr)? }
            }
            Expr::Assign(assign) => match desugar::assign_parts(&assign.left, &assign.right) {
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
                Kind::Struct { path: literal.path.clone(), fields, base: self.optional(literal.rest.as_deref())? }
            }
            Expr::Call(call) => self.call(call)?,
            Expr::MethodCall(call) => self.method(call)?.kind,
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => return self.block(block),
            Expr::Block(block) => self.labelled(block.label.as_ref(), false, &block.block)?,
            Expr::Loop(body) => self.labelled(body.label.as_ref(), true, &body.body)?,
            Expr::If(branch) => {
                let condition = self.boxed(&branch.cond)?;
                let then = Box::new(self.block(&branch.then_branch)?);
                let otherwise = branch.else_branch.as_ref().map(|(_, other)| self.expression(other)).transpose()?;
                Kind::If(condition, then, otherwise.map(Box::new))
            }
            Expr::While(body) => return self.expression(&desugar::while_loop(body)?),
            Expr::ForLoop(body) => return self.for_loop(body),
            Expr::Match(arms) => return self.expression(&desugar::match_expression(arms)?),
            Expr::Break(jump) => {
                let value = self.optional(jump.expr.as_deref())?;
                let label = self.target(jump.label.as_ref(), expr)?;
                label.has_break = true;
                label.reference = Reference::common(label.reference, value.as_deref().and_then(Node::reference));
                Kind::Break(label.unique.clone(), value)
            }
            Expr::Continue(jump) => Kind::Continue(self.target(jump.label.as_ref(), expr)?.unique.clone()),
            Expr::Return(exit) => Kind::Return(self.optional(exit.expr.as_deref())?),
            Expr::Macro(call) => match desugar::macro_call(&call.mac)? {
                Expanded::Code(code) => return self.expression(&code),
                Expanded::Fail(message) => Kind::Fail(message),
            },
            _ => return refuse(expr, unsupported(expr)),
        };
        Ok(with_indices_first(expr, Node { span, kind }))
    }

    fn for_loop(&mut self, written: &syn::ExprForLoop) -> Result<Node> {
        let mut node = self.expression(&desugar::for_loop(written)?)?;
        let mut last = &mut node;
        while matches!(last.kind, Kind::Block(_, Some(_))) {
            last = last.children_mut().pop().expect("the tail comes last");
        }
        if let Kind::Labelled { turns, .. } = &mut last.kind {
            *turns = desugar::turns_of(&written.expr, *turns);
        }
        Ok(node)
    }

    fn labelled(&mut self, written: Option<&syn::Label>, repeats: bool, body: &syn::Block) -> Result<Kind> {
        self.label_count += 1;
        let label = Lifetime::new(&format!("'__label{}", self.label_count), Span::mixed_site());
        let written = written.map(|label| label.name.clone());
        self.labels.push(Label { written, unique: label.clone(), repeats, has_break: false, reference: None });
        let body = Box::new(self.block(body)?);
        let Label { has_break, reference, .. } = self.labels.pop().expect("it was pushed above");
        Ok(Kind::Labelled { label, repeats, turns: Turns::default(), has_break, reference, body })
    }

    fn target(&mut self, written: Option<&Lifetime>, jump: &Expr) -> Result<&mut Label> {
        let is_target = |label: &&mut Label| match written {
            Some(used) => label.written.as_ref().is_some_and(|declared| self.hygiene.same_label(declared, used)),
            None => label.repeats,
        };
        let message = "no loop here to leave: use `return` to end this work-item's part";
        self.labels.iter_mut().rev().find(is_target).ok_or_else(|| Error::new_spanned(jump, message))
    }
}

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
        Expr::Closure(_) => {
            "a kernel cannot make a closure: write a `#[device] fn`, or a `for` loop in place of an iterator"
        }
        Expr::Async(_) | Expr::Await(_) => "a kernel cannot await: do that before it, in the closure given to `submit`",
        Expr::Try(_) => "a kernel cannot use `?`: fail its event with `assert!`",
        Expr::Unsafe(_) => "a kernel cannot hold `unsafe` code: to write anywhere, use an atomic or a scatter accessor",
        Expr::Let(_) => "a kernel cannot use `if let` or `while let`: write `match`, or compare with `==`",
        Expr::Range(_) => "a kernel uses ranges only in `for` and in patterns: loop over the indices",
        Expr::RawAddr(_) => "a kernel has no raw pointers: borrow with `&` or `&mut`",
        _ => "a kernel cannot use this expression: compute it before the kernel, and capture the value",
    }
}
