//! Where a launch prints.

use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_device_gpu::report::{Log, print};

use super::pinned::{Lease, PinnedPool};

/// A [`Log`] in host memory that the device can write.
pub struct Printout(Lease);

impl Printout {
    pub fn new(pinned: &'static PinnedPool) -> Result<Self, Error> {
        let lease = pinned.lease(size_of::<Log>())?;
        // SAFETY: the lease is large and aligned enough, and the device does not have it yet.
        unsafe { lease.start().write_bytes(0, size_of::<Log>()) };
        Ok(Self(lease))
    }

    pub fn address(&self) -> u64 {
        self.0.start() as u64
    }

    /// # Safety
    /// It must be that of a launch of this job, which the device has finished.
    pub unsafe fn print(&self, job: &dyn Job) {
        // SAFETY: the caller's promise. It was initialised, and the device no longer writes it.
        unsafe { print(&*self.0.start().cast(), job) }
    }
}
