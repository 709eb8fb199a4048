//! The part of a queue that its handles and its pending commands share.

use std::sync::Arc;

use slab::Slab;
use windrow_handler::__private::sync::Mutex;
use windrow_handler::__private::{Backend, Node, Owner, submission_of};
use windrow_handler::{CommandGroup, Error, Event};

use crate::QueueBuilder;
use crate::failures::Failures;
use crate::limit::Limit;
use crate::timeline::Recorder;

/// A slab that has emptied keeps at most this much room.
const IDLE_CAPACITY: usize = 1024;

pub struct Shared {
    pub backend: Arc<dyn Backend>,
    pub limit: Option<Limit>,
    pub failures: Failures,
    pub recorder: Option<Recorder>,
    profiling: bool,
    pending: Mutex<Slab<Arc<Node>>>,
    /// An in-order queue's last command, until it has finished.
    tail: Option<Mutex<std::sync::Weak<Node>>>,
}

impl Shared {
    pub fn new(QueueBuilder { backend, in_order, profiling, timeline, limit, on_error }: QueueBuilder) -> Self {
        Self {
            backend,
            limit: limit.map(Limit::new),
            failures: Failures::new(on_error),
            recorder: timeline.then(Recorder::new),
            profiling,
            pending: Mutex::new(Slab::new()),
            tail: in_order.then(Mutex::default),
        }
    }

    /// Puts a group that has its place under the limit into the DAG.
    pub fn submit<T>(self: &Arc<Self>, group: CommandGroup<T>) -> Event<T> {
        let (mut submission, event) = submission_of(group, self.clone(), self.profiling);
        let key = self.pending.lock().insert(submission.node().clone());
        // Held while linking, so that the queue's order and the buffers' order agree.
        let mut tail = self.tail.as_ref().map(Mutex::lock);
        let previous =
            tail.as_mut().and_then(|tail| std::mem::replace(&mut **tail, Arc::downgrade(submission.node())).upgrade());
        let predecessors = submission.link(previous.as_ref(), self.recorder.is_some());
        drop(tail);
        if let Some(recorder) = &self.recorder {
            recorder.submitted(submission.node(), predecessors);
        }
        submission.release(key);
        event
    }

    /// The unfinished commands, newest first: waiting for that one usually leaves nothing else to wait for.
    pub fn pending(&self) -> Vec<Arc<Node>> {
        let mut nodes = Vec::from_iter(self.pending.lock().iter().map(|(_, node)| node.clone()));
        nodes.sort_unstable_by_key(|node| std::cmp::Reverse(node.id));
        nodes
    }
}

impl Owner for Shared {
    fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    fn finishing(&self, node: &Node, error: Option<&Error>) {
        if let Some(recorder) = &self.recorder {
            recorder.finished(node, error.is_some());
        }
        if let Some(error) = error {
            self.failures.keep(error);
        }
        if let Some(limit) = &self.limit {
            limit.release();
        }
    }

    fn finished(&self, key: usize) {
        let mut pending = self.pending.lock();
        let node = pending.remove(key);
        if pending.is_empty() && pending.capacity() > IDLE_CAPACITY {
            *pending = Slab::new();
        }
        drop(pending);
        drop(node);
    }

    fn abandoned(&self, error: Error) {
        self.failures.abandoned(error);
    }
}
