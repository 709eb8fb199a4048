//! A recorded command group, and its way into the DAG.

use std::any::Any;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::FutureExt;
use futures::future::BoxFuture;
use smallvec::SmallVec;

use crate::access::Access;
use crate::backend::{Accelerator, Backend, Owner};
use crate::error::{Origin, catch, error, panic_error};
use crate::event::{Outcome, Watch};
use crate::host_task::HostMemory;
use crate::kernel_job::KernelJob;
use crate::node::{Node, Runner, Setup};
use crate::tracker::{Place, Registration};
use crate::waiter::Waiter;
use crate::{Error, ErrorKind, Event, Handler, RecordError};

pub(crate) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(crate) type Dependencies = SmallVec<[Arc<Node>; 2]>;

pub enum Stage {
    Kernel(Box<dyn KernelJob>),
    /// Clears an access that was made with `overwrite`.
    Zero(usize),
}

type Call = Box<dyn FnOnce(&[Access]) -> Result<(), Error> + Send>;
type AsyncCall = Box<dyn for<'a> FnOnce(&'a HostMemory) -> BoxFuture<'a, Result<(), Error>> + Send>;

/// What a command group does.
pub enum Action {
    /// One kernel, after any clearing. With no stages at all, the group only carries its dependencies.
    Kernel(SmallVec<[Stage; 1]>),
    /// Stages in order, and then what gathers their results.
    MultiKernel(Vec<Stage>, Box<dyn FnOnce() + Send + Sync>),
    /// Host code: a host task, a read-back or a transfer.
    Call(Call),
    AsyncCall(AsyncCall),
    /// Copies the one access to staging memory on the host, from which `Access::store_on_host` takes it.
    Download,
    /// Something that only one back end understands, after the stages that clear for it.
    Native(Vec<Stage>, Box<dyn Any + Send>),
}

pub struct Work {
    // Before the accesses, since a kernel's sinks point into their memory.
    pub action: Action,
    pub accesses: SmallVec<[Access; 2]>,
}

impl Work {
    pub fn stages(&self) -> &[Stage] {
        match &self.action {
            Action::Kernel(stages) => stages,
            Action::MultiKernel(stages, _) | Action::Native(stages, _) => stages,
            Action::Call(_) | Action::AsyncCall(_) | Action::Download => &[],
        }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &dyn KernelJob> {
        self.stages().iter().filter_map(|stage| if let Stage::Kernel(job) = stage { Some(&**job) } else { None })
    }

    /// Whether the host runs it in about a microsecond, less than it takes to wake a thread.
    pub(crate) fn is_light(&self) -> bool {
        let [Stage::Kernel(job)] = self.stages() else { return false };
        let operations = (job.program().cost + 1).saturating_mul(job.space().count());
        !job.program().has_loops
            && operations <= 1 << 12
            && self.accesses.iter().all(|access| access.storage.size() <= 1 << 16)
    }

    /// Drops work whose stages have run, and gathers their results if all went well.
    pub fn end(self, outcome: Result<(), Error>) -> Result<(), Error> {
        let succeeded = outcome.is_ok();
        let ended = catch(|| {
            let Self { action, accesses: _accesses } = self;
            if let Action::MultiKernel(_, gather) = action
                && succeeded
            {
                gather();
            }
        });
        outcome.and(ended)
    }

    pub(crate) fn run_here(self) -> Result<(), Error> {
        let Self { action, accesses } = self;
        match action {
            Action::Call(call) => catch(|| call(&accesses))?,
            action => Self { action, accesses }.end(Ok(())),
        }
    }

    /// Readies the memory at once, which may copy or clear whole buffers, and gives the future that runs the call.
    pub(crate) fn into_future(self) -> impl Future<Output = Result<(), Error>> + Send {
        let memory = HostMemory::pin_cleared(&self.accesses);
        async move {
            let Self { action: Action::AsyncCall(call), accesses: _accesses } = self else {
                unreachable!("only async calls run on a runtime")
            };
            let memory = memory?;
            AssertUnwindSafe(async { call(&memory).await }).catch_unwind().await.map_err(panic_error)?
        }
    }
}

/// One recorded action with its accessors and dependencies. Return it from the closure given to `submit`.
///
/// `T` is what its event will give.
#[must_use = "a command group runs only if the closure given to `submit` returns it"]
pub struct CommandGroup<T = ()> {
    pub(crate) id: u64,
    pub(crate) origin: Origin,
    pub(crate) work: Work,
    pub(crate) runner: Runner,
    pub(crate) dependencies: Dependencies,
    pub(crate) outcome: Arc<Outcome<T>>,
}

impl<T> fmt::Debug for CommandGroup<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (command, kernels) = (self.origin.to_string(), self.work.kernels().count());
        f.debug_struct("CommandGroup").field("command", &command).field("kernels", &kernels).finish_non_exhaustive()
    }
}

