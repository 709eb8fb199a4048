//! In which order to combine: the fixed tree, and the exact sum that has no order. Both are fixed for ever.

pub mod exact;
pub(crate) mod harvest;
pub(crate) mod tree;
