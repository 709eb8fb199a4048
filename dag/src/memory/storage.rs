//! All the copies of one buffer.

use std::alloc::Layout;
use std::any::{Any, TypeId};
use std::ops::Range;
use std::sync::Arc;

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

/// A buffer's memory. Each copy is made on first use, and pending commands keep them all alive.
pub struct Storage {
    len: usize,
    element: Layout,
    element_type: TypeId,
    host: Mutex<Option<Arc<HostBlock>>>,
    /// Held by a writer while it decides on its block, and makes that. Readers go on with the old one meanwhile.
    replacing: Mutex<()>,
    devices: Mutex<SmallVec<[(DeviceId, DeviceMemory); 1]>>,
}

impl Storage {
    pub(crate) fn new<T: Element>(len: usize, host: Option<HostBlock>) -> Arc<Self> {
        Arc::new(Self {
            len,
            element: Layout::new::<T>(),
            element_type: TypeId::of::<T>(),
            host: Mutex::new(host.map(Arc::new)),
            replacing: Mutex::new(()),
            devices: Mutex::new(SmallVec::new()),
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
    ///
    /// A reader never waits for that: what it reads is the same in the old block.
    pub fn on_host(&self, intent: Intent) -> Result<Arc<HostBlock>, Error> {
        if intent == Intent::Read {
            return self.current_block();
        }
        let _replacing = self.replacing.lock();
        let current = self.current_block()?;
        if !current.has_snapshots() {
            return Ok(current);
        }
        let block = self.new_block()?;
        if intent != Intent::ReplaceAll {
            // SAFETY: both blocks have this size. Nothing writes the old one: a snapshot spans the whole buffer, so
            // every earlier writer has finished, and every later one comes through here.
            unsafe { block.start().copy_from_nonoverlapping(current.start(), self.size()) };
        }
        *self.host.lock() = Some(block.clone());
        Ok(block)
    }

    fn current_block(&self) -> Result<Arc<HostBlock>, Error> {
        let mut host = self.host.lock();
        match &*host {
            Some(block) => Ok(block.clone()),
            None => Ok(host.insert(self.new_block()?).clone()),
        }
    }

    fn new_block(&self) -> Result<Arc<HostBlock>, Error> {
        let layout =
            Layout::from_size_align(self.size(), self.element.align()).map_err(|_| out_of_host_memory(self.size()))?;
        HostBlock::zeroed(layout).map(Arc::new)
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
