//! Windrow's reductions: operators, properties, reducers, the tree order, exact sums and shards.
//!
//! This crate is an internal part of [`windrow`](https://docs.rs/windrow), and promises no stable API of its own.

// The macros name `::windrow`.
extern crate windrow_kernel as windrow;

mod algebra;
mod builder;
mod columns;
mod exact;
mod format;
#[allow(missing_docs)]
mod list;
mod moments;
mod operator;
mod partial;
#[allow(missing_docs)]
mod placement;
pub mod property;
#[allow(missing_debug_implementations)]
mod reducer;
#[allow(missing_debug_implementations)]
mod sink;
mod tree;

pub use algebra::{
    Algebra, ArgMax, ArgMin, BitAnd, BitOr, BitXor, Count, Max, Min, NanMax, NanMin, Product, Sum, SumWide, Widen, all,
    any, argmax, argmin, bit_and, bit_or, bit_xor, count, max, min, nan_max, nan_min, product, sum, sum_wide,
};
pub use builder::Reduction;
pub use list::Reductions;
pub use moments::{MeanVariance, Moments, mean_variance};
pub use operator::{Custom, Monoid, Operator, fold, reduce};
pub use partial::{Partial, PartialError};
pub use placement::Target;

/// What Windrow's other crates use. Nothing here is stable.
#[doc(hidden)]
pub mod __private {
    pub use crate::exact::words_for;
    pub use crate::list::{ReductionList, Run};
    pub use crate::placement::{Destination, Geometry, IntoDestination, Placement, PlacementError, max_tree_bins};
    pub use crate::sink::NoRoomForBins;
    pub use crate::tree::{BLOCK, FOLDED_LEVELS, folds_steps};
}
