//! What to combine. Each operator is written once, in the kernel language.

pub mod algebra;
pub mod built_in;
pub mod custom;
pub mod moments;
pub mod select;
