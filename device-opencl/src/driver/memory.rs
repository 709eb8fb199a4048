//! A buffer's copy on a device.
//!
//! OpenCL leaves it undefined to change a buffer on one queue while another uses it, even in other elements. The DAG orders only
//! commands that share elements. So each command also *claims* its buffers, as a reader or a writer, until its queue has finished.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

use super::api::Buffer;

/// How often a command that waits for a claim looks whether it is to stop.
const PATIENCE: Duration = Duration::from_millis(5);

pub struct Memory {
    pub buffer: Buffer,
    users: RwLock<()>,
}

/// It lasts until it is dropped.
#[expect(dead_code, reason = "a guard is only held")]
pub enum Claim<'a> {
    Reading(RwLockReadGuard<'a, ()>),
    Writing(RwLockWriteGuard<'a, ()>),
}

impl Memory {
    pub fn new(buffer: Buffer) -> Self {
        Self { buffer, users: RwLock::new(()) }
    }

    /// Waits for those in the way.
    pub fn claim(&self, writes: bool) -> Claim<'_> {
        if writes { Claim::Writing(self.users.write()) } else { Claim::Reading(self.users.read()) }
    }

    /// The same, until it gives up.
    fn claim_unless(&self, writes: bool, gives_up: impl Fn() -> bool) -> Option<Claim<'_>> {
        loop {
            let claim = match writes {
                true => self.users.try_write_for(PATIENCE).map(Claim::Writing),
                false => self.users.try_read_for(PATIENCE).map(Claim::Reading),
            };
            if claim.is_some() || gives_up() {
                return claim;
            }
        }
    }
}

/// Claims each once, as a writer if any use of it writes. All take them in one order, so none waits for another that waits for it.
pub fn claim_all<'a>(
    uses: impl Iterator<Item = (&'a Arc<Memory>, bool)>,
    gives_up: impl Fn() -> bool,
) -> Option<SmallVec<[Claim<'a>; 8]>> {
    let mut uses = SmallVec::<[_; 8]>::from_iter(uses);
    uses.sort_unstable_by_key(|&(memory, writes)| (Arc::as_ptr(memory), !writes));
    uses.dedup_by_key(|(memory, _)| Arc::as_ptr(memory));
    uses.into_iter().map(|(memory, writes)| memory.claim_unless(writes, &gives_up)).collect()
}
