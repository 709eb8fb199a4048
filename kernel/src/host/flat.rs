//! The loop over the items of a `kernel!`.
//!
//! A piece is cut into runs along the last axis, of at most a sweep if there are leaves, lanes or prefetches. Where every own
//! element of a piece exists, its runs are vectorised and have no checks on them, in the fastest form that it allows. Any
//! other takes a plain loop.
//! Where the runs are whole sweeps, their leaves are staged on the stack, which the compiler can keep in registers.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::argument::{Argument, Binding};
use super::body::{Body, HostForm, Piece};
use super::item::Item;
use super::lanes::Lanes;
use super::prefetch::Cache;
use super::reducers::{Reducers, SWEEP};
use super::simd::{self, Compiled, compiled_for};
use crate::extents::{shifted, unflatten};
use crate::lang::accessor::Captured;
use crate::lang::range::Id;
use crate::lang::space::Space;
use crate::seal::{SEAL, Seal};

#[allow(missing_debug_implementations, reason = "users' values and closures need not be `Debug`")]
pub struct Flat<C, N, L, const PROVEN: bool, const LANES: bool> {
    pub(crate) captures: C,
    pub(crate) native: N,
    /// It does nothing and gives `false` if its variables are too large.
    pub(crate) in_lanes: L,
}

/// Own elements are fetched this many items ahead, a sweep at a time, so that memory keeps busy while leaves are folded.
const PREFETCH_DISTANCE: usize = 512;
const FAR_DISTANCE: usize = 4096;

/// Consecutive items, with all that they work on. Except in a whole piece, they differ only in the last axis.
struct Run<C: Argument, R: Reducers> {
    space: Space,
    bound: C::Bound,
    cursor: R::Cursor,
    id: [usize; 3],
    len: usize,
    leaf: usize,
    linear: usize,
    folds: bool,
}

