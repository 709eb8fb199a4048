//! Device memory that one stage uses and the next may reuse, since a stream runs them in order.

use windrow_handler::Error;

use super::api::*;
use super::context::Context;
use super::memory::clear;
use super::parameters::Meeting;

/// Enough for the trees of most launches, which then allocate nothing.
pub const WORKSPACE_BYTES: usize = 4 << 20;
/// The start of a workspace holds tickets, which are zero between launches.
pub const TICKET_BYTES: usize = 64 << 10;

pub struct Scratch {
    context: &'static Context,
    stream: Raw<CUstream>,
    workspace: CUdeviceptr,
    used: usize,
    used_tickets: usize,
    pooled: Vec<CUdeviceptr>,
}

impl Scratch {
    pub fn new(context: &'static Context, stream: Raw<CUstream>, workspace: CUdeviceptr) -> Self {
        Self { context, stream, workspace, used: TICKET_BYTES, used_tickets: 0, pooled: Vec::new() }
    }

    pub fn take(&mut self, count: usize, size: usize) -> Result<CUdeviceptr, Error> {
        let bytes = count.saturating_mul(size).checked_next_multiple_of(256).unwrap_or(usize::MAX);
        if bytes <= WORKSPACE_BYTES - self.used {
            self.used += bytes;
            return Ok(self.workspace + (self.used - bytes) as u64);
        }
        self.context.allocate(bytes, self.stream).inspect(|&address| self.pooled.push(address))
    }

    pub fn take_zeroed(&mut self, count: usize, size: usize) -> Result<CUdeviceptr, Error> {
        let address = self.take(count, size)?;
        // SAFETY: these bytes were just set aside for work on this stream.
        unsafe { clear(address, count * size, self.stream) }.map(|()| address)
    }

    /// Room for `grid_tree` over this many roots.
    pub fn meeting(&mut self, roots: usize, size: usize) -> Result<Meeting, Error> {
        if roots <= 1 || size == 0 {
            return Ok(Meeting::default());
        }
        // Each level has at most a 32nd of the one below, rounded up.
        let upper = roots / 31 + 16;
        let tickets = if 4 * upper <= TICKET_BYTES - self.used_tickets {
            self.used_tickets += 4 * upper;
            self.workspace + (self.used_tickets - 4 * upper) as u64
        } else {
            self.take_zeroed(upper, 4)?
        };
        Ok(Meeting { tickets, roots: self.take(roots + upper, size)? })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for &address in &self.pooled {
            // SAFETY: the stream frees it after the work that uses it.
            let _ = unsafe { cuMemFreeAsync(address, self.stream.0) };
        }
    }
}
