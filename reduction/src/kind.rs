//! The part of a reduction that is known at compile time.

use windrow::ir::{Spread, Strategy, Upkeep};

use crate::operators::algebra::{Rules, Sensitivity};

/// Everything about a reduction that is known at compile time.
pub trait Kind: 'static {
    type Algebra: Rules;

    const SPREAD: Spread;
    const STRATEGY: Strategy;
    const DETERMINISTIC: bool;
    /// How it stays accurate.
    const UPKEEP: Upkeep = match (Self::STRATEGY, Self::Algebra::SENSITIVITY, Self::SPREAD) {
        (Strategy::AnyOrder, Sensitivity::Rounding, Spread::Bins) if Self::Algebra::IS_FLOAT_SUM => {
            if size_of::<Accumulator<Self>>() == size_of::<f32>() { Upkeep::Widening } else { Upkeep::None }
        }
        (Strategy::AnyOrder, Sensitivity::Rounding, _) => Upkeep::ShortRuns,
        _ => Upkeep::None,
    };
}

pub type Accumulator<K> = <<K as Kind>::Algebra as Rules>::Accumulator;
pub type Input<K> = <<K as Kind>::Algebra as Rules>::Input;
