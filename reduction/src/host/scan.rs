//! How the host scans. The kernel only stores its leaves, and passes over them follow, so that no thread waits.

use std::ops::Range;
use std::sync::Arc;

use windrow::host::prefetch::{Cache, prefetch};

use super::collector::{Collector, Leaves};
use super::fold::{self, BLOCK};
use super::passes::Passes;
use super::reducer::Cursor;
use super::scan_tiles::Scan;
use super::share::{Sequels, Setting};
use crate::kind::{Accumulator, Kind};
use crate::operators::algebra::Rules;
use crate::order::harvest::Harvest;
use crate::placement::Placement;

#[derive(Clone, Copy)]
enum Pass {
    Kernel { has_all_roots: bool },
    FindRoots,
    StoreResults,
}

struct ScanPasses<A: Rules> {
    scan: Arc<Scan<A>>,
    current: Pass,
}

impl<A: Rules> Passes for ScanPasses<A> {
    unsafe fn next_pass(&mut self) -> Option<usize> {
        self.current = match self.current {
            Pass::Kernel { has_all_roots: false } => Pass::FindRoots,
            Pass::Kernel { has_all_roots: true } | Pass::FindRoots => {
                // SAFETY: the pass before has found them, and has ended.
                unsafe { self.scan.join_roots() };
                Pass::StoreResults
            }
            Pass::StoreResults => return None,
        };
        Some(self.scan.tiles())
    }

    unsafe fn run_tile(&self, tile: usize) {
        // SAFETY: the passes come in the order that these need, and the caller vouches for the tile.
        unsafe {
            match self.current {
                Pass::Kernel { .. } => unreachable!("no pass has begun"),
                Pass::FindRoots => self.scan.find_roots(tile),
                Pass::StoreResults => self.scan.store_results(tile),
            }
        }
    }
}

pub struct ScanSink<A: Rules> {
    leaves: Leaves<A>,
    scan: Arc<Scan<A>>,
    /// The items of all lines.
    span: Range<usize>,
    /// Whether a piece of `BLOCK` aligned items is a block, whose root this thread can find while it has the leaves.
    finds_roots: bool,
    roots_found: usize,
}

impl<K: Kind> Collector<K> for ScanSink<K::Algebra> {
    unsafe fn new(placement: &Placement, start: Accumulator<K>, setting: Setting<'_>) -> Self {
        let slot = placement.slot.expect("a scan has a target");
        // SAFETY: the caller's promise is the same.
        let scan = setting.commons.get_or_make(slot, || unsafe { Scan::new(placement, start, setting) });
        let rows = scan.cuts.span();
        let is_one_row = placement.companion.is_none() && placement.geometry.outer == 1 && scan.columns == 1;
        Self {
            leaves: Leaves::new(setting.capacity),
            span: rows.start * scan.columns..rows.end * scan.columns,
            finds_roots: is_one_row,
            roots_found: 0,
            scan,
        }
    }

    #[inline]
    fn cursor(&mut self) -> Cursor<Accumulator<K>> {
        self.leaves.cursor()
    }

    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        let items = linear.max(self.span.start)..(linear + leaves.len()).min(self.span.end);
        self.leaves.take(leaves, clear, |leaves, scratch| {
            if items.is_empty() {
                return;
            }
            let leaves = &mut leaves[items.start - linear..items.end - linear];
            // SAFETY: these items have their places, and only this thread has run them.
            unsafe { self.scan.leaf(items.start).copy_from_nonoverlapping(leaves.as_ptr(), leaves.len()) };
            // Otherwise the kernel's loads and these stores would take turns at waiting for memory.
            prefetch(self.scan.leaf(items.end + leaves.len()), leaves.len(), Cache::Far);
            if self.finds_roots && leaves.len() == BLOCK && linear.is_multiple_of(BLOCK) {
                // SAFETY: they are a whole block.
                unsafe { self.scan.root(linear, 0).write(fold::subtree::<K::Algebra>(leaves, scratch)) };
                self.roots_found += 1;
            }
        });
    }

    fn absorb(&mut self, other: Self) {
        self.roots_found += other.roots_found;
    }

    fn conclude(self, sequels: &mut Sequels) -> Harvest<K::Algebra> {
        let has_all_roots = self.finds_roots && self.roots_found == self.span.len() / BLOCK;
        sequels.push(Box::new(ScanPasses { scan: self.scan, current: Pass::Kernel { has_all_roots } }));
        Harvest::without_values(self.span)
    }
}
