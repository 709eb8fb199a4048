//! An iterator as it is written: a source, and the adapters after it.
//!
//! The macro knows no types, so an iterator is known by its source: a range, or a method such as `.iter()`. It never
//! becomes a value. `pipeline` turns it into loops at the place where it is consumed.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, ExprRange, Ident};

use super::unwrapped;
use crate::tree::{Fresh, generated, is_unique, spelling};

#[derive(Clone)]
pub struct Chain {
    pub source: Source,
    pub adapters: Vec<Adapter>,
    pub at: Span,
}

#[derive(Clone)]
pub enum Source {
    Range(ExprRange),
    Slice(Slice),
    /// Something whose type says whether it gives copies or references.
    Values {
        whole: Expr,
        is_short: bool,
    },
}

#[derive(Clone)]
pub struct Slice {
    pub base: Expr,
    pub is_mutable: bool,
    /// Whether it is likely a small array.
    pub is_short: bool,
    /// How it is cut into smaller slices, and their size.
    pub cut: Option<(Cut, Expr)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Windows,
    Chunks,
    ExactChunks,
}

#[derive(Clone)]
pub struct Adapter {
    pub name: Ident,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub enum Argument {
    Value(Expr),
    /// Something to call with so many arguments.
    Function(Expr, usize),
    Chain(Box<Chain>),
}

/// What an argument must be.
#[derive(Clone, Copy)]
pub enum Role {
    Value,
    Function(usize),
    Iterable,
}

/// What the lowering knows of the names in a chain.
pub trait Scope {
    /// The iterator that a name was given.
    fn iterator(&mut self, name: &Expr) -> Option<Chain>;
    /// Whether this is a variable of the kernel's own, and not known to be a reference.
    fn is_own_value(&mut self, name: &Expr) -> bool;
    /// Whether this is a variable that is known to be a reference: a mutable one, or else a shared one.
    fn reference(&mut self, name: &Expr) -> Option<bool>;
}

fn roles_of(adapter: &str) -> Option<&'static [Role]> {
    Some(match adapter {
        "rev" | "enumerate" | "copied" | "cloned" | "flatten" | "clone" | "into_iter" => &[],
        "skip" | "take" | "step_by" => &[Role::Value],
        "zip" | "chain" => &[Role::Iterable],
        "map" | "filter" | "filter_map" | "flat_map" | "inspect" | "take_while" | "skip_while" | "map_while" => {
            &[Role::Function(1)]
        }
        "scan" => &[Role::Value, Role::Function(2)],
        _ => return None,
    })
}

/// `None` if the call has another number of arguments.
pub fn arguments(call: &ExprMethodCall, roles: &[Role], scope: &mut dyn Scope) -> Option<Vec<Argument>> {
    let argument = |(written, role): (&Expr, &Role)| match role {
        Role::Value => Argument::Value(written.clone()),
        Role::Function(arity) => Argument::Function(written.clone(), *arity),
        Role::Iterable => Argument::Chain(Box::new(Chain::over(written, scope))),
    };
    (call.args.len() == roles.len()).then(|| call.args.iter().zip(roles).map(argument).collect())
}

fn is_short(base: &Expr, scope: &mut dyn Scope) -> bool {
    match unwrapped(base) {
        Expr::Index(index) => !matches!(unwrapped(&index.index), Expr::Range(_)),
        Expr::Field(field) => is_short(&field.base, scope),
        Expr::Path(path) if path.path.get_ident().is_some_and(|name| !crate::tree::is_capitalised(name)) => {
            scope.is_own_value(base)
        }
        _ => true,
    }
}

impl Chain {
    /// `None` if the expression does not look like an iterator.
    pub fn parse(expr: &Expr, scope: &mut dyn Scope) -> Option<Self> {
        let at = generated(expr.span());
        let call = match unwrapped(expr) {
            Expr::Range(range) => return Some(Self { source: Source::Range(range.clone()), adapters: Vec::new(), at }),
            Expr::MethodCall(call) => call,
            other => return scope.iterator(other),
        };
        let name = spelling(&call.method);
        if let Some(roles) = roles_of(&name) {
            let mut chain = match Self::parse(&call.receiver, scope) {
                None if name == "into_iter" => Self::over(&call.receiver, scope),
                found => found?,
            };
            chain.adapters.push(Adapter { name: call.method.clone(), arguments: arguments(call, roles, scope)? });
            return Some(chain);
        }
        let cut = match (name.trim_end_matches("_mut"), Vec::from_iter(&call.args).as_slice()) {
            ("iter", []) => None,
            ("windows", [size]) => Some((Cut::Windows, (*size).clone())),
            ("chunks", [size]) => Some((Cut::Chunks, (*size).clone())),
            ("chunks_exact", [size]) => Some((Cut::ExactChunks, (*size).clone())),
            _ => return None,
        };
        let base = (*call.receiver).clone();
        let slice = Slice { is_short: is_short(&base, scope), base, is_mutable: name.ends_with("_mut"), cut };
        Some(Self { source: Source::Slice(slice), adapters: Vec::new(), at })
    }

