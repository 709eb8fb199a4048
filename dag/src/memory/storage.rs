//! All the copies of one buffer.

use std::alloc::Layout;
use std::any::{Any, TypeId};
use std::ops::Range;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;
use windrow_kernel::Element;

use super::block::{HostBlock, out_of_host_memory};
use crate::device::DeviceId;
use crate::error::Error;
use crate::sync::Mutex;

/// What a user of the host copy is about to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// Only read it.
    Read,
    /// Write some of it.
    Write,
    /// Write all of it, and read nothing of what it holds.
    ReplaceAll,
}

/// An accelerator's own record of its copy.
pub type DeviceMemory = Arc<dyn Any + Send + Sync>;

/// Remembers a buffer's readers, and so needs to know when they have finished.
pub(crate) trait ReaderList: Send + Sync {
    /// Forgets those that have, and gives the most that any part of the buffer still has.
    fn shed(&self) -> usize;
}

/// A buffer's memory. Each copy is made on first use, and pending commands keep them all alive.
pub struct Storage {
    len: usize,
    element: Layout,
    element_type: TypeId,
    host: Mutex<Option<Arc<HostBlock>>>,
    devices: Mutex<SmallVec<[(DeviceId, DeviceMemory); 1]>>,
    pub(crate) readers: Weak<dyn ReaderList>,
    /// At least the number of readers that the list could shed.
    pub(crate) listed_readers: std::sync::atomic::AtomicUsize,
}

impl Storage {
    pub(crate) fn new<T: Element>(len: usize, host: Option<HostBlock>, readers: Weak<dyn ReaderList>) -> Arc<Self> {
        Arc::new(Self {
            len,
            element: Layout::new::<T>(),
            element_type: TypeId::of::<T>(),
            host: Mutex::new(host.map(Arc::new)),
            devices: Mutex::new(SmallVec::new()),
            readers,
            listed_readers: 0.into(),
        })
    }

    /// The number of elements.
    pub fn element_count(&self) -> usize {
        self.len
    }

    /// The type of the elements.
    pub fn element_type(&self) -> TypeId {
        self.element_type
    }

    /// The size in bytes, which saturates for a buffer that could never be allocated.
    pub fn size(&self) -> usize {
        self.len.saturating_mul(self.element.size())
    }

    /// The bytes of a run of elements.
    pub fn bytes(&self, elements: &Range<usize>) -> Range<usize> {
        elements.start.saturating_mul(self.element.size())..elements.end.saturating_mul(self.element.size())
    }

    /// The host copy, made as zeros on first use, and copied first if a writer finds it frozen.
    pub fn on_host(&self, intent: Intent) -> Result<Arc<HostBlock>, Error> {
        let mut host = self.host.lock();
        if let Some(block) = host.as_ref().filter(|block| intent == Intent::Read || !block.has_snapshots()) {
            return Ok(block.clone());
        }
        let layout =
            Layout::from_size_align(self.size(), self.element.align()).map_err(|_| out_of_host_memory(self.size()))?;
        let block = HostBlock::zeroed(layout)?;
        if let Some(shared) = host.as_ref().filter(|_| intent != Intent::ReplaceAll) {
            // SAFETY: both blocks have this size. Nothing writes the old one: a snapshot spans the whole buffer, so
            // every earlier writer has finished, and every later one comes through here.
            unsafe { block.start().copy_from_nonoverlapping(shared.start(), self.size()) };
        }
        Ok(host.insert(Arc::new(block)).clone())
    }

    /// Gives up the host copy, for a caller that holds the only handle.
    pub fn take_host(&self) -> Option<Arc<HostBlock>> {
        self.host.lock().take()
    }

    /// An accelerator's copy, if it has one yet.
    pub fn existing_on_device(&self, id: DeviceId) -> Option<DeviceMemory> {
        self.devices.lock().iter().find(|(known, _)| *known == id).map(|(_, memory)| memory.clone())
    }

    /// An accelerator's copy. What `allocate` gives must read as zeros wherever it is read before it is written.
    pub fn on_device(
        &self,
        id: DeviceId,
        allocate: impl FnOnce() -> Result<DeviceMemory, Error>,
    ) -> Result<DeviceMemory, Error> {
        if let Some(memory) = self.existing_on_device(id) {
            return Ok(memory);
        }
        // Allocating can be slow, so it happens outside the lock, and the loser of a race frees its own.
        let memory = allocate()?;
        let mut devices = self.devices.lock();
        if let Some((_, first)) = devices.iter().find(|(known, _)| *known == id) {
            return Ok(first.clone());
        }
        devices.push((id, memory.clone()));
        Ok(memory)
    }
}
