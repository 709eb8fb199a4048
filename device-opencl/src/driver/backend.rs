//! One device as the DAG sees it.
//!
//! A command starts once all that it depends on has finished. A worker then runs it to its end on a lane of its own, unless a
//! thread that blocks on that command of a GPU gets to it first. No other thread ever waits for the driver.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use windrow_dag::backend::{Accelerator, Backend, Preparation, Treatment, refuse_host_kernels};
use windrow_dag::device::{DeviceId, DeviceKind, QueueId};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::job::Job;
use windrow_dag::memory::storage::Storage;
use windrow_dag::panic::{catch, discard};
use windrow_dag::sync::spin_until;
use windrow_dag::threads::{Growth, Threads, spawn_chore};
use windrow_dag::work::{Action, Work};
use windrow_device_gpu::Dialect;
use windrow_device_gpu::admission::{Admission, Limits, Ticket};
use windrow_device_gpu::plan::layout::THREADS;
use windrow_device_gpu::plan::many_passes::group_bytes;
use windrow_device_gpu::plan::treatment::treatments;
use windrow_kernel::ir::{PrivateMemory, Program, Reduction, Spread, Strategy};

use super::api::{Buffer, CommandQueue};
use super::gpu::Gpu;
use super::run::run;
use crate::address::MAX_ACCESSES;
use crate::code::Code;

/// In commands.
const LIMITS: Limits = Limits { queue: 4, total: 32 };
const GROWTH: Growth = Growth { eager: 4, most: 1024, patience: Duration::from_secs(10) };
/// A processor's driver may run kernels on the thread that waits for them.
const WORKER_STACK_BYTES: usize = 16 << 20;

/// Of one value of a work-item.
const GPU_PRIVATE_BYTES: usize = 512 << 10;
/// Of all items of a block, which a processor keeps on one thread's stack. That is half of the usual stack: the rest is
/// for the copies that a compiler adds.
const CPU_STACK_BYTES: usize = 4 << 20;

/// What the accumulators of a work-item take, in all the copies that the traversals keep.
///
/// The most are of the trees that the kernel follows: those along an axis if it has any, and else all.
fn accumulator_bytes(program: &Program) -> usize {
    let is_tree = |reduction: &Reduction| reduction.strategy == Strategy::Tree;
    let is_tree_along_axis = |reduction: &Reduction| is_tree(reduction) && reduction.spread == Spread::Axis;
    let follows_axis = program.reductions.iter().any(is_tree_along_axis);
    let copies = |reduction| match () {
        () if is_tree_along_axis(reduction) => 10,
        () if is_tree(reduction) && !follows_axis => 6,
        () => 3,
    };
    program.reductions.iter().map(|reduction| copies(reduction) * reduction.accumulator.size()).sum()
}

/// A handle to one OpenCL device.
#[derive(Clone, Copy)]
pub struct OpenClBackend(&'static Shared);

struct Shared {
    gpu: Gpu,
    /// The commands that have their tickets and no thread yet. For each, a worker is on its way to take one.
    admitted: Mutex<VecDeque<(Task, Ticket<Task>)>>,
    workers: Arc<Threads>,
    admission: OnceLock<Arc<Admission<Task>>>,
}

impl OpenClBackend {
    /// On first use, makes the device's context and tests its arithmetic. It lasts as long as the process.
    ///
    /// # Errors
    /// If the loader, a driver or that device is missing, or the device cannot be used.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        static OPEN: Mutex<BTreeMap<usize, OpenClBackend>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock();
        if let Some(&backend) = open.get(&ordinal) {
            return Ok(backend);
        }
        let workers = Threads::with_stacks("windrow-opencl", GROWTH, Some(WORKER_STACK_BYTES));
        let shared =
            Shared { gpu: Gpu::open(ordinal)?, admitted: Mutex::default(), workers, admission: OnceLock::new() };
        Ok(*open.entry(ordinal).or_insert(Self(Box::leak(Box::new(shared)))))
    }

    /// Whether its arithmetic refuses no kernel.
    pub fn is_complete(&self) -> bool {
        self.0.gpu.lacking.is_empty()
    }

    fn admission(self) -> &'static Arc<Admission<Task>> {
        let on_room = move |queue| {
            while let Some((task, ticket)) = self.admission().next(queue) {
                self.hand_to_worker(task, ticket);
            }
        };
        self.0.admission.get_or_init(|| Admission::new(LIMITS, on_room))
    }

    fn admit_task(self, task: Task) -> Option<(Task, Ticket<Task>)> {
        self.admission().admit(task.queue(), 1, task)
    }

    fn hand_to_worker(self, task: Task, ticket: Ticket<Task>) {
        let queue = task.queue();
        self.0.admitted.lock().push_back((task, ticket));
        let job = move |has_thread: Result<(), Error>| {
            // A chain of commands stays on one thread.
            let mut next = self.0.admitted.lock().pop_front();
            while let Some((task, ticket)) = next {
                next = self.run_task(task, ticket, has_thread.clone()).and_then(|task| self.admit_task(task));
            }
        };
        self.0.workers.spawn(queue, Box::new(job));
    }

    /// Gives a successor that has become ready.
    fn run_task(self, mut task: Task, ticket: Ticket<Task>, has_thread: Result<(), Error>) -> Option<Task> {
        let (work, _) = task.begin()?;
        // SAFETY: the work is the node's, which has begun.
        let run = || task.span().in_scope(|| unsafe { run(&self.0.gpu, &work, task.node()) });
        let (outcome, times) = match has_thread.and_then(|()| catch(run)?) {
            Ok((outcome, times)) => (work.end(outcome), Some(times)),
            Err(failure) => {
                discard(work);
                (Err(failure), None)
            }
        };
        drop(ticket);
        if task.is_profiled() {
            task.finish(outcome, times);
            return None;
        }
        task.finish_and_continue(outcome)
    }

    fn check_fits(&self, job: &dyn Job) -> Result<(), Error> {
        let device = &self.0.gpu.device;
        let (program, group_len) = (job.program(), job.space().group_len());
        let PrivateMemory { total, largest, of_operators } = program.private_memory;
        let threads = if program.grouped || program.rank == 0 { group_len } else { THREADS };
        let private_bytes = if device.is_gpu {
            (largest, GPU_PRIVATE_BYTES)
        } else {
            (total - of_operators + accumulator_bytes(program), CPU_STACK_BYTES / threads)
        };
        let of_group = |need: usize| if program.grouped { need } else { 0 };
        let needs = [
            (private_bytes, "bytes of private memory in a work-item"),
            ((of_group(group_len), device.most_threads), "items in a work-group"),
            (
                (of_group(group_bytes(program, group_len)), device.limits.local_bytes),
                "bytes of local memory in a work-group",
            ),
        ];
        match needs.into_iter().find(|((need, limit), _)| need > limit) {
            Some(((need, limit), what)) => {
                let message = format_args!("a kernel has {need} {what}, over the limit of {limit} on {}", device.name);
                Err(error(ErrorKind::LimitExceeded, message))
            }
            None => Ok(()),
        }
    }

    /// Calls `copy` with the storage's buffer, which is claimed until the queue has finished.
    fn transfer(
        &self,
        storage: &Storage,
        written: Option<&Range<usize>>,
        copy: impl FnOnce(&CommandQueue, &Buffer) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let gpu = &self.0.gpu;
        gpu.with_lane(0, |lane| {
            let memory = gpu.memory(lane, storage, written.is_some_and(|bytes| bytes.len() == storage.size()))?;
            let _claim = memory.claim(written.is_some());
            copy(&lane.queue, &memory.buffer)?;
            lane.queue.finish()
        })
    }
}

