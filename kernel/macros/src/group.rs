//! Group algorithms, written once as phases, so that every device combines in the same order.

use quote::quote_spanned;
use syn::{Error, Expr, ExprMethodCall, Result};

use crate::desugar::unwrapped;
use crate::tree::{generated, hidden, spelling};

/// Expands `g.reduce(..)` and its kin, or gives `None` for another method.
pub fn algorithm(call: &ExprMethodCall) -> Option<Result<Expr>> {
    let name = spelling(&call.method);
    let usage = match name.as_str() {
        "broadcast" => "g.broadcast(&local, local_id)",
        "reduce" => "g.reduce(&local, |a, b| ..)",
        "inclusive_scan" => "g.inclusive_scan(&local, |a, b| ..)",
        "exclusive_scan" => "g.exclusive_scan(&local, first, |a, b| ..)",
        _ => return None,
    };
    Some(expand(call, &name).unwrap_or_else(|| Err(Error::new_spanned(call, format!("write `{usage}`")))))
}

fn expand(call: &ExprMethodCall, name: &str) -> Option<Result<Expr>> {
    let at = generated(call.method.span());
    let group = &call.receiver;
    let arguments: Vec<_> = call.args.iter().map(unwrapped).collect();
    let (Expr::Reference(syn::ExprReference { expr: local, .. }), rest) = arguments.split_first()? else { return None };
    let Expr::Path(local) = unwrapped(local) else { return None };
    let (first, operator) = match (name, rest) {
        ("broadcast", [id]) => return Some(syn::parse2(quote_spanned!(at=> { #local[#id] }))),
        ("reduce" | "inclusive_scan", [Expr::Closure(operator)]) => (None, operator),
        ("exclusive_scan", [first, Expr::Closure(operator)]) => (Some(first), operator),
        _ => return None,
    };
    let [left, right] = Vec::from_iter(&operator.inputs)[..] else { return None };
    let body = &operator.body;
    let combine = |a, b| quote_spanned!(at=> { let #left = #a; let #right = #b; #body });
    let [scan, distance, item, k, start] = ["scan", "distance", "member", "k", "start"].map(|name| hidden(name, at));
    let flat = |k| quote_spanned!(at=> #scan[__windrow_linear(#k)]);

    // Sklansky's scan gives each prefix in the deterministic tree order.
    let joined = combine(flat(quote_spanned!(at=> (#k & !(#distance - 1)) - 1)), quote_spanned!(at=> #scan[#item]));
    let result = match first {
        Some(_) => {
            let shifted = combine(quote_spanned!(at=> #start), flat(quote_spanned!(at=> #k - 1)));
            quote_spanned!(at=> #group.each(|#item| { let #k = #item.local_linear(); if #k == 0 { #start } else #shifted }))
        }
        None if name == "reduce" => flat(quote_spanned!(at=> #group.local_len() - 1)),
        None => quote_spanned!(at=> #scan),
    };
    let first = first.map(|first| quote_spanned!(at=> let #start = #first;));
    Some(syn::parse2(quote_spanned!(at=> {
        #first
        let mut #scan = #group.each(|#item| #local[#item]);
        let mut #distance = 1_usize;
        while #distance < #group.local_len() {
            #scan = #group.each(|#item| {
                let #k = #item.local_linear();
                if #k & #distance == 0 { #scan[#item] } else #joined
            });
            #distance *= 2;
        }
        #result
    })))
}
