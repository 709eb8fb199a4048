//! Runs many items through one copy of each loop that they all take alike.
//!
//! LLVM vectorises only innermost loops, so the loop over the items must go inside the kernel's own. `plan` finds what is
//! the same for all *lanes*, by data flow alone. `print` runs that once, and the rest as loops over the lanes. Each item
//! still does its own operations in its own order.

mod plan;
mod print;

use proc_macro2::TokenStream;

use crate::lower::Capture;
use crate::tree::Node;

/// The body of a kernel's closure for lanes, or `None` if it has no loop to share. `reducers` is their pattern.
pub fn body(kernel: &Node, captures: &[Capture], reducers: &TokenStream) -> Option<TokenStream> {
    let plan = plan::of(kernel)?;
    print::body(&plan, kernel, captures, reducers)
}
