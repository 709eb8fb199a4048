//! Rewrites loops, iterators, patterns and macros into simpler Rust, which is then lowered in turn.
//!
//! What Rust has no words for is written as a call of a function or a macro whose name starts with `__windrow_`.

pub mod chain;
pub mod conditions;
pub mod consumers;
pub mod format;
mod indexed;
pub mod loops;
pub mod macros;
pub mod patterns;
pub mod pipeline;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprRange, RangeLimits, Result};

use crate::tree::{Fresh, generated, private};

pub fn unwrapped(mut expr: &Expr) -> &Expr {
    while let Expr::Paren(syn::ExprParen { expr: inner, .. }) | Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr {
        expr = inner;
    }
    expr
}

/// `(a, b) = value`, as one assignment per part.
pub fn assign_parts(left: &Expr, right: &Expr, fresh: &Fresh) -> Option<Result<Expr>> {
    let (places, is_tuple) = match unwrapped(left) {
        Expr::Tuple(tuple) => (&tuple.elems, true),
        Expr::Array(array) => (&array.elems, false),
        Expr::Infer(_) => return Some(syn::parse2(quote!({ #right; }))),
        _ => return None,
    };
    let names = Vec::from_iter(places.iter().map(|_| fresh.name("part", right.span())));
    let pattern = if is_tuple { quote!((#(#names,)*)) } else { quote!([#(#names),*]) };
    let places = places.iter();
    Some(syn::parse2(quote!({ let #pattern = #right; #(#places = #names;)* })))
}

/// A range as an index.
pub fn span(range: &ExprRange) -> Result<Expr> {
    let at = generated(range.span());
    let private = private(at);
    let start = range.start.as_ref().map_or_else(|| quote_spanned!(at=> 0), |start| quote!(#start));
    syn::parse2(match (&range.end, range.limits) {
        (None, _) => quote_spanned!(at=> #private::steps::SpanFrom { start: #start }),
        (Some(end), RangeLimits::HalfOpen(_)) => {
            quote_spanned!(at=> #private::steps::Span { start: #start, end: #end })
        }
        (Some(end), _) => {
            quote_spanned!(at=> #private::steps::Span { start: #start, end: <usize>::saturating_add(#end, 1) })
        }
    })
}

/// The value inside an `Option` or a `Result`. If there is none, `otherwise` gets the failure, and must not end.
fn or_else(outcome: &Expr, fresh: &Fresh, otherwise: impl FnOnce(&syn::Ident) -> TokenStream) -> Result<Expr> {
    let at = generated(outcome.span());
    let private = private(at);
    let value = fresh.passing(at);
    let failure = fresh.passing(at);
    let otherwise = otherwise(&failure);
    syn::parse2(quote_spanned!(at=> match #private::library::Outcome::split(#outcome) {
        ::core::result::Result::Ok(#value) => #value,
        ::core::result::Result::Err(#failure) => #otherwise,
    }))
}

/// `outcome?`.
pub fn question_mark(tried: &syn::ExprTry, fresh: &Fresh) -> Result<Expr> {
    let at = generated(tried.question_token.span);
    let private = private(at);
    let give_up = |failure: &_| quote_spanned!(at=> return #private::library::FromFailure::from_failure(#failure));
    or_else(&tried.expr, fresh, give_up)
}

/// `outcome.expect(message)`.
pub fn expect(outcome: &Expr, message: &syn::LitStr, fresh: &Fresh) -> Result<Expr> {
    let template = syn::LitStr::new(&message.value().replace('{', "{{").replace('}', "}}"), message.span());
    or_else(outcome, fresh, |_| quote_spanned!(generated(message.span())=> panic!(#template)))
}
