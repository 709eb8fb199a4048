//! The hidden items beside a function of an `impl` or a `trait`. Kernels call only these, in both their forms.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, Type, WherePredicate};

use super::function::{Function, Home};
use super::signature::{Explicit, result_of, type_of};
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
            items.extend(native_method(function));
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

pub fn twin_function(function: &Function<'_>, body: &TokenStream) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let attributes = function.hidden_attributes();
    let name = match function.home {
        Home::Namesake => Ident::new("__windrow_record", signature.ident.span()),
        _ => builtin::twin_function(&signature.ident),
    };
    let explicit = Explicit::of(signature);
    let generics = explicit.twin_generics();
    let bounds = &generics.where_clause;
    let handles = explicit.handles();
    let output = twin::handle(&explicit.result);
    quote!(#attributes #visibility fn #name #generics(__arguments: (#(#handles,)*)) -> #output #bounds #body)
}

fn twin_method(function: &Function<'_>, reference: Option<Reference>) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let attributes = function.hidden_attributes();
    let name = builtin::twin_method(&signature.ident);
    let explicit = Explicit::of(signature);
    let mut generics = explicit.twin_generics();
    // The receiver's own type would have implied this.
    if let Type::Reference(syn::TypeReference { lifetime: Some(lifetime), .. }) = &explicit.parameters[0] {
        generics.make_where_clause().predicates.push(syn::parse_quote!(Self: #lifetime));
    }
    let bounds = &generics.where_clause;
    let borrows = twin::stand_in_borrows(reference);
    let names = function.parameter_names().split_off(1);
    let handles = explicit.handles().split_off(1);
    let output = twin::handle(&explicit.result);

    let owner = owner(function);
    let callee = builtin::twin_function(&signature.ident);
    let turbofish = function.turbofish();
    let this = match reference {
        None => quote!(__this),
        Some(Reference::Shared) => quote!(::windrow::__private::twin::borrow(__this)),
        Some(Reference::Mutable) => quote!(::windrow::__private::twin::borrow_mut(__this)),
    };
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
    let Function { signature, .. } = function;
    let is_self = |ty: &Type| matches!(ty, Type::Path(ty) if ty.path.is_ident("Self"));
    let moves_self = signature.inputs.iter().map(type_of).any(is_self) || is_self(&result_of(&signature.output));
    // Unlike the function that a trait declares, this one has a body.
    let bound = moves_self.then(|| syn::parse_quote!(Self: ::core::marker::Sized));
    native_alias(function, &builtin::native_function(&signature.ident), &function.parameter_names(), bound)
}

/// What `value.name(..)` calls on the host.
fn native_method(function: &Function<'_>) -> TokenStream {
    let mut parameters = function.parameter_names();
    parameters[0] = Ident::new("self", Span::call_site());
    native_alias(function, &builtin::native_method(&function.signature.ident), &parameters, None)
}

/// A function that passes its parameters on to the user's. Only in a trait does it get `bound_in_trait`.
fn native_alias(
    function: &Function<'_>,
    alias: &Ident,
    parameters: &[Ident],
    bound_in_trait: Option<WherePredicate>,
) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let Explicit { mut generics, parameters: types, result } =
        if signature.receiver().is_some() { Explicit::of(signature) } else { Explicit::as_written(signature) };
    if matches!(function.home, Home::Trait(_)) {
        generics.make_where_clause().predicates.extend(bound_in_trait);
    }
    let bounds = &generics.where_clause;
    let attributes = function.hidden_attributes();
    let owner = owner(function);
    let callee = function.native_name();
    let turbofish = function.turbofish();
    quote! {
        #attributes #[inline(always)] #visibility fn #alias #generics(#(#parameters: #types),*) -> #result #bounds {
            #owner::#callee #turbofish(#(#parameters),*)
        }
    }
}
