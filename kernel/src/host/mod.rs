//! How the host runs a kernel: what its captures, ids and operators become, and the loops over its items.
//!
//! Safe kernels cannot race because each view here offers only the indexing that is safe for its kind of accessor.

pub mod argument;
pub mod atomic;
pub mod body;
pub(crate) mod elements;
pub(crate) mod flat;
pub(crate) mod group;
pub(crate) mod item;
pub mod lanes;
pub(crate) mod local;
pub mod operators;
pub mod parts;
pub(crate) mod plain;
mod planes;
pub mod position;
pub mod prefetch;
pub mod reducers;
pub(crate) mod shape;
pub mod simd;
pub(crate) mod slices;
pub mod tile;
pub mod view;
