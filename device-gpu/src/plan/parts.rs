//! How a command's stages go to the device: one by one, or some together.

use std::ops::Range;

use smallvec::SmallVec;
use windrow_algorithms::routine::Routine;
use windrow_dag::job::Job;
use windrow_dag::stage::Stage;
use windrow_dag::work::Work;
use windrow_kernel::ir::{Cost, Form};

use super::form::{form_of, replayed_form_of};
use super::fusion::{Fusion, fusions_of};
use super::record::Grid;
use crate::dialect::Dialect;

/// One stage, or several that are fused.
pub enum Part {
    /// The stage at this position, which clears that slot.
    Zero(usize, usize),
    /// The kernel at this position among the stages.
    Kernel(usize, Form),
    Fused(Box<(Fusion, Grid)>),
    /// The sort or the product at this position among the stages.
    Routine(usize),
}

impl Part {
    /// The positions of its stages.
    pub fn stages(&self) -> Range<usize> {
        match *self {
            Self::Zero(position, _) | Self::Kernel(position, _) | Self::Routine(position) => position..position + 1,
            Self::Fused(ref launch) => launch.0.stages.clone(),
        }
    }
}

/// The part that starts with the stage at this position.
pub fn part_at(parts: &[Part], position: usize) -> &Part {
    &parts[parts.binary_search_by_key(&position, |part| part.stages().start).expect("a part starts there")]
}

/// A command's parts, in order. The ends of loops are in none.
pub fn parts_of(work: &Work, dialect: Dialect) -> SmallVec<[Part; 1]> {
    let with_grid = |fusion: Fusion| fusion.grid(work).map(|grid| (fusion, grid));
    // Only CUDA has the traversal of fused stages.
    let fusions = if dialect == Dialect::Cuda { fusions_of(work) } else { Vec::new() };
    let mut fused = fusions.into_iter().filter_map(with_grid).peekable();
    let choose_form = if work.replay().is_some() { replayed_form_of } else { form_of };
    let mut parts = SmallVec::new();
    let mut position = 0;
    while let Some(stage) = work.stages.get(position) {
        let launch = fused.next_if(|(fusion, _)| fusion.stages.start == position);
        let end = launch.as_ref().map_or(position + 1, |(fusion, _)| fusion.stages.end);
        parts.extend(match (launch, stage) {
            (Some(launch), _) => Some(Part::Fused(Box::new(launch))),
            (None, Stage::Zero(slot)) => Some(Part::Zero(position, *slot)),
            (None, Stage::Kernel(job)) => Some(Part::Kernel(position, choose_form(&**job))),
            (None, Stage::Routine(_)) => Some(Part::Routine(position)),
            (None, Stage::Head(_) | Stage::Tail(_)) => None,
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

/// About how long a stage takes once. It is infinite if there is no telling.
pub fn milliseconds_of(stage: &Stage) -> f32 {
    match stage {
        Stage::Kernel(job) => Cost::of(job.program()).gpu_milliseconds(job.space().count()),
        Stage::Routine(routine) => routine.gpu_milliseconds(),
        Stage::Zero(_) | Stage::Head(_) | Stage::Tail(_) => 0.0,
    }
}

/// Whether a request to stop is worth listening for within the stages.
pub fn may_run_long(work: &Work) -> bool {
    work.stages.iter().map(milliseconds_of).sum::<f32>() > 1.0
}

/// Whether it can go before other work without holding that up for long.
pub fn is_brief(work: &Work) -> bool {
    work.stages.iter().all(|stage| match stage {
        Stage::Kernel(job) => Cost::of(job.program()).is_brief(job.space().count()),
        Stage::Routine(routine) => routine.gpu_milliseconds() <= 1.0 / 16.0,
        Stage::Zero(slot) => work.slots()[*slot].bytes().len() <= 64 << 20,
        Stage::Head(_) | Stage::Tail(_) => false,
    })
}