/// A node that exists, but is not yet in the DAG.
#[must_use]
pub struct Submission {
    node: Arc<Node>,
    place: Place,
    work: Work,
    dependencies: Dependencies,
    transfers: Vec<(Arc<Node>, Work)>,
}

impl Submission {
    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    /// Adds the edges, and one that only orders the node after `previous`. Gives the predecessors' ids if `list`.
    pub fn link(&mut self, previous: Option<&Arc<Node>>, list: bool) -> Vec<u64> {
        let Self { node, place, work, dependencies, .. } = self;
        let mut registration = Registration::new(node, place, list);
        previous.into_iter().for_each(|previous| registration.follow(previous, false));
        dependencies.iter().for_each(|dependency| registration.follow(dependency, true));
        registration.add(&work.accesses);
        self.transfers = registration.transfers;
        registration.predecessors.unwrap_or_default()
    }

    /// Lets the linked node start. Its owner will be told `key` when it has finished.
    pub fn release(self, key: usize) {
        self.transfers.into_iter().for_each(|(transfer, work)| transfer.release(work, 0));
        self.node.release(self.work, key);
    }
}

impl<T> CommandGroup<T> {
    fn prepare(
        self,
        owner: Option<Arc<dyn Owner>>,
        accelerator: Option<Arc<dyn Accelerator>>,
        profiled: bool,
    ) -> (Submission, Event<T>) {
        let Self { id, origin, work, runner, dependencies, outcome } = self;
        let place = Place(accelerator.filter(|_| matches!(runner, Runner::Device)));
        // An accelerator passes an empty group's dependencies on without the host.
        let is_idle = matches!(runner, Runner::Device) && place.0.is_none() && work.stages().is_empty();
        let runner = if is_idle { Runner::Inline } else { runner };
        let node = Node::new(Setup { id, origin, runner, launcher: place.id(), owner, profiled });
        drop(outcome.watch.set(Watch(node.clone())));
        let event = Event { waiter: Waiter::new(node.clone()), outcome };
        (Submission { node, place, work, dependencies, transfers: Vec::new() }, event)
    }

    /// Submits host work that belongs to no queue.
    pub(crate) fn submit_alone(self) -> Event<T> {
        let (mut submission, mut event) = self.prepare(None, None, false);
        submission.link(None, false);
        event.waiter.follows_download = submission.transfers.iter().any(|(transfer, _)| transfer.launcher.is_some());
        submission.release(0);
        event
    }
}

pub fn new_handler() -> Handler {
    Handler::new()
}

/// The group's work, if the back end can run it.
pub fn parts_of<'a, T>(group: &'a CommandGroup<T>, backend: Option<&dyn Backend>) -> Result<&'a Work, Error> {
    let problem = match backend.map(|backend| (backend.accelerator().is_some(), backend.name())) {
        Some((true, name)) if group.work.kernels().any(|kernel| kernel.program().host_only) => {
            format!("a `host_kernel!` cannot run on {name}: submit it to a host queue, or write it with `kernel!`")
        }
        Some((false, name)) if matches!(group.work.action, Action::Native(..)) => {
            format!("a native CUDA command cannot run on {name}: submit it to a CUDA queue")
        }
        _ => return Ok(&group.work),
    };
    Err(error(ErrorKind::Unsupported, problem).at(&group.origin))
}

/// Makes the group's node and event. The submission must then be linked and released.
pub fn submission_of<T>(group: CommandGroup<T>, owner: Arc<dyn Owner>, profiled: bool) -> (Submission, Event<T>) {
    group.work.kernels().for_each(|kernel| owner.backend().submitted(kernel.program()));
    let accelerator = owner.backend().accelerator();
    group.prepare(Some(owner), accelerator, profiled)
}

/// Records a back end's own command. `make` gets the group's id, against which to check accessors.
#[track_caller]
pub fn record_native(
    mut handler: Handler,
    make: impl FnOnce(u64) -> Box<dyn Any + Send>,
) -> Result<CommandGroup, RecordError> {
    let (outcome, command) = (Outcome::new(), make(handler.id));
    outcome.fill(());
    let clearing = handler.take_stages().into_vec();
    Ok(handler.into_group(Action::Native(clearing, command), Runner::Device, outcome))
}
