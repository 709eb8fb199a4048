//! Runs a command on a lane. The thread that does so takes it through its loops, and waits for the device.
//!
//! Stages are queued one after another, and each leaves a *receipt*. Now and then the run *settles*: it waits, and reads the
//! mailbox. A stage that fails puts its ticket there, and every later kernel then returns at once.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::Node;
use windrow_dag::memory::access::Mode;
use windrow_dag::panic::catch;
use windrow_dag::replay::course::Course;
use windrow_dag::work::{RunResults, Work};
use windrow_device_gpu::plan::arguments::bytes_of;
use windrow_device_gpu::plan::parts::milliseconds_of;
use windrow_device_gpu::report::{decode, fault_in, print};

use super::api::{Argument, Buffer};
use super::gpu::Gpu;
use super::lane::Lane;
use super::memory::{Memory, claim_all};
use super::pace::Pace;
use crate::address::{Home, offset_of};
use crate::code::Code;
use crate::record::{Launch, Mailbox};
use crate::steps::{Call, REGION_ALIGNMENT, Step, address_of, steps_of};

/// The most stages between two waits.
const BATCH_LEN: usize = 64;

/// What a command has given, with its start and its end.
pub type Ran = (Result<RunResults, Error>, (Instant, Instant));

#[derive(Clone, Copy)]
#[repr(align(512))]
struct Page(#[expect(dead_code, reason = "it is read as bytes")] [MaybeUninit<u8>; REGION_ALIGNMENT]);

/// Host memory that a read from the device fills. It stays where it is when it is moved.
struct Inbox(Vec<Page>);

impl Inbox {
    fn new(bytes: usize) -> Self {
        Self(vec![Page([MaybeUninit::new(0); REGION_ALIGNMENT]); bytes.div_ceil(REGION_ALIGNMENT)])
    }

    fn start(&self) -> *const u8 {
        self.0.as_ptr().cast()
    }
}

/// What a stage leaves for the host. Its ticket is one more than its position among those that are not settled.
struct Receipt {
    stage: usize,
    /// Those of the loops around it.
    rounds: SmallVec<[usize; 2]>,
    /// Each of its step's results, and then its log, as positions among the inboxes.
    inboxes: Range<usize>,
}

struct Run<'a> {
    gpu: &'a Gpu,
    lane: &'a Lane,
    work: &'a Work,
    node: &'a Node,
    steps: &'a [Step],
    /// Of each of the work's accesses.
    memories: &'a [Arc<Memory>],
    receipts: Vec<Receipt>,
    /// They must be kept until the queue has finished.
    inboxes: Vec<Inbox>,
    results: RunResults,
}

/// The outer error is that of a command that never got as far as the device, or whose driver has failed.
///
/// # Safety
/// The work must be that of this node, which has begun.
pub unsafe fn run(gpu: &Gpu, work: &Work, node: &Node) -> Result<Ran, Error> {
    let planned = match work.replay() {
        Some(replay) => replay.script.plan::<OnceLock<Vec<Step>>>(gpu.ordinal),
        None => Arc::default(),
    };
    let steps = planned.get_or_init(|| steps_of(work, gpu.device.limits));
    for call in steps.iter().flat_map(|step| &step.calls) {
        gpu.modules.load(&call.code)?;
    }
    let scratch_bytes = steps.iter().map(|step| step.scratch_bytes).max().unwrap_or(0);
    gpu.with_lane(scratch_bytes, |lane| {
        let memories = work.accesses.iter().map(|access| gpu.memory(lane, &access.storage, access.replaces_all));
        let memories = memories.collect::<Result<SmallVec<[_; 8]>, _>>()?;
        let uses = memories.iter().zip(work.accesses.iter().map(|access| access.mode != Mode::Read));
        let Some(_claims) = claim_all(uses, || node.is_asked_to_stop()) else {
            return Ok((Err(node.stopped()), (Instant::now(), Instant::now())));
        };
        let (receipts, inboxes, results) = Default::default();
        let mut run = Run { gpu, lane, work, node, steps, memories: &memories, receipts, inboxes, results };
        let started = Instant::now();
        let outcome = run.go();
        if outcome.is_err() {
            lane.clear_mailbox()?;
        }
        Ok((outcome.map(|()| std::mem::take(&mut run.results)), (started, Instant::now())))
    })
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        // A driver that cannot wait may yet write to them.
        if !self.inboxes.is_empty() && self.lane.queue.finish().is_err() {
            std::mem::forget(std::mem::take(&mut self.inboxes));
        }
    }
}

