//! Several stages in one command.

use std::borrow::Cow;

use windrow::seal::SEAL;
use windrow::{Atomic, AtomicElement, Element, IterationRange, Kernel, KernelBody, Read, Scatter, Shape, Write};
use windrow_dag::error::{Error, ErrorKind, RecordError, error};
use windrow_reduction::Reductions;

use super::results::{Source, StageResult, StageResults, delivery};
use crate::buffer::Buffer;
use crate::event::Event;
use crate::group::CommandGroup;
use crate::handler::Handler;
use crate::record::checks::add_ranged;
use crate::record::draft::{Draft, Mark, Purpose};

/// A command group of stages that run in order, with one event and one profile for them all.
///
/// It makes accessors as a [`Handler`] does, and any stage may use them. A stage can read what an earlier one
/// wrote or reduced into a buffer, without the host. The first stage to fail fails the command.
///
/// Each method refuses what the [`Handler`]'s method of that name refuses, and then adds no stage.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let shares = Buffer::from_vec(vec![1.0_f32, 3.0]);
/// queue.submit_blocking(|h| {
///     let mut group = h.multi_kernel();
///     let total: Buffer<f32> = group.scratch(1);
///
///     let x = group.read(&shares);
///     group.parallel_for(x.len(), sum::<f32>().into_buffer(&total), kernel!(|i, total| total.combine(x[i])))?;
///
///     let (x, total) = (group.write(&shares), group.read(&total));
///     group.parallel_for(x.len(), (), kernel!(|i| x[i] /= total[0]))?;
///     group.finish(())
/// })?;
/// assert_eq!(*shares.read().wait()?, [0.25, 0.75]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "call `finish`, and return the command group"]
pub struct MultiKernel(pub(super) Handler);

impl Handler {
    /// Starts a group of several stages, with this handler's accessors and dependencies.
    pub fn multi_kernel(mut self) -> MultiKernel {
        self.0.begin_group(false);
        MultiKernel(self)
    }
}

impl MultiKernel {
    pub(crate) fn draft(&mut self) -> &mut Draft {
        &mut self.0.0
    }

    /// Makes one stage, as the user counts them, of all that was added since the mark. If some was refused, takes all back.
    #[track_caller]
    pub(crate) fn one_stage<T>(
        &mut self,
        name: &'static str,
        before: Mark,
        added: Result<T, impl Into<RecordError>>,
    ) -> Result<T, RecordError> {
        match added {
            Ok(_) => self.draft().name_step(name, before),
            Err(_) => self.draft().rewind(before),
        }
        added.map_err(Into::into)
    }

    /// Like [`scratch`](Self::scratch), for stages of which the first to use it overwrites all of it.
    pub(crate) fn temporary<T: Element, const D: usize>(&mut self, shape: impl Shape<D>) -> Buffer<T, D> {
        Buffer::working(shape, self.draft(), false)
    }

    #[track_caller]
    pub(super) fn check_results(&mut self, results: &impl StageResults) -> Result<(), Error> {
        let draft = self.draft();
        match results.check(draft.id, SEAL) {
            Ok(()) => Ok(()),
            Err(problem) => Err(draft.refusal(error(ErrorKind::InvalidArgument, problem))),
        }
    }

    /// See [`Handler::label`].
    pub fn label(&mut self, label: impl Into<Cow<'static, str>>) {
        self.0.label(label);
    }

    /// See [`Handler::depends_on`]. All stages wait.
    pub fn depends_on<T>(&mut self, event: &Event<T>) {
        self.0.depends_on(event);
    }

    /// See [`Handler::read`].
    pub fn read<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Read<T, D> {
        self.0.read(buffer)
    }

    /// See [`Handler::write`].
    pub fn write<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Write<T, D> {
        self.0.write(buffer)
    }

    /// See [`Handler::overwrite`].
    pub fn overwrite<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Write<T, D> {
        self.0.overwrite(buffer)
    }

    /// See [`Handler::atomic`].
    pub fn atomic<T: AtomicElement, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Atomic<T, D> {
        self.0.atomic(buffer)
    }

