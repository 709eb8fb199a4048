//! Several stages in one command.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use windrow::seal::{SEAL, Seal};
use windrow::{Atomic, AtomicElement, Element, IterationRange, Kernel, KernelBody, Read, Scatter, Shape, Write};
use windrow_dag::error::{ErrorKind, RecordError, error};
use windrow_dag::work::{Action, Recipient, RunResults};
use windrow_reduction::Reductions;

use crate::buffer::Buffer;
use crate::event::Event;
use crate::group::CommandGroup;
use crate::handler::Handler;
use crate::outcome::Outcome;
use crate::record::checks::add_ranged;
use crate::record::draft::{Draft, Purpose};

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
pub struct MultiKernel(Handler);

/// What a stage's reductions will give. Pass it to [`MultiKernel::finish`] to make it part of the event's result.
pub struct StageResult<T> {
    group: u64,
    stage: usize,
    value: PhantomData<fn() -> T>,
}

impl<T> fmt::Debug for StageResult<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StageResult").finish_non_exhaustive()
    }
}

/// What [`MultiKernel::finish`] takes: `()`, a [`StageResult`], or a tuple of up to eight. The trait is sealed.
pub trait StageResults: Gather<Values = Self::Output> {
    /// What the event gives.
    type Output: Clone + Send + Sync + 'static;
}

pub trait Gather: Send + Sync + 'static {
    type Values;

    fn belongs_to(&self, group: u64, _: Seal) -> bool;
    fn values(&self, results: &mut RunResults, _: Seal) -> Self::Values;
}

impl<T: Clone + Send + Sync + 'static> StageResults for StageResult<T> {
    type Output = T;
}

impl<T: Clone + Send + Sync + 'static> Gather for StageResult<T> {
    type Values = T;

    fn belongs_to(&self, group: u64, _: Seal) -> bool {
        self.group == group
    }

    fn values(&self, results: &mut RunResults, _: Seal) -> T {
        results.take(self.stage)
    }
}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        impl<$($member: StageResults),*> StageResults for ($($member,)*) {
            type Output = ($($member::Output,)*);
        }

        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($member: StageResults),*> Gather for ($($member,)*) {
            type Values = ($($member::Output,)*);

            fn belongs_to(&self, group: u64, _: Seal) -> bool {
                true $(&& self.$k.belongs_to(group, SEAL))*
            }

            fn values(&self, results: &mut RunResults, _: Seal) -> Self::Values {
                ($(self.$k.values(results, SEAL),)*)
            }
        }
    )*};
}

windrow::for_each_tuple!(tuples);

/// Fills a group's outcome with the results that it asked for.
struct Gathering<R: StageResults> {
    wanted: R,
    outcome: Arc<Outcome<R::Output>>,
}

impl<R: StageResults> Recipient for Gathering<R> {
    fn receive(&self, results: &mut RunResults) {
        self.outcome.fill(self.wanted.values(results, SEAL));
    }
}

impl Handler {
    /// Starts a group of several stages, with this handler's accessors and dependencies.
    pub fn multi_kernel(mut self) -> MultiKernel {
        // One allocation, instead of three doublings.
        self.0.reserve_accesses(16);
        MultiKernel(self)
    }
}

impl MultiKernel {
    pub(crate) fn draft(&mut self) -> &mut Draft {
        &mut self.0.0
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
    pub fn scratch<T: Element, const D: usize>(&mut self, shape: impl Shape<D>) -> Buffer<T, D> {
        Buffer::zeros(shape)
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
        let stage = add_ranged(self.draft(), range, reductions, kernel)?;
        Ok(StageResult { group: self.draft().id, stage, value: PhantomData })
    }

    /// Adds a kernel that runs once.
    ///
    /// # Errors
    /// Those of [`Handler::single_task`].
    #[track_caller]
    pub fn single_task(&mut self, kernel: Kernel<(), (), impl KernelBody<(), ()>>) -> Result<(), RecordError> {
        Ok(self.draft().add_single_task(Purpose::Work, kernel)?)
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
        Ok(self.0.add_copy(from, to)?)
    }

    /// Adds a stage that sets every element of a buffer.
    ///
    /// # Errors
    /// Those of [`Handler::fill`].
    #[track_caller]
    pub fn fill<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>, value: T) -> Result<(), RecordError> {
        Ok(self.0.add_fill(buffer, value)?)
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
    /// If a result is that of another group's stage.
    #[track_caller]
    pub fn finish<R: StageResults>(self, results: R) -> Result<CommandGroup<R::Output>, RecordError> {
        let Self(Handler(draft)) = self;
        if !results.belongs_to(draft.id, SEAL) {
            let foreign = error(ErrorKind::InvalidArgument, "a stage's result belongs to another command group");
            return Err(draft.refusal(foreign).into());
        }
        let outcome = Outcome::new();
        let gathering = Gathering { wanted: results, outcome: outcome.clone() };
        Ok(CommandGroup(draft.for_device(Action::Deliver(Arc::new(gathering)), outcome)))
    }
}
