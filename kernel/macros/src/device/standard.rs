//! An `impl` of one of the standard library's traits, such as `Add`.
//!
//! Such a trait has no room for a twin. Both forms go into an `impl` of its namesake, which the user's then calls.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, GenericArgument, ImplItem, ItemImpl, Path, PathArguments, Result, Type, Visibility};

use super::function::{Function, Home};
use super::{attributes, member};
use crate::tree::{is_named, spelling};

/// The traits that give a value and have an `Output`, and those that assign, by the stems of their names.
const OPERATORS: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";

/// The one method of the standard trait that a path may name.
pub fn method_of(path: &Path) -> Option<String> {
    let mut names = Vec::from_iter(path.segments.iter().map(|segment| spelling(&segment.ident)));
    let name = names.pop()?;
    let is_standard = |module: &String| ["std", "core", "ops", "cmp", "convert", "default"].contains(&module.as_str());
    let is_operator = |stem: &str| OPERATORS.split(' ').any(|operator| operator == stem);
    Some(match name.as_str() {
        _ if !names.iter().all(is_standard) => return None,
        "IndexMut" => "index_mut".into(),
        "PartialEq" => "eq".into(),
        "PartialOrd" => "partial_cmp".into(),
        "Neg" | "Not" | "Index" | "Default" | "From" => name.to_lowercase(),
        _ if is_operator(&name) => name.to_lowercase(),
        _ => name.strip_suffix("Assign").filter(|stem| is_operator(stem))?.to_lowercase() + "_assign",
    })
}

/// The method of an `impl` that has the name and the members of a standard trait.
pub fn implemented(block: &ItemImpl) -> Option<&syn::ImplItemFn> {
    let path = &block.trait_.as_ref()?.1;
    let method = method_of(path)?;
    let needs_output = !method.contains('_') && !matches!(method.as_str(), "eq" | "default" | "from");
    let has_output = block.items.iter().any(|item| matches!(item, ImplItem::Type(ty) if ty.ident == "Output"));
    let function = block.items.iter().find_map(|item| match item {
        ImplItem::Fn(function) if function.sig.ident == method => Some(function),
        _ => None,
    });
    let is_comparison = matches!(method.as_str(), "eq" | "partial_cmp");
    function
        .filter(|_| has_output == needs_output && (is_comparison || block.items.len() == 1 + usize::from(has_output)))
}

