//! What a kernel's body holds of a reduction on the host.

use std::ops::{Index, IndexMut};
use std::ptr::NonNull;

use windrow::host::position::{At, Position};
use windrow::host::reducers::{SWEEP, Staging};
use windrow::host::simd::Compiled;
use windrow::ir::Origin;
use windrow::ir::{Check, Spread, Strategy, Upkeep};
use windrow::lang::fault::raise;

use super::fold::{self, NODES_PER_SWEEP, STAGING};
use super::levels::{Levels, RUN};
use super::wide::{self, WideSums};
use crate::kind::{Accumulator, Input, Kind};
use crate::operators::algebra::{Rules, Written, join, lift};
use crate::order::exact;
use crate::placement::Geometry;

/// Points into one thread's [`Sink`](super::sink::Sink).
#[derive(Clone, Copy)]
pub struct Cursor<V> {
    pub values: *mut V,
    /// Where the leaves of the current sweep go instead.
    pub staging: Option<*mut V>,
    pub words: *mut i64,
    pub wide: Option<NonNull<WideSums>>,
    pub levels: *mut Levels<V>,
    /// The leaves per bin, in a tree.
    pub capacity: usize,
    pub outputs: usize,
    pub geometry: Geometry,
}

impl<V> Cursor<V> {
    #[inline(always)]
    fn leaves(&self) -> *mut V {
        self.staging.unwrap_or(self.values)
    }
}

/// Takes one work-item's contributions. In a kernel, `+=` and its like stand for `combine` where they are the operator.
pub struct Reducer<K: Kind> {
    own: Accumulator<K>,
    cursor: Cursor<Accumulator<K>>,
    leaf: usize,
    output: usize,
}

impl<K: Kind> Reducer<K> {
    /// Whether contributions gather in `own`, which the compiler can keep in a vector lane.
    const HAS_OWN: bool = !matches!(K::STRATEGY, Strategy::Exact) && !matches!(K::SPREAD, Spread::Bins);
    pub(crate) const STAGES: bool = Self::HAS_OWN && Staging::fits::<Accumulator<K>>();

    #[inline(always)]
    pub(crate) fn staged(cursor: &Cursor<Accumulator<K>>, staging: *mut Staging) -> Cursor<Accumulator<K>> {
        Cursor { staging: Self::STAGES.then_some(staging.cast()), ..*cursor }
    }

    /// # Safety
    /// The cursor must be live, with room for `leaf`, and `linear` in the range, until the reducer is closed.
    #[inline(always)]
    pub(crate) unsafe fn open(cursor: &Cursor<Accumulator<K>>, leaf: usize, linear: usize, resume: bool) -> Self {
        let is_lane = K::STRATEGY == Strategy::AnyOrder && cursor.staging.is_none();
        let resumes = Self::HAS_OWN && (resume || is_lane);
        // SAFETY: the caller promised room for the leaf.
        let own = if resumes { unsafe { cursor.leaves().add(leaf).read() } } else { K::Algebra::NEUTRAL };
        let Geometry { len, inner, .. } = cursor.geometry;
        let per_line = K::STRATEGY == Strategy::Exact && K::SPREAD == Spread::Axis;
        Self {
            own,
            cursor: *cursor,
            leaf,
            output: if per_line { linear / (len * inner) * inner + linear % inner } else { 0 },
        }
    }

    #[inline(always)]
    pub(crate) fn close(self) {
        if Self::HAS_OWN {
            // SAFETY: `open` was promised room for the leaf.
            unsafe { self.cursor.leaves().add(self.leaf).write(self.own) };
        }
    }

