//! Group algorithms, written once as phases, so that every device combines in the same order.
//!
//! An exchange is *near* if it stays within one sub-group of 32, which a GPU does without memory or a barrier.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::{Error, Expr, ExprClosure, ExprMethodCall, ExprPath, Ident, Result};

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

/// Expands a method of `group.sub_groups()`.
pub fn sub_group_algorithm(group: &Expr, call: &ExprMethodCall) -> Result<Expr> {
    let usage = "a sub-group has `reduce` and `inclusive_scan(&local, |a, b| ..)`, `shuffle(&local, |i| lane)`, \
        and `ballot`, `any` and `all(|i| ..)`";
    expand_in_sub_groups(group, call).map_or_else(|| Err(Error::new_spanned(call, usage)), syn::parse2)
}

/// The name in `&name`.
fn borrowed(argument: &Expr) -> Option<&ExprPath> {
    let Expr::Reference(borrow) = unwrapped(argument) else { return None };
    if let Expr::Path(local) = unwrapped(&borrow.expr) { Some(local) } else { None }
}

/// The pieces that the algorithms are made of. They all work on the local memory `values`.
struct Writer<'a> {
    group: &'a Expr,
    at: Span,
    values: Ident,
    item: Ident,
    /// What the running phase has fetched from another item.
    other: Ident,
    /// The item's row-major position in the group.
    k: TokenStream,
}

