//! What only CUDA plans: its modules, and the graphs of recordings.

pub mod code;
pub mod steering;
pub mod unrolling;
