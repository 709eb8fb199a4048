//! The bounds that plain generic code lacks: that its values can be a kernel's, and that their operators are too.

use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Generics, Ident, PathArguments, Signature, Token, Type, TypeParamBound, WherePredicate};

use super::signature::{Callable, bounds_of};
use super::standard;
use crate::tree::spelling;

/// Windrow's own bounds, which say all that a kernel needs.
const COMPLETE: &str = "Element Number Integer Float AtomicElement Primitive Bits";
/// Bounds under which a value can only be moved, and so may even be a reference.
const MARKERS: &str = "Copy Clone Send Sync Sized Debug Display Layout";

fn last_name(bound: &TypeParamBound) -> Option<String> {
    let TypeParamBound::Trait(bound) = bound else { return None };
    bound.path.segments.last().map(|segment| spelling(&segment.ident))
}

fn is_among(names: &str, bound: &TypeParamBound) -> bool {
    last_name(bound).is_none_or(|name| names.split(' ').any(|listed| listed == name))
}

/// The kernels' namesakes of a standard trait, and whether that is an operator.
fn namesakes(bound: &TypeParamBound) -> Option<(Vec<TypeParamBound>, bool)> {
    let TypeParamBound::Trait(syn::TraitBound { lifetimes, path, .. }) = bound else { return None };
    let last = path.segments.last()?;
    let traits = quote!(::windrow::__private::traits);
    let (given, names_output) = match &last.arguments {
        PathArguments::AngleBracketed(list) => (
            Vec::from_iter(list.args.iter().filter(|argument| matches!(argument, GenericArgument::Type(_)))),
            list.args.iter().any(|argument| matches!(argument, GenericArgument::AssocType(_))),
        ),
        _ => (Vec::new(), false),
    };
    let name = &last.ident;
    let own: TypeParamBound = syn::parse_quote!(#lifetimes #traits::#name<#(#given),*>);
    let equality = syn::parse_quote!(#traits::PartialEq);
    match spelling(name).as_str() {
        "Default" | "From" | "PartialEq" => Some((vec![own], false)),
        "Eq" => Some((vec![equality], false)),
        "Ord" | "PartialOrd" => Some((vec![syn::parse_quote!(#traits::PartialOrd), equality], false)),
        "Index" | "IndexMut" => None,
        // A trait of the user's may have such a name, but hardly its `Output` too.
        name => (standard::method_of(path).is_some()
            && (names_output || name.ends_with("Assign") || path.segments.len() > 1))
            .then(|| (vec![own], true)),
    }
}

/// What must be added to these bounds of one type. `is_held` says that a kernel has values of it.
pub fn missing(bounds: &[&TypeParamBound], is_held: bool) -> Vec<TypeParamBound> {
    let is_unsized = |bound: &&TypeParamBound| matches!(bound, TypeParamBound::Trait(bound) if !matches!(bound.modifier, syn::TraitBoundModifier::None));
    if bounds.iter().any(is_unsized) || Callable::of_bounds(bounds.iter().copied()).is_some() {
        return Vec::new();
    }
    let standard = Vec::from_iter(bounds.iter().filter_map(|bound| namesakes(bound)));
    let markers = bounds.iter().filter(|bound| is_among(MARKERS, bound)).count();
    // Beside another bound, `PartialEq` or `Default` may be there for ordinary Rust alone.
    let is_plain = standard.iter().any(|(_, is_operator)| *is_operator) || standard.len() + markers == bounds.len();
    let mut added = Vec::from_iter(standard.into_iter().filter(|_| is_plain).flat_map(|(namesakes, _)| namesakes));
    let is_complete = bounds.iter().any(|bound| last_name(bound).is_some() && is_among(COMPLETE, bound));
    if !is_complete && (is_held || !added.is_empty()) {
        let only_moves = markers == bounds.len();
        added.push(if only_moves {
            syn::parse_quote!(::windrow::__private::Layout)
        } else {
            syn::parse_quote!(::windrow::__private::Object)
        });
    }
    added
}

/// Notes the types that stand alone in signatures, and completes the bounds of each `impl Trait` parameter.
#[derive(Default)]
struct Held(Vec<Ident>);

impl VisitMut for Held {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        self.0.extend(ty.path.get_ident().filter(|_| ty.qself.is_none()).cloned());
        self.visit_path_mut(&mut ty.path);
    }

    fn visit_generics_mut(&mut self, generics: &mut Generics) {
        let names = Vec::from_iter(generics.type_params().map(|parameter| parameter.ident.clone()));
        for callable in names.iter().filter_map(|name| Callable::of(&syn::parse_quote!(#name), generics)) {
            self.visit_type_mut(&mut callable.pointer());
        }
    }
}

struct Anonymous;

impl VisitMut for Anonymous {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(anonymous) = ty {
            let added = missing(&Vec::from_iter(&anonymous.bounds), true);
            if !added.is_empty() {
                anonymous.bounds.extend(added);
                *ty = syn::parse_quote!((#anonymous));
            }
        }
    }
}

/// Completes the generics of a function, and gives the types that it holds.
pub fn complete_function(signature: &mut Signature) -> Vec<Ident> {
    let mut held = Held::default();
    held.visit_signature_mut(signature);
    signature.inputs.iter_mut().for_each(|input| Anonymous.visit_fn_arg_mut(input));
    complete(&mut signature.generics, &held.0);
    held.0
}

/// Completes the generics of an `impl` for this type, or without one of a trait, whose functions hold these types.
pub fn complete_block(generics: &mut Generics, own_type: Option<&Type>, held: Vec<Ident>) {
    let mut held = Held(held);
    if let Some(own_type) = own_type.filter(|_| held.0.iter().any(|name| name == "Self")) {
        held.visit_type_mut(&mut own_type.clone());
    }
    complete(generics, &held.0);
}

fn complete(generics: &mut Generics, held: &[Ident]) {
    let declared =
        generics.type_params().map(|syn::TypeParam { ident, .. }| (syn::parse_quote!(#ident), held.contains(ident)));
    let mut types: Vec<(Type, bool)> = declared.collect();
    for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
        if let WherePredicate::Type(syn::PredicateType { bounded_ty: ty @ Type::Path(_), lifetimes: None, .. }) =
            predicate
            && types.iter().all(|(known, _)| known.to_token_stream().to_string() != ty.to_token_stream().to_string())
        {
            types.push((ty.clone(), false));
        }
    }
    for (ty, is_held) in types {
        let added = Punctuated::<_, Token![+]>::from_iter(missing(&bounds_of(&ty, generics), is_held));
        // Bounds go beside those that are there, since clippy wants them in one place.
        match generics
            .type_params_mut()
            .find(|parameter| matches!(&ty, Type::Path(ty) if ty.path.is_ident(&parameter.ident)))
        {
            _ if added.is_empty() => {}
            Some(parameter) if !parameter.bounds.is_empty() => parameter.bounds.extend(added),
            _ => generics.make_where_clause().predicates.push(syn::parse_quote!(#ty: #added)),
        }
    }
}
