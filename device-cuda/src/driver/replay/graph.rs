//! A recording's graph on one GPU.
//!
//! One graph serves all replays. The driver runs its launches one after another, so each has the arena to itself, and the
//! last node copies the mailbox to memory of that replay's own. It holds the addresses of the recording's buffers, which never
//! move on a GPU. The script keeps those and the graph, and each replay keeps the script.

use std::sync::Arc;
use std::time::Duration;

use cust::function::Function;
use parking_lot::Mutex;
use windrow_dag::device::QueueId;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::Node;
use windrow_dag::replay::script::Replay;
use windrow_dag::threads::spawn_chore;
use windrow_dag::work::{RunResults, Work};

use super::arena::Arena;
use super::builder::{Builder, Legend, Poster};
use crate::driver::api::{CUdeviceptr, drain};
use crate::driver::context::Context;
use crate::driver::gpu::Gpu;
use crate::driver::graphs::{Chain, GraphNode, Handles};
use crate::driver::kernel_call::KernelCall;
use crate::driver::launcher::{Launcher, Venue, slot_addresses};
use crate::driver::memory::{Memory, clear};
use crate::driver::on_stream::OnStream;
use crate::driver::pinned::Lease;
use crate::driver::receipt::Receipt;
use crate::plan::steering::{Closing, Opening, Steer, Verdict};
use windrow_device_gpu::plan::arguments::bytes_of;
use windrow_device_gpu::plan::layout::THREADS;
use windrow_device_gpu::plan::parts::Part;
use windrow_device_gpu::plan::record::{Launch, Report};
use windrow_device_gpu::report::decode;
use windrow_device_gpu::report::fault_in;

/// The first or the last node, with what of its record is the graph's.
struct End {
    node: GraphNode,
    function: &'static Function<'static>,
    record: Launch,
}

/// What the driver must be given back.
struct Property {
    context: &'static Context,
    handles: Option<Handles>,
    memory: CUdeviceptr,
}

impl Drop for Property {
    fn drop(&mut self) {
        let Self { context, memory, .. } = *self;
        let handles = self.handles.take();
        // A large graph takes milliseconds to destroy.
        spawn_chore(QueueId::default(), move || {
            let _bound = context.bind();
            drop(handles);
            // SAFETY: every replay has finished.
            unsafe { context.allocator.free(memory, context.service) };
        });
    }
}

pub struct Graph {
    property: Mutex<Property>,
    arena: Arena,
    legend: Legend,
    first: End,
    last: End,
}

/// Lays out a whole graph, and gives its two ends unless it only measures.
///
/// # Safety
/// With a chain, as for [`Builder::add_stages`].
unsafe fn lay_out<'a>(
    launcher: Launcher<'a>,
    parts: &'a [Part],
    chain: Option<Chain>,
    arena: Arena,
) -> Result<(Builder<'a>, Option<(End, End)>), Error> {
    let Launcher { gpu, work, .. } = launcher;
    let mut builder = Builder::new(Launcher { parameters: arena.parameters, ..launcher }, parts, chain, arena);
    let end = |steer, node: Option<_>, record| {
        gpu.modules.steer(gpu.context, steer).map(|function| node.map(|node| End { node, function, record }))
    };
    // SAFETY: the caller's promise is the same. Each launch of the graph first gives the two ends their arguments.
    unsafe {
        let record = builder.posting();
        let first = end(Steer::Open, builder.steer(Steer::Open, [1, THREADS], &record, &Opening::default())?, record)?;
        builder.add_stages(0..work.stages.len())?;
        let record = builder.checking();
        let last = end(Steer::Close, builder.steer(Steer::Close, [1, THREADS], &record, &Closing::default())?, record)?;
        Ok((builder, first.zip(last)))
    }
}

impl Graph {
    /// It compiles, allocates and waits.
    ///
    /// # Safety
    /// The parts must be those of the work, a replay, whose script must keep the graph.
    pub unsafe fn build(gpu: &'static Gpu, work: &Work, parts: &[Part]) -> Result<Self, Error> {
        let context = gpu.context;
        let mut of_accesses = Vec::new();
        for access in &work.accesses {
            let memory = Memory::of(context, &access.storage, access.replaces_all)?;
            of_accesses.push(memory.address() + access.bytes().start as u64);
        }
        let launcher = Launcher { gpu, work, addresses: &slot_addresses(work, &of_accesses), parameters: 0 };
        // SAFETY: there is no chain.
        let measured = unsafe { lay_out(launcher, parts, None, Arena::default()) }?.0.arena;

        let memory = context.allocate(measured.placed_at(0).1, context.service)?;
        let mut property = Property { context, handles: None, memory };
        let (arena, _) = measured.placed_at(memory);
        // SAFETY: the memory was just allocated on this stream.
        unsafe { clear(memory, arena.zeroed_bytes(), context.service)? };
        let (mut handles, chain) = Handles::new()?;
        // SAFETY: the script keeps the buffers, and the graph its arena, which the same steps have measured.
        let (Builder { arena, legend, .. }, ends) = unsafe { lay_out(launcher, parts, Some(chain), arena) }?;
        let (first, last) = ends.expect("there was a chain");
        handles.instantiate()?;
        property.handles = Some(handles);
        drain(context.service)?;
        Ok(Self { property: Mutex::new(property), arena, legend, first, last })
    }

