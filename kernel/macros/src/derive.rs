//! `#[derive(Element)]`: describes a struct's layout, so that device code can lay it out alike.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Error, Result};

use crate::tree::{field_name, is_named};
use crate::twin::display_name;

pub fn expand(input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(
            &input.ident,
            "only a struct can be an element: use an integer tag for an enum",
        ));
    };
    let is_packed =
        |a: &&syn::Attribute| is_named(a.path(), "repr") && a.to_token_stream().to_string().contains("packed");
    if let Some(packed) = input.attrs.iter().find(is_packed) {
        return Err(Error::new_spanned(packed, "a device needs aligned fields: remove `packed`"));
    }
    if data.fields.is_empty() {
        return Err(Error::new_spanned(&input.ident, "an element needs at least one field"));
    }
    let mut generics = input.generics.clone();
    let parameters: Vec<_> = input.generics.type_params().map(|parameter| &parameter.ident).collect();
    generics.make_where_clause().predicates.extend(
        parameters.iter().map(|parameter| -> syn::WherePredicate { syn::parse_quote!(#parameter: ::windrow::Element) }),
    );
    let (introduced, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;
    let text = display_name(&input.ident);
    let fields = data.fields.members().zip(&data.fields).map(|(member, field)| {
        let text = field_name(&member);
        let ty = &field.ty;
        quote!(::windrow::__private::field_of::<#ty>(#text, ::core::mem::offset_of!(Self, #member)))
    });
    Ok(quote! {
        // SAFETY: every field is an element, and rustc itself gives the layout.
        #[automatically_derived]
        unsafe impl #introduced ::windrow::__private::Layout for #name #arguments #bounds {
            fn layout(_: ::windrow::__private::Seal) -> ::windrow::__private::Type {
                ::windrow::__private::record_of::<Self>(#text, ::std::vec![#(#fields),*])
            }
        }
        #[automatically_derived]
        impl #introduced ::windrow::Element for #name #arguments #bounds {}
    })
}