impl<C: Argument, R: Reducers> Run<C, R> {
    #[inline(always)]
    fn item<I: Id>(&self, k: usize, inside: bool, has_fma: bool) -> Item<'_, I> {
        // Going through `I` makes the unused axes constant.
        let id = I::from_axes([self.id[0], self.id[1], self.id[2] + k], SEAL).to_axes(0, SEAL);
        Item { id, space: &self.space, inside, has_fma, member: 0, in_group: None, rank: PhantomData }
    }

    /// # Safety
    /// As for [`Body::run`]. `inside` needs the captures to cover the whole run.
    #[inline(always)]
    unsafe fn items<I: Id>(
        &self,
        native: &impl for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>),
        inside: bool,
        has_fma: bool,
    ) {
        for k in 0..self.len {
            let item = self.item(k, inside, has_fma);
            // SAFETY: each id and each leaf is opened once, and the caller vouches for the rest.
            unsafe {
                let mut state = C::open(&self.bound, item.id, inside);
                let mut leaves = R::open(&self.cursor, self.leaf + k, self.linear + k, false, SEAL);
                let running = item.running();
                native(item, C::view(&mut state), R::view(&mut leaves, SEAL));
                std::mem::forget(running);
                C::close(state);
                R::close(leaves, SEAL);
            }
        }
    }

    /// # Safety
    /// As for [`Body::run`]. The captures must cover the run, and `len` must be its length.
    #[inline(always)]
    unsafe fn lanes<I: Id>(
        &self,
        in_lanes: &impl for<'a> Fn(Item<'a, I>, C::View<'a>, &'a Lanes<'a, I, C, R>) -> bool,
        len: usize,
        has_fma: bool,
    ) -> bool {
        let Self { leaf, linear, bound, cursor, .. } = *self;
        let lanes = Lanes { first: self.item(0, true, has_fma), len, leaf, linear, bound, cursor };
        lanes.start();
        // SAFETY: the caller's promise. This state is never closed, and what runs once for all lanes uses no own element.
        let mut shared = unsafe { C::open(&bound, lanes.first.id, true) };
        in_lanes(lanes.first, C::view(&mut shared), &lanes)
    }

    /// Takes this as a whole piece, and runs it a run at a time unless `run` declines the first. It works on copies, which
    /// can stay in registers.
    ///
    /// # Safety
    /// As for [`Body::run`]. Any form but the checked one needs the launch to meet the host condition.
    #[inline(always)]
    unsafe fn in_runs<I: Id>(&self, form: HostForm, compiled: Compiled, run: impl Fn(&Self) -> bool) -> bool {
        let Self { space, bound, cursor, mut id, len: piece_len, leaf, linear, folds } = *self;
        // SAFETY: the caller's promise is the same.
        let bound = unsafe { C::proven(bound, !matches!(form, HostForm::Checked)) };
        let columns_end = space.offset[2] + space.shape[2];
        let prefetches = piece_len >= SWEEP && space.shape[2] >= SWEEP && simd::gains_from_prefetching();
        // One long loop suits the processor's own prefetcher.
        let takes_whole_rows = R::IS_EMPTY && !matches!(form, HostForm::Lanes) && !prefetches;
        let longest = if takes_whole_rows { usize::MAX } else { SWEEP };
        let folds = folds && !R::IS_EMPTY;
        let mut done = 0;
        while done < piece_len {
            let in_sweep = if folds { done % SWEEP } else { 0 };
            let in_row = if I::RANK > 1 { columns_end - id[2] } else { usize::MAX };
            let len = (piece_len - done).min(longest - in_sweep).min(in_row);
            let leaf = if folds { in_sweep } else { leaf + done };
            if prefetches {
                C::prefetch(&bound, [id[0], id[1], id[2].wrapping_add(PREFETCH_DISTANCE)], SWEEP, Cache::Near);
            }
            if !run(&Self { space, bound, cursor, id, len, leaf, linear: linear + done, folds }) {
                return false;
            }
            if folds && in_sweep + len == SWEEP {
                // SAFETY: a piece that folds has room for its sweeps.
                unsafe { R::fold_sweep(&cursor, done / SWEEP, compiled, SEAL) };
            }
            done += len;
            id = after::<I>(&space, id, len);
        }
        true
    }

    /// Whether this, as a whole piece, folds and has no sweep that leaves its row.
    #[inline(always)]
    fn has_whole_sweeps<I: Id>(&self) -> bool {
        self.folds && (I::RANK == 1 || (self.space.shape[2] | self.linear).is_multiple_of(SWEEP))
    }

    /// Runs such a piece. With a constant length and leaves on the stack, a light sweep is folded from registers.
    ///
    /// # Safety
    /// As for `in_runs`, and the captures must cover the piece.
    #[inline(always)]
    unsafe fn in_sweeps<I: Id>(
        &self,
        native: &impl for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>),
        is_proven: bool,
        compiled: Compiled,
    ) {
        let Self { space, bound, cursor, mut id, len, linear, .. } = *self;
        // SAFETY: the caller's promise is the same.
        let bound = unsafe { C::proven(bound, is_proven) };
        let prefetches = simd::gains_from_prefetching();
        for sweep in 0..len / SWEEP {
            if prefetches {
                C::prefetch(&bound, [id[0], id[1], id[2].wrapping_add(PREFETCH_DISTANCE)], SWEEP, Cache::Near);
            } else if C::STREAMS == 1 {
                // On any processor, one stream alone has too few loads in flight while a sweep is folded.
                C::prefetch(&bound, [id[0], id[1], id[2].wrapping_add(FAR_DISTANCE)], SWEEP, Cache::Far);
            }
            let mut stagings = MaybeUninit::<R::Stagings>::uninit();
            // SAFETY: the caller's promise. Every leaf is closed before the fold, and the stagings outlive both.
            unsafe {
                let cursor = R::staged(&cursor, stagings.as_mut_ptr(), SEAL);
                let linear = linear + sweep * SWEEP;
                let run = Self { space, bound, cursor, id, len: SWEEP, leaf: 0, linear, folds: true };
                run.items(native, true, compiled.has_fma());
                R::fold_sweep(&cursor, sweep, compiled, SEAL);
            }
            id = after::<I>(&space, id, SWEEP);
        }
    }
}

/// The id after a run, which must not leave its row.
#[inline(always)]
fn after<I: Id>(space: &Space, id: [usize; 3], len: usize) -> [usize; 3] {
    let [_, rows_end, columns_end] = shifted(space.shape, space.offset);
    match id {
        [plane, row, column] if I::RANK <= 1 || column + len < columns_end => [plane, row, column + len],
        [plane, row, _] if row + 1 < rows_end => [plane, row + 1, space.offset[2]],
        [plane, ..] => [plane + 1, space.offset[1], space.offset[2]],
    }
}

