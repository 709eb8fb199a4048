//! Writes seeded random programs, each once as a kernel and once as plain wrapping Rust.
//!
//! It also has the small procedural macros that kernels are tested beside.

mod indexing;
mod program;

use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

use program::{Dialect, program};

/// `programs!(first, end)` calls `check!(name, |x, y, i| kernel_body, plain_body, "source")` for each seed in that range.
#[proc_macro]
pub fn programs(input: TokenStream) -> TokenStream {
    let bounds: Vec<u64> = input.to_string().split(',').map(|bound| bound.trim().parse().expect("a seed")).collect();
    let check = |seed| {
        let (kernel, plain) = (program(seed, Dialect::Kernel), program(seed, Dialect::Plain));
        format!("check!(seed_{seed}, |x, y, i| {{ {kernel} }}, {{ {plain} }}, {kernel:?});")
    };
    (bounds[0]..bounds[1]).map(check).collect::<String>().parse().expect("balanced tokens")
}

/// `indexings!(count)` is an array of `case!(|r, c, x, m, a, b, s, out| kernel_body, plain_body, "source")`.
#[proc_macro]
pub fn indexings(input: TokenStream) -> TokenStream {
    let case = |seed| {
        let [kernel, plain] = [Dialect::Kernel, Dialect::Plain].map(|dialect| indexing::program(seed, dialect));
        format!("case!(|r, c, x, m, a, b, s, out| {{ {kernel} }}, {{ {plain} }}, {kernel:?}),")
    };
    let cases = String::from_iter((0..input.to_string().parse().expect("a count")).map(case));
    format!("[{cases}]").parse().expect("balanced tokens")
}

/// `counted!()` is 0, then 1, and so on, in the order in which rustc expands it.
#[proc_macro]
pub fn counted(_: TokenStream) -> TokenStream {
    static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    format!("{}_usize", NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)).parse().expect("a literal")
}

/// `with_id!(body)` is `kernel!(|i| body)`, with an `i` that the body sees.
#[proc_macro]
pub fn with_id(body: TokenStream) -> TokenStream {
    kernel_with_id(Span::call_site(), body)
}

/// `with_private_id!(body)` is `kernel!(|i| body)`, with an `i` that the body does not see.
#[proc_macro]
pub fn with_private_id(body: TokenStream) -> TokenStream {
    kernel_with_id(Span::mixed_site(), body)
}

fn kernel_with_id(hygiene: Span, body: TokenStream) -> TokenStream {
    let tokens = |text: &str| text.parse::<TokenStream>().expect("balanced tokens");
    let id = TokenTree::from(Ident::new("i", hygiene));
    let closure = TokenStream::from_iter([tokens("|"), id.into(), tokens("|"), body]);
    let arguments = TokenTree::from(Group::new(Delimiter::Parenthesis, closure));
    TokenStream::from_iter([tokens("::windrow::kernel!"), arguments.into()])
}

/// Turns each `1111` of its item into `3333`.
#[proc_macro_attribute]
pub fn rewrite(_: TokenStream, item: TokenStream) -> TokenStream {
    item.to_string().replace("1111", "3333").parse().expect("balanced tokens")
}

/// Leaves its item as it is.
#[proc_macro_attribute]
pub fn unchanged(_: TokenStream, item: TokenStream) -> TokenStream {
    item
}
