//! The duty to run a node that is ready.

use std::sync::Arc;
use std::time::Instant;

use tracing::{Instrument, Span};

use crate::backend::{Behind, Mark};
use crate::command::Work;
use crate::error::error;
use crate::node::{Node, Runner};
use crate::{Error, ErrorKind};

/// Dropping a task unfinished fails its node, so nothing can hang on it.
pub struct Task {
    node: Arc<Node>,
    span: Span,
    is_light: bool,
    progress: Progress,
}

#[derive(PartialEq)]
enum Progress {
    Ready,
    Begun,
    Over,
}

impl Task {
    pub(crate) fn new(node: Arc<Node>) -> Self {
        let (span, is_light) = node.hand_over();
        Self { node, span, is_light, progress: Progress::Ready }
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    /// Whether the host runs it in less time than it takes to wake a thread.
    pub fn is_light(&self) -> bool {
        self.is_light
    }

    pub fn is_profiled(&self) -> bool {
        self.node.profiled
    }

    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Gives the work with the launched predecessors that it must queue behind, or `None` if it was cancelled.
    /// Each predecessor comes with whether its failure is this command's too.
    pub fn begin(&mut self) -> Option<(Work, Behind)> {
        let begun = self.node.begin();
        self.progress = if begun.is_some() { Progress::Begun } else { Progress::Over };
        begun
    }

    /// Lets successors be launched behind a node.
    pub fn announce_launch(node: &Node, mark: &Mark) {
        node.launched(mark);
    }

    /// Drop the work first, so that whoever waits finds its buffers free. `times` replaces the host's own clock.
    pub fn finish(mut self, outcome: Result<(), Error>, times: Option<(Instant, Instant)>) {
        (self.progress, self.span) = (Progress::Over, Span::none());
        self.node.settle(outcome, times, None);
    }

    /// Like `finish`, but one successor for the same back end is returned instead of enqueued.
    pub fn finish_and_continue(mut self, outcome: Result<(), Error>) -> Option<Task> {
        let mut next = None;
        (self.progress, self.span) = (Progress::Over, Span::none());
        self.node.settle(outcome, None, Some(&mut next));
        next
    }

    pub(crate) fn dispatch(self) {
        let node = self.node.clone();
        match &node.runner {
            // Only a node that was cancelled meanwhile has no owner.
            Runner::Device => {
                if let Some(owner) = node.owner() {
                    owner.backend().enqueue(self);
                }
            }
            Runner::Transfer(accelerator) => accelerator.spawn_transfer(Box::new(|| self.run_here())),
            Runner::Download(accelerator) => accelerator.queue_download(self),
            Runner::Async(runtime) => {
                let runtime = runtime.clone();
                blocking::unblock(|| self.spawn_on(runtime)).detach();
            }
            Runner::Blocking | Runner::Inline => blocking::unblock(|| self.run_here()).detach(),
        }
    }

    fn run_here(mut self) {
        if let Some((work, _)) = self.begin() {
            let outcome = self.span.in_scope(|| work.run_here());
            self.finish(outcome, None);
        }
    }

    /// A runtime that has shut down drops the task at once. Being on a thread of its own, that cannot recurse.
    fn spawn_on(mut self, runtime: Option<tokio::runtime::Handle>) {
        let Some((work, _)) = self.begin() else { return };
        // In a tuple the call is dropped first, so it has let go of its slices before the node finishes.
        let running = (Box::pin(work.into_future().instrument(self.span.clone())), self);
        let run = async move {
            let mut running = running;
            let outcome = running.0.as_mut().await;
            drop(running.0);
            running.1.finish(outcome, None);
        };
        match runtime {
            Some(runtime) => drop(runtime.spawn(run)),
            None => futures_lite::future::block_on(run),
        }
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
