//! What is compiled as one module.

use std::hash::{Hash, Hasher};

use windrow_dag::job::Job;
use windrow_dag::work::Work;
use windrow_kernel::ir::{Form, Program};

use super::steering::SteeringCode;
use windrow_device_gpu::Dialect;
use windrow_device_gpu::plan::form::{form_of, forms_of};
use windrow_device_gpu::plan::fusion::{Programs, fusions_of};
use windrow_device_gpu::plan::parts::{Part, job_at, parts_of, routine_at};
use windrow_device_gpu::plan::routine::RoutineCode;

/// With more items than this, a stage gains nothing from an early start.
const EARLY_ITEMS: usize = 1 << 20;

/// When a launch can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    /// Once the one before it has ended.
    InOrder,
    /// In a graph also sooner, since it waits its turn.
    Early,
}

impl Start {
    /// That of one of this work's kernels.
    pub(crate) fn of(job: &dyn Job, work: &Work) -> Self {
        if work.replay().is_some() && job.space().count() <= EARLY_ITEMS { Self::Early } else { Self::InOrder }
    }
}

/// The name of a module's source.
#[derive(Clone, Debug)]
pub enum Code {
    /// One form of one kernel.
    Kernel(&'static Program, Form, Start),
    /// Stages that share a launch.
    Fused(Programs),
    /// A sort or a product.
    Routine(RoutineCode),
    /// What a recording's graph needs beside its stages.
    Steering(SteeringCode),
}

impl Code {
    /// What runs a job by itself.
    pub fn of_job(job: &dyn Job) -> Self {
        Self::Kernel(job.program(), form_of(job), Start::InOrder)
    }

    pub(crate) fn of_part(part: &Part, work: &Work) -> Option<Self> {
        match part {
            Part::Zero(..) => None,
            Part::Kernel(position, form) => {
                let job = job_at(work, *position);
                Some(Self::Kernel(job.program(), *form, Start::of(job, work)))
            }
            Part::Fused(launch) => Some(Self::Fused(launch.0.programs.clone())),
            Part::Routine(position) => Some(Self::Routine(RoutineCode::of(routine_at(work, *position)))),
        }
    }

    /// What runs this work.
    pub fn launched_by(work: &Work) -> Vec<Self> {
        parts_of(work, Dialect::Cuda)
            .iter()
            .filter_map(|part| Self::of_part(part, work))
            .chain(Self::steering(work))
            .collect()
    }

    fn steering(work: &Work) -> impl Iterator<Item = Self> {
        let has_loops = work.replay().is_some_and(|replay| !replay.script.outline.loops.is_empty());
        let codes = [work.replay().map(|_| SteeringCode::Replay), has_loops.then_some(SteeringCode::Loops)];
        codes.into_iter().flatten().map(Self::Steering)
    }

    /// All that could run it, with any lengths.
    pub(crate) fn possible_for(work: &Work) -> Vec<Self> {
        let is_replayed = work.replay().is_some();
        let forms = |job: &dyn Job| {
            let program = job.program();
            let codes = move |form| {
                // The form for short ranges has no long one.
                let in_order = (form != Form::Short).then_some(Start::InOrder);
                in_order
                    .into_iter()
                    .chain(is_replayed.then_some(Start::Early))
                    .map(move |start| Self::Kernel(program, form, start))
            };
            forms_of(program, job.space(), is_replayed).into_iter().flat_map(codes)
        };
        let fused = fusions_of(work).into_iter().map(|fusion| Self::Fused(fusion.programs));
        let routines = work.routines().flat_map(RoutineCode::possible_for).map(Self::Routine);
        work.kernels().flat_map(forms).chain(fused).chain(routines).chain(Self::steering(work)).collect()
    }

    /// Whether its entry points wait their turn, so that a graph may start them early.
    pub(crate) fn takes_turns(&self) -> bool {
        matches!(self, Self::Kernel(.., Start::Early) | Self::Steering(_))
    }

    fn programs(&self) -> &[&'static Program] {
        match self {
            Self::Kernel(program, ..) => std::slice::from_ref(program),
            Self::Fused(programs) => programs,
            Self::Routine(_) | Self::Steering(_) => &[],
        }
    }

    /// All that tells it from another with the same programs.
    fn variant(&self) -> (Option<(Form, Start)>, Option<RoutineCode>, Option<SteeringCode>) {
        match *self {
            Self::Kernel(_, form, start) => (Some((form, start)), None, None),
            Self::Fused(_) => (None, None, None),
            Self::Routine(code) => (None, Some(code), None),
            Self::Steering(code) => (None, None, Some(code)),
        }
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|code| code.programs().iter().map(|program| program.id()));
        self.variant() == other.variant() && own.eq(others)
    }
}

impl Eq for Code {}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.programs().iter().for_each(|program| program.id().hash(state));
        self.variant().hash(state);
    }
}
