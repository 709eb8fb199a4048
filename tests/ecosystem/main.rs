//! The features `ndarray` and `num-complex`, against those crates' own results.

#[path = "../common/mod.rs"]
mod common;

mod arrays;
mod complex;
