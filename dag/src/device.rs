//! What tells devices and queues apart.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// Names one device, of any kind, for the life of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(NonZeroU64);

impl DeviceId {
    /// An id that no other device has, or has had.
    pub fn unique() -> Self {
        static GIVEN: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(GIVEN.fetch_add(1, Ordering::Relaxed)))
    }
}

/// Names one queue, for the life of the process. The default stands for all commands of no queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId(pub usize);

impl QueueId {
    /// An id that is not the default, and that no other queue has had.
    pub fn unique() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Which back end runs a device's commands. Later releases may add kinds.
///
/// ```
/// use windrow::{Device, DeviceKind};
///
/// let batch = match Device::best()?.kind() {
///     DeviceKind::Cuda => 1 << 24,
///     _ => 1 << 16,
/// };
/// # assert!(batch > 0);
/// assert_eq!(Device::host()?.kind(), DeviceKind::Host);
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A pool of the host's threads.
    Host,
    /// An NVIDIA GPU, through CUDA.
    Cuda,
    /// A GPU or a processor of any vendor, through OpenCL.
    OpenCl,
}
