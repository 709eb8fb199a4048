//! The attributes of device functions. None may remove or rewrite the native form and leave the twin as it was.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Meta, Result, Token};

use crate::tree::{is_named, spelling};

/// The attributes that leave a function's code as it is written, and the tools whose attributes all do.
const INERT: &str = "allow automatically_derived cfg cold coverage deny deprecated doc expect export_name forbid inline \
    instruction_set intrinsic link_section must_use no_mangle optimize target_feature track_caller unsafe warn";
const TOOLS: &str = "clippy diagnostic miri rust_analyzer rustfmt";

/// An attribute, with the conditions of each `cfg_attr` that it was written in.
struct Conditional {
    conditions: Vec<TokenStream>,
    meta: Meta,
}

impl Conditional {
    fn may_be_macro(&self) -> bool {
        let segments = &self.meta.path().segments;
        let known = if segments.len() == 1 { INERT } else { TOOLS };
        let first = spelling(&segments[0].ident);
        !known.split_whitespace().any(|name| name == first)
    }
}

fn flattened(attributes: &[Attribute]) -> Vec<Conditional> {
    attributes.iter().flat_map(|attribute| flatten(attribute.meta.clone(), &[])).collect()
}

fn flatten(meta: Meta, outer: &[TokenStream]) -> Vec<Conditional> {
    if let Meta::List(list) = &meta
        && is_named(&list.path, "cfg_attr")
        && let Ok((condition, inner)) = list.parse_args_with(parse_cfg_attr)
    {
        let conditions = [outer, &[condition]].concat();
        return inner.into_iter().flat_map(|meta| flatten(meta, &conditions)).collect();
    }
    vec![Conditional { conditions: outer.to_vec(), meta }]
}

fn parse_cfg_attr(input: ParseStream) -> Result<(TokenStream, Punctuated<Meta, Token![,]>)> {
    let mut condition = TokenStream::new();
    while input.parse::<Option<Token![,]>>()?.is_none() {
        condition.extend([input.parse::<TokenTree>()?]);
    }
    Ok((condition, Punctuated::parse_terminated(input)?))
}

/// The attributes that keep an item exactly where these keep their function.
pub fn existence(attributes: &[Attribute]) -> TokenStream {
    let cfgs = flattened(attributes).into_iter().filter(|attribute| is_named(attribute.meta.path(), "cfg"));
    cfgs.map(|Conditional { conditions, meta }| quote!(#[cfg_attr(all(#(#conditions),*), #meta)])).collect()
}

/// Whether any of these could be an attribute macro.
pub fn may_have_macro(attributes: &[Attribute]) -> bool {
    flattened(attributes).iter().any(Conditional::may_be_macro)
}

/// An error for each attribute macro, in the configurations where it would run.
pub fn refuse_macros(attributes: &[Attribute]) -> TokenStream {
    let message = "this attribute could change a device function on the host alone: \
        remove it, or put it on a plain function that calls this one";
    let existence = existence(attributes);
    let refusal = |Conditional { conditions, meta }| {
        let error = Error::new_spanned(meta, message).into_compile_error();
        quote!(#existence #[cfg(all(#(#conditions),*))] #error)
    };
    flattened(attributes).into_iter().filter(Conditional::may_be_macro).map(refusal).collect()
}
