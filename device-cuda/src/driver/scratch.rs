//! Device memory that one stage uses and the next may reuse, since a stream runs them in order.

use windrow_dag::error::Error;

use super::api::CUdeviceptr;
use super::context::Context;
use super::memory::clear;
use super::stream::{Stream, WORKSPACE_BYTES};
use windrow_device_gpu::plan::stage::Region;

/// The start of a workspace holds tickets, which are zero between launches.
const TICKET_BYTES: usize = 64 << 10;

/// At least what a stage with these regions takes from the pool.
pub fn pooled_bytes(regions: &[Region]) -> usize {
    let on_device = regions.iter().map(|region| match *region {
        Region::Scratch(bytes) | Region::Zeroed(bytes) | Region::Tickets(bytes) => bytes.saturating_add(256),
        Region::Result(_) => 0,
    });
    let total = on_device.fold(0, usize::saturating_add);
    if total <= WORKSPACE_BYTES - TICKET_BYTES { 0 } else { total }
}

/// Takes from a stream's workspace, and from the pool what does not fit there.
pub struct Scratch {
    context: &'static Context,
    stream: &'static Stream,
    used: usize,
    used_tickets: usize,
    pooled: Vec<CUdeviceptr>,
}

impl Scratch {
    /// Nothing else may be enqueued on the stream until it is dropped.
    pub fn new(context: &'static Context, stream: &'static Stream) -> Self {
        Self { context, stream, used: TICKET_BYTES, used_tickets: 0, pooled: Vec::new() }
    }

    pub fn take(&mut self, bytes: usize) -> Result<CUdeviceptr, Error> {
        let bytes = bytes.checked_next_multiple_of(256).unwrap_or(usize::MAX);
        if bytes > WORKSPACE_BYTES - self.used {
            return self.context.allocate(bytes, self.stream.raw()).inspect(|&address| self.pooled.push(address));
        }
        let address = self.stream.workspace + self.used as u64;
        self.used += bytes;
        Ok(address)
    }

    pub fn take_zeroed(&mut self, bytes: usize) -> Result<CUdeviceptr, Error> {
        let address = self.take(bytes)?;
        // SAFETY: these bytes were just set aside for work on this stream.
        unsafe { clear(address, bytes, self.stream.raw()) }.map(|()| address)
    }

    /// Zeros that the stage must leave as zeros.
    pub fn take_tickets(&mut self, bytes: usize) -> Result<CUdeviceptr, Error> {
        if bytes > TICKET_BYTES - self.used_tickets {
            return self.take_zeroed(bytes);
        }
        let address = self.stream.workspace + self.used_tickets as u64;
        self.used_tickets += bytes.next_multiple_of(8);
        Ok(address)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for &address in &self.pooled {
            // SAFETY: the stream frees it after the work that uses it.
            unsafe { self.context.allocator.free(address, self.stream.raw()) };
        }
    }
}
