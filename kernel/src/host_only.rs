//! Kernels of ordinary Rust, which only the host can run.

use std::any::TypeId;
use std::marker::PhantomData;

use crate::argument::{Argument, Binding, Capture, ItemScope, Shared, Use};
use crate::item::OwnGroup;
use crate::kernel::{Body, Piece, ReducerCount, Reducers, Signature, Site};
use crate::range::{Space, unflatten};
use crate::trace::tracer;
use crate::view::At;
use crate::{Chunks, Element, Id, Kernel, Read, Shape, Write};

/// Makes a kernel that may call any Rust, and so runs only on the host: `host_kernel!([x, y], |i, reducers..| ..)`.
///
/// The listed accessors change type inside it: a `Read` becomes a row-major `&[T]`, a `Write` the item's own
/// `&mut T`, and `Chunks` its own `&mut [T]`. Everything else is moved in. A CUDA queue refuses the kernel.
#[macro_export]
macro_rules! host_kernel {
    ([$($accessor:ident),* $(,)?], $(move)? |$id:pat_param $(, $reducer:pat_param)*| $body:expr $(,)?) => {{
        static SITE: $crate::__private::Site = $crate::__private::Site::new(false, &[]);
        $crate::__private::host_kernel(
            $crate::__private::Signature::<_, _, { <[&str]>::len(&[$(stringify!($reducer)),*]) }>::RANGE,
            &SITE,
            $crate::__list!($($accessor)*),
            move |$id, $crate::__list!($($accessor)*), ($($reducer,)*)| $body,
        )
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __list {
    () => { () };
    ($first:ident $($rest:ident)*) => { ($first, $crate::__list!($($rest)*)) };
}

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
        Capture::<ItemScope<false>>::capture(self)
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
        &mut view[At(OwnGroup(id))]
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
        &mut view[At(OwnGroup(id))]
    }
}

pub struct HostOnly<I, A: HostAccessor<I>, F> {
    accessors: A::Argument,
    body: F,
}

impl<I: Id, R: Reducers, A: HostAccessor<I> + 'static, F> Body<I, R> for HostOnly<I, A, F>
where
    F: for<'a> Fn(I, A::Plain<'a>, R::View<'a>) + Send + Sync + 'static,
{
    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        self.accessors.describe(visit);
    }

    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor) {
        // SAFETY: the caller promised live bindings.
        let bound = unsafe { self.accessors.bind(bindings) };
        for leaf in 0..piece.len {
            let at = unflatten(piece.first + leaf, space.shape);
            let id = [0, 1, 2].map(|axis| space.offset[axis] + at[axis]);
            // SAFETY: each id and each leaf is opened once, and the caller vouches for the rest.
            unsafe {
                let mut state = A::Argument::open(&bound, id, false);
                let mut leaves = R::open(&cursor, leaf, piece.first + leaf, false);
                let id = I::from_axes(id);
                (self.body)(id, A::plain(A::Argument::view(&mut state), id), R::view(&mut leaves));
                A::Argument::close(state);
                R::close(leaves);
            }
        }
    }
}

pub fn host_kernel<I: Id, R: ReducerCount<REDUCERS>, A: HostAccessor<I>, F, const REDUCERS: usize>(
    _: Signature<I, R, REDUCERS>,
    site: &'static Site,
    accessors: A,
    body: F,
) -> Kernel<I, R, HostOnly<I, A, F>>
where
    F: for<'a> Fn(I, A::Plain<'a>, R::View<'a>) + Send + Sync + 'static,
{
    let program = site.program(TypeId::of::<F>(), I::RANK, false, &|| {
        R::twin();
        // Nothing is known of the body, so each item counts as heavy.
        tracer::with(|tracer| (tracer.program.host_only, tracer.program.has_loops) = (true, true));
    });
    Kernel { body: HostOnly { accessors: accessors.argument(), body }, program, signature: PhantomData }
}
