//! The host copies of a running command's accesses.

use std::sync::Arc;

use smallvec::SmallVec;

use super::access::{Access, Mode};
use super::block::HostBlock;
use super::storage::Intent;
use crate::error::Error;

/// Keeps each access's block alive, with its offset in bytes.
pub struct HostMemory(SmallVec<[(Arc<HostBlock>, usize); 4]>);

impl HostMemory {
    /// Makes the host copies, which may allocate or copy whole buffers.
    pub fn pin(accesses: &[Access]) -> Result<Self, Error> {
        // A writer may replace the block, so those go first, and readers of the same buffer get the new one.
        for access in accesses.iter().filter(|access| access.mode != Mode::Read && !access.elements.is_empty()) {
            access.storage.on_host(if access.replaces_all { Intent::ReplaceAll } else { Intent::Write })?;
        }
        let mut blocks = SmallVec::with_capacity(accesses.len());
        for access in accesses {
            blocks.push((access.storage.on_host(Intent::Read)?, access.bytes().start));
        }
        Ok(Self(blocks))
    }

    /// Also clears what was to be overwritten.
    ///
    /// # Safety
    /// The accesses must be those of a command that has begun.
    pub unsafe fn pin_cleared(accesses: &[Access]) -> Result<Self, Error> {
        let memory = Self::pin(accesses)?;
        for (slot, access) in accesses.iter().enumerate().filter(|(_, access)| access.mode == Mode::Overwrite) {
            // SAFETY: the command may write these bytes, and zeros are valid elements.
            unsafe { memory.start(slot).write_bytes(0, access.bytes().len()) };
        }
        Ok(memory)
    }

    /// The first byte of the access at this position.
    pub fn start(&self, slot: usize) -> *mut u8 {
        let (block, offset) = &self.0[slot];
        block.start().wrapping_add(*offset)
    }
}
