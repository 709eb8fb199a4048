//! The twin of a free function. It belongs to a type of the function's name, so that every `use` brings both.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Type, TypeParamBound, WherePredicate};

use super::function::Function;
use super::signature::{Callable, Explicit};
use crate::tree::spelling;
use crate::twin;

/// Names each `impl Trait`, since the twin must write its type more than once.
#[derive(Default)]
struct Anonymous {
    names: Vec<Ident>,
    bounds: Vec<WherePredicate>,
}

impl Anonymous {
    fn fresh_type(&mut self) -> Type {
        let name = format_ident!("__Anonymous{}", self.names.len());
        self.names.push(name.clone());
        syn::parse_quote!(#name)
    }
}

impl VisitMut for Anonymous {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
            if let Some(callable) = Callable::of_bounds(&*bounds) {
                *ty = callable.pointer();
                return;
            }
            let named = self.fresh_type();
            self.bounds.push(syn::parse_quote!(#named: #bounds));
            *ty = named;
        }
    }
}

/// Drops each `use<..>`, which would have to list the generic parameters that only the twin has.
struct CaptureAll;

impl VisitMut for CaptureAll {
    fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
        let bounds = std::mem::take(&mut ty.bounds).into_iter();
        ty.bounds = bounds.filter(|bound| !matches!(bound, TypeParamBound::PreciseCapture(_))).collect();
    }
}

pub fn twin(function: &Function<'_>, body: &TokenStream) -> TokenStream {
    let Function { visibility, signature, .. } = function;
    let name = &signature.ident;

    let mut explicit = Explicit::of(signature);
    CaptureAll.visit_type_mut(&mut explicit.result);
    let twin_output = twin::handle(&explicit.result);

    let mut anonymous = Anonymous::default();
    explicit.parameters.iter_mut().for_each(|ty| anonymous.visit_type_mut(ty));
    anonymous.visit_type_mut(&mut explicit.result);
    let Explicit { parameters: types, result: output, .. } = &explicit;
    let mut generics = explicit.twin_generics();
    generics.make_where_clause().predicates.extend(anonymous.bounds);
    let bounds = &generics.where_clause;
    // They are parameters of the type, so that a caller's turbofish still fits the function.
    let anonymous = anonymous.names;

    let attributes = function.hidden_attributes();
    let twin = quote!(::windrow::__private::twin);
    let handles = explicit.handles();
    let turbofish = function.turbofish();
    let witness = twin::call_witness(types.len(), Span::call_site());
    let text = spelling(name);
    let is_generic = !anonymous.is_empty() || !explicit.generics.params.is_empty();
    let as_argument = (!is_generic && types.iter().all(|ty| Callable::of(ty, &generics).is_none())).then(|| {
        quote! {
            #visibility fn __windrow_argument(__passed: impl ::core::marker::Sized) -> &'static dyn ::core::ops::Fn((#(#handles,)*)) -> #twin_output {
                #twin::confirm_argument(__passed, #name, #text);
                &|__arguments| Self::trace((), __arguments)
            }
        }
    });
    quote! {
        #attributes
        #[allow(missing_debug_implementations)]
        #visibility struct #name<#(#anonymous),*> { anonymous: ::core::marker::PhantomData<(#(#anonymous,)*)> }

        #attributes
        impl<#(#anonymous),*> #name<#(#anonymous),*> {
            #visibility fn __windrow_trace #generics(
                __request: #twin::Request<impl ::core::marker::Sized, (#(#types,)*), #output, (#(#handles,)*)>,
            ) -> #twin::Confirmed<#twin_output> #bounds {
                let (__confirmed, __arguments) = #twin::confirm_callee(__request, #name #turbofish, #witness, #text);
                #twin::Confirmed::with(__confirmed, Self::trace #turbofish((), __arguments))
            }

            #as_argument

            // Windrow's reductions call this themselves, with the function before its arguments.
            #visibility fn trace #generics(_: impl ::core::marker::Sized, __arguments: (#(#handles,)*)) -> #twin_output #bounds #body
        }
    }
}
