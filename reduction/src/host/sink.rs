//! What one host thread gathers for one reduction, and how the threads' shares become results.
//!
//! Items write through a [`Cursor`] into `values` or `words`, whose sizes [`Sink::new`] fixes. In a tree, `values` holds
//! one piece's leaves, and `flush` turns them into roots that carry their position, so it does not matter which thread
//! saw which piece. A line that one thread saw whole is stored at once. All else is stored by `conclude`.

use std::ops::Range;

use aligned_vec::{AVec, ConstAlign};
use windrow::ir::{Spread, Strategy};

use super::columns::Columns;
use super::fold::{self, FOLDED_LEVELS, STAGING};
use super::reducer::Cursor;
use super::share::NoRoomForBins;
use crate::operators::algebra::{Rules, from_value, join, to_value};
use crate::order::exact;
use crate::order::harvest::Harvest;
use crate::order::tree::{self, Root};
use crate::placement::{Geometry, Placement};

/// A reduction's target in host memory.
struct Outputs<A: Rules> {
    first: *mut A::Value,
    len: usize,
    /// What replaces the old values, if they are dropped.
    identity: Option<A::Accumulator>,
}

// SAFETY: the pointer is to elements, which are `Send`, and each output is stored by one thread.
unsafe impl<A: Rules> Send for Outputs<A> {}

impl<A: Rules> Outputs<A> {
    #[inline]
    fn update(&self, output: usize, finish: impl FnOnce(A::Accumulator) -> A::Accumulator) {
        assert!(output < self.len);
        // SAFETY: `Sink::new` was promised `len` elements. Only the thread that holds a whole line stores its output.
        let element = unsafe { &mut *self.first.add(output) };
        *element = to_value::<A>(finish(self.identity.unwrap_or_else(|| from_value::<A>(*element))));
    }

    #[inline]
    fn store(&self, output: usize, tree: A::Accumulator) {
        self.update(output, |start| join::<A>(start, tree));
    }
}

pub struct Sink<A: Rules> {
    strategy: Strategy,
    spread: Spread,
    geometry: Geometry,
    offset: usize,
    start: A::Accumulator,
    outputs: Outputs<A>,
    capacity: usize,
    /// Leaves, lanes or bins, and last of all scratch for half of `capacity`.
    values: AVec<A::Accumulator, ConstAlign<64>>,
    words: Vec<i64>,
    /// The roots of lines that this thread has not seen whole.
    roots: Vec<Root<A::Accumulator>>,
    bin_roots: Vec<Vec<Root<A::Accumulator>>>,
    columns: Columns<A>,
}

impl<A: Rules> Sink<A> {
    /// `capacity` is a power of two.
    ///
    /// # Safety
    /// `target` must be null for a reduction by value, and else point to its outputs, for as long as the sink lives.
    pub unsafe fn new(
        strategy: Strategy,
        spread: Spread,
        placement: &Placement,
        start: A::Accumulator,
        capacity: usize,
        target: *mut u8,
    ) -> Self {
        let &Placement { geometry, offset, outputs: len, drops_old, .. } = placement;
        let tree_bins = if (strategy, spread) == (Strategy::Tree, Spread::Bins) { len } else { 0 };
        let (values, words) = match (strategy, spread) {
            (Strategy::Exact, _) => (0, len * exact::words_for(size_of::<A::Accumulator>())),
            (Strategy::AnyOrder, Spread::Bins) => (len, 0),
            _ if fold::stages_sweeps(strategy, spread, size_of::<A::Accumulator>()) => {
                (STAGING + capacity + capacity / 2, 0)
            }
            _ => (tree_bins.max(1) * capacity + capacity / 2, 0),
        };
        Self {
            strategy,
            spread,
            geometry,
            offset,
            start,
            outputs: Outputs { first: target.cast(), len, identity: drops_old.then_some(start) },
            capacity,
            values: neutral_values::<A>(values),
            words: bytemuck::try_zeroed_vec(words).unwrap_or_else(|()| out_of_memory::<i64>(words)),
            roots: Vec::new(),
            bin_roots: vec![Vec::new(); tree_bins],
            columns: Columns::new(),
        }
    }

