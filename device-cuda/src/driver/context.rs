//! One GPU's context, and the pools of what is slow to make. A context lives as long as the process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cust::device::{Device, DeviceAttribute};
use parking_lot::Mutex;
use windrow_dag::device::DeviceId;
use windrow_dag::error::{Error, ErrorKind, error};

use super::api::*;

pub struct Context {
    pub id: DeviceId,
    pub ordinal: usize,
    pub name: String,
    pub architecture: u32,
    pub multiprocessors: usize,
    pub total_memory: usize,
    pub raw: Raw<CUcontext>,
    pool: Raw<CUmemoryPool>,
    /// Allocates, clears and frees buffers, and runs nothing long.
    pub service: Raw<CUstream>,
    /// Without and with timing.
    events: [Mutex<Vec<Raw<CUevent>>>; 2],
    clock: Mutex<Option<Arc<Clock>>>,
}

fn unavailable(message: impl std::fmt::Display) -> Error {
    error(ErrorKind::Unavailable, message)
}

/// The number of GPUs that the driver shows.
///
/// # Errors
/// If the driver does not start, which it does not without a GPU.
pub fn device_count() -> Result<usize, Error> {
    let status = cuInit(0);
    if status != Status::SUCCESS {
        let advice = match status {
            Status::STUB_LIBRARY => "the `libcuda.so.1` on the loader's path is a stub: install a driver",
            _ => "check the driver with `nvidia-smi` and the variable CUDA_VISIBLE_DEVICES",
        };
        return Err(unavailable(format_args!(
            "the CUDA driver has no device: {}; {advice}, or choose the device `host`",
            status.describe()
        )));
    }
    // SAFETY: the driver is initialised.
    create("counting devices", |count| unsafe { cuDeviceGetCount(count) }).map(|count| count as usize)
}

impl Context {
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let count = device_count()?;
        if ordinal >= count {
            return Err(unavailable(format_args!(
                "there is no device cuda:{ordinal}: the driver shows {count}, numbered from 0"
            )));
        }
        let device = checked("finding the device", Device::get_device(ordinal as u32))?;
        let attribute = |attribute| checked("querying the device", device.get_attribute(attribute));
        let model = checked("querying the device", device.name())?;
        let total_memory = checked("querying the device", device.total_memory())?;
        let major = attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let minor = attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        // SAFETY: the place for the result is valid.
        let driver_version = create("asking the driver's version", |version| unsafe { cuDriverGetVersion(version) })?;
        if major < 7 || driver_version < 12010 {
            return Err(unavailable(format_args!(
                "{model} needs compute capability 7.0 and a driver for CUDA 12.1, or later"
            )));
        }
        // SAFETY: the place for the result is valid, and the driver gave the device.
        let raw = Raw(create("creating the context", |raw| unsafe { cuDevicePrimaryCtxRetain(raw, device.as_raw()) })?);
        let _bound = Bound::new(raw);
        Ok(Self {
            id: DeviceId::unique(),
            ordinal,
            name: format!("cuda:{ordinal} ({model})"),
            architecture: (10 * major + minor) as u32,
            multiprocessors: attribute(DeviceAttribute::MultiprocessorCount)? as usize,
            total_memory,
            raw,
            // Freed memory stays ready for reuse, but most of the device goes back for other libraries.
            pool: new_pool(ordinal, total_memory / 4)?,
            service: new_stream()?,
            events: Default::default(),
            clock: Mutex::new(None),
        })
    }

    /// Every driver call below and in this module's siblings needs this first.
    pub fn bind(&self) -> Bound {
        Bound::new(self.raw)
    }

    /// Memory that work on `stream` can use from now on.
    pub fn allocate(&self, bytes: usize, stream: Raw<CUstream>) -> Result<CUdeviceptr, Error> {
        let mut address = 0;
        // SAFETY: the pool and the stream are never destroyed.
        let allocate = |address| unsafe { cuMemAllocFromPoolAsync(address, bytes, self.pool.0, stream.0) };
        match if bytes > self.total_memory { Status::OUT_OF_MEMORY } else { allocate(&mut address) } {
            Status::SUCCESS => Ok(address),
            status => Err(status.failure(&format!("allocating {bytes} bytes on {}", self.name))),
        }
    }

    /// Marks the work on `stream` so far.
    pub fn record(&'static self, stream: Raw<CUstream>, timed: bool) -> Result<Event, Error> {
        let flags = if timed { 0 } else { EVENT_DISABLE_TIMING };
        let pooled = self.events[usize::from(timed)].lock().pop();
        // SAFETY: events and streams are never destroyed, and recording an event again leaves earlier waits alone.
        unsafe {
            let raw =
                pooled.map_or_else(|| create("creating an event", |event| cuEventCreate(event, flags)).map(Raw), Ok)?;
            let event = Event { context: self, raw, timed };
            cuEventRecord(raw.0, stream.0).check("recording an event").map(|()| event)
        }
    }

    /// A recent moment on both clocks. The driver gives differences as `f32`, which would blur an old one.
    pub fn clock(&'static self, idle: Raw<CUstream>) -> Result<Arc<Clock>, Error> {
        let mut clock = self.clock.lock();
        if let Some(clock) = clock.as_ref().filter(|clock| clock.host.elapsed() < Duration::from_secs(1)) {
            return Ok(clock.clone());
        }
        let device = self.record(idle, true)?;
        device.synchronize()?;
        Ok(clock.insert(Arc::new(Clock { device, host: Instant::now() })).clone())
    }
}

