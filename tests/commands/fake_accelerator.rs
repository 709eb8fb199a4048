//! An accelerator made of a thread and some host memory. It launches ahead as a GPU does, counts the bytes that it
//! moves, and can fail a transfer.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};

use windrow::{DeviceKind, Error, ErrorKind};
use windrow_dag::backend::{Accelerator, AsBackend, Backend, Preparation, refuse_host_kernels};
use windrow_dag::device::{DeviceId, QueueId};
use windrow_dag::error::error;
use windrow_dag::graph::node::{Mark, Node};
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::access::Access;
use windrow_dag::memory::storage::Storage;
use windrow_dag::work::Work;
use windrow_device_host::{Addresses, run_on_this_thread};
use windrow_kernel::seal::Seal;

#[derive(Clone)]
pub struct FakeAccelerator(Arc<Parts>);

struct Parts {
    memory: Arc<Memory>,
    launcher: mpsc::Sender<Task>,
    compiler: Mutex<Option<mpsc::Receiver<()>>>,
}

struct Memory {
    id: DeviceId,
    copier: mpsc::Sender<Box<dyn FnOnce() + Send>>,
    uploaded: AtomicUsize,
    downloaded: AtomicUsize,
    fails_next: AtomicBool,
}

impl FakeAccelerator {
    pub fn new() -> Self {
        let (launcher, tasks) = mpsc::channel();
        let (copier, jobs) = mpsc::channel();
        let memory = Arc::new(Memory {
            id: DeviceId::unique(),
            copier,
            uploaded: 0.into(),
            downloaded: 0.into(),
            fails_next: false.into(),
        });
        let served = memory.clone();
        std::thread::spawn(move || jobs.into_iter().for_each(|job| job()));
        std::thread::spawn(move || served.serve(&tasks));
        Self(Arc::new(Parts { memory, launcher, compiler: Mutex::new(None) }))
    }

    /// The bytes uploaded and downloaded since the last call.
    pub fn moved(&self) -> (usize, usize) {
        (self.0.memory.uploaded.swap(0, Relaxed), self.0.memory.downloaded.swap(0, Relaxed))
    }

    pub fn fail_next_transfer(&self) {
        self.0.memory.fails_next.store(true, Relaxed);
    }

    /// Compiling blocks until the result is dropped.
    pub fn hold_compiler(&self) -> mpsc::Sender<()> {
        let (sender, receiver) = mpsc::channel();
        *self.0.compiler.lock().unwrap() = Some(receiver);
        sender
    }
}

impl AsBackend for FakeAccelerator {
    fn backend(&self, _: Seal) -> Arc<dyn Backend> {
        self.0.clone()
    }
}

impl Backend for Parts {
    fn id(&self) -> DeviceId {
        self.memory.id
    }

    fn kind(&self) -> DeviceKind {
        DeviceKind::Host
    }

    /// Like any accelerator it refuses host kernels, and like one without the hardware for them, work-groups.
    fn admit(&self, work: &Work) -> Result<(), Error> {
        match work.kernels().any(|job| job.program().grouped) {
            true => Err(error(ErrorKind::Unsupported, "the fake has no work-groups")),
            false => refuse_host_kernels(work, self.name()),
        }
    }

    fn name(&self) -> &str {
        "fake"
    }

    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        Some(self.memory.clone())
    }

    fn enqueue(&self, task: Task) {
        self.launcher.send(task).unwrap();
    }

    fn assist(&self, _: &Arc<Node>, _: Patience) {}

    fn preparation(&self, _: &Work) -> Preparation {
        let held = self.compiler.lock().unwrap().take();
        Box::new(move || {
            held.iter().for_each(|held| held.recv().unwrap_or_default());
            Ok(())
        })
    }
}

struct Starts(Vec<AtomicPtr<u8>>);

// SAFETY: each points into its buffer's copy, which the work keeps alive for as long as it runs.
unsafe impl Addresses for Starts {
    fn start(&self, slot: usize) -> *mut u8 {
        self.0[slot].load(Relaxed)
    }
}

impl Memory {
    /// Launches all that it can before it runs the oldest launch. A mark is the flag of a failure.
    fn serve(&self, tasks: &mpsc::Receiver<Task>) {
        let mut stream = VecDeque::new();
        loop {
            let task = if stream.is_empty() { tasks.recv().ok() } else { tasks.try_recv().ok() };
            if let Some(mut task) = task {
                let Some((work, behind)) = task.begin() else { continue };
                let failed = Arc::new(AtomicBool::new(false));
                task.node().announce_launch(&(failed.clone() as Mark));
                stream.push_back((task, work, behind, failed));
                continue;
            }
            let Some((task, work, behind, failed)) = stream.pop_front() else { return };
            let has_failed = |mark: &Mark| mark.downcast_ref::<AtomicBool>().unwrap().load(Relaxed);
            let outcome = match behind.iter().any(|(mark, carries_failure)| *carries_failure && has_failed(mark)) {
                true => {
                    work.end(Err(error(ErrorKind::Device, "skipped, which the predecessor's failure must replace")))
                }
                false => self.run(work),
            };
            failed.store(outcome.is_err(), Relaxed);
            task.finish(outcome, None);
        }
    }

    /// Memory whose contents are said to be dead starts as rubbish.
    fn start(&self, storage: &Storage, is_dead: bool) -> *mut u8 {
        let word = |_| AtomicU64::new(if is_dead { 0xbad0_bad0_bad0_bad0 } else { 0 });
        let allocate = || Ok(Arc::new(Vec::from_iter((0..storage.size().div_ceil(8)).map(word))) as Mark);
        let words = storage.on_device(self.id, allocate).unwrap();
        words.downcast_ref::<Vec<AtomicU64>>().unwrap().as_ptr().cast_mut().cast()
    }

    fn run(&self, work: Work) -> Result<(), Error> {
        let start = |access: &Access| {
            self.start(&access.storage, access.replaces_all).wrapping_add(access.bytes().start).into()
        };
        let starts = Starts(work.accesses.iter().map(start).collect());
        // SAFETY: the command has begun, and these are the addresses of its accesses.
        unsafe { run_on_this_thread(work, starts) }
    }

    fn count(&self, counter: &AtomicUsize, bytes: &Range<usize>) -> Result<(), Error> {
        if self.fails_next.swap(false, Relaxed) {
            return Err(error(ErrorKind::Device, "the transfer failed"));
        }
        counter.fetch_add(bytes.len(), Relaxed);
        Ok(())
    }
}

impl Accelerator for Memory {
    fn id(&self) -> DeviceId {
        self.id
    }

    fn spawn_transfer(&self, _: QueueId, _: usize, job: Box<dyn FnOnce() + Send>) {
        self.copier.send(job).unwrap();
    }

    unsafe fn upload(&self, storage: &Storage, bytes: Range<usize>, host: *const u8) -> Result<(), Error> {
        self.count(&self.uploaded, &bytes)?;
        // SAFETY: the bytes lie in the buffer, and the caller keeps others away from them.
        unsafe { self.start(storage, false).add(bytes.start).copy_from(host, bytes.len()) };
        Ok(())
    }

    unsafe fn download(&self, storage: &Storage, bytes: Range<usize>, host: *mut u8) -> Result<(), Error> {
        self.count(&self.downloaded, &bytes)?;
        // SAFETY: as for `upload`.
        unsafe { self.start(storage, false).add(bytes.start).copy_to(host, bytes.len()) };
        Ok(())
    }
}
