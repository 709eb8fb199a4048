//! Paths, bounds and auto traits. Compiling is the test.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;

use windrow::cuda::source;
use windrow::reduction::property::{
    AlongAxis, AnyOrder, ByValue, Deterministic, Exact, Identity, Known, Optional, Sharded, ToBins, ToElement, Unknown,
};
use windrow::reduction::{
    Algebra, ArgMax, ArgMin, BitAnd, BitOr, BitXor, Count, Custom, Max, MeanVariance, Min, Moments, Monoid, NanMax,
    NanMin, Operator, Partial, PartialError, Product, Reduction, Reductions, Sum, SumWide, Target, Widen, all, any,
    argmax, argmin, bit_and, bit_or, bit_xor, count, fold, max, mean_variance, min, nan_max, nan_min, product, reduce,
    sum, sum_wide,
};
use windrow::{
    Atomic, AtomicElement, BoxError, Buffer, Chunks, CommandGroup, Device, Element, Error, ErrorKind, Event, Fault,
    Float, Handler, HostAccessors, Id, Integer, IterationRange, Kernel, KernelBody, Lent, MultiKernel, NdRange, Number,
    Philox, Profile, Queue, QueueBuilder, Read, Readback, RecordError, Scatter, Shape, Snapshot, StageResult,
    StageResults, Status, Timeline, View, Write, arithmetic_fence, bf16, device, f16, group_kernel, host_kernel, kernel,
};

mod prelude {
    use windrow::prelude::{
        Buffer, Device, Element, Event, Float, Handler, Integer, Monoid, NdRange, Number, Operator, Philox, Queue, View,
        all, any, argmax, argmin, arithmetic_fence, bit_and, bit_or, bit_xor, count, device, fold, group_kernel,
        host_kernel, kernel, max, mean_variance, min, nan_max, nan_min, product, reduce, sum, sum_wide,
    };
}

/// `types: bounds` must hold for each of the types.
macro_rules! holds {
    ($([$($ty:ty),*]: [$($bounds:tt)*];)*) => {$(
        const _: () = {
            const fn check<T: $($bounds)*>() {}
            $(check::<$ty>();)*
        };
    )*};
}

type Pair = (Reduction<Sum<f32>>, Reduction<ArgMin<u8>, Optional>);
type Eight<T> = (T, T, T, T, T, T, T, T);
type Span = std::ops::Range<usize>;

