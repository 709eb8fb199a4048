//! The hidden items beside a function of an `impl` or a `trait`. Kernels call only these, in both their forms.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Ident;

use super::function::{Function, Home};
use crate::tree::Reference;
use crate::{builtin, twin};

pub fn twins(function: &Function<'_>, body: &TokenStream) -> TokenStream {
    let mut items = twin_function(function, body);
    // The trait has the rest, as default bodies.
    if matches!(function.home, Home::TraitImpl) {
        return items;
    }
    if let Some(receiver) = function.signature.receiver() {
        items.extend(twin_method(function, Reference::of_type(&receiver.ty)));
    }
    if !function.builtin {
        items.extend(native_alias(function));
    }
    items
}

/// How one hidden item reaches another of the same `impl` or `trait`.
fn owner(function: &Function<'_>) -> TokenStream {
    let Home::Trait(owner) = function.home else { return quote!(Self) };
    let name = &owner.ident;
    let (_, arguments, _) = owner.generics.split_for_impl();
    quote!(<Self as #name #arguments>)
}

fn twin_function(function: &Function<'_>, body: &TokenStream) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let attributes = function.hidden_attributes();
    let name = builtin::twin_function(&signature.ident);
    let generics = &signature.generics;
    let bounds = &generics.where_clause;
    let handles = Vec::from_iter(function.parameter_types().iter().map(twin::handle));
    let output = twin::handle(&function.output_type());
    quote!(#attributes #visibility fn #name #generics(__arguments: (#(#handles,)*)) -> #output #bounds #body)
}

fn twin_method(function: &Function<'_>, reference: Option<Reference>) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let attributes = function.hidden_attributes();
    let name = builtin::twin_method(&signature.ident);
    let generics = &signature.generics;
    let bounds = &generics.where_clause;
    let borrows = twin::stand_in_borrows(reference, Span::call_site());
    let names = function.parameter_names().split_off(1);
    let handles = Vec::from_iter(function.parameter_types()[1..].iter().map(twin::handle));
    let output = twin::handle(&function.output_type());

    let owner = owner(function);
    let callee = builtin::twin_function(&signature.ident);
    let turbofish = function.turbofish();
    let this = if reference.is_some() { quote!(::windrow::__private::twin::borrow(__this)) } else { quote!(__this) };
    quote! {
        #attributes #visibility fn #name #generics(
            self: #borrows Self,
            __this: ::windrow::__private::Val<Self>,
            (#(#names,)*): (#(#handles,)*),
        ) -> #output #bounds {
            #owner::#callee #turbofish((#this, #(#names,)*))
        }
    }
}

fn native_alias(function: &Function<'_>) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let syn::Signature { ident: name, output, .. } = signature;
    let mut names = function.parameter_names();
    let mut generics = signature.generics.clone();
    if signature.receiver().is_some() {
        names[0] = Ident::new("self", Span::call_site());
        if matches!(function.home, Home::Trait(_)) {
            // The twin of anything else is looked up on a handle, which this trait would miss.
            generics.make_where_clause().predicates.push(syn::parse_quote!(Self: ::windrow::Element));
        }
    }
    let bounds = &generics.where_clause;
    let attributes = function.hidden_attributes();
    let alias = builtin::native_name(name);
    let types = function.parameter_types();
    let owner = owner(function);
    let turbofish = function.turbofish();
    let typed_receiver = signature.receiver().filter(|receiver| receiver.colon_token.is_some());
    let reference = typed_receiver.and_then(|receiver| Reference::of_type(&receiver.ty));
    let confirmation = reference.map(|reference| reference.confirmation(&names[0], name.span()));
    quote! {
        #attributes #[inline(always)] #visibility fn #alias #generics(#(#names: #types),*) #output #bounds {
            #confirmation
            #owner::#name #turbofish(#(#names),*)
        }
    }
}
