//! Lowers Rust to the core tree: resolves names, collects captures, and refuses what a device cannot run.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Ident, Lifetime, Pat, Result, Stmt, UnOp};

use crate::desugar::{self, Expanded, unwrapped};
use crate::tree::{Kind, Node, Statement, generated, hidden, is_capitalised};
use crate::{builtin, group};

#[derive(Clone)]
enum Binding {
    Variable,
    /// The id of a work-item, or of a group, which is also the token that opens its own element.
    Id {
        item: Ident,
        is_group: bool,
    },
    /// One axis of an id pattern: `[r, c]` is a token again when written out whole.
    Axis {
        item: Ident,
        is_group: bool,
        axis: usize,
        rank: usize,
    },
    Reducer,
}

/// A free path, evaluated once at record time.
pub struct Capture {
    pub path: Expr,
    pub name: Ident,
    /// Whether the kernel indexes it with the item's own id, which lets the bounds check be hoisted.
    pub own_indexed: bool,
    /// Whether a group kernel uses it outside its phases.
    pub group_scope: bool,
}

struct Label {
    written: Option<Lifetime>,
    unique: Lifetime,
    repeats: bool,
    has_break: bool,
}

#[derive(Default)]
pub struct Lowering {
    /// `None` in a device function, which captures nothing.
    pub captures: Option<Vec<Capture>>,
    pub fast_math: bool,
    pub group_scope: bool,
    /// The device function being lowered, which may not call itself.
    pub function: Option<String>,
    /// The methods called that are not built in.
    pub methods: Vec<Ident>,
    names: Vec<(Ident, Binding)>,
    labels: Vec<Label>,
    label_count: usize,
}

fn refuse<T>(at: impl ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(at, message))
}

impl Lowering {
    pub fn declare_variable(&mut self, name: &Ident) {
        self.names.push((name.clone(), Binding::Variable));
    }

    pub fn declare_reducer(&mut self, name: &Ident) {
        self.names.push((name.clone(), Binding::Reducer));
    }

    /// Binds `i`, `[r, c]` or `i @ [r, c]` to the work-item `item`.
    pub fn declare_id(&mut self, pattern: &Pat, item: &Ident, is_group: bool) -> Result<Vec<Statement>> {
        match pattern {
            Pat::Wild(_) => Ok(Vec::new()),
            Pat::Ident(syn::PatIdent { by_ref: None, mutability: None, ident, subpat, .. }) => {
                self.names.push((ident.clone(), Binding::Id { item: item.clone(), is_group }));
                subpat.as_ref().map_or(Ok(Vec::new()), |(_, axes)| self.declare_id(axes, item, is_group))
            }
            Pat::Slice(axes) => {
                let id = query(item, if is_group { "group" } else { "id" }, pattern.span());
                let mut statements = self.bind(pattern, None, Some(id))?;
                for statement in &mut statements {
                    allow_unused(statement);
                }
                for (axis, name) in axes.elems.iter().enumerate() {
                    if let Pat::Ident(syn::PatIdent { mutability: None, ident, .. }) = name {
                        let (item, rank) = (item.clone(), axes.elems.len());
                        self.names.push((ident.clone(), Binding::Axis { item, is_group, axis, rank }));
                    }
                }
                Ok(statements)
            }
            _ => refuse(pattern, "name the id as `i`, or its axes as `[row, column]`, with no type and no `mut`"),
        }
    }

