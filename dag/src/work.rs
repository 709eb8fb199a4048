//! What a command does once it starts.

use std::any::Any;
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

/// One part of a command, which starts when the one before it has ended.
pub enum Stage {
    /// Runs a kernel.
    Kernel(Box<dyn Job>),
    /// Sorts, or multiplies matrices.
    Routine(Box<Routine>),
    /// Clears the access at this position, which was made with `overwrite`.
    Zero(usize),
}

impl Stage {
    /// The job, if it is a kernel.
    pub fn job(&self) -> Option<&dyn Job> {
        if let Self::Kernel(job) = self { Some(&**job) } else { None }
    }

    /// The routine, if it is one.
    pub fn routine(&self) -> Option<&Routine> {
        if let Self::Routine(routine) = self { Some(routine) } else { None }
    }
}

/// What the kernels of one run have given, by the position of their stage.
#[derive(Default)]
pub struct RunResults(SmallVec<[Option<Results>; 1]>);

impl RunResults {
    /// Keeps the results of a stage that comes after all those kept so far.
    pub fn put(&mut self, stage: usize, results: Results) {
        self.0.resize_with(stage, || None);
        self.0.push(Some(results));
    }

    /// Takes a stage's results, which must be there, and of this type.
    pub fn take<T: 'static>(&mut self, stage: usize) -> T {
        let results = self.0[stage].take().expect("every stage has run");
        *results.downcast().expect("a stage gives the type that recording said")
    }

    /// Takes the last kernel's results.
    pub fn take_last<T: 'static>(&mut self) -> T {
        self.take(self.0.len() - 1)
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
    /// In the order in which they run.
    pub stages: SmallVec<[Stage; 1]>,
    /// What follows them.
    pub action: Action,
    /// By the positions that accessors name.
    pub accesses: SmallVec<[Access; 2]>,
}

impl Work {
    /// Work without stages.
    pub fn of_action(action: Action, accesses: SmallVec<[Access; 2]>) -> Self {
        Self { stages: SmallVec::new(), action, accesses }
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
        let needs_deep_stack = self.kernels().any(|job| Cost::of(job.program()).needs_deep_stack());
        Demands {
            is_light: self.is_light(),
            needs_deep_stack,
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
