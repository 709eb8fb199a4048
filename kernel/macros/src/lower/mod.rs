//! Lowers Rust to the core tree: resolves names, collects captures, and refuses what a device cannot run.

mod calls;
mod closures;
mod expression;
mod groups;
mod hygiene;
mod iterators;
mod operators;
mod places;

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Lifetime, Pat, Result, Stmt};

use self::hygiene::Hygiene;
pub use self::places::ambiguous_writes;
use crate::desugar::chain::Chain;
use crate::desugar::{conditions, unwrapped};
use crate::tree::{Fresh, Kind, Local, NO_ATTRIBUTES, Node, Origin, Reference, Statement, Variable, spelling};

#[derive(Clone)]
enum Binding {
    /// It has the name under which it is printed.
    Variable {
        variable: Variable,
        is_mutable: bool,
    },
    /// The id of a work-item, or of a group, which is also the token that opens its own element.
    Id {
        item: Ident,
        is_group: bool,
    },
    /// One axis of an id pattern: `[r, c]` is a token again when written out whole.
    Axis {
        variable: Variable,
        item: Ident,
        is_group: bool,
        axis: usize,
        rank: usize,
    },
    Reducer,
    Closure(Rc<Closure>),
    /// A parameter that is a closure.
    Callback(Ident),
    /// Its operands are frozen.
    Iterator(Rc<Chain>),
}

struct Closure {
    syntax: syn::ExprClosure,
    /// The names that it sees.
    scope: Vec<(Ident, Binding)>,
    is_of_group: bool,
    /// For each parameter and then the result: the token that gives it one type in all calls, unless it has a written one.
    ties: Vec<Option<Ident>>,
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
    /// The positions of the labels that its `break` and its `continue` really go to.
    stands_for: Option<(usize, usize)>,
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
    pub fresh: Fresh,
    /// The function's generic parameters that are constants.
    pub generic_parameters: Vec<Ident>,
    names: Vec<(Ident, Binding)>,
    /// How many of the names were declared before the phase being lowered.
    group_names: usize,
    labels: Vec<Label>,
    /// The position of the label that `return` leaves, in a closure.
    exit: Option<usize>,
    /// Whether this is the body of a closure, which lands among the names of its caller.
    is_inlining: bool,
    /// The variables that `move` closures copy. Their `mut` may be there for the copy alone.
    moved: Vec<Local>,
    /// The variables that hold what `split_at_mut` gave, over which a `for` gets mutable references.
    halves: Vec<Origin>,
    atomic_tiles: Vec<Origin>,
}

fn refuse<T>(at: impl ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(at, message))
}

impl Lowering {
    /// Declares a function's parameter that is a value.
    pub fn declare_parameter(&mut self, name: &Ident, is_mutable: bool, ty: &syn::Type) {
        let reference = Reference::of_type(ty);
        self.declare_variable(name, is_mutable, reference, reference.is_some());
    }

    pub fn declare_callback(&mut self, name: &Ident) {
        self.names.push((name.clone(), Binding::Callback(name.clone())));
    }

