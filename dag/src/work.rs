//! What a command does once it starts.

use std::any::Any;
use std::ops::Deref;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
pub use futures::future::BoxFuture;
use smallvec::SmallVec;
use windrow_algorithms::routine::Routine;
use windrow_kernel::ir::Cost;
use windrow_reduction::host::share::Results;

use crate::error::Error;
use crate::job::Job;
use crate::memory::access::Access;
use crate::memory::pinned::HostMemory;
use crate::panic::{catch, panic_error};
use crate::replay::script::Replay;
use crate::stage::Stage;

/// A device launches a replay at once, so however many stages that has, it counts as no more than these.
const MAX_REPLAY_WEIGHT: usize = 64;

/// A command's stages, in the order in which they start.
pub enum Stages {
    /// Its own, which hold no loop.
    Own(SmallVec<[Stage; 1]>),
    /// Those of a recording.
    Replayed(Box<Replay>),
}

impl Deref for Stages {
    type Target = [Stage];

    #[inline]
    fn deref(&self) -> &[Stage] {
        match self {
            Self::Own(stages) => stages,
            Self::Replayed(replay) => &replay.script.stages,
        }
    }
}

/// What one run has given.
#[derive(Default)]
pub struct RunResults {
    /// By the position of their kernel.
    of_stages: SmallVec<[Option<Results>; 1]>,
    /// By the number of their loop, as far as any has run.
    rounds: Vec<usize>,
}

impl RunResults {
    /// With room for those of so many stages.
    #[inline]
    pub fn with_room(stages: usize) -> Self {
        Self { of_stages: SmallVec::with_capacity(stages), rounds: Vec::new() }
    }

    /// Keeps a stage's results, in place of those of an earlier round.
    #[inline]
    pub fn put(&mut self, stage: usize, results: Results) {
        while self.of_stages.len() <= stage {
            self.of_stages.push(None);
        }
        self.of_stages[stage] = Some(results);
    }

    /// Counts rounds that a loop has run.
    pub fn add_rounds(&mut self, number: usize, rounds: usize) {
        self.rounds.resize(self.rounds.len().max(number + 1), 0);
        self.rounds[number] += rounds;
    }

    /// All the rounds that a loop has run.
    pub fn rounds(&self, number: usize) -> usize {
        self.rounds.get(number).copied().unwrap_or(0)
    }

    /// Takes a stage's results, which must be there, and of this type.
    pub fn take<T: 'static>(&mut self, stage: usize) -> T {
        let results = self.of_stages[stage].take().expect("every stage has run");
        *results.downcast().expect("a stage gives the type that recording said")
    }

    /// Takes the last kernel's results.
    pub fn take_last<T: 'static>(&mut self) -> T {
        self.take(self.of_stages.len() - 1)
    }
}

/// Makes an event's value of the stages' results.
pub trait Recipient: Send + Sync {
    /// Is called once, if every stage has succeeded.
    fn receive(&self, results: &mut RunResults);
}

/// Host code, which gets the command's accesses.
pub type Call = Box<dyn FnOnce(&[Access]) -> Result<(), Error> + Send>;

/// Async host code, which gets the host copies of the command's accesses.
pub type AsyncCall = Box<dyn for<'a> FnOnce(&'a HostMemory) -> BoxFuture<'a, Result<(), Error>> + Send>;

/// What a command does after its stages.
pub enum Action {
    /// Nothing more. With no stages either, the command only carries its dependencies.
    Nothing,
    /// Hands over the stages' results.
    Deliver(Arc<dyn Recipient>),
    /// A host task, a read-back or a transfer.
    Call(Call),
    /// An async host task.
    AsyncCall(AsyncCall),
    /// Copies the one access to staging memory on the host, from which [`Access::store_on_host`] takes it.
    Download,
    /// Something that only one back end understands, and that every other refuses.
    Native(Box<dyn Any + Send>),
}

/// What work asks of its device, as far as that must know before it begins.
#[derive(Clone, Copy, Default)]
pub(crate) struct Demands {
    pub is_light: bool,
    pub needs_deep_stack: bool,
    pub stages: u32,
}

