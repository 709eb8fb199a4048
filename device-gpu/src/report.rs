//! Reading what a launch has told the host: its failure, its prints and its results.

use windrow_dag::error::{Error, ErrorKind, error, failure};
use windrow_dag::job::Job;
use windrow_dag::panic::catch;
use windrow_kernel::extents::{shifted, unflatten};
use windrow_kernel::ir::Check;
use windrow_kernel::lang::blame::site_of;
use windrow_kernel::lang::fault::fault_of;
use windrow_kernel::lang::launch::{MAX_PRINTS, Prints, in_kernel, note_too_many_prints, print_within_limit};
use windrow_reduction::host::share::{Overflow, Results};
use windrow_reduction::placement::WhenFull;

use crate::plan::record::Report;
use crate::plan::stage::ResultPlace;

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

/// Room for the prints of one launch, and for one more, which says that there were too many. It starts as zeros.
pub type Log = [Report; MAX_PRINTS + 1];

/// Prints what a launch has left, item by item.
///
/// # Safety
/// It must be the log of a launch of this job, which the device has finished.
pub unsafe fn print([reports @ .., overflow]: &Log, job: &dyn Job) {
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

/// A kernel's results, given where each of those by value lies.
///
/// # Safety
/// They must be the job's, which has run.
pub unsafe fn decode(
    job: &dyn Job,
    results: impl Iterator<Item = (ResultPlace, *const u8)> + Clone,
) -> Result<Results, Error> {
    let program = job.program();
    // SAFETY: the kernel ran to its end, and so wrote each result, in the layout of the host's own types.
    let decode = || unsafe {
        job.decode(&|k, visit| {
            let found = results.clone().find(|(place, _)| place.reduction == k);
            let (place, start) = found.expect("a result by value has its memory");
            place.visit(&program.reductions[k], start, visit);
        })
    };
    catch(|| in_kernel(&Prints::default(), decode))
}
