//! One command's claim on a run of a buffer's elements.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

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
}

impl Access {
    /// An access that no stage has used yet.
    pub fn new(storage: Arc<Storage>, elements: Range<usize>, mode: Mode) -> Self {
        Self { storage, elements, mode, first_use: None, fresh: false }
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

    /// Whether the buffer's whole contents are dead when the command starts, given all of the command's accesses.
    pub fn replaces_all(&self, all: &[Access]) -> bool {
        self.mode.discards()
            && self.is_whole()
            && all.iter().all(|other| std::ptr::eq(self, other) || !self.overlaps(other))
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

impl Drop for Access {
    fn drop(&mut self) {
        // Each pending reader holds the storage, so once most of those listed have let go, shedding them pays.
        let listed = self.storage.listed_readers.load(Ordering::Relaxed);
        let holders = Arc::strong_count(&self.storage);
        if self.mode == Mode::Read && listed > 32 && listed > 2 * holders {
            let left = self.storage.readers.upgrade().map_or(0, |readers| readers.shed());
            self.storage.listed_readers.store(left.min(holders), Ordering::Relaxed);
        }
    }
}
