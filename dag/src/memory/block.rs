//! A buffer's copy on the host, and how snapshots share it.
//!
//! A block that is [`Frozen`] is never written. A snapshot freezes it inside a command that reads the whole buffer, so
//! no writer is running then, or by cloning another, so the count is not zero. Each writer looks at the count when it
//! starts, and takes a copy unless that is zero. So the count never rises from zero under a writer.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;

use windrow_kernel::Element;
use windrow_reduction::host::room::ask_for_huge_pages;

use crate::error::{Error, ErrorKind, error};
use crate::sync::atomic::{AtomicUsize, Ordering};

/// Host memory that always holds valid elements, laid out as a `Vec` of them would be.
pub struct HostBlock {
    start: NonNull<u8>,
    layout: Layout,
    /// While snapshots share the block, a writer must take a copy.
    snapshots: AtomicUsize,
}

// SAFETY: the block owns its memory, elements are `Send` and `Sync`, and the DAG orders the accesses.
unsafe impl Send for HostBlock {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBlock {}

/// The error of an allocation that failed.
pub fn out_of_host_memory(bytes: usize) -> Error {
    error(
        ErrorKind::OutOfMemory,
        format_args!("the host cannot allocate {bytes} bytes: use smaller buffers, or work in chunks"),
    )
}

impl HostBlock {
    pub(super) fn zeroed(layout: Layout) -> Result<Self, Error> {
        let start = match layout.size() {
            0 => std::ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc_zeroed(layout) },
        };
        let start = NonNull::new(start).ok_or_else(|| out_of_host_memory(layout.size()))?;
        ask_for_huge_pages(NonNull::slice_from_raw_parts(start, layout.size()));
        Ok(Self { start, layout, snapshots: AtomicUsize::new(0) })
    }

    /// Takes over a vector's memory.
    pub fn from_vec<T: Element>(vec: Vec<T>) -> Self {
        let mut vec = ManuallyDrop::new(vec);
        let layout = Layout::array::<T>(vec.capacity()).expect("the vector was allocated with this layout");
        let start = NonNull::new(vec.as_mut_ptr().cast()).expect("a vector's pointer is never null");
        Self { start, layout, snapshots: AtomicUsize::new(0) }
    }

    /// The first byte.
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// If not, every snapshot's reads are over, and no new one can be made while a writer runs.
    pub(super) fn has_snapshots(&self) -> bool {
        self.snapshots.load(Ordering::Acquire) != 0
    }

    /// Gives the memory back as a vector.
    ///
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

/// Keeps a block from being written.
pub struct Frozen(Arc<HostBlock>);

impl Frozen {
    /// Freezes a block.
    ///
    /// # Safety
    /// No command that writes any part of the block may be running.
    pub unsafe fn new(block: Arc<HostBlock>) -> Self {
        // The DAG orders this before the next writer's look.
        block.snapshots.fetch_add(1, Ordering::Relaxed);
        Self(block)
    }

    /// The first byte.
    pub fn start(&self) -> *const u8 {
        self.0.start()
    }
}

impl Clone for Frozen {
    fn clone(&self) -> Self {
        // SAFETY: the block is frozen already.
        unsafe { Self::new(self.0.clone()) }
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.0.snapshots.fetch_sub(1, Ordering::Release);
    }
}
