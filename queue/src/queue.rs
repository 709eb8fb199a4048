//! The queue.

use std::fmt;
use std::sync::Arc;

use windrow_handler::__private::{AsBackend, Backend, Waiter, error, new_handler, parts_of, settled_later, sync};
use windrow_handler::{Buffer, CommandGroup, Error, ErrorKind, Event, Handler, RecordError};
use windrow_kernel::{Element, IterationRange, Kernel, KernelBody};
use windrow_reduction::Reductions;

use crate::shared::Shared;
use crate::{QueueBuilder, Timeline};

/// Takes command groups for one device, and runs each once its dependencies allow.
///
/// Clones share the queue. Dropping it neither waits nor cancels: submitted commands run on.
#[derive(Clone)]
pub struct Queue {
    shared: Arc<Shared>,
}

type Recorded<T> = Result<CommandGroup<T>, RecordError>;

impl Queue {
    /// An out-of-order queue without limit or profiling, for a `Device`, or for the device of another queue.
    pub fn new(device: impl AsBackend) -> Self {
        Self::from_shared(Shared::new(Self::builder(device)))
    }

    /// Starts a queue with options.
    pub fn builder(device: impl AsBackend) -> QueueBuilder {
        QueueBuilder::new(device.backend())
    }

    pub(crate) fn from_shared(shared: Shared) -> Self {
        Self { shared: Arc::new(shared) }
    }

    /// The name of the queue's device.
    pub fn device_name(&self) -> &str {
        self.shared.backend.name()
    }

    fn checked<T>(&self, recorded: Recorded<T>) -> Result<CommandGroup<T>, Error> {
        let group = recorded?;
        parts_of(&group, Some(&*self.shared.backend))?;
        Ok(group)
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
        let recorded = record(new_handler()).await;
        self.admit(recorded).await
    }

    async fn admit<T>(&self, recorded: Recorded<T>) -> Result<Event<T>, Error> {
        let group = self.checked(recorded)?;
        if let Some(limit) = &self.shared.limit {
            limit.acquire().await;
        }
        Ok(self.shared.submit(group))
    }

    /// Like [`submit`](Self::submit), but refuses at once at the in-flight limit. A plain thread can use any `block_on`.
    ///
    /// # Errors
    /// [`ErrorKind::Full`] at the limit, and those of `submit`.
    ///
    /// # Cancel safety
    /// If the future is dropped before it is ready, nothing was submitted.
    pub async fn try_submit<T, F: Future<Output = Result<CommandGroup<T>, RecordError>>>(
        &self,
        record: impl FnOnce(Handler) -> F,
    ) -> Result<Event<T>, Error> {
        let group = self.checked(record(new_handler()).await)?;
        if self.shared.limit.as_ref().is_some_and(|limit| !limit.try_acquire()) {
            return Err(error(
                ErrorKind::Full,
                "the queue is at its in-flight limit: try again later, or wait with `submit`",
            ));
        }
        Ok(self.shared.submit(group))
    }

    /// [`submit`](Self::submit) for plain threads. It blocks only at the in-flight limit.
    ///
    /// # Errors
    /// Those of `submit`.
    pub fn submit_blocking<T>(
        &self,
        record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>,
    ) -> Result<Event<T>, Error> {
        let group = self.checked(record(new_handler()))?;
        if let Some(limit) = &self.shared.limit {
            sync::block_on(limit.acquire());
        }
        Ok(self.shared.submit(group))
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
        let (group, backend) = (record(new_handler())?, self.shared.backend.clone());
        let programs = Vec::from_iter(parts_of(&group, Some(&*backend))?.kernels().map(|kernel| kernel.program()));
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
        self.admit(new_handler().parallel_for(range, reductions, kernel))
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
        self.admit(new_handler().copy(from, to))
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
        self.admit(new_handler().fill(buffer, value))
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
        let (pending, shared) = (self.shared.pending(), self.shared.clone());
        async move {
            for node in pending {
                Waiter::new(node).await;
            }
            shared.failures.report()
        }
    }

    /// [`wait`](Self::wait) for plain threads.
    ///
    /// # Errors
    /// Those of `wait`.
    pub fn wait_blocking(&self) -> Result<(), Error> {
        self.shared.pending().into_iter().for_each(|node| Waiter::new(node).block());
        self.shared.failures.report()
    }

    /// The commands so far, if the queue was built with [`timeline`](QueueBuilder::timeline).
    pub fn timeline(&self) -> Option<Timeline> {
        self.shared.recorder.as_ref().map(|recorder| recorder.timeline(self.device_name()))
    }
}

impl AsBackend for Queue {
    fn backend(&self) -> Arc<dyn Backend> {
        self.shared.backend.clone()
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", &self.device_name()).finish_non_exhaustive()
    }
}
