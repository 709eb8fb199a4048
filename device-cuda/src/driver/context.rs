//! One GPU's context, and the pools of what is slow to make. A context lives as long as the process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cust::device::{Device, DeviceAttribute};
use parking_lot::Mutex;
use windrow_dag::device::DeviceId;
use windrow_dag::error::{Error, ErrorKind, error};

use super::api::*;
use super::pool::Allocator;

/// A launch that finds the clock at most this old has no need to set it.
const CLOCK_LIFE: Duration = Duration::from_secs(1);

pub struct Context {
    pub id: DeviceId,
    pub ordinal: usize,
    pub name: String,
    pub architecture: u32,
    pub multiprocessors: usize,
    pub total_memory: usize,
    pub raw: Raw<CUcontext>,
    pub driver_version: i32,
    pub allocator: Allocator,
    /// Allocates, clears and frees buffers, and runs nothing long.
    pub service: Raw<CUstream>,
    /// Without and with timing.
    events: [Mutex<Vec<Raw<CUevent>>>; 2],
    clock: Mutex<Option<Arc<Clock>>>,
    growing_stack: Mutex<()>,
}

fn unavailable(message: impl std::fmt::Display) -> Error {
    error(ErrorKind::Unavailable, message)
}

/// The number of GPUs that the driver shows. The driver's stub shows none.
///
/// # Errors
/// If a driver is there but does not start.
pub fn device_count() -> Result<usize, Error> {
    match cuInit(0) {
        Status::NO_DEVICE | Status::STUB_LIBRARY => Ok(0),
        // SAFETY: the driver is initialised.
        _ => start_driver().and_then(|()| create("counting devices", |count| unsafe { cuDeviceGetCount(count) })),
    }
    .map(|count| count as usize)
}

pub fn start_driver() -> Result<(), Error> {
    let status = cuInit(0);
    let (problem, advice) = match status {
        Status::SUCCESS => return Ok(()),
        Status::STUB_LIBRARY => ("has no device", "replace the stub `libcuda.so.1` on the loader's path by a driver"),
        Status::NO_DEVICE => ("has no device", "check `nvidia-smi` and the variable CUDA_VISIBLE_DEVICES"),
        _ => ("does not start", "check it with `nvidia-smi`"),
    };
    let cause = status.describe();
    Err(unavailable(format_args!("the CUDA driver {problem}: {cause}; {advice}, or choose the device `host`")))
}

impl Context {
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        start_driver()?;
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
            allocator: Allocator::new(raw, device.as_raw(), total_memory / 4)?,
            driver_version,
            service: new_stream(Priority::High)?,
            events: Default::default(),
            clock: Mutex::new(None),
            growing_stack: Mutex::new(()),
        })
    }

    /// Every driver call below and in this module's siblings needs this first.
    pub fn bind(&self) -> Bound {
        Bound::new(self.raw)
    }

    /// Memory that work on `stream` can use from now on.
    pub fn allocate(&self, bytes: usize, stream: Raw<CUstream>) -> Result<CUdeviceptr, Error> {
        let allocated =
            if bytes > self.total_memory { Err(Status::OUT_OF_MEMORY) } else { self.allocator.allocate(bytes, stream) };
        allocated.map_err(|status| status.failure(&format!("allocating {bytes} bytes on {}", self.name)))
    }

    /// Has the driver set aside this much private memory for each thread now, or else the first launch would.
    pub fn grow_stack(&self, bytes: usize) -> Result<(), Error> {
        let _alone = self.growing_stack.lock();
        // SAFETY: the place for the result is valid.
        if bytes <= create("querying the stack's size", |size| unsafe { cuCtxGetLimit(size, LIMIT_STACK) })? {
            return Ok(());
        }
        let status = cuCtxSetLimit(LIMIT_STACK, bytes);
        status.check(&format!("setting aside {bytes} bytes of private memory for each of the GPU's threads"))
    }

    /// Marks the work on `stream` so far, or failing that, waits for it. An error means that the context is dead.
    pub fn record(&'static self, stream: Raw<CUstream>, timed: bool) -> Result<Event, Error> {
        let flags = if timed { 0 } else { EVENT_DISABLE_TIMING };
        let pooled = self.events[usize::from(timed)].lock().pop();
        // SAFETY: the place for the result is valid.
        let make = || create("creating an event", |event| unsafe { cuEventCreate(event, flags) }).map(Raw).ok();
        let event = Event { context: self, raw: pooled.or_else(make), timed };
        // SAFETY: events and streams are never destroyed, and recording an event again leaves earlier waits alone.
        if event.raw.is_some_and(|raw| unsafe { cuEventRecord(raw.0, stream.0) } == Status::SUCCESS) {
            return Ok(event);
        }
        drain(stream).map(|()| Event { context: self, raw: None, timed })
    }

    /// Whether [`clock`](Self::clock) would return at once.
    pub fn has_clock(&self) -> bool {
        self.clock.try_lock().is_some_and(|clock| clock.as_ref().is_some_and(|clock| clock.host.elapsed() < CLOCK_LIFE))
    }

    /// A recent moment on both clocks. The driver gives differences as `f32`, which would blur an old one.
    pub fn clock(&'static self, idle: Raw<CUstream>) -> Result<Arc<Clock>, Error> {
        let mut clock = self.clock.lock();
        if let Some(clock) = clock.as_ref().filter(|clock| clock.host.elapsed() < CLOCK_LIFE) {
            return Ok(clock.clone());
        }
        let device = self.record(idle, true)?;
        device.synchronize()?;
        Ok(clock.insert(Arc::new(Clock { device, host: Instant::now() })).clone())
    }
}

