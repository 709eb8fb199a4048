//! Kernels of ordinary Rust, which only the host can run.

use std::any::TypeId;
use std::marker::PhantomData;

use crate::host::plain::{HostAccessor, HostOnly};
use crate::kernel::Kernel;
use crate::lang::range::Id;
use crate::seal::SEAL;
use crate::signature::{ReducerCount, Signature};
use crate::trace::site::Site;
use crate::trace::tracer;

/// Makes a kernel that may call any Rust, and so runs only on the host: `host_kernel!([x, y], |i, reducers..| ..)`.
///
/// The listed accessors change type inside it: a `Read` becomes a row-major `&[T]`, a `Write` the item's own
/// `&mut T`, and `Chunks` its own `&mut [T]`. Everything else is moved in. Other devices refuse the kernel.
///
/// ```
/// # use windrow::prelude::*;
/// let queue = Queue::new(Device::host()?);
/// let (x, digits) = (Buffer::from_vec(vec![7_u32, 42, 1000]), Buffer::<usize>::zeros(3));
/// queue.submit_blocking(|mut h| {
///     let (x, digits) = (h.read(&x), h.write(&digits));
///     h.parallel_for(3, (), host_kernel!([x, digits], |i| *digits = x[i].to_string().len()))
/// })?;
/// assert_eq!(*digits.read().wait()?, [1, 2, 4]);
/// # Ok::<(), windrow::Error>(())
/// ```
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

/// What `host_kernel!` calls. Only the reductions are traced.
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
        R::twin(SEAL);
        // Nothing is known of the body, so each item counts as heavy.
        tracer::with(|tracer| {
            tracer.program.host_only = true;
            tracer.program.has_loops = true;
        });
    });
    Kernel { body: HostOnly { accessors: accessors.argument(), body }, program, signature: PhantomData }
}
