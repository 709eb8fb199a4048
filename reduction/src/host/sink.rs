//! What one host thread gathers for one reduction, and how the threads' shares become results.
//!
//! Items write through a [`Cursor`] into `values` or `words`, whose sizes [`Sink::new`] fixes. In a tree, `values` holds
//! one piece's leaves, and `flush` turns them into roots that carry their position, so it does not matter which thread
//! saw which piece. A line that one thread saw whole is stored at once, and one that is whole in a [`Forest`] too.
//! All else is stored by `conclude`. In any order, `values` holds lanes or bins, with [`Levels`] above them.

use std::ops::Range;
use std::ptr::NonNull;

use windrow::host::reducers::SWEEP;
use windrow::ir::{Spread, Strategy, Upkeep};

use super::collector::{Collector, target_of};
use super::columns::Columns;
use super::fold::{self, FOLDED_LEVELS, STAGING};
use super::forest::{Forest, Row, join_rows};
use super::levels::{Levels, RUN};
use super::nodes::{Nodes, flush_rows, merge_roots, push_nodes, store_lines};
use super::outputs::Outputs;
use super::reducer::Cursor;
use super::room::{self, Aligned};
use super::share::{Sequels, Setting};
use super::wide::{self, WideSums};
use crate::kind::{Accumulator, Kind};
use crate::operators::algebra::Rules;
use crate::order::exact;
use crate::order::harvest::Harvest;
use crate::order::tree::Root;
use crate::placement::{Geometry, Placement};

/// A thread keeps about this much of subtrees that wait for their siblings.
const CROWDED_BYTES: usize = 1 << 20;

pub struct Sink<A: Rules> {
    strategy: Strategy,
    spread: Spread,
    upkeep: Upkeep,
    geometry: Geometry,
    offset: usize,
    start: A::Accumulator,
    outputs: Outputs<A>,
    capacity: usize,
    /// Leaves, lanes or bins, and last of all scratch for half of `capacity`.
    values: Aligned<A::Accumulator>,
    /// The limbs of exact sums, widened bins, or a byte for each bin that counts its run.
    words: Vec<i64>,
    wide: Option<WideSums>,
    levels: Levels<A::Accumulator>,
    /// The run that the lanes have had, and how many of them took part.
    run: usize,
    used_lanes: usize,
    /// The roots of lines that this thread has not seen whole.
    roots: Vec<Root<A::Accumulator>>,
    bin_roots: Vec<Vec<Root<A::Accumulator>>>,
    columns: Columns<A>,
    forest: Forest<A>,
}

impl<K: Kind> Collector<K> for Sink<K::Algebra> {
    unsafe fn new(placement: &Placement, start: Accumulator<K>, setting: Setting<'_>) -> Self {
        // SAFETY: the caller's promise is the same.
        unsafe { Sink::new(K::STRATEGY, K::SPREAD, K::UPKEEP, placement, start, setting) }
    }

    #[inline]
    fn cursor(&mut self) -> Cursor<Accumulator<K>> {
        Sink::cursor(self)
    }

    #[inline]
    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        if K::STRATEGY == Strategy::Tree {
            Sink::flush(self, leaves, linear, clear);
        } else if K::UPKEEP == Upkeep::ShortRuns && K::SPREAD != Spread::Bins {
            self.count_lanes(leaves);
        }
    }

    #[inline]
    fn flush_folded(&mut self, linear: usize, len: usize) {
        if K::STRATEGY == Strategy::Tree {
            Sink::flush_folded(self, linear, len);
        } else if K::UPKEEP == Upkeep::ShortRuns && K::SPREAD != Spread::Bins {
            self.count_sweeps(len);
        }
    }

    fn is_crowded(&self) -> bool {
        K::STRATEGY == Strategy::Tree && Sink::is_crowded(self)
    }

    fn shed(&mut self, keeper: &mut Self) {
        if K::STRATEGY == Strategy::Tree {
            Sink::shed(self, keeper);
        }
    }

    fn end(&mut self) {
        Sink::end(self);
    }

    fn absorb(&mut self, other: Self) {
        Sink::absorb(self, other);
    }

    fn conclude(self, _: &mut Sequels) -> Harvest<K::Algebra> {
        Sink::conclude(self)
    }
}

