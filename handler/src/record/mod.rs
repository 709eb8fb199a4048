//! Recording without the public types, and the checks that every command passes on every device alike.

pub mod checks;
pub mod draft;
mod job;
pub mod kept;
pub mod loops;
mod structure;
pub mod validate;
