//! Runs a model, and stands in for a device.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use loom::cell::UnsafeCell;
use loom::thread::{self, JoinHandle};
use windrow::{DeviceKind, Error, ErrorKind, Event, Handler, Queue};
use windrow_dag::backend::{Accelerator, AsBackend, Backend};
use windrow_dag::device::{DeviceId, QueueId};
use windrow_dag::error::error;
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::memory::storage::Storage;
use windrow_dag::work::Work;
use windrow_kernel::seal::Seal;

/// Tries every schedule with up to this many preemptions, unless `LOOM_MAX_PREEMPTIONS` says otherwise.
pub fn model(preemptions: usize, body: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(move || spawn(body).join().unwrap());
}

/// Loom's default stack is too small for an unoptimised build.
pub fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    thread::Builder::new().stack_size(1 << 15).spawn(body).unwrap()
}

pub fn broken() -> Result<(), Error> {
    Err(error(ErrorKind::Device, "broken"))
}

/// Submits an empty group, which an accelerator gets like any other.
pub fn submit(queue: &Queue, label: &'static str, declare: impl FnOnce(&mut Handler)) -> Event {
    let submitted = queue.submit_blocking(|mut h| {
        h.label(label);
        declare(&mut h);
        h.empty()
    });
    submitted.unwrap()
}

/// What has run. Loom fails the model if two uses are not ordered by the code under test.
#[derive(Clone, Default)]
pub struct Log(Arc<UnsafeCell<Vec<String>>>);

// SAFETY: loom runs one thread at a time, and panics before any unordered access.
unsafe impl Send for Log {}
// SAFETY: as for `Send`.
unsafe impl Sync for Log {}

impl Log {
    pub fn push(&self, entry: &str) {
        // SAFETY: loom has checked that the access is exclusive.
        self.0.with_mut(|entries| unsafe { (*entries).push(entry.to_owned()) });
    }

    pub fn entries(&self) -> Vec<String> {
        // SAFETY: loom has checked that nothing writes.
        self.0.with(|entries| unsafe { (*entries).clone() })
    }
}

/// An accelerator that runs each command at once, on the thread that made it ready, and logs its label.
#[derive(Clone)]
pub struct Device(Arc<Parts>);

struct Parts {
    memory: Arc<Memory>,
    /// Not loom's mutex: it is used before any thread starts, and must order nothing.
    held: Mutex<Option<Task>>,
}

struct Memory {
    id: DeviceId,
    log: Log,
}

impl Device {
    pub fn new(log: &Log) -> Self {
        Self(Arc::new(Parts {
            memory: Arc::new(Memory { id: DeviceId::unique(), log: log.clone() }),
            held: Mutex::new(None),
        }))
    }

    pub fn with_queue() -> (Self, Queue, Log) {
        let log = Log::default();
        let device = Self::new(&log);
        (device.clone(), Queue::new(device), log)
    }

    /// Submits a command without predecessors, and gives its task, begun, for a thread of the model to finish.
    pub fn hold(&self, queue: &Queue, declare: impl FnOnce(&mut Handler)) -> (Event, Task) {
        let event = submit(queue, "held", declare);
        let mut task = self.take_held();
        task.begin().unwrap();
        (event, task)
    }

    /// The task of the command labelled `held`, which has not begun.
    pub fn take_held(&self) -> Task {
        self.0.held.lock().unwrap().take().unwrap()
    }
}

/// Logs and finishes a held command on a new thread.
pub fn finish(task: Task, log: &Log, outcome: Result<(), Error>) -> JoinHandle<()> {
    let log = log.clone();
    spawn(move || {
        log.push("held");
        task.finish(outcome, None);
    })
}

impl AsBackend for Device {
    fn backend(&self, _: Seal) -> Arc<dyn Backend> {
        self.0.clone()
    }
}

impl Backend for Parts {
    fn id(&self) -> DeviceId {
        self.memory.id
    }

    fn kind(&self) -> DeviceKind {
        DeviceKind::Cuda
    }

    fn admit(&self, _: &Work) -> Result<(), Error> {
        Ok(())
    }

    fn name(&self) -> &str {
        "model"
    }

    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        Some(self.memory.clone())
    }

    fn enqueue(&self, mut task: Task) {
        let label = task.node().origin.label.clone().unwrap();
        if label == "held" {
            *self.held.lock().unwrap() = Some(task);
        } else if let Some((_, behind)) = task.begin() {
            let marks = String::from_iter(behind.iter().map(|(_, carries)| if *carries { " needs" } else { " after" }));
            self.memory.log.push(&format!("{label}{marks}"));
            task.finish(Ok(()), None);
        }
    }

    fn assist(&self, _: &Arc<Node>, _: Patience) {}
}

impl Accelerator for Memory {
    fn id(&self) -> DeviceId {
        self.id
    }

    fn spawn_transfer(&self, _: QueueId, _: usize, job: Box<dyn FnOnce() + Send>) {
        job();
    }

    unsafe fn upload(&self, _: &Storage, _: Range<usize>, _: *const u8) -> Result<(), Error> {
        self.log.push("upload");
        Ok(())
    }

    unsafe fn download(&self, _: &Storage, _: Range<usize>, _: *mut u8) -> Result<(), Error> {
        self.log.push("download");
        Ok(())
    }
}
