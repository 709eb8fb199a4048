//! What the host works out once for a recording, and what it adds to the run of a replay.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use windrow_dag::replay::outline::StepTimes;
use windrow_dag::replay::script::Replay;
use windrow_dag::stage::Stage;
use windrow_dag::work::Work;

use crate::tiling::Tiling;

/// By stage, for one number of threads: the tiling of each kernel whose range is not counted.
type Tilings = OnceLock<Box<[Option<Tiling>]>>;

pub struct Replaying {
    tilings: Arc<Tilings>,
    /// When the last stage ended, and the times so far, if they are wanted.
    clock: Option<(Instant, StepTimes)>,
}

impl Replaying {
    pub fn new(replay: &Replay, threads: usize) -> Self {
        let script = &replay.script;
        let tiling_of = |stage: &Stage| {
            let job = stage.job().filter(|job| job.space().counter.is_none())?;
            Some(Tiling::of_kernel(job, job.space().count(), threads))
        };
        let tilings = script.plan::<Tilings>(threads);
        tilings.get_or_init(|| script.stages.iter().map(tiling_of).collect());
        let start_clock = |_| (Instant::now(), vec![Duration::ZERO; script.outline.steps.len()].into());
        Self { tilings, clock: replay.times.get().map(start_clock) }
    }

    #[inline]
    pub fn tiling(&self, stage: usize) -> Option<Tiling> {
        self.tilings.get()?[stage]
    }

    #[inline]
    pub fn end_stage(&mut self, work: &Work, stage: usize) {
        let Some(((last_end, times), replay)) = self.clock.as_mut().zip(work.replay()) else { return };
        let start = std::mem::replace(last_end, Instant::now());
        if let Some(step) = replay.script.steps[stage] {
            times[step] += *last_end - start;
        }
    }

    pub fn end(self, replay: &Replay) {
        if let Some((wanted, (_, times))) = replay.times.get().zip(self.clock) {
            wanted.get_or_init(|| times);
        }
    }
}
