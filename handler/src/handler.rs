//! The handler, which records one action with its accessors and dependencies.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;

use windrow::{Atomic, AtomicElement, Element, IterationRange, Kernel, KernelBody, Read, Scatter, Write, kernel};
use windrow_dag::error::{Error, ErrorKind, RecordError, error};
use windrow_dag::memory::access::Mode;
use windrow_dag::work::Action;
use windrow_reduction::Reductions;

use crate::buffer::Buffer;
use crate::event::Event;
use crate::group::CommandGroup;
use crate::record::checks::add_ranged;
use crate::record::draft::{Draft, Purpose};

/// Records one command group. `submit` gives one to your closure.
///
/// Make accessors and name dependencies, then call one action. The action consumes the handler, and gives the group
/// for the closure to return. For several kernels in one group, use [`multi_kernel`](Self::multi_kernel).
///
/// ```
/// use windrow::prelude::*;
///
/// let queue = Queue::new(Device::best()?);
/// let (x, y) = (Buffer::from_vec(vec![1.0_f32, 2.0]), Buffer::from_vec(vec![10.0_f32, 20.0]));
/// queue.submit_blocking(|mut h| {
///     let (x, y) = (h.read(&x), h.write(&y));
///     h.parallel_for(y.len(), (), kernel!(|i| y[i] += 2.0 * x[i]))
/// })?;
/// assert_eq!(*y.read().wait()?, [12.0, 24.0]);
/// # Ok::<(), windrow::Error>(())
/// ```
pub struct Handler(pub(crate) Draft);

impl Handler {
    /// Names the command in errors, traces and timelines.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let event = queue.submit_blocking(|mut h| {
    ///     h.label("parse");
    ///     h.host_task((), |()| Ok("ten".parse::<u32>()?))
    /// })?;
    /// assert_eq!(event.wait().unwrap_err().label(), Some("parse"));
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn label(&mut self, label: impl Into<Cow<'static, str>>) {
        self.0.label = Some(label.into());
    }

