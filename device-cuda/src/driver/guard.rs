//! How a kernel's failure reaches the host, and the launches that are already queued behind it.
//!
//! A launch that can fail gets a guard. Each launch checks, on entry, the unresolved guards of what it depends on. One
//! with a guard of its own sets that when it is skipped, and so stands for them from then on; any other passes them on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;
use windrow_handler::__private::failure;
use windrow_handler::Error;
use windrow_kernel::ir::Program;

use super::Gpu;
use super::api::CUdeviceptr;
use super::memory::{Lease, allocate_for_good};
use super::parameters::{self, Report};

pub type Guards = SmallVec<[Arc<Guard>; 1]>;

#[derive(Default)]
pub struct Flags {
    free: Mutex<Vec<CUdeviceptr>>,
    last_sequence: AtomicU64,
}

pub struct Guard {
    flags: &'static Flags,
    pub on_device: parameters::Guard,
    pub report: Lease,
    has_failed: OnceLock<bool>,
}

impl Flags {
    pub fn grow(&self, gpu: &Gpu) -> Result<(), Error> {
        const BYTES: usize = 8 * 1024;
        let first = allocate_for_good(gpu.context, BYTES)?;
        self.free.lock().extend((first..first + BYTES as u64).step_by(8));
        Ok(())
    }
}

impl Guard {
    pub fn new(gpu: &'static Gpu) -> Result<Arc<Self>, Error> {
        let (flags, report) = (&gpu.flags, gpu.pinned.lease(size_of::<Report>())?);
        let flag = loop {
            let popped = flags.free.lock().pop();
            match popped {
                Some(flag) => break flag,
                None => flags.grow(gpu)?,
            }
        };
        // SAFETY: the lease is large and aligned enough, and the device does not have it yet.
        unsafe { report.start().cast::<Report>().write(Report::default()) };
        let on_device = parameters::Guard { flag, sequence: flags.last_sequence.fetch_add(1, Ordering::Relaxed) + 1 };
        Ok(Arc::new(Self { flags, on_device, report, has_failed: OnceLock::new() }))
    }

    /// `None` until the launch has finished.
    pub fn has_failed(&self) -> Option<bool> {
        self.has_failed.get().copied()
    }

    fn read(&self) -> Report {
        // SAFETY: it was initialised, and it is read only once the device has finished with it.
        unsafe { self.report.start().cast::<Report>().read_volatile() }
    }

    /// Whether the finished launch failed or was skipped, even if it has not been retired yet.
    pub fn was_raised(&self) -> bool {
        self.read().sequence == self.on_device.sequence
    }

    /// Reads the finished launch's report. `Ok(false)` means that it was skipped.
    pub fn resolve(&self, program: &Program) -> Result<bool, Error> {
        let (Report { check, index, len, .. }, has_failed) =
            (self.read(), *self.has_failed.get_or_init(|| self.was_raised()));
        match program.checks.get(check as usize) {
            Some(check) if has_failed => Err(failure(check.fault(index as usize, len as usize))),
            _ => Ok(!has_failed),
        }
    }

    /// For a launch whose report will never be read.
    pub fn give_up(&self) {
        self.has_failed.get_or_init(|| true);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.flags.free.lock().push(self.on_device.flag);
    }
}