impl Backend for OpenClBackend {
    fn id(&self) -> DeviceId {
        self.0.gpu.id
    }

    fn kind(&self) -> DeviceKind {
        DeviceKind::OpenCl
    }

    fn ordinal(&self) -> Option<usize> {
        Some(self.0.gpu.ordinal)
    }

    fn name(&self) -> &str {
        &self.0.gpu.device.name
    }

    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        Some(Arc::new(*self))
    }

    fn admit(&self, work: &Work) -> Result<(), Error> {
        let name = self.name();
        if matches!(work.action, Action::Native(_)) {
            return Err(error(ErrorKind::Unsupported, format_args!("a native CUDA command cannot run on {name}")));
        }
        refuse_host_kernels(work, name)?;
        if let Some(ability) = self.0.gpu.lacking.iter().find(|ability| ability.is_needed_by(work)) {
            let message =
                format!("{name} lacks {}, which this command needs: submit it to another device", ability.name());
            return Err(error(ErrorKind::Unsupported, message));
        }
        if work.accesses.len() > MAX_ACCESSES {
            return Err(error(
                ErrorKind::LimitExceeded,
                format_args!("a command on {name} can have at most {MAX_ACCESSES} accessors"),
            ));
        }
        work.kernels().try_for_each(|job| self.check_fits(job))
    }

    fn enqueue(&self, task: Task) {
        if let Some((task, ticket)) = self.admit_task(task) {
            self.hand_to_worker(task, ticket);
        }
    }

    fn assist(&self, node: &Arc<Node>, patience: Patience) {
        // The user's thread may lack the stack for a processor's kernels.
        if patience == Patience::Brief || !self.0.gpu.device.is_gpu {
            return;
        }
        let mut admitted = self.0.admitted.lock();
        let own = admitted.iter().position(|(task, _)| Arc::ptr_eq(task.node(), node));
        let own = own.and_then(|position| admitted.remove(position));
        drop(admitted);
        if let Some(successor) = own.and_then(|(task, ticket)| self.run_task(task, ticket, Ok(()))) {
            self.enqueue(successor);
        }
        spin_until(patience.for_a_device(), || node.is_finished());
    }

    fn treatments(&self, work: &Work) -> Vec<Treatment> {
        treatments(work, Dialect::OpenCl)
    }

    fn preparation(&self, work: &Work) -> Preparation {
        let (modules, codes) = (&self.0.gpu.modules, Code::possible_for(work));
        Box::new(move || codes.iter().try_for_each(|code| modules.load(code).map(drop)))
    }
}

impl Accelerator for OpenClBackend {
    fn id(&self) -> DeviceId {
        self.0.gpu.id
    }

    fn spawn_transfer(&self, queue: QueueId, _bytes: usize, job: Box<dyn FnOnce() + Send>) {
        spawn_chore(queue, job);
    }

    unsafe fn upload(&self, storage: &Storage, bytes: Range<usize>, host: *const u8) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same, and the buffer is claimed.
        self.transfer(storage, Some(&bytes), |queue, buffer| unsafe {
            queue.write(buffer, bytes.start, host, bytes.len())
        })
    }

    unsafe fn download(&self, storage: &Storage, bytes: Range<usize>, host: *mut u8) -> Result<(), Error> {
        // SAFETY: as above.
        self.transfer(storage, None, |queue, buffer| unsafe { queue.read(buffer, bytes.start, host, bytes.len()) })
    }
}

impl std::fmt::Debug for OpenClBackend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