/// The id of a piece's first item, and one that no item of it exceeds along any axis.
#[inline(always)]
fn corners<I: Id>(space: &Space, piece: Piece) -> [[usize; 3]; 2] {
    let at = |linear| if I::RANK > 1 { unflatten(linear, space.shape) } else { [0, 0, linear] };
    let first = at(piece.first);
    let last = match at(piece.first + piece.len - 1) {
        [plane, ..] if plane != first[0] => [plane, space.shape[1] - 1, space.shape[2] - 1],
        [plane, row, _] if row != first[1] => [plane, row, space.shape[2] - 1],
        last => last,
    };
    [shifted(first, space.offset), shifted(last, space.offset)]
}

impl<C: Argument, N, L, const PROVEN: bool, const LANES: bool> Flat<C, N, L, PROVEN, LANES> {
    /// # Safety
    /// As for [`Body::run`]. The captures must cover the piece.
    #[inline(always)]
    #[allow(
        clippy::collapsible_if,
        reason = "only a test of a constant alone keeps rustc from compiling what it guards"
    )]
    unsafe fn run_covered<I: Id, R: Reducers>(&self, run: &Run<C, R>, form: HostForm)
    where
        N: for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>),
        L: for<'a> Fn(Item<'a, I>, C::View<'a>, &'a Lanes<'a, I, C, R>) -> bool,
    {
        macro_rules! in_runs {
            ($baseline:literal, $widest:literal, $form:ident, |$sweep:ident, $compiled:ident| $body:expr) => {
                compiled_for::<$baseline, $widest, _, _>(
                    #[inline(always)]
                    // SAFETY: the caller's promise, which for any form but the checked one includes the host condition.
                    |$compiled| unsafe {
                        run.in_runs::<I>(
                            HostForm::$form,
                            $compiled,
                            #[inline(always)]
                            |$sweep| $body,
                        )
                    },
                )
            };
            ($baseline:literal, $widest:literal, $form:ident) => {
                in_runs!($baseline, $widest, $form, |sweep, compiled| {
                    sweep.items(&self.native, true, compiled.has_fma());
                    true
                })
            };
        }
        if LANES {
            if form == HostForm::Lanes
                && in_runs!(false, true, Lanes, |sweep, compiled| match sweep.len {
                    // With a constant number of lanes, LLVM can keep their variables in registers.
                    SWEEP => sweep.lanes(&self.in_lanes, SWEEP, compiled.has_fma()),
                    len => sweep.lanes(&self.in_lanes, len, compiled.has_fma()),
                })
            {
                return;
            }
        }
        if const { R::STAGES && !LANES } {
            if run.has_whole_sweeps::<I>() && simd::has_fast_forms() && (!PROVEN || form != HostForm::Checked) {
                return compiled_for::<false, true, _, _>(
                    #[inline(always)]
                    // SAFETY: as above.
                    |compiled| unsafe { run.in_sweeps::<I>(&self.native, PROVEN, compiled) },
                );
            }
        }
        if !PROVEN {
            in_runs!(true, true, Checked);
        } else if form == HostForm::Checked {
            in_runs!(true, false, Checked);
        } else {
            in_runs!(false, true, Proven);
        }
    }
}

impl<I: Id, R: Reducers, C: Argument, N, L, const PROVEN: bool, const LANES: bool> Body<I, R>
    for Flat<C, N, L, PROVEN, LANES>
where
    N: for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>) + Send + Sync + 'static,
    L: for<'a> Fn(Item<'a, I>, C::View<'a>, &'a Lanes<'a, I, C, R>) -> bool + Send + Sync + 'static,
{
    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>), _: Seal) {
        self.captures.describe(visit);
    }

    unsafe fn can_fold(&self, space: &Space, bindings: &[Binding], piece: Piece, _: Seal) -> bool {
        // SAFETY: the caller promised live bindings.
        I::RANK > 0 && C::covers(&unsafe { self.captures.bind(bindings) }, corners::<I>(space, piece)[1])
    }

    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor, _: Seal) {
        let Piece { first: linear, len, leaf, folds, form } = piece;
        let [id, last] = corners::<I>(space, piece);
        // SAFETY: the caller's promise. Captures that cover the far corner cover the whole piece.
        unsafe {
            let whole = Run::<C, R> {
                space: *space,
                bound: self.captures.bind(bindings),
                cursor,
                id,
                len,
                leaf,
                linear,
                folds,
            };
            if I::RANK > 0 && C::covers(&whole.bound, last) {
                return self.run_covered(&whole, form);
            }
            let compiled = simd::plainly();
            Run { folds: false, ..whole }.in_runs::<I>(HostForm::Checked, compiled, |run| {
                run.items(&self.native, false, compiled.has_fma());
                true
            });
        }
    }
}
