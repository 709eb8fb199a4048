//! A queue of the driver's, which one command or transfer has to itself at a time.

use windrow_dag::error::Error;

use super::api::{Buffer, CommandQueue, Context};
use crate::record::Mailbox;

/// While nobody has it, its queue has finished and its mailbox is clear.
pub struct Lane {
    pub queue: CommandQueue,
    pub mailbox: Buffer,
    /// Each stage has all of it, since the queue runs them in order.
    pub scratch: Option<Buffer>,
}

impl Lane {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let lane = Self { queue: context.queue()?, mailbox: context.buffer(size_of::<Mailbox>())?, scratch: None };
        lane.clear_mailbox()?;
        Ok(lane)
    }

    /// It also waits for the queue, even if it fails.
    pub fn clear_mailbox(&self) -> Result<(), Error> {
        // SAFETY: only this queue uses it.
        let cleared = unsafe { self.queue.clear(&self.mailbox, 0, self.mailbox.bytes) };
        self.queue.finish().and(cleared)
    }

    pub fn scratch_bytes(&self) -> usize {
        self.scratch.as_ref().map_or(0, |scratch| scratch.bytes)
    }
}
