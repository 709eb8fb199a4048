//! The hidden items beside a function of an `impl` or a `trait`. Kernels call only these, in both their forms.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, Receiver, Type, WherePredicate};

use super::function::{Function, Home};
use crate::tree::Reference;
use crate::{builtin, twin};

pub fn twins(function: &Function<'_>, body: &TokenStream) -> TokenStream {
    let mut items = twin_function(function, body);
    // The trait has the rest, as default bodies.
    if matches!(function.home, Home::TraitImpl) {
        return items;
    }
    items.extend(native_function(function));
    if let Some(receiver) = function.signature.receiver() {
        items.extend(twin_method(function, Reference::of_type(&receiver.ty)));
        // A built-in method is itself defined under the hidden name.
        if !function.builtin {
            items.extend(native_method(function, receiver));
        }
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

/// What `Type::name(..)` calls on the host.
fn native_function(function: &Function<'_>) -> TokenStream {
    let is_self = |ty: &Type| matches!(ty, Type::Path(ty) if ty.path.is_ident("Self"));
    let moves_self = function.parameter_types().iter().any(is_self) || is_self(&function.output_type());
    // Unlike the function that a trait declares, this one has a body.
    let bound = moves_self.then(|| syn::parse_quote!(Self: ::core::marker::Sized));
    let alias = builtin::native_function(&function.signature.ident);
    native_alias(function, &alias, &function.parameter_names(), bound, None)
}

/// What `value.name(..)` calls on the host.
fn native_method(function: &Function<'_>, receiver: &Receiver) -> TokenStream {
    let name = &function.signature.ident;
    let mut parameters = function.parameter_names();
    parameters[0] = Ident::new("self", Span::call_site());
    // The twin of anything else is looked up on a handle, which a trait would miss.
    let bound = syn::parse_quote!(Self: ::windrow::Element);
    let written_kind = receiver.colon_token.and_then(|_| Reference::of_type(&receiver.ty));
    let confirmation = written_kind.map(|kind| kind.confirmation(&parameters[0], name.span()));
    native_alias(function, &builtin::native_method(name), &parameters, Some(bound), confirmation)
}

/// A function that passes its parameters on to the user's. Only in a trait does it get `bound_in_trait`.
fn native_alias(
    function: &Function<'_>,
    alias: &Ident,
    parameters: &[Ident],
    bound_in_trait: Option<WherePredicate>,
    confirmation: Option<TokenStream>,
) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let mut generics = signature.generics.clone();
    if matches!(function.home, Home::Trait(_)) {
        generics.make_where_clause().predicates.extend(bound_in_trait);
    }
    let bounds = &generics.where_clause;
    let attributes = function.hidden_attributes();
    let types = function.parameter_types();
    let output = &signature.output;
    let owner = owner(function);
    let callee = function.native_name();
    let turbofish = function.turbofish();
    quote! {
        #attributes #[inline(always)] #visibility fn #alias #generics(#(#parameters: #types),*) #output #bounds {
            #confirmation
            #owner::#callee #turbofish(#(#parameters),*)
        }
    }
}
