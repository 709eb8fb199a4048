//! A buffer as submissions see it: its memory, with its history.

use std::sync::Arc;

use smallvec::SmallVec;
use windrow_kernel::Element;

use super::contents::Contents;
use super::place::Place;
use super::readers::Readers;
use super::registration::Registration;
use crate::backend::Accelerator;
use crate::error::Error;
use crate::memory::access::{Access, Mode};
use crate::memory::block::HostBlock;
use crate::memory::storage::{DeviceMemory, Storage};
use crate::sync::Mutex;

/// What a buffer's handles share. Submitted commands keep only the storage, so the history goes with the last handle.
pub struct Tracked {
    storage: Arc<Storage>,
    tracker: Mutex<Tracker>,
}

impl Tracked {
    /// `home` is where the contents are, or `None` if they are zeros.
    fn new<T: Element>(len: usize, host: Option<HostBlock>, home: Option<Place>) -> Arc<Self> {
        let tracker = Tracker { contents: Contents::new(len, home), readers: Readers::default() };
        Arc::new(Self { storage: Storage::new::<T>(len, host), tracker: Mutex::new(tracker) })
    }

    /// A buffer of zeros, which has no memory yet.
    pub fn zeros<T: Element>(len: usize) -> Arc<Self> {
        Self::new::<T>(len, None, None)
    }

    /// A buffer of a vector's memory.
    pub fn from_vec<T: Element>(elements: Vec<T>) -> Arc<Self> {
        Self::new::<T>(elements.len(), Some(HostBlock::from_vec(elements)), Some(Place::HOST))
    }

    /// A buffer of memory that an accelerator already holds.
    ///
    /// # Safety
    /// `memory` must be what that accelerator keeps for a buffer, with `len` valid elements.
    pub unsafe fn on_device<T: Element>(
        len: usize,
        accelerator: Arc<dyn Accelerator>,
        memory: DeviceMemory,
    ) -> Result<Arc<Self>, Error> {
        let id = accelerator.id();
        let tracked = Self::new::<T>(len, None, Some(Place(Some(accelerator))));
        tracked.storage.on_device(id, || Ok(memory))?;
        Ok(tracked)
    }

    /// The memory.
    pub fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }
}

/// One buffer's history.
struct Tracker {
    contents: Contents,
    readers: Readers,
}

impl Tracker {
    fn add(&mut self, access: &Access, registration: &mut Registration<'_>) {
        if access.mode == Mode::Read {
            self.contents.read(access, registration);
            self.readers.add(&access.elements, registration);
        } else {
            self.contents.write(access, registration);
            self.readers.precede_writer(&access.elements, registration);
        }
    }
}

/// Registers all accesses at once. One by one, two submissions could each come first on a buffer, and form a cycle.
///
/// `buffers` has the buffer of every access, in any order.
pub(crate) fn register(buffers: &mut [Arc<Tracked>], accesses: &[Access], registration: &mut Registration<'_>) {
    if buffers.is_empty() {
        return;
    }
    let address = |buffer: &Arc<Tracked>| Arc::as_ptr(&buffer.storage);
    buffers.sort_unstable_by_key(address);
    let distinct = buffers.chunk_by(Arc::ptr_eq).map(|same| &same[0]);
    let mut trackers: SmallVec<[_; 16]> = distinct.map(|buffer| (address(buffer), buffer.tracker.lock())).collect();

    // In the order of use, so that a stage which reads what an earlier one overwrote needs no old contents.
    let mut in_order: SmallVec<[&Access; 16]> = accesses.iter().filter(|access| !access.elements.is_empty()).collect();
    in_order.sort_by_key(|access| access.first_use);
    for access in in_order {
        let position = trackers.binary_search_by_key(&Arc::as_ptr(&access.storage), |(address, _)| *address);
        trackers[position.expect("every access has its buffer")].1.add(access, registration);
    }
}
