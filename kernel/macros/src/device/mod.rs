//! `#[device]`: gives functions their twins.

mod attributes;
mod bounds;
mod free;
mod function;
mod member;
mod signature;
mod standard;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, ImplItem, Item, Result, TraitItem, Visibility};

use self::function::{Function, Home};
use crate::builtin;
use crate::tree::is_named;

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let option = options.to_string();
    if !matches!(option.as_str(), "" | "builtin" | "__windrow_last") {
        return Err(Error::new_spanned(options, "`#[device]` takes no options"));
    }
    let mut item = syn::parse2(item)?;
    if let Item::Struct(syn::ItemStruct { attrs, .. }) | Item::Enum(syn::ItemEnum { attrs, .. }) = &mut item {
        let derived = attrs.iter().filter(|a| is_named(a.path(), "derive")).map(|derive| &derive.meta);
        let derived: Attribute = syn::parse_quote!(#[windrow_derived(#(#derived),*)]);
        attrs.extend([syn::parse_quote!(#[derive(::windrow::__private::DeviceType)]), derived]);
        return Ok(item.into_token_stream());
    }
    let attributes = attributes_of(&mut item)?;
    if option.is_empty() && attributes::may_have_macro(attributes) {
        // The other macros go first, so that both forms are printed from what they leave.
        attributes.push(syn::parse_quote!(#[::windrow::device(__windrow_last)]));
        return Ok(item.into_token_stream());
    }
    let mut expanded = attributes::refuse_macros(attributes);
    let builtin = option == "builtin";
    if builtin {
        // Built-in methods skip checks that users' need, so they name a path that exists only inside Windrow.
        let at = options.span();
        expanded.extend(quote_spanned!(at=> #[allow(unused_imports)] use ::windrow::lang::methods as _;));
    }
    complete_bounds(&mut item);
    expanded.extend(expand_item(&item, builtin)?);
    Ok(expanded)
}

fn attributes_of(item: &mut Item) -> Result<&mut Vec<Attribute>> {
    match item {
        Item::Fn(function) => Ok(&mut function.attrs),
        Item::Impl(block) => Ok(&mut block.attrs),
        Item::Trait(block) => Ok(&mut block.attrs),
        other => Err(misplaced(other)),
    }
}

fn misplaced(item: &Item) -> Error {
    Error::new_spanned(item, "`#[device]` goes on a `fn`, an `impl`, a `trait`, a `struct` or an `enum`")
}

fn complete_bounds(item: &mut Item) {
    match item {
        Item::Fn(function) => drop(bounds::complete_function(&mut function.sig)),
        Item::Impl(block) => {
            let signatures = block
                .items
                .iter_mut()
                .filter_map(|item| if let ImplItem::Fn(f) = item { Some(&mut f.sig) } else { None });
            let held = signatures.flat_map(bounds::complete_function).collect();
            bounds::complete_block(&mut block.generics, Some(&block.self_ty), held);
        }
        Item::Trait(block) => {
            let has_methods =
                block.items.iter().any(|item| matches!(item, TraitItem::Fn(f) if f.sig.receiver().is_some()));
            let signatures = block
                .items
                .iter_mut()
                .filter_map(|item| if let TraitItem::Fn(f) = item { Some(&mut f.sig) } else { None });
            let held = signatures.flat_map(bounds::complete_function).collect();
            bounds::complete_block(&mut block.generics, None, held);
            block.supertraits.extend(bounds::missing(&Vec::from_iter(&block.supertraits.clone()), false));
            if has_methods {
                // The twins of its methods are looked up on a sample, which only such a type has.
                block.supertraits.push(syn::parse_quote!(::windrow::__private::Object));
            }
        }
        _ => {}
    }
}

/// Gives kernels a standard trait that is implemented already, to the same effect as by this `impl`.
pub fn give_to_kernels(block: &syn::ItemImpl) -> Result<TokenStream> {
    standard::expand(block, standard::implemented(block).expect("it is a standard trait"), true)
}

fn expand_item(item: &Item, builtin: bool) -> Result<TokenStream> {
    let function = |attributes, visibility, signature, body, home| {
        expand_function(&Function { attributes, visibility, signature, body, home, builtin })
    };
    match item {
        Item::Fn(f) => function(&f.attrs, &f.vis, &f.sig, Some(&f.block), Home::Module),
        Item::Impl(block) if let Some(function) = standard::implemented(block) => {
            standard::expand(block, function, builtin)
        }
        Item::Impl(block) => {
            let home = if block.trait_.is_some() { Home::TraitImpl } else { Home::Inherent };
            let mut expanded = block.clone();
            for (item, new) in block.items.iter().zip(&mut expanded.items) {
                if let ImplItem::Fn(f) = item {
                    *new = ImplItem::Verbatim(function(&f.attrs, &f.vis, &f.sig, Some(&f.block), home)?);
                }
            }
            Ok(expanded.into_token_stream())
        }
        Item::Trait(block) => {
            let mut expanded = block.clone();
            for (item, new) in block.items.iter().zip(&mut expanded.items) {
                if let TraitItem::Fn(f) = item {
                    check_trait_function(f, builtin)?;
                    *new = TraitItem::Verbatim(function(
                        &f.attrs,
                        &Visibility::Inherited,
                        &f.sig,
                        None,
                        Home::Trait(block),
                    )?);
                }
            }
            Ok(expanded.into_token_stream())
        }
        other => Err(misplaced(other)),
    }
}

fn expand_function(function: &Function<'_>) -> Result<TokenStream> {
    let (native, twin_body) = function.forms()?;
    let mut items = native;
    if matches!(function.home, Home::Module) {
        items.extend(free::twin(function, &twin_body));
    } else {
        // A member's attribute macros can run only after `#[device]`.
        items.extend(attributes::refuse_macros(function.attributes));
        items.extend(member::twins(function, &twin_body));
    }
    Ok(items)
}

fn check_trait_function(function: &syn::TraitItemFn, builtin: bool) -> Result<()> {
    let name = &function.sig.ident;
    // An `impl` without `#[device]` could replace the default on the host alone.
    let message = if function.default.is_some() {
        "a device trait has no default bodies: write this in each `impl`, or as a generic `#[device] fn`".into()
    } else if !builtin && builtin::is_shadowed(name) {
        format!(
            "on a number or an array, Rust's own `{name}` would run instead: choose another name, or write a `#[device] fn`"
        )
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(name, message))
}
