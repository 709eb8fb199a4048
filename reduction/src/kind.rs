//! The part of a reduction that is known at compile time.

use windrow::ir::{Spread, Strategy};

use crate::operators::algebra::Rules;

/// Everything about a reduction that is known at compile time.
pub trait Kind: 'static {
    type Algebra: Rules;

    const SPREAD: Spread;
    const STRATEGY: Strategy;
    const DETERMINISTIC: bool;
}

pub type Accumulator<K> = <<K as Kind>::Algebra as Rules>::Accumulator;
pub type Input<K> = <<K as Kind>::Algebra as Rules>::Input;