    /// Makes the command wait for an event of any queue, and fail if that fails.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let first = queue.submit_blocking(|h| h.host_task((), |()| Ok(println!("first"))))?;
    /// let second = queue.submit_blocking(|mut h| {
    ///     h.depends_on(&first);
    ///     h.host_task((), |()| Ok(println!("second")))
    /// })?;
    /// second.wait()?;
    /// assert_eq!(first.status(), windrow::Status::Complete);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn depends_on<T>(&mut self, event: &Event<T>) {
        self.0.depend_on(event.node());
    }

    /// Lets the command read a buffer, after its last writer.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![1_i32, 4, 9, 11]);
    /// let largest_step = queue.submit_blocking(|mut h| {
    ///     let x = h.read(&x);
    ///     h.parallel_for(1..x.len(), max::<i32>(), kernel!(|i, step| step.combine(x[i] - x[i - 1])))
    /// })?;
    /// assert_eq!(largest_step.wait()?, 5);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn read<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Read<T, D> {
        buffer.reader(&mut self.0)
    }

    /// Lets the command read and write a buffer, after its last writer and readers. The old contents are kept.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![1_u32, 2, 3]);
    /// queue.submit_blocking(|mut h| {
    ///     let x = h.write(&x);
    ///     h.parallel_for(2, (), kernel!(|i| x[i] += 10))
    /// })?;
    /// assert_eq!(*x.read().wait()?, [11, 12, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn write<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Write<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { buffer.accessor(&mut self.0, Mode::Write) }
    }

    /// Like [`write`](Self::write), but starts from zeros: no old contents are moved, and no old failure is inherited.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![1_u32, 2, 3]);
    /// queue.submit_blocking(|mut h| {
    ///     let x = h.overwrite(&x);
    ///     h.parallel_for(2, (), kernel!(|i| x[i] += 10))
    /// })?;
    /// assert_eq!(*x.read().wait()?, [10, 10, 0]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn overwrite<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Write<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { buffer.accessor(&mut self.0, Mode::Overwrite) }
    }

    /// Lets every work-item update any element atomically.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let counts = Buffer::<u32>::zeros(3);
    /// queue.submit_blocking(|mut h| {
    ///     let counts = h.atomic(&counts);
    ///     h.parallel_for(10, (), kernel!(|i| { counts[i % 3].fetch_add(1); }))
    /// })?;
    /// assert_eq!(*counts.read().wait()?, [4, 3, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    pub fn atomic<T: AtomicElement, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Atomic<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { buffer.accessor(&mut self.0, Mode::Write) }
    }

    /// Lets every work-item read and write any element. Indices are still checked.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let y = Buffer::<usize>::zeros(4);
    /// queue.submit_blocking(|mut h| {
    ///     // SAFETY: each item uses another element.
    ///     let y = unsafe { h.scatter(&y) };
    ///     h.parallel_for(4, (), kernel!(|i| y[3 - i] = i))
    /// })?;
    /// assert_eq!(*y.read().wait()?, [3, 2, 1, 0]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Safety
    /// Within one kernel, an element that a work-item writes must be used by no other, except by items of the same
    /// work-group in another phase.
    pub unsafe fn scatter<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Scatter<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { buffer.accessor(&mut self.0, Mode::Write) }
    }

    /// Runs a kernel once for each id in a range. `reductions` is `()`, one reduction, or a tuple of up to eight.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let table = Buffer::<usize, 2>::zeros([2, 3]);
    /// let event = queue.submit_blocking(|mut h| {
    ///     let table = h.write(&table);
    ///     h.parallel_for(table.shape(), (sum::<usize>(), max::<usize>()), kernel!(|i @ [row, column], total, peak| {
    ///         table[i] = (row + 1) * (column + 1);
    ///         total.combine(table[i]);
    ///         peak.combine(table[i]);
    ///     }))
    /// })?;
    /// assert_eq!(event.wait()?, (18, 6));
    /// assert_eq!(*table.read().wait()?, [1, 2, 3, 2, 4, 6]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the range or a reduction's target is not valid, the accessors could race or belong to another group, or a
    /// stated limit is passed. Also if the kernel is not supported: it recurses, say, or has `fast_math` beside a
    /// deterministic reduction.
    #[track_caller]
    pub fn parallel_for<S: IterationRange, R: Reductions>(
        mut self,
        range: S,
        reductions: R,
        kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
    ) -> Result<CommandGroup<R::Output>, RecordError> {
        add_ranged(&mut self.0, range, reductions, kernel)?;
        Ok(CommandGroup(self.0.for_kernel()))
    }

    /// Runs `kernel!(|| ..)` once on the device. Being alone, it may write any element.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![1_u32, 2, 3, 4]);
    /// queue.submit_blocking(|mut h| {
    ///     let x = h.write(&x);
    ///     h.single_task(kernel!(|| {
    ///         for k in 1..x.len() {
    ///             x[k] += x[k - 1];
    ///         }
    ///     }))
    /// })?;
    /// assert_eq!(*x.read().wait()?, [1, 3, 6, 10]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If two accessors overlap and one writes, one belongs to another group, a stated limit is passed, or the kernel
    /// is not supported.
    #[track_caller]
    pub fn single_task(mut self, kernel: Kernel<(), (), impl KernelBody<(), ()>>) -> Result<CommandGroup, RecordError> {
        self.0.add_single_task(Purpose::Work, kernel)?;
        Ok(CommandGroup(self.0.for_kernel()))
    }

    /// Copies the elements of one buffer, row-major, over those of another.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (from, to) = (Buffer::from_vec(vec![1_u8, 2]), Buffer::zeros(4));
    /// queue.submit_blocking(|h| h.copy(&from, &to.slice(1..3)?))?;
    /// assert_eq!(*to.read().wait()?, [0, 1, 2, 0]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If their lengths differ, or they overlap.
    #[track_caller]
    pub fn copy<T: Element, const D: usize, const E: usize>(
        mut self,
        from: &Buffer<T, D>,
        to: &Buffer<T, E>,
    ) -> Result<CommandGroup, RecordError> {
        self.add_copy(from, to)?;
        Ok(CommandGroup(self.0.for_kernel()))
    }

    /// Sets every element of a buffer.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let points = Buffer::zeros(2);
    /// queue.submit_blocking(|h| h.fill(&points, [1.0_f32, 0.5]))?;
    /// assert_eq!(*points.read().wait()?, [[1.0, 0.5], [1.0, 0.5]]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the value is over the limit on a kernel's captures.
    #[track_caller]
    pub fn fill<T: Element, const D: usize>(
        mut self,
        buffer: &Buffer<T, D>,
        value: T,
    ) -> Result<CommandGroup, RecordError> {
        self.add_fill(buffer, value)?;
        Ok(CommandGroup(self.0.for_kernel()))
    }

    /// Does nothing, but still waits for the group's dependencies and accessors.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::<u32>::zeros(1000);
    /// let filled = queue.submit_blocking(|h| h.fill(&x, 1))?;
    /// let ready = queue.submit_blocking(|mut h| {
    ///     h.read(&x);
    ///     h.empty()
    /// })?;
    /// ready.wait()?;
    /// assert!(filled.wait().is_ok());
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// None: it has the form of every action.
    #[track_caller]
    pub fn empty(self) -> Result<CommandGroup, RecordError> {
        Ok(CommandGroup(self.0.without_result(Action::Nothing)))
    }

    #[track_caller]
    pub(crate) fn add_copy<T: Element, const D: usize, const E: usize>(
        &mut self,
        from: &Buffer<T, D>,
        to: &Buffer<T, E>,
    ) -> Result<(), Error> {
        if from.len() != to.len() {
            let message =
                format!("cannot copy {} elements over {}: take a `slice` of the longer buffer", from.len(), to.len());
            return Err(self.0.refusal(error(ErrorKind::InvalidArgument, message)));
        }
        let before = self.0.mark();
        let (source, destination) = (self.read(&from.flatten()), self.overwrite(&to.flatten()));
        let added = add_ranged(&mut self.0, to.len(), (), kernel!(|i| destination[i] = source[i]));
        added.map(drop).inspect_err(|_| self.0.rewind(before))
    }

    #[track_caller]
    pub(crate) fn add_fill<T: Element, const D: usize>(
        &mut self,
        buffer: &Buffer<T, D>,
        value: T,
    ) -> Result<(), Error> {
        let before = self.0.mark();
        let destination = self.overwrite(&buffer.flatten());
        let added = add_ranged(&mut self.0, buffer.len(), (), kernel!(|i| destination[i] = value));
        added.map(drop).inspect_err(|_| self.0.rewind(before))
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler")
            .field("label", &self.0.label)
            .field("accessors", &self.0.access_count())
            .finish_non_exhaustive()
    }
}

/// Starts a command group.
pub fn new_handler() -> Handler {
    Handler(Draft::new())
}

/// Records a back end's own command. `make` gets the group's id, against which to check accessors.
#[track_caller]
pub fn record_native(Handler(draft): Handler, make: impl FnOnce(u64) -> Box<dyn Any + Send>) -> CommandGroup {
    let command = make(draft.id);
    CommandGroup(draft.without_result(Action::Native(command)))
}
