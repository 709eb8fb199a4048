//! Host tasks: ordinary Rust as a node of the DAG.

use std::pin::Pin;

use windrow::seal::SEAL;
use windrow_dag::error::{BoxError, Error, RecordError, user_error};
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::runners::on_blocking_thread;

use crate::group::CommandGroup;
use crate::handler::Handler;
use crate::host_accessors::HostAccessors;
use crate::record::validate::NamedClaim;

/// The buffers lent to an async host task, until its future ends.
pub struct Lent<'a, A: HostAccessors>(A::Slices<'a>);

impl<'a, A: HostAccessors> Lent<'a, A> {
    /// The accessors as slices.
    pub fn slices(self) -> A::Slices<'a> {
        self.0
    }
}

impl<A: HostAccessors> std::fmt::Debug for Lent<'_, A> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lent").finish_non_exhaustive()
    }
}

type TaskFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, BoxError>> + Send + 'a>>;

impl Handler {
    /// Runs a closure on a host thread that may block and is none of the device's, with the accessors as slices.
    ///
    /// Its error or panic fails the event.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (x, y) = (Buffer::from_vec(vec![3_u32, 1, 2]), Buffer::<u32>::zeros(3));
    /// let median = queue.submit_blocking(|mut h| {
    ///     let accessors = (h.read(&x), h.overwrite(&y));
    ///     h.host_task(accessors, |(x, y)| {
    ///         y.copy_from_slice(x);
    ///         y.sort();
    ///         Ok(y[1])
    ///     })
    /// })?;
    /// assert_eq!(median.wait()?, 2);
    /// assert_eq!(*y.read().wait()?, [1, 2, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If two accessors overlap and one writes, or one belongs to another group.
    #[track_caller]
    pub fn host_task<A: HostAccessors, T: Clone + Send + Sync + 'static>(
        self,
        accessors: A,
        task: impl for<'a> FnOnce(A::Slices<'a>) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<CommandGroup<T>, RecordError> {
        self.claim_for_task(&accessors)?;
        Ok(CommandGroup(self.0.for_call(on_blocking_thread(), |accesses| {
            // SAFETY: the command has begun, so the DAG keeps others away, and its claims were checked.
            unsafe {
                let memory = HostMemory::pin_cleared(accesses)?;
                let slices = accessors.slices(&memory, SEAL);
                task(slices).map_err(user_error)
            }
        })))
    }

    /// Like [`host_task`](Self::host_task), for a future: write `|lent| Box::pin(async move { lent.slices() .. })`.
    ///
    /// It runs on the tokio runtime that is current now, and fails if that shuts down first. Without one, it gets a
    /// thread of its own.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// async fn fetch() -> Result<Vec<u8>, std::io::Error> {
    ///     Ok(vec![4, 5, 6])
    /// }
    ///
    /// let x = Buffer::<u8>::zeros(3);
    /// queue.submit_blocking(|mut h| {
    ///     let x = h.overwrite(&x);
    ///     h.async_host_task(x, |lent| {
    ///         Box::pin(async move {
    ///             lent.slices().copy_from_slice(&fetch().await?);
    ///             Ok(())
    ///         })
    ///     })
    /// })?;
    /// assert_eq!(*x.read().wait()?, [4, 5, 6]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If two accessors overlap and one writes, or one belongs to another group.
    #[track_caller]
    pub fn async_host_task<A: HostAccessors, T: Clone + Send + Sync + 'static>(
        self,
        accessors: A,
        task: impl for<'a> FnOnce(Lent<'a, A>) -> TaskFuture<'a, T> + Send + 'static,
    ) -> Result<CommandGroup<T>, RecordError> {
        self.claim_for_task(&accessors)?;
        Ok(CommandGroup(self.0.for_async_call(move |memory| {
            // SAFETY: the claims were checked, and the DAG keeps other commands away until the future is dropped.
            let future = task(Lent(unsafe { accessors.slices(memory, SEAL) }));
            Box::pin(async { future.await.map_err(user_error) })
        })))
    }

    #[track_caller]
    fn claim_for_task(&self, accessors: &impl HostAccessors) -> Result<(), Error> {
        let mut claims = Vec::new();
        accessors.claims(&mut |claim| claims.push(NamedClaim { claim, name: "" }), SEAL);
        self.0.check_for_task(&claims)
    }
}