/// `exists_already` says that the standard trait is implemented elsewhere, to the same effect.
pub fn expand(block: &ItemImpl, written: &syn::ImplItemFn, exists_already: bool) -> Result<TokenStream> {
    let is_other = |item: &&ImplItem| matches!(item, ImplItem::Fn(function) if function.sig.ident != written.sig.ident);
    if let Some(other) = block.items.iter().find(is_other) {
        return Err(Error::new_spanned(
            other,
            format!("a kernel uses only `{}`: remove this method", written.sig.ident),
        ));
    }
    let last = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last()).expect("it implements a trait");
    let namesake = quote!(::windrow::__private::traits::#last);
    let mut signature = written.sig.clone();
    let kept =
        Vec::from_iter(written.attrs.iter().filter(|attribute| !is_named(attribute.path(), "must_use")).cloned());
    let function = Function {
        attributes: &kept,
        visibility: &Visibility::Inherited,
        signature: &written.sig,
        body: Some(&written.block),
        home: Home::Namesake,
        builtin: false,
    };
    let (native, twin_body) = function.forms()?;
    let twin = member::twin_function(&function, &twin_body);
    let refusals = attributes::refuse_macros(&written.attrs);
    let existence = attributes::existence(&block.attrs);
    let lints = crate::twin::allowed_lints();
    let (generics, _, bounds) = block.generics.split_for_impl();
    let own_type = &block.self_ty;
    let mut items =
        quote!(#existence #lints impl #generics #namesake for #own_type #bounds { #refusals #native #twin });
    if matches!(spelling(&last.ident).as_str(), "Index" | "IndexMut") {
        items.extend(indexing(block, last, &namesake).into_iter().map(|item| quote!(#existence #lints #item)));
    }
    if exists_already {
        return Ok(items);
    }

    let mut names = Vec::new();
    for (input, name) in signature.inputs.iter_mut().zip(function.parameter_names()) {
        match input {
            syn::FnArg::Receiver(receiver) => {
                receiver.mutability = receiver.mutability.filter(|_| receiver.reference.is_some());
                names.push(receiver.self_token.to_token_stream());
            }
            syn::FnArg::Typed(typed) => {
                *typed.pat = syn::parse_quote!(#name);
                names.push(name.to_token_stream());
            }
        }
    }
    // The user's method may take more lifetimes than the trait's, but the namesake's does not.
    if let (PathArguments::AngleBracketed(given), Some(syn::FnArg::Typed(operand))) =
        (&last.arguments, signature.inputs.last_mut())
        && let Some(GenericArgument::Type(ty)) = given.args.first()
        && !last.ident.to_string().starts_with("Partial")
    {
        *operand.ty = ty.clone();
    }
    let documents = written.attrs.iter().filter(|attribute| !is_named(attribute.path(), "inline"));
    let forward = quote!(#(#documents)* #[inline] #signature { <Self as #namesake>::__windrow_operate(#(#names),*) });
    let mut standard = block.clone();
    for item in standard.items.iter_mut().filter(|item| matches!(item, ImplItem::Fn(_))) {
        *item = ImplItem::Verbatim(forward.clone());
    }
    Ok(quote!(#standard #items))
}

/// What lets `[]` in a kernel reach a user's `Index` or `IndexMut`, with each type that such an index can have there.
fn indexing(block: &ItemImpl, implemented: &syn::PathSegment, namesake: &TokenStream) -> Vec<TokenStream> {
    let PathArguments::AngleBracketed(arguments) = &implemented.arguments else { return Vec::new() };
    let Some(GenericArgument::Type(index)) = arguments.args.first() else { return Vec::new() };
    let private = quote!(::windrow::__private);
    let at = crate::tree::hidden("at", Span::call_site());
    let mut forms = vec![(index.to_token_stream(), quote!(#at.0))];
    let is_usize = matches!(index, Type::Path(ty) if ty.path.is_ident("usize"));
    if is_usize || matches!(index, Type::Array(_)) {
        forms.push((quote!(#private::Own<#index>), quote!(#private::Own::id(#at.0))));
    }
    if is_usize {
        forms.push((quote!(#private::Zero), quote!(0)));
    }
    let (generics, _, bounds) = block.generics.split_for_impl();
    let own_type = &block.self_ty;
    let output = quote!(<#own_type as ::core::ops::Index<#index>>::Output);
    let mut items = Vec::new();
    for (form, plain) in forms {
        let is_mutable = implemented.ident == "IndexMut";
        let wrapped = quote!(#private::At<#form, #is_mutable>);
        let operate = quote!(<Self as #namesake>::__windrow_operate(self, #plain));
        let record =
            quote!(#private::twin::overloaded_index([base, at], #is_mutable, <Self as #namesake>::__windrow_record));
        let erased = quote!((base: #private::Erased, at: #private::Erased) -> #private::Erased);
        let mut add =
            |name, members| items.push(quote!(#[doc(hidden)] impl #generics #name for #own_type #bounds { #members }));
        // rustc never reads through the index of a place that is changed.
        let read = if is_mutable { quote!(#private::native::never()) } else { operate.clone() };
        add(
            quote!(::core::ops::Index<#wrapped>),
            quote!(type Output = #output; #[inline(always)] fn index(&self, #at: #wrapped) -> &#output { #read }),
        );
        if is_mutable {
            add(
                quote!(::core::ops::IndexMut<#wrapped>),
                quote!(#[inline(always)] fn index_mut(&mut self, #at: #wrapped) -> &mut #output { #operate }),
            );
            add(quote!(#private::twin::IndexableMut<#form>), quote!(fn index_mut #erased { #record }));
        } else {
            add(quote!(#private::twin::Indexable<#form>), quote!(type Output = #output; fn index #erased { #record }));
        }
    }
    items
}