    #[inline]
    pub fn cursor(&mut self) -> Cursor<A::Accumulator> {
        let values = self.values.as_mut_ptr();
        let words = self.words.as_mut_ptr();
        Cursor { values, words, capacity: self.capacity, outputs: self.outputs.len, geometry: self.geometry }
    }

    /// Folds the given leaves of a tree, which belong to the items from `linear` on. If `clear`, they become holes.
    pub fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool) {
        let scratch_start = self.values.len() - self.capacity / 2;
        let (values, scratch) = self.values.split_at_mut(scratch_start);
        if self.spread == Spread::Bins {
            for (bin, (values, roots)) in values.chunks_mut(self.capacity).zip(&mut self.bin_roots).enumerate() {
                push_leaves::<A>(roots, bin, linear, &mut values[leaves.clone()], scratch);
                values[leaves.clone()].fill(A::NEUTRAL);
            }
            return;
        }
        let leaves = &mut values[leaves];
        match (self.spread, self.geometry) {
            (Spread::Axis, Geometry { len, inner: 1, .. }) => {
                flush_rows(&mut self.roots, &self.outputs, len, linear, leaves, scratch)
            }
            (Spread::Axis, Geometry { len, inner, .. }) => {
                let mut outer = linear / inner / len;
                let mut position = linear / inner % len;
                let mut column = linear % inner;
                let mut rest = &*leaves;
                while let Some(row) = rest.split_off(..rest.len().min(inner - column)).filter(|row| !row.is_empty()) {
                    self.columns.push(outer * inner + column, position, row, &mut self.roots);
                    self.columns.complete(len, |output, tree| self.outputs.store(output, tree));
                    (outer, position, column) =
                        if position + 1 == len { (outer + 1, 0, 0) } else { (outer, position + 1, 0) };
                }
            }
            _ => push_leaves::<A>(&mut self.roots, 0, self.offset + linear, leaves, scratch),
        }
        if clear {
            leaves.fill(A::NEUTRAL);
        }
    }

    /// Folds the nodes that the sweeps of the `len` items from `linear` on have left.
    pub fn flush_folded(&mut self, linear: usize, len: usize) {
        let (nodes, scratch) = self.values[STAGING..].split_at_mut(self.capacity);
        let position = self.offset + linear;
        for (first, level) in tree::subtrees(position..position + len) {
            let nodes = &mut nodes[(first - position) >> FOLDED_LEVELS..][..1 << (level - FOLDED_LEVELS)];
            tree::push::<A>(
                &mut self.roots,
                Root { output: 0, first, level, value: fold::subtree::<A>(nodes, scratch) },
            );
        }
    }

    /// Ends this thread's part.
    pub fn end(&mut self) {
        self.columns.drain(&mut self.roots);
        self.roots.extend(self.bin_roots.drain(..).flatten());
        if self.strategy == Strategy::AnyOrder && self.spread != Spread::Bins {
            let (lanes, scratch) = self.values.split_at_mut(self.capacity);
            self.roots.push(Root { output: 0, first: 0, level: 0, value: fold::subtree::<A>(lanes, scratch) });
        }
    }

    /// Takes in another thread's ended share.
    pub fn absorb(&mut self, mut other: Self) {
        self.roots.append(&mut other.roots);
        if self.strategy == Strategy::Exact {
            let words = exact::words_for(size_of::<A::Accumulator>());
            self.words
                .chunks_mut(words)
                .zip(other.words.chunks(words))
                .for_each(|(own, other)| exact::merge(own, other));
        } else if (self.strategy, self.spread) == (Strategy::AnyOrder, Spread::Bins) {
            self.values.iter_mut().zip(&*other.values).for_each(|(own, other)| *own = join::<A>(*own, *other));
        }
    }

    /// Stores what is left to store, once every share is absorbed.
    pub fn conclude(self) -> Harvest<A> {
        let Self { strategy, spread, outputs, mut roots, words, .. } = self;
        let items = self.offset..self.offset + self.geometry.len;
        if strategy == Strategy::Tree && roots.len() > 1 {
            roots.sort_unstable_by_key(|root| (root.output, root.first));
            for root in std::mem::take(&mut roots) {
                tree::push::<A>(&mut roots, root);
            }
        }
        if outputs.first.is_null() {
            return Harvest { strategy, start: self.start, items, roots, words };
        }
        if strategy == Strategy::Exact {
            for (output, words) in words.chunks(exact::words_for(size_of::<A::Accumulator>())).enumerate() {
                outputs.update(output, |start| exact::rounded(words, start));
            }
        } else if (strategy, spread) == (Strategy::AnyOrder, Spread::Bins) {
            self.values.iter().enumerate().for_each(|(bin, &value)| outputs.store(bin, value));
        } else if items.is_empty() {
            (0..outputs.len).for_each(|output| outputs.store(output, A::NEUTRAL));
        } else {
            roots
                .chunk_by(|a, b| a.output == b.output)
                .for_each(|line| outputs.store(line[0].output, tree::fold::<A>(line)));
        }
        Harvest { strategy, start: self.start, items, roots: Vec::new(), words: Vec::new() }
    }
}

