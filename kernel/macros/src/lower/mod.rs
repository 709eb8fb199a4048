//! Lowers Rust to the core tree: resolves names, collects captures, and refuses what a device cannot run.

mod calls;
mod expression;
mod hygiene;
mod operators;
mod places;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Lifetime, Pat, Result, Stmt};

use self::hygiene::Hygiene;
pub use self::places::ambiguous_writes;
use crate::desugar::{self, unwrapped};
use crate::tree::{Kind, Local, NO_ATTRIBUTES, Node, Reference, Statement, hidden};

#[derive(Clone)]
enum Binding {
    Variable(Local, Option<Reference>),
    /// The id of a work-item, or of a group, which is also the token that opens its own element.
    Id {
        item: Ident,
        is_group: bool,
    },
    /// One axis of an id pattern: `[r, c]` is a token again when written out whole.
    Axis {
        local: Local,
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
    /// Whether the kernel assigns to an element of it.
    pub assigned: bool,
    /// Whether a group kernel uses it outside its phases.
    pub group_scope: bool,
    /// The same spelling as other macros wrote it, where that is taken to mean this write accessor too.
    pub aliases: Vec<Expr>,
}

struct Label {
    written: Option<Lifetime>,
    unique: Lifetime,
    repeats: bool,
    has_break: bool,
    reference: Option<Reference>,
}

#[derive(Default)]
pub struct Lowering {
    /// `None` in a device function, which captures nothing.
    pub captures: Option<Vec<Capture>>,
    /// The spellings of the write accessors, if an earlier pass has found them.
    pub written: Vec<String>,
    pub fast_math: bool,
    pub group_scope: bool,
    /// The device function being lowered, which may not call itself.
    pub function: Option<String>,
    /// The methods called that are not built in.
    pub methods: Vec<Ident>,
    pub hygiene: Hygiene,
    names: Vec<(Ident, Binding)>,
    /// How many of the names were declared before the phase being lowered.
    group_names: usize,
    labels: Vec<Label>,
    label_count: usize,
    local_count: usize,
}

fn refuse<T>(at: impl ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(at, message))
}

impl Lowering {
    pub fn declare_variable(&mut self, name: &Ident, reference: Option<Reference>) -> Local {
        self.local_count += 1;
        self.names.push((name.clone(), Binding::Variable(self.local_count, reference)));
        self.local_count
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
                    if let Pat::Ident(syn::PatIdent { mutability: None, ident, .. }) = name
                        && let Some(Binding::Variable(local, _)) = self.binding(&syn::parse_quote!(#ident))
                    {
                        let item = item.clone();
                        let rank = axes.elems.len();
                        self.names.push((ident.clone(), Binding::Axis { local, item, is_group, axis, rank }));
                    }
                }
                Ok(statements)
            }
            _ => refuse(pattern, "name the id as `i`, or its axes as `[row, column]`, with no type and no `mut`"),
        }
    }

    fn binding(&mut self, expr: &Expr) -> Option<Binding> {
        self.position(expr).map(|position| self.names[position].1.clone())
    }

    fn position(&mut self, expr: &Expr) -> Option<usize> {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = unwrapped(expr) else { return None };
        let name = path.get_ident()?;
        self.names.iter().rposition(|(known, _)| self.hygiene.same_variable(known, name))
    }

    pub fn bind(&mut self, pattern: &Pat, ty: Option<Box<syn::Type>>, value: Option<Node>) -> Result<Vec<Statement>> {
        match (pattern, value) {
            (Pat::Type(typed), value) => self.bind(&typed.pat, Some(typed.ty.clone()), value),
            (Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, mutability, ident, .. }), value) => {
                let annotated = ty.as_deref().and_then(Reference::of_type);
                let local = self.declare_variable(ident, annotated.or_else(|| value.as_ref()?.reference()));
                Ok(vec![Statement::Let {
                    name: ident.clone(),
                    local: Some(local),
                    mutable: mutability.is_some(),
                    may_be_unused: false,
                    ty,
                    value,
                }])
            }
            (_, None) => refuse(pattern, "give this pattern a value, or declare its names one by one"),
            (_, Some(value)) => {
                let name = hidden("whole", pattern.span());
                let local = Some(self.declare_variable(&name, None));
                let value = Some(Node { span: value.span, kind: Kind::Operator("element", vec![value]) });
                let mut statements =
                    vec![Statement::Let { name: name.clone(), local, mutable: false, may_be_unused: true, ty, value }];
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
                    return refuse(attribute, NO_ATTRIBUTES);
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
            Stmt::Macro(call) if call.mac.path.is_ident(desugar::PATTERN_CHECK) => {
                let (value, code) =
                    call.mac.parse_body_with(|input: syn::parse::ParseStream| Ok((input.parse()?, input.parse()?)))?;
                Statement::PatternCheck { value, code }
            }
            Stmt::Macro(syn::StmtMacro { attrs, mac, .. }) => Statement::Run(
                self.expression(&Expr::Macro(syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() }))?,
            ),
            Stmt::Expr(expr, _) => Statement::Run(self.expression(expr)?),
        }])
    }

    pub fn block(&mut self, block: &syn::Block) -> Result<Node> {
        let outer = self.names.len();
        let mut statements = Vec::new();
        let mut tail = None;
        for (position, statement) in block.stmts.iter().enumerate() {
            match statement {
                Stmt::Expr(expr, None) if position + 1 == block.stmts.len() => tail = Some(self.expression(expr)?),
                _ => statements.extend(self.statement(statement)?),
            }
        }
        self.names.truncate(outer);
        Ok(Node { span: block.span(), kind: Kind::Block(statements, tail.map(Box::new)) })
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

pub fn into_block(prelude: Vec<Statement>, body: Node) -> Node {
    Node { span: body.span, kind: Kind::Block(prelude, Some(Box::new(body))) }
}

/// A nested list `(a, (b, ()))`, which has no limit on its length.
pub fn list(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}
