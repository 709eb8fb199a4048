//! The part that needs a GPU.

mod api;
mod command;
mod context;
mod grid;
mod guard;
mod memory;
mod modules;
mod native;
mod parameters;
mod scheduler;
mod scratch;
mod stage;
mod stream;
mod transfer;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use windrow_handler::__private::{Accelerator, Backend, Node, Patience, Storage, Task, error};
use windrow_handler::{Error, ErrorKind};
use windrow_kernel::ir::Program;

use self::api::{CUstream, Raw};
pub use self::context::device_count;
use self::context::{Context, new_stream};
use self::guard::Flags;
use self::memory::{PinnedPool, allocate_for_good};
use self::modules::Modules;
pub use self::native::{NativeContext, import, native_command};
use self::scratch::WORKSPACE_BYTES;
use self::stream::Stream;
use self::transfer::{Direction, Lanes};

/// As many as the hardware runs independently by default.
const STREAMS: usize = 8;

/// The host copies this much in less time than it takes to wake a thread.
const QUEUED_DOWNLOAD_BYTES: usize = 64 << 10;

/// Everything about one GPU. It lives as long as the process, like the primary context that it uses.
struct Gpu {
    context: &'static Context,
    modules: Modules,
    pinned: PinnedPool,
    flags: Flags,
    lanes: Lanes,
    streams: Vec<Stream>,
    /// Runs nothing, so that an event on it tells the time.
    idle_stream: Raw<CUstream>,
    /// The launches in flight, and a count of all commands so far.
    load: AtomicUsize,
    launches: AtomicUsize,
    fault: OnceLock<Error>,
    poller: OnceLock<Thread>,
    accelerator: OnceLock<Arc<dyn Accelerator>>,
    /// Compile, allocate and launch. Transfers have threads of their own, so that neither waits behind the other.
    workers: ThreadPool,
    copiers: ThreadPool,
}

fn no_thread(cause: impl std::fmt::Display) -> Error {
    error(ErrorKind::Unavailable, format_args!("cannot start a thread for the GPU: {cause}"))
}

impl Gpu {
    fn open(ordinal: usize) -> Result<&'static Self, Error> {
        static OPEN: Mutex<BTreeMap<usize, &'static Gpu>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock();
        if let Some(gpu) = open.get(&ordinal) {
            return Ok(gpu);
        }
        let (context, modules) = (Context::open(ordinal)?, Modules::new()?);
        let _bound = context.bind();
        let workspaces = allocate_for_good(&context, STREAMS * WORKSPACE_BYTES)?;
        let stream =
            |position| Ok(Stream::new(position, new_stream()?, workspaces + (position * WORKSPACE_BYTES) as u64));
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let pool = |threads, name: &'static str| {
            ThreadPoolBuilder::new()
                .num_threads(threads)
                .stack_size(16 << 20)
                .thread_name(move |k| format!("{name}-{k}"))
                .build()
                .map_err(no_thread)
        };
        let (flags, lanes, load, launches, fault, poller, accelerator) = Default::default();
        let gpu: &'static Self = Box::leak(Box::new(Self {
            streams: (0..STREAMS).map(stream).collect::<Result<_, Error>>()?,
            idle_stream: new_stream()?,
            workers: pool(cores.clamp(4, 16), "windrow-cuda")?,
            copiers: pool(cores.clamp(2, 8), "windrow-copy")?,
            context: Box::leak(Box::new(context)),
            pinned: PinnedPool::new(),
            modules,
            flags,
            lanes,
            load,
            launches,
            fault,
            poller,
            accelerator,
        }));
        // The first of each is slow, and must not fall to an executor's thread.
        gpu.flags.grow(gpu)?;
        gpu.pinned.lease(1)?;
        let poller = thread::Builder::new().name("windrow-poll".into()).spawn(|| gpu.poll()).map_err(no_thread)?;
        gpu.poller.get_or_init(|| poller.thread().clone());
        Ok(*open.entry(ordinal).or_insert(gpu))
    }
}

/// A handle to one GPU.
#[derive(Clone, Copy)]
pub struct CudaBackend(&'static Gpu);

impl CudaBackend {
    /// Creates the GPU's context on first use.
    ///
    /// # Errors
    /// If the driver, that GPU or NVRTC is missing or too old.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        Gpu::open(ordinal).map(Self)
    }
}

impl Backend for CudaBackend {
    fn name(&self) -> &str {
        &self.0.context.name
    }

    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        Some(self.0.accelerator.get_or_init(|| Arc::new(*self)).clone())
    }

    fn enqueue(&self, task: Task) {
        self.0.enqueue(task);
    }

    fn assist(&self, node: &Arc<Node>, patience: Patience) {
        self.0.watch(node, patience);
    }

    fn prepare(&self, program: &'static Program) -> Result<(), Error> {
        self.0.modules.load(self.0.context, program).map(drop)
    }
}

impl Accelerator for CudaBackend {
    fn id(&self) -> usize {
        self.0.context.ordinal
    }

    fn queues_downloads(&self, buffer_bytes: usize) -> bool {
        buffer_bytes <= QUEUED_DOWNLOAD_BYTES
    }

    fn queue_download(&self, task: Task) {
        self.0.enqueue(task);
    }

    fn spawn_transfer(&self, job: Box<dyn FnOnce() + Send>) {
        self.0.copiers.spawn_fifo(job);
    }

    unsafe fn upload(&self, storage: &Storage, bytes: Range<usize>, host: *const u8) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same, and an upload only reads the host's bytes.
        unsafe { self.0.transfer(Direction::Upload, storage, bytes, host.cast_mut()) }
    }

    unsafe fn download(&self, storage: &Storage, bytes: Range<usize>, host: *mut u8) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.0.transfer(Direction::Download, storage, bytes, host) }
    }
}

impl std::fmt::Debug for CudaBackend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
