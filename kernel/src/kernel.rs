//! A kernel as `kernel!` builds it, and the loop that runs it on the host.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::OnceLock;

use crate::Id;
use crate::argument::{Argument, Binding, Use};
use crate::ir::Program;
use crate::item::Item;
use crate::range::{Space, unflatten};
use crate::trace::control::Exit;
use crate::trace::handle::Val;
use crate::trace::item::ItemTwin;
use crate::trace::tracer;

/// Code for work-items with ids of type `I` and the reductions `R`, together with what it captured.
///
/// [`kernel!`](crate::kernel!) and [`group_kernel!`](crate::group_kernel!) make one. To return one from a function,
/// write `Kernel<usize, (), impl KernelBody<usize, ()>>`.
#[must_use = "a kernel runs only once a handler records it"]
pub struct Kernel<I, R, B> {
    pub(crate) body: B,
    pub(crate) program: &'static Program,
    pub(crate) signature: PhantomData<fn(I, R)>,
}

impl<I, R, B> Kernel<I, R, B> {
    #[doc(hidden)]
    pub fn into_parts(self) -> (B, &'static Program) {
        (self.body, self.program)
    }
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

/// The reductions of a kernel, as its body sees them.
pub trait Reducers: 'static {
    /// Points at one thread's leaves and bins.
    type Cursor: Copy;
    /// What one item holds.
    type Leaves;
    /// A tuple with one reducer per reduction.
    type View<'a>;
    type Twin;

    fn twin() -> Self::Twin;
    fn view(leaves: &mut Self::Leaves) -> Self::View<'_>;

    /// Starts leaf `k` for the item at row-major position `linear`, or goes on with it if `resume`.
    ///
    /// # Safety
    /// The cursor must be live, with room for leaf `k`, and used by no other item meanwhile.
    unsafe fn open(cursor: &Self::Cursor, k: usize, linear: usize, resume: bool) -> Self::Leaves;

    /// # Safety
    /// The cursor that opened the leaves must still be live.
    unsafe fn close(leaves: Self::Leaves);

    /// Folds the first [`STEP`] leaves part of the way, as step number `step` of a piece.
    ///
    /// # Safety
    /// The cursor must be live, with room for that many steps.
    unsafe fn fold_step(cursor: &Self::Cursor, step: usize);
}

#[diagnostic::on_unimplemented(
    message = "this kernel names {N} reducer(s), which is not the number of its reductions",
    note = "write `|i, a, b|`, with one parameter after the id for each reduction; give `()` for no reductions"
)]
pub trait ReducerCount<const N: usize>: Reducers {}

/// A single reduction, which can be a member of a tuple.
pub trait OneReducer: Reducers<Leaves: 'static> {
    fn one_twin() -> Val<Self::Leaves>;
}

/// Calls a macro with the length, the type parameters and the positions of each tuple of up to eight.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($callback:ident) => {
        $callback! {
            0: ()
            1: (A 0)
            2: (A 0, B 1)
            3: (A 0, B 1, C 2)
            4: (A 0, B 1, C 2, D 3)
            5: (A 0, B 1, C 2, D 3, E 4)
            6: (A 0, B 1, C 2, D 3, E 4, F 5)
            7: (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
            8: (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
        }
    };
}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        impl<$($member: OneReducer),*> ReducerCount<$count> for ($($member,)*) {}

        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($member: OneReducer),*> Reducers for ($($member,)*) {
            type Cursor = ($($member::Cursor,)*);
            type Leaves = ($($member::Leaves,)*);
            type View<'a> = ($(&'a mut $member::Leaves,)*);
            type Twin = ($(Val<$member::Leaves>,)*);

            fn twin() -> Self::Twin {
                ($($member::one_twin(),)*)
            }

            #[inline(always)]
            fn view(leaves: &mut Self::Leaves) -> Self::View<'_> {
                ($(&mut leaves.$k,)*)
            }

            #[inline(always)]
            unsafe fn open(cursor: &Self::Cursor, k: usize, linear: usize, resume: bool) -> Self::Leaves {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($($member::open(&cursor.$k, k, linear, resume),)*) }
            }

            #[inline(always)]
            unsafe fn close(leaves: Self::Leaves) {
                // SAFETY: the caller's promise covers every member.
                unsafe { $($member::close(leaves.$k);)* }
            }

            #[inline(always)]
            unsafe fn fold_step(cursor: &Self::Cursor, step: usize) {
                // SAFETY: the caller's promise covers every member.
                unsafe { $($member::fold_step(&cursor.$k, step);)* }
            }
        }
    )*};
}

