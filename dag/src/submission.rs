//! A recorded command's way into the DAG: it becomes a node, is linked, and is released.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::backend::Accelerator;
use crate::error::Origin;
use crate::graph::node::{Node, Owner, Runner, Setup};
use crate::graph::waiter::Waiter;
use crate::memory::access::mark_replacements;
use crate::tracking::place::Place;
pub use crate::tracking::registration::Link;
use crate::tracking::registration::Registration;
use crate::tracking::tracked::{Tracked, register};
use crate::work::Work;

/// A command that has been recorded and validated.
pub struct Command {
    /// From [`next_id`](crate::graph::node::next_id).
    pub id: u64,
    /// Its label and its line.
    pub origin: Origin,
    /// What it does.
    pub work: Work,
    /// Where it does that.
    pub runner: Runner,
    /// The buffer of each of its accesses.
    pub buffers: SmallVec<[Arc<Tracked>; 2]>,
    /// The commands that it was told to wait for.
    pub dependencies: SmallVec<[Arc<Node>; 2]>,
}

/// The queue that a command is submitted to.
pub struct OnQueue {
    /// The queue itself.
    pub owner: Arc<dyn Owner>,
    /// Its device's memory, unless that is the host's.
    pub accelerator: Option<Arc<dyn Accelerator>>,
    /// Whether it times its commands.
    pub profiled: bool,
}

/// A node that exists, but is not yet in the DAG.
#[must_use]
pub struct Submission {
    node: Arc<Node>,
    place: Place,
    work: Work,
    buffers: SmallVec<[Arc<Tracked>; 2]>,
    dependencies: SmallVec<[Arc<Node>; 2]>,
    /// Its transfers and joins.
    helpers: Vec<(Arc<Node>, Work)>,
}

impl Submission {
    /// Makes the node of a command, for a queue or for none. It must then be linked and released.
    #[inline]
    pub fn new(command: Command, queue: Option<OnQueue>) -> Self {
        let Command { id, origin, mut work, runner, buffers, dependencies } = command;
        mark_replacements(&mut work.accesses);
        let (owner, accelerator, profiled) =
            queue.map_or((None, None, false), |queue| (Some(queue.owner), queue.accelerator, queue.profiled));
        let is_for_device = matches!(runner, Runner::Device);
        let place = Place(accelerator.filter(|_| is_for_device));
        // An accelerator passes an empty group's dependencies on without the host.
        let is_idle = is_for_device && place.0.is_none() && work.stages.is_empty();
        let runner = if is_idle { Runner::Inline } else { runner };
        let node = Node::new(Setup { id, origin, runner, launcher: place.id(), owner, profiled });
        Self { node, place, work, buffers, dependencies, helpers: Vec::new() }
    }

    /// The node.
    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    /// Adds the edges, and one that only orders the node after `previous`. If `list`, gives them and those of its joins.
    pub fn link(&mut self, previous: Option<&Arc<Node>>, list: bool) -> Vec<Link> {
        let mut registration = Registration::new(&self.node, &self.place, list);
        previous.into_iter().for_each(|previous| registration.follow(previous, false));
        self.dependencies.iter().for_each(|dependency| registration.follow(dependency, true));
        register(&mut self.buffers, &self.work.accesses, &mut registration);
        self.helpers = registration.helpers;
        registration.links.unwrap_or_default()
    }

    /// Lets the linked node start. Its owner will be told `key` when it has finished.
    pub fn release(self, key: u64) {
        // First, so that a command with the last handle to a buffer can tell.
        drop(self.buffers);
        self.helpers.into_iter().for_each(|(helper, work)| helper.release(work, 0));
        self.node.release(self.work, key);
    }

    /// Links and releases a node of no queue.
    pub fn submit_alone(mut self) -> Waiter {
        self.link(None, false);
        let mut waiter = Waiter::new(self.node.clone());
        waiter.follows_download = self.helpers.iter().any(|(helper, _)| helper.launcher.is_some());
        self.release(0);
        waiter
    }
}
