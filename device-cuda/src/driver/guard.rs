//! How a kernel's failure reaches the host, and the launches that are already queued behind it.
//!
//! A launch that can fail gets a guard. Each launch checks, on entry, the unresolved guards of what it depends on. One
//! with a guard of its own sets that when it is skipped, and so stands for them from then on; any other passes them on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::job::Job;

use super::api::CUdeviceptr;
use super::context::Context;
use super::memory::allocate_for_good;
use super::pinned::{Lease, PinnedPool};
use windrow_device_gpu::plan::record::{self, Report};
use windrow_device_gpu::report::fault_in;

pub type Guards = SmallVec<[Arc<Guard>; 1]>;

type Callback = Box<dyn FnOnce() + Send>;

/// Where guards come from.
pub struct Flags {
    context: &'static Context,
    pinned: &'static PinnedPool,
    free: Mutex<Vec<CUdeviceptr>>,
    last_sequence: AtomicU64,
}

pub(crate) struct Guard {
    flags: &'static Flags,
    pub on_device: record::Guard,
    report: Lease,
    has_failed: OnceLock<bool>,
    /// To be called once that is known.
    waiting: Mutex<Vec<Callback>>,
}

impl Flags {
    /// The first allocation of each kind is slow, and must not fall to an executor's thread, so this makes them.
    pub fn new(context: &'static Context, pinned: &'static PinnedPool) -> Result<Self, Error> {
        let flags = Self { context, pinned, free: Mutex::default(), last_sequence: AtomicU64::new(0) };
        flags.grow()?;
        pinned.lease(size_of::<Report>())?;
        Ok(flags)
    }

    fn grow(&self) -> Result<(), Error> {
        const BYTES: usize = 8 * 1024;
        let first = allocate_for_good(self.context, BYTES)?;
        self.free.lock().extend((first..first + BYTES as u64).step_by(8));
        Ok(())
    }

    /// Whether so many guards can be had without allocating.
    pub fn has_ready(&self, count: usize) -> bool {
        self.free.lock().len() >= count && self.pinned.has_ready(size_of::<Report>(), count)
    }

    pub fn guard(&'static self) -> Result<Arc<Guard>, Error> {
        let report = self.pinned.lease(size_of::<Report>())?;
        let flag = loop {
            let popped = self.free.lock().pop();
            match popped {
                Some(flag) => break flag,
                None => self.grow()?,
            }
        };
        // SAFETY: the lease is large and aligned enough, and the device does not have it yet.
        unsafe { report.start().cast::<Report>().write(Report::default()) };
        let on_device = record::Guard { flag, sequence: self.last_sequence.fetch_add(1, Ordering::Relaxed) + 1 };
        Ok(Arc::new(Guard { flags: self, on_device, report, has_failed: OnceLock::new(), waiting: Mutex::default() }))
    }
}

impl Guard {
    /// Where the launch writes its report.
    pub fn report_address(&self) -> u64 {
        self.report.start() as u64
    }

    /// `None` until the launch has been retired.
    pub fn has_failed(&self) -> Option<bool> {
        self.has_failed.get().copied()
    }

    /// Calls back once the launch has been retired.
    pub fn when_resolved(&self, callback: Callback) {
        let mut waiting = self.waiting.lock();
        if self.has_failed().is_none() {
            return waiting.push(callback);
        }
        drop(waiting);
        callback();
    }

    fn settle(&self, has_failed: bool) {
        if self.has_failed.set(has_failed).is_ok() {
            let waiting = std::mem::take(&mut *self.waiting.lock());
            waiting.into_iter().for_each(|callback| callback());
        }
    }

    /// The report, if the launch failed or was skipped.
    ///
    /// # Safety
    /// The device must have finished the launch.
    unsafe fn raised(&self) -> Option<Report> {
        // SAFETY: it was initialised, and the device no longer writes it.
        let report = unsafe { self.report.start().cast::<Report>().read_volatile() };
        (report.sequence == self.on_device.sequence).then_some(report)
    }

    /// Whether the launch failed or was skipped, even if it has not been retired yet.
    ///
    /// # Safety
    /// The device must have finished the launch.
    pub unsafe fn was_raised(&self) -> bool {
        // SAFETY: the caller's promise is the same.
        unsafe { self.raised() }.is_some()
    }

    /// Reads the launch's report. `Ok(false)` means that it was skipped.
    ///
    /// # Safety
    /// The launch must be this job's, or a routine's, and the device must have finished it.
    pub unsafe fn resolve(&self, job: Option<&dyn Job>) -> Result<bool, Error> {
        // SAFETY: the caller's promise is the same.
        let raised = unsafe { self.raised() };
        self.settle(raised.is_some());
        match raised {
            None => Ok(true),
            Some(Report { check: Report::STOPPED, .. }) => Err(error(ErrorKind::Cancelled, "stopped")),
            // SAFETY: the launch has written it.
            Some(report) => job.and_then(|job| unsafe { fault_in(&report, job) }).map_or(Ok(false), Err),
        }
    }

    /// For a launch whose report will never be read.
    pub fn give_up(&self) {
        self.settle(true);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.flags.free.lock().push(self.on_device.flag);
    }
}