/// A command's stages and action, with the buffers that they use.
pub struct Work {
    /// What it runs on its device.
    pub stages: Stages,
    /// What follows them.
    pub action: Action,
    /// What the DAG orders it by. Unless it is a replay, these are also its [`slots`](Self::slots).
    pub accesses: SmallVec<[Access; 2]>,
}

impl Work {
    /// Work without stages.
    pub fn of_action(action: Action, accesses: SmallVec<[Access; 2]>) -> Self {
        Self { stages: Stages::Own(SmallVec::new()), action, accesses }
    }

    /// The replay, if it is one.
    #[inline]
    pub fn replay(&self) -> Option<&Replay> {
        if let Stages::Replayed(replay) = &self.stages { Some(replay) } else { None }
    }

    /// The accesses that its stages name, by position.
    #[inline]
    pub fn slots(&self) -> &[Access] {
        self.replay().map_or(&self.accesses, |replay| &replay.script.slots)
    }

    /// Which of its accesses holds a slot, and how many bytes into that the slot starts.
    #[inline]
    pub fn locate(&self, slot: usize) -> (usize, usize) {
        self.replay().map_or((slot, 0), |replay| replay.script.homes[slot])
    }

    /// The jobs of the stages that are kernels.
    pub fn kernels(&self) -> impl Iterator<Item = &dyn Job> {
        self.stages.iter().filter_map(Stage::job)
    }

    /// The stages that are sorts or products.
    pub fn routines(&self) -> impl Iterator<Item = &Routine> {
        self.stages.iter().filter_map(Stage::routine)
    }

    /// The kernel, if that is the only stage.
    pub fn only_kernel(&self) -> Option<&dyn Job> {
        if let [Stage::Kernel(job)] = &self.stages[..] { Some(&**job) } else { None }
    }

    pub(crate) fn demands(&self) -> Demands {
        if let Some(replay) = self.replay() {
            let stages = self.stages.len().min(MAX_REPLAY_WEIGHT) as u32;
            return Demands { is_light: false, needs_deep_stack: replay.script.needs_deep_stack, stages };
        }
        Demands {
            is_light: self.is_light(),
            needs_deep_stack: self.stages.iter().any(Stage::needs_deep_stack),
            stages: self.stages.len().try_into().unwrap_or(u32::MAX),
        }
    }

    fn is_light(&self) -> bool {
        let Some(job) = self.only_kernel() else { return false };
        let largest_buffer = self.accesses.iter().map(|access| access.storage.size()).max().unwrap_or(0);
        Cost::of(job.program()).is_light(job.space().count(), largest_buffer)
    }

    /// Drops work whose stages have run, and delivers their results if all went well.
    pub fn end(self, outcome: Result<RunResults, Error>) -> Result<(), Error> {
        let failure = outcome.as_ref().err().cloned();
        let ended = catch(move || {
            let work = self;
            if let (Action::Deliver(recipient), Ok(mut results)) = (&work.action, outcome) {
                recipient.receive(&mut results);
            }
        });
        failure.map_or(ended, Err)
    }

    /// Runs work that has no stages.
    pub(crate) fn run_here(self) -> Result<(), Error> {
        match self.action {
            Action::Call(call) => catch(|| call(&self.accesses))?,
            _ => self.end(Ok(RunResults::default())),
        }
    }

    /// Readies the memory at once, which may copy or clear whole buffers, and gives the future that runs the call.
    pub(crate) fn into_future(self) -> impl Future<Output = Result<(), Error>> + Send {
        // SAFETY: only a command that has begun gives its work away.
        let memory = unsafe { HostMemory::pin_cleared(&self.accesses) };
        async move {
            let Self { action: Action::AsyncCall(call), accesses: _accesses, .. } = self else {
                unreachable!("only async calls run on a runtime")
            };
            let memory = memory?;
            AssertUnwindSafe(async { call(&memory).await }).catch_unwind().await.map_err(panic_error)?
        }
    }
}