impl Run<'_> {
    /// If it succeeds, the queue has finished.
    fn go(&mut self) -> Result<(), Error> {
        let work = self.work;
        let timed = work.replay().and_then(|replay| Some((&replay.script, replay.times.get()?)));
        let mut times =
            Box::<[_]>::from(vec![Duration::ZERO; timed.map_or(0, |(script, _)| script.outline.steps.len())]);
        let outcome = self.follow_course(|stage| timed.and_then(|(script, _)| script.steps[stage]), &mut times);
        if let Some((_, wanted)) = timed {
            wanted.get_or_init(|| times);
        }
        outcome
    }

    /// `time_of` says where a stage's time is added, if that is wanted.
    fn follow_course(&mut self, time_of: impl Fn(usize) -> Option<usize>, times: &mut [Duration]) -> Result<(), Error> {
        let work = self.work;
        let mut course = Course::default();
        let mut rounds = RunResults::default();
        while course.stage < work.stages.len() {
            if self.node.is_asked_to_stop() {
                return Err(self.stop());
            }
            let started = Instant::now();
            self.enqueue(&course)?;
            let time = time_of(course.stage);
            if time.is_some() || self.receipts.len() == BATCH_LEN {
                self.settle()?;
            }
            time.into_iter().for_each(|step| times[step] += started.elapsed());
            course.advance(&work.stages, &mut rounds, |slot| self.read_flag(slot))?;
        }
        let loops = work.replay().map_or(0, |replay| replay.script.outline.loops.len());
        (0..loops).for_each(|number| self.results.add_rounds(number, rounds.rounds(number)));
        self.settle()
    }

    /// The stages that have run still print, and a failure among them comes first.
    fn stop(&mut self) -> Error {
        self.settle().err().unwrap_or_else(|| self.node.stopped())
    }

    fn buffer(&self, address: u64) -> Option<&Buffer> {
        match Home::of(address)? {
            Home::Scratch => self.lane.scratch.as_ref(),
            Home::Access(position) => Some(&self.memories[position].buffer),
        }
    }

    /// Queues a read into a new inbox.
    fn fetch(&mut self, address: u64, bytes: usize) -> Result<(), Error> {
        self.inboxes.push(Inbox::new(bytes));
        let inbox = self.inboxes.last_mut().expect("it was pushed").0.as_mut_ptr().cast();
        let buffer = self.buffer(address).expect("what is read has an address");
        // SAFETY: the inbox is kept until the queue has finished, and the buffer is the lane's or is claimed.
        unsafe { self.lane.queue.read_later(buffer, offset_of(address), inbox, bytes) }
    }

    fn read_flag(&mut self, slot: usize) -> Result<bool, Error> {
        let position = self.inboxes.len();
        self.fetch(address_of(self.work, slot), 1)?;
        let failure = self.wait()?;
        // SAFETY: the byte has arrived.
        let is_set = unsafe { self.inboxes[position].start().read() } != 0;
        self.redeem(failure).map(|()| is_set)
    }

    fn enqueue(&mut self, course: &Course) -> Result<(), Error> {
        let step = &self.steps[course.stage];
        for &(address, bytes) in step.cleared.iter().filter(|(_, bytes)| *bytes > 0) {
            let buffer = self.buffer(address).expect("what is cleared has an address");
            // SAFETY: it is the lane's, or is claimed for writing.
            unsafe { self.lane.queue.clear(buffer, offset_of(address), bytes)? };
        }
        self.receipts.push(Receipt { stage: course.stage, rounds: course.rounds.clone(), inboxes: 0..0 });
        for call in &step.calls {
            if !self.launch_in_slices(call, course.stage)? {
                break;
            }
        }
        let first = self.inboxes.len();
        for range in step.results.iter().map(|(_, range)| range).chain(&step.log) {
            self.fetch(Home::Scratch.at(range.start), range.len())?;
        }
        self.receipts.last_mut().expect("it was pushed").inboxes = first..self.inboxes.len();
        Ok(())
    }

    /// Says whether all of it was launched. If not, a stage has failed.
    fn launch_in_slices(&mut self, call: &Call, stage: usize) -> Result<bool, Error> {
        let units = call.launch.grid.units;
        let takes_many_units = matches!(call.code, Code::Kernel(code) if code.takes_many_units());
        let longest = if takes_many_units { units } else { call.most_blocks };
        // A reduction's own passes take about as long as its memory is large.
        let is_bounded = matches!(call.code, Code::Kernel(code) if code.entry.reduction.is_some());
        let mut pace = Pace::of(&self.gpu.device, milliseconds_of(&self.work.stages[stage])).filter(|_| !is_bounded);
        let mut first = 0;
        while first < units {
            let started = Instant::now();
            let len = pace.as_ref().map_or(longest, |pace| pace.units().min(longest));
            let end = units.min(first.saturating_add(len));
            self.launch(call, stage, first..end)?;
            first = end;
            if let Some(pace) = pace.as_mut().filter(|_| first < units) {
                if self.wait()?.is_some() {
                    return Ok(false);
                }
                if self.node.is_asked_to_stop() {
                    // Half a stage leaves nothing to take.
                    self.receipts.pop();
                    return Err(self.stop());
                }
                pace.learn(started.elapsed());
            }
        }
        Ok(true)
    }

    fn launch(&self, call: &Call, stage: usize, units: Range<usize>) -> Result<(), Error> {
        let ticket = self.receipts.len();
        let is_guarded = self.can_fail(&self.receipts[..ticket - 1]).into();
        let launch = Launch { first_unit: units.start, end_unit: units.end, ticket, is_guarded, ..call.launch };
        let with_parameters = self.work.replay().zip(self.work.stages[stage].job()).and_then(|(replay, job)| {
            let Code::Kernel(code) = call.code else { return None };
            let mut arguments = code.entry.reduction.is_none().then(|| call.arguments.clone())?;
            arguments.put_parameters(job, code.layout(), &replay.settings);
            Some(arguments)
        });
        let arguments = with_parameters.as_ref().unwrap_or(&call.arguments).bytes();
        let stored = self.buffer(launch.stored_arguments);
        if let Some(scratch) = stored.filter(|_| units.start == 0) {
            // SAFETY: the step has set these bytes of the lane's scratch aside.
            unsafe {
                self.lane.queue.write(
                    scratch,
                    offset_of(launch.stored_arguments),
                    arguments.as_ptr().cast(),
                    arguments.len(),
                )?
            };
        }
        let buffers = [Some(&self.lane.mailbox), self.lane.scratch.as_ref(), self.buffer(launch.counter)];
        let parameters = [Argument::Bytes(bytes_of(&launch))]
            .into_iter()
            .chain(buffers.map(Argument::Buffer))
            .chain(stored.is_none().then_some(Argument::Bytes(arguments)))
            .chain(call.buffers.iter().map(|&address| Argument::Buffer(self.buffer(address))))
            .chain(call.bin_bytes.map(Argument::Local));
        let mut kernel = self.gpu.modules.load(&call.code)?.lock();
        // SAFETY: these are the parameters of the call's code, filled in as its plan says. The buffers are the lane's or are
        // claimed, scratch is as large as the step needs, and recording has refused accesses that could race.
        unsafe {
            for (position, argument) in parameters.enumerate() {
                kernel.set(position, argument)?;
            }
            self.lane.queue.launch(&mut kernel, units.len().min(call.most_blocks), call.threads)
        }
    }

    fn can_fail(&self, receipts: &[Receipt]) -> bool {
        receipts.iter().any(|receipt| self.steps[receipt.stage].can_fail)
    }

    /// Waits for the stages so far, and gives the mailbox if one has failed.
    fn wait(&self) -> Result<Option<Mailbox>, Error> {
        if !self.can_fail(&self.receipts) {
            return self.lane.queue.finish().map(|()| None);
        }
        let mut mailbox = MaybeUninit::<Mailbox>::zeroed();
        // SAFETY: the mailbox is the lane's, the read has ended when it returns, and any bits are a `Mailbox`.
        let mailbox = unsafe {
            self.lane.queue.read(&self.lane.mailbox, 0, mailbox.as_mut_ptr().cast(), size_of::<Mailbox>())?;
            mailbox.assume_init()
        };
        self.lane.queue.finish()?;
        Ok((mailbox.ticket != 0).then_some(mailbox))
    }

    fn settle(&mut self) -> Result<(), Error> {
        let failure = self.wait()?;
        self.redeem(failure)
    }

    /// Takes what the stages so far have left, up to the one that has failed. The queue must have finished.
    fn redeem(&mut self, failure: Option<Mailbox>) -> Result<(), Error> {
        for (position, receipt) in std::mem::take(&mut self.receipts).into_iter().enumerate() {
            let own_failure = failure.filter(|mailbox| mailbox.ticket as usize == position + 1);
            self.redeem_one(&receipt, own_failure).map_err(|failure| match self.work.replay() {
                Some(replay) => replay.script.blame(failure, receipt.stage, &receipt.rounds),
                None => failure,
            })?;
        }
        self.inboxes.clear();
        Ok(())
    }

    fn redeem_one(&mut self, receipt: &Receipt, failure: Option<Mailbox>) -> Result<(), Error> {
        let Some(job) = self.work.stages[receipt.stage].job() else { return Ok(()) };
        let (step, inboxes) = (&self.steps[receipt.stage], &self.inboxes[receipt.inboxes.clone()]);
        let log = inboxes.get(step.results.len());
        // SAFETY: the stage was not skipped, and has finished. Its log and its results have arrived, and so has its report.
        unsafe {
            let printed = log.map_or(Ok(()), |log| catch(|| print(&*log.start().cast(), job)));
            if let Some(mailbox) = failure {
                let unknown = || error(ErrorKind::Device, "a kernel has reported a check that it does not have");
                return Err(fault_in(&mailbox.report, job).unwrap_or_else(unknown));
            }
            printed?;
            let places = step.results.iter().zip(inboxes).map(|((place, _), inbox)| (*place, inbox.start()));
            self.results.put(receipt.stage, decode(job, places)?);
        }
        Ok(())
    }
}
