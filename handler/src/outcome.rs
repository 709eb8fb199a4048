//! Where a command leaves its result.

use std::sync::{Arc, OnceLock};

use windrow_dag::graph::node::Node;
use windrow_dag::work::{Recipient, RunResults};

/// Shared by a command's work and its events. The node does not hold it, so a buffer that remembers the node keeps no
/// result.
pub struct Outcome<T> {
    value: OnceLock<T>,
    node: OnceLock<Watch>,
}

impl<T> Outcome<T> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { value: OnceLock::new(), node: OnceLock::new() })
    }

    pub fn fill(&self, value: T) {
        drop(self.value.set(value));
    }

    pub fn value(&self) -> &T {
        self.value.get().expect("a command that succeeds leaves its result")
    }

    /// Has the node told when nobody can await it any more.
    pub fn watch(&self, node: &Arc<Node>) {
        drop(self.node.set(Watch(node.clone())));
    }
}

/// The outcome of a command with one kernel.
impl<T: Send + Sync + 'static> Recipient for Outcome<T> {
    fn receive(&self, results: &mut RunResults) {
        self.fill(results.take_last());
    }
}

struct Watch(Arc<Node>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.unwatch();
    }
}
