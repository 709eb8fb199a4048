//! Why partials are refused.

use std::ops::Range;

/// Why partials cannot be merged, finished or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PartialError {
    /// No partial covers these items.
    #[error("no partial covers the items {0:?}")]
    Gap(Range<usize>),
    /// Both partials cover these items.
    #[error("both partials cover the items {0:?}")]
    Overlap(Range<usize>),
    /// The partials differ in their operator, types, order or identity.
    #[error("expected a partial of the reduction `{expected}`, but found one of `{found}`")]
    #[non_exhaustive]
    DifferentReduction {
        /// The reduction that was asked for.
        expected: String,
        /// The reduction that was given.
        found: String,
    },
    /// The bytes are cut short, changed, or no partial at all.
    #[error("these bytes are not a whole partial: {0}")]
    Damaged(&'static str),
    /// A later release wrote the bytes.
    #[error("this partial has format version {0}, which needs a newer Windrow")]
    NewerFormat(u16),
}
