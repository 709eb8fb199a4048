//! A buffer as submissions see it: its memory, with its history.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;
use windrow_kernel::Element;

use super::place::Place;
use super::registration::Registration;
use super::tracker::Tracker;
use crate::backend::Accelerator;
use crate::error::Error;
use crate::memory::access::Access;
use crate::memory::block::HostBlock;
use crate::memory::storage::{DeviceMemory, ReaderList, Storage};
use crate::sync::Mutex;

/// What a buffer's handles share. Submitted commands keep only the storage, so the history goes with the last handle.
pub struct Tracked {
    storage: Arc<Storage>,
    tracker: Mutex<Tracker>,
}

impl Tracked {
    /// `home` is where the contents are, or `None` if they are zeros.
    fn new<T: Element>(len: usize, host: Option<HostBlock>, home: Option<Place>) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            storage: Storage::new::<T>(len, host, this.clone()),
            tracker: Mutex::new(Tracker::new(len, home)),
        })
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

impl ReaderList for Tracked {
    fn shed(&self) -> usize {
        self.tracker.lock().shed_readers()
    }
}

/// Registers all accesses at once. One by one, two submissions could each come first on a buffer, and form a cycle.
///
/// `buffers` has the buffer of every access, in any order.
pub(crate) fn register(buffers: &mut [Arc<Tracked>], accesses: &[Access], registration: &mut Registration<'_>) {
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
