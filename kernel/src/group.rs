//! Work-groups on the host: a phase is a plain loop, and local memory is the values that it returns.
//!
//! Local memory is never written in place, so no item can read an element while another writes it.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Index;

use crate::argument::{Argument, Binding, Use};
use crate::fault::check_index;
use crate::item::{Item, Own};
use crate::kernel::{Body, Piece, ReducerCount, Reducers, Signature, Site, vectorised};
use crate::range::{Axes, Space, flatten, unflatten};
use crate::trace::control::Exit;
use crate::trace::item::ItemTwin;
use crate::trace::tracer;
use crate::view::{At, Linear, check_axes};
use crate::{Element, Id, Kernel};

/// One value for each item of a work-group.
pub struct Local<T, I> {
    values: Vec<T>,
    shape: [usize; 3],
    rank: PhantomData<I>,
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index into this group's local memory",
    note = "index it with the phase's own `i`, or with a local id of the range's rank"
)]
pub trait LocalPosition<I> {
    const IS_OWN: bool = false;
    const IS_LINEAR: bool = false;

    /// The row-major position, checked against `shape` if it has axes.
    fn position(self, shape: [usize; 3]) -> usize;
}

impl<I> LocalPosition<I> for Own<I> {
    const IS_OWN: bool = true;

    #[inline(always)]
    fn position(self, _: [usize; 3]) -> usize {
        self.member
    }
}

impl<I> LocalPosition<I> for Linear {
    const IS_LINEAR: bool = true;

    #[inline(always)]
    fn position(self, _: [usize; 3]) -> usize {
        self.0
    }
}

impl LocalPosition<usize> for usize {
    #[inline(always)]
    fn position(self, _: [usize; 3]) -> usize {
        self
    }
}

impl<const D: usize> LocalPosition<[usize; D]> for [usize; D] {
    #[inline(always)]
    fn position(self, shape: [usize; 3]) -> usize {
        check_axes::<D>(self.to_axes(0), shape);
        flatten(self.to_axes(0), shape)
    }
}

impl<T, I, P: LocalPosition<I>> Index<At<P>> for Local<T, I> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(at): At<P>) -> &T {
        let position = at.position(self.shape);
        check_index(position, self.values.len());
        &self.values[position]
    }
}

/// Runs the phases of one group.
pub struct Phases<I, P: Argument, R: Reducers> {
    space: Space,
    first: [usize; 3],
    bound: P::Bound,
    cursor: R::Cursor,
    has_fma: bool,
    rank: PhantomData<I>,
}

impl<I: Id, P: Argument, R: Reducers> Phases<I, P, R> {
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
                    let (id, member) = (I::from_axes([plane, row, column]).to_axes(0), values.len());
                    let item = Item { id, space: &space, inside: false, has_fma, member, rank: PhantomData };
                    // SAFETY: `Body::run` was promised live bindings, and a leaf for each of this group's ids.
                    // `&mut self` keeps a phase from starting inside another.
                    unsafe {
                        let mut state = P::open(&bound, id, false);
                        let mut leaves = R::open(&cursor, member, space.linear(id), true);
                        values.push(phase(item, P::view(&mut state), R::view(&mut leaves)));
                        P::close(state);
                        R::close(leaves);
                    }
                }
            }
        }
        Local { values, shape: space.local, rank: PhantomData }
    }
}

pub struct Grouped<G, P, N> {
    captures: (G, P),
    native: N,
}

impl<I: Id, R: Reducers, G: Argument, P: Argument, N> Body<I, R> for Grouped<G, P, N>
where
    N: for<'a> Fn(Item<'a, I>, G::View<'a>, &'a mut Phases<I, P, R>) + Send + Sync + 'static,
{
    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        self.captures.describe(visit);
    }

    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor) {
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

#[inline]
pub fn group_kernel<I: Id, R: ReducerCount<REDUCERS>, G: Argument, P: Argument, N, T, const REDUCERS: usize>(
    _: Signature<I, R, REDUCERS>,
    site: &'static Site,
    captures: (G, P),
    native: N,
    twin: T,
) -> Kernel<I, R, Grouped<G, P, N>>
where
    N: for<'a> Fn(Item<'a, I>, G::View<'a>, &'a mut Phases<I, P, R>) + Send + Sync + 'static,
    T: Fn(ItemTwin<I>, (G::Twin, P::Twin), R::Twin, Exit<()>) + 'static,
{
    let trace = || {
        let of_group = G::twin();
        tracer::with(|tracer| tracer.program.parameters.iter_mut().for_each(|parameter| parameter.group_scope = true));
        twin(ItemTwin::new(), (of_group, P::twin()), R::twin(), Exit::new());
    };
    let program = site.program(TypeId::of::<T>(), I::RANK, true, &trace);
    Kernel { body: Grouped { captures, native }, program, signature: PhantomData }
}
