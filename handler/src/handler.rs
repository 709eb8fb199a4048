//! The handler, which records one action with its accessors and dependencies.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use windrow::__private::{Axes, Slot, Space, Token, Usage, Use};
use windrow::ir::Program;
use windrow::{Atomic, AtomicElement, Element, Id, IterationRange, Kernel, KernelBody, Read, Scatter, Write, kernel};
use windrow_reduction::__private::{Destination, Placement, PlacementError};
use windrow_reduction::Reductions;

use crate::access::{Access, Mode};
use crate::command::{Action, Dependencies, Stage, Work, next_id};
use crate::error::{Origin, error};
use crate::event::Outcome;
use crate::kernel_job::Job;
use crate::node::Runner;
use crate::validate::{self, Claim, limits};
use crate::{Buffer, CommandGroup, Error, ErrorKind, Event, MultiKernel, RecordError};

type VisitUse<'a> = dyn FnMut(Use<'_>) + 'a;
type VisitPlacement<'a> = dyn FnMut(&mut Placement) + 'a;

/// Records one command group. `submit` gives one to your closure.
///
/// Make accessors and name dependencies, then call one action. The action consumes the handler, and gives the group
/// for the closure to return. For several kernels in one group, use [`multi_kernel`](Self::multi_kernel).
pub struct Handler {
    pub(crate) id: u64,
    label: Option<Cow<'static, str>>,
    pub(crate) accesses: SmallVec<[Access; 2]>,
    dependencies: Dependencies,
    stages: SmallVec<[Stage; 1]>,
}

impl Handler {
    pub(crate) fn new() -> Self {
        Self {
            id: next_id(),
            label: None,
            accesses: SmallVec::new(),
            dependencies: SmallVec::new(),
            stages: SmallVec::new(),
        }
    }

    /// Names the command in errors, traces and timelines.
    pub fn label(&mut self, label: impl Into<Cow<'static, str>>) {
        self.label = Some(label.into());
    }

    /// Makes the command wait for an event of any queue, and fail if that fails.
    pub fn depends_on<T>(&mut self, event: &Event<T>) {
        self.dependencies.push(event.waiter.node.clone());
    }

    /// # Safety
    /// `mode` must allow what the token does, and the token must be of type `T` and the buffer's rank.
    pub(crate) unsafe fn access<A: Token, T: Element, const D: usize>(
        &mut self,
        buffer: &Buffer<T, D>,
        mode: Mode,
    ) -> A {
        self.accesses.push(Access::new(buffer.storage.clone(), buffer.elements(), mode));
        // SAFETY: the slot names the access just made, and the caller vouches for the type and the rights.
        unsafe { A::new(Slot { group: self.id, index: self.accesses.len() - 1, shape: buffer.shape().to_axes(1) }) }
    }

    /// Lets the command read a buffer, after its last writer.
    pub fn read<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Read<T, D> {
        // SAFETY: this token only reads.
        unsafe { self.access(buffer, Mode::Read) }
    }

