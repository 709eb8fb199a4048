//! Several stages in one command.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use windrow::__private::Space;
use windrow::{Atomic, AtomicElement, Element, IterationRange, Kernel, KernelBody, Read, Scatter, Shape, Write};
use windrow_reduction::Reductions;

use crate::command::Action;
use crate::error::error;
use crate::event::Outcome;
use crate::node::Runner;
use crate::{Buffer, CommandGroup, ErrorKind, Event, Handler, RecordError};

/// A command group of stages that run in order, with one event and one profile for them all.
///
/// It makes accessors as a [`Handler`] does, and any stage may use them. A stage can read what an earlier one
/// wrote or reduced into a buffer, without the host. The first stage to fail fails the command.
///
/// Each method refuses what the [`Handler`]'s method of that name refuses, and then adds no stage.
#[derive(Debug)]
#[must_use = "call `finish`, and return the command group"]
pub struct MultiKernel(Handler);

/// What a stage's reductions will give. Pass it to [`MultiKernel::finish`] to make it part of the event's result.
pub struct StageResult<T> {
    group: u64,
    outcome: Arc<Outcome<T>>,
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

    fn belongs_to(&self, group: u64) -> bool;
    fn values(&self) -> Self::Values;
}

impl<T: Clone + Send + Sync + 'static> StageResults for StageResult<T> {
    type Output = T;
}

impl<T: Clone + Send + Sync + 'static> Gather for StageResult<T> {
    type Values = T;

    fn belongs_to(&self, group: u64) -> bool {
        self.group == group
    }

    fn values(&self) -> T {
        self.outcome.value.get().expect("every stage has run").clone()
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

            fn belongs_to(&self, group: u64) -> bool {
                true $(&& self.$k.belongs_to(group))*
            }

            fn values(&self) -> Self::Values {
                ($(self.$k.values(),)*)
            }
        }
    )*};
}

windrow::for_each_tuple!(tuples);

#[allow(clippy::missing_errors_doc)]
impl MultiKernel {
    pub(crate) fn new(mut handler: Handler) -> Self {
        // One allocation, instead of three doublings.
        handler.accesses.reserve(16);
        Self(handler)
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
    #[track_caller]
    pub fn parallel_for<S: IterationRange, R: Reductions>(
        &mut self,
        range: S,
        reductions: R,
        kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
    ) -> Result<StageResult<R::Output>, RecordError> {
        Ok(StageResult { group: self.0.id, outcome: self.0.add_ranged(range, reductions, kernel)? })
    }

    /// Adds a kernel that runs once.
    #[track_caller]
    pub fn single_task(&mut self, kernel: Kernel<(), (), impl KernelBody<(), ()>>) -> Result<(), RecordError> {
        Ok(self.0.add_kernel(Space::SINGLE, (), kernel).map(drop)?)
    }

    /// Adds a copy between buffers of one length.
    #[track_caller]
    pub fn copy<T: Element, const D: usize, const E: usize>(
        &mut self,
        from: &Buffer<T, D>,
        to: &Buffer<T, E>,
    ) -> Result<(), RecordError> {
        Ok(self.0.add_copy(from, to).map(drop)?)
    }

    /// Adds a stage that sets every element of a buffer.
    #[track_caller]
    pub fn fill<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>, value: T) -> Result<(), RecordError> {
        Ok(self.0.add_fill(buffer, value).map(drop)?)
    }

    /// Ends the group. Its event gives the values of `results`.
    ///
    /// # Errors
    /// If a result is that of another group's stage.
    #[track_caller]
    pub fn finish<R: StageResults>(self, results: R) -> Result<CommandGroup<R::Output>, RecordError> {
        let Self(mut handler) = self;
        if !results.belongs_to(handler.id) {
            return Err(handler
                .refusal(error(ErrorKind::InvalidArgument, "a stage's result belongs to another command group"))
                .into());
        }
        let (outcome, stages) = (Outcome::new(), handler.take_stages().into_vec());
        let gathered = outcome.clone();
        let gather = Box::new(move || gathered.fill(results.values()));
        Ok(handler.into_group(Action::MultiKernel(stages, gather), Runner::Device, outcome))
    }
}