    /// Folds a sweep's leaves into a tree's nodes, or staged ones in any order into the lanes.
    ///
    /// # Safety
    /// The cursor must be live, with room for the nodes of sweep number `sweep`, whose leaves must all be there.
    // Unoptimised, a copy in each of a kernel's loops would be most of a user's build.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn fold_sweep(cursor: &Cursor<Accumulator<K>>, sweep: usize, compiled: Compiled) {
        let values = cursor.values;
        if fold::stages_sweeps(K::STRATEGY, K::SPREAD, size_of::<Accumulator<K>>()) {
            // SAFETY: the values of such a sink are a sweep's leaves, the levels above them, and then the nodes.
            unsafe {
                let levels = &mut *values.add(SWEEP).cast();
                let nodes = &mut *values.add(STAGING + sweep * NODES_PER_SWEEP).cast();
                fold::fold_sweep::<K::Algebra>(&*cursor.leaves().cast(), levels, nodes, compiled);
            }
        } else if let Some(leaves) = cursor.staging {
            // SAFETY: a tree that takes pieces that fold stages its sweeps, so this has lanes, and at least a sweep of them.
            unsafe { fold::join_sweep::<K::Algebra>(&*leaves.cast(), &mut *values.cast()) };
        }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __windrow_host_combine(&mut self, input: Input<K>) {
        self.combine(input);
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __windrow_host_combine_as<const SYMBOL: char>(&mut self, input: Input<K>)
    where
        K::Algebra: Written<SYMBOL>,
    {
        self.combine(input);
    }

    /// Contributes a value.
    #[inline(always)]
    pub fn combine(&mut self, input: Input<K>) {
        let value = lift::<K::Algebra>(input);
        let cursor = &self.cursor;
        if Self::HAS_OWN {
            self.own = join::<K::Algebra>(self.own, value);
        } else if K::STRATEGY == Strategy::Exact {
            let may_be_wide = size_of::<Accumulator<K>>() == 4 && K::SPREAD != Spread::Whole;
            if let Some(mut sums) = cursor.wide.filter(|_| may_be_wide) {
                // SAFETY: the sums and the words of every output are this thread's sink's, which nothing else uses during a piece.
                return unsafe {
                    let words = std::slice::from_raw_parts_mut(cursor.words, cursor.outputs * wide::WORDS);
                    sums.as_mut().add(words, self.output, exact::same(value))
                };
            }
            let words = exact::words_for(size_of::<Accumulator<K>>());
            // SAFETY: the sink has this many words for each output, and `output` was checked or computed in range.
            exact::deposit(
                unsafe { std::slice::from_raw_parts_mut(cursor.words.add(self.output * words), words) },
                value,
            );
        } else if K::UPKEEP == Upkeep::Widening {
            // SAFETY: the accumulator is an `f32`, and the sink has an `f64` for each checked bin.
            unsafe {
                *cursor.words.cast::<f64>().add(self.output) += f64::from(std::mem::transmute_copy::<_, f32>(&value))
            };
        } else {
            let position =
                if K::STRATEGY == Strategy::Tree { self.output * cursor.capacity + self.leaf } else { self.output };
            // SAFETY: the sink has one value for each checked bin, or in a tree `capacity` of them.
            let bin = unsafe { &mut *cursor.values.add(position) };
            *bin = join::<K::Algebra>(*bin, value);
            if K::UPKEEP == Upkeep::ShortRuns {
                // SAFETY: such a sink has a byte for each checked bin.
                let run = unsafe { &mut *cursor.words.cast::<u8>().add(self.output) };
                *run = run.wrapping_add(1);
                if run.is_multiple_of(RUN) {
                    let carried = std::mem::replace(bin, K::Algebra::NEUTRAL);
                    // SAFETY: the levels are those of this thread's sink, which nothing else uses during a piece.
                    unsafe { (*cursor.levels).carry_bin::<K::Algebra>(self.output, carried) };
                }
            }
        }
    }
}

/// Gives the [`Reducer`] of a bin.
pub struct Bins<K: Kind>(Reducer<K>);

impl<K: Kind, I: Position<1>, const M: bool> Index<At<I, M>> for Bins<K> {
    type Output = Reducer<K>;

    #[inline(always)]
    fn index(&self, At(bin, _, origin): At<I, M>) -> &Reducer<K> {
        let bin = bin.axes()[2];
        let bins = self.0.cursor.outputs;
        if bin >= bins { raise(Check::Bin, bin, bins, origin) } else { &self.0 }
    }
}

impl<K: Kind, I: Position<1>, const M: bool> IndexMut<At<I, M>> for Bins<K> {
    #[inline(always)]
    fn index_mut(&mut self, bin: At<I, M>) -> &mut Reducer<K> {
        self.index(bin);
        self.0.output = bin.0.axes()[2];
        &mut self.0
    }
}

impl<K: Kind> Index<usize> for Bins<K> {
    type Output = Reducer<K>;

    fn index(&self, bin: usize) -> &Reducer<K> {
        &self[At::<_>(bin, false, Origin::NONE)]
    }
}

impl<K: Kind> IndexMut<usize> for Bins<K> {
    fn index_mut(&mut self, bin: usize) -> &mut Reducer<K> {
        &mut self[At::<_>(bin, false, Origin::NONE)]
    }
}

pub trait Wraps<K: Kind>: 'static {
    fn wrap(reducer: Reducer<K>) -> Self;
    fn unwrap(self) -> Reducer<K>;
}

impl<K: Kind> Wraps<K> for Reducer<K> {
    #[inline(always)]
    fn wrap(reducer: Self) -> Self {
        reducer
    }

    #[inline(always)]
    fn unwrap(self) -> Self {
        self
    }
}

impl<K: Kind> Wraps<K> for Bins<K> {
    #[inline(always)]
    fn wrap(reducer: Reducer<K>) -> Self {
        Self(reducer)
    }

    #[inline(always)]
    fn unwrap(self) -> Reducer<K> {
        self.0
    }
}
