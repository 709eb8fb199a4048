//! What commands on one device share. It lives as long as the process.

use std::sync::Arc;

use parking_lot::Mutex;
use windrow_dag::device::DeviceId;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::memory::storage::Storage;

use super::api::{Buffer, Context};
use super::devices::Described;
use super::lane::Lane;
use super::memory::Memory;
use super::modules::Modules;
use super::probe;
use crate::abilities::Ability;

/// Each idle lane may keep so much scratch. One may keep a share of the device's memory, since allocating that takes milliseconds.
const KEPT_SCRATCH_BYTES: usize = 16 << 20;
const KEPT_SHARE: usize = 16;

pub struct Gpu {
    pub id: DeviceId,
    pub ordinal: usize,
    pub device: Described,
    pub modules: Modules,
    pub lacking: Vec<Ability>,
    context: Context,
    idle_lanes: Mutex<Vec<Lane>>,
}

impl Gpu {
    /// It compiles and runs a test of the device's arithmetic.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let device = Described::of(ordinal)?;
        let unusable = |cause: Error| {
            let message =
                format_args!("{} cannot be used: reinstall its driver, or choose another device. {cause}", device.name);
            error(ErrorKind::Unavailable, message)
        };
        let context = Context::new(device.raw.0).map_err(unusable)?;
        let modules = Modules::new(context, &device);
        let lane = Lane::new(&context).map_err(unusable)?;
        let lacking = probe::lacking(&device, &context, &modules, &lane).map_err(unusable)?;
        Ok(Self {
            id: DeviceId::unique(),
            ordinal,
            device,
            modules,
            lacking,
            context,
            idle_lanes: Mutex::new(vec![lane]),
        })
    }

    /// Lends out a lane, and waits for all that was queued on it. One whose driver has failed is not used again.
    pub fn with_lane<T>(
        &self,
        scratch_bytes: usize,
        work: impl FnOnce(&mut Lane) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut lane = self.take_lane(scratch_bytes)?;
        let outcome = work(&mut lane);
        let finished = lane.queue.finish();
        if finished.is_ok() && outcome.is_ok() {
            self.keep(lane);
        }
        outcome.and_then(|value| finished.map(|()| value))
    }

    fn take_lane(&self, scratch_bytes: usize) -> Result<Lane, Error> {
        let mut idle = self.idle_lanes.lock();
        let ample = idle.iter().rposition(|lane| lane.scratch_bytes() >= scratch_bytes);
        let lane = ample.map(|position| idle.remove(position)).or_else(|| idle.pop());
        drop(idle);
        let mut lane = lane.map_or_else(|| Lane::new(&self.context), Ok)?;
        if lane.scratch_bytes() < scratch_bytes {
            lane.scratch = None;
            let bytes =
                if scratch_bytes < KEPT_SCRATCH_BYTES { scratch_bytes.next_power_of_two() } else { scratch_bytes };
            lane.scratch = Some(self.allocate(&lane, "a command's working memory", bytes, 1)?);
        }
        Ok(lane)
    }

    fn keep(&self, mut lane: Lane) {
        let mut idle = self.idle_lanes.lock();
        let is_large = |lane: &Lane| lane.scratch_bytes() > KEPT_SCRATCH_BYTES;
        let is_too_large = lane.scratch_bytes() > self.device.memory_bytes / KEPT_SHARE;
        let _freed = lane
            .scratch
            .take_if(|scratch| scratch.bytes > KEPT_SCRATCH_BYTES && (is_too_large || idle.iter().any(is_large)));
        idle.push(lane);
        drop(idle);
    }

    /// Clears so many of its first bytes, which also makes a lazy driver allocate it.
    fn allocate(&self, lane: &Lane, purpose: &str, bytes: usize, cleared: usize) -> Result<Buffer, Error> {
        let Described { name, largest_allocation, .. } = &self.device;
        let refusal = |cause: &dyn std::fmt::Display| {
            let message = format_args!(
                "{name} cannot allocate {bytes} bytes for {purpose} ({cause}): use smaller buffers, or work in chunks"
            );
            error(ErrorKind::OutOfMemory, message)
        };
        if bytes > *largest_allocation {
            return Err(refusal(&format_args!("its largest allocation is {largest_allocation} bytes")));
        }
        let attempt = || {
            let buffer = self.context.buffer(bytes)?;
            // SAFETY: nothing else has the buffer yet.
            unsafe { lane.queue.clear(&buffer, 0, cleared.clamp(1, buffer.bytes))? };
            lane.queue.finish().map(|()| buffer)
        };
        let once_more = |_| {
            drop(std::mem::take(&mut *self.idle_lanes.lock()));
            attempt()
        };
        attempt().or_else(once_more).map_err(|cause| refusal(&cause))
    }

    /// The buffer's memory, which is allocated on first use, and cleared unless `will_be_replaced`.
    pub fn memory(&self, lane: &Lane, storage: &Storage, will_be_replaced: bool) -> Result<Arc<Memory>, Error> {
        let memory = storage.on_device(self.id, || {
            let cleared = if will_be_replaced { 0 } else { storage.size() };
            Ok(Arc::new(Memory::new(self.allocate(lane, "a buffer", storage.size(), cleared)?)))
        })?;
        Ok(memory.downcast().expect("this back end made the copy"))
    }
}
