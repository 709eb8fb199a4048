//! Buffers' memory on the device, and pinned memory on the host.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use windrow_handler::__private::Storage;
use windrow_handler::Error;

use super::api::*;
use super::context::{Context, Event};

/// A buffer's copy on one GPU. Commands hold the buffer until they have finished, so it is idle when dropped.
pub struct Memory {
    context: &'static Context,
    address: CUdeviceptr,
    source: Source,
    is_ready: AtomicBool,
}

enum Source {
    /// With the point at which it has been allocated and cleared.
    Pool(Event),
    Foreign {
        _owner: Mutex<Box<dyn Any + Send>>,
    },
}

impl Memory {
    /// The buffer's memory, which is allocated on first use, and cleared unless `will_be_replaced`.
    pub fn of(context: &'static Context, storage: &Storage, will_be_replaced: bool) -> Result<Arc<Self>, Error> {
        let memory = storage.on_device(context.ordinal, || {
            let (bytes, stream) = (storage.size().max(1), context.service);
            let address = context.allocate(bytes, stream)?;
            if !will_be_replaced {
                // SAFETY: the memory was just allocated on this stream.
                unsafe { clear(address, bytes, stream)? };
            }
            let source = Source::Pool(context.record(stream, false)?);
            Ok(Arc::new(Self { context, address, source, is_ready: AtomicBool::new(false) }))
        })?;
        Ok(memory.downcast().expect("this back end made the copy"))
    }

    pub fn foreign(context: &'static Context, address: CUdeviceptr, owner: Box<dyn Any + Send>) -> Self {
        Self {
            context,
            address,
            source: Source::Foreign { _owner: Mutex::new(owner) },
            is_ready: AtomicBool::new(true),
        }
    }

    /// The address, for work enqueued on `stream` from now on.
    pub fn address_for(&self, stream: Raw<CUstream>) -> Result<CUdeviceptr, Error> {
        if let (false, Source::Pool(ready)) = (self.is_ready.load(Ordering::Relaxed), &self.source) {
            if ready.has_passed()? { self.is_ready.store(true, Ordering::Relaxed) } else { ready.precede(stream)? }
        }
        Ok(self.address)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let _bound = self.context.bind();
        if let Source::Pool(_) = self.source {
            // SAFETY: nothing uses the memory any more. It fails only after a fault, when all memory is lost anyway.
            let _ = unsafe { cuMemFreeAsync(self.address, self.context.service.0) };
        }
    }
}

/// # Safety
/// Work on `stream` must be allowed to write these bytes.
pub unsafe fn clear(address: CUdeviceptr, bytes: usize, stream: Raw<CUstream>) -> Result<(), Error> {
    if bytes == 0 {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    unsafe { cuMemsetD8Async(address, 0, bytes, stream.0) }.check("clearing memory")
}

/// Zeroed device memory that is never freed.
pub fn allocate_for_good(context: &Context, bytes: usize) -> Result<CUdeviceptr, Error> {
    // SAFETY: the memory is new, and nothing else gets it before the clearing has ended.
    unsafe {
        let address = create("allocating working memory", |address| cuMemAlloc_v2(address, bytes))?;
        clear(address, bytes, context.service)?;
        cuStreamSynchronize(context.service.0).check("clearing memory").map(|()| address)
    }
}

/// Pinned host memory, which the device reaches at the same address. Pinning is slow, so pieces are kept for reuse.
pub struct PinnedPool {
    /// By the logarithm of their size.
    free: [Mutex<Vec<Raw<*mut u8>>>; usize::BITS as usize],
}

const SMALLEST_LEASE: usize = 256;
const SLAB_BYTES: usize = 256 << 10;

impl PinnedPool {
    pub fn new() -> Self {
        Self { free: std::array::from_fn(|_| Mutex::default()) }
    }

    pub fn lease(&'static self, bytes: usize) -> Result<Lease, Error> {
        let size = bytes.max(SMALLEST_LEASE).next_power_of_two();
        let free = &self.free[size.ilog2() as usize];
        if let Some(start) = free.lock().pop() {
            return Ok(Lease { free, start });
        }
        let slab_bytes = size.max(SLAB_BYTES);
        // SAFETY: the place for the result is valid.
        let slab = create("pinning host memory", |slab| unsafe {
            cuMemHostAlloc(slab, slab_bytes, HOST_PORTABLE_AND_MAPPED)
        })?;
        free.lock().extend((size..slab_bytes).step_by(size).map(|offset| Raw(slab.wrapping_add(offset))));
        Ok(Lease { free, start: Raw(slab) })
    }
}

/// Drop it only once the device has finished with it.
pub struct Lease {
    free: &'static Mutex<Vec<Raw<*mut u8>>>,
    start: Raw<*mut u8>,
}

impl Lease {
    pub fn start(&self) -> *mut u8 {
        self.start.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.free.lock().push(self.start);
    }
}
