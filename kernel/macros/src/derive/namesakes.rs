//! What `#[derive(PartialEq)]` and `#[derive(Default)]` do, written in the kernel language.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Data, DeriveInput, Result};

use super::shape::{Variant, bounded, field_types};
use crate::device::give_to_kernels;
use crate::tree::{hidden, is_named};

pub fn impls(input: &DeriveInput, variants: &[Variant<'_>], derives: impl Fn(&str) -> bool) -> Result<TokenStream> {
    let is_enum = matches!(input.data, Data::Enum(_));
    let mut items = TokenStream::new();
    // Every enum without data has its `==` already.
    if derives("PartialEq") && !(is_enum && field_types(variants).is_empty()) {
        items.extend(namesake(input, variants, quote!(PartialEq), equality(variants))?);
    }
    let is_default = |variant: &syn::Variant| variant.attrs.iter().any(|a| is_named(a.path(), "default"));
    let default = if let Data::Enum(data) = &input.data { data.variants.iter().position(is_default) } else { Some(0) };
    if let Some(position) = default.filter(|_| derives("Default")) {
        let Variant { path, fields } = &variants[position];
        let members = fields.members();
        let function = quote!(fn default() -> Self { #path { #(#members: <_>::default()),* } });
        items.extend(namesake(input, &variants[position..=position], quote!(Default), function)?);
    }
    Ok(items)
}

/// The `impl` applies only if the fields of these variants have the trait too.
fn namesake(
    input: &DeriveInput,
    variants: &[Variant<'_>],
    name: TokenStream,
    function: TokenStream,
) -> Result<TokenStream> {
    let own_type = &input.ident;
    let generics = bounded(&input.generics, &field_types(variants), &quote!(::windrow::__private::traits::#name), true);
    let mut generics = bounded(&generics, &field_types(variants), &quote!(::windrow::__private::Object), true);
    generics.make_where_clause().predicates.push(syn::parse_quote!(for<'__windrow> Self: ::windrow::__private::Object));
    let (introduced, arguments, bounds) = generics.split_for_impl();
    give_to_kernels(&syn::parse2(quote!(impl #introduced #name for #own_type #arguments #bounds { #function }))?)
}

fn equality(variants: &[Variant<'_>]) -> TokenStream {
    let arms = variants.iter().map(|Variant { path, fields }| {
        let members = Vec::from_iter(fields.members());
        let named = |side| Vec::from_iter((0..members.len()).map(|k| hidden(&format!("{side}{k}"), Span::call_site())));
        let [left, right] = ["left", "right"].map(named);
        quote!((#path { #(#members: #left),* }, #path { #(#members: #right),* }) => true #(&& #left == #right)*)
    });
    let others = (variants.len() > 1).then(|| quote!(_ => false));
    quote!(fn eq(&self, other: &Self) -> bool { match (self, other) { #(#arms,)* #others } })
}
