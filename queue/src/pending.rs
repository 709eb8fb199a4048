//! The commands of a queue that have not been reported as finished.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use windrow_dag::graph::node::Node;
use windrow_dag::sync::Mutex;

/// The most finished nodes that wait for a submission to free them.
const MAX_SPENT: usize = 64;

/// Keys count the submissions.
#[derive(Default)]
pub struct Pending(Mutex<State>);

#[derive(Default)]
struct State {
    nodes: BTreeMap<u64, Arc<Node>>,
    submitted: u64,
    /// Each submission frees one. A worker that freed them would contend for the allocator with the thread that submits.
    spent: VecDeque<Arc<Node>>,
}

impl Pending {
    /// The key that the next command will get.
    pub fn next_key(&self) -> u64 {
        self.0.lock().submitted
    }

    /// Gives the command's key.
    pub fn add(&self, node: Arc<Node>) -> u64 {
        let mut state = self.0.lock();
        let key = state.submitted;
        state.submitted += 1;
        state.nodes.insert(key, node);
        let spent = state.spent.pop_front();
        drop(state);
        drop(spent);
        key
    }

    pub fn remove(&self, key: u64) {
        let mut state = self.0.lock();
        let node = state.nodes.remove(&key);
        if state.spent.len() < MAX_SPENT {
            state.spent.extend(node);
        } else {
            drop(state);
            drop(node);
        }
    }

    /// The last command before a key, which becomes that command's. Waiting for it usually leaves no other to wait for.
    pub fn newest(&self, before: &mut u64) -> Option<Arc<Node>> {
        let state = self.0.lock();
        let (&key, node) = state.nodes.range(..*before).next_back()?;
        *before = key;
        Some(node.clone())
    }
}
