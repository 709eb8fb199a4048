//! What a launched kernel leaves for the host.

use std::sync::Arc;

use smallvec::SmallVec;
use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_dag::panic::catch;
use windrow_device_gpu::report::decode;
use windrow_reduction::host::share::Results;

use super::guard::{Guard, Guards};
use super::pinned::Lease;
use super::printout::Printout;
use windrow_device_gpu::plan::stage::ResultPlace;

/// It must be kept until the device has finished the kernel, even if not all of that could be launched.
pub struct Receipt {
    /// The position of its stage.
    pub stage: usize,
    pub guard: Option<Arc<Guard>>,
    /// The guards that it checks on entry, which must keep their flags until it has.
    pub checked: Guards,
    pub printout: Option<Printout>,
    /// Each result by value, with its memory.
    pub results: SmallVec<[(ResultPlace, Lease); 1]>,
}

impl Receipt {
    pub fn new(stage: usize, checked: Guards) -> Self {
        Self { stage, guard: None, checked, printout: None, results: SmallVec::new() }
    }

    /// Prints what the stage has printed, and says whether it ran, or was skipped. A routine has no job.
    ///
    /// # Safety
    /// This must be the receipt of `job`, all of which was launched, and which the device has finished.
    pub unsafe fn has_run(&self, job: Option<&dyn Job>) -> Result<bool, Error> {
        // SAFETY: the stage has finished, and those whose guards it checked came before it.
        unsafe {
            let own = self.guard.as_ref().map_or(Ok(true), |guard| guard.resolve(job));
            let printed =
                self.printout.as_ref().zip(job).map_or(Ok(()), |(printout, job)| catch(|| printout.print(job)));
            Ok(own.and_then(|own| printed.map(|()| own))? && !self.checked.iter().any(|guard| guard.was_raised()))
        }
    }

    /// The kernel's results.
    ///
    /// # Safety
    /// This must be the receipt of `job`, which has run.
    pub unsafe fn redeem(&self, job: &dyn Job) -> Result<Results, Error> {
        let results = self.results.iter().map(|(place, lease)| (*place, lease.start().cast_const()));
        // SAFETY: the caller's promise is the same.
        unsafe { decode(job, results) }
    }

    /// For a kernel whose report will never be read.
    pub fn give_up(&self) {
        self.guard.iter().for_each(|guard| guard.give_up());
    }
}