holds! {
    [Device, Queue, QueueBuilder, Handler, MultiKernel, StageResult<f32>, Buffer<f32>, Buffer<u8, 3>, Event, Event<f32>,
     Readback<Snapshot<f32>>, Readback<Vec<f32>>, Error, RecordError, Reduction<Sum<f32>>]:
        [Send + Sync + Unpin + Debug + 'static];
    [Timeline, Snapshot<f32>, Status, Profile, ErrorKind, Fault, Philox, NdRange<usize>, Read<f32>, Write<f32, 2>,
     Atomic<u32>, Scatter<f32>, Chunks<f32>, Moments<f64>, Partial<Sum<f32>>, Partial<ArgMax<u8>, Optional>,
     PartialError, Lent<'static, Read<u8>>, Kernel<usize, (), ()>, Sum<f32>, Product<u8>, SumWide<f16>, Min<f32>,
     Max<i8>, NanMin<f32>, NanMax<f64>, ArgMin<f32>, ArgMax<u8>, BitAnd<bool>, BitOr<u8>, BitXor<u8>, Count,
     MeanVariance<f32>, Custom<()>, Known, Optional, Unknown, AnyOrder, Deterministic, Exact, ByValue, ToElement,
     ToBins, AlongAxis, Sharded]:
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Debug + 'static];
    [CommandGroup, CommandGroup<f32>]: [Send + Unpin + Debug + 'static];
    [View<'static, f32>, View<'static, u8, 2>]: [Copy + Debug + Unpin + UnwindSafe + RefUnwindSafe];

    [Device, Queue, Timeline, Buffer<f32>, Event<Handler>, Snapshot<f32>, Reduction<Count>, Partial<Count>]: [Clone];
    [Read<f32>, Write<f32>, Atomic<u32, 2>, Scatter<f32>, Chunks<f32>, Philox]: [Copy];
    [Status, ErrorKind]: [Copy + Eq + Hash];
    [Profile]: [Copy + Eq];
    [NdRange<usize>, NdRange<[Span; 2]>]: [Clone + Eq];
    [Moments<f32>]: [Copy + Default + PartialEq];
    [Device]: [Eq + Display + std::str::FromStr<Err = Error>];
    [Error]: [std::error::Error + Clone + From<RecordError>];
    [Fault, PartialError]: [std::error::Error + Clone + Eq];
    [RecordError]: [Display + From<Error> + From<std::io::Error> + From<PartialError>];
    [Event<u8>, Readback<u8>]: [Future<Output = Result<u8, Error>>];
    [Snapshot<u8>]: [std::ops::Deref<Target = [u8]> + AsRef<[u8]>];
    [&Snapshot<u8>]: [IntoIterator<Item: std::ops::Deref<Target = u8>>];
    [Buffer<u8>]: [From<Vec<u8>> + FromIterator<u8>];

    [(), bool, f16, bf16, half::f16, half::bf16, [[u8; 2]; 3], (u8,), Eight<f32>, Philox, Moments<f32>]: [Element];
    [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize]: [Integer];
    [f32, f64]: [Float];
    [i32, i64, isize, u32, u64, usize, f32, f64]: [AtomicElement];
    [f16, bf16]: [Widen<Wide = f32>];
    [f32]: [Widen<Wide = f64>];
    [i8, i16, i32]: [Widen<Wide = i64>];
    [u8, u16, u32]: [Widen<Wide = u64>];
    [(), usize, [usize; 2], [usize; 3]]: [Id];
    [usize, [usize; 1]]: [Shape<1>];
    [[usize; 3]]: [Shape<3>];
    [usize, Span, NdRange<usize>, NdRange<Span>]: [IterationRange<Id = usize>];
    [[usize; 2], [Span; 2], NdRange<[usize; 2]>]: [IterationRange<Id = [usize; 2]>];
    [[usize; 3], [Span; 3], NdRange<[Span; 3]>]: [IterationRange<Id = [usize; 3]>];
    [(), Read<u8>, Write<u8, 3>, (Read<u8>,), Eight<Read<u8>>, (Read<u8>, (Write<u8>, ()))]: [HostAccessors];
    [Buffer<f32>, Buffer<f32, 3>]: [Target<f32>];
    [Known, Optional, Unknown]: [Identity];
    [(), Reduction<Count, Known, AnyOrder, ToBins>]: [Reductions<Output = ()>];
    [Pair]: [Reductions<Output = (f32, Option<(u8, usize)>)>];
    [(Reduction<Count>,)]: [Reductions<Output = (u64,)>];
    [Eight<Reduction<Count>>]: [Reductions<Output = Eight<u64>>];
    [Reduction<Sum<f64>, Known, Exact, Sharded>]: [Reductions<Output = Partial<Sum<f64>>>];
    [(StageResult<u8>, (), (StageResult<f32>,))]: [StageResults<Output = (u8, (), (f32,))>];
    [Eight<StageResult<u8>>]: [StageResults<Output = Eight<u8>>];
    [Sum<f32>, Product<f32>, Min<f32>, Max<f32>, NanMin<f32>, NanMax<f32>]: [Algebra<Input = f32, Value = f32>];
    [BitAnd<u8>, BitOr<u8>, BitXor<u8>]: [Algebra<Input = u8, Value = u8>];
    [ArgMin<u8>, ArgMax<u8>]: [Algebra<Input = (u8, usize), Value = (u8, usize)>];
    [SumWide<u8>]: [Algebra<Input = u8, Value = u64>];
    [Count]: [Algebra<Input = bool, Value = u64>];
    [MeanVariance<f32>]: [Algebra<Input = f32, Value = Moments<f32>>];
}

/// What a bound brings with it.
mod implied {
    use super::*;

    fn shared<T: Clone + Send + Sync + 'static>() {}
    fn owned<T: Send + Sync + 'static>() {}

    fn element<T: Element>(x: T) -> [T; 2] {
        shared::<T>();
        [x, x]
    }

    fn number<T: Number>(x: T) -> String {
        let constants = element([T::ZERO, T::ONE, T::LOWEST, T::HIGHEST, T::default()]);
        format!("{x} {constants:?} {} {}", x < x, x == x)
    }

    fn integer<T: Integer>(x: T) -> (String, std::cmp::Ordering) {
        (number(!(x & x | x ^ x).mul_high(x)), x.cmp(&x))
    }

    fn float<T: Float>(x: T) -> (String, T, [T; 2]) {
        (number(x), arithmetic_fence(T::NAN), arithmetic_fence([T::INFINITY; 2]))
    }

    fn others<W: Widen, N: AtomicElement, A: Algebra, I: Identity, R: Reductions, S: StageResults, G: IterationRange>(
        (wide, word): (W::Wide, N),
        (input, value): (A::Input, A::Value),
        id: G::Id,
    ) {
        number(wide);
        number(word);
        element((input, value, id));
        owned::<(A, I, R, Partial<A, I>, Reduction<A, I>)>();
        shared::<(I::Output<A::Value>, R::Output, S::Output)>();
    }

    fn operator<O: Monoid>() -> (O::Value, &'static str, bool) {
        owned::<O>();
        (O::combine(O::IDENTITY, O::IDENTITY), O::NAME, O::COMMUTATIVE)
    }

    fn accessors<'a, A: HostAccessors>(accessors: A, lent: Lent<'a, A>) -> (impl Send + 'static, impl Send) {
        (accessors, lent.slices())
    }

    /// These need no bound on what they hold.
    struct Unbounded<T, const D: usize>(Buffer<T, D>, Event<T>, Snapshot<T>, Read<T, D>, CommandGroup<T>, Moments<T>);

    fn unbounded<T>(mut h: Handler, event: &Event<T>, group: &CommandGroup<T>) -> (Status, bool, Option<Profile>) {
        h.depends_on(event);
        let _: Vec<String> = source::<T>(group);
        (event.status(), event.cancel(), event.clone().profile())
    }
}

/// Each function passes its arguments on with no more than the published bounds, and names the generic arguments.
mod forwarded {
    use super::*;

    type Recorded<T = ()> = Result<CommandGroup<T>, RecordError>;
    type Task<'a, T> = Pin<Box<dyn Future<Output = Result<T, BoxError>> + Send + 'a>>;

    fn parallel_for<S: IterationRange, R: Reductions>(
        h: Handler,
        range: S,
        reductions: R,
        kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
    ) -> Recorded<R::Output> {
        h.parallel_for::<S, R>(range, reductions, kernel)
    }

    fn single_task<B: KernelBody<(), ()>>(h: Handler, kernel: Kernel<(), (), B>) -> Recorded {
        h.single_task(kernel)
    }

    fn stages<S: IterationRange, R: Reductions, O: StageResults>(
        mut group: MultiKernel,
        (range, reductions, others): (S, R, O),
        kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
        single: Kernel<(), (), impl KernelBody<(), ()>>,
    ) -> Recorded<(R::Output, O::Output)> {
        let () = group.single_task(single)?;
        let result: StageResult<R::Output> = group.parallel_for::<S, R>(range, reductions, kernel)?;
        group.finish::<(_, O)>((result, others))
    }

    fn buffers<T: AtomicElement, const D: usize>(mut h: Handler, shape: impl Shape<D>, value: T) -> Recorded {
        let x = Buffer::<T, D>::zeros(shape);
        let _: Read<T, D> = h.read::<T, D>(&x);
        let _: Chunks<T> = h.write::<T, D>(&x).chunks(1);
        let _: Chunks<T> = h.overwrite::<T, D>(&x).rows();
        let _: Atomic<T, D> = h.atomic::<T, D>(&x);
        let mut group = h.multi_kernel();
        let scratch: Buffer<T, 2> = group.scratch::<T, 2>([1, 1]);
        let () = group.copy::<T, D, 2>(&x, &scratch)?;
        let () = group.fill::<T, 3>(&x.reshape::<3>([1, 1, 1])?, value)?;
        group.finish(())
    }

    fn transfers<T: Element>([a, b]: [Handler; 2], x: &Buffer<T>, y: &Buffer<T, 2>, value: T) -> [Recorded; 2] {
        [a.copy::<T, 1, 2>(x, y), b.fill::<T, 2>(y, value)]
    }

    fn modify<T: Element, R: Clone + Send + Sync + 'static>(
        x: &Buffer<T>,
        range: impl std::ops::RangeBounds<usize>,
        change: impl FnOnce(&mut [T]) -> R + Send + 'static,
    ) -> Result<Event<R>, Error> {
        Ok(x.slice(range)?.modify::<R>(change))
    }

    fn host_task<A: HostAccessors, T: Clone + Send + Sync + 'static>(
        h: Handler,
        accessors: A,
        task: impl for<'a> FnOnce(A::Slices<'a>) -> Result<T, BoxError> + Send + 'static,
    ) -> Recorded<T> {
        h.host_task::<A, T>(accessors, task)
    }

    fn async_host_task<A: HostAccessors, T: Clone + Send + Sync + 'static>(
        h: Handler,
        accessors: A,
        task: impl for<'a> FnOnce(Lent<'a, A>) -> Task<'a, T> + Send + 'static,
    ) -> Recorded<T> {
        h.async_host_task::<A, T>(accessors, task)
    }

    async fn submit<T, F: Future<Output = Recorded<T>>>(
        queue: &Queue,
        waiting: impl FnOnce(Handler) -> F,
        trying: impl FnOnce(Handler) -> F,
        blocking: impl FnOnce(Handler) -> Recorded<T>,
        compiling: impl FnOnce(Handler) -> Recorded<T>,
    ) -> Result<[Event<T>; 3], Error> {
        let _: Event = queue.precompile::<T>(compiling)?;
        let waited = queue.submit::<T, F>(waiting).await?;
        let tried = queue.try_submit::<T, F>(trying).await?;
        Ok([waited, tried, queue.submit_blocking::<T>(blocking)?])
    }

    async fn shortcut<S: IterationRange, R: Reductions, B: KernelBody<S::Id, R>>(
        queue: &Queue,
        (range, reductions): (S, R),
        kernel: Kernel<S::Id, R, B>,
    ) -> Result<R::Output, Error> {
        queue.parallel_for::<S, R, B>(range, reductions, kernel).await?.await
    }

    /// The futures borrow no buffer, and that of `wait` not even the queue.
    fn borrows<T: Element>(queue: &Queue, value: T) -> (impl Future + Send, impl Future + Send + 'static) {
        let x = Buffer::<T>::zeros(1);
        let copy = queue.copy::<T, 1, 1>(&x, &x);
        let fill = queue.fill::<T, 1>(&x, value);
        (futures::future::join(copy, fill), queue.wait())
    }

    fn events<T: Clone + Send + Sync + 'static>(
        future: impl Future<Output = T> + Send + 'static,
        others: impl IntoIterator<Item = Event<T>>,
    ) -> (Event<T>, Event<Vec<T>>) {
        (Event::from_future(future), Event::join(others))
    }

    fn queues(device: Device, handler: impl Fn(Error) + Send + Sync + 'static) -> Result<[Queue; 3], Error> {
        let queue = Queue::new(&device);
        Ok([Queue::new(&queue), Queue::new(queue), Queue::builder(device).on_error(handler).build()?])
    }

    fn boxed(error: Box<dyn std::error::Error + Send + Sync>) -> BoxError {
        error
    }

    fn targets<A: Algebra, I, O>(reduction: Reduction<A, I, O>, target: &impl Target<A::Value>) {
        let _: Reduction<A, I, O, ToElement> = reduction.clone().into_buffer(target);
        let _: Reduction<A, I, O, ToElement> = reduction.clone().into_element(target, 0);
        let _: Reduction<A, I, O, ToBins> = reduction.clone().into_bins(target);
        let _: Reduction<A, I, O, AlongAxis> = reduction.clone().along(0, target);
        let _: Reduction<A, I, O, Sharded> = reduction.shard(0);
    }

    fn properties<A: Algebra, S>(reduction: Reduction<A, Unknown, AnyOrder, S>, identity: A::Value) {
        let _: Reduction<A, Known, Deterministic, S> = reduction.identity(identity).deterministic();
    }

    fn partials<A: Algebra, I>(mut partial: Partial<A, I>) -> Result<(Span, Vec<u8>), PartialError> {
        partial.merge(&partial.clone())?;
        Ok((partial.items(), partial.to_bytes()))
    }

    fn finish<A: Algebra, I: Identity>(bytes: &[u8]) -> Result<I::Output<A::Value>, PartialError> {
        Partial::<A, I>::from_bytes(bytes)?.finish()
    }

    fn operators<N: Number, Z: Integer, F: Float, W: Widen, O: Operator, M: Monoid>(operator: O, monoid: M) {
        let _: Reduction<Sum<N>, Known, AnyOrder, ByValue> = sum::<N>();
        let _: Reduction<Sum<F>, Known, Exact> = sum::<F>().exact();
        let _: Reduction<SumWide<W>> = sum_wide::<W>();
        let _: Reduction<Product<N>> = product::<N>();
        let _: Reduction<Min<N>> = min::<N>();
        let _: Reduction<Max<N>> = max::<N>();
        let _: Reduction<NanMin<F>> = nan_min::<F>();
        let _: Reduction<NanMax<F>> = nan_max::<F>();
        let _: Reduction<ArgMin<N>, Optional> = argmin::<N>();
        let _: Reduction<ArgMax<N>, Optional> = argmax::<N>();
        let _: Reduction<BitAnd<Z>> = bit_and::<Z>();
        let _: Reduction<BitOr<Z>> = bit_or::<Z>();
        let _: Reduction<BitXor<Z>> = bit_xor::<Z>();
        let _: Reduction<BitAnd<bool>> = all();
        let _: Reduction<BitOr<bool>> = any();
        let _: Reduction<Count> = count();
        let _: Reduction<MeanVariance<F>> = mean_variance::<F>();
        let _: Reduction<Custom<O>, Unknown> = reduce::<O>(operator);
        let _: Reduction<Custom<M>> = fold::<M>(monoid);
    }
}

#[cfg(feature = "mpi")]
mod ranks {
    use windrow::mpi::{AllReduceError, all_reduce};

    use super::*;

    holds! {
        [AllReduceError]: [std::error::Error + Clone + Eq + From<PartialError> + Send + Sync + UnwindSafe + 'static];
    }

    fn merge<A: Algebra, I: Identity>(
        world: &impl mpi::traits::Communicator,
        share: Result<Partial<A, I>, impl Display>,
    ) -> Result<Partial<A, I>, (usize, String)> {
        all_reduce::<A, I>(world, share).map_err(|error| match error {
            AllReduceError::RankFailed { rank, message, .. } => (rank, message),
            AllReduceError::Partial(PartialError::Gap(items)) => (items.start, String::new()),
            AllReduceError::TooLarge | _ => (0, error.to_string()),
        })
    }
}
