//! Uploads and downloads, through pinned memory on streams of their own, so that they overlap with kernels.
//!
//! One thread cannot fill pinned memory as fast as the bus empties it, so a large copy is shared among several.

use std::ops::Range;

use parking_lot::Mutex;
use rayon::prelude::*;
use windrow_handler::__private::Storage;
use windrow_handler::Error;

use super::Gpu;
use super::api::*;
use super::context::{Event, new_stream};
use super::memory::{Lease, Memory};

/// Small enough to stay in cache between the host's copy and the device's.
const CHUNK_BYTES: usize = 1 << 20;
const PIECE_BYTES: usize = 16 * CHUNK_BYTES;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Upload,
    Download,
}

/// The streams that no transfer is using.
#[derive(Default)]
pub struct Lanes(Mutex<Vec<Raw<CUstream>>>);

impl Gpu {
    /// # Safety
    /// `host` must point to as many bytes, which like those on the device are this transfer's to read or to write.
    pub(super) unsafe fn transfer(
        &'static self,
        direction: Direction,
        storage: &Storage,
        bytes: Range<usize>,
        host: *mut u8,
    ) -> Result<(), Error> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))?;
        let _bound = self.context.bind();
        let (memory, host) = (
            Memory::of(self.context, storage, direction == Direction::Upload && bytes.len() == storage.size())?,
            Raw(host),
        );
        (0..bytes.len().div_ceil(PIECE_BYTES)).into_par_iter().try_for_each(|piece| {
            let (_bound, host, idle) = (self.context.bind(), &host, self.lanes.0.lock().pop());
            let (stream, first) = (idle.map_or_else(new_stream, Ok)?, piece * PIECE_BYTES);
            let len = PIECE_BYTES.min(bytes.len() - first);
            let staging = self.pinned.lease(2 * len.min(CHUNK_BYTES))?;
            let device = memory.address_for(stream)? + (bytes.start + first) as u64;
            // SAFETY: the pieces are apart, and lie within what the caller promised.
            let copied = unsafe { self.copy(direction, stream, &staging, device, host.0.add(first), len) };
            // SAFETY: the stream is never destroyed. Even after an error, it must be done with the staging memory.
            let drained = unsafe { cuStreamSynchronize(stream.0) }.check("copying a buffer");
            self.lanes.0.lock().push(stream);
            copied.and(drained)
        })
    }

    /// Copies chunks through the two halves of `staging` in turn: the host works on one while the bus has the other.
    ///
    /// # Safety
    /// Both addresses must have `len` bytes for this copy alone, and `staging` room for two chunks, or for `len`.
    unsafe fn copy(
        &'static self,
        direction: Direction,
        stream: Raw<CUstream>,
        staging: &Lease,
        device: u64,
        host: *mut u8,
        len: usize,
    ) -> Result<(), Error> {
        let chunks = len.div_ceil(CHUNK_BYTES);
        let place = |chunk: usize| {
            (
                staging.start().wrapping_add(chunk % 2 * CHUNK_BYTES),
                chunk * CHUNK_BYTES,
                CHUNK_BYTES.min(len - chunk * CHUNK_BYTES),
            )
        };
        let mut on_the_bus: [Option<Event>; 2] = [None, None];
        for chunk in 0..chunks + if direction == Direction::Download { 2 } else { 0 } {
            if let Some(arrived) = on_the_bus[chunk % 2].take() {
                arrived.synchronize()?;
                if direction == Direction::Download {
                    let (half, offset, len) = place(chunk - 2);
                    // SAFETY: the chunk has arrived, and lies within `len`.
                    unsafe { host.add(offset).copy_from_nonoverlapping(half, len) };
                }
            }
            if chunk < chunks {
                let (half, offset, len) = place(chunk);
                // SAFETY: the bus is done with this half, and the chunk lies within `len` on both sides.
                let status = unsafe {
                    if direction == Direction::Upload {
                        half.copy_from_nonoverlapping(host.add(offset), len);
                        cuMemcpyHtoDAsync_v2(device + offset as u64, half, len, stream.0)
                    } else {
                        cuMemcpyDtoHAsync_v2(half, device + offset as u64, len, stream.0)
                    }
                };
                status.check("copying a buffer")?;
                on_the_bus[chunk % 2] = Some(self.context.record(stream, false)?);
            }
        }
        Ok(())
    }
}
