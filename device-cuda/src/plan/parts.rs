//! How a command's stages go to the device: one by one, or some together.

use smallvec::SmallVec;
use windrow_algorithms::routine::Routine;
use windrow_dag::job::Job;
use windrow_dag::work::{Stage, Work};
use windrow_kernel::ir::Form;

use super::form::form_of;
use super::fusion::{Fusion, fusions_of};
use super::record::Grid;

/// One stage, or several that are fused.
pub enum Part {
    /// Clears the access at this position.
    Zero(usize),
    /// The kernel at this position among the stages.
    Kernel(usize, Form),
    Fused(Box<(Fusion, Grid)>),
    /// The sort or the product at this position among the stages.
    Routine(usize),
}

/// A command's parts, in order.
pub fn parts_of(work: &Work) -> SmallVec<[Part; 1]> {
    let with_grid = |fusion: Fusion| fusion.grid(work).map(|grid| (fusion, grid));
    let mut fused = fusions_of(work).into_iter().filter_map(with_grid).peekable();
    let mut parts = SmallVec::new();
    let mut position = 0;
    while let Some(stage) = work.stages.get(position) {
        let launch = fused.next_if(|(fusion, _)| fusion.stages.start == position);
        let end = launch.as_ref().map_or(position + 1, |(fusion, _)| fusion.stages.end);
        parts.push(match (launch, stage) {
            (Some(launch), _) => Part::Fused(Box::new(launch)),
            (None, Stage::Zero(slot)) => Part::Zero(*slot),
            (None, Stage::Kernel(job)) => Part::Kernel(position, form_of(&**job)),
            (None, Stage::Routine(_)) => Part::Routine(position),
        });
        position = end;
    }
    parts
}

/// The job that a [`Part::Kernel`] names.
pub fn job_at(work: &Work, position: usize) -> &dyn Job {
    work.stages[position].job().expect("a part names a kernel")
}

/// The routine that a [`Part::Routine`] names.
pub fn routine_at(work: &Work, position: usize) -> &Routine {
    work.stages[position].routine().expect("a part names a routine")
}
