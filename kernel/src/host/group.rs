//! Work-groups on the host: one thread runs a whole group, and a phase is a plain loop over its items.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::argument::{Argument, Binding};
use super::body::{Body, HostForm, Piece};
use super::item::Item;
use super::local::{Local, Planes};
use super::planes;
use super::reducers::Reducers;
use super::simd::compiled_for;
use super::tile::{AtomicTile, Tile};
use crate::extents::{shifted, unflatten};
use crate::lang::accessor::Captured;
use crate::lang::atomic::AtomicElement;
use crate::lang::blame::guarded;
use crate::lang::element::Element;
use crate::lang::range::{Id, Shape};
use crate::lang::space::Space;
use crate::seal::{SEAL, Seal};

/// Runs the phases of one group.
#[allow(missing_debug_implementations, reason = "users' values and closures need not be `Debug`")]
pub struct Phases<I, P: Argument, R: Reducers> {
    space: Space,
    group: [usize; 3],
    first: [usize; 3],
    bound: P::Bound,
    cursor: R::Cursor,
    has_fma: bool,
    /// Whether the launch meets the host condition, and the captures cover the whole group.
    is_proven: bool,
    rank: PhantomData<I>,
}

impl<I: Id, P: Argument, R: Reducers> Phases<I, P, R> {
    /// Runs `phase` for each item of the group, and gives their values as local memory.
    #[inline(always)]
    pub fn each<T: Element>(
        &mut self,
        phase: impl for<'a> Fn(Item<'a, I>, P::View<'a>, R::View<'a>) -> T,
    ) -> Local<T, I> {
        self.run::<T, false>(phase)
    }

    /// The same, for values that later phases only copy from.
    #[inline(always)]
    pub fn each_in_planes<T: Element>(
        &mut self,
        phase: impl for<'a> Fn(Item<'a, I>, P::View<'a>, R::View<'a>) -> T,
    ) -> Planes<T, I> {
        Planes(self.run::<T, true>(phase))
    }

    /// Local memory of these extents, with the value that `element` gives for each position.
    ///
    /// Like a phase it borrows the group mutably, so that none can be made while another is being filled.
    #[inline(always)]
    pub fn tile<T: Element, S: Shape<D>, const D: usize>(
        &mut self,
        extents: S,
        element: impl Fn(S) -> T,
    ) -> Tile<T, D> {
        Tile::new(extents, self.is_proven, element)
    }

    /// The same, for phases to update atomically.
    #[inline(always)]
    pub fn atomic_tile<T: AtomicElement, S: Shape<D>, const D: usize>(
        &mut self,
        extents: S,
        element: impl Fn(S) -> T,
    ) -> AtomicTile<T, D> {
        AtomicTile(self.tile(extents, element))
    }

    #[inline(always)]
    fn run<T: Element, const IN_PLANES: bool>(
        &mut self,
        phase: impl for<'a> Fn(Item<'a, I>, P::View<'a>, R::View<'a>) -> T,
    ) -> Local<T, I> {
        let shape = I::from_axes(self.space.local, SEAL).to_axes(1, SEAL);
        let mut local = Local::<T, I>::uninit(shape, self.is_proven);
        // Through a pointer the call is inlined by LLVM and not by rustc, which would forget that the values are unaliased.
        let fill: fn(&Self, _, _, &mut [MaybeUninit<T>]) = Self::fill::<T, IN_PLANES>;
        fill(self, &phase, shape, local.places());
        local
    }

    /// Runs each item once, and writes every value. There must be a place for each.
    #[inline(always)]
    fn fill<T: Copy, const IN_PLANES: bool>(
        &self,
        phase: &impl for<'a> Fn(Item<'a, I>, P::View<'a>, R::View<'a>) -> T,
        [planes, rows, columns]: [usize; 3],
        values: &mut [MaybeUninit<T>],
    ) {
        let len = values.len();
        let values = values.as_mut_ptr().cast::<T>();
        for plane in 0..planes {
            for row in 0..rows {
                for column in 0..columns {
                    let member = (plane * rows + row) * columns + column;
                    // SAFETY: the ids are those of the group, and `run` has this to itself and gives a place for each.
                    unsafe {
                        let value = self.item(phase, [plane, row, column], member);
                        if IN_PLANES {
                            planes::write(values, len, member, &value)
                        } else {
                            values.add(member).write(value)
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    /// The local id must be in the group, at the row-major position `member`. No other item may be running.
    #[inline(always)]
    unsafe fn item<T>(
        &self,
        phase: &impl for<'a> Fn(Item<'a, I>, P::View<'a>, R::View<'a>) -> T,
        local: [usize; 3],
        member: usize,
    ) -> T {
        let Self { ref space, group, first, has_fma, is_proven: inside, .. } = *self;
        let id = I::from_axes(shifted(local, first), SEAL).to_axes(0, SEAL);
        let item = Item { id, space, inside, has_fma, member, in_group: Some([local, group]), rank: PhantomData };
        // SAFETY: `Body::run` was promised live bindings, and a leaf for each of this group's ids.
        unsafe {
            let mut state = P::open(&self.bound, id, inside);
            let mut leaves = R::open(&self.cursor, member, space.linear(id), true, SEAL);
            let value = guarded(item.running(), phase(item, P::view(&mut state), R::view(&mut leaves, SEAL)));
            P::close(state);
            R::close(leaves, SEAL);
            value
        }
    }
}

#[allow(missing_debug_implementations, reason = "users' values and closures need not be `Debug`")]
pub struct Grouped<G, P, N> {
    pub(crate) captures: (G, P),
    pub(crate) native: N,
}

impl<I: Id, R: Reducers, G: Argument, P: Argument, N> Body<I, R> for Grouped<G, P, N>
where
    N: for<'a> Fn(Item<'a, I>, G::View<'a>, &'a mut Phases<I, P, R>) + Send + Sync + 'static,
{
    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>), _: Seal) {
        self.captures.describe(visit);
    }

    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor, _: Seal) {
        // SAFETY: the caller promised live bindings.
        let bound = unsafe { self.captures.bind(bindings) };
        let group = unflatten(piece.first, space.groups());
        let first = [0, 1, 2].map(|axis| space.offset[axis] + group[axis] * space.local[axis]);
        let last = [0, 1, 2].map(|axis| first[axis] + space.local[axis] - 1);
        macro_rules! run_group {
            ($is_proven:literal) => {
                compiled_for::<{ !$is_proven }, $is_proven, _, _>(
                    #[inline(always)]
                    move |compiled| {
                        let has_fma = compiled.has_fma();
                        // SAFETY: the caller's promise, which for any form but the checked one includes the host condition.
                        let (of_group, bound) = unsafe { <(G, P)>::proven(bound, $is_proven) };
                        // Each phase opens the same items, so a group kernel has no fresh elements.
                        let bound = P::resumed(bound);
                        let space = *space;
                        let mut phases = Phases { space, group, first, bound, cursor, has_fma, is_proven: $is_proven, rank: PhantomData };
                        let in_group = Some([[0; 3], group]);
                        let item = Item { id: first, space: &space, inside: false, has_fma, member: 0, in_group, rank: PhantomData };
                        // SAFETY: the caller promised live bindings, and that no other thread runs this group.
                        unsafe {
                            let mut state = G::open(&of_group, group, false);
                            let running = item.running();
                            (self.native)(item, G::view(&mut state), &mut phases);
                            std::mem::forget(running);
                            G::close(state);
                        }
                    },
                )
            };
        }
        if piece.form != HostForm::Checked && P::covers(&bound.1, last) { run_group!(true) } else { run_group!(false) }
    }
}
