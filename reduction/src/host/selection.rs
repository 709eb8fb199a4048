//! How the host selects. Each thread packs what its items keep, and one more pass copies that to its place.

use std::ops::Range;

use super::collector::{Collector, Leaves, target_of};
use super::passes::Passes;
use super::reducer::Cursor;
use super::room;
use super::share::{Overflow, Sequels, Setting};
use crate::kind::{Accumulator, Kind};
use crate::operators::algebra::{Rules, to_value};
use crate::order::harvest::Harvest;
use crate::placement::{Placement, WhenFull};

/// A batch is one tile of the copy, so it ends after about this much.
const BATCH_BYTES: usize = 256 << 10;

/// What some neighbouring items have kept.
struct Batch<V> {
    items: Range<usize>,
    values: Vec<V>,
    /// Where they go in the target. It is known once all threads have ended.
    position: usize,
}

/// All batches so far, and where they will go.
struct Delivery<V> {
    batches: Vec<Batch<V>>,
    target: *mut V,
    room: usize,
    /// Null unless the count stays on the device.
    counter: *mut usize,
    has_begun: bool,
}

// SAFETY: the pointers are to elements, and each is written by one thread.
unsafe impl<V: Send> Send for Delivery<V> {}
// SAFETY: as above.
unsafe impl<V: Sync> Sync for Delivery<V> {}

pub struct SelectionSink<A: Rules> {
    leaves: Leaves<A>,
    delivery: Delivery<A::Value>,
    when_full: WhenFull,
    /// How many values this thread has kept, and an item that comes after them all.
    kept: usize,
    reached: usize,
    /// The values that were only counted, since the target was sure to overflow.
    surplus: usize,
}

impl<V> Delivery<V> {
    /// The batch for the items from `linear` on.
    fn batch_at(&mut self, linear: usize) -> &mut Batch<V> {
        let takes_more = |last: &Batch<V>| last.items.end == linear && size_of_val(&last.values[..]) < BATCH_BYTES;
        if !self.batches.last().is_some_and(takes_more) {
            self.end_batch();
            room::reserve(&mut self.batches, 1);
            self.batches.push(Batch { items: linear..linear, values: Vec::new(), position: 0 });
        }
        self.batches.last_mut().expect("there is one by now")
    }

    fn end_batch(&mut self) {
        self.batches.pop_if(|last| last.values.is_empty());
        if let Some(last) = self.batches.last_mut() {
            last.values.shrink_to_fit();
        }
    }
}

/// Appends the values of the leaves that are no holes, with no branch to mispredict, and gives their number.
fn pack<A: Rules>(leaves: &[A::Accumulator], values: &mut Vec<A::Value>) -> usize {
    room::reserve(values, leaves.len());
    let spare = values.spare_capacity_mut();
    let mut kept = 0;
    for leaf in leaves {
        spare[kept].write(to_value::<A>(*leaf));
        kept += usize::from(!A::IS_EMPTY(leaf));
    }
    // SAFETY: so many more have just been written.
    unsafe { values.set_len(values.len() + kept) };
    kept
}

impl<K: Kind> Collector<K> for SelectionSink<K::Algebra> {
    unsafe fn new(placement: &Placement, _: Accumulator<K>, setting: Setting<'_>) -> Self {
        let counter = placement.companion.as_ref().map(|counter| setting.bindings[counter.slot].start.cast());
        let delivery = Delivery {
            batches: Vec::new(),
            target: target_of(placement, setting),
            room: placement.outputs,
            counter: counter.unwrap_or_default(),
            has_begun: false,
        };
        Self {
            leaves: Leaves::new(setting.capacity),
            delivery,
            when_full: placement.when_full,
            kept: 0,
            reached: 0,
            surplus: 0,
        }
    }

    #[inline]
    fn cursor(&mut self) -> Cursor<Accumulator<K>> {
        self.leaves.cursor()
    }

    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        let truncates = self.when_full == WhenFull::Truncates;
        let is_past_room = self.kept > self.delivery.room && (!truncates || linear >= self.reached);
        self.reached = self.reached.max(linear + leaves.len());
        let batch = self.delivery.batch_at(linear);
        batch.items.end += leaves.len();
        self.leaves.take(leaves, clear, |leaves, _| {
            if is_past_room {
                self.surplus += leaves.iter().filter(|leaf| !K::Algebra::IS_EMPTY(leaf)).count();
            } else {
                self.kept += pack::<K::Algebra>(leaves, &mut batch.values);
            }
        });
    }

    fn absorb(&mut self, mut other: Self) {
        self.surplus += other.surplus;
        room::reserve(&mut self.delivery.batches, other.delivery.batches.len());
        self.delivery.batches.append(&mut other.delivery.batches);
    }

    fn conclude(self, sequels: &mut Sequels) -> Harvest<K::Algebra> {
        let Self { mut delivery, when_full, surplus, .. } = self;
        delivery.batches.sort_unstable_by_key(|batch| batch.items.start);
        let mut selected = 0;
        for batch in &mut delivery.batches {
            batch.position = selected;
            selected += batch.values.len();
        }
        selected += surplus;
        if selected > delivery.room && when_full != WhenFull::Truncates {
            std::panic::resume_unwind(Box::new(Overflow { selected, room: delivery.room, when_full }));
        }
        let kept = selected.min(delivery.room);
        // SAFETY: `new` was promised the counter, if there is one, and no other reduction has it.
        if let Some(counter) = unsafe { delivery.counter.as_mut() } {
            *counter = kept;
        }
        sequels.push(Box::new(delivery));
        Harvest::without_values(0..kept)
    }
}

impl<V: Copy + Send + Sync> Passes for Delivery<V> {
    unsafe fn next_pass(&mut self) -> Option<usize> {
        let had_begun = std::mem::replace(&mut self.has_begun, true);
        (!had_begun).then_some(self.batches.len())
    }

    unsafe fn run_tile(&self, tile: usize) {
        let Batch { values, position, .. } = &self.batches[tile];
        let Some(room) = self.room.checked_sub(*position) else { return };
        // SAFETY: these elements are in the target, and the batches' places are apart.
        unsafe { self.target.add(*position).copy_from_nonoverlapping(values.as_ptr(), values.len().min(room)) };
    }
}
