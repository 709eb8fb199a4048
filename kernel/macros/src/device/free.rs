//! The twin of a free function. It belongs to a type of the function's name, so that every `use` brings both.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Type, WherePredicate};

use super::function::Function;
use crate::tree::spelling;
use crate::twin;

/// Names each `impl Trait`, since the twin must write a parameter's type more than once.
#[derive(Default)]
struct Anonymous {
    names: Vec<Ident>,
    bounds: Vec<WherePredicate>,
}

impl VisitMut for Anonymous {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
            let name = format_ident!("__Anonymous{}", self.names.len());
            self.bounds.push(syn::parse_quote!(#name: #bounds));
            *ty = syn::parse_quote!(#name);
            self.names.push(name);
        }
    }
}

pub fn twin(function: &Function<'_>, body: &TokenStream) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let syn::Signature { ident: name, output, .. } = signature;

    let mut types = function.parameter_types();
    let mut anonymous = Anonymous::default();
    types.iter_mut().for_each(|ty| anonymous.visit_type_mut(ty));
    let mut generics = signature.generics.clone();
    generics.make_where_clause().predicates.extend(anonymous.bounds);
    let bounds = &generics.where_clause;
    // They are parameters of the type, so that a caller's turbofish still fits the function.
    let anonymous = anonymous.names;

    let attributes = function.hidden_attributes();
    let handles = types.iter().map(twin::handle);
    let twin_output = function.twin_output();
    let turbofish = function.turbofish();
    let text = spelling(name);
    quote! {
        #attributes
        #[allow(missing_debug_implementations)]
        #visibility struct #name<#(#anonymous),*> { anonymous: ::core::marker::PhantomData<(#(#anonymous,)*)> }

        #attributes
        impl<#(#anonymous),*> #name<#(#anonymous),*> {
            #visibility fn trace #generics(
                __called: impl ::core::ops::FnOnce(#(#types),*) #output,
                __arguments: (#(#handles,)*),
            ) -> #twin_output #bounds {
                let __traced = #name #turbofish;
                let _: fn(#(#types),*) #output = __traced;
                ::windrow::__private::twin::confirm_callee(__called, __traced, #text);
                #body
            }
        }
    }
}
