//! A command while it is being recorded.
//!
//! `buffers[k]` is the buffer of `accesses[k]`, and an accessor names that position. A stage is added only once its
//! claims have been checked. A refused stage leaves the draft as it was.

use std::any::TypeId;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;
use windrow::ir::Program;
use windrow::kernel::forms_of;
use windrow::lang::accessor::{Captured, Claim, Slot, Usage};
use windrow::lang::space::Space;
use windrow::seal::SEAL;
use windrow::{Id, IterationRange, Kernel, KernelBody};
use windrow_algorithms::routine::Routine;
use windrow_dag::error::{Error, ErrorKind, Origin, error};
use windrow_dag::graph::node::{Node, Runner, next_id};
use windrow_dag::memory::access::{Access, Mode};
use windrow_dag::memory::pinned::HostMemory;
use windrow_dag::runners;
use windrow_dag::stage::Stage;
use windrow_dag::submission::Command;
use windrow_dag::tracking::tracked::Tracked;
use windrow_dag::work::{Action, BoxFuture, Stages, Work};
use windrow_reduction::Reductions;
use windrow_reduction::placement::{Companion, Destination, Placement, PlacementError};

use super::job::TypedJob;
use super::structure::{Structure, not_in_a_recording};
use super::validate::{self, NamedClaim, limits};
use crate::outcome::Outcome;

type VisitCapture<'a> = dyn FnMut(Captured<'_>) + 'a;
pub type VisitPlacement<'a> = dyn FnMut(&mut Placement) + 'a;
type Claims = SmallVec<[NamedClaim; 4]>;

/// A command, with the place for its result.
pub struct Recorded<T> {
    pub command: Command,
    pub outcome: Arc<Outcome<T>>,
}

/// How far recording has come.
#[derive(Clone, Copy)]
pub struct Mark {
    pub(super) accesses: usize,
    pub(super) stages: usize,
}

/// Whose kernel a stage is.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Work,
    /// It asserts what the next stage takes for granted.
    Check,
}

pub struct Draft {
    pub id: u64,
    pub label: Option<Cow<'static, str>>,
    pub(super) accesses: SmallVec<[Access; 2]>,
    pub(super) buffers: SmallVec<[Arc<Tracked>; 2]>,
    pub(super) dependencies: SmallVec<[Arc<Node>; 2]>,
    pub(super) stages: SmallVec<[Stage; 1]>,
    /// Only a multi-kernel group has one.
    pub(super) structure: Option<Box<Structure>>,
}

impl Draft {
    pub fn new() -> Self {
        Self {
            id: next_id(),
            label: None,
            accesses: SmallVec::new(),
            buffers: SmallVec::new(),
            dependencies: SmallVec::new(),
            stages: SmallVec::new(),
            structure: None,
        }
    }

    pub fn depend_on(&mut self, node: &Arc<Node>) {
        self.dependencies.push(node.clone());
    }

    pub fn access_count(&self) -> usize {
        self.accesses.len()
    }

    /// Makes it a multi-kernel group, which may be kept as a recording.
    pub fn begin_group(&mut self, is_kept: bool) {
        // One allocation, instead of three doublings.
        self.accesses.reserve(16);
        self.buffers.reserve(16);
        self.structure = Some(Box::new(Structure::new(is_kept)));
    }

    /// Gives the access's position.
    pub fn add_access(&mut self, buffer: Arc<Tracked>, elements: Range<usize>, mode: Mode) -> usize {
        self.accesses.push(Access::new(buffer.storage().clone(), elements, mode));
        self.buffers.push(buffer);
        self.accesses.len() - 1
    }

    pub fn mark(&self) -> Mark {
        Mark { accesses: self.accesses.len(), stages: self.stages.len() }
    }