fn new_pool(ordinal: usize, kept_bytes: usize) -> Result<Raw<CUmemoryPool>, Error> {
    let properties = PoolProperties::on_device(ordinal as u32);
    let mut threshold = kept_bytes as u64;
    // SAFETY: the places are valid, and the threshold is a `u64`, as the driver takes it.
    unsafe {
        let pool = create("creating the memory pool", |pool| cuMemPoolCreate(pool, &properties))?;
        cuMemPoolSetAttribute(pool, POOL_RELEASE_THRESHOLD, (&raw mut threshold).cast())
            .check("setting up the memory pool")?;
        Ok(Raw(pool))
    }
}

pub fn new_stream() -> Result<Raw<CUstream>, Error> {
    // SAFETY: the place for the result is valid.
    create("creating a stream", |stream| unsafe { cuStreamCreate(stream, STREAM_NON_BLOCKING) }).map(Raw)
}

/// A point on a stream. Unlike `cust`'s, any number of streams can wait for it.
pub(crate) struct Event {
    context: &'static Context,
    raw: Raw<CUevent>,
    timed: bool,
}

impl Event {
    /// An error means that the device has faulted.
    pub fn has_passed(&self) -> Result<bool, Error> {
        // SAFETY: the event is never destroyed.
        match unsafe { cuEventQuery(self.raw.0) } {
            Status::NOT_READY => Ok(false),
            status => status.check("running a command").map(|()| true),
        }
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the event is never destroyed.
        unsafe { cuEventSynchronize(self.raw.0) }.check("waiting for the device")
    }

    /// Holds back what is enqueued on `stream` from now on.
    pub fn precede(&self, stream: Raw<CUstream>) -> Result<(), Error> {
        // SAFETY: neither is ever destroyed.
        unsafe { cuStreamWaitEvent(stream.0, self.raw.0, 0) }.check("ordering streams")
    }

    /// Both events must be timed, and have passed.
    pub fn since(&self, earlier: &Self) -> Option<Duration> {
        // SAFETY: the events are never destroyed.
        let milliseconds =
            create("timing", |time| unsafe { cuEventElapsedTime(time, earlier.raw.0, self.raw.0) }).ok()?;
        Duration::try_from_secs_f64(f64::from(milliseconds).max(0.0) / 1e3).ok()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.context.events[usize::from(self.timed)].lock().push(self.raw);
    }
}

pub struct Clock {
    pub device: Event,
    pub host: Instant,
}
