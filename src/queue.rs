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
use crate::explanation::Explanation;

/// Takes command groups for one device, and runs each once its dependencies allow.
///
/// Clones share the queue. Dropping it neither waits nor cancels: submitted commands run on.
///
/// ```
/// use windrow::prelude::*;
///
/// let queue = Queue::new(Device::best()?);
/// let x = Buffer::<u32>::zeros(3);
/// queue.submit_blocking(|h| h.fill(&x, 7))?;
/// drop(queue);
/// assert_eq!(*x.read().wait()?, [7, 7, 7]);
/// # Ok::<(), windrow::Error>(())
/// ```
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
    /// ```
    /// # use windrow::prelude::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), windrow::Error> {
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![1_u32, 2, 3]);
    /// let event = queue
    ///     .submit(async |mut h| {
    ///         let x = h.read(&x);
    ///         h.parallel_for(x.len(), sum::<u32>(), kernel!(|i, total| total.combine(x[i])))
    ///     })
    ///     .await?; // Submitted.
    /// assert_eq!(event.await?, 6); // Finished.
    /// # Ok(())
    /// # }
    /// ```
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

    /// Like [`submit`](Self::submit), but refuses at the in-flight limit. Plain threads can use any `block_on`.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), windrow::Error> {
    /// # let queue = Queue::new(Device::best()?);
    /// let queue = Queue::builder(&queue).in_flight_limit(1).build()?;
    /// let (release, released) = std::sync::mpsc::channel::<()>();
    /// let busy = queue.try_submit(async |h| h.host_task((), move |()| Ok(released.recv().is_ok()))).await?;
    ///
    /// let refusal = queue.try_submit(async |h| h.empty()).await.unwrap_err();
    /// assert_eq!(refusal.kind(), windrow::ErrorKind::Full);
    ///
    /// drop(release);
    /// busy.await?;
    /// queue.try_submit(async |h| h.empty()).await?;
    /// # Ok(())
    /// # }
    /// ```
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
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let event = queue.submit_blocking(|h| {
    ///     h.parallel_for(101, sum::<usize>(), kernel!(|i, total| total.combine(i)))
    /// })?;
    /// assert_eq!(event.wait()?, 5050);
    /// # Ok::<(), windrow::Error>(())
    /// ```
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
    /// Captured values and lengths play no part, so empty buffers will do. A group kernel is compiled for the local size
    /// that you give. The event gives the compiler's verdict.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let double = |mut h: Handler, x: &Buffer<f32>| {
    ///     let x = h.write(x);
    ///     h.parallel_for(x.len(), (), kernel!(|i| x[i] *= 2.0))
    /// };
    /// queue.precompile(|h| double(h, &Buffer::zeros(0)))?.wait()?;
    ///
    /// let x = Buffer::from_vec(vec![1.0, 2.0]);
    /// queue.submit_blocking(|h| double(h, &x))?;
    /// assert_eq!(*x.read().wait()?, [2.0, 4.0]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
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
        Ok(settled_later(self.submitter.backend().preparation(&command_of(&group).work)))
    }

    /// Says what would become of each kernel that `record` records, on this queue's device, and runs nothing.
    ///
    /// The answer depends on the range, the buffers' shapes and the captured integers, so give the real ones. It does not
    /// depend on what the buffers hold.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// use windrow::CheckReason;
    ///
    /// let (x, order, y) = (Buffer::<f32>::zeros(10_001), Buffer::<usize>::zeros(10_000), Buffer::<f32>::zeros(10_000));
    /// let explanations = queue.explain(|mut h| {
    ///     let (x, order, y) = (h.read(&x), h.read(&order), h.write(&y));
    ///     h.parallel_for(y.len(), (), kernel!(|i| y[i] = x[i + 1] - x[order[i]]))
    /// })?;
    /// println!("{}", explanations[0]);
    ///
    /// let from_data = explanations[0].kept_checks().iter().filter(|check| check.reason() == CheckReason::Data);
    /// assert_eq!(from_data.count(), 1);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// The closure's error, or why the group was refused.
    #[track_caller]
    pub fn explain<T>(
        &self,
        record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>,
    ) -> Result<Vec<Explanation>, Error> {
        let group = record(new_handler())?;
        self.submitter.admit(&group)?;
        let work = &command_of(&group).work;
        let treated = work.kernels().zip(self.submitter.backend().treatments(work));
        Ok(treated.map(|(job, treatment)| Explanation::new(job, treatment)).collect())
    }

    /// Submits a kernel that needs no accessors, such as one that only reduces. See [`Handler::parallel_for`].
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), windrow::Error> {
    /// # let queue = Queue::new(Device::best()?);
    /// let event = queue.parallel_for(100, count(), kernel!(|i, sevens| sevens.combine(i % 7 == 0))).await?;
    /// assert_eq!(event.await?, 15);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// Those of [`submit`](Self::submit).
    ///
    /// # Cancel safety
    /// If the future is dropped before it is ready, nothing was submitted.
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
    /// ```
    /// # use windrow::prelude::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), windrow::Error> {
    /// # let queue = Queue::new(Device::best()?);
    /// let (from, to) = (Buffer::from_vec(vec![1_u8, 2, 3]), Buffer::zeros(3));
    /// queue.copy(&from, &to).await?;
    /// assert_eq!(*to.read().await?, [1, 2, 3]);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// Those of [`submit`](Self::submit).
    ///
    /// # Cancel safety
    /// If the future is dropped before it is ready, nothing was submitted.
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
    /// ```
    /// # use windrow::prelude::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), windrow::Error> {
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::<f32>::zeros(2);
    /// queue.fill(&x, 0.5).await?;
    /// assert_eq!(*x.read().await?, [0.5, 0.5]);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// Those of [`submit`](Self::submit).
    ///
    /// # Cancel safety
    /// If the future is dropped before it is ready, nothing was submitted.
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
    /// ```
    /// # use windrow::prelude::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), windrow::Error> {
    /// # let queue = Queue::new(Device::best()?);
    /// queue.submit(async |h| h.host_task((), |()| Ok("ten".parse::<u32>()?))).await?;
    /// assert!(queue.wait().await.is_err());
    /// assert!(queue.wait().await.is_ok());
    /// # Ok(())
    /// # }
    /// ```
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
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let event = queue.submit_blocking(|h| h.fill(&Buffer::zeros(1000), 1.0_f32))?;
    /// queue.wait_blocking()?;
    /// assert_eq!(event.status(), windrow::Status::Complete);
    /// # Ok::<(), windrow::Error>(())
    /// ```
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
