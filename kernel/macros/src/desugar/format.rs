//! The arguments of `println!` and its kin, taken apart into what a device computes and what the host formats.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, LitStr, Result};

use super::unwrapped;
use crate::tree::{generated, hidden, is_capitalised, private};

/// What becomes a `tree::Text`.
pub struct Formatted {
    pub values: Expr,
    pub format: TokenStream,
}

pub fn template(first: &Expr) -> Result<&LitStr> {
    match unwrapped(first) {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Ok(text),
        other => Err(Error::new_spanned(other, "give a string literal as the message")),
    }
}

/// The names between a template's braces, as in `{x}` and `{:width$}`.
fn names_in(template: &LitStr) -> Vec<Ident> {
    let text = template.value().replace("{{", "");
    let mut names = Vec::new();
    for (hole, _) in text.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
        let (argument, style) = hole.split_once(':').unwrap_or((hole, ""));
        let sizes = style.split_inclusive('$').filter_map(|part| {
            let name = part.strip_suffix('$')?.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?;
            // A zero before it asks for padding.
            Some(name.trim_start_matches('0'))
        });
        for name in sizes.chain([argument.trim()]).filter(|name| syn::parse_str::<Ident>(name).is_ok()) {
            let name = Ident::new(name, template.span());
            names.extend((!names.contains(&name)).then_some(name));
        }
    }
    names
}

/// `ending` follows the text.
pub fn formatted(template: &LitStr, arguments: &[Expr], ending: &str) -> Result<Formatted> {
    let at = generated(template.span());
    let private = private(at);
    let mut arguments = Vec::from_iter(arguments.iter().map(|argument| match argument {
        Expr::Assign(named) => (Some((*named.left).clone()), (*named.right).clone()),
        positional => (None, positional.clone()),
    }));
    // The host's closure sees constants by itself.
    for name in names_in(template).into_iter().filter(|name| !is_capitalised(name)) {
        let name: Expr = syn::parse_quote!(#name);
        if !arguments.iter().any(|(given, _)| quote!(#given).to_string() == quote!(#name).to_string()) {
            arguments.push((Some(name.clone()), name));
        }
    }

    let mut values = quote_spanned!(at=> ());
    let mut pattern = quote_spanned!(at=> ());
    let mut passed = Vec::new();
    for (position, (name, value)) in arguments.iter().enumerate().rev() {
        let name = name.iter();
        if matches!(unwrapped(value), Expr::Lit(_)) {
            passed.insert(0, quote!(#(#name =)* #value));
            continue;
        }
        let shown = hidden(&format!("shown{position}"), value.span());
        let copy = quote_spanned!(generated(value.span())=> (#value).shown_by_windrow());
        values = quote_spanned!(at=> (#copy, #values));
        pattern = quote_spanned!(at=> (#shown, #pattern));
        passed.insert(0, quote!(#(#name =)* #shown));
    }
    let format = quote_spanned!(at=> |#pattern| #private::__windrow_format!(#template #(, #passed)*) + #ending);
    Ok(Formatted { values: syn::parse2(values)?, format })
}
