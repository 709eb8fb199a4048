//! What each kind of target gives one host thread to gather its items' contributions in.

use std::ops::Range;

use super::reducer::Cursor;
use super::room::{self, Aligned};
use super::share::{Sequels, Setting};
use crate::kind::{Accumulator, Kind};
use crate::operators::algebra::Rules;
use crate::order::harvest::Harvest;
use crate::placement::{Geometry, Placement};

/// One reduction's part of a [`Share`](super::share::Share), whose methods these are.
pub trait Collector<K: Kind>: Send + Sized + 'static {
    /// # Safety
    /// Recording must have resolved the placement, and the bindings must hold its buffers for as long as the collector
    /// and its sequels live. Its offsets must have been checked against the items.
    unsafe fn new(placement: &Placement, start: Accumulator<K>, setting: Setting<'_>) -> Self;

    /// Where the items of the next piece write. It is valid until the collector is used again.
    fn cursor(&mut self) -> Cursor<Accumulator<K>>;

    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool);

    fn flush_folded(&mut self, _linear: usize, _len: usize) {
        unreachable!("it takes no pieces that fold")
    }

    fn is_crowded(&self) -> bool {
        false
    }

    fn shed(&mut self, _keeper: &mut Self) {}

    fn end(&mut self) {}

    fn absorb(&mut self, other: Self);

    fn conclude(self, sequels: &mut Sequels) -> Harvest<K::Algebra>;
}

/// Room for the leaves of one piece, and scratch for half as many.
pub struct Leaves<A: Rules> {
    values: Aligned<A::Accumulator>,
    capacity: usize,
}

impl<A: Rules> Leaves<A> {
    pub fn new(capacity: usize) -> Self {
        Self { values: room::filled(A::NEUTRAL, capacity + capacity / 2), capacity }
    }

    #[inline]
    pub fn cursor(&mut self) -> Cursor<A::Accumulator> {
        Cursor {
            values: self.values.as_mut_ptr(),
            staging: None,
            words: std::ptr::null_mut(),
            wide: None,
            levels: std::ptr::null_mut(),
            capacity: self.capacity,
            outputs: 0,
            geometry: Geometry::default(),
        }
    }

    /// Lends out some leaves and the scratch. If `clear`, the leaves then become holes.
    pub fn take(
        &mut self,
        leaves: Range<usize>,
        clear: bool,
        take: impl FnOnce(&mut [A::Accumulator], &mut [A::Accumulator]),
    ) {
        let (values, scratch) = self.values.split_at_mut(self.capacity);
        take(&mut values[leaves.clone()], scratch);
        if clear {
            values[leaves].fill(A::NEUTRAL);
        }
    }
}

/// The first element of a reduction's target, or null if it has none.
pub fn target_of<V>(placement: &Placement, setting: Setting<'_>) -> *mut V {
    placement.slot.map_or(std::ptr::null_mut(), |slot| setting.bindings[slot].start.cast())
}