    /// Gives the variable and the name under which it is printed. That must hide none that an inlined closure may use.
    fn declare_variable(
        &mut self,
        name: &Ident,
        is_mutable: bool,
        reference: Option<Reference>,
        may_be_reference: bool,
    ) -> (Local, Ident) {
        let text = spelling(name);
        let has_closures = || self.names.iter().any(|(_, binding)| matches!(binding, Binding::Closure(_)));
        let hides = || self.names.iter().any(|(known, _)| spelling(known) == text);
        let is_renamed = !text.starts_with("__") && (self.is_inlining || (has_closures() && hides()));
        let printed = if is_renamed { self.fresh.name(&text, name.span()) } else { name.clone() };
        let local = self.fresh.number();
        let variable = Variable { name: printed.clone(), reference, may_be_reference, origin: Origin::Local(local) };
        self.names.push((name.clone(), Binding::Variable { variable, is_mutable }));
        (local, printed)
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
                        && let Some(Binding::Variable { variable, .. }) = self.binding(&syn::parse_quote!(#ident))
                    {
                        let item = item.clone();
                        let rank = axes.elems.len();
                        self.names.push((ident.clone(), Binding::Axis { variable, item, is_group, axis, rank }));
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
                let reference = ty.as_deref().map_or_else(|| value.as_ref()?.reference(), Reference::of_type);
                let may_be_reference = match &ty {
                    // A path with arguments may be an alias.
                    Some(ty) => reference.is_some() || ty.to_token_stream().to_string().contains('&'),
                    None => value.as_ref().is_none_or(Node::may_be_reference),
                };
                let mutable = mutability.is_some();
                let (local, name) = self.declare_variable(ident, mutable, reference, may_be_reference);
                Ok(vec![Statement::Let { name, local: Some(local), mutable, may_be_unused: false, ty, value }])
            }
            (_, None) => refuse(pattern, "give this pattern a value, or declare its names one by one"),
            (_, value) => {
                let whole = self.fresh.passing(pattern.span());
                let borrow = crate::desugar::patterns::borrowing(pattern);
                let mutability = borrow.and_then(|name| name.mutability);
                let mut statements = self.bind(&syn::parse_quote!(#mutability #whole), ty, value)?;
                let parts = conditions::destructure(pattern, None, &syn::parse_quote!(#whole), None, &self.fresh)?;
                statements.extend(self.statements(&parts)?);
                Ok(statements)
            }
        }
    }

    fn local(&mut self, local: &syn::Local) -> Result<Vec<Statement>> {
        let Some(syn::LocalInit { expr, diverge, .. }) = &local.init else { return self.bind(&local.pat, None, None) };
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        let (Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, mutability, ident, .. }), None) =
            (pattern, diverge)
        else {
            let otherwise = diverge.as_ref().map(|(_, otherwise)| &**otherwise);
            let statements = self.statements(&conditions::destructure(pattern, ty, expr, otherwise, &self.fresh)?)?;
            if matches!(unwrapped(expr), Expr::MethodCall(call) if call.method == "split_at_mut") {
                self.halves.extend(statements.iter().filter_map(Statement::declared).map(Origin::Local));
            }
            return Ok(statements);
        };
        if let Expr::Closure(closure) = unwrapped(expr) {
            return self.declare_closure(ident, closure);
        }
        if let Some(tile) = self.declare_tile(&local.pat, expr) {
            return tile;
        }
        match (self.certain_iterator(expr), mutability) {
            (Some(_), Some(mutability)) => {
                refuse(mutability, "a kernel's iterator cannot be advanced bit by bit: consume it once, and drop `mut`")
            }
            (Some(chain), None) => self.declare_iterator(ident, chain),
            (None, _) => {
                let value = self.operand(expr)?;
                self.bind(&local.pat, None, Some(value))
            }
        }
    }

    fn statement(&mut self, statement: &Stmt) -> Result<Vec<Statement>> {
        Ok(vec![match statement {
            Stmt::Local(local) => {
                if let Some(attribute) = local.attrs.iter().find(|a| !a.path().is_ident("allow")) {
                    return refuse(attribute, NO_ATTRIBUTES);
                }
                let mut statements = self.local(local)?;
                if !local.attrs.is_empty() {
                    statements.iter_mut().for_each(allow_unused);
                }
                return Ok(statements);
            }
            Stmt::Item(item @ (syn::Item::Const(_) | syn::Item::Use(_))) => Statement::Item(item.to_token_stream()),
            Stmt::Item(item) => return refuse(item, "define this item outside the kernel"),
            Stmt::Macro(syn::StmtMacro { attrs, mac, .. }) => Statement::Run(
                self.expression(&Expr::Macro(syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() }))?,
            ),
            Stmt::Expr(Expr::Verbatim(nothing), _) if nothing.is_empty() => return Ok(Vec::new()),
            Stmt::Expr(expr, _) => Statement::Run(self.expression(expr)?),
        }])
    }

    fn statements(&mut self, written: &[Stmt]) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        for statement in written {
            statements.extend(self.statement(statement)?);
        }
        Ok(statements)
    }

    pub fn block(&mut self, block: &syn::Block) -> Result<Node> {
        let outer = self.names.len();
        let (mut statements, tail) = match &block.stmts[..] {
            [before @ .., Stmt::Expr(tail, None)] => (self.statements(before)?, Some(self.expression(tail)?)),
            [before @ .., Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token: None })] => {
                let tail = Expr::Macro(syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() });
                (self.statements(before)?, Some(self.expression(&tail)?))
            }
            all => (self.statements(all)?, None),
        };
        self.names.truncate(outer);
        let is_moved =
            |statement: &&mut Statement| statement.declared().is_some_and(|local| self.moved.contains(&local));
        statements.iter_mut().filter(is_moved).for_each(allow_unused);
        let mut node = Node { span: block.span(), kind: Kind::Block(statements, tail.map(Box::new)) };
        drop_unused_tokens(&mut node);
        Ok(node)
    }
}

/// A closure that is never called leaves nothing from which rustc could infer the types of its tokens.
fn drop_unused_tokens(block: &mut Node) {
    let is_token =
        |statement: &Statement| statement.node().is_some_and(|value| matches!(value.kind, Kind::Operator("token", _)));
    if !matches!(&block.kind, Kind::Block(statements, _) if statements.iter().any(is_token)) {
        return;
    }
    let used = Vec::from_iter(block.all().into_iter().filter_map(Node::as_local));
    if let Kind::Block(statements, _) = &mut block.kind {
        statements.retain(|statement| {
            !is_token(statement) || statement.declared().is_some_and(|token| used.contains(&token))
        });
    }
}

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
