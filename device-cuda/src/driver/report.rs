//! Reading what a launch has told the host: its failure, and its prints.

use windrow_dag::error::{Error, ErrorKind, error, failure};
use windrow_dag::job::Job;
use windrow_dag::panic::catch;
use windrow_kernel::extents::{shifted, unflatten};
use windrow_kernel::ir::Check;
use windrow_kernel::lang::blame::site_of;
use windrow_kernel::lang::fault::fault_of;
use windrow_kernel::lang::launch::{MAX_PRINTS, note_too_many_prints, print_within_limit};
use windrow_reduction::host::share::Overflow;
use windrow_reduction::placement::WhenFull;

use super::pinned::{Lease, PinnedPool};
use crate::plan::record::Report;

/// The error of a work-item that failed, or `None` if the report names no check.
///
/// # Safety
/// A launch of this job must have written the report.
pub unsafe fn fault_in(report: &Report, job: &dyn Job) -> Option<Error> {
    if report.check == Report::OVERFLOWED {
        let mut overflow =
            Overflow { selected: report.index as usize, room: report.len as usize, when_full: WhenFull::Fails };
        // Only a kernel's one selection has another way.
        job.placements(&mut |placement, _| overflow.when_full = placement.when_full);
        return Some(error(ErrorKind::InvalidArgument, overflow));
    }
    let program = job.program();
    let position = report.check as usize;
    let (check, origin, format) = match program.checks.get(position) {
        Some(site) => (site.kind, &site.origin, site.format),
        None => (Check::Index, program.own_checks.get(position - program.checks.len())?, None),
    };
    // SAFETY: a check that has a format leaves its values.
    let text = format.map(|format| catch(|| unsafe { program.formats[format].apply(&report.shown.0) }));
    let text = match text.transpose() {
        Ok(text) => text,
        Err(panicked) => return Some(panicked),
    };
    let space = job.space();
    let id =
        (report.item != Report::NO_ITEM).then(|| shifted(unflatten(report.item as usize, space.shape), space.offset));
    let fault = fault_of(check, report.index as usize, report.len as usize);
    Some(job.explain(failure(fault, site_of(origin, id, program.rank, text))))
}

/// Room for the prints of one launch, and for one more, which says that there were too many.
pub struct Printout(Lease);

type Reports = [Report; MAX_PRINTS + 1];

impl Printout {
    pub fn new(pinned: &'static PinnedPool) -> Result<Self, Error> {
        let lease = pinned.lease(size_of::<Reports>())?;
        // SAFETY: the lease is large and aligned enough, and the device does not have it yet.
        unsafe { lease.start().write_bytes(0, size_of::<Reports>()) };
        Ok(Self(lease))
    }

    pub fn address(&self) -> u64 {
        self.0.start() as u64
    }

    /// Prints what the launch has left, item by item.
    ///
    /// # Safety
    /// It must be that of a launch of this job, which the device has finished.
    pub unsafe fn print(&self, job: &dyn Job) {
        // SAFETY: it was initialised, and the device no longer writes it.
        let [reports @ .., overflow] = unsafe { &*self.0.start().cast::<Reports>() };
        let mut reports = Vec::from_iter(reports.iter().take_while(|report| report.sequence != 0));
        reports.sort_by_key(|report| report.item);
        for report in reports {
            let (stream, format) = &job.program().prints[report.check as usize];
            // SAFETY: that print has left its values.
            print_within_limit(*stream, || unsafe { format.apply(&report.shown.0) });
        }
        if overflow.sequence != 0 {
            note_too_many_prints();
        }
    }
}
