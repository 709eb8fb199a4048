//! Gives one new node its edges, and the transfers and joins that it needs.

use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::place::Place;
use crate::backend::Accelerator;
use crate::device::DeviceId;
use crate::graph::node::{Node, Runner, Setup, Starter, next_id};
use crate::memory::access::{Access, Mode};
use crate::memory::storage::{Intent, Storage};
use crate::runners::{Download, Transfer};
use crate::work::{Action, Call, Work};

/// With more nodes than this, a list that many may follow gets a join. That keeps a GPU from launching them early.
const MAX_LISTED: usize = 32;

/// A short list of nodes to follow.
pub(crate) type Nodes = SmallVec<[Arc<Node>; 2]>;

/// An edge, by the ids of its earlier and its later node.
pub type Link = (u64, u64);

/// The nodes that one registration found or made.
pub(crate) struct Registration<'a> {
    pub node: &'a Arc<Node>,
    pub place: &'a Place,
    /// Transfers and joins, to be released once no tracker is locked.
    pub helpers: Vec<(Arc<Node>, Work)>,
    /// The edges to the node and to its joins, if they are wanted.
    pub links: Option<Vec<Link>>,
    /// The latest predecessor's id, and whether its edge carries failure. Most accesses lead to the same one.
    latest: Option<(u64, bool)>,
}

impl<'a> Registration<'a> {
    pub fn new(node: &'a Arc<Node>, place: &'a Place, list: bool) -> Self {
        Self { node, place, helpers: Vec::new(), links: list.then(Vec::new), latest: None }
    }

    pub fn follow(&mut self, earlier: &Arc<Node>, carries_failure: bool) {
        let is_known = self.latest.is_some_and(|(id, carries)| id == earlier.id && carries >= carries_failure);
        if is_known || earlier.id == self.node.id {
            return;
        }
        self.latest = Some((earlier.id, carries_failure));
        self.link(earlier, self.node, carries_failure);
    }

    fn link(&mut self, earlier: &Arc<Node>, later: &Arc<Node>, carries_failure: bool) {
        if let Some(links) = &mut self.links {
            links.push((earlier.id, later.id));
        }
        later.follow(earlier, carries_failure);
    }

    /// Makes a list short, such that following it still waits for all of it, and if `carries_failure`, fails with any.
    #[inline]
    pub fn shorten(&mut self, nodes: &mut Nodes, carries_failure: bool) {
        if nodes.len() > MAX_LISTED {
            self.join(nodes, carries_failure);
        }
    }

    fn join(&mut self, nodes: &mut Nodes, carries_failure: bool) {
        nodes.retain(|node| if carries_failure { !node.has_succeeded() } else { !node.is_finished() });
        nodes.sort_unstable_by_key(|node| node.id);
        nodes.dedup_by_key(|node| node.id);
        if nodes.len() <= MAX_LISTED / 2 {
            return;
        }
        let join = self.add_helper(Runner::Inline, None, Work::of_action(Action::Nothing, SmallVec::new()));
        // This node may come to follow the join, so it stays outside.
        nodes.retain(|node| {
            let is_own = node.id == self.node.id;
            if !is_own {
                self.link(node, &join, carries_failure);
            }
            is_own
        });
        nodes.push(join);
    }

    fn add_helper(&mut self, runner: Runner, launcher: Option<DeviceId>, work: Work) -> Arc<Node> {
        let origin = self.node.origin.clone();
        let node = Node::new(Setup { id: next_id(), origin, runner, launcher, owner: None, profiled: false });
        self.helpers.push((node.clone(), work));
        node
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
            let bytes = storage.bytes(&elements).len();
            let call = copy(storage.clone(), elements, device.clone(), upload);
            (
                Box::new(Transfer { device: device.clone(), queue: self.node.queue, bytes }),
                Work::of_action(Action::Call(call), SmallVec::new()),
            )
        };
        self.add_helper(Runner::Other(starter), is_queued.then(|| device.id()), work)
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
