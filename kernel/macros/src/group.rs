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
    let [scan, distance, item, other, start] =
        ["scan", "distance", "member", "other", "start"].map(|name| hidden(name, at));
    let k = quote_spanned!(at=> #item.local_linear());
    // A phase starts with its exchange. Where the position wraps the value is not used, so the item's own will do.
    let exchange =
        |position, is_near| quote_spanned!(at=> let #other = #scan[__windrow_linear((#position).min(#k), #is_near)];);

    // Sklansky's scan gives each prefix in the deterministic tree order.
    let block_end = exchange(quote_spanned!(at=> (#k & !(#distance - 1)) - 1), quote_spanned!(at=> #distance < 32));
    let joined = combine(quote_spanned!(at=> #other), quote_spanned!(at=> #scan[#item]));
    let result = match first {
        Some(_) => {
            let previous = exchange(quote_spanned!(at=> #k - 1), quote_spanned!(at=> #group.local_len() <= 32));
            let shifted = combine(quote_spanned!(at=> #start), quote_spanned!(at=> #other));
            quote_spanned!(at=> #group.each(|#item| { #previous if #k == 0 { #start } else #shifted }))
        }
        None if name == "reduce" => {
            quote_spanned!(at=> #scan[__windrow_linear(#group.local_len() - 1, #group.local_len() <= 32)])
        }
        None => quote_spanned!(at=> #scan),
    };
    let first = first.map(|first| quote_spanned!(at=> let #start = #first;));
    Some(syn::parse2(quote_spanned!(at=> {
        #first
        let mut #scan = #group.each(|#item| #local[#item]);
        let mut #distance = 1_usize;
        while #distance < #group.local_len() {
            #scan = #group.each(|#item| {
                #block_end
                if #k & #distance == 0 { #scan[#item] } else #joined
            });
            #distance *= 2;
        }
        #result
    })))
}
