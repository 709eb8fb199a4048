//! Windrow's reductions: what to combine, in which order, and how the host does it.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.
//!
//! [`order`] uses `operators`, and [`host`] and `shard` use both. The files beside them are the builder that users see.

// The macros name `::windrow`.
extern crate windrow_kernel as windrow;

mod builder;
mod constructors;
pub mod host;
mod kind;
pub mod list;
mod operators;
pub mod order;
pub mod placement;
pub mod property;
mod reducers;
mod scans;
mod shard;
mod spread;
mod trace;

pub use crate::builder::Reduction;
pub use crate::constructors::{
    all, any, argmax, argmin, bit_and, bit_or, bit_xor, count, fold, max, mean_variance, mean_variance_wide, min,
    nan_max, nan_min, product, reduce, sum, sum_wide,
};
pub use crate::list::Reductions;
pub use crate::operators::algebra::{Algebra, Inside, Key};
pub use crate::operators::built_in::{
    ArgMax, ArgMin, BitAnd, BitOr, BitXor, Count, Max, Min, NanMax, NanMin, Product, Sum, SumWide, Widen,
};
pub use crate::operators::custom::{Custom, Monoid, Operator};
pub use crate::operators::moments::{MeanVariance, MeanVarianceWide, Moments};
pub use crate::operators::select::Select;
pub use crate::placement::{List, Offset, Target};
pub use crate::scans::{select, select_or, without_start};
pub use crate::shard::error::PartialError;
pub use crate::shard::partial::Partial;
