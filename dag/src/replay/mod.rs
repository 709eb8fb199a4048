//! Stages that are kept, to be run many times. A group that has loops is run in the same way, once.

pub mod course;
pub mod outline;
pub mod script;
mod union;
