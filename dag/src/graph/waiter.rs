//! Waiting for a node, as a future or on a plain thread.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::node::{Node, Runner};
use super::progress::Patience;
use crate::error::{Error, mark_observed};

/// A future that is ready once its node has finished.
pub struct Waiter {
    node: Arc<Node>,
    waker_key: Option<usize>,
    /// Whether the node has no back end to assist, but will finish the moment that a small download has.
    pub(crate) follows_download: bool,
}

thread_local! {
    static LAST_WASTED_SPIN: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// After spinning in vain a thread does not spin again for this long, or polling many events would stall it.
const SPIN_PAUSE: Duration = Duration::from_micros(100);

impl Waiter {
    /// Waits for this node.
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, waker_key: None, follows_download: false }
    }

    /// The node.
    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    fn assist(&self, patience: Patience) {
        if self.follows_download {
            crate::sync::spin_until(patience.for_a_device(), || self.node.is_finished());
        } else if matches!(self.node.runner, Runner::Device)
            && let Some(owner) = self.node.owner()
        {
            owner.assist(&self.node, patience);
        }
    }

    /// Short commands finish sooner than a thread can be woken.
    fn spin(&self) {
        let is_paused = !cfg!(windrow_loom) && LAST_WASTED_SPIN.get().is_some_and(|last| last.elapsed() < SPIN_PAUSE);
        if !is_paused {
            self.assist(Patience::Brief);
            LAST_WASTED_SPIN.set((!self.node.is_finished()).then(Instant::now));
        }
    }

    /// Waits on this thread, which may run part of the command meanwhile.
    pub fn block(&self) {
        if !self.node.is_finished() {
            self.assist(Patience::Blocking);
        }
        if !self.node.is_finished() {
            let mut sleeper = Self::new(self.node.clone());
            crate::sync::block_on(std::future::poll_fn(|context| sleeper.register(context)));
        }
    }

    fn register(&mut self, context: &Context<'_>) -> Poll<()> {
        if self.node.is_finished() || self.node.register(&mut self.waker_key, context.waker()) {
            self.waker_key = None;
            return Poll::Ready(());
        }
        Poll::Pending
    }

    /// The finished node's outcome, which the user is about to see.
    pub fn outcome(&self) -> Result<(), Error> {
        let Some(error) = self.node.error() else { return Ok(()) };
        mark_observed(&error);
        Err(error)
    }
}

impl Future for Waiter {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.waker_key.is_none() && !self.node.is_finished() {
            self.spin();
        }
        self.register(context)
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(key) = self.waker_key {
            self.node.deregister(key);
        }
    }
}
