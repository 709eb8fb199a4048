//! A kernel: a closure for the host, and the IR that its twin recorded.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use crate::host::body::{Body, FastForms};
use crate::host::flat::Flat;
use crate::host::group::{Grouped, Phases};
use crate::host::item::Item;
use crate::host::lanes::Lanes;
use crate::host::reducers::Reducers;
use crate::ir::Program;
use crate::lang::range::Id;
use crate::seal::SEAL;
use crate::signature::{ReducerCount, Signature};
use crate::trace::arguments::TracedArgument;
use crate::trace::control::Exit;
use crate::trace::item::ItemTwin;
use crate::trace::site::Site;
use crate::trace::tracer;

/// Code for work-items with ids of type `I` and the reductions `R`, together with what it captured.
///
/// [`kernel!`](crate::kernel!) and [`group_kernel!`](crate::group_kernel!) make one. To return one from a function,
/// write `Kernel<usize, (), impl KernelBody<usize, ()>>`.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// use windrow::{Kernel, KernelBody, Write};
///
/// fn scale(x: Write<f32>, factor: f32) -> Kernel<usize, (), impl KernelBody<usize, ()>> {
///     kernel!(|i| x[i] *= factor)
/// }
///
/// let x = Buffer::from_vec(vec![1.0, 2.0]);
/// queue.submit_blocking(|mut h| {
///     let x = h.write(&x);
///     h.parallel_for(x.len(), (), scale(x, 3.0))
/// })?;
/// assert_eq!(*x.read().wait()?, [3.0, 6.0]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[must_use = "a kernel runs only once a handler records it"]
pub struct Kernel<I, R, B> {
    pub(crate) body: B,
    pub(crate) program: &'static Program,
    pub(crate) signature: PhantomData<fn(I, R)>,
}

/// A kernel's two forms: the one that the host runs, and the IR.
pub fn forms_of<I, R, B>(kernel: Kernel<I, R, B>) -> (B, &'static Program) {
    (kernel.body, kernel.program)
}

impl<I, R, B> fmt::Debug for Kernel<I, R, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let captures: Vec<_> = self.program.parameters.iter().map(|parameter| parameter.name).collect();
        f.debug_struct("Kernel").field("captures", &captures).finish_non_exhaustive()
    }
}

/// The unnameable part of a [`Kernel`]'s type. The trait is sealed.
pub trait KernelBody<I, R: Reducers>: Body<I, R> {}

impl<I, R: Reducers, B: Body<I, R>> KernelBody<I, R> for B {}

/// The macros' word that a closure and its twin were printed from one source.
#[derive(Debug)]
pub struct OneSource(());

impl OneSource {
    /// Gives that word.
    ///
    /// # Safety
    /// The twin must record exactly what the closure does, and the closure must index with no other item's id. The
    /// closure for lanes must do the same for each of its items.
    pub unsafe fn vouch() -> Self {
        Self(())
    }
}

fn note_host_forms(has_proven_form: bool, has_lanes: bool) {
    tracer::with(|tracer| tracer.program.has_proven_host_form = has_proven_form);
    tracer::with(|tracer| tracer.program.has_lanes = has_lanes);
}

/// What `kernel!` calls.
#[inline]
#[expect(clippy::too_many_arguments, reason = "closures infer their types only as direct arguments")]
pub fn kernel<
    I: Id,
    R: ReducerCount<REDUCERS>,
    C: TracedArgument,
    N,
    L,
    T,
    const REDUCERS: usize,
    const PROVEN: bool,
    const LANES: bool,
>(
    _: Signature<I, R, REDUCERS>,
    _: OneSource,
    _: FastForms<PROVEN, LANES>,
    site: &'static Site,
    captures: C,
    native: N,
    in_lanes: L,
    twin: T,
) -> Kernel<I, R, Flat<C, N, L, PROVEN, LANES>>
where
    N: for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>) + Send + Sync + 'static,
    L: for<'a> Fn(Item<'a, I>, C::View<'a>, &'a Lanes<'a, I, C, R>) -> bool + Send + Sync + 'static,
    T: Fn(ItemTwin<I>, C::Twin, R::Twin, Exit<()>) + 'static,
{
    let trace = || {
        note_host_forms(PROVEN, LANES);
        twin(ItemTwin::new(), C::twin(), R::twin(SEAL), Exit::new());
    };
    let program = site.program(TypeId::of::<T>(), I::RANK, false, &trace);
    Kernel { body: Flat { captures, native, in_lanes }, program, signature: PhantomData }
}

/// What `group_kernel!` calls.
#[inline]
pub fn group_kernel<
    I: Id,
    R: ReducerCount<REDUCERS>,
    G: TracedArgument,
    P: TracedArgument,
    N,
    T,
    const REDUCERS: usize,
    const PROVEN: bool,
>(
    _: Signature<I, R, REDUCERS>,
    _: OneSource,
    _: FastForms<PROVEN, false>,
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
        note_host_forms(true, false);
        let of_group = G::twin();
        tracer::with(|tracer| tracer.program.parameters.iter_mut().for_each(|parameter| parameter.group_scope = true));
        twin(ItemTwin::new(), (of_group, P::twin()), R::twin(SEAL), Exit::new());
    };
    let program = site.program(TypeId::of::<T>(), I::RANK, true, &trace);
    Kernel { body: Grouped { captures, native }, program, signature: PhantomData }
}