// These depend on the operator alone, so that each is compiled once for all its orders and targets.
impl<A: Rules> Sink<A> {
    /// # Safety
    /// As for [`Collector::new`].
    unsafe fn new(
        strategy: Strategy,
        spread: Spread,
        upkeep: Upkeep,
        placement: &Placement,
        start: A::Accumulator,
        setting: Setting<'_>,
    ) -> Self {
        let &Placement { mut geometry, offset, outputs: len, drops_old, .. } = placement;
        if spread != Spread::Axis {
            geometry.len = setting.items;
        }
        let capacity = setting.capacity;
        let tree_bins = if (strategy, spread) == (Strategy::Tree, Spread::Bins) { len } else { 0 };
        let (values, words) = match (strategy, spread) {
            (Strategy::Exact, _) => (0, len * exact::words_for(size_of::<A::Accumulator>())),
            _ if upkeep == Upkeep::Widening => (0, len),
            (Strategy::AnyOrder, Spread::Bins) => (len, if upkeep == Upkeep::ShortRuns { len.div_ceil(8) } else { 0 }),
            _ if fold::stages_sweeps(strategy, spread, size_of::<A::Accumulator>()) => {
                (STAGING + capacity + capacity / 2, 0)
            }
            _ => (tree_bins.max(1) * capacity + capacity / 2, 0),
        };
        let words = if upkeep == Upkeep::Widening { empty_wide_bins(words) } else { room::zeroed(words) };
        Self {
            strategy,
            spread,
            upkeep,
            geometry,
            offset,
            start,
            // SAFETY: the caller vouches for the target, and nothing is stored through a null one.
            outputs: unsafe { Outputs::new(target_of(placement, setting), len, drops_old.then_some(start)) },
            capacity,
            values: room::filled(A::NEUTRAL, values),
            words,
            wide: (strategy == Strategy::Exact && wide::is_used(size_of::<A::Accumulator>(), len))
                .then(|| WideSums::new(len)),
            levels: Levels::new(if spread == Spread::Bins { len } else { capacity }),
            run: 0,
            used_lanes: 0,
            roots: Vec::new(),
            bin_roots: vec![Vec::new(); tree_bins],
            columns: Columns::new(),
            forest: Forest::new((spread == Spread::Axis).then_some(geometry.len)),
        }
    }

    #[inline]
    fn cursor(&mut self) -> Cursor<A::Accumulator> {
        let values = self.values.as_mut_ptr();
        let words = self.words.as_mut_ptr();
        let levels = &raw mut self.levels;
        let wide = self.wide.as_mut().map(NonNull::from);
        Cursor {
            values,
            staging: None,
            words,
            wide,
            levels,
            capacity: self.capacity,
            outputs: self.outputs.len(),
            geometry: self.geometry,
        }
    }

    /// Notes that these lanes have each taken one more item.
    #[inline]
    fn count_lanes(&mut self, lanes: Range<usize>) {
        // The rows of a group come one by one.
        self.lengthen_run(usize::from(lanes.start == 0), lanes.end);
    }

    /// Notes that the first lanes have taken the sweeps of so many items.
    #[inline]
    fn count_sweeps(&mut self, items: usize) {
        self.lengthen_run(items / SWEEP, SWEEP);
    }

    #[inline]
    fn lengthen_run(&mut self, joins: usize, lanes: usize) {
        self.run += joins;
        self.used_lanes = self.used_lanes.max(lanes);
        if self.run >= RUN.into() {
            self.levels.carry_lanes::<A>(&mut self.values[..self.used_lanes]);
            self.run = 0;
        }
    }