for_each_tuple!(tuples);

/// Consecutive work-items in row-major order, or for a group kernel the one group numbered `first`.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub first: usize,
    pub len: usize,
    /// Whether each step reuses the first leaves, and folds them at once, while the next loads are under way.
    pub folds: bool,
}

pub trait Body<I, R: Reducers>: Send + Sync + 'static {
    /// Visits the captures in the order of the program's parameters.
    fn describe(&self, visit: &mut dyn FnMut(Use<'_>));

    /// Whether `run` takes this piece, of whole steps, as one that folds.
    ///
    /// # Safety
    /// The bindings must be live.
    unsafe fn can_fold(&self, _space: &Space, _bindings: &[Binding], _piece: Piece) -> bool {
        false
    }

    /// Runs a piece, whose `k`-th item makes leaf `k`.
    ///
    /// # Safety
    /// The bindings must be those of the described accesses, checked against races. The piece must lie in the space
    /// and overlap no other, and the cursor must be this thread's own, with room for the piece.
    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor);
}

/// Runs `work`, which must be `#[inline(always)]`, compiled for the widest vectors that this processor has.
/// It is told whether there is a fused multiply-add.
#[cfg_attr(
    not(debug_assertions),
    multiversion::multiversion(targets(
        "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx512cd+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
        "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
    ))
)]
#[inline]
pub fn vectorised<F: FnOnce(bool) -> T, T>(work: F) -> T {
    #[cfg(not(debug_assertions))]
    let has_fma = multiversion::target::target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    #[cfg(debug_assertions)]
    let has_fma = processor_has_fma();
    work(has_fma)
}

fn processor_has_fma() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

pub struct Flat<C, N> {
    captures: C,
    native: N,
}

/// Items that differ only in the last axis.
#[derive(Clone, Copy)]
struct Run {
    id: [usize; 3],
    len: usize,
    leaf: usize,
    linear: usize,
}

/// Own elements are fetched this many items ahead, a step at a time, so that memory keeps busy while leaves are folded.
const PREFETCH_DISTANCE: usize = 512;
pub const STEP: usize = 128;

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
            let id = I::from_axes([run.id[0], run.id[1], run.id[2] + j]).to_axes(0);
            let item = Item { id, space: &space, inside, has_fma, member: 0, rank: PhantomData };
            // SAFETY: each id and each leaf is opened once, and the caller vouches for the rest.
            unsafe {
                let mut state = C::open(&bound, id, inside);
                let mut leaves = R::open(&cursor, run.leaf + j, run.linear + j, false);
                (self.native)(item, C::view(&mut state), R::view(&mut leaves));
                C::close(state);
                R::close(leaves);
            }
        }
    }
}

