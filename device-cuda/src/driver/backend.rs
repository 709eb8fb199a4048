//! One GPU as the DAG sees it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use windrow_dag::backend::{Accelerator, Backend, Preparation, Treatment, refuse_host_kernels};
use windrow_dag::device::{DeviceId, DeviceKind, QueueId};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::storage::Storage;
use windrow_dag::threads::spawn_chore;
use windrow_dag::work::{Action, Work};

use super::context::Context;
use super::gpu::Gpu;
use super::graphs::Graphs;
use super::native::NativeCommand;
use super::replay::planned::is_known;
use super::scheduler::Scheduler;
use super::transfer::{CHUNK_BYTES, Copier, Direction};
use crate::plan::code::Code;
use crate::plan::steering::SteeringCode;
use crate::streams::Poller;
use windrow_device_gpu::Dialect;
use windrow_device_gpu::plan::treatment::treatments;

/// The host copies this much in less time than it takes to wake a thread.
const QUEUED_DOWNLOAD_BYTES: usize = 64 << 10;

/// All the private memory that a thread of a GPU can have.
const MAX_PRIVATE_BYTES: usize = 512 << 10;

/// A handle to one GPU.
#[derive(Clone)]
pub struct CudaBackend {
    scheduler: &'static Scheduler,
    transfers: Arc<Transfers>,
}

struct Transfers {
    scheduler: &'static Scheduler,
    copier: Copier,
    /// Apart from the scheduler's workers, so that neither waits behind the other.
    threads: ThreadPool,
}

fn no_thread(cause: impl std::fmt::Display) -> Error {
    error(ErrorKind::Unavailable, format_args!("cannot start a thread for the GPU: {cause}"))
}

fn thread_pool(threads: usize, name: &'static str) -> Result<ThreadPool, Error> {
    let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(16 << 20);
    builder.thread_name(move |k| format!("{name}-{k}")).build().map_err(no_thread)
}

impl CudaBackend {
    /// Creates the GPU's context and threads on first use. They last as long as the process.
    ///
    /// # Errors
    /// If the driver, that GPU or NVRTC is missing or too old.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        static OPEN: Mutex<BTreeMap<usize, CudaBackend>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock();
        if let Some(backend) = open.get(&ordinal) {
            return Ok(backend.clone());
        }
        let backend = Self::start(Gpu::open(ordinal)?)?;
        Ok(open.entry(ordinal).or_insert(backend).clone())
    }

    fn start(gpu: &'static Gpu) -> Result<Self, Error> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers = thread_pool(cores.clamp(4, 16), "windrow-cuda")?;
        let threads = thread_pool(cores.clamp(2, 8), "windrow-copy")?;
        let scheduler = Scheduler::new(gpu, workers);
        let poll = || {
            let _bound = gpu.context.bind();
            let mut poller = Poller::new(&scheduler.streams);
            loop {
                poller.turn();
            }
        };
        let poller = thread::Builder::new().name("windrow-poll".into()).spawn(poll).map_err(no_thread)?;
        scheduler.streams.set_poller(poller.thread().clone());
        Ok(Self { scheduler, transfers: Arc::new(Transfers { scheduler, copier: Copier::new(gpu), threads }) })
    }

    pub(super) fn context(&self) -> &'static Context {
        self.scheduler.gpu.context
    }

    pub(super) fn memory(&self) -> Arc<dyn Accelerator> {
        self.transfers.clone()
    }
}

impl Backend for CudaBackend {
    fn id(&self) -> DeviceId {
        self.context().id
    }

    fn kind(&self) -> DeviceKind {
        DeviceKind::Cuda
    }

    fn ordinal(&self) -> Option<usize> {
        Some(self.context().ordinal)
    }

    fn name(&self) -> &str {
        &self.context().name
    }

    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        Some(self.memory())
    }

    fn admit(&self, work: &Work) -> Result<(), Error> {
        if matches!(&work.action, Action::Native(command) if !command.is::<NativeCommand>()) {
            let message = format!("a native command of another back end cannot run on {}", self.name());
            return Err(error(ErrorKind::Unsupported, message));
        }
        if work.replay().is_some_and(|replay| is_known(self.scheduler.gpu, replay)) {
            return Ok(());
        }
        refuse_host_kernels(work, self.name())?;
        let bytes = work.kernels().map(|job| job.program().private_memory.largest).max().unwrap_or(0);
        if bytes > MAX_PRIVATE_BYTES {
            let message = format!(
                "a work-item has a value of {bytes} bytes, over a GPU's limit of {MAX_PRIVATE_BYTES}: put it in a buffer"
            );
            return Err(error(ErrorKind::LimitExceeded, message));
        }
        Ok(())
    }

    fn enqueue(&self, task: Task) {
        self.scheduler.enqueue(task);
    }

    fn assist(&self, node: &Arc<Node>, patience: Patience) {
        let _bound = self.context().bind();
        self.scheduler.streams.watch(node, patience);
    }

    fn treatments(&self, work: &Work) -> Vec<Treatment> {
        treatments(work, Dialect::Cuda)
    }

    fn preparation(&self, work: &Work) -> Preparation {
        let Gpu { context, modules, graphs, .. } = self.scheduler.gpu;
        let mut codes = Code::possible_for(work);
        codes.retain(|code| matches!(graphs, Graphs::WithLoops(_)) || *code != Code::Steering(SteeringCode::Loops));
        Box::new(move || codes.iter().try_for_each(|code| modules.prepare(context, code)))
    }
}

impl Transfers {
    fn check_usable(&self) -> Result<(), Error> {
        self.scheduler.streams.fault().map_or(Ok(()), |fault| Err(fault.clone()))
    }
}

impl Accelerator for Transfers {
    fn id(&self) -> DeviceId {
        self.scheduler.gpu.context.id
    }

    fn queues_downloads(&self, buffer_bytes: usize) -> bool {
        buffer_bytes <= QUEUED_DOWNLOAD_BYTES
    }

    fn queue_download(&self, task: Task) {
        self.scheduler.enqueue(task);
    }

    fn spawn_transfer(&self, queue: QueueId, bytes: usize, job: Box<dyn FnOnce() + Send>) {
        // A small one must not wait behind large ones.
        if bytes <= CHUNK_BYTES { spawn_chore(queue, job) } else { self.threads.spawn_fifo(job) }
    }

    unsafe fn upload(&self, storage: &Storage, bytes: Range<usize>, host: *const u8) -> Result<(), Error> {
        self.check_usable()?;
        // SAFETY: the caller's promise is the same, and an upload only reads the host's bytes.
        unsafe { self.copier.transfer(Direction::Upload, storage, bytes, host.cast_mut()) }
    }

    unsafe fn download(&self, storage: &Storage, bytes: Range<usize>, host: *mut u8) -> Result<(), Error> {
        self.check_usable()?;
        // SAFETY: the caller's promise is the same.
        unsafe { self.copier.transfer(Direction::Download, storage, bytes, host) }
    }
}

impl std::fmt::Debug for CudaBackend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
