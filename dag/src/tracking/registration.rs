//! Gives one new node its edges, and the transfers that it needs.

use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::place::Place;
use crate::backend::Accelerator;
use crate::graph::node::{Node, Runner, Setup, Starter, next_id};
use crate::memory::access::{Access, Mode};
use crate::memory::storage::{Intent, Storage};
use crate::runners::{Download, Transfer};
use crate::work::{Action, Call, Work};

/// The nodes that one registration found or made.
pub(crate) struct Registration<'a> {
    pub node: &'a Arc<Node>,
    pub place: &'a Place,
    /// To be released once no tracker is locked.
    pub transfers: Vec<(Arc<Node>, Work)>,
    /// The ids of the commands waited for, if they are wanted.
    pub predecessors: Option<Vec<u64>>,
    /// The latest predecessor's id, and whether its edge carries failure. Most accesses lead to the same one.
    latest: Option<(u64, bool)>,
}

impl<'a> Registration<'a> {
    pub fn new(node: &'a Arc<Node>, place: &'a Place, list: bool) -> Self {
        Self { node, place, transfers: Vec::new(), predecessors: list.then(Vec::new), latest: None }
    }

    pub fn follow(&mut self, earlier: &Arc<Node>, carries_failure: bool) {
        let is_known = self.latest.is_some_and(|(id, carries)| id == earlier.id && carries >= carries_failure);
        if is_known || earlier.id == self.node.id {
            return;
        }
        self.latest = Some((earlier.id, carries_failure));
        if let Some(predecessors) = &mut self.predecessors {
            predecessors.push(earlier.id);
        }
        self.node.follow(earlier, carries_failure);
    }

    /// Makes the node that moves these elements between the host and a device.
    pub fn transfer(
        &mut self,
        storage: &Arc<Storage>,
        elements: Range<usize>,
        device: &Arc<dyn Accelerator>,
        upload: bool,
    ) -> Arc<Node> {
        let is_queued = !upload && device.queues_downloads(storage.size());
        let (starter, work): (Box<dyn Starter>, _) = if is_queued {
            let access = Access::new(storage.clone(), elements, Mode::Read);
            (Box::new(Download(device.clone())), Work::of_action(Action::Download, smallvec![access]))
        } else {
            let call = copy(storage.clone(), elements, device.clone(), upload);
            (Box::new(Transfer(device.clone())), Work::of_action(Action::Call(call), SmallVec::new()))
        };
        let node = Node::new(Setup {
            id: next_id(),
            origin: self.node.origin.clone(),
            runner: Runner::Other(starter),
            launcher: is_queued.then(|| device.id()),
            owner: None,
            profiled: false,
        });
        self.transfers.push((node.clone(), work));
        node
    }
}

fn copy(storage: Arc<Storage>, elements: Range<usize>, device: Arc<dyn Accelerator>, upload: bool) -> Call {
    let intent = match () {
        () if upload => Intent::Read,
        () if elements.len() == storage.element_count() => Intent::ReplaceAll,
        () => Intent::Write,
    };
    Box::new(move |_| {
        let block = storage.on_host(intent)?;
        let bytes = storage.bytes(&elements);
        // SAFETY: the bytes lie in the block. The transfer follows their writer, whoever needs the destination
        // follows the transfer, and so does the next writer, through them.
        unsafe {
            let host = block.start().add(bytes.start);
            if upload { device.upload(&storage, bytes, host) } else { device.download(&storage, bytes, host) }
        }
    })
}
