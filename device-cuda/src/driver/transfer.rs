//! Uploads and downloads, through pinned memory on streams of their own, so that they overlap with kernels.
//!
//! One thread cannot fill pinned memory as fast as the bus empties it, so a large copy is shared among several.

use std::ops::Range;

use parking_lot::Mutex;
use rayon::prelude::*;
use windrow_dag::error::Error;
use windrow_dag::memory::storage::Storage;

use super::api::*;
use super::context::{Event, Priority, new_stream};
use super::gpu::Gpu;
use super::memory::Memory;
use super::pinned::Lease;

/// Small enough to stay in cache between the host's copy and the device's.
pub const CHUNK_BYTES: usize = 1 << 20;
const PIECE_BYTES: usize = 16 * CHUNK_BYTES;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Upload,
    Download,
}

/// Copies buffers to and from one GPU.
pub struct Copier {
    gpu: &'static Gpu,
    /// The streams that no transfer is using.
    idle_streams: Mutex<Vec<Raw<CUstream>>>,
}

/// One thread's part of a transfer.
struct Piece {
    direction: Direction,
    stream: Raw<CUstream>,
    /// Room for two chunks, or for twice the whole piece.
    staging: Lease,
    device: CUdeviceptr,
    host: *mut u8,
    len: usize,
}

impl Copier {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { gpu, idle_streams: Mutex::default() }
    }

    /// # Safety
    /// `host` must point to as many bytes, which like those on the device are this transfer's to read or to write.
    pub unsafe fn transfer(
        &self,
        direction: Direction,
        storage: &Storage,
        bytes: Range<usize>,
        host: *mut u8,
    ) -> Result<(), Error> {
        let context = self.gpu.context;
        let _bound = context.bind();
        let replaces_all = direction == Direction::Upload && bytes.len() == storage.size();
        let memory = Memory::of(context, storage, replaces_all)?;
        let host = &Raw(host);
        let pieces = bytes.len().div_ceil(PIECE_BYTES);
        let copy_piece = move |piece: usize| {
            let _bound = context.bind();
            let first = piece * PIECE_BYTES;
            let len = PIECE_BYTES.min(bytes.len() - first);
            let staging = self.gpu.pinned.lease(2 * len.min(CHUNK_BYTES))?;
            let idle = self.idle_streams.lock().pop();
            let stream = idle.map_or_else(|| new_stream(Priority::High), Ok)?;
            let device = memory.address_for(|| stream)? + (bytes.start + first) as u64;
            let piece = Piece { direction, stream, staging, device, host: host.0.wrapping_add(first), len };
            // SAFETY: the pieces are apart, and lie within what the caller promised.
            let copied = unsafe { self.copy(&piece) };
            // Even after an error, the stream must be done with the staging memory.
            let drained = drain(stream);
            self.idle_streams.lock().push(stream);
            copied.and(drained)
        };
        if pieces == 1 { copy_piece(0) } else { (0..pieces).into_par_iter().try_for_each(copy_piece) }
    }

    /// Copies chunks through the two halves of the staging in turn: the host works on one while the bus has the other.
    ///
    /// # Safety
    /// Both of the piece's addresses must have its length, for this copy alone.
    unsafe fn copy(&self, piece: &Piece) -> Result<(), Error> {
        let Piece { direction, stream, ref staging, device, host, len } = *piece;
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
                on_the_bus[chunk % 2] = Some(self.gpu.context.record(stream, false)?);
            }
        }
        Ok(())
    }
}
