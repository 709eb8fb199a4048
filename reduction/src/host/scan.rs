//! How the host scans. The kernel stores its leaves, and passes over them follow, so that no thread waits. One long line
//! needs little of those passes: see [`Frontier`].

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use windrow::host::prefetch::{Cache, prefetch};

use super::collector::{Collector, Leaves};
use super::fold::{self, BLOCK};
use super::frontier::Frontier;
use super::passes::Passes;
use super::reducer::Cursor;
use super::scan_tiles::{Scan, WINDOW};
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

/// What the threads of one run share.
struct Shared<A: Rules> {
    scan: Scan<A>,
    frontier: Frontier,
}

impl<A: Rules> Shared<A> {
    /// # Safety
    /// The roots up to the tile's own must have been joined.
    unsafe fn end_tile(&self, tile: usize) {
        if self.frontier.claim(tile) {
            // SAFETY: the caller's promise, and only one thread gets here with this tile.
            unsafe { self.scan.store_results(tile) };
        }
    }
}

struct ScanPasses<A: Rules> {
    shared: Arc<Shared<A>>,
    /// The tiles whose roots were joined while the kernel ran.
    joined: usize,
    current: Pass,
}

impl<A: Rules> Passes for ScanPasses<A> {
    unsafe fn next_pass(&mut self) -> Option<usize> {
        let scan = &self.shared.scan;
        self.current = match self.current {
            Pass::Kernel { has_all_roots: false } => Pass::FindRoots,
            Pass::Kernel { has_all_roots: true } | Pass::FindRoots => {
                for tile in self.joined..scan.tiles() {
                    // SAFETY: the pass before has found them, and has ended.
                    unsafe { scan.join_roots(tile) };
                }
                Pass::StoreResults
            }
            Pass::StoreResults => return None,
        };
        Some(scan.tiles())
    }

    unsafe fn run_tile(&self, tile: usize) {
        // SAFETY: the passes come in the order that these need, and the caller vouches for the tile.
        unsafe {
            match self.current {
                Pass::Kernel { .. } => unreachable!("no pass has begun"),
                Pass::FindRoots if tile < self.joined => {}
                Pass::FindRoots => self.shared.scan.find_roots(tile),
                Pass::StoreResults => self.shared.end_tile(tile),
            }
        }
    }
}

pub struct ScanSink<A: Rules> {
    leaves: Leaves<A>,
    shared: Arc<Shared<A>>,
    /// The items of all lines.
    span: Range<usize>,
    /// Whether a piece of `BLOCK` aligned items is a block, whose root this thread can find while it has the leaves.
    finds_roots: bool,
    roots_found: usize,
    /// The last blocks in a row whose roots it has found.
    streak: Range<usize>,
    /// The tiles that it has all roots of and has not ended, in ascending order.
    waiting: VecDeque<usize>,
}

impl<A: Rules> ScanSink<A> {
    /// Takes note of the block from `linear` on, whose root is found.
    fn follow(&mut self, linear: usize) {
        self.roots_found += 1;
        let start = if self.streak.end == linear { self.streak.start } else { linear };
        self.streak = start..linear + BLOCK;
        if !self.streak.end.is_multiple_of(WINDOW) || self.streak.len() < WINDOW {
            return;
        }
        let Shared { scan, frontier } = &*self.shared;
        self.waiting.push_back(linear / WINDOW);
        // SAFETY: the frontier gives each tile once, in order, after its roots are found.
        let joined = frontier.advance(linear / WINDOW, |tile| unsafe { scan.join_roots(tile) });
        // Two for each new one catch up, and keep a piece short.
        for _ in 0..2 {
            let Some(tile) = self.waiting.pop_front_if(|tile| *tile < joined) else { break };
            // SAFETY: it is behind the frontier.
            unsafe { self.shared.end_tile(tile) };
        }
    }
}

impl<K: Kind> Collector<K> for ScanSink<K::Algebra> {
    unsafe fn new(placement: &Placement, start: Accumulator<K>, setting: Setting<'_>) -> Self {
        let slot = placement.slot.expect("a scan has a target");
        let shared = setting.commons.get_or_make(slot, || {
            // SAFETY: the caller's promise is the same.
            let scan = unsafe { Scan::new(placement, start, setting) };
            Shared { frontier: Frontier::new(scan.tiles()), scan }
        });
        let scan = &shared.scan;
        let rows = scan.cuts.span();
        let is_one_row = placement.companion.is_none() && placement.geometry.outer == 1 && scan.columns == 1;
        Self {
            leaves: Leaves::new(setting.capacity),
            span: rows.start * scan.columns..rows.end * scan.columns,
            finds_roots: is_one_row,
            roots_found: 0,
            streak: 0..0,
            waiting: VecDeque::new(),
            shared,
        }
    }

    #[inline]
    fn cursor(&mut self) -> Cursor<Accumulator<K>> {
        self.leaves.cursor()
    }

    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        let items = linear.max(self.span.start)..(linear + leaves.len()).min(self.span.end);
        let is_block = self.finds_roots && items.len() == BLOCK && linear.is_multiple_of(BLOCK);
        let scan = &self.shared.scan;
        self.leaves.take(leaves, clear, |leaves, scratch| {
            if items.is_empty() {
                return;
            }
            let leaves = &mut leaves[items.start - linear..items.end - linear];
            // SAFETY: these items have their places, and only this thread has run them.
            unsafe { scan.leaf(items.start).copy_from_nonoverlapping(leaves.as_ptr(), leaves.len()) };
            // Otherwise the kernel's loads and these stores would take turns at waiting for memory.
            prefetch(scan.leaf(items.end + leaves.len()), leaves.len(), Cache::Far);
            if is_block {
                // SAFETY: they are a whole block.
                unsafe { scan.root(linear, 0).write(fold::subtree::<K::Algebra>(leaves, scratch)) };
            }
        });
        if is_block {
            self.follow(linear);
        }
    }

    fn absorb(&mut self, other: Self) {
        self.roots_found += other.roots_found;
    }

    fn conclude(self, sequels: &mut Sequels) -> Harvest<K::Algebra> {
        let has_all_roots = self.finds_roots && self.roots_found == self.span.len() / BLOCK;
        let joined = self.shared.frontier.joined();
        sequels.push(Box::new(ScanPasses { shared: self.shared, joined, current: Pass::Kernel { has_all_roots } }));
        Harvest::without_values(self.span)
    }
}
