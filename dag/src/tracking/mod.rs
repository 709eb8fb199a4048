//! Infers edges and data movement from accesses.
//!
//! All of it is settled at submission: a transfer is a node like any other, and so overlaps with kernels.

pub(crate) mod place;
pub(crate) mod registration;
pub mod tracked;
mod tracker;
