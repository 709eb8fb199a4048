//! Where a type's fields lie, and how to make a sample of it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Data, DataEnum, DeriveInput, Error, Generics, Ident, Result};

use super::shape::{Variant, field_types};
use crate::builtin;
use crate::tree::{field_name, hidden, is_named, spelling};
use crate::twin::{allowed_lints, display_name};

/// A tag is found by trying single bytes. Half of a byte's values are left for an enum that holds this one.
const MAX_VARIANTS_WITH_DATA: usize = 128;

pub fn impls(input: &DeriveInput, variants: &[Variant<'_>], generics: &Generics) -> Result<TokenStream> {
    let private = quote!(::windrow::__private);
    let name = &input.ident;
    let (layout, fill, more) = match &input.data {
        Data::Enum(data) => of_enum(input, data, variants)?,
        _ => of_struct(name, &variants[0]),
    };
    let types = field_types(variants);
    let (own_introduced, arguments, own_bounds) = input.generics.split_for_impl();
    let (introduced, _, bounds) = generics.split_for_impl();
    let lints = allowed_lints();
    Ok(quote! {
        #[automatically_derived]
        impl #own_introduced #private::Operand for #name #arguments #own_bounds {
            type WindrowTarget = Self;
            type WindrowAccess = #private::Direct;

            #[inline(always)]
            fn __windrow_target(&self) -> &Self {
                self
            }
        }

        // SAFETY: rustc itself gives the layout, and each field is filled.
        #[automatically_derived]
        #lints
        unsafe impl #introduced #private::Layout for #name #arguments #bounds {
            const __WINDROW_REFERENCES: usize = 0 #(+ <#types as #private::Layout>::__WINDROW_REFERENCES)*;

            fn layout(_: #private::Seal) -> #private::Type {
                const { ::core::assert!(!::core::mem::needs_drop::<Self>(), "a device cannot run `Drop`") };
                #layout
            }

            unsafe fn __windrow_fill(__place: *mut Self, __variant: usize, __samples: &mut #private::Samples) {
                unsafe { #fill }
            }
        }

        #more
    })
}

