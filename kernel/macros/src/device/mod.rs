//! `#[device]`: gives functions their twins.

mod free;
mod function;
mod member;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Error, ImplItem, Item, Result, TraitItem, Visibility};

use self::function::{Function, Home};
use crate::builtin;

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let builtin = options.to_string() == "builtin";
    if !builtin && !options.is_empty() {
        return Err(Error::new_spanned(options, "`#[device]` takes no options"));
    }
    let item = syn::parse2(item)?;
    let function = |attributes, visibility, signature, body, home| {
        expand_function(&Function { attributes, visibility, signature, body, home, builtin })
    };
    match &item {
        Item::Fn(f) => function(&f.attrs, &f.vis, &f.sig, Some(&f.block), Home::Module),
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
                    check_trait_function(block, f)?;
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
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a `fn`, an `impl` or a `trait`; a struct takes `#[derive(Element)]`",
        )),
    }
}

fn expand_function(function: &Function<'_>) -> Result<TokenStream> {
    let (native, twin_body) = function.forms()?;
    let mut items = native;
    items.extend(match function.home {
        Home::Module => free::twin(function, &twin_body),
        _ => member::twins(function, &twin_body),
    });
    Ok(items)
}

fn check_trait_function(owner: &syn::ItemTrait, function: &syn::TraitItemFn) -> Result<()> {
    let name = &function.sig.ident;
    // An `impl` without `#[device]` could replace the default on the host alone.
    let message = if function.default.is_some() {
        "a device trait has no default bodies: write this in each `impl`, or as a generic `#[device] fn`".into()
    } else if builtin::is_shadowed(name) {
        format!(
            "on a number or an array, Rust's own `{name}` would run instead: choose another name, or write a `#[device] fn`"
        )
    } else if function.sig.receiver().is_some() && owner.supertraits.is_empty() {
        format!("a kernel calls methods only on elements: write `trait {}: Element`", owner.ident)
    } else {
        return Ok(());
    };
    Err(Error::new_spanned(name, message))
}
