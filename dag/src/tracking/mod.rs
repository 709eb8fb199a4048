//! Infers edges and data movement from accesses.
//!
//! All of it is settled at submission: a transfer is a node like any other, and so overlaps with kernels.
//!
//! An access costs time in the logarithm of the buffer's history, beside what it removes from that. Where many commands
//! would each follow many others, they follow a *join* instead: a node without work that follows those.

mod blocks;
mod contents;
pub(crate) mod place;
mod readers;
pub(crate) mod registration;
mod segments;
pub mod tracked;
