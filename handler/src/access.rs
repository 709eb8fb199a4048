//! One command's claim on a run of a buffer's elements.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use crate::Error;
use crate::storage::{HostBlock, Intent, Storage};

/// Each access's block, with its offset in bytes.
pub(crate) type Pins = SmallVec<[(Arc<HostBlock>, usize); 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// Keeps the old contents.
    Write,
    /// Needs none of the old contents, and starts from zeros.
    Overwrite,
    /// Needs none of the old contents, and stores every element.
    Replace,
}

impl Mode {
    pub fn discards(self) -> bool {
        matches!(self, Self::Overwrite | Self::Replace)
    }
}

pub struct Access {
    pub storage: Arc<Storage>,
    pub elements: Range<usize>,
    pub mode: Mode,
    /// The first stage that uses it.
    pub(crate) first_use: Option<u32>,
    /// Whether that stage starts each element from zero itself, so that the memory needs no clearing.
    pub(crate) fresh: bool,
}

impl Access {
    pub(crate) fn new(storage: Arc<Storage>, elements: Range<usize>, mode: Mode) -> Self {
        Self { storage, elements, mode, first_use: None, fresh: false }
    }

    pub fn bytes(&self) -> Range<usize> {
        self.storage.bytes(&self.elements)
    }

    pub fn is_fresh_in(&self, stage: usize) -> bool {
        self.fresh && self.first_use == Some(stage as u32)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.elements == (0..self.storage.len)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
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
        unsafe { block.start.as_ptr().add(self.bytes().start).copy_from_nonoverlapping(staged, self.bytes().len()) };
        Ok(())
    }

    /// Pins the host copies of all these accesses, and gives the address of each.
    pub(crate) fn pin_on_host(all: &[Access]) -> Result<Pins, Error> {
        // A writer may replace the block, so those go first, and readers of the same buffer get the new one.
        for access in all.iter().filter(|access| access.mode != Mode::Read && !access.elements.is_empty()) {
            access.storage.on_host(if access.replaces_all(all) { Intent::ReplaceAll } else { Intent::Write })?;
        }
        let mut pins = Pins::with_capacity(all.len());
        for access in all {
            pins.push((access.storage.on_host(Intent::Read)?, access.bytes().start));
        }
        Ok(pins)
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        // Each pending reader holds the storage, so once most of those listed have let go, shedding them pays.
        let (listed, holders) = (self.storage.listed_readers.load(Ordering::Relaxed), Arc::strong_count(&self.storage));
        if self.mode == Mode::Read && listed > 32 && listed > 2 * holders {
            let left = self.storage.tracker.lock().shed_readers();
            self.storage.listed_readers.store(left.min(holders), Ordering::Relaxed);
        }
    }
}
