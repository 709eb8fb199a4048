//! The macros that kernels know.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, LitStr, Macro, Result, Token};

use super::format::{Formatted, formatted, template};
use crate::tree::{generated, spelling};

pub enum Expanded {
    Code(Box<Expr>),
    Fail(String, Option<Box<Formatted>>),
    /// With the name of a variant of `Stream`.
    Print(Ident, Box<Formatted>),
}

pub fn macro_call(call: &Macro) -> Result<Expanded> {
    let name = call.path.segments.last().map(|segment| spelling(&segment.ident)).unwrap_or_default();
    let at = generated(call.span());
    let code = |tokens| syn::parse2(tokens).map(Expanded::Code);
    let operands = match name.as_str() {
        "print" | "println" | "eprint" | "eprintln" => return print(&name, call),
        "panic" | "unreachable" | "todo" | "unimplemented" => 0,
        "assert" => 1,
        "assert_eq" | "assert_ne" => 2,
        "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
            let always = Ident::new(name.trim_start_matches("debug_"), at);
            let arguments = &call.tokens;
            // `cfg!` would be a macro in a constant, which costs a kernel its proofs.
            let is_on = quote_spanned!(at=> const {
                #[cfg(debug_assertions)]
                let is_on = true;
                #[cfg(not(debug_assertions))]
                let is_on = false;
                is_on
            });
            return code(quote_spanned!(at=> if #is_on { #always!(#arguments); }));
        }
        "matches" => {
            return call.parse_body_with(|input: ParseStream| {
                let value: Expr = input.parse()?;
                input.parse::<Token![,]>()?;
                let arm: TokenStream = input.parse()?;
                code(quote_spanned!(at=> match (#value) { #arm => true, _ => false }))
            });
        }
        _ => return Err(Error::new_spanned(call, format!("a kernel cannot use `{name}!`: {}", advice(&name)))),
    };
    let arguments = Vec::from_iter(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
    let Some((operands, message)) = arguments.split_at_checked(operands) else {
        return Err(Error::new_spanned(call, format!("`{name}!` is missing an argument")));
    };
    let as_written = LitStr::new(&format!("{name}!({})", call.tokens).replace('{', "{{").replace('}', "}}"), at);
    let failure = match message {
        [] => quote_spanned!(at=> panic!(#as_written)),
        given => quote_spanned!(at=> panic!(#(#given),*)),
    };
    match (operands, message) {
        ([holds], _) => code(quote_spanned!(at=> if !(#holds) { #failure })),
        ([a, b], _) if name == "assert_eq" => code(quote_spanned!(at=> if (#a) != (#b) { #failure })),
        ([a, b], _) => code(quote_spanned!(at=> if (#a) == (#b) { #failure })),
        (_, []) => Ok(Expanded::Fail(format!("{name}!({})", call.tokens), None)),
        (_, [first, values @ ..]) => {
            let template = template(first)?;
            let message = template.value().replace("{{", "{").replace("}}", "}");
            let has_holes = template.value().replace("{{", "").contains('{');
            let text = has_holes.then(|| formatted(template, values, "").map(Box::new));
            Ok(Expanded::Fail(message, text.transpose()?))
        }
    }
}

fn print(name: &str, call: &Macro) -> Result<Expanded> {
    let arguments = Vec::from_iter(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
    let stream = Ident::new(if name.starts_with('e') { "Error" } else { "Out" }, generated(call.span()));
    let ending = if name.ends_with("ln") { "\n" } else { "" };
    let text = match &arguments[..] {
        [] => formatted(&LitStr::new("", call.span()), &[], ending),
        [first, values @ ..] => formatted(template(first)?, values, ending),
    };
    Ok(Expanded::Print(stream, Box::new(text?)))
}

fn advice(name: &str) -> &'static str {
    match name {
        "dbg" => "use `eprintln!`",
        "format" | "write" | "writeln" => "a kernel has no text but what it prints: use `println!`",
        "vec" => "use an array, such as `[0.0; 8]`",
        _ => {
            "use a `#[device] fn` or a closure; the macros are `matches!`, `println!`, `panic!`, the assertions and their kin"
        }
    }
}
