//! Memory on the device.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use windrow_dag::error::Error;
use windrow_dag::memory::storage::Storage;
use windrow_dag::panic::discard;

use super::api::*;
use super::context::{Context, Event};

/// A buffer's copy on one GPU. Commands hold the buffer until they have finished, so it is idle when dropped.
pub struct Memory {
    context: &'static Context,
    address: CUdeviceptr,
    /// What keeps another library's memory alive. Without one, the memory is the pool's.
    owner: Mutex<Option<Box<dyn Any + Send>>>,
    /// The point from which it can be used, unless it always could.
    ready: Option<Event>,
    is_ready: AtomicBool,
}

impl Memory {
    /// The buffer's memory, which is allocated on first use, and cleared unless `will_be_replaced`.
    pub fn of(context: &'static Context, storage: &Storage, will_be_replaced: bool) -> Result<Arc<Self>, Error> {
        let memory = storage.on_device(context.id, || {
            let bytes = storage.size().max(1);
            let address = context.allocate(bytes, context.service)?;
            let mut memory = Self { context, address, owner: Mutex::new(None), ready: None, is_ready: false.into() };
            if !will_be_replaced {
                // SAFETY: the memory was just allocated on this stream.
                unsafe { clear(address, bytes, context.service)? };
            }
            memory.ready = Some(context.record(context.service, false)?);
            Ok(Arc::new(memory))
        })?;
        Ok(memory.downcast().expect("this back end made the copy"))
    }

    pub fn foreign(
        context: &'static Context,
        address: CUdeviceptr,
        owner: Box<dyn Any + Send>,
        ready: Option<Event>,
    ) -> Self {
        Self { context, address, owner: Mutex::new(Some(owner)), ready, is_ready: false.into() }
    }

    /// It never changes. Work may use it only after [`address_for`](Self::address_for) its stream.
    pub fn address(&self) -> CUdeviceptr {
        self.address
    }

    /// The address, for work enqueued on a stream from now on. It asks for that only while the memory is new.
    pub fn address_for(&self, stream: impl FnOnce() -> Raw<CUstream>) -> Result<CUdeviceptr, Error> {
        if let Some(ready) = self.ready.as_ref().filter(|_| !self.is_ready.load(Ordering::Relaxed)) {
            if ready.has_passed()? { self.is_ready.store(true, Ordering::Relaxed) } else { ready.precede(stream())? }
        }
        Ok(self.address)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // An owner frees through the driver too, and so needs the context as well.
        let _bound = self.context.bind();
        match self.owner.get_mut().take() {
            Some(owner) => {
                discard(owner);
                rebind(self.context.raw);
            }
            // SAFETY: nothing uses the memory any more.
            None => unsafe { self.context.allocator.free(self.address, self.context.service) },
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
        drain(context.service).map(|()| address)
    }
}