    /// Takes back the later accesses and stages. Their accessors must not have reached the user, and those stages must
    /// have used no others.
    pub fn rewind(&mut self, mark: Mark) {
        self.accesses.truncate(mark.accesses);
        self.buffers.truncate(mark.accesses);
        self.stages.truncate(mark.stages);
        if let Some(structure) = &mut self.structure {
            structure.rewind(mark.stages);
        }
    }

    /// Names this command, and the caller's line, in an error.
    #[track_caller]
    pub fn refusal(&self, error: Error) -> Error {
        Origin { label: self.label.clone(), location: Location::caller() }.blame(error)
    }

    /// Checks the claims of host code.
    #[track_caller]
    pub fn check_for_task(&self, claims: &[NamedClaim]) -> Result<(), Error> {
        match validate::check_claims(claims, self.id, &self.accesses, 1) {
            Err(problem) => Err(self.refusal(problem)),
            Ok(()) => Ok(()),
        }
    }

    #[track_caller]
    pub fn space_of(&self, range: &impl IterationRange) -> Result<Space, Error> {
        match range.to_space(SEAL) {
            Ok(space) => Ok(space),
            Err(problem) => {
                let kind = if problem.is_over_limit() { ErrorKind::LimitExceeded } else { ErrorKind::InvalidArgument };
                Err(self.refusal(error(kind, problem)))
            }
        }
    }

    /// Adds a sort or a product, whose accesses are those since the mark.
    ///
    /// # Safety
    /// They must be as the routine says, and an earlier stage must check its counter.
    pub unsafe fn add_routine(&mut self, routine: Routine, since: Mark) {
        let stage = u32::try_from(self.stages.len()).unwrap_or(u32::MAX);
        for access in &mut self.accesses[since.accesses..] {
            access.first_use.get_or_insert(stage);
        }
        self.stages.push(Stage::Routine(Box::new(routine)));
    }

    /// Adds a kernel, and gives its stage's position.
    ///
    /// # Safety
    /// Earlier stages must check the range's counter against its length, and the reductions' offsets against its items.
    #[track_caller]
    pub unsafe fn add_kernel<I: Id, R: Reductions>(
        &mut self,
        purpose: Purpose,
        space: Space,
        mut reductions: R,
        kernel: Kernel<I, R, impl KernelBody<I, R>>,
    ) -> Result<usize, Error> {
        let (body, program) = forms_of(kernel);
        let captures = |visit: &mut VisitCapture<'_>| body.describe(visit, SEAL);
        let mut placements = |visit: &mut VisitPlacement<'_>| reductions.placements_mut(visit, SEAL);
        self.admit_stage(program, &space, &captures, &mut placements)?;
        let checks_input = purpose == Purpose::Check;
        let job = TypedJob { program, space, reductions, body, checks_input, id: PhantomData };
        self.stages.push(Stage::Kernel(Box::new(job)));
        Ok(self.stages.len() - 1)
    }

    #[track_caller]
    pub fn add_single_task(
        &mut self,
        purpose: Purpose,
        kernel: Kernel<(), (), impl KernelBody<(), ()>>,
    ) -> Result<(), Error> {
        // SAFETY: it has no counter and no offsets.
        unsafe { self.add_kernel(purpose, Space::SINGLE, (), kernel) }.map(drop)
    }

    /// Adds a check of so many things.
    #[track_caller]
    pub fn add_check(
        &mut self,
        len: usize,
        kernel: Kernel<usize, (), impl KernelBody<usize, ()>>,
    ) -> Result<(), Error> {
        let space = self.space_of(&len)?;
        // SAFETY: it has no counter and no offsets.
        unsafe { self.add_kernel(Purpose::Check, space, (), kernel) }.map(drop)
    }

