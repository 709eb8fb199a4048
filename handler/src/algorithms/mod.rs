//! Sorts, top-k, runs and matrix products: each is some stages of a multi-kernel group, or a whole command.

mod product;
mod runs;
mod sort;
mod stages;
mod top_k;

pub use self::product::Matrices;
