//! Runs many items through one copy of each loop that they all take alike.
//!
//! LLVM vectorises only innermost loops, so the loop over the items must go inside the kernel's own. `plan` finds what is
//! the same for all *lanes*, by data flow alone. `print` runs that once, and the rest as loops over the lanes. Each item
//! still does its own operations in its own order.
//!
//! The closure must put the same constraints on types as the item's own, or a literal could get another type than in the
//! IR that was proven.

mod plan;
mod print;

use proc_macro2::TokenStream;
use syn::Pat;

use crate::lower::Capture;
use crate::tree::Node;

/// The body of a kernel's closure for lanes, or `None` if it has no loop to share.
pub fn body(kernel: &Node, captures: &[Capture], reducers: &[&Pat]) -> Option<TokenStream> {
    let plan = plan::of(kernel)?;
    print::body(&plan, kernel, captures, reducers)
}
