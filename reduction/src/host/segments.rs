//! How the host reduces into segments.
//!
//! A segment that one thread sees whole is stored at once, and the others when the shares have met. An empty one is stored
//! by the thread that has the item at its offset, or at the end if there is no such item.

use std::ops::Range;

use super::collector::{Collector, Leaves, target_of};
use super::cuts::Cuts;
use super::fold;
use super::nodes::{Nodes, merge_roots, push_part, store_lines};
use super::outputs::Outputs;
use super::reducer::Cursor;
use super::room;
use super::share::{Sequels, Setting};
use crate::kind::{Accumulator, Kind};
use crate::operators::algebra::Rules;
use crate::order::harvest::Harvest;
use crate::order::tree::Root;
use crate::placement::Placement;

pub struct SegmentSink<A: Rules> {
    leaves: Leaves<A>,
    cuts: Cuts,
    items: usize,
    outputs: Outputs<A>,
    /// Of the segments that this thread has not seen whole.
    roots: Vec<Root<A::Accumulator>>,
    /// Where the last piece ended, and a segment before which none reaches there.
    last_end: usize,
    resumed: usize,
}

impl<K: Kind> Collector<K> for SegmentSink<K::Algebra> {
    unsafe fn new(placement: &Placement, start: Accumulator<K>, setting: Setting<'_>) -> Self {
        let identity = placement.drops_old.then_some(start);
        Self {
            leaves: Leaves::new(setting.capacity),
            // SAFETY: the caller vouches for the offsets.
            cuts: unsafe { Cuts::new(placement, setting) },
            items: setting.items,
            // SAFETY: and for the target, which has an element for each segment.
            outputs: unsafe { Outputs::new(target_of(placement, setting), placement.outputs, identity) },
            roots: Vec::new(),
            last_end: 0,
            resumed: 0,
        }
    }

    #[inline]
    fn cursor(&mut self) -> Cursor<Accumulator<K>> {
        self.leaves.cursor()
    }

    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        let piece = linear..linear + leaves.len();
        // Only the segments at the piece's two ends leave roots.
        room::reserve(&mut self.roots, 4 * usize::BITS as usize);
        let earliest = if piece.start >= self.last_end { self.resumed } else { 0 };
        let segments = self.cuts.reaching_from(earliest, piece.start).take_while(|(_, items)| items.start < piece.end);
        self.last_end = piece.end;
        self.resumed = earliest;
        self.leaves.take(leaves, clear, |leaves, scratch| {
            for (segment, items) in segments {
                self.resumed = segment;
                let first = items.start.max(piece.start);
                let values = &mut leaves[first - linear..items.end.min(piece.end) - linear];
                if items.is_empty() {
                    self.outputs.store(segment, K::Algebra::NEUTRAL);
                } else if values.len() == items.len() {
                    self.outputs.store(segment, fold::tree_of::<K::Algebra>(values, scratch));
                } else if !values.is_empty() {
                    let part = Nodes { first: first - items.start, level: 0, values };
                    push_part(&mut self.roots, &self.outputs, segment, items.len(), part, scratch);
                }
            }
        });
    }

    fn absorb(&mut self, mut other: Self) {
        room::reserve(&mut self.roots, other.roots.len());
        self.roots.append(&mut other.roots);
    }

    fn conclude(mut self, _: &mut Sequels) -> Harvest<K::Algebra> {
        merge_roots::<K::Algebra>(&mut self.roots);
        store_lines(&self.roots, &self.outputs);
        for (segment, _) in self.cuts.reaching(self.items).filter(|(_, items)| items.is_empty()) {
            self.outputs.store(segment, K::Algebra::NEUTRAL);
        }
        Harvest::without_values(0..self.items)
    }
}
