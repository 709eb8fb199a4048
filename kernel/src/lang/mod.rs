//! What users write: the types of values, ranges and accessors, and the traits that bound generic kernels.

pub mod accessor;
pub mod atomic;
pub mod blame;
pub mod element;
pub mod fault;
pub mod fence;
pub mod launch;
pub mod layout;
pub mod methods;
pub mod number;
pub mod parameter;
pub mod range;
pub mod space;
pub mod steps;
pub mod variants;
