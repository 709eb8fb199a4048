//! Writes seeded random programs, each once as a kernel and once as plain wrapping Rust.

mod program;

use proc_macro::TokenStream;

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