impl<I: Id, R: Reducers, C: Argument, N> Body<I, R> for Flat<C, N>
where
    N: for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>) + Send + Sync + 'static,
{
    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        self.captures.describe(visit);
    }

    unsafe fn can_fold(&self, space: &Space, bindings: &[Binding], piece: Piece) -> bool {
        let at = unflatten(piece.first, space.shape);
        let last = [space.offset[0] + at[0], space.offset[1] + at[1], space.offset[2] + at[2] + piece.len - 1];
        // SAFETY: the caller promised live bindings.
        I::RANK > 0 && at[2] + piece.len <= space.shape[2] && C::covers(&unsafe { self.captures.bind(bindings) }, last)
    }

    unsafe fn run(&self, space: &Space, bindings: &[Binding], piece: Piece, cursor: R::Cursor) {
        // SAFETY: the caller promised live bindings.
        let (space, bound) = (*space, unsafe { self.captures.bind(bindings) });
        let (mut at, mut done) = (unflatten(piece.first, space.shape), 0);
        while done < piece.len {
            let id = [space.offset[0] + at[0], space.offset[1] + at[1], space.offset[2] + at[2]];
            let run =
                Run { id, len: (piece.len - done).min(space.shape[2] - at[2]), leaf: done, linear: piece.first + done };
            if I::RANK > 0 && C::covers(&bound, [id[0], id[1], id[2] + run.len - 1]) {
                let (space, bound, cursor) = (&space, &bound, &cursor);
                vectorised(
                    #[inline(always)]
                    move |has_fma| {
                        let (space, bound, cursor) = (*space, *bound, *cursor);
                        let mut skip = 0;
                        while skip < run.len {
                            C::prefetch(&bound, [id[0], id[1], id[2].wrapping_add(skip + PREFETCH_DISTANCE)], STEP);
                            let (id, len) = ([id[0], id[1], id[2] + skip], STEP.min(run.len - skip));
                            let leaf = if piece.folds { 0 } else { run.leaf + skip };
                            let step = Run { id, len, leaf, linear: run.linear + skip };
                            // SAFETY: the captures cover the run's last id, and so all of it. A piece that folds is
                            // one run of whole steps.
                            unsafe {
                                self.items::<I, R>(space, bound, cursor, step, true, has_fma);
                                if piece.folds {
                                    R::fold_step(&cursor, skip / STEP);
                                }
                            }
                            skip += STEP;
                        }
                    },
                );
            } else {
                // SAFETY: the caller's promise.
                unsafe { self.items::<I, R>(space, bound, cursor, run, false, processor_has_fma()) };
            }
            done += run.len;
            at = if at[1] + 1 < space.shape[1] { [at[0], at[1] + 1, 0] } else { [at[0] + 1, 0, 0] };
        }
    }
}

/// Carries the types that `parallel_for` expects into a kernel's closures, before rustc checks them.
#[derive(Debug)]
pub struct Signature<I, R, const REDUCERS: usize>(PhantomData<fn(I, R)>);

impl<I: Ranged, R, const REDUCERS: usize> Signature<I, R, REDUCERS> {
    pub const RANGE: Self = Self(PhantomData);
}

impl<I: Single, R> Signature<I, R, 0> {
    pub const SINGLE: Self = Self(PhantomData);
}

#[diagnostic::on_unimplemented(message = "a single task has no id", note = "write `kernel!(|| ..)`")]
pub trait Ranged {}
impl Ranged for usize {}
impl<const D: usize> Ranged for [usize; D] {}

#[diagnostic::on_unimplemented(message = "`parallel_for` gives its kernel an id", note = "write `kernel!(|i| ..)`")]
pub trait Single {}
impl Single for () {}

/// One use of `kernel!` in the source, which keeps a program for each set of generic arguments.
#[derive(Debug)]
pub struct Site {
    fast_math: bool,
    names: &'static [&'static str],
    programs: OnceLock<Box<Traced>>,
}

#[derive(Debug)]
struct Traced {
    twin: TypeId,
    program: Program,
    next: OnceLock<Box<Traced>>,
}

impl Site {
    pub const fn new(fast_math: bool, names: &'static [&'static str]) -> Self {
        Self { fast_math, names, programs: OnceLock::new() }
    }

    pub(crate) fn program(
        &'static self,
        twin: TypeId,
        rank: usize,
        grouped: bool,
        trace: &dyn Fn(),
    ) -> &'static Program {
        let mut link = &self.programs;
        loop {
            let traced = link.get_or_init(|| {
                let program = Program { rank, grouped, fast_math: self.fast_math, ..Program::default() };
                Box::new(Traced { twin, program: tracer::trace(program, self.names, trace), next: OnceLock::new() })
            });
            if traced.twin == twin {
                return &traced.program;
            }
            link = &traced.next;
        }
    }
}

#[inline]
pub fn kernel<I: Id, R: ReducerCount<REDUCERS>, C: Argument, N, T, const REDUCERS: usize>(
    _: Signature<I, R, REDUCERS>,
    site: &'static Site,
    captures: C,
    native: N,
    twin: T,
) -> Kernel<I, R, Flat<C, N>>
where
    N: for<'a> Fn(Item<'a, I>, C::View<'a>, R::View<'a>) + Send + Sync + 'static,
    T: Fn(ItemTwin<I>, C::Twin, R::Twin, Exit<()>) + 'static,
{
    let trace = || twin(ItemTwin::new(), C::twin(), R::twin(), Exit::new());
    let program = site.program(TypeId::of::<T>(), I::RANK, false, &trace);
    Kernel { body: Flat { captures, native }, program, signature: PhantomData }
}
