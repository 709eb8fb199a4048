//! The loop over the items of a `kernel!`.
//!
//! A piece is cut into runs along the last axis. Where every own element of a run exists, the run is vectorised and has
//! no checks on them. Any other run takes a plain loop that checks each.

use std::marker::PhantomData;

use super::argument::{Argument, Binding};
use super::body::{Body, Piece};
use super::item::Item;
use super::reducers::{Reducers, SWEEP};
use super::simd::{self, vectorised};
use crate::extents::unflatten;
use crate::lang::accessor::Captured;
use crate::lang::range::Id;
use crate::lang::space::Space;
use crate::seal::{SEAL, Seal};

#[allow(missing_debug_implementations, reason = "users' values and closures need not be `Debug`")]
pub struct Flat<C, N> {
    pub(crate) captures: C,
    pub(crate) native: N,
}

/// Items that differ only in the last axis.
#[derive(Clone, Copy)]
struct Run {
    id: [usize; 3],
    len: usize,
    leaf: usize,
    linear: usize,
}

/// Own elements are fetched this many items ahead, a sweep at a time, so that memory keeps busy while leaves are folded.
const PREFETCH_DISTANCE: usize = 512;

impl<C: Argument, N> Flat<C, N> {
    /// # Safety
    /// As for [`Body::run`]. `inside` needs the captures to cover the whole run.
    #[inline(always)]
    unsafe fn items<I: Id, R: Reducers>(
        &self,
        space: Space,
        bound: C::Bound,
        cursor: R::Cursor,
        run: Run,
        inside: bool,
        has_fma: bool,
    ) where
        N: for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>),
    {
        for j in 0..run.len {
            // Going through `I` makes the unused axes constant.
            let id = I::from_axes([run.id[0], run.id[1], run.id[2] + j], SEAL).to_axes(0, SEAL);
            let item = Item { id, space: &space, inside, has_fma, member: 0, rank: PhantomData };
            // SAFETY: each id and each leaf is opened once, and the caller vouches for the rest.
            unsafe {
                let mut state = C::open(&bound, id, inside);
                let mut leaves = R::open(&cursor, run.leaf + j, run.linear + j, false, SEAL);
                (self.native)(item, C::view(&mut state), R::view(&mut leaves, SEAL));
                C::close(state);
                R::close(leaves, SEAL);
            }
        }
    }
}

impl<I: Id, R: Reducers, C: Argument, N> Body<I, R> for Flat<C, N>
where
    N: for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>) + Send + Sync + 'static,
{
    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>), _: Seal) {
        self.captures.describe(visit);
    }

    unsafe fn can_fold(&self, space: &Space, bindings: &[Binding], piece: Piece, _: Seal) -> bool {
        let at = unflatten(piece.first, space.shape);
        let last = [space.offset[0] + at[0], space.offset[1] + at[1], space.offset[2] + at[2] + piece.len - 1];
        // SAFETY: the caller promised live bindings.
        I::RANK > 0 && at[2] + piece.len <= space.shape[2] && C::covers(&unsafe { self.captures.bind(bindings) }, last)
    }

    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor, _: Seal) {
        let space = *space;
        // SAFETY: the caller promised live bindings.
        let bound = unsafe { self.captures.bind(bindings) };
        let mut at = unflatten(piece.first, space.shape);
        let mut done = 0;
        while done < piece.len {
            let id = [space.offset[0] + at[0], space.offset[1] + at[1], space.offset[2] + at[2]];
            let run = Run {
                id,
                len: (piece.len - done).min(space.shape[2] - at[2]),
                leaf: piece.leaf + done,
                linear: piece.first + done,
            };
            if I::RANK > 0 && C::covers(&bound, [id[0], id[1], id[2] + run.len - 1]) {
                // The closure copies these inside, where the compiler can keep them in registers.
                let shared = (&space, &bound, &cursor);
                vectorised(
                    #[inline(always)]
                    move |has_fma| {
                        let (&space, &bound, &cursor) = shared;
                        let mut skip = 0;
                        while skip < run.len {
                            C::prefetch(&bound, [id[0], id[1], id[2].wrapping_add(skip + PREFETCH_DISTANCE)], SWEEP);
                            let id = [id[0], id[1], id[2] + skip];
                            let len = SWEEP.min(run.len - skip);
                            let leaf = if piece.folds { 0 } else { run.leaf + skip };
                            let sweep = Run { id, len, leaf, linear: run.linear + skip };
                            // SAFETY: the captures cover the run's last id, and so all of it. A piece that folds is
                            // one run of whole sweeps.
                            unsafe {
                                self.items::<I, R>(space, bound, cursor, sweep, true, has_fma);
                                if piece.folds {
                                    R::fold_sweep(&cursor, skip / SWEEP, SEAL);
                                }
                            }
                            skip += SWEEP;
                        }
                    },
                );
            } else {
                // SAFETY: the caller's promise.
                unsafe { self.items::<I, R>(space, bound, cursor, run, false, simd::has_fma()) };
            }
            done += run.len;
            at = if at[1] + 1 < space.shape[1] { [at[0], at[1] + 1, 0] } else { [at[0] + 1, 0, 0] };
        }
    }
}