    pub fn mailbox_bytes(&self) -> usize {
        self.arena.mailbox.len
    }

    /// Launches a replay, which gets one receipt, and whose mailbox goes to `delivery`.
    ///
    /// # Safety
    /// The replay must be of this graph's script, and its buffers ready for work on the stream. The delivery must have room.
    /// The caller must keep all of these and the receipt until the stream is past this point.
    pub unsafe fn launch(
        &self,
        replay: &Replay,
        node: &Arc<Node>,
        delivery: &Lease,
        venue: &mut OnStream<'_>,
    ) -> Result<(), Error> {
        venue.stop = self.legend.watches.then(|| venue.gpu.stop_words.watch(node));
        venue.begin_stage(0);
        let of_replay = venue.guarded_record(true)?;
        let before = Launch { own: self.first.record.own, report: self.first.record.report, ..of_replay };
        let after = Launch { own: of_replay.own, report: of_replay.report, ..self.last.record };

        let Arena { parameters, current, posts, mailbox, .. } = self.arena;
        let (mailbox, mailbox_words) = (mailbox.start, mailbox.len / 8);
        let values = &replay.settings.bytes;
        let parameter_words = values.len().div_ceil(8);
        let mut opening =
            Opening { current, mailbox, mailbox_words, parameters, parameter_words, ..Opening::default() };
        opening.values.0[..values.len()].copy_from_slice(values);
        let post_count = self.legend.posters.len();
        let closing =
            Closing { posts: posts.start, post_count, mailbox, mailbox_words, delivery: delivery.start() as u64 };

        let call_of =
            |end: &End, parameters: [_; 2]| KernelCall::new(end.function, [1, THREADS, 0], parameters.into_iter());
        let first = call_of(&self.first, [bytes_of(&before), bytes_of(&opening)]);
        let last = call_of(&self.last, [bytes_of(&after), bytes_of(&closing)]);
        let mut property = self.property.lock();
        let handles = property.handles.as_mut().expect("it has been built");
        // SAFETY: these are the two ends' own parameters, and the caller keeps the memory.
        unsafe { handles.launch([(self.first.node, &first), (self.last.node, &last)], venue.stream.raw()) }
    }

    /// Takes what a replay has left, or gives `None` if it was skipped.
    ///
    /// # Safety
    /// These must be those of a launch of this graph, which the device has finished.
    pub unsafe fn collect(
        &self,
        replay: &Replay,
        delivery: &Lease,
        receipt: &Receipt,
    ) -> Result<Option<RunResults>, Error> {
        let script = &replay.script;
        let at = |offset: usize| delivery.start().wrapping_add(offset).cast_const();
        // SAFETY: the whole mailbox has arrived, and the legend names its words.
        let word = |offset: usize| unsafe { at(offset).cast::<usize>().read() };
        // SAFETY: the caller's promise is the same, and the mailbox starts with the verdict.
        let (has_run, verdict) = unsafe { (receipt.has_run(None)?, at(0).cast::<Verdict>().read()) };
        if let Some((wanted, laps)) = replay.times.get().zip(self.legend.laps) {
            let lap = |step: usize| Duration::from_nanos(word(laps + 8 * step) as u64);
            wanted.get_or_init(|| (0..script.outline.steps.len()).map(lap).collect());
        }
        if let Some(Poster { stage, rounds }) = verdict.post.checked_sub(1).map(|post| &self.legend.posters[post]) {
            let job = script.stages[*stage].job().filter(|_| verdict.report.check != Report::STOPPED);
            // SAFETY: a launch of this job has written the report.
            let fault = job.and_then(|job| unsafe { fault_in(&verdict.report, job) });
            let failure = fault.unwrap_or_else(|| error(ErrorKind::Cancelled, "stopped"));
            let rounds = Vec::from_iter(rounds.iter().map(|round| round.count.map_or(0, word) + round.more));
            return Err(script.blame(failure, *stage, &rounds));
        }
        if !has_run {
            return Ok(None);
        }
        let mut results = RunResults::default();
        for number in 0..script.outline.loops.len() {
            results.add_rounds(number, word(self.legend.totals + 8 * number));
        }
        for (&stage, places) in &self.legend.results {
            let Some(job) = script.stages[stage].job() else { continue };
            // SAFETY: the stage has run, and left these.
            let decoded = unsafe { decode(job, places.iter().map(|&(place, offset)| (place, at(offset)))) };
            results.put(stage, decoded.map_err(|failure| script.blame(failure, stage, &[]))?);
        }
        Ok(Some(results))
    }
}