    /// Folds the given leaves of a tree, which belong to the items from `linear` on. If `clear`, they become holes.
    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        let scratch_start = self.values.len() - self.capacity / 2;
        let (values, scratch) = self.values.split_at_mut(scratch_start);
        if self.spread == Spread::Bins {
            for (bin, (values, roots)) in values.chunks_mut(self.capacity).zip(&mut self.bin_roots).enumerate() {
                push_nodes::<A>(
                    roots,
                    bin,
                    Nodes { first: linear, level: 0, values: &mut values[leaves.clone()] },
                    scratch,
                );
                values[leaves.clone()].fill(A::NEUTRAL);
            }
            return;
        }
        let leaves = &mut values[leaves];
        match (self.spread, self.geometry) {
            (Spread::Axis, Geometry { len, inner: 1, .. }) => flush_rows(
                &mut self.roots,
                &self.outputs,
                len,
                Nodes { first: linear, level: 0, values: leaves },
                scratch,
            ),
            (Spread::Axis, Geometry { len, inner, .. }) => {
                let mut outer = linear / inner / len;
                let mut position = linear / inner % len;
                let mut column = linear % inner;
                let mut rest = &*leaves;
                while let Some(row) = rest.split_off(..rest.len().min(inner - column)).filter(|row| !row.is_empty()) {
                    self.columns
                        .push(outer * inner + column, position, row, |root| self.forest.plant(root, &self.outputs));
                    self.columns.complete(len, |output, tree| self.outputs.store(output, tree));
                    (outer, position, column) =
                        if position + 1 == len { (outer + 1, 0, 0) } else { (outer, position + 1, 0) };
                }
            }
            _ => push_nodes::<A>(
                &mut self.roots,
                0,
                Nodes { first: self.offset + linear, level: 0, values: leaves },
                scratch,
            ),
        }
        if clear {
            leaves.fill(A::NEUTRAL);
        }
    }

    /// Folds the nodes that the sweeps of the `len` items from `linear` on have left.
    fn flush_folded(&mut self, linear: usize, len: usize) {
        let (nodes, scratch) = self.values[STAGING..].split_at_mut(self.capacity);
        let nodes =
            Nodes { first: self.offset + linear, level: FOLDED_LEVELS, values: &mut nodes[..len >> FOLDED_LEVELS] };
        if self.spread == Spread::Axis {
            flush_rows(&mut self.roots, &self.outputs, self.geometry.len, nodes, scratch);
        } else {
            push_nodes::<A>(&mut self.roots, 0, nodes, scratch);
        }
    }

    /// See [`Share::is_crowded`](super::share::Share::is_crowded).
    fn is_crowded(&self) -> bool {
        size_of_val(&self.roots[..]) + self.forest.bytes() > CROWDED_BYTES
            || self.bin_roots.iter().map(|roots| size_of_val(&roots[..])).sum::<usize>() > CROWDED_BYTES
    }

    /// Gives the subtrees that wait for their siblings to a sink that all threads shed into.
    fn shed(&mut self, keeper: &mut Self) {
        let stacks = self.bin_roots.iter_mut().chain([&mut self.roots]);
        for Root { output, first, level, value } in stacks.flat_map(|roots| roots.drain(..)) {
            keeper.forest.plant(Root { output, first, level, value: Row::from([value]) }, &keeper.outputs);
        }
        keeper.forest.absorb(&mut self.forest, &keeper.outputs);
    }

    /// Ends this thread's part.
    fn end(&mut self) {
        self.columns.drain(|root| self.forest.plant(root, &self.outputs));
        self.levels.settle::<A>(&mut self.values);
        if let Some(wide) = &mut self.wide {
            wide.settle(&mut self.words);
        }
        self.roots.extend(self.bin_roots.drain(..).flatten());
        if self.strategy == Strategy::AnyOrder && self.spread != Spread::Bins {
            let (lanes, scratch) = self.values.split_at_mut(self.capacity);
            self.roots.push(Root { output: 0, first: 0, level: 0, value: fold::subtree::<A>(lanes, scratch) });
        }
    }

    /// Takes in another thread's ended share.
    fn absorb(&mut self, mut other: Self) {
        room::reserve(&mut self.roots, other.roots.len());
        self.roots.append(&mut other.roots);
        if !other.forest.is_empty() {
            self.forest.absorb(&mut other.forest, &self.outputs);
        }
        if let (Some(own), Some(more)) = (&mut self.wide, &other.wide) {
            own.absorb(&mut self.words, more, &other.words);
        } else if self.strategy == Strategy::Exact {
            let words = exact::words_for(size_of::<A::Accumulator>());
            self.words
                .chunks_mut(words)
                .zip(other.words.chunks(words))
                .for_each(|(own, other)| exact::merge(own, other));
        } else if self.upkeep == Upkeep::Widening {
            let own = bytemuck::cast_slice_mut::<_, f64>(&mut self.words);
            own.iter_mut().zip(bytemuck::cast_slice::<_, f64>(&other.words)).for_each(|(own, other)| *own += other);
        } else if (self.strategy, self.spread) == (Strategy::AnyOrder, Spread::Bins) {
            join_rows::<A>(&mut self.values, &other.values);
        }
    }

    /// Stores what is left to store, once every share is absorbed.
    fn conclude(self) -> Harvest<A> {
        let Self { strategy, spread, outputs, mut roots, mut forest, words, .. } = self;
        if !forest.is_empty() {
            forest.clear_into(&mut roots);
        }
        let items = self.offset..self.offset + self.geometry.len;
        if strategy == Strategy::Tree && roots.len() > 1 {
            merge_roots::<A>(&mut roots);
        }
        if outputs.is_by_value() {
            return Harvest { strategy, start: self.start, items, roots, words };
        }
        if let Some(wide) = &self.wide {
            for output in 0..outputs.len() {
                outputs.update(output, |start| exact::same(wide.rounded(&words, output, exact::same(start))));
            }
        } else if strategy == Strategy::Exact {
            for (output, words) in words.chunks(exact::words_for(size_of::<A::Accumulator>())).enumerate() {
                outputs.update(output, |start| exact::rounded(words, start));
            }
        } else if self.upkeep == Upkeep::Widening {
            for (bin, &sum) in bytemuck::cast_slice::<_, f64>(&words).iter().enumerate() {
                // SAFETY: only the bins of a sum of `f32` are widened.
                outputs.store(bin, unsafe { std::mem::transmute_copy(&(sum as f32)) });
            }
        } else if (strategy, spread) == (Strategy::AnyOrder, Spread::Bins) {
            self.values.iter().enumerate().for_each(|(bin, &value)| outputs.store(bin, value));
        } else if items.is_empty() {
            (0..outputs.len()).for_each(|output| outputs.store(output, A::NEUTRAL));
        } else {
            store_lines(&roots, &outputs);
        }
        Harvest::without_values(items)
    }
}

/// The bits of so many `f64` sums of nothing.
fn empty_wide_bins(len: usize) -> Vec<i64> {
    let mut bins = room::zeroed_for_dense_use(len);
    bins.fill((-0.0_f64).to_bits() as i64);
    bins
}
