//! A buffer's memory on the host and on accelerators. The tracker knows which of it is up to date.

use std::alloc::{self, Layout};
use std::any::Any;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use smallvec::SmallVec;
use windrow::Element;

use crate::error::error;
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicUsize, Ordering};
use crate::tracker::{Place, Tracker};
use crate::{Error, ErrorKind};

/// Host memory that always holds valid elements, laid out as a `Vec` of them would be.
pub(crate) struct HostBlock {
    pub start: NonNull<u8>,
    layout: Layout,
    /// While snapshots share the block, a writer must take a copy.
    pub snapshots: AtomicUsize,
}

// SAFETY: the block owns its memory, elements are `Send` and `Sync`, and the DAG orders the accesses.
unsafe impl Send for HostBlock {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBlock {}

pub(crate) fn out_of_host_memory(bytes: usize) -> Error {
    error(
        ErrorKind::OutOfMemory,
        format_args!("the host cannot allocate {bytes} bytes: use smaller buffers, or work in chunks"),
    )
}

impl HostBlock {
    fn zeroed(layout: Layout) -> Result<Self, Error> {
        let start = match layout.size() {
            0 => std::ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc_zeroed(layout) },
        };
        let start = NonNull::new(start).ok_or_else(|| out_of_host_memory(layout.size()))?;
        Ok(Self { start, layout, snapshots: AtomicUsize::new(0) })
    }

    pub fn from_vec<T: Element>(vec: Vec<T>) -> Self {
        let mut vec = ManuallyDrop::new(vec);
        let layout = Layout::array::<T>(vec.capacity()).expect("the vector was allocated with this layout");
        let start = NonNull::new(vec.as_mut_ptr().cast()).expect("a vector's pointer is never null");
        Self { start, layout, snapshots: AtomicUsize::new(0) }
    }

    /// # Safety
    /// The block must have been made for `len` elements of type `T`.
    pub unsafe fn into_vec<T: Element>(self, len: usize) -> Vec<T> {
        let block = ManuallyDrop::new(self);
        let capacity = block.layout.size().checked_div(size_of::<T>()).unwrap_or(len);
        // SAFETY: the memory came from the global allocator with the layout of `capacity` elements.
        unsafe { Vec::from_raw_parts(block.start.as_ptr().cast(), len, capacity) }
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: the memory was allocated with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
        }
    }
}

/// What a user of the host copy is about to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    Write,
    ReplaceAll,
}

type DeviceMemory = Arc<dyn Any + Send + Sync>;

pub struct Storage {
    pub(crate) len: usize,
    element: Layout,
    host: Mutex<Option<Arc<HostBlock>>>,
    devices: Mutex<SmallVec<[(usize, DeviceMemory); 1]>>,
    pub(crate) tracker: Mutex<Tracker>,
    /// At least the number of readers that the tracker could shed.
    pub(crate) listed_readers: std::sync::atomic::AtomicUsize,
}

impl Storage {
    /// `home` is where the contents are, or `None` if they are zeros.
    pub(crate) fn new<T: Element>(len: usize, host: Option<HostBlock>, home: Option<Place>) -> Arc<Self> {
        Arc::new(Self {
            len,
            element: Layout::new::<T>(),
            host: Mutex::new(host.map(Arc::new)),
            devices: Mutex::new(SmallVec::new()),
            tracker: Mutex::new(Tracker::new(len, home)),
            listed_readers: 0.into(),
        })
    }

    /// Saturates for a buffer that could never be allocated.
    pub fn size(&self) -> usize {
        self.len.saturating_mul(self.element.size())
    }

    pub fn bytes(&self, elements: &Range<usize>) -> Range<usize> {
        elements.start.saturating_mul(self.element.size())..elements.end.saturating_mul(self.element.size())
    }

    /// The host copy, made as zeros on first use.
    pub(crate) fn on_host(&self, intent: Intent) -> Result<Arc<HostBlock>, Error> {
        let mut host = self.host.lock();
        if let Some(block) =
            host.as_ref().filter(|block| intent == Intent::Read || block.snapshots.load(Ordering::Acquire) == 0)
        {
            return Ok(block.clone());
        }
        let layout =
            Layout::from_size_align(self.size(), self.element.align()).map_err(|_| out_of_host_memory(self.size()))?;
        let block = HostBlock::zeroed(layout)?;
        if let Some(shared) = host.as_ref().filter(|_| intent != Intent::ReplaceAll) {
            // SAFETY: both blocks have this size. Nothing writes the old one: a snapshot spans the whole buffer, so
            // every earlier writer has finished, and every later one comes through here.
            unsafe { block.start.copy_from_nonoverlapping(shared.start, self.size()) };
        }
        Ok(host.insert(Arc::new(block)).clone())
    }

    /// Gives up the host copy, for a caller that holds the only handle.
    pub(crate) fn take_host(&self) -> Option<Arc<HostBlock>> {
        self.host.lock().take()
    }

    /// An accelerator's copy, if it has one yet.
    pub fn existing_on_device(&self, id: usize) -> Option<Arc<dyn Any + Send + Sync>> {
        self.devices.lock().iter().find(|(known, _)| *known == id).map(|(_, memory)| memory.clone())
    }

    /// An accelerator's copy. What `allocate` gives must read as zeros wherever it is read before it is written.
    pub fn on_device(
        &self,
        id: usize,
        allocate: impl FnOnce() -> Result<Arc<dyn Any + Send + Sync>, Error>,
    ) -> Result<Arc<dyn Any + Send + Sync>, Error> {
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
