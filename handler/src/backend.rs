//! What a back end and a queue must provide. Commands are validated before they get here.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use windrow::ir::Program;

use crate::Error;
use crate::node::Node;
use crate::storage::Storage;
use crate::task::Task;

/// An accelerator's own record of a launched command, which lets it launch successors behind that on the device.
pub type Mark = Arc<dyn Any + Send + Sync>;

/// A command's launched predecessors, and whether each carries failure.
pub type Behind = SmallVec<[(Mark, bool); 1]>;

/// How much a waiting thread can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// It is polling a future: some tens of microseconds, and no user code.
    Brief,
    /// It is blocked anyway.
    Blocking,
}

impl Patience {
    /// How long to spin for an accelerator before sleeping.
    pub fn for_a_device(self) -> std::time::Duration {
        std::time::Duration::from_micros(if self == Self::Brief { 30 } else { 2000 })
    }
}

pub trait Backend: Send + Sync + 'static {
    fn name(&self) -> &str;

    /// The device's own memory, or `None` if it works in the host's.
    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        None
    }

    /// Takes a command that is ready. It must not wait, compile or run user code.
    fn enqueue(&self, task: Task);

    /// Lends the back end a thread that waits for `node`, and that will sleep if this returns early.
    fn assist(&self, node: &Arc<Node>, patience: Patience);

    /// Is told of each kernel as it is submitted.
    fn submitted(&self, _program: &'static Program) {}

    /// Readies a kernel for its first launch. It may block.
    fn prepare(&self, _program: &'static Program) -> Result<(), Error> {
        Ok(())
    }
}

pub trait Accelerator: Send + Sync + 'static {
    /// Tells this memory from that of other accelerators.
    fn id(&self) -> usize;

    /// Whether it takes the downloads of a buffer of this size through `queue_download`.
    fn queues_downloads(&self, _buffer_bytes: usize) -> bool {
        false
    }

    /// Takes an `Action::Download`, to launch it behind the writer as it would a kernel.
    fn queue_download(&self, _task: Task) {}

    /// Runs a job on a thread that may call `upload` and `download`.
    fn spawn_transfer(&self, job: Box<dyn FnOnce() + Send>);

    /// Copies bytes of a buffer from the host, and returns once they have arrived.
    ///
    /// # Safety
    /// `host` must point to the first of those bytes, and nothing may write them, or use them on the device, meanwhile.
    unsafe fn upload(&self, storage: &Storage, bytes: Range<usize>, host: *const u8) -> Result<(), Error>;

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
    #[doc(hidden)]
    fn backend(&self) -> Arc<dyn Backend>;
}

impl<T: AsBackend> AsBackend for &T {
    fn backend(&self) -> Arc<dyn Backend> {
        T::backend(self)
    }
}

/// The queue of a node.
pub trait Owner: Send + Sync + 'static {
    fn backend(&self) -> &dyn Backend;

    /// Called just before anyone can see that the node has finished.
    fn finishing(&self, node: &Node, error: Option<&Error>);

    /// Called once it has.
    fn finished(&self, key: usize);

    /// The node is the first on any queue with this failure, and no event of it is left to await.
    fn abandoned(&self, error: Error);
}
