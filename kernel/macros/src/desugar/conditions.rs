//! `match`, `if let`, `let else`, and `let` with a pattern.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprIf, ExprMatch, Pat, Result, Type, UnOp};

use super::{patterns, unwrapped};
use crate::tree::{Fresh, NO_ATTRIBUTES, generated};

/// `name!({ .. })`: a block that must not reach its end.
pub const DIVERGING: &str = "__windrow_diverging";

/// What is matched, as a place that can be named again and again.
struct Scrutinee {
    setup: TokenStream,
    place: TokenStream,
}

impl Scrutinee {
    fn new<'a>(expr: &Expr, ty: Option<&Type>, arms: impl Iterator<Item = &'a Pat> + Clone, fresh: &Fresh) -> Self {
        let at = generated(expr.span());
        // The name before an `@` could hide the scrutinee's.
        let may_hide = arms.clone().flat_map(patterns::bindings).any(|name| name.subpat.is_some());
        let borrow = arms.filter_map(patterns::borrowing).max_by_key(|name| name.mutability.is_some());
        if is_simple_place(expr) && ty.is_none() && !may_hide {
            return Self { setup: quote!(), place: quote!((#expr)) };
        }
        let name = fresh.passing(at);
        let ty = ty.map(|ty| quote!(: #ty));
        match borrow.map(|name| name.mutability) {
            Some(mutability) if ty.is_none() => Self {
                setup: quote_spanned!(at=> let #name = &#mutability (#expr);),
                place: quote_spanned!(at=> (*#name)),
            },
            mutability => {
                let mutability = mutability.flatten();
                Self { setup: quote_spanned!(at=> let #mutability #name #ty = #expr;), place: name.into_token_stream() }
            }
        }
    }
}

fn is_simple_place(expr: &Expr) -> bool {
    match unwrapped(expr) {
        Expr::Path(path) => path.path.get_ident().is_some_and(|name| !crate::tree::is_capitalised(name)),
        Expr::Field(syn::ExprField { base, .. })
        | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: base, .. }) => is_simple_place(base),
        _ => false,
    }
}

fn statements(tokens: TokenStream) -> Result<Vec<syn::Stmt>> {
    Ok(syn::parse2::<syn::Block>(quote!({ #tokens }))?.stmts)
}

/// The statements of `let pattern: ty = value else otherwise;`.
pub fn destructure(
    pattern: &Pat,
    ty: Option<&Type>,
    value: &Expr,
    otherwise: Option<&Expr>,
    fresh: &Fresh,
) -> Result<Vec<syn::Stmt>> {
    let at = generated(pattern.span());
    // Apart, each value keeps what is known of it.
    if let (Pat::Tuple(parts), Expr::Tuple(values), None, None) = (pattern, unwrapped(value), ty, otherwise)
        && parts.elems.len() == values.elems.len()
        && !parts.elems.iter().any(|part| matches!(part, Pat::Rest(_)))
    {
        let names = Vec::from_iter(parts.elems.iter().map(|_| fresh.passing(at)));
        let parts = parts.elems.iter();
        let values = values.elems.iter();
        return statements(quote_spanned!(at=> #(let #names = #values;)* #(let #parts = #names;)*));
    }
    let Scrutinee { setup, place } = Scrutinee::new(value, ty, [pattern].into_iter(), fresh);
    let anything = Pat::Verbatim(quote_spanned!(at=> _));
    let check = match otherwise {
        Some(_) => patterns::check(&place, [(pattern, false), (&anything, false)].into_iter(), at),
        None => patterns::check_irrefutable(&place, pattern, at),
    };
    let test = patterns::test(pattern, &place, fresh)?.unwrap_or_else(|| quote!(true));
    let diverging = syn::Ident::new(DIVERGING, at);
    let guard = otherwise.map(|otherwise| quote_spanned!(at=> if !#test { #diverging!(#otherwise); }));
    let bindings = patterns::bind(pattern, &place, fresh)?;
    statements(quote!(#setup #check #guard #(#bindings)*))
}

pub fn match_expression(ExprMatch { expr, arms, match_token, .. }: &ExprMatch, fresh: &Fresh) -> Result<Expr> {
    let at = generated(match_token.span);
    let Scrutinee { setup, place } = Scrutinee::new(expr, None, arms.iter().map(|arm| &arm.pat), fresh);
    let mut chain = quote_spanned!(at=> { unreachable!() });
    for (position, arm) in arms.iter().enumerate().rev() {
        if let Some(attribute) = arm.attrs.first() {
            return Err(Error::new_spanned(attribute, NO_ATTRIBUTES));
        }
        let body = &arm.body;
        // A guard is tried for each way in which the pattern matches.
        let ways = if arm.guard.is_some() { patterns::alternatives(&arm.pat) } else { vec![arm.pat.clone()] };
        for pattern in ways.iter().rev() {
            let condition = patterns::test(pattern, &place, fresh)?.unwrap_or_else(|| quote!(true));
            let bindings = patterns::bind(pattern, &place, fresh)?;
            let allowed = quote!(#(#[allow(unused)] #bindings)*);
            chain = match &arm.guard {
                Some((_, guard)) => {
                    quote_spanned!(at=> { if #condition && { #allowed (#guard) } { #allowed (#body) } else #chain })
                }
                None if position + 1 == arms.len() => quote_spanned!(at=> { #(#bindings)* (#body) }),
                None => quote_spanned!(at=> { if #condition { #(#bindings)* (#body) } else #chain }),
            };
        }
    }
    let check = patterns::check(&place, arms.iter().map(|arm| (&arm.pat, arm.guard.is_some())), at);
    syn::parse2(quote_spanned!(at=> { #setup #check #chain }))
}

/// The operands of a chain of `&&`.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(syn::ExprBinary { left, op: BinOp::And(_), right, .. }) => {
            [conjuncts(left), conjuncts(right)].concat()
        }
        _ => vec![condition],
    }
}

pub fn has_let(condition: &Expr) -> bool {
    conjuncts(condition).into_iter().any(|part| matches!(part, Expr::Let(_)))
}

/// An `if` whose condition [`has_let`].
pub fn if_let(ExprIf { if_token, cond, then_branch, else_branch, .. }: &ExprIf, fresh: &Fresh) -> Result<Expr> {
    let at = generated(if_token.span);
    let branch = |condition: &Expr, then: TokenStream, otherwise: TokenStream| match condition {
        Expr::Let(syn::ExprLet { pat, expr, .. }) => {
            quote_spanned!(at=> match (#expr) { #pat => #then, _ => #otherwise })
        }
        _ => quote_spanned!(at=> if (#condition) #then else #otherwise),
    };
    let conditions = conjuncts(cond);
    let nested = |innermost: TokenStream| {
        let wrap = |inner, condition: &&Expr| {
            let outer = branch(condition, inner, quote!({}));
            quote!({ #outer })
        };
        conditions.iter().rev().fold(innermost, wrap)
    };
    syn::parse2(match (else_branch, &conditions[..]) {
        (None, _) => nested(then_branch.to_token_stream()),
        (Some((_, otherwise)), [only]) => branch(only, then_branch.to_token_stream(), quote!({ #otherwise })),
        (Some((_, otherwise)), _) => {
            let done = fresh.label(at);
            let nested = nested(quote_spanned!(at=> { break #done (#then_branch); }));
            quote_spanned!(at=> #done: { #nested; (#otherwise) })
        }
    })
}