fn of_struct(name: &Ident, Variant { fields, .. }: &Variant<'_>) -> (TokenStream, TokenStream, TokenStream) {
    let private = quote!(::windrow::__private);
    let text = display_name(name);
    let members = Vec::from_iter(fields.members());
    let types = Vec::from_iter(fields.iter().map(|field| &field.ty));
    let names = members.iter().map(field_name);
    let described = quote!(#(#private::field_of::<#types>(#names, ::core::mem::offset_of!(Self, #members))),*);
    let layout = quote!(#private::record_of::<Self>(#text, ::std::vec![#described]));
    let fill = quote!(#(<#types as #private::Layout>::__windrow_fill(&raw mut (*__place).#members, 0, __samples);)*);
    (layout, fill, quote!())
}

/// The words in the type's `#[repr]`s.
fn representation(input: &DeriveInput) -> Vec<Ident> {
    let lists = input.attrs.iter().filter(|a| is_named(a.path(), "repr")).filter_map(|a| a.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone()).filter_map(|token| syn::parse2(token.into()).ok()).collect()
}

fn of_enum(
    input: &DeriveInput,
    data: &DataEnum,
    variants: &[Variant<'_>],
) -> Result<(TokenStream, TokenStream, TokenStream)> {
    let private = quote!(::windrow::__private);
    let words = representation(input);
    if let Some(word) = words.iter().find(|word| matches!(spelling(word).as_str(), "align" | "u128" | "i128")) {
        return Err(Error::new_spanned(word, "a device cannot have an enum with this `repr`"));
    }
    let integer = words.iter().find(|word| builtin::is_primitive(word));
    let has_data = variants.iter().any(|variant| !variant.fields.is_empty());
    let tag_size = match integer {
        Some(integer) => quote!(Some(::core::mem::size_of::<#integer>())),
        None if !has_data => quote!(Some(::core::mem::size_of::<Self>())),
        None if variants.len() <= MAX_VARIANTS_WITH_DATA => quote!(None),
        None => return Err(Error::new_spanned(&input.ident, "give an enum with so many variants a `#[repr(u16)]`")),
    };

    let text = display_name(&input.ident);
    let names = data.variants.iter().map(|variant| spelling(&variant.ident));
    let paths = Vec::from_iter(variants.iter().map(|variant| &variant.path));
    let positions = Vec::from_iter(0..variants.len());
    let fields_of = variants.iter().map(|Variant { path, fields }| {
        let members = Vec::from_iter(fields.members());
        let bound = Vec::from_iter((0..members.len()).map(|k| hidden(&format!("field{k}"), Span::call_site())));
        let names = members.iter().map(field_name);
        quote!(#path { #(#members: #bound),* } => ::std::vec![#(#private::field_at(#names, __value, #bound)),*])
    });
    let layout = quote!(unsafe {
        #private::enum_of::<Self>(&#private::Description {
            name: #text,
            variants: &[#(#names),*],
            tag_size: ::core::option::Option::#tag_size,
            variant_of: |__value| match *__value { #(#paths { .. } => #positions,)* },
            fields_of: |__value| match __value { #(#fields_of,)* },
        })
    });
    let samples = variants.iter().map(|Variant { path, fields }| {
        let members = fields.members();
        quote!(#path { #(#members: #private::Samples::value(__samples)),* })
    });
    let fill = quote!(__place.write(match __variant { #(#positions => #samples,)* _ => #private::native::never() }));
    let mut more = zero_is_valid(input, data, integer);
    if !has_data {
        more.extend(without_data(input, data));
    }
    Ok((layout, fill, more))
}

/// Demands a variant whose discriminant is zero, since new buffers are.
fn zero_is_valid(input: &DeriveInput, data: &DataEnum, integer: Option<&Ident>) -> TokenStream {
    if data.variants[0].discriminant.is_none() {
        return quote!();
    }
    let ty = integer.map_or(quote!(isize), ToTokens::to_token_stream);
    let mut previous = quote!();
    let discriminants = data.variants.iter().map(|variant| {
        previous = match &variant.discriminant {
            Some((_, given)) => quote!(::core::convert::identity::<#ty>(#given) as i128),
            None => quote!(#previous + 1),
        };
        previous.clone()
    });
    let message = "a device needs an enum to have a variant whose discriminant is 0, which is what new buffers hold";
    quote_spanned!(input.ident.span()=> const _: () = ::core::assert!(false #(|| (#discriminants) == 0)*, #message);)
}

/// `==` and `as`, which the tracer can work out from the host's own.
fn without_data(input: &DeriveInput, data: &DataEnum) -> TokenStream {
    let private = quote!(::windrow::__private);
    let name = &input.ident;
    let is_castable = data.variants.iter().all(|variant| matches!(variant.fields, syn::Fields::Unit));
    let cast = is_castable.then(|| {
        quote! {
            #[automatically_derived]
            impl #private::traits::Cast for #name {
                type Number = i64;

                #[inline(always)]
                fn __windrow_operate(value: Self) -> i64 {
                    value as i64
                }

                fn __windrow_record(value: #private::Val<Self>) -> #private::Val<i64> {
                    #private::twin::discriminant(value)
                }
            }
        }
    });
    let items = quote! {
        #[automatically_derived]
        impl #private::traits::PartialEq for #name where for<'__windrow> Self: ::core::cmp::PartialEq {
            #[inline(always)]
            fn __windrow_operate(&self, other: &Self) -> bool {
                self == other
            }

            fn __windrow_record(sides: (#private::Val<&Self>, #private::Val<&Self>)) -> #private::Val<bool> {
                #private::twin::eq_by_table(sides)
            }
        }

        #cast
    };
    if input.generics.params.is_empty() { items } else { quote!() }
}