    fn binding(&self, expr: &Expr) -> Option<Binding> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = unwrapped(expr) else { return None };
        let name = path.get_ident()?;
        self.names.iter().rev().find(|(known, _)| known == name).map(|(_, binding)| binding.clone())
    }

    pub fn bind(&mut self, pattern: &Pat, ty: Option<Box<syn::Type>>, value: Option<Node>) -> Result<Vec<Statement>> {
        match (pattern, value) {
            (Pat::Type(typed), value) => self.bind(&typed.pat, Some(typed.ty.clone()), value),
            (Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, mutability, ident, .. }), value) => {
                self.declare_variable(ident);
                Ok(vec![Statement::Let {
                    name: ident.clone(),
                    mutable: mutability.is_some(),
                    may_be_unused: false,
                    ty,
                    value,
                }])
            }
            (_, None) => refuse(pattern, "give this pattern a value, or declare its names one by one"),
            (_, Some(value)) => {
                let name = hidden("whole", pattern.span());
                self.declare_variable(&name);
                let value = Some(Node { span: value.span, kind: Kind::Operator("element", vec![value]) });
                let mut statements =
                    vec![Statement::Let { name: name.clone(), mutable: false, may_be_unused: true, ty, value }];
                for statement in desugar::destructure(pattern, &name)? {
                    statements.extend(self.statement(&statement)?);
                }
                Ok(statements)
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) -> Result<Vec<Statement>> {
        Ok(vec![match statement {
            Stmt::Local(local) => {
                if let Some(attribute) = local.attrs.iter().find(|a| !a.path().is_ident("allow")) {
                    return refuse(attribute, "a kernel cannot hold this attribute: put it outside the kernel");
                }
                let value = match &local.init {
                    Some(syn::LocalInit { diverge: Some(_), .. }) => {
                        return refuse(local, "write `if`, not `let else`");
                    }
                    Some(init) => Some(self.operand(&init.expr)?),
                    None => None,
                };
                let mut statements = self.bind(&local.pat, None, value)?;
                if !local.attrs.is_empty() {
                    statements.iter_mut().for_each(allow_unused);
                }
                return Ok(statements);
            }
            Stmt::Item(item @ (syn::Item::Const(_) | syn::Item::Use(_))) => Statement::Item(item.to_token_stream()),
            Stmt::Item(item) => return refuse(item, "define this item outside the kernel"),
            Stmt::Macro(call) if call.mac.path.is_ident(desugar::NATIVE_CHECK) => {
                Statement::NativeCheck(call.mac.tokens.clone())
            }
            Stmt::Macro(syn::StmtMacro { attrs, mac, .. }) => Statement::Run(
                self.expression(&Expr::Macro(syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() }))?,
            ),
            Stmt::Expr(expr, _) => Statement::Run(self.expression(expr)?),
        }])
    }

    pub fn block(&mut self, block: &syn::Block) -> Result<Node> {
        let outer = self.names.len();
        let (mut statements, mut tail) = (Vec::new(), None);
        for (position, statement) in block.stmts.iter().enumerate() {
            match statement {
                Stmt::Expr(expr, None) if position + 1 == block.stmts.len() => tail = Some(self.expression(expr)?),
                _ => statements.extend(self.statement(statement)?),
            }
        }
        self.names.truncate(outer);
        Ok(Node { span: block.span(), kind: Kind::Block(statements, tail.map(Box::new)) })
    }

    fn operand(&mut self, expr: &Expr) -> Result<Node> {
        let node = self.expression(expr)?;
        if node.diverges() {
            return refuse(expr, "this never gives a value: make it a statement of its own");
        }
        Ok(node)
    }

    fn boxed(&mut self, expr: &Expr) -> Result<Box<Node>> {
        self.operand(expr).map(Box::new)
    }

    fn optional(&mut self, expr: Option<&Expr>) -> Result<Option<Box<Node>>> {
        expr.map(|expr| self.boxed(expr)).transpose()
    }

    fn operands<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<Node>> {
        exprs.into_iter().map(|expr| self.operand(expr)).collect()
    }

    pub fn expression(&mut self, expr: &Expr) -> Result<Node> {
        let span = expr.span();
        let tokens = expr.to_token_stream();
        if tokens
            .into_iter()
            .next()
            .is_some_and(|t| matches!(t, proc_macro2::TokenTree::Punct(p) if p.as_char() == '#'))
        {
            return refuse(expr, "a kernel cannot hold this attribute: put it outside the kernel");
        }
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
                _ => Kind::Variable(path.path.require_ident()?.clone()),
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
            Expr::Index(index) => {
                let token = self.token(&index.index);
                let base = match self.free_path(unwrapped(&index.expr), token.is_some())? {
                    Some(capture) => Box::new(capture),
                    None => self.boxed(&index.expr)?,
                };
                Kind::Index(base, Box::new(token.map_or_else(|| self.operand(&index.index), Ok)?))
            }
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
                let fields = literal.fields.iter().map(|field| Ok((field.member.clone(), self.operand(&field.expr)?)));
                let fields = fields.collect::<Result<_>>()?;
                Kind::Struct { path: literal.path.clone(), fields, base: self.optional(literal.rest.as_deref())? }
            }
            Expr::Call(call) => self.call(call)?,
            Expr::MethodCall(call) => return self.method(call),
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => return self.block(block),
            Expr::Block(block) => self.labelled(block.label.as_ref(), false, &block.block)?,
            Expr::Loop(body) => self.labelled(body.label.as_ref(), true, &body.body)?,
            Expr::If(branch) => {
                let (condition, then) = (self.boxed(&branch.cond)?, Box::new(self.block(&branch.then_branch)?));
                let otherwise = branch.else_branch.as_ref().map(|(_, other)| self.expression(other)).transpose()?;
                Kind::If(condition, then, otherwise.map(Box::new))
            }
            Expr::While(body) => return self.expression(&desugar::while_loop(body)?),
            Expr::ForLoop(body) => return self.expression(&desugar::for_loop(body)?),
            Expr::Match(arms) => return self.expression(&desugar::match_expression(arms)?),
            Expr::Break(jump) => {
                let label = self.target(jump.label.as_ref(), expr)?;
                label.has_break = true;
                Kind::Break(label.unique.clone(), self.optional(jump.expr.as_deref())?)
            }
            Expr::Continue(jump) => Kind::Continue(self.target(jump.label.as_ref(), expr)?.unique.clone()),
            Expr::Return(exit) => Kind::Return(self.optional(exit.expr.as_deref())?),
            Expr::Macro(call) => match desugar::macro_call(&call.mac)? {
                Expanded::Code(code) => return self.expression(&code),
                Expanded::Fail(message) => Kind::Fail(message),
            },
            _ => return refuse(expr, unsupported(expr)),
        };
        Ok(Node { span, kind })
    }

    /// Lowers a path, or a field path, whose root the kernel does not define.
    fn free_path(&mut self, expr: &Expr, own_indexed: bool) -> Result<Option<Node>> {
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
        if path.path.is_ident("None") {
            return refuse(expr, NO_ENUMS);
        }
        let is_constant = path.qself.is_some() || path.path.get_ident().is_none_or(is_capitalised);
        let Some(captures) = self.captures.as_mut().filter(|_| !is_constant) else {
            return Ok(Some(Node { span, kind: Kind::Constant(quote!(const { #expr })) }));
        };
        let (text, group_scope) = (expr.to_token_stream().to_string(), self.group_scope);
        let known =
            captures.iter().position(|c| c.group_scope == group_scope && c.path.to_token_stream().to_string() == text);
        let position = known.unwrap_or_else(|| {
            let name = hidden(&format!("capture{}", captures.len()), span);
            captures.push(Capture { path: expr.clone(), name, own_indexed: false, group_scope });
            captures.len() - 1
        });
        captures[position].own_indexed |= own_indexed;
        Ok(Some(Node { span, kind: Kind::Variable(Ident::new(&captures[position].name.to_string(), generated(span))) }))
    }

    fn assigned(&mut self, place: &Expr) -> Result<Box<Node>> {
        if self.free_path(unwrapped(place), false)?.is_some() {
            return refuse(
                place,
                "a kernel has its own copy of a captured value: use a reduction or a buffer for results",
            );
        }
        if matches!(self.binding(place), Some(Binding::Reducer)) {
            return refuse(place, "contribute to a reduction with `.combine(value)`");
        }
        self.boxed(place)
    }

    /// The token for an index that is exactly the id of the running item or group.
    fn token(&self, index: &Expr) -> Option<Node> {
        let (item, is_group) = match (unwrapped(index), self.binding(index)) {
            (_, Some(Binding::Id { item, is_group })) => (item, is_group),
            (Expr::Array(axes), _) => {
                let mut owners = axes.elems.iter().enumerate().map(|(position, name)| match self.binding(name) {
                    Some(Binding::Axis { item, is_group, axis, rank })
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

    fn binary(&mut self, syn::ExprBinary { left, op, right, .. }: &syn::ExprBinary) -> Result<Kind> {
        let (operator, updates) = match op {
            BinOp::And(_) | BinOp::Or(_) => {
                let (condition, right) = (self.boxed(left)?, Box::new(self.expression(right)?));
                let is_or = matches!(op, BinOp::Or(_));
                let decided = Box::new(Node { span: op.span(), kind: Kind::Constant(quote!(#is_or)) });
                let (then, otherwise) = if is_or { (decided, right) } else { (right, decided) };
                return Ok(Kind::If(condition, then, Some(otherwise)));
            }
            _ => operator(op).ok_or_else(|| Error::new_spanned(op, "a kernel cannot use this operator"))?,
        };
        let contracts = self.fast_math && matches!(operator, "add" | "sub");
        let (operator, left, right) = match (factors(left), factors(right)) {
            (Some(factors), _) if contracts && !updates => {
                (if operator == "add" { "product_add" } else { "product_sub" }, factors.to_vec(), vec![&**right])
            }
            (_, Some(factors)) if contracts => {
                (if operator == "add" { "add_product" } else { "sub_product" }, vec![&**left], factors.to_vec())
            }
            _ => (operator, vec![&**left], vec![&**right]),
        };
        Ok(if updates {
            Kind::Update { operator, place: self.assigned(left[0])?, operands: self.operands(right)? }
        } else {
            Kind::Operator(operator, self.operands(left.into_iter().chain(right))?)
        })
    }

    fn call(&mut self, call: &syn::ExprCall) -> Result<Kind> {
        let (Expr::Path(function), None) = (unwrapped(&call.func), self.binding(&call.func)) else {
            return refuse(&call.func, "a kernel calls functions by name: use a `#[device] fn`");
        };
        let Some(name) = function.path.segments.last().map(|segment| &segment.ident) else { unreachable!() };
        let arguments = self.operands(&call.args)?;
        if name == "__windrow_element" || name == "__windrow_linear" {
            return Ok(Kind::Operator(if name == "__windrow_element" { "element" } else { "linear" }, arguments));
        }
        if name == "Some" || name == "Ok" || name == "Err" {
            return refuse(call, NO_ENUMS);
        }
        if is_capitalised(name) {
            let fields = arguments.into_iter().enumerate().map(|(position, value)| (position.into(), value)).collect();
            return Ok(Kind::Struct { path: function.path.clone(), fields, base: None });
        }
        let path =
            function.path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>().join("::");
        if function.qself.is_none() && self.function.as_ref() == Some(&path) {
            return refuse(call, "a device function cannot call itself: write a loop");
        }
        if builtin::is_associated(function) && function.qself.is_none() {
            self.note_method(name);
        }
        Ok(Kind::Call(function.clone(), arguments))
    }

    fn note_method(&mut self, name: &Ident) {
        if !builtin::is_builtin(name) && !self.methods.contains(name) {
            self.methods.push(name.clone());
        }
    }

    fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Node> {
        let (name, span) = (call.method.to_string(), call.span());
        match (self.binding(&call.receiver), name.as_str()) {
            (Some(Binding::Id { is_group: true, .. }), "each") => return self.phase(call),
            (Some(Binding::Id { item, is_group: true }), "range" | "linear") if call.args.is_empty() => {
                return Ok(query(&item, &format!("group_{name}"), span));
            }
            (Some(Binding::Id { item, .. }), "local_range" | "local_len")
            | (
                Some(Binding::Id { item, is_group: false }),
                "range" | "linear" | "offset" | "local" | "local_linear" | "group" | "group_range" | "group_linear",
            ) if call.args.is_empty() => return Ok(query(&item, &name, span)),
            (Some(Binding::Id { is_group: true, .. }), _) => {
                if let Some(expanded) = group::algorithm(call) {
                    return self.expression(&expanded?);
                }
            }
            _ => {}
        }
        let is_self = matches!(unwrapped(&call.receiver), Expr::Path(receiver) if receiver.path.is_ident("self"));
        if is_self && self.function == Some(format!("Self::{name}")) {
            return refuse(call, "a device function cannot call itself: write a loop");
        }
        self.note_method(&call.method);
        let (receiver, arguments) = (self.boxed(&call.receiver)?, self.operands(&call.args)?);
        let kind = Kind::Method { receiver, name: call.method.clone(), generics: call.turbofish.clone(), arguments };
        Ok(Node { span, kind })
    }

    fn phase(&mut self, call: &syn::ExprMethodCall) -> Result<Node> {
        if !self.group_scope {
            return refuse(call, "the whole group enters a phase together: end this `each` before starting another");
        }
        let closure = match Vec::from_iter(call.args.iter().map(unwrapped))[..] {
            [Expr::Closure(closure)] if closure.inputs.len() == 1 => closure,
            _ => return refuse(call, "write `g.each(|i| ..)`"),
        };
        let (item, span) = (hidden("phase_item", call.span()), call.span());
        let (names, labels) = (self.names.len(), std::mem::take(&mut self.labels));
        self.group_scope = false;
        let prelude = self.declare_id(&closure.inputs[0], &item, false)?;
        let body = into_block(prelude, self.expression(&closure.body)?);
        self.names.truncate(names);
        (self.labels, self.group_scope) = (labels, true);
        Ok(Node { span, kind: Kind::Phase { item, body: Box::new(body) } })
    }

    fn labelled(&mut self, written: Option<&syn::Label>, repeats: bool, body: &syn::Block) -> Result<Kind> {
        self.label_count += 1;
        let label = Lifetime::new(&format!("'__label{}", self.label_count), Span::mixed_site());
        let written = written.map(|label| label.name.clone());
        self.labels.push(Label { written, unique: label.clone(), repeats, has_break: false });
        let body = Box::new(self.block(body)?);
        let has_break = self.labels.pop().is_some_and(|label| label.has_break);
        Ok(Kind::Labelled { label, repeats, has_break, body })
    }

    fn target(&mut self, written: Option<&Lifetime>, jump: &Expr) -> Result<&mut Label> {
        let is_target =
            |label: &&mut Label| if written.is_some() { label.written.as_ref() == written } else { label.repeats };
        let message = "no loop here to leave: use `return` to end this work-item's part";
        self.labels.iter_mut().rev().find(is_target).ok_or_else(|| Error::new_spanned(jump, message))
    }
}

const NO_ENUMS: &str = "a kernel has no enums: use a tuple with a `bool`, or an integer tag";

fn query(item: &Ident, query: &str, span: Span) -> Node {
    Node { span, kind: Kind::Query { item: item.clone(), query: Ident::new(query, span) } }
}

fn allow_unused(statement: &mut Statement) {
    if let Statement::Let { may_be_unused, .. } = statement {
        *may_be_unused = true;
    }
}

fn factors(expr: &Expr) -> Option<[&Expr; 2]> {
    match unwrapped(expr) {
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Mul(_), right, .. }) => Some([left, right]),
        _ => None,
    }
}

/// The function behind an operator, and whether the operator assigns.
fn operator(op: &BinOp) -> Option<(&'static str, bool)> {
    const COMPARISONS: [(&str, &str); 6] =
        [("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")];
    const ARITHMETIC: [(&str, &str); 10] = [
        ("+", "add"),
        ("-", "sub"),
        ("*", "mul"),
        ("/", "div"),
        ("%", "rem"),
        ("&", "and"),
        ("|", "or"),
        ("^", "xor"),
        ("<<", "shl"),
        (">>", "shr"),
    ];
    let text = op.to_token_stream().to_string();
    let find =
        |table: &[(&str, &'static str)], text: &str| table.iter().find(|(symbol, _)| *symbol == text).map(|row| row.1);
    let plain = find(&COMPARISONS, &text).or_else(|| find(&ARITHMETIC, &text)).map(|name| (name, false));
    plain.or_else(|| find(&ARITHMETIC, text.strip_suffix('=')?).map(|name| (name, true)))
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

pub fn into_block(prelude: Vec<Statement>, body: Node) -> Node {
    Node { span: body.span, kind: Kind::Block(prelude, Some(Box::new(body))) }
}

/// A nested list `(a, (b, ()))`, which has no limit on its length.
pub fn list(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}