    /// Validates the next kernel, and keeps none of its claims if it is refused. It is not generic, so that it is compiled
    /// once.
    #[track_caller]
    fn admit_stage(
        &mut self,
        program: &Program,
        space: &Space,
        captures: &dyn Fn(&mut VisitCapture<'_>),
        placements: &mut dyn FnMut(&mut VisitPlacement<'_>),
    ) -> Result<(), Error> {
        let before = self.mark();
        let Err(problem) = self.claim_stage(program, space, captures, placements) else { return Ok(()) };
        self.rewind(before);
        Err(self.refusal(problem))
    }

    fn claim_stage(
        &mut self,
        program: &Program,
        space: &Space,
        captures: &dyn Fn(&mut VisitCapture<'_>),
        placements: &mut dyn FnMut(&mut VisitPlacement<'_>),
    ) -> Result<(), Error> {
        let mut claims = Claims::new();
        let mut captured_bytes = 0;
        let mut late = SmallVec::<[_; 2]>::new();
        let mut parameters = program.parameters.iter();
        captures(&mut |capture| match (capture, parameters.next()) {
            (Captured::Value(bytes), _) => captured_bytes += bytes.len().next_multiple_of(8),
            (Captured::Late(id), parameter) => {
                captured_bytes += 8;
                late.push((id, parameter.expect("only a traced kernel captures a parameter")));
            }
            (Captured::Access(claim), parameter) => {
                captured_bytes += limits::ACCESSOR_BYTES;
                claims.push(NamedClaim { claim, name: parameter.map_or("", |parameter| parameter.name) });
            }
        });
        validate::check_program(program, space, captured_bytes)?;

        let mut reductions = program.reductions.iter();
        let mut resolved = Ok(());
        placements(&mut |placement| {
            let reduction = reductions.next().expect("every reduction was traced");
            resolved = resolved.clone().and(placement.resolve(reduction, space, program.rank));
            claims.extend(self.claim_target(placement));
            claims.extend(placement.companion.as_mut().and_then(|companion| self.claim_companion(companion)));
        });
        if let Some(counter) = space.counter {
            let slot = Slot { group: self.id, index: counter as usize, shape: [1; 3] };
            let claim = Claim { slot, usage: Usage::Read, element: TypeId::of::<usize>() };
            claims.push(NamedClaim { claim, name: "the range's count" });
        }
        resolved.map_err(|problem| match problem {
            PlacementError::TooManyBins { .. } | PlacementError::Offset => error(ErrorKind::LimitExceeded, problem),
            _ => error(ErrorKind::InvalidArgument, problem),
        })?;
        validate::check_claims(&claims, self.id, &self.accesses, space.count())?;
        match &mut self.structure {
            Some(structure) => structure.admit(&claims, &self.accesses, &late, self.stages.len())?,
            None => late.first().map_or(Ok(()), |(_, parameter)| Err(not_in_a_recording(parameter)))?,
        }
        self.note_first_uses(&claims, program, space);
        Ok(())
    }

    /// Adds the access of a reduction's buffer, if it has one. The claim is to what the reduction will store.
    fn claim_target(&mut self, placement: &mut Placement) -> Option<NamedClaim> {
        let mode = if placement.drops_old { Mode::Replace } else { Mode::Write };
        let index = self.add_destination(placement.destination.take()?, mode);
        placement.slot = Some(index);
        let slot = Slot { group: self.id, index, shape: [1, 1, placement.outputs] };
        let claim = Claim { slot, usage: Usage::Scatter, element: placement.value };
        Some(NamedClaim { claim, name: "a reduction's target" })
    }

    fn claim_companion(&mut self, companion: &mut Companion) -> Option<NamedClaim> {
        let (mode, usage, len, name) = if companion.holds_offsets {
            (Mode::Read, Usage::Read, companion.len, "the segments' offsets")
        } else {
            (Mode::Replace, Usage::Scatter, 1, "the selection's count")
        };
        companion.slot = self.add_destination(companion.destination.take()?, mode);
        let slot = Slot { group: self.id, index: companion.slot, shape: [1, 1, len] };
        let element = if companion.is_narrow { TypeId::of::<u32>() } else { TypeId::of::<usize>() };
        Some(NamedClaim { claim: Claim { slot, usage, element }, name })
    }

    fn add_destination(&mut self, Destination { storage, first, len }: Destination, mode: Mode) -> usize {
        let buffer = storage.downcast().expect("only a buffer is a target");
        self.add_access(buffer, first..first.saturating_add(len), mode)
    }

    /// Clears what the next kernel must find cleared, and notes which accesses it is the first to use.
    fn note_first_uses(&mut self, claims: &[NamedClaim], program: &Program, space: &Space) {
        for NamedClaim { claim, .. } in claims {
            let access = &mut self.accesses[claim.slot.index];
            if access.first_use.is_none() {
                access.fresh = validate::is_fresh(claim, access, program, space);
                if access.mode == Mode::Overwrite && !access.fresh {
                    self.stages.push(Stage::Zero(claim.slot.index));
                }
            }
        }
        let stage = u32::try_from(self.stages.len()).unwrap_or(u32::MAX);
        for NamedClaim { claim, .. } in claims {
            self.accesses[claim.slot.index].first_use.get_or_insert(stage);
        }
    }

    /// Clears each `overwrite` that no stage has used, after the stages.
    pub(super) fn clear_unused(&mut self) {
        for (slot, access) in self.accesses.iter_mut().enumerate() {
            if access.mode == Mode::Overwrite && access.first_use.is_none() {
                access.first_use = Some(u32::MAX);
                self.stages.push(Stage::Zero(slot));
            }
        }
    }

    /// Ends a command without loops, for the queue's device.
    #[track_caller]
    pub fn for_device<T>(mut self, action: Action, outcome: Arc<Outcome<T>>) -> Recorded<T> {
        self.clear_unused();
        self.finish(action, Runner::Device, outcome)
    }

    /// Ends a command that has one kernel, whose results its event gives.
    #[track_caller]
    pub fn for_kernel<T: Send + Sync + 'static>(self) -> Recorded<T> {
        let outcome = Outcome::new();
        self.for_device(Action::Deliver(outcome.clone()), outcome)
    }

    /// Ends a command whose event gives nothing.
    #[track_caller]
    pub fn without_result(self, action: Action) -> Recorded<()> {
        let outcome = Outcome::new();
        outcome.fill(());
        self.for_device(action, outcome)
    }

    /// Ends a command of host code.
    #[track_caller]
    pub fn for_call<T: Send + Sync + 'static>(
        self,
        runner: Runner,
        call: impl FnOnce(&[Access]) -> Result<T, Error> + Send + 'static,
    ) -> Recorded<T> {
        let outcome = Outcome::new();
        let result = outcome.clone();
        let action = Action::Call(Box::new(move |accesses| call(accesses).map(|value| result.fill(value))));
        self.finish(action, runner, outcome)
    }

    /// Ends a command of async host code.
    #[track_caller]
    pub fn for_async_call<T: Send + Sync + 'static>(
        self,
        call: impl for<'a> FnOnce(&'a HostMemory) -> BoxFuture<'a, Result<T, Error>> + Send + 'static,
    ) -> Recorded<T> {
        let outcome = Outcome::new();
        let result = outcome.clone();
        let action = Action::AsyncCall(Box::new(move |memory| {
            let future = call(memory);
            Box::pin(async move { future.await.map(|value| result.fill(value)) })
        }));
        self.finish(action, runners::on_current_runtime(), outcome)
    }

    #[track_caller]
    pub(super) fn finish<T>(self, action: Action, runner: Runner, outcome: Arc<Outcome<T>>) -> Recorded<T> {
        let Self { id, label, accesses, buffers, dependencies, stages, .. } = self;
        let origin = Origin { label, location: Location::caller() };
        let work = Work { stages: Stages::Own(stages), action, accesses };
        Recorded { command: Command { id, origin, work, runner, buffers, dependencies }, outcome }
    }
}
