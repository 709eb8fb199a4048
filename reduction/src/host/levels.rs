//! Keeps reductions in any order about as accurate as a tree.
//!
//! An accumulator's error grows with the number of joins that it takes in a row. So none takes more than [`RUN`]: it is
//! then carried into one of the next level, and starts afresh.

use super::forest::join_rows;
use super::room::{self, Aligned};
use crate::operators::algebra::{Rules, join};

pub const RUN: u8 = 64;
/// Carries of whole lanes are rare, so they can afford shorter runs.
const LANE_RUN: u8 = 8;

struct Level<V> {
    values: Aligned<V>,
    /// The carries that each value has taken, or that all have.
    counts: Vec<u8>,
}

/// The levels above a sink's own lanes or bins. Each is made when it is first needed.
pub struct Levels<V> {
    levels: Vec<Level<V>>,
    width: usize,
}

impl<V: Copy> Levels<V> {
    pub fn new(width: usize) -> Self {
        Self { levels: Vec::new(), width }
    }

    fn level<A: Rules<Accumulator = V>>(&mut self, height: usize, counts: usize) -> &mut Level<V> {
        if height == self.levels.len() {
            self.levels.push(Level { values: room::filled(A::NEUTRAL, self.width), counts: room::zeroed(counts) });
        }
        &mut self.levels[height]
    }

    /// Takes the value of a bin that has had its run.
    #[cold]
    #[inline(never)]
    pub fn carry_bin<A: Rules<Accumulator = V>>(&mut self, bin: usize, mut value: V) {
        for height in 0.. {
            let level = self.level::<A>(height, self.width);
            value = join::<A>(level.values[bin], value);
            level.counts[bin] = (level.counts[bin] + 1) % RUN;
            if level.counts[bin] != 0 {
                return level.values[bin] = value;
            }
            level.values[bin] = A::NEUTRAL;
        }
    }

    /// Takes the values of the first lanes, and makes those neutral.
    pub fn carry_lanes<A: Rules<Accumulator = V>>(&mut self, lanes: &mut [V]) {
        let mut is_full = self.level::<A>(0, 1).take_lanes::<A>(lanes);
        let mut height = 0;
        while is_full {
            height += 1;
            self.level::<A>(height, 1);
            let (below, above) = self.levels.split_at_mut(height);
            is_full = above[0].take_lanes::<A>(&mut below[height - 1].values);
        }
    }

    /// Gives all that was carried back to the lanes or bins.
    pub fn settle<A: Rules<Accumulator = V>>(&mut self, values: &mut [V]) {
        self.levels.drain(..).for_each(|level| join_rows::<A>(values, &level.values));
    }
}

impl<V: Copy> Level<V> {
    /// Says whether that ends its run.
    fn take_lanes<A: Rules<Accumulator = V>>(&mut self, lanes: &mut [V]) -> bool {
        join_rows::<A>(&mut self.values, lanes);
        lanes.fill(A::NEUTRAL);
        self.counts[0] = (self.counts[0] + 1) % LANE_RUN;
        self.counts[0] == 0
    }
}
