//! The procedural macros of Windrow.
//!
//! User code is first lowered to the small tree in `tree`, which is where unsupported Rust is refused. Two printers
//! then turn that one tree into native code and into its twin, which records IR. Both make the same calls with the
//! same type constraints, so rustc infers the same types in both and the macros never learn one.

mod builtin;
mod derive;
mod desugar;
mod device;
mod group;
mod kernel;
mod lower;
mod native;
mod tree;
mod twin;

use proc_macro::TokenStream;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a kernel of a closure: `kernel!(|i, reducers..| ..)` for `parallel_for`, `kernel!(|| ..)` for `single_task`.
///
/// Write it inside the call that records it: the types of its reducers come from there.
/// `kernel!(fast_math, |i| ..)` allows contraction and the device's approximate functions.
///
/// The id is a `usize`, or an array that `|[row, column]|` or `|i @ [row, column]|` takes apart. It also answers
/// `linear()`, `range()` and `offset()`. The manual's `docs/kernel-language.md` lists the constructs and methods.
#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    finish(kernel::expand(input.into(), false))
}

/// Makes a kernel that runs once per work-group of an `NdRange`: `group_kernel!(|g, reducers..| ..)`.
///
/// `g.each(|i| ..)` runs a phase over the group's items, waits for all of them, and gives their values as local memory.
#[proc_macro]
pub fn group_kernel(input: TokenStream) -> TokenStream {
    finish(kernel::expand(input.into(), true))
}

/// Lets kernels call a function, or the functions of an `impl` block. They stay callable from ordinary Rust.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    // The item stays beside its error, so that its callers report nothing more.
    finish(device::expand(options.into(), item.clone()).or_else(|error| {
        let error = error.into_compile_error();
        Ok(quote::quote!(#error #item))
    }))
}

/// Lets a `Copy` struct of elements be used in buffers, kernels and reductions.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derive::expand))
}
