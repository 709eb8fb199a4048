//! The queue.

use std::fmt;
use std::sync::Arc;

use windrow_dag::backend::{AsBackend, Backend};
use windrow_dag::error::{Error, RecordError};
use windrow_handler::internal::{command_of, new_handler, settled_later};
use windrow_handler::{Buffer, CommandGroup, Event, Handler};
use windrow_kernel::seal::{SEAL, Seal};
use windrow_kernel::{Element, IterationRange, Kernel, KernelBody};
use windrow_queue::{Options, Submitter, Timeline};
use windrow_reduction::Reductions;

use crate::device::Device;

/// Takes command groups for one device, and runs each once its dependencies allow.
///
/// Clones share the queue. Dropping it neither waits nor cancels: submitted commands run on.
#[derive(Clone)]
pub struct Queue {
    pub(crate) submitter: Arc<Submitter>,
}

type Recorded<T> = Result<CommandGroup<T>, RecordError>;

impl Queue {
    /// An out-of-order queue without limit or profiling, for a `Device`, or for the device of another queue.
    pub fn new(device: impl AsBackend) -> Self {
        Self { submitter: Submitter::new(device.backend(SEAL), Options::default()) }
    }

    /// The device that the queue was made for.
    pub fn device(&self) -> Device {
        Device::of_backend(self.submitter.backend().clone())
    }

    /// The name of the queue's device.
    pub fn device_name(&self) -> &str {
        self.submitter.backend().name()
    }

    /// Runs `record`, which may await and borrow, and puts the group that it returns into the DAG.
    ///
    /// It never waits for earlier commands, unless the queue is at its in-flight limit.
    ///
    /// # Errors
    /// The closure's error, or why the group was refused. Nothing is submitted then.
    ///
    /// # Cancel safety
    /// If the future is dropped before it is ready, nothing was submitted.
    pub async fn submit<T, F: Future<Output = Result<CommandGroup<T>, RecordError>>>(
        &self,
        record: impl FnOnce(Handler) -> F,
    ) -> Result<Event<T>, Error> {
        let group = record(new_handler()).await?;
        self.submitter.submit(group).await
    }

    async fn submit_recorded<T>(&self, recorded: Recorded<T>) -> Result<Event<T>, Error> {
        self.submitter.submit(recorded?).await
    }

    /// Like [`submit`](Self::submit), but refuses at once at the in-flight limit. A plain thread can use any `block_on`.
    ///
    /// # Errors
    /// [`ErrorKind::Full`](crate::ErrorKind::Full) at the limit, and those of `submit`.
    ///
    /// # Cancel safety
    /// If the future is dropped before it is ready, nothing was submitted.
    pub async fn try_submit<T, F: Future<Output = Result<CommandGroup<T>, RecordError>>>(
        &self,
        record: impl FnOnce(Handler) -> F,
    ) -> Result<Event<T>, Error> {
        self.submitter.try_submit(record(new_handler()).await?)
    }

    /// [`submit`](Self::submit) for plain threads. It blocks only at the in-flight limit.
    ///
    /// # Errors
    /// Those of `submit`.
    pub fn submit_blocking<T>(
        &self,
        record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>,
    ) -> Result<Event<T>, Error> {
        self.submitter.submit_blocking(record(new_handler())?)
    }

    /// Compiles the kernels that `record` records, so that their first use is quick, and runs nothing.
    ///
    /// Captured values and lengths play no part, so empty buffers will do. The event gives the compiler's verdict.
    ///
    /// # Errors
    /// The closure's error, or why the group was refused.
    #[track_caller]
    pub fn precompile<T>(
        &self,
        record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>,
    ) -> Result<Event, Error> {
        let group = record(new_handler())?;
        self.submitter.admit(&group)?;
        let programs = Vec::from_iter(command_of(&group).work.kernels().map(|kernel| kernel.program()));
        let backend = self.submitter.backend().clone();
        Ok(settled_later(move || programs.into_iter().try_for_each(|program| backend.prepare(program))))
    }

    /// Submits a kernel that needs no accessors, such as one that only reduces. See [`Handler::parallel_for`].
    ///
    /// # Errors
    /// Those of [`submit`](Self::submit), whose cancel safety it shares.
    #[track_caller]
    pub fn parallel_for<S: IterationRange, R: Reductions, B: KernelBody<S::Id, R>>(
        &self,
        range: S,
        reductions: R,
        kernel: Kernel<S::Id, R, B>,
    ) -> impl Future<Output = Result<Event<R::Output>, Error>> + use<'_, S, R, B> {
        self.submit_recorded(new_handler().parallel_for(range, reductions, kernel))
    }

    /// Submits a copy. See [`Handler::copy`].
    ///
    /// # Errors
    /// Those of [`submit`](Self::submit), whose cancel safety it shares.
    #[track_caller]
    pub fn copy<T: Element, const D: usize, const E: usize>(
        &self,
        from: &Buffer<T, D>,
        to: &Buffer<T, E>,
    ) -> impl Future<Output = Result<Event, Error>> + use<'_, T, D, E> {
        self.submit_recorded(new_handler().copy(from, to))
    }

    /// Submits a fill. See [`Handler::fill`].
    ///
    /// # Errors
    /// Those of [`submit`](Self::submit), whose cancel safety it shares.
    #[track_caller]
    pub fn fill<T: Element, const D: usize>(
        &self,
        buffer: &Buffer<T, D>,
        value: T,
    ) -> impl Future<Output = Result<Event, Error>> + use<'_, T, D> {
        self.submit_recorded(new_handler().fill(buffer, value))
    }

    /// Waits for every command submitted before this call.
    ///
    /// # Errors
    /// The oldest failure that nobody has awaited, unless the queue has an error handler. Each is given once, and the
    /// next call gives the next.
    ///
    /// # Cancel safety
    /// Dropping the future loses no failure.
    pub fn wait(&self) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        self.submitter.wait()
    }

    /// [`wait`](Self::wait) for plain threads.
    ///
    /// # Errors
    /// Those of `wait`.
    pub fn wait_blocking(&self) -> Result<(), Error> {
        self.submitter.wait_blocking()
    }

    /// The commands so far, if the queue was built with [`timeline`](crate::QueueBuilder::timeline).
    pub fn timeline(&self) -> Option<Timeline> {
        self.submitter.timeline()
    }
}

impl AsBackend for Queue {
    fn backend(&self, _: Seal) -> Arc<dyn Backend> {
        self.submitter.backend().clone()
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", &self.device_name()).finish_non_exhaustive()
    }
}