    /// Lets the command read and write a buffer, after its last writer and readers. The old contents are kept.
    pub fn write<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Write<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { self.access(buffer, Mode::Write) }
    }

    /// Like [`write`](Self::write), but starts from zeros: no old contents are moved, and no old failure is inherited.
    pub fn overwrite<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Write<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { self.access(buffer, Mode::Overwrite) }
    }

    /// Lets every work-item update any element atomically.
    pub fn atomic<T: AtomicElement, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Atomic<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { self.access(buffer, Mode::Write) }
    }

    /// Lets every work-item read and write any element. Indices are still checked.
    ///
    /// # Safety
    /// Within one kernel, an element that a work-item writes must be used by no other, except by items of the same
    /// work-group in another phase.
    pub unsafe fn scatter<T: Element, const D: usize>(&mut self, buffer: &Buffer<T, D>) -> Scatter<T, D> {
        // SAFETY: the mode allows writing.
        unsafe { self.access(buffer, Mode::Write) }
    }

    /// Runs a kernel once for each id in a range. `reductions` is `()`, one reduction, or a tuple of up to eight.
    ///
    /// # Errors
    /// If the range or a reduction's target is not valid, the accessors could race, or a stated limit is passed.
    #[track_caller]
    pub fn parallel_for<S: IterationRange, R: Reductions>(
        mut self,
        range: S,
        reductions: R,
        kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
    ) -> Result<CommandGroup<R::Output>, RecordError> {
        let outcome = self.add_ranged(range, reductions, kernel)?;
        Ok(self.into_kernel_group(outcome))
    }

    /// Runs `kernel!(|| ..)` once on the device. Being alone, it may write any element.
    ///
    /// # Errors
    /// If two accessors overlap and one writes, or a stated limit is passed.
    #[track_caller]
    pub fn single_task(mut self, kernel: Kernel<(), (), impl KernelBody<(), ()>>) -> Result<CommandGroup, RecordError> {
        let outcome = self.add_kernel(Space::SINGLE, (), kernel)?;
        Ok(self.into_kernel_group(outcome))
    }

    /// Copies the elements of one buffer, row-major, over those of another.
    ///
    /// # Errors
    /// If their lengths differ, or they overlap.
    #[track_caller]
    pub fn copy<T: Element, const D: usize, const E: usize>(
        mut self,
        from: &Buffer<T, D>,
        to: &Buffer<T, E>,
    ) -> Result<CommandGroup, RecordError> {
        let outcome = self.add_copy(from, to)?;
        Ok(self.into_kernel_group(outcome))
    }

    /// Sets every element of a buffer.
    ///
    /// # Errors
    /// If the value is over the limit on a kernel's captures.
    #[track_caller]
    pub fn fill<T: Element, const D: usize>(
        mut self,
        buffer: &Buffer<T, D>,
        value: T,
    ) -> Result<CommandGroup, RecordError> {
        let outcome = self.add_fill(buffer, value)?;
        Ok(self.into_kernel_group(outcome))
    }

    /// Does nothing, but still waits for the group's dependencies and accessors.
    ///
    /// # Errors
    /// None: it has the form of every action.
    #[track_caller]
    pub fn empty(self) -> Result<CommandGroup, RecordError> {
        Ok(self.empty_group())
    }

    /// Starts a group of several stages, with this handler's accessors and dependencies.
    pub fn multi_kernel(self) -> MultiKernel {
        MultiKernel::new(self)
    }

    #[track_caller]
    pub(crate) fn empty_group(self) -> CommandGroup {
        let outcome = Outcome::new();
        outcome.fill(());
        self.into_kernel_group(outcome)
    }

    #[track_caller]
    pub(crate) fn refusal(&self, error: Error) -> Error {
        error.at(&Origin { label: self.label.clone(), ..Origin::here() })
    }

    #[track_caller]
    pub(crate) fn add_copy<T: Element, const D: usize, const E: usize>(
        &mut self,
        from: &Buffer<T, D>,
        to: &Buffer<T, E>,
    ) -> Result<Arc<Outcome<()>>, Error> {
        if from.len() != to.len() {
            let message =
                format!("cannot copy {} elements over {}: take a `slice` of the longer buffer", from.len(), to.len());
            return Err(self.refusal(error(ErrorKind::InvalidArgument, message)));
        }
        let before = self.accesses.len();
        let (source, destination) = (self.read(&from.flatten()), self.overwrite(&to.flatten()));
        let added = self.add_ranged(to.len(), (), kernel!(|i| destination[i] = source[i]));
        added.inspect_err(|_| self.accesses.truncate(before))
    }

    #[track_caller]
    pub(crate) fn add_fill<T: Element, const D: usize>(
        &mut self,
        buffer: &Buffer<T, D>,
        value: T,
    ) -> Result<Arc<Outcome<()>>, Error> {
        let before = self.accesses.len();
        let destination = self.overwrite(&buffer.flatten());
        let added = self.add_ranged(buffer.len(), (), kernel!(|i| destination[i] = value));
        added.inspect_err(|_| self.accesses.truncate(before))
    }

    #[track_caller]
    pub(crate) fn add_ranged<S: IterationRange, R: Reductions>(
        &mut self,
        range: S,
        reductions: R,
        kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
    ) -> Result<Arc<Outcome<R::Output>>, Error> {
        match range.to_space() {
            Ok(space) => self.add_kernel(space, reductions, kernel),
            Err(problem) => {
                let kind = if problem.is_over_limit() { ErrorKind::LimitExceeded } else { ErrorKind::InvalidArgument };
                Err(self.refusal(error(kind, problem)))
            }
        }
    }

    #[track_caller]
    pub(crate) fn add_kernel<I: Id, R: Reductions>(
        &mut self,
        space: Space,
        mut reductions: R,
        kernel: Kernel<I, R, impl KernelBody<I, R>>,
    ) -> Result<Arc<Outcome<R::Output>>, Error> {
        let ((body, program), before) = (kernel.into_parts(), self.accesses.len());
        if let Err(problem) = self
            .claim_stage(program, &space, &|visit| body.describe(visit), &mut |visit| reductions.placements_mut(visit))
        {
            self.accesses.truncate(before);
            return Err(self.refusal(problem));
        }
        let outcome = Outcome::new();
        self.stages.push(Stage::Kernel(Box::new(Job::new(program, space, reductions, body, outcome.clone()))));
        Ok(outcome)
    }

    /// Validates the next kernel, adds the accesses of its reductions, and clears what it must find cleared.
    fn claim_stage(
        &mut self,
        program: &Program,
        space: &Space,
        captures: &dyn Fn(&mut VisitUse<'_>),
        placements: &mut dyn FnMut(&mut VisitPlacement<'_>),
    ) -> Result<(), Error> {
        let (mut claims, mut captured_bytes) = (SmallVec::<[Claim; 4]>::new(), 0);
        let mut names = program.parameters.iter().map(|parameter| parameter.name);
        captures(&mut |capture| match (capture, names.next().unwrap_or_default()) {
            (Use::Value(bytes), _) => captured_bytes += bytes.len().next_multiple_of(8),
            (Use::Access(slot, usage), name) => {
                captured_bytes += limits::ACCESSOR_BYTES;
                claims.push(Claim { slot, usage, name });
            }
        });
        validate::check_program(program, space, captured_bytes)?;

        let (mut reductions, mut resolved) = (program.reductions.iter(), Ok(()));
        placements(&mut |placement| {
            let reduction = reductions.next().expect("every reduction was traced");
            resolved = resolved.clone().and(placement.resolve(reduction, space, program.rank));
            if let Some(Destination { storage, first, len }) = placement.destination.take() {
                let mode = if placement.drops_old { Mode::Replace } else { Mode::Write };
                let slot = Slot { group: self.id, index: self.accesses.len(), shape: [1, 1, len] };
                let storage = storage.downcast().expect("only a buffer is a target");
                self.accesses.push(Access::new(storage, first..first.saturating_add(len), mode));
                claims.push(Claim { slot, usage: Usage::Scatter, name: "a reduction's target" });
                placement.slot = Some(slot.index);
            }
        });
        resolved.map_err(|problem| match problem {
            PlacementError::TooManyBins { .. } | PlacementError::Offset => error(ErrorKind::LimitExceeded, problem),
            _ => error(ErrorKind::InvalidArgument, problem),
        })?;
        validate::check_claims(&claims, self.id, &self.accesses, space.count())?;

        for claim in &claims {
            let access = &mut self.accesses[claim.slot.index];
            if access.first_use.is_none() {
                access.fresh = validate::is_fresh(claim, access, program, space);
                if access.mode == Mode::Overwrite && !access.fresh {
                    self.stages.push(Stage::Zero(claim.slot.index));
                }
            }
        }
        let stage = u32::try_from(self.stages.len()).unwrap_or(u32::MAX);
        for claim in &claims {
            self.accesses[claim.slot.index].first_use.get_or_insert(stage);
        }
        Ok(())
    }

    /// The stages, and after them the clearing of any `overwrite` that none of them used.
    pub(crate) fn take_stages(&mut self) -> SmallVec<[Stage; 1]> {
        for (slot, access) in self.accesses.iter_mut().enumerate() {
            if access.mode == Mode::Overwrite && access.first_use.is_none() {
                access.first_use = Some(u32::MAX);
                self.stages.push(Stage::Zero(slot));
            }
        }
        std::mem::take(&mut self.stages)
    }

    #[track_caller]
    fn into_kernel_group<T>(mut self, outcome: Arc<Outcome<T>>) -> CommandGroup<T> {
        let stages = self.take_stages();
        self.into_group(Action::Kernel(stages), Runner::Device, outcome)
    }

    #[track_caller]
    pub(crate) fn into_group<T>(self, action: Action, runner: Runner, outcome: Arc<Outcome<T>>) -> CommandGroup<T> {
        let Self { id, label, accesses, dependencies, .. } = self;
        CommandGroup {
            id,
            origin: Origin { label, ..Origin::here() },
            work: Work { action, accesses },
            runner,
            dependencies,
            outcome,
        }
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler")
            .field("label", &self.label)
            .field("accessors", &self.accesses.len())
            .finish_non_exhaustive()
    }
}