/// Whose blocks a multiprocessor takes first.
#[derive(Clone, Copy)]
pub enum Priority {
    Ordinary = 0,
    /// The driver takes this for the highest that the GPU has.
    High = -100,
}

pub fn new_stream(priority: Priority) -> Result<Raw<CUstream>, Error> {
    // SAFETY: the place for the result is valid.
    let make = |stream| unsafe { cuStreamCreateWithPriority(stream, STREAM_NON_BLOCKING, priority as i32) };
    create("creating a stream", make).map(Raw)
}

/// A point on a stream. Unlike `cust`'s, any number of streams can wait for it.
pub(crate) struct Event {
    context: &'static Context,
    /// `None` if the work was waited for instead.
    raw: Option<Raw<CUevent>>,
    timed: bool,
}

impl Event {
    /// An error means that the context is dead. If the driver gives any other, the work may still be running.
    pub fn has_passed(&self) -> Result<bool, Error> {
        let Some(raw) = self.raw else { return Ok(true) };
        // SAFETY: the event is never destroyed.
        match unsafe { cuEventQuery(raw.0) } {
            Status::SUCCESS => Ok(true),
            status if status.is_fatal() => Err(status.failure("running a command")),
            _ => Ok(false),
        }
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the event is never destroyed.
        self.raw.map_or(Status::SUCCESS, |raw| unsafe { cuEventSynchronize(raw.0) }).check("waiting for the device")
    }

    /// Holds back what is enqueued on `stream` from now on.
    pub fn precede(&self, stream: Raw<CUstream>) -> Result<(), Error> {
        // SAFETY: neither is ever destroyed.
        self.raw
            .map_or(Status::SUCCESS, |raw| unsafe { cuStreamWaitEvent(stream.0, raw.0, 0) })
            .check("ordering streams")
    }

    /// Both events must be timed, and have passed.
    pub fn since(&self, earlier: &Self) -> Option<Duration> {
        let (start, end) = earlier.raw.zip(self.raw)?;
        // SAFETY: the events are never destroyed.
        let milliseconds = create("timing", |time| unsafe { cuEventElapsedTime(time, start.0, end.0) }).ok()?;
        Duration::try_from_secs_f64(f64::from(milliseconds).max(0.0) / 1e3).ok()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.context.events[usize::from(self.timed)].lock().extend(self.raw);
    }
}

pub struct Clock {
    pub device: Event,
    pub host: Instant,
}
