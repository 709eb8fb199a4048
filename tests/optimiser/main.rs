//! The optimiser changes no result, removes no check that could fail, and says what it did.

#[path = "../common/mod.rs"]
mod common;
mod explaining;
mod faults;
mod fusion;
mod lanes;
mod mappings;
mod proofs;
mod regrouping;
