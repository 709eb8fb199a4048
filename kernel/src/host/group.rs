//! Work-groups on the host: one thread runs a whole group, and a phase is a plain loop over its items.

use std::marker::PhantomData;

use super::argument::{Argument, Binding};
use super::body::{Body, Piece};
use super::item::Item;
use super::local::Local;
use super::reducers::Reducers;
use super::simd::vectorised;
use crate::extents::unflatten;
use crate::lang::accessor::Captured;
use crate::lang::element::Element;
use crate::lang::range::Id;
use crate::lang::space::Space;
use crate::seal::{SEAL, Seal};

/// Runs the phases of one group.
#[allow(missing_debug_implementations, reason = "users' values and closures need not be `Debug`")]
pub struct Phases<I, P: Argument, R: Reducers> {
    space: Space,
    first: [usize; 3],
    bound: P::Bound,
    cursor: R::Cursor,
    has_fma: bool,
    rank: PhantomData<I>,
}

impl<I: Id, P: Argument, R: Reducers> Phases<I, P, R> {
    /// Runs `phase` for each item of the group, and gives their values as local memory.
    #[inline(always)]
    pub fn each<T: Element>(
        &mut self,
        phase: impl for<'a> Fn(Item<'a, I>, P::View<'a>, R::View<'a>) -> T,
    ) -> Local<T, I> {
        let Self { space, first, bound, cursor, has_fma, .. } = *self;
        let mut values = Vec::with_capacity(space.group_len());
        for plane in first[0]..first[0] + space.local[0] {
            for row in first[1]..first[1] + space.local[1] {
                for column in first[2]..first[2] + space.local[2] {
                    let id = I::from_axes([plane, row, column], SEAL).to_axes(0, SEAL);
                    let member = values.len();
                    let item = Item { id, space: &space, inside: false, has_fma, member, rank: PhantomData };
                    // SAFETY: `Body::run` was promised live bindings, and a leaf for each of this group's ids.
                    // `&mut self` keeps a phase from starting inside another.
                    unsafe {
                        let mut state = P::open(&bound, id, false);
                        let mut leaves = R::open(&cursor, member, space.linear(id), true, SEAL);
                        values.push(phase(item, P::view(&mut state), R::view(&mut leaves, SEAL)));
                        P::close(state);
                        R::close(leaves, SEAL);
                    }
                }
            }
        }
        Local { values, shape: space.local, rank: PhantomData }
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
        let (of_group, bound) = unsafe { self.captures.bind(bindings) };
        let group = unflatten(piece.first, space.groups());
        let first = [0, 1, 2].map(|axis| space.offset[axis] + group[axis] * space.local[axis]);
        vectorised(
            #[inline(always)]
            move |has_fma| {
                let mut phases = Phases { space: *space, first, bound, cursor, has_fma, rank: PhantomData };
                let item = Item { id: first, space, inside: false, has_fma, member: 0, rank: PhantomData };
                // SAFETY: the caller promised live bindings, and that no other thread runs this group.
                unsafe {
                    let mut state = G::open(&of_group, group, false);
                    (self.native)(item, G::view(&mut state), &mut phases);
                    G::close(state);
                }
            },
        );
    }
}
