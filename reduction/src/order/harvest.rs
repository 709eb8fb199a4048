//! What is left of a reduction by value when its items have run, on any device.

use std::ops::Range;

use windrow::ir::Strategy;

use super::exact;
use super::tree::{self, Root};
use crate::operators::algebra::{Rules, join};

/// The state of a reduction by value, over some items.
#[allow(missing_debug_implementations, reason = "users' values need not be `Debug`")]
pub struct Harvest<A: Rules> {
    pub strategy: Strategy,
    pub start: A::Accumulator,
    /// Of a selection: the elements that it has filled.
    pub items: Range<usize>,
    /// In a tree, the roots over `items`. In any order, values whose positions mean nothing.
    pub roots: Vec<Root<A::Accumulator>>,
    pub words: Vec<i64>,
}

impl<A: Rules> Harvest<A> {
    /// That of a reduction whose results are in a buffer.
    pub fn without_values(items: Range<usize>) -> Self {
        Self { strategy: Strategy::Tree, start: A::NEUTRAL, items, roots: Vec::new(), words: Vec::new() }
    }

    pub fn total(&self) -> A::Accumulator {
        match self.strategy {
            Strategy::Exact => exact::rounded(&self.words, self.start),
            _ => join::<A>(self.start, tree::fold::<A>(&self.roots)),
        }
    }
}

impl<A: Rules> Clone for Harvest<A> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), roots: self.roots.clone(), words: self.words.clone(), ..*self }
    }
}
