//! The duty to run a node that is ready.

use std::sync::Arc;
use std::time::Instant;

use super::node::{Behind, Node, Ready};
use super::span::CommandSpan;
use crate::device::QueueId;
use crate::error::{Error, ErrorKind, error};
use crate::work::{Demands, Work};

/// The duty to run one node. Dropping it unfinished fails the node, so nothing can hang on it.
pub struct Task {
    node: Arc<Node>,
    span: CommandSpan,
    demands: Demands,
    progress: Progress,
}

#[derive(PartialEq)]
enum Progress {
    Ready,
    Begun,
    Over,
}

impl Task {
    /// Takes on a node.
    pub fn new(Ready(node): Ready) -> Self {
        let (span, demands) = node.hand_over();
        Self { node, span, demands, progress: Progress::Ready }
    }

    /// The node.
    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    /// The queue that it takes its turns for.
    pub fn queue(&self) -> QueueId {
        self.node.queue
    }

    /// Whether the host runs it in less time than it takes to wake a thread.
    pub fn is_light(&self) -> bool {
        self.demands.is_light
    }

    /// Whether it needs more stack than a thread of the user's is sure to have.
    pub fn needs_deep_stack(&self) -> bool {
        self.demands.needs_deep_stack
    }

    /// The number of its stages.
    pub fn stage_count(&self) -> usize {
        self.demands.stages as usize
    }

    /// Whether its times are wanted.
    pub fn is_profiled(&self) -> bool {
        self.node.profiled
    }

    /// The span to run it in.
    pub fn span(&self) -> &CommandSpan {
        &self.span
    }

    /// Gives the work with the launched predecessors that it must queue behind, or `None` if it was cancelled.
    /// Each predecessor comes with whether its failure is this command's too.
    pub fn begin(&mut self) -> Option<(Work, Behind)> {
        let begun = self.node.begin();
        self.progress = if begun.is_some() { Progress::Begun } else { Progress::Over };
        begun
    }

    /// Drop the work first, so that whoever waits finds its buffers free. `times` replaces the host's own clock.
    pub fn finish(mut self, outcome: Result<(), Error>, times: Option<(Instant, Instant)>) {
        self.progress = Progress::Over;
        self.span = CommandSpan::default();
        self.node.settle(outcome, times, None);
    }

    /// Like `finish`, but one successor for the same back end is returned instead of enqueued.
    pub fn finish_and_continue(mut self, outcome: Result<(), Error>) -> Option<Task> {
        let mut next = None;
        self.progress = Progress::Over;
        self.span = CommandSpan::default();
        self.node.settle(outcome, None, Some(&mut next));
        next.map(Self::new)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let shut_down = || error(ErrorKind::ShutDown, "the runtime shut down before this task had finished");
        match self.progress {
            Progress::Ready => drop(self.node.withdraw(shut_down)),
            Progress::Begun => self.node.settle(Err(shut_down()), None, None),
            Progress::Over => {}
        }
    }
}
