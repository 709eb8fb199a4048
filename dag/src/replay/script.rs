//! What all replays of a recording share, and what each has to itself.
//!
//! A script never changes, and keeps the memory of its buffers alive. It holds no address: a back end finds those for each
//! run, unless its own copies of buffers never move.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use windrow_kernel::lang::parameter::Settings;

use super::outline::{Outline, StepTimes};
use super::union::union_of;
use crate::error::{Error, ErrorKind, in_stage};
use crate::memory::access::Access;
use crate::stage::Stage;
use crate::sync::Mutex;

type Plan = Arc<dyn Any + Send + Sync>;

/// Stages that have been validated.
pub struct Script {
    /// What back ends have worked out, by a key of theirs. They go first, since they may point into the buffers.
    plans: Mutex<SmallVec<[(usize, Plan); 1]>>,
    /// Each head has its tail, and loops nest.
    pub stages: Box<[Stage]>,
    /// The accesses that they name.
    pub slots: Box<[Access]>,
    /// The slots that a replay has as its accesses.
    pub union: Vec<usize>,
    /// For each slot, which of those holds it, and at which byte.
    pub homes: Vec<(usize, usize)>,
    /// What the user knows of it.
    pub outline: Arc<Outline>,
    /// For each stage, the step that it is part of, if any.
    pub steps: Vec<Option<usize>>,
    pub(crate) needs_deep_stack: bool,
}

impl Script {
    /// Keeps stages.
    pub fn new(stages: Box<[Stage]>, slots: Box<[Access]>, outline: Outline, steps: Vec<Option<usize>>) -> Self {
        let (union, homes) = union_of(&slots);
        let needs_deep_stack = stages.iter().any(Stage::needs_deep_stack);
        let outline = Arc::new(outline);
        Self { plans: Mutex::new(SmallVec::new()), stages, slots, union, homes, outline, steps, needs_deep_stack }
    }

    /// A back end's place for its plan, which starts as the default.
    pub fn plan<T: Any + Default + Send + Sync>(&self, key: usize) -> Arc<T> {
        let mut plans = self.plans.lock();
        let mut known = plans.iter().filter(|(known, _)| *known == key);
        if let Some(plan) = known.find_map(|(_, plan)| plan.clone().downcast().ok()) {
            return plan;
        }
        let plan = Arc::<T>::default();
        plans.push((key, plan.clone()));
        plan
    }

    /// Names a stage in its failure, with the round of each loop around it, the outermost first.
    pub fn blame(&self, failure: Error, stage: usize, rounds: &[usize]) -> Error {
        match self.steps[stage] {
            Some(step) if failure.kind() != ErrorKind::Cancelled => {
                in_stage(&failure, step, self.outline.steps[step], rounds)
            }
            _ => failure,
        }
    }
}

/// One run of a script.
pub struct Replay {
    /// What it runs.
    pub script: Arc<Script>,
    /// The value of every parameter that the stages capture.
    pub settings: Settings,
    /// Where the back end leaves the times of its steps. It is set before the replay starts, if they are wanted.
    pub times: OnceLock<Arc<OnceLock<StepTimes>>>,
}
