//! Pinned memory on the host.

use parking_lot::Mutex;
use windrow_dag::error::Error;

use super::api::{HOST_PORTABLE_AND_MAPPED, Raw, create, cuMemHostAlloc};

/// Pinned host memory, which the device reaches at the same address. Pinning is slow, so pieces are kept for reuse.
pub struct PinnedPool {
    /// By the logarithm of their size.
    free: [Mutex<Vec<Raw<*mut u8>>>; usize::BITS as usize],
}

const SMALLEST_LEASE: usize = 256;
const SLAB_BYTES: usize = 256 << 10;

fn size_for(bytes: usize) -> usize {
    bytes.max(SMALLEST_LEASE).next_power_of_two()
}

impl PinnedPool {
    pub fn new() -> Self {
        Self { free: std::array::from_fn(|_| Mutex::default()) }
    }

    /// Whether so many leases of this size can be had without pinning more.
    pub fn has_ready(&self, bytes: usize, count: usize) -> bool {
        self.free[size_for(bytes).ilog2() as usize].lock().len() >= count
    }

    pub fn lease(&'static self, bytes: usize) -> Result<Lease, Error> {
        let size = size_for(bytes);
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
