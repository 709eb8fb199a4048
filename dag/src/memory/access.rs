//! One command's claim on a run of a buffer's elements.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::storage::{Intent, Storage};
use crate::error::Error;

/// What a command does with the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Changes nothing.
    Read,
    /// Keeps the old contents.
    Write,
    /// Needs none of the old contents, and starts from zeros.
    Overwrite,
    /// Needs none of the old contents, and stores every element.
    Replace,
}

impl Mode {
    /// Whether the old contents are of no use.
    pub fn discards(self) -> bool {
        matches!(self, Self::Overwrite | Self::Replace)
    }
}

/// A run of a buffer's elements, and what one command does with it.
#[derive(Clone)]
pub struct Access {
    /// The buffer.
    pub storage: Arc<Storage>,
    /// The run.
    pub elements: Range<usize>,
    /// What is done.
    pub mode: Mode,
    /// The first stage that uses it.
    pub first_use: Option<u32>,
    /// Whether that stage starts each element from zero itself, so that the memory needs no clearing.
    pub fresh: bool,
    /// Whether the buffer's whole contents are dead when the command starts. Submission finds that out.
    pub replaces_all: bool,
}

impl Access {
    /// An access that no stage has used yet.
    pub fn new(storage: Arc<Storage>, elements: Range<usize>, mode: Mode) -> Self {
        Self { storage, elements, mode, first_use: None, fresh: false, replaces_all: false }
    }

    /// The run, in bytes.
    pub fn bytes(&self) -> Range<usize> {
        self.storage.bytes(&self.elements)
    }

    /// Whether this stage must take its own elements for zero, whatever the memory holds.
    pub fn is_fresh_in(&self, stage: usize) -> bool {
        self.fresh && self.first_use == Some(stage as u32)
    }

    /// Whether the run is all of the buffer.
    pub fn is_whole(&self) -> bool {
        self.elements == (0..self.storage.element_count())
    }

    /// Whether both have some element of one buffer.
    pub fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && self.elements.start.max(other.elements.start) < self.elements.end.min(other.elements.end)
    }

    /// Ends a download.
    ///
    /// # Safety
    /// `staged` must point to valid elements for the whole access, and the caller must be its `Action::Download`.
    pub unsafe fn store_on_host(&self, staged: *const u8) -> Result<(), Error> {
        let block = self.storage.on_host(if self.is_whole() { Intent::ReplaceAll } else { Intent::Write })?;
        // SAFETY: the bytes lie in the block, and whoever uses them there follows the download.
        unsafe { block.start().add(self.bytes().start).copy_from_nonoverlapping(staged, self.bytes().len()) };
        Ok(())
    }
}

/// Sets `replaces_all` on each access that discards a whole buffer, and is the command's only one to that.
pub(crate) fn mark_replacements(accesses: &mut [Access]) {
    if !accesses.iter().any(|access| access.mode.discards()) {
        return;
    }
    let mut by_buffer: SmallVec<[_; 16]> = accesses.iter_mut().filter(|access| !access.elements.is_empty()).collect();
    by_buffer.sort_unstable_by_key(|access| Arc::as_ptr(&access.storage));
    for of_buffer in by_buffer.chunk_by_mut(|one, other| Arc::ptr_eq(&one.storage, &other.storage)) {
        if let [only] = of_buffer {
            only.replaces_all = only.mode.discards() && only.is_whole();
        }
    }
}
