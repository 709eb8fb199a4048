//! One level of a pattern, whose parts are only names, `_` and `..`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, Pat};

use crate::tree::field_name;

/// Which part of the value a name gets, as the tracer's `Part` has it.
pub enum Part {
    Named(String),
    Front(usize),
    Back(usize),
    Between(usize, usize),
}

fn is_rest(part: &Pat) -> bool {
    matches!(part, Pat::Rest(_) | Pat::Ident(syn::PatIdent { subpat: Some(_), .. }))
}

fn elements(level: &Pat) -> Vec<&Pat> {
    match level {
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. }) => elems.iter().collect(),
        _ => Vec::new(),
    }
}

/// The names that it binds, in order.
pub fn bound(level: &Pat) -> Vec<(&syn::PatIdent, Part)> {
    let parts = elements(level);
    let rest = parts.iter().position(|part| is_rest(part)).unwrap_or(parts.len());
    let by_position = parts.iter().enumerate().map(|(before, &part)| {
        let after = parts.len() - 1 - before;
        let selected = match before.cmp(&rest) {
            std::cmp::Ordering::Less => Part::Front(before),
            std::cmp::Ordering::Equal => Part::Between(before, after),
            std::cmp::Ordering::Greater => Part::Back(after),
        };
        (part, selected)
    });
    let fields = if let Pat::Struct(fields) = level { Some(&fields.fields) } else { None };
    let by_name = fields.into_iter().flatten().map(|field| (&*field.pat, Part::Named(field_name(&field.member))));
    let all = by_position.chain(by_name);
    all.filter_map(|(part, selected)| if let Pat::Ident(name) = part { Some((name, selected)) } else { None }).collect()
}

/// The list `(a, (b, ()))` of those names.
pub fn list(level: &Pat) -> TokenStream {
    let names: Vec<&Ident> = bound(level).into_iter().map(|(name, _)| &name.ident).collect();
    names.into_iter().rev().fold(quote!(()), |rest, name| quote!((#name, #rest)))
}

pub fn borrows_mutably(level: &Pat) -> bool {
    bound(level).iter().any(|(name, _)| name.by_ref.is_some() && name.mutability.is_some())
}

/// The path of the struct or the variant that it takes apart.
pub fn path(level: &Pat) -> Option<TokenStream> {
    let (Pat::Struct(syn::PatStruct { qself, path, .. }) | Pat::TupleStruct(syn::PatTupleStruct { qself, path, .. })) =
        level
    else {
        return None;
    };
    let path = syn::ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() };
    Some(quote!(#path))
}

/// How many elements it names, and whether there may be more.
pub fn len(level: &Pat) -> (usize, bool) {
    let parts = elements(level);
    let named = parts.iter().filter(|part| !is_rest(part)).count();
    (named, named < parts.len())
}
