//! A pattern, as a test and the `let`s that bind its names.
//!
//! Both go one level at a time, and leave each level to rustc. So the macro need not know whether a name is a struct or a
//! variant, nor whether a value is a reference and so binds its parts by reference.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Ident, Pat, PatIdent, Result};

use crate::tree::{Fresh, generated, is_capitalised};

/// `name!(value, pattern)`: whether a value matches one level.
pub const MATCHES: &str = "__windrow_matches";
/// `name!(value, pattern)`: what one level binds, as the list `(a, (b, ()))`.
pub const PARTS: &str = "__windrow_parts";
/// `name!(value, arms)`: has rustc check the arms of a `match`, or `let` and a pattern, and infer types from them.
pub const CHECK: &str = "__windrow_check";

fn call(name: &str, value: &TokenStream, pattern: impl ToTokens, at: Span) -> TokenStream {
    let name = Ident::new(name, at);
    quote_spanned!(at=> #name!(#value, #pattern))
}

/// The statement that checks these patterns. Each says whether it has a guard.
pub fn check<'a>(value: &TokenStream, arms: impl Iterator<Item = (&'a Pat, bool)>, at: Span) -> TokenStream {
    let arms = arms.map(|(pattern, has_guard)| {
        let guard = has_guard.then(|| quote!(if true));
        quote!(#[allow(unused_variables, unused_mut)] #pattern #guard => {})
    });
    let call = call(CHECK, value, quote!(#(#arms)*), at);
    quote!(#call;)
}

/// The statement that checks a pattern which must always match.
pub fn check_irrefutable(value: &TokenStream, pattern: &Pat, at: Span) -> TokenStream {
    let call = call(CHECK, value, quote!(let #pattern), at);
    quote!(#call;)
}

/// Those directly inside a pattern.
fn inner(pattern: &Pat) -> Vec<&Pat> {
    match pattern {
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. }) => elems.iter().collect(),
        Pat::Struct(fields) => fields.fields.iter().map(|field| &*field.pat).collect(),
        Pat::Or(or) => or.cases.iter().collect(),
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Type(syn::PatType { pat, .. })
        | Pat::Ident(PatIdent { subpat: Some((_, pat)), .. }) => vec![pat],
        _ => Vec::new(),
    }
}

fn inner_mut(pattern: &mut Pat) -> Vec<&mut Pat> {
    match pattern {
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. }) => elems.iter_mut().collect(),
        Pat::Struct(fields) => {
            fields.fields.iter_mut().for_each(|field| field.colon_token = Some(Default::default()));
            fields.fields.iter_mut().map(|field| &mut *field.pat).collect()
        }
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Ident(PatIdent { subpat: Some((_, pat)), .. }) => vec![pat],
        _ => Vec::new(),
    }
}

/// The names that a pattern binds. All alternatives bind the same ones.
pub fn bindings(pattern: &Pat) -> Vec<&PatIdent> {
    let own = match pattern {
        Pat::Or(or) => return or.cases.first().map_or_else(Vec::new, bindings),
        Pat::Ident(name) if !is_capitalised(&name.ident) => Some(name),
        _ => None,
    };
    own.into_iter().chain(inner(pattern).into_iter().flat_map(bindings)).collect()
}

/// `ref` or `ref mut`, if any of the pattern's names has that.
pub fn borrowing(pattern: &Pat) -> Option<&PatIdent> {
    bindings(pattern).into_iter().filter(|name| name.by_ref.is_some()).max_by_key(|name| name.mutability.is_some())
}

/// The pattern once for each choice among its alternatives that bind names, in the order in which Rust tries them.
pub fn alternatives(pattern: &Pat) -> Vec<Pat> {
    if bindings(pattern).is_empty() {
        return vec![pattern.clone()];
    }
    if let Pat::Or(or) = pattern {
        return or.cases.iter().flat_map(alternatives).collect();
    }
    let mut all = vec![pattern.clone()];
    for (position, part) in inner(pattern).into_iter().enumerate() {
        let choices = alternatives(part);
        let with_choice = |earlier: &Pat, choice: &Pat| {
            let mut whole = earlier.clone();
            *inner_mut(&mut whole).swap_remove(position) = choice.clone();
            whole
        };
        all = all.iter().flat_map(|earlier| choices.iter().map(|choice| with_choice(earlier, choice))).collect();
    }
    all
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) => is_rest(inner),
        _ => matches!(pattern, Pat::Rest(_)),
    }
}

/// The outermost level of a pattern, with `rename`'s name or else `_` in place of each part.
fn level(pattern: &Pat, mut rename: impl FnMut(&Pat) -> Option<TokenStream>) -> Pat {
    let mut level = pattern.clone();
    for part in inner_mut(&mut level) {
        *part = Pat::Verbatim(match (rename(part), is_rest(part)) {
            (Some(name), true) => quote!(#name @ ..),
            (Some(name), false) => name,
            (None, true) => quote!(..),
            (None, false) => quote!(_),
        });
    }
    level
}

/// The element at a position of a nested list.
fn nth(list: &Ident, position: usize) -> TokenStream {
    (0..position).map(|_| 1).chain([0]).map(syn::Index::from).fold(quote!(#list), |rest, k| quote!((#rest).#k))
}

/// Whether a place matches, or `None` if it plainly does. It only borrows the place, and only as shared.
pub fn test(pattern: &Pat, value: &TokenStream, fresh: &Fresh) -> Result<Option<TokenStream>> {
    let at = generated(pattern.span());
    let matches = |level: &dyn ToTokens| call(MATCHES, value, level, at);
    let mut conditions = Vec::new();
    match pattern {
        Pat::Wild(_) | Pat::Rest(_) => {}
        Pat::Ident(name) if is_capitalised(&name.ident) => conditions.push(matches(name)),
        Pat::Lit(_) | Pat::Path(_) => conditions.push(matches(pattern)),
        Pat::Ident(_) | Pat::Paren(_) => return inner(pattern).pop().map_or(Ok(None), |part| test(part, value, fresh)),
        Pat::Reference(target) => return test(&target.pat, &quote_spanned!(at=> (*#value)), fresh),
        Pat::Range(syn::PatRange { start, limits, end, .. }) => {
            conditions.extend(start.iter().map(|start| matches(&quote_spanned!(at=> #start..))));
            conditions.extend(end.iter().map(|end| matches(&quote!(#limits #end))));
        }
        Pat::Or(or) => {
            let cases = or.cases.iter().map(|case| test(case, value, fresh)).collect::<Result<Vec<_>>>()?;
            conditions.extend(Option::<Vec<_>>::from_iter(cases).map(|cases| quote!((#(#cases)||*))));
        }
        Pat::Tuple(_) => conditions.extend(test_parts(pattern, value, fresh)?),
        Pat::TupleStruct(_) | Pat::Struct(_) | Pat::Slice(_) => {
            conditions.push(matches(&level(pattern, |_| None)));
            conditions.extend(test_parts(pattern, value, fresh)?);
        }
        _ => return Err(Error::new_spanned(pattern, "a kernel cannot use this pattern: write it out")),
    }
    Ok((!conditions.is_empty()).then(|| quote!((#(#conditions)&&*))))
}

fn test_parts(pattern: &Pat, value: &TokenStream, fresh: &Fresh) -> Result<Option<TokenStream>> {
    let at = generated(pattern.span());
    let list = fresh.passing(at);
    let mut tests = Vec::new();
    let mut names = Vec::new();
    for part in inner(pattern) {
        let reference = nth(&list, tests.len());
        let found = test(part, &quote_spanned!(at=> (*#reference)), fresh)?;
        names.push(found.as_ref().map(|_| fresh.name("part", at).into_token_stream()));
        tests.extend(found);
    }
    let mut names = names.into_iter();
    let level = level(pattern, |_| names.next().flatten());
    let parts = call(PARTS, &quote_spanned!(at=> &#value), level, at);
    Ok((!tests.is_empty()).then(|| quote_spanned!(at=> { let #list = #parts; #(#tests)&&* })))
}

/// The `let`s that bind a pattern's names to the parts of a place, which is known to match.
pub fn bind(pattern: &Pat, value: &TokenStream, fresh: &Fresh) -> Result<Vec<TokenStream>> {
    let at = generated(pattern.span());
    Ok(match pattern {
        _ if bindings(pattern).is_empty() => Vec::new(),
        Pat::Ident(PatIdent { by_ref, mutability, ident, subpat, .. }) => {
            let mut statements = subpat.as_ref().map_or(Ok(Vec::new()), |(_, part)| bind(part, value, fresh))?;
            statements.push(match by_ref {
                Some(_) => quote_spanned!(at=> let #ident = &#mutability #value;),
                None => quote_spanned!(at=> let #mutability #ident = #value;),
            });
            statements
        }
        Pat::Paren(part) => bind(&part.pat, value, fresh)?,
        Pat::Reference(target) => bind(&target.pat, &quote_spanned!(at=> (*#value)), fresh)?,
        Pat::Or(or) => bind_alternatives(or, value, fresh)?,
        _ => bind_parts(pattern, value, fresh)?,
    })
}

fn bind_parts(pattern: &Pat, value: &TokenStream, fresh: &Fresh) -> Result<Vec<TokenStream>> {
    let at = generated(pattern.span());
    let is_bound = |part: &Pat| !bindings(part).is_empty();
    let level = level(pattern, |part| {
        let name = is_bound(part).then(|| fresh.name("part", at))?;
        let mode = borrowing(part).map(|PatIdent { by_ref, mutability, .. }| quote!(#by_ref #mutability));
        Some(quote!(#mode #name))
    });
    let list = fresh.passing(at);
    let parts = call(PARTS, value, level, at);
    let mut statements = vec![quote_spanned!(at=> let #list = #parts;)];
    for (position, part) in inner(pattern).into_iter().filter(|part| is_bound(part)).enumerate() {
        let element = nth(&list, position);
        let place = if borrowing(part).is_some() { quote_spanned!(at=> (*#element)) } else { element };
        statements.extend(bind(part, &place, fresh)?);
    }
    Ok(statements)
}

fn bind_alternatives(or: &syn::PatOr, value: &TokenStream, fresh: &Fresh) -> Result<Vec<TokenStream>> {
    let at = generated(or.span());
    let names = bindings(&or.cases[0]);
    let all = names.iter().rev().fold(quote!(()), |rest, PatIdent { ident, .. }| quote!((#ident, #rest)));
    let mut chosen = None;
    for case in or.cases.iter().rev() {
        let statements = bind(case, value, fresh)?;
        let given = quote_spanned!(at=> { #(#[allow(unused)] #statements)* #all });
        chosen = Some(match (chosen, test(case, value, fresh)?) {
            (Some(otherwise), Some(test)) => quote_spanned!(at=> { if #test #given else #otherwise }),
            _ => given,
        });
    }
    let list = fresh.passing(at);
    let each = names.iter().enumerate().map(|(position, PatIdent { by_ref, mutability, ident, .. })| {
        let mutability = mutability.filter(|_| by_ref.is_none());
        let element = nth(&list, position);
        quote_spanned!(at=> let #mutability #ident = #element;)
    });
    Ok([quote_spanned!(at=> let #list = #chosen;)].into_iter().chain(each).collect())
}
