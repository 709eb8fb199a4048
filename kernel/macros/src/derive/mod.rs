//! `#[derive(Element)]`, and `#[device]` on a type: describes a struct or an enum, so that device code can have one alike.

mod layout;
mod namesakes;
mod shape;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Error, Generics, Result, Type};

use self::shape::{Variant, bounded, field_types, variants};
use crate::tree::is_named;

/// The attribute in which `#[device]` hands on the names in the type's `#[derive]`s.
pub const DERIVED: &str = "windrow_derived";

fn element_impls(input: &DeriveInput, generics: &Generics) -> TokenStream {
    let name = &input.ident;
    let (introduced, arguments, bounds) = generics.split_for_impl();
    quote! {
        // SAFETY: every field is an element.
        #[automatically_derived]
        unsafe impl #introduced ::windrow::__private::Plain for #name #arguments #bounds {}
        #[automatically_derived]
        impl #introduced ::windrow::Element for #name #arguments #bounds {}
    }
}

/// `#[derive(Element)]`.
pub fn element(input: DeriveInput) -> Result<TokenStream> {
    let variants = variants(&input)?;
    if matches!(&input.data, Data::Struct(data) if data.fields.is_empty()) {
        return Err(Error::new_spanned(&input.ident, "an element needs at least one field"));
    }
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "an element holds no references or views: put `#[device]` on this type, in place of `Element`";
        return Err(Error::new_spanned(lifetime, message));
    }
    let generics = bounded(&input.generics, &field_types(&variants), &quote!(::windrow::Element), false);
    let mut items = layout::impls(&input, &variants, &generics)?;
    items.extend(element_impls(&input, &generics));
    Ok(items)
}

/// What `#[device]` on a type derives. It makes an element of the type if that can be one.
pub fn device_type(input: DeriveInput) -> Result<TokenStream> {
    let derived = input.attrs.iter().filter(|attribute| is_named(attribute.path(), DERIVED));
    let derived = String::from_iter(derived.map(|attribute| attribute.to_token_stream().to_string()));
    let derives = |name: &str| derived.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
    let variants = variants(&input)?;
    let mut items = namesakes::impls(&input, &variants, derives)?;
    if !derives("Element") {
        items.extend(foreign_or_own(&input, &variants)?);
    }
    Ok(items)
}

/// `#[device(builtin)]` on a copy of one of the standard library's enums.
pub fn foreign(input: &DeriveInput) -> Result<TokenStream> {
    foreign_or_own(input, &variants(input)?)
}

fn foreign_or_own(input: &DeriveInput, variants: &[Variant<'_>]) -> Result<TokenStream> {
    let types = field_types(variants);
    let mentions_parameter = |ty: &&Type| {
        let text = ty.to_token_stream().to_string();
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| input.generics.type_params().any(|parameter| parameter.ident == word))
    };
    let generic_types = Vec::from_iter(types.iter().copied().filter(mentions_parameter));
    let generics = bounded(&input.generics, &generic_types, &quote!(::windrow::__private::Layout), false);
    let mut items = layout::impls(input, variants, &generics)?;
    if input.generics.lifetimes().next().is_none() {
        let mut generics = bounded(&input.generics, &types, &quote!(::windrow::Element), true);
        generics.make_where_clause().predicates.push(syn::parse_quote!(for<'__windrow> Self: ::core::marker::Copy));
        items.extend(element_impls(input, &generics));
    }
    Ok(items)
}
