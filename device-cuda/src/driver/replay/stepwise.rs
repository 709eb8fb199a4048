//! A replay without a graph. The thread that launches it also takes it through its loops, and so waits for the device.

use std::time::{Duration, Instant};

use smallvec::SmallVec;
use windrow_dag::error::Error;
use windrow_dag::graph::node::Node;
use windrow_dag::replay::course::Course;
use windrow_dag::replay::script::{Replay, Script};
use windrow_dag::work::RunResults;

use crate::driver::api::{CUdeviceptr, cuMemcpyDtoHAsync_v2, drain};
use crate::driver::launcher::Launcher;
use crate::driver::on_stream::OnStream;
use crate::driver::pinned::Lease;
use windrow_device_gpu::plan::parts::{Part, part_at};

/// The most stages between two waits.
const BATCH_LEN: usize = 64;

/// Why a replay ends early.
enum Halt {
    Failed(Error),
    /// A predecessor has failed.
    Skipped,
}

impl From<Error> for Halt {
    fn from(failure: Error) -> Self {
        Self::Failed(failure)
    }
}

struct Stepper<'a, 'b> {
    script: &'a Script,
    node: &'a Node,
    venue: &'a mut OnStream<'b>,
    /// For each of the venue's receipts, the rounds in which its stage runs.
    rounds: Vec<SmallVec<[usize; 2]>>,
    results: RunResults,
    /// Where flags arrive.
    flag: Lease,
}

impl Stepper<'_, '_> {
    /// Waits for the stages so far, and takes what they have left.
    fn settle(&mut self) -> Result<(), Halt> {
        drain(self.venue.stream.raw())?;
        for (receipt, rounds) in self.venue.receipts.iter().zip(self.rounds.drain(..)) {
            let job = self.script.stages[receipt.stage].job();
            let blame = |failure| self.script.blame(failure, receipt.stage, &rounds);
            // SAFETY: all of the stage was launched, and has finished.
            if !unsafe { receipt.has_run(job) }.map_err(blame)? {
                return Err(Halt::Skipped);
            }
            if let Some(job) = job {
                // SAFETY: the receipt is this job's, which has run.
                self.results.put(receipt.stage, unsafe { receipt.redeem(job) }.map_err(blame)?);
            }
        }
        self.venue.receipts.clear();
        // SAFETY: the launches of these guards came before, on this stream or on one that it has waited for.
        if self.venue.guards.iter().any(|guard| unsafe { guard.was_raised() }) {
            return Err(Halt::Skipped);
        }
        self.venue.guards.clear();
        Ok(())
    }

    fn heed_stop(&self) -> Result<(), Error> {
        if self.node.is_asked_to_stop() { Err(self.node.stopped()) } else { Ok(()) }
    }

    /// # Safety
    /// The address must be that of a `bool`, which work on the stream may read.
    unsafe fn read_flag(&mut self, address: CUdeviceptr) -> Result<bool, Halt> {
        // SAFETY: the caller's promise. Settling waits for the copy before anything else.
        unsafe {
            cuMemcpyDtoHAsync_v2(self.flag.start(), address, 1, self.venue.stream.raw().0).check("reading a flag")?;
            self.settle()?;
            Ok(self.flag.start().read() != 0)
        }
    }

    /// # Safety
    /// As for [`run`].
    unsafe fn go(&mut self, launcher: Launcher<'_>, parts: &[Part], times: &mut [Duration]) -> Result<(), Halt> {
        let script = self.script;
        let mut course = Course::default();
        let mut rounds = RunResults::default();
        let mut unsettled = 0;
        // The first step's time must not include that of earlier work.
        if !times.is_empty() {
            self.settle()?;
        }
        while let Some(stage) = script.stages.get(course.stage) {
            self.heed_stop()?;
            let started = Instant::now();
            let part = stage.head().is_none().then(|| part_at(parts, course.stage));
            if let Some(part) = part {
                // SAFETY: the caller's promise is the same.
                unsafe { launcher.enqueue(part, self.venue)? };
                self.rounds.resize(self.venue.receipts.len(), course.rounds.clone());
            }
            unsettled += 1;
            let time = script.steps[course.stage].and_then(|step| times.get_mut(step));
            if time.is_some() || unsettled == BATCH_LEN {
                unsettled = 0;
                self.settle()?;
            }
            time.into_iter().for_each(|time| *time += started.elapsed());
            course.stage = part.map_or(course.stage, |part| part.stages().end - 1);
            // SAFETY: a flag is one `bool`.
            course.advance(&script.stages, &mut rounds, |slot| unsafe { self.read_flag(launcher.addresses[slot]) })?;
        }
        (0..script.outline.loops.len()).for_each(|number| self.results.add_rounds(number, rounds.rounds(number)));
        self.settle()
    }
}

/// Runs a replay to its end. It gives `None` if that was skipped, and then leaves the venue with a guard that is raised.
///
/// # Safety
/// As for [`Launcher::enqueue`], for each part. The replay must be the launcher's work.
pub unsafe fn run(
    replay: &Replay,
    node: &Node,
    launcher: Launcher<'_>,
    parts: &[Part],
    venue: &mut OnStream<'_>,
) -> Result<Option<RunResults>, Error> {
    let script = &*replay.script;
    let steps = replay.times.get().map_or(0, |_| script.outline.steps.len());
    let mut times = Box::<[_]>::from(vec![Duration::ZERO; steps]);
    let flag = launcher.gpu.pinned.lease(1)?;
    let mut stepper = Stepper { script, node, venue, rounds: Vec::new(), results: RunResults::default(), flag };
    // SAFETY: the caller's promise is the same.
    let outcome = unsafe { stepper.go(launcher, parts, &mut times) };
    if let Some(wanted) = replay.times.get() {
        wanted.get_or_init(|| times);
    }
    match outcome {
        Ok(()) => Ok(Some(stepper.results)),
        Err(Halt::Skipped) => Ok(None),
        Err(Halt::Failed(failure)) => Err(failure),
    }
}