    /// See [`Handler::scatter`].
    ///
    /// # Safety
    /// As there, for each stage.
    pub unsafe fn scatter<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Scatter<T, D> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.0.scatter(buffer) }
    }

    /// A buffer of zeros for the stages to share. Unless you keep a handle, it is freed when the command ends.
    ///
    /// In a recording it is zeros again in each replay, and if it is made in a loop, in each round.
    pub fn scratch<T: Element, const D: usize>(&mut self, shape: impl Shape<D>) -> Buffer<T, D> {
        Buffer::working(shape, self.draft(), true)
    }

    /// Adds a kernel over a range.
    ///
    /// # Errors
    /// Those of [`Handler::parallel_for`].
    #[track_caller]
    pub fn parallel_for<S: IterationRange, R: Reductions>(
        &mut self,
        range: S,
        reductions: R,
        kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
    ) -> Result<StageResult<R::Output>, RecordError> {
        let before = self.draft().mark();
        let added = add_ranged(self.draft(), range, reductions, kernel);
        let stage = self.one_stage("parallel_for", before, added)?;
        let source = if self.draft().may_be_skipped() { Source::Uncertain } else { Source::Stage(stage) };
        Ok(StageResult::new(self.draft().id, source))
    }

    /// Adds a kernel that runs once.
    ///
    /// # Errors
    /// Those of [`Handler::single_task`].
    #[track_caller]
    pub fn single_task(&mut self, kernel: Kernel<(), (), impl KernelBody<(), ()>>) -> Result<(), RecordError> {
        let before = self.draft().mark();
        let added = self.draft().add_single_task(Purpose::Work, kernel);
        self.one_stage("single_task", before, added)
    }

    /// Adds a copy between buffers of one length.
    ///
    /// # Errors
    /// Those of [`Handler::copy`].
    #[track_caller]
    pub fn copy<T: Element, const D: usize, const E: usize>(
        &mut self,
        from: &Buffer<T, D>,
        to: &Buffer<T, E>,
    ) -> Result<(), RecordError> {
        let before = self.draft().mark();
        let added = self.0.add_copy(from, to);
        self.one_stage("copy", before, added)
    }

    /// Adds a stage that sets every element of a buffer.
    ///
    /// # Errors
    /// Those of [`Handler::fill`].
    #[track_caller]
    pub fn fill<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>, value: T) -> Result<(), RecordError> {
        let before = self.draft().mark();
        let added = self.0.add_fill(buffer, value);
        self.one_stage("fill", before, added)
    }

    /// Ends the group. Its event gives the values of `results`.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::<u32>::zeros(4);
    /// let event = queue.submit_blocking(|h| {
    ///     let mut group = h.multi_kernel();
    ///     let values = group.read(&x);
    ///     let before = group.parallel_for(4, sum::<u32>(), kernel!(|i, total| total.combine(values[i])))?;
    ///     group.fill(&x, 5)?;
    ///     let after = group.parallel_for(4, sum::<u32>(), kernel!(|i, total| total.combine(values[i])))?;
    ///     group.finish((before, after))
    /// })?;
    /// assert_eq!(event.wait()?, (0, 20));
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a result is that of another group's stage, or of one in a loop that may run no round, or a loop was refused.
    #[track_caller]
    pub fn finish<R: StageResults>(mut self, results: R) -> Result<CommandGroup<R::Output>, RecordError> {
        self.check_results(&results)?;
        let Self(Handler(mut draft)) = self;
        if draft.is_kept() {
            let swapped =
                error(ErrorKind::InvalidArgument, "a recording's group was swapped out, and cannot be finished");
            return Err(draft.refusal(swapped).into());
        }
        let (action, outcome) = delivery(Box::new(results));
        if !draft.has_loops() {
            return Ok(CommandGroup(draft.for_device(action, outcome)));
        }
        let kept = draft.keep()?;
        // SAFETY: only a recording has parameters.
        Ok(CommandGroup(unsafe { draft.for_replay(&kept, kept.blank_settings(), action, outcome) }?))
    }
}
