//! What is worked out once for a recording on one GPU, and the run of one replay.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use windrow_dag::error::Error;
use windrow_dag::graph::node::Node;
use windrow_dag::replay::script::Replay;
use windrow_dag::work::{RunResults, Work};

use super::graph::Graph;
use super::stepwise;
use crate::driver::api::CUdeviceptr;
use crate::driver::gpu::Gpu;
use crate::driver::graphs::Graphs;
use crate::driver::launcher::{Launcher, slot_addresses};
use crate::driver::on_stream::OnStream;
use crate::driver::pinned::Lease;
use crate::driver::receipt::Receipt;
use crate::plan::code::Code;
use windrow_device_gpu::Dialect;
use windrow_device_gpu::plan::parts::{Part, is_brief, may_run_long, parts_of};

struct Survey {
    parts: Vec<Part>,
    is_brief: bool,
    has_graph: bool,
}

#[derive(Default)]
struct Planned {
    survey: OnceLock<Survey>,
    /// Without and with the times of the steps.
    graphs: [OnceLock<Graph>; 2],
    building: Mutex<()>,
}

/// The state of one replay.
pub struct Replaying {
    planned: Arc<Planned>,
    is_timed: bool,
    /// What the device writes or reads: a graph's mailbox, or else the settings.
    lease: Option<Lease>,
    /// Of a replay that has gone step by step, unless it was skipped.
    results: Option<RunResults>,
}

fn replay_of(work: &Work) -> &Replay {
    work.replay().expect("only a replay is planned")
}

/// Whether the GPU has begun a replay of this recording before.
pub fn is_known(gpu: &Gpu, replay: &Replay) -> bool {
    replay.script.plan::<Planned>(gpu.context.ordinal).survey.get().is_some()
}

fn has_graph(gpu: &Gpu, work: &Work) -> bool {
    let fits = match gpu.graphs {
        Graphs::Unused => false,
        Graphs::Straight => replay_of(work).script.outline.loops.is_empty(),
        Graphs::WithLoops(_) => true,
    };
    // Each launch that prints needs its own log.
    fits && work.kernels().all(|job| job.program().prints.is_empty())
}

impl Replaying {
    /// `None` unless the work is a replay.
    pub fn of(gpu: &Gpu, work: &Work) -> Option<Box<Self>> {
        let replay = work.replay()?;
        let planned = replay.script.plan::<Planned>(gpu.context.ordinal);
        let survey = || Survey {
            parts: parts_of(work, Dialect::Cuda).into_vec(),
            is_brief: is_brief(work),
            has_graph: has_graph(gpu, work),
        };
        planned.survey.get_or_init(survey);
        Some(Box::new(Self { planned, is_timed: replay.times.get().is_some(), lease: None, results: None }))
    }

    fn survey(&self) -> &Survey {
        self.planned.survey.get().expect("it was made first")
    }

    fn graph(&self) -> &OnceLock<Graph> {
        &self.planned.graphs[usize::from(self.is_timed)]
    }

    pub fn is_brief(&self) -> bool {
        self.survey().is_brief
    }

    /// Whether it can be launched at once.
    pub fn is_ready(&self, gpu: &Gpu) -> bool {
        self.graph().get().is_some_and(|graph| gpu.pinned.has_ready(graph.mailbox_bytes(), 1) && gpu.flags.has_ready(1))
    }

    /// Does what can take long.
    ///
    /// # Safety
    /// The work must be the one that this was made of.
    pub unsafe fn make_ready(&self, gpu: &'static Gpu, work: &Work) -> Result<(), Error> {
        let Survey { parts, has_graph, .. } = self.survey();
        if !has_graph {
            let mut codes = parts.iter().filter_map(|part| Code::of_part(part, work));
            return codes.try_for_each(|code| gpu.modules.prepare(gpu.context, &code));
        }
        let _building = self.planned.building.lock();
        if self.graph().get().is_none() {
            // SAFETY: the parts are this work's, whose script keeps the plan.
            let graph = unsafe { Graph::build(gpu, work, parts)? };
            self.graph().get_or_init(|| graph);
        }
        Ok(())
    }

    /// # Safety
    /// The work must be the one that this was made of and made ready for, and the addresses those of its accesses, valid for
    /// work on the stream. The caller must keep the work, this and the receipts until the stream is past this point.
    pub unsafe fn enqueue(
        &mut self,
        work: &Work,
        node: &Arc<Node>,
        addresses: &[CUdeviceptr],
        venue: &mut OnStream<'_>,
    ) -> Result<(), Error> {
        let (gpu, replay) = (venue.gpu, replay_of(work));
        let planned = self.planned.clone();
        if let Some(graph) = planned.graphs[usize::from(self.is_timed)].get() {
            let delivery = self.lease.insert(gpu.pinned.lease(graph.mailbox_bytes())?);
            // SAFETY: the caller's promise is the same.
            return unsafe { graph.launch(replay, node, delivery, venue) };
        }
        let values = &replay.settings.bytes;
        let parameters = self.lease.insert(gpu.pinned.lease(values.len())?).start();
        // SAFETY: the lease has room, and the device does not have it yet.
        unsafe { parameters.copy_from_nonoverlapping(values.as_ptr().cast(), values.len()) };
        let launcher =
            Launcher { gpu, work, addresses: &slot_addresses(work, addresses), parameters: parameters as u64 };
        venue.stop = may_run_long(work).then(|| gpu.stop_words.watch(node));
        // SAFETY: the caller's promise is the same.
        self.results = unsafe { stepwise::run(replay, node, launcher, &self.survey().parts, venue)? };
        Ok(())
    }

    /// Takes what the device left, or gives `None` if the replay was skipped.
    ///
    /// # Safety
    /// The work and the receipts must be those that it was enqueued with, and the device must have finished it.
    pub unsafe fn collect(&mut self, work: &Work, receipts: &[Receipt]) -> Result<Option<RunResults>, Error> {
        match self.graph().get().zip(self.lease.as_ref()) {
            // SAFETY: the caller's promise is the same.
            Some((graph, delivery)) => unsafe { graph.collect(replay_of(work), delivery, &receipts[0]) },
            None => Ok(self.results.take()),
        }
    }
}
