//! A device function's signature, as its hidden items need it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, Generics, Lifetime, PathArguments, ReturnType, Signature, Type, TypeParamBound, WherePredicate};

use crate::twin;

/// The type of a parameter that is a closure.
pub struct Callable {
    parameters: Vec<Type>,
    result: Type,
}

pub fn result_of(output: &ReturnType) -> Type {
    match output {
        ReturnType::Default => syn::parse_quote!(()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

pub fn type_of(input: &FnArg) -> &Type {
    let (FnArg::Receiver(syn::Receiver { ty, .. }) | FnArg::Typed(syn::PatType { ty, .. })) = input;
    ty
}

/// All that these generics demand of a type, wherever it is written.
pub fn bounds_of<'a>(ty: &Type, generics: &'a Generics) -> Vec<&'a TypeParamBound> {
    let is_it = |name: &syn::Ident| matches!(ty, Type::Path(path) if path.qself.is_none() && path.path.is_ident(name));
    let inline = generics.type_params().filter(|parameter| is_it(&parameter.ident)).map(|parameter| &parameter.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(syn::PredicateType { bounded_ty, bounds, .. })
            if quote!(#bounded_ty).to_string() == quote!(#ty).to_string() =>
        {
            Some(bounds)
        }
        _ => None,
    });
    inline.chain(later).flatten().collect()
}

impl Callable {
    pub fn of_bounds<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> Option<Self> {
        bounds.into_iter().find_map(|bound| {
            let TypeParamBound::Trait(bound) = bound else { return None };
            let PathArguments::Parenthesized(call) = &bound.path.segments.last()?.arguments else { return None };
            Some(Self { parameters: call.inputs.iter().cloned().collect(), result: result_of(&call.output) })
        })
    }

    /// `impl Fn`, `dyn Fn`, `fn`, a generic type with such a bound, or a reference to one of those.
    pub fn of(ty: &Type, generics: &Generics) -> Option<Self> {
        match ty {
            Type::Reference(syn::TypeReference { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. }) => Self::of(elem, generics),
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => Self::of_bounds(bounds),
            Type::BareFn(function) => Some(Self {
                parameters: function.inputs.iter().map(|input| input.ty.clone()).collect(),
                result: result_of(&function.output),
            }),
            _ => Self::of_bounds(bounds_of(ty, generics)),
        }
    }

    /// A type that has the bound, to stand for the closure's own where only rustc looks.
    pub fn pointer(&self) -> Type {
        let Self { parameters, result } = self;
        syn::parse_quote!((fn(#(#parameters),*) -> #result))
    }

    /// What a twin gets for it: the closure's own twin.
    pub fn handle(&self) -> TokenStream {
        let parameters = self.parameters.iter().map(twin::handle);
        let result = twin::handle(&self.result);
        quote!(&dyn ::core::ops::Fn((#(#parameters,)*)) -> #result)
    }
}

/// Names the elided lifetimes of a type, outside the closures in it.
struct Elided {
    count: usize,
}

fn named_lifetime() -> Lifetime {
    syn::parse_quote!('__windrow)
}

impl VisitMut for Elided {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| syn::parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = named_lifetime();
            self.count += 1;
        }
    }

    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}
    fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}
    fn visit_type_impl_trait_mut(&mut self, _: &mut syn::TypeImplTrait) {}
}

/// A signature whose result has no elided lifetime, so that its parameters can be rearranged.
pub struct Explicit {
    pub generics: Generics,
    pub parameters: Vec<Type>,
    pub result: Type,
}

impl Explicit {
    pub fn as_written(signature: &Signature) -> Self {
        Self {
            generics: signature.generics.clone(),
            parameters: signature.inputs.iter().map(type_of).cloned().collect(),
            result: result_of(&signature.output),
        }
    }

    pub fn of(signature: &Signature) -> Self {
        let mut explicit = Self::as_written(signature);
        let mut elided = Elided { count: 0 };
        elided.visit_type_mut(&mut explicit.result);
        if elided.count > 0 {
            let is_of_self = signature.receiver().is_some_and(|receiver| matches!(*receiver.ty, Type::Reference(_)));
            let lenders = if is_of_self { 1 } else { usize::MAX };
            explicit.parameters.iter_mut().take(lenders).for_each(|ty| elided.visit_type_mut(ty));
            explicit.generics.params.insert(0, syn::LifetimeParam::new(named_lifetime()).into());
        }
        explicit
    }

    /// The generics of a twin, which no closure's type reaches. A pointer stands for each.
    pub fn twin_generics(&self) -> Generics {
        let mut generics = self.generics.clone();
        for syn::TypeParam { ident, .. } in self.generics.type_params() {
            if let Some(callable) = Callable::of(&syn::parse_quote!(#ident), &self.generics) {
                let pointer = callable.pointer();
                generics
                    .make_where_clause()
                    .predicates
                    .push(syn::parse_quote!(#pointer: ::windrow::__private::Is<#ident>));
            }
        }
        generics
    }

    /// What a twin gets for each parameter.
    pub fn handles(&self) -> Vec<TokenStream> {
        let handle =
            |ty| Callable::of(ty, &self.generics).map_or_else(|| twin::handle(ty), |callable| callable.handle());
        self.parameters.iter().map(handle).collect()
    }
}