impl<'a> Writer<'a> {
    fn new(group: &'a Expr, call: &ExprMethodCall) -> Self {
        let at = generated(call.method.span());
        let [values, item, other] = ["scan", "member", "other"].map(|name| hidden(name, at));
        Self { group, at, k: quote_spanned!(at=> #item.local_linear()), values, item, other }
    }

    fn copy(&self, local: &ExprPath) -> TokenStream {
        let Self { group, item, .. } = self;
        quote_spanned!(self.at=> #group.each(|#item| #local[#item]))
    }

    /// A phase that starts by fetching `other` from a position, which must exist.
    fn exchange(&self, position: TokenStream, is_near: TokenStream, then: TokenStream) -> TokenStream {
        let Self { group, values, item, other, .. } = self;
        quote_spanned!(self.at=> #group.each(|#item| { let #other = #values[__windrow_linear(#position, #is_near)]; #then }))
    }

    fn combine(&self, operator: &ExprClosure, a: impl ToTokens, b: impl ToTokens) -> Option<TokenStream> {
        let [left, right] = Vec::from_iter(&operator.inputs)[..] else { return None };
        let body = &operator.body;
        Some(quote_spanned!(self.at=> { let #left = #a; let #right = #b; #body }))
    }

    /// Declares `values` as the scan of each run of `width` items. Sklansky's gives the deterministic tree order.
    fn scan(&self, local: TokenStream, operator: &ExprClosure, width: TokenStream) -> Option<TokenStream> {
        let Self { at, values, item, other, k, .. } = self;
        let distance = hidden("distance", *at);
        let joined = self.combine(operator, other, quote_spanned!(*at=> #values[#item]))?;
        let step = self.exchange(
            // Where the position wraps the value is not used, so the item's own will do.
            quote_spanned!(*at=> ((#k & !(#distance - 1)) - 1).min(#k)),
            quote_spanned!(*at=> #distance < 32),
            quote_spanned!(*at=> if #k & #distance == 0 { #values[#item] } else #joined),
        );
        Some(quote_spanned!(*at=>
            let mut #values = #local;
            let mut #distance = 1_usize;
            while #distance < #width {
                #values = #step;
                #distance *= 2;
            }
        ))
    }

    /// Gives each item the total of its sub-group, made into its result by `finish`.
    fn sub_group_total(&self, local: TokenStream, operator: &ExprClosure, finish: TokenStream) -> Option<TokenStream> {
        let Self { group, at, k, .. } = self;
        let scan = self.scan(local, operator, quote_spanned!(*at=> 32))?;
        let last = quote_spanned!(*at=> (#k | 31).min(#group.local_len() - 1));
        let totals = self.exchange(last, quote_spanned!(*at=> true), finish);
        Some(quote_spanned!(*at=> { #scan #totals }))
    }
}

fn expand(call: &ExprMethodCall, name: &str) -> Option<Result<Expr>> {
    let writer = Writer::new(&call.receiver, call);
    let Writer { group, at, values, other, k, .. } = &writer;
    let arguments: Vec<_> = call.args.iter().map(unwrapped).collect();
    let (local, rest) = arguments.split_first()?;
    let local = borrowed(local)?;
    let (first, operator) = match (name, rest) {
        ("broadcast", [id]) => return Some(syn::parse2(quote_spanned!(*at=> { #local[#id] }))),
        ("reduce" | "inclusive_scan", [Expr::Closure(operator)]) => (None, operator),
        ("exclusive_scan", [first, Expr::Closure(operator)]) => (Some(first), operator),
        _ => return None,
    };
    let scan = writer.scan(writer.copy(local), operator, quote_spanned!(*at=> #group.local_len()))?;
    let start = hidden("start", *at);
    let is_near = quote_spanned!(*at=> #group.local_len() <= 32);
    let result = match first {
        Some(_) => {
            let shifted = writer.combine(operator, &start, other)?;
            let value = quote_spanned!(*at=> if #k == 0 { #start } else #shifted);
            writer.exchange(quote_spanned!(*at=> (#k - 1).min(#k)), is_near, value)
        }
        None if name == "reduce" => quote_spanned!(*at=> #values[__windrow_linear(#group.local_len() - 1, #is_near)]),
        None => values.to_token_stream(),
    };
    let first = first.map(|first| quote_spanned!(*at=> let #start = #first;));
    Some(syn::parse2(quote_spanned!(*at=> { #first #scan #result })))
}

fn expand_in_sub_groups(group: &Expr, call: &ExprMethodCall) -> Option<TokenStream> {
    let writer = Writer::new(group, call);
    let Writer { at, values, item, other, k, .. } = &writer;
    let [given, source] = ["given", "source"].map(|name| hidden(name, *at));
    let name = spelling(&call.method);
    match (name.as_str(), &Vec::from_iter(call.args.iter().map(unwrapped))[..]) {
        ("reduce", [local, Expr::Closure(operator)]) => {
            writer.sub_group_total(writer.copy(borrowed(local)?), operator, other.to_token_stream())
        }
        ("inclusive_scan", [local, Expr::Closure(operator)]) => {
            let scan = writer.scan(writer.copy(borrowed(local)?), operator, quote_spanned!(*at=> 32))?;
            Some(quote_spanned!(*at=> { #scan #values }))
        }
        ("shuffle", [local, lane]) => {
            let copy = writer.copy(borrowed(local)?);
            let wanted = quote_spanned!(*at=> #k & !31 | #given[#item] & 31);
            let fetched = writer.exchange(
                quote_spanned!(*at=> #source[#item]),
                quote_spanned!(*at=> true),
                other.to_token_stream(),
            );
            Some(quote_spanned!(*at=> {
                let #given = #group.each(#lane);
                let #source = #group.each(|#item| if (#wanted) < #group.local_len() { #wanted } else { #k });
                let #values = #copy;
                #fetched
            }))
        }
        ("ballot" | "any" | "all", [vote]) => {
            let (counts, finish) = match name.as_str() {
                "ballot" => (quote_spanned!(*at=> true), other.to_token_stream()),
                "any" => (quote_spanned!(*at=> true), quote_spanned!(*at=> #other != 0)),
                _ => (quote_spanned!(*at=> false), quote_spanned!(*at=> #other == 0)),
            };
            let bits = quote_spanned!(*at=> #group.each(|#item| ((#given[#item] == #counts) as u32) << (#k & 31)));
            let total = writer.sub_group_total(bits, &syn::parse_quote_spanned!(*at=> |a, b| a | b), finish)?;
            Some(quote_spanned!(*at=> { let #given = #group.each(#vote); #total }))
        }
        _ => None,
    }
}