    /// The iterator that a `for` over this expression has.
    pub fn over(expr: &Expr, scope: &mut dyn Scope) -> Self {
        Self::parse(expr, scope).unwrap_or_else(|| {
            let slice =
                |base: &Expr, is_mutable, is_short| Slice { base: base.clone(), is_mutable, is_short, cut: None };
            let source = match (unwrapped(expr), scope.reference(expr)) {
                (Expr::Reference(borrow), _) => {
                    Source::Slice(slice(&borrow.expr, borrow.mutability.is_some(), is_short(&borrow.expr, scope)))
                }
                (_, Some(true)) => Source::Slice(slice(expr, true, false)),
                (_, reference) => Source::Values { whole: expr.clone(), is_short: reference.is_none() },
            };
            Self { source, adapters: Vec::new(), at: generated(expr.span()) }
        })
    }

    /// Whether it could as well be a call of a user's own method, such as `iter`.
    pub fn is_ambiguous(&self) -> bool {
        match (&self.source, &self.adapters[..]) {
            (Source::Slice(slice), []) => !is_frozen(&slice.base),
            (Source::Values { .. }, [only]) => only.name == "into_iter",
            _ => false,
        }
    }

    /// Evaluates its operands, in order, and leaves only literals and names that nothing can hide.
    pub fn freeze(&mut self, setup: &mut TokenStream, fresh: &Fresh) {
        match &mut self.source {
            Source::Range(range) => {
                range.start.iter_mut().chain(&mut range.end).for_each(|end| freeze_value(end, setup, fresh));
            }
            Source::Slice(Slice { base, is_mutable, cut, .. }) => {
                if !is_frozen(base) {
                    let mutability = is_mutable.then(|| quote!(mut));
                    store(base, quote_spanned!(self.at=> &#mutability (#base)[..]), setup, fresh);
                }
                cut.iter_mut().for_each(|(_, size)| freeze_value(size, setup, fresh));
            }
            Source::Values { whole, .. } => freeze_value(whole, setup, fresh),
        }
        let arguments = self.adapters.iter_mut().flat_map(|adapter| &mut adapter.arguments);
        arguments.for_each(|argument| argument.freeze(setup, fresh));
    }
}

fn is_frozen(operand: &Expr) -> bool {
    match unwrapped(operand) {
        Expr::Path(path) => path.path.get_ident().is_some_and(is_unique),
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => matches!(**expr, Expr::Lit(_)),
        other => matches!(other, Expr::Lit(_)),
    }
}

fn store(operand: &mut Expr, value: TokenStream, setup: &mut TokenStream, fresh: &Fresh) {
    let name = fresh.name("operand", operand.span());
    setup.extend(quote_spanned!(name.span()=> let #name = #value;));
    *operand = syn::parse_quote!(#name);
}

fn freeze_value(operand: &mut Expr, setup: &mut TokenStream, fresh: &Fresh) {
    if !is_frozen(operand) {
        store(operand, operand.to_token_stream(), setup, fresh);
    }
}

/// A closure that calls a function, or the closure itself.
pub fn as_closure(function: &Expr, arity: usize, fresh: &Fresh) -> TokenStream {
    match unwrapped(function) {
        Expr::Closure(closure) => closure.to_token_stream(),
        Expr::Reference(borrow) => as_closure(&borrow.expr, arity, fresh),
        named => {
            let names = Vec::from_iter((0..arity).map(|_| fresh.passing(named.span())));
            quote_spanned!(generated(named.span())=> |#(#names),*| #named(#(#names),*))
        }
    }
}

impl Argument {
    pub fn freeze(&mut self, setup: &mut TokenStream, fresh: &Fresh) {
        match self {
            Self::Value(value) => freeze_value(value, setup, fresh),
            Self::Function(function, _) if is_frozen(function) => {}
            Self::Function(function, arity) => store(function, as_closure(function, *arity, fresh), setup, fresh),
            Self::Chain(chain) => chain.freeze(setup, fresh),
        }
    }
}

impl ToTokens for Argument {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Value(expr) | Self::Function(expr, _) => expr.to_tokens(tokens),
            Self::Chain(_) => unreachable!("a chain is never a value"),
        }
    }
}
