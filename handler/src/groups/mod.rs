//! Commands of several stages: once, in loops, or kept to be replayed.

mod loops;
pub mod multi_kernel;
pub mod recording;
pub mod results;
