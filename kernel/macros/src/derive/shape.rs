//! The variants and fields of a type, and bounds on those.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Generics, Result, Type};

use crate::tree::is_named;

/// A struct is taken as an enum with one variant.
pub struct Variant<'a> {
    /// `Self`, or `Self::Name`.
    pub path: TokenStream,
    pub fields: &'a Fields,
}

pub fn variants(input: &DeriveInput) -> Result<Vec<Variant<'_>>> {
    let is_packed =
        |a: &&syn::Attribute| is_named(a.path(), "repr") && a.to_token_stream().to_string().contains("packed");
    if let Some(packed) = input.attrs.iter().find(is_packed) {
        return Err(Error::new_spanned(packed, "a device needs aligned fields: remove `packed`"));
    }
    match &input.data {
        Data::Struct(data) => Ok(vec![Variant { path: quote!(Self), fields: &data.fields }]),
        Data::Enum(data) if !data.variants.is_empty() => {
            let variants = data.variants.iter();
            Ok(variants
                .map(|syn::Variant { ident, fields, .. }| Variant { path: quote!(Self::#ident), fields })
                .collect())
        }
        _ => Err(Error::new_spanned(&input.ident, "a device has structs, and enums with at least one variant")),
    }
}

pub fn field_types<'a>(variants: &[Variant<'a>]) -> Vec<&'a Type> {
    variants.iter().flat_map(|variant| variant.fields).map(|field| &field.ty).collect()
}

/// The generics, with this bound on each type parameter and on each of these types.
///
/// If `is_optional`, an `impl` whose bounds do not hold is left unused, and is no error.
pub fn bounded(generics: &Generics, types: &[&Type], bound: &TokenStream, is_optional: bool) -> Generics {
    let mut bounded = generics.clone();
    let predicates = &mut bounded.make_where_clause().predicates;
    let binder = is_optional.then(|| quote!(for<'__windrow>));
    for syn::TypeParam { ident, .. } in generics.type_params() {
        predicates.push(syn::parse_quote!(#ident: #bound));
    }
    for ty in types {
        let bound = bound.clone().into_iter().map(|mut token| {
            token.set_span(ty.span());
            token
        });
        let predicate = quote_spanned!(ty.span()=> #binder #ty: #(#bound)*);
        predicates.push(syn::parse_quote!(#predicate));
    }
    bounded
}
