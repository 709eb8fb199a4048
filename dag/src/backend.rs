//! What a back end must provide. Commands are validated before they get here.

use std::ops::Range;
use std::sync::Arc;

use windrow_kernel::analysis::Unmet;
use windrow_kernel::seal::Seal;

use crate::device::{DeviceId, DeviceKind, QueueId};
use crate::error::{Error, ErrorKind, error};
use crate::graph::node::Node;
use crate::graph::progress::Patience;
use crate::graph::task::Task;
use crate::job::Job;
use crate::memory::storage::Storage;
use crate::work::Work;

/// How a device runs one job.
#[derive(Debug)]
pub struct Treatment {
    /// How the items are shared out, in words.
    pub mapping: String,
    /// By position in `Program::checks`: whether the form that runs lacks it.
    pub omitted: Vec<bool>,
    /// Why that is the checked form, if the kernel has a faster one.
    pub fallback: Option<Fallback>,
}

/// Why a job runs a kernel's checked form.
#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    /// It does not meet the proof's condition.
    Unmet(Unmet),
    /// A clause that can follow "because".
    Other(&'static str),
}

/// Compiles and loads kernels. It may block.
pub type Preparation = Box<dyn FnOnce() -> Result<(), Error> + Send>;

/// One device.
pub trait Backend: Send + Sync + 'static {
    /// The same for every handle to this device.
    fn id(&self) -> DeviceId;

    /// Which back end this is.
    fn kind(&self) -> DeviceKind;

    /// The device's number among those of its kind, if its driver gives one.
    fn ordinal(&self) -> Option<usize> {
        None
    }

    /// A name for people.
    fn name(&self) -> &str;

    /// The device's own memory, or `None` if it works in the host's.
    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        None
    }

    /// Refuses, before anything is submitted, work that this device cannot run. It must be quick.
    fn admit(&self, work: &Work) -> Result<(), Error>;

    /// Takes a command that is ready. It must not wait, compile or run user code.
    fn enqueue(&self, task: Task);

    /// Lends the back end a thread that waits for `node`, and that will sleep if this returns early.
    fn assist(&self, node: &Arc<Node>, patience: Patience);

    /// How it would run each kernel of work that it admits.
    fn treatments(&self, work: &Work) -> Vec<Treatment> {
        let plain = |job: &dyn Job| {
            let omitted = vec![false; job.program().checks.len()];
            Treatment { mapping: "one item after another".into(), omitted, fallback: None }
        };
        work.kernels().map(plain).collect()
    }

    /// What readies the kernels of this work for their first launches, with any lengths and the same local sizes.
    fn preparation(&self, _work: &Work) -> Preparation {
        Box::new(|| Ok(()))
    }
}

/// What every device but the host refuses.
pub fn refuse_host_kernels(work: &Work, device: &str) -> Result<(), Error> {
    if work.kernels().any(|job| job.program().host_only) {
        let message =
            format!("a `host_kernel!` cannot run on {device}: submit it to a host queue, or write it with `kernel!`");
        return Err(error(ErrorKind::Unsupported, message));
    }
    Ok(())
}

/// The memory of a device that has its own, of whatever kind.
pub trait Accelerator: Send + Sync + 'static {
    /// The id of its back end.
    fn id(&self) -> DeviceId;

    /// Whether it takes the downloads of a buffer of this size through `queue_download`.
    fn queues_downloads(&self, _buffer_bytes: usize) -> bool {
        false
    }

    /// Takes an `Action::Download`, to launch it behind the writer as it would a kernel.
    fn queue_download(&self, _task: Task) {}

    /// Runs a job that moves so many bytes for a queue, on a thread that may call `upload` and `download`.
    fn spawn_transfer(&self, queue: QueueId, bytes: usize, job: Box<dyn FnOnce() + Send>);

    /// Copies bytes of a buffer from the host, and returns once they have arrived.
    ///
    /// # Safety
    /// `host` must point to the first of those bytes, and nothing may write them, or use them on the device, meanwhile.
    unsafe fn upload(&self, storage: &Storage, bytes: Range<usize>, host: *const u8) -> Result<(), Error>;

    /// Copies bytes of a buffer to the host, and returns once they have arrived.
    ///
    /// # Safety
    /// As for `upload`, with the two sides swapped.
    unsafe fn download(&self, storage: &Storage, bytes: Range<usize>, host: *mut u8) -> Result<(), Error>;
}

/// What a queue can be made for: a `Device`, another queue's device, or a reference to either.
#[diagnostic::on_unimplemented(
    message = "a queue cannot be made for a `{Self}`",
    note = "give a `Device` or `&Device`; is a `?` missing?"
)]
pub trait AsBackend {
    /// The device.
    fn backend(&self, _: Seal) -> Arc<dyn Backend>;
}

impl<T: AsBackend> AsBackend for &T {
    fn backend(&self, seal: Seal) -> Arc<dyn Backend> {
        T::backend(self, seal)
    }
}