fn neutral_values<A: Rules>(len: usize) -> AVec<A::Accumulator, ConstAlign<64>> {
    let mut values = AVec::new(64);
    values.try_reserve_exact(len).unwrap_or_else(|_| out_of_memory::<A::Accumulator>(len));
    values.resize(len, A::NEUTRAL);
    values
}

/// Bins can take many times the memory of their buffer. Unwinding fails the event, where `vec!` would end the process.
#[cold]
fn out_of_memory<T>(len: usize) -> ! {
    std::panic::resume_unwind(Box::new(NoRoomForBins(len.saturating_mul(size_of::<T>()))))
}

#[inline]
fn push_leaves<A: Rules>(
    roots: &mut Vec<Root<A::Accumulator>>,
    output: usize,
    position: usize,
    leaves: &mut [A::Accumulator],
    scratch: &mut [A::Accumulator],
) {
    for (first, level) in tree::subtrees(position..position + leaves.len()) {
        let value = fold::subtree::<A>(&mut leaves[first - position..][..1 << level], scratch);
        tree::push::<A>(roots, Root { output, first, level, value });
    }
}

fn flush_rows<A: Rules>(
    roots: &mut Vec<Root<A::Accumulator>>,
    outputs: &Outputs<A>,
    len: usize,
    linear: usize,
    mut leaves: &mut [A::Accumulator],
    scratch: &mut [A::Accumulator],
) {
    let mut row = linear / len;
    let mut position = linear % len;
    while !leaves.is_empty() {
        if position == 0 && len.is_power_of_two() && leaves.len() >= 2 * len {
            // Short rows climb together, in full vectors.
            let rows = leaves.len() / len;
            let (whole, rest) = leaves.split_at_mut(rows * len);
            fold::climb_in_place::<A>(whole, scratch, len.ilog2());
            whole[..rows].iter().enumerate().for_each(|(k, &tree)| outputs.store(row + k, tree));
            row += rows;
            leaves = rest;
            continue;
        }
        let (part, rest) = leaves.split_at_mut(leaves.len().min(len - position));
        push_leaves::<A>(roots, row, position, part, scratch);
        if position + part.len() == len {
            // A whole row comes down to one root for each set bit of its length.
            let line = &roots[roots.len().saturating_sub(len.count_ones() as usize)..];
            if line
                .iter()
                .map(|root| (root.output, root.first, root.level))
                .eq(tree::subtrees(0..len).map(|(first, level)| (row, first, level)))
            {
                outputs.store(row, tree::fold::<A>(line));
                roots.truncate(roots.len() - line.len());
            }
        }
        row += 1;
        position = 0;
        leaves = rest;
    }
}
