//! `while`, and `for` over a range that is written in place.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprForLoop, ExprWhile, RangeLimits, Result};

use super::conditions::has_let;
use super::unwrapped;
use crate::tree::{Turns, generated, hidden, is_named, private, spelling};

/// Wraps the end of a range whose turns are few.
pub const FEW: &str = "__windrow_few";
/// The variable of a loop with `.rev()`, `.step_by(..)` or `..=`, which only `advance` borrows.
pub const STEPS: &str = "steps";

pub fn while_loop(ExprWhile { label, cond, body, while_token, .. }: &ExprWhile) -> Result<Expr> {
    let at = generated(while_token.span);
    syn::parse2(if has_let(cond) {
        quote_spanned!(at=> #label loop { if #cond { #body; } else { break; } })
    } else {
        quote_spanned!(at=> #label loop { if !(#cond) { break; } #body; })
    })
}

/// `None` unless the source is a range with both ends, and at most `.rev()` and `.step_by(..)`.
pub fn over_range(ExprForLoop { label, pat, expr, body, .. }: &ExprForLoop) -> Option<Result<Expr>> {
    let at = generated(expr.span());
    let [next, end, steps] = ["next", "end", STEPS].map(|name| hidden(name, at));
    let private = private(at);
    let mut adapters: Vec<TokenStream> = Vec::new();
    let mut source = unwrapped(expr);
    while let Expr::MethodCall(call) = source {
        let arguments = &call.args;
        adapters.push(match (spelling(&call.method).as_str(), arguments.len()) {
            ("rev", 0) => quote_spanned!(at=> #steps = #private::steps::rev(#steps);),
            ("step_by", 1) => quote_spanned!(at=> #steps = #private::steps::step_by(#steps, #arguments);),
            _ => return None,
        });
        source = unwrapped(&call.receiver);
    }
    adapters.reverse();
    let Expr::Range(syn::ExprRange { start: Some(start), end: Some(stop), limits, .. }) = source else { return None };
    let inclusive = matches!(limits, RangeLimits::Closed(_));
    Some(syn::parse2(if adapters.is_empty() && !inclusive {
        quote_spanned!(at=> {
            let mut #next = #start;
            let #end = #stop;
            #label while #next < #end { let #pat = #next; #next += 1; #body; }
        })
    } else {
        quote_spanned!(at=> {
            let #next = #start;
            let #end = #stop;
            let mut #steps = #private::steps::range(#next, #end, #inclusive);
            #(#adapters)*
            #label while #steps.more {
                let #pat = __windrow_within(#private::steps::advance(&mut #steps, #next), #next, #end, #inclusive);
                #body;
            }
        })
    }))
}

/// Whether a range is so short that the compiler will unroll a loop over it.
pub fn is_short(start: &Expr, end: &Expr) -> bool {
    const MOST: i128 = 16;
    fn literal(expr: &Expr) -> Option<i128> {
        match unwrapped(expr) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(value), .. }) => value.base10_parse().ok(),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => literal(expr)?.checked_neg(),
            _ => None,
        }
    }
    let is_marked = matches!(end, Expr::Call(call) if matches!(&*call.func, Expr::Path(f) if is_named(&f.path, FEW)));
    is_marked || literal(start).zip(literal(end)).is_some_and(|(start, end)| end.saturating_sub(start) <= MOST)
}

/// What a source that [`over_range`] takes says about the loop's turns.
pub fn turns_of(source: &Expr) -> Turns {
    match unwrapped(source) {
        Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) => {
            Turns { are_counted: matches!(limits, RangeLimits::HalfOpen(_)), are_few: is_short(start, end) }
        }
        Expr::MethodCall(adapter) => Turns { are_counted: false, ..turns_of(&adapter.receiver) },
        _ => Turns::default(),
    }
}
