//! The loop over the items of a `host_kernel!`, whose accessors are plain slices and references.

use super::argument::{Argument, Binding, Shared};
use super::body::{Body, Piece};
use super::item::OwnGroup;
use super::position::At;
use super::reducers::Reducers;
use crate::extents::unflatten;
use crate::ir::Origin;
use crate::lang::accessor::{Captured, Chunks, Read, Write};
use crate::lang::element::Element;
use crate::lang::range::{Id, Shape};
use crate::lang::space::Space;
use crate::seal::{SEAL, Seal};

#[diagnostic::on_unimplemented(
    message = "a host kernel cannot list a `{Self}` as an accessor",
    note = "list `Read`, `Chunks`, and `Write` accessors of the range's rank; other values are captured as usual"
)]
pub trait HostAccessor<I> {
    type Argument: Argument;
    type Plain<'a>;

    fn argument(&self) -> Self::Argument;
    fn plain(view: <Self::Argument as Argument>::View<'_>, id: I) -> Self::Plain<'_>;
}

impl<I> HostAccessor<I> for () {
    type Argument = ();
    type Plain<'a> = ();

    fn argument(&self) {}
    fn plain((): <() as Argument>::View<'_>, _: I) -> Self::Plain<'_> {}
}

impl<I: Copy, A: HostAccessor<I>, B: HostAccessor<I>> HostAccessor<I> for (A, B) {
    type Argument = (A::Argument, B::Argument);
    type Plain<'a> = (A::Plain<'a>, B::Plain<'a>);

    fn argument(&self) -> Self::Argument {
        (self.0.argument(), self.1.argument())
    }

    #[inline]
    fn plain((a, b): <Self::Argument as Argument>::View<'_>, id: I) -> Self::Plain<'_> {
        (A::plain(a, id), B::plain(b, id))
    }
}

impl<I, T: Element, const D: usize> HostAccessor<I> for Read<T, D> {
    type Argument = Shared<T, D, false>;
    type Plain<'a> = &'a [T];

    fn argument(&self) -> Self::Argument {
        Shared(*self)
    }

    #[inline]
    fn plain(view: <Self::Argument as Argument>::View<'_>, _: I) -> Self::Plain<'_> {
        // SAFETY: the view lends these elements, which nothing writes, for its lifetime.
        unsafe { std::slice::from_raw_parts(view.elements.start, view.elements.shape.iter().product()) }
    }
}

impl<I: Shape<D>, T: Element, const D: usize> HostAccessor<I> for Write<T, D> {
    type Argument = Self;
    type Plain<'a> = &'a mut T;

    fn argument(&self) -> Self {
        *self
    }

    #[inline]
    fn plain(view: <Self as Argument>::View<'_>, id: I) -> Self::Plain<'_> {
        &mut view[At::<_>(OwnGroup(id), false, Origin::NONE)]
    }
}

impl<T: Element> HostAccessor<usize> for Chunks<T> {
    type Argument = Self;
    type Plain<'a> = &'a mut [T];

    fn argument(&self) -> Self {
        *self
    }

    #[inline]
    fn plain(view: <Self as Argument>::View<'_>, id: usize) -> Self::Plain<'_> {
        &mut view[At::<_>(OwnGroup(id), false, Origin::NONE)]
    }
}

#[allow(missing_debug_implementations, reason = "users' values and closures need not be `Debug`")]
pub struct HostOnly<I, A: HostAccessor<I>, F> {
    pub(crate) accessors: A::Argument,
    pub(crate) body: F,
}

impl<I: Id, R: Reducers, A: HostAccessor<I> + 'static, F> Body<I, R> for HostOnly<I, A, F>
where
    F: for<'a> Fn(I, A::Plain<'a>, R::View<'a>) + Send + Sync + 'static,
{
    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>), _: Seal) {
        self.accessors.describe(visit);
    }

    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor, _: Seal) {
        // SAFETY: the caller promised live bindings.
        let bound = unsafe { self.accessors.bind(bindings) };
        for k in 0..piece.len {
            let at = unflatten(piece.first + k, space.shape);
            let id = [0, 1, 2].map(|axis| space.offset[axis] + at[axis]);
            // SAFETY: each id and each leaf is opened once, and the caller vouches for the rest.
            unsafe {
                let mut state = A::Argument::open(&bound, id, false);
                let mut leaves = R::open(&cursor, piece.leaf + k, piece.first + k, false, SEAL);
                let id = I::from_axes(id, SEAL);
                (self.body)(id, A::plain(A::Argument::view(&mut state), id), R::view(&mut leaves, SEAL));
                A::Argument::close(state);
                R::close(leaves, SEAL);
            }
        }
    }
}
