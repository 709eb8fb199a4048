//! The driver calls that `cust`'s safe layer lacks or gets wrong, each checked.
//!
//! They are declared here to return an integer: `cust::sys::CUresult` is a closed enum, for which a newer driver's
//! status would be undefined behaviour. `cust` supplies the library and the handle types.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use cust::error::CudaError;
pub use cust::sys::{CUcontext, CUdeviceptr, CUevent, CUfunction, CUmemoryPool, CUstream};
use windrow_dag::error::{Error, ErrorKind, error};

/// A `CUresult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub u32);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const STUB_LIBRARY: Self = Self(34);
    pub const NO_DEVICE: Self = Self(100);
    pub const NOT_READY: Self = Self(600);

    /// Whether the context is dead, so that no work runs in it any more. Any other error says nothing of such work.
    pub fn is_fatal(self) -> bool {
        // The driver is shutting down, or another library has reset the device.
        let is_gone = matches!(self.0, 4 | 201 | 400 | 709);
        // Those that the driver calls sticky: faults of kernels and of the hardware, and the unknown error.
        is_gone || matches!(self.0, 214 | 220 | 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911 | 999)
    }

    pub fn describe(self) -> String {
        let mut text = ptr::null();
        // SAFETY: on success the driver gives a static, terminated string.
        let known = unsafe {
            (cuGetErrorString(self, &mut text) == Self::SUCCESS && !text.is_null()).then(|| CStr::from_ptr(text))
        };
        format!("{} (CUDA error {})", known.map_or("no description".into(), CStr::to_string_lossy), self.0)
    }

    pub fn check(self, doing: &str) -> Result<(), Error> {
        if self == Self::SUCCESS { Ok(()) } else { Err(self.failure(doing)) }
    }

    pub fn failure(self, doing: &str) -> Error {
        if self == Self::OUT_OF_MEMORY {
            let advice = "drop buffers that are no longer needed, or work in chunks";
            return error(ErrorKind::OutOfMemory, format_args!("CUDA ran out of memory while {doing}: {advice}"));
        }
        error(ErrorKind::Device, format_args!("CUDA failed while {doing}: {}", self.describe()))
    }
}

/// Checks a call of `cust`'s safe layer.
pub fn checked<T>(doing: &str, outcome: Result<T, CudaError>) -> Result<T, Error> {
    // Its variants have the driver's numbers, and its own `Display` can panic.
    outcome.map_err(|cause| Status(cause as u32).failure(doing))
}

/// Calls a function whose first parameter receives the result.
pub fn create<T: Default>(doing: &str, call: impl FnOnce(*mut T) -> Status) -> Result<T, Error> {
    let mut made = T::default();
    call(&mut made).check(doing).map(|()| made)
}

/// A driver handle or a pointer to pinned memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<T>(pub T);

// SAFETY: the driver's handles may be used from any thread, and pinned memory is reached only through leases.
unsafe impl<T> Send for Raw<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Raw<*mut T> {}

/// Keeps a context current on this thread, and then leaves the thread as it was.
///
/// Meanwhile the thread's capture mode is relaxed. Otherwise, while another library captures a graph on any thread, our
/// queries and allocations would fail, and ruin its capture.
pub struct Bound {
    context: CUcontext,
    context_before: CUcontext,
    mode_before: u32,
}

impl Bound {
    pub fn new(Raw(context): Raw<CUcontext>) -> Self {
        let mut bound = Self { context, context_before: ptr::null_mut(), mode_before: CAPTURE_RELAXED };
        // SAFETY: the context is never released. If this fails, so does the next call, which is checked.
        unsafe {
            let _ = cuCtxGetCurrent(&mut bound.context_before);
            if bound.context_before != context {
                let _ = cuCtxSetCurrent(context);
            }
            let _ = cuThreadExchangeStreamCaptureMode(&mut bound.mode_before);
        }
        bound
    }
}

impl Drop for Bound {
    fn drop(&mut self) {
        // SAFETY: both were this thread's a moment ago.
        unsafe {
            if self.mode_before != CAPTURE_RELAXED {
                let _ = cuThreadExchangeStreamCaptureMode(&mut self.mode_before);
            }
            if self.context_before != self.context {
                let _ = cuCtxSetCurrent(self.context_before);
            }
        }
    }
}

/// Undoes what foreign code may have changed on a thread that is bound to this context.
pub fn rebind(context: Raw<CUcontext>) {
    std::mem::forget(Bound::new(context));
}

/// Returns only once the work on a stream is over. An error says that it ended with the context.
pub fn drain(stream: Raw<CUstream>) -> Result<(), Error> {
    loop {
        // SAFETY: streams are never destroyed.
        let status = unsafe { cuStreamSynchronize(stream.0) };
        if status == Status::SUCCESS || status.is_fatal() {
            return status.check("waiting for the device");
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// `CUmemPoolProps`, for pinned memory on one device.
#[repr(C)]
pub struct PoolProperties([u32; 4], [u64; 9]);

impl PoolProperties {
    pub fn on_device(ordinal: u32) -> Self {
        Self([1, 0, 1, ordinal], [0; 9])
    }
}

pub const STREAM_NON_BLOCKING: u32 = 1;
pub const EVENT_DISABLE_TIMING: u32 = 2;
pub const HOST_PORTABLE_AND_MAPPED: u32 = 3;
pub const POOL_RELEASE_THRESHOLD: u32 = 4;
pub const POOL_RESERVED: u32 = 5;
pub const POOL_USED: u32 = 7;
pub const HAS_POOLS: u32 = 115;
pub const LIMIT_STACK: u32 = 0;
const CAPTURE_RELAXED: u32 = 2;
pub const POINTER_CONTEXT: u32 = 1;
pub const POINTER_DEVICE_ORDINAL: u32 = 9;

unsafe extern "C" {
    pub safe fn cuInit(flags: u32) -> Status;
    pub fn cuDriverGetVersion(version: *mut c_int) -> Status;
    pub fn cuDeviceGetCount(count: *mut c_int) -> Status;
    fn cuGetErrorString(status: Status, text: *mut *const c_char) -> Status;
    pub fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: c_int) -> Status;
    fn cuCtxGetCurrent(context: *mut CUcontext) -> Status;
    fn cuCtxSetCurrent(context: CUcontext) -> Status;

    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32) -> Status;
    pub fn cuDeviceGetAttribute(value: *mut c_int, attribute: u32, device: c_int) -> Status;
    pub fn cuCtxGetLimit(value: *mut usize, limit: u32) -> Status;
    pub safe fn cuCtxSetLimit(limit: u32, value: usize) -> Status;

    pub fn cuStreamCreateWithPriority(stream: *mut CUstream, flags: u32, priority: c_int) -> Status;
    pub fn cuStreamIsCapturing(stream: CUstream, status: *mut u32) -> Status;
    pub fn cuStreamEndCapture(stream: CUstream, graph: *mut *mut c_void) -> Status;
    pub fn cuGraphDestroy(graph: *mut c_void) -> Status;
    pub fn cuStreamQuery(stream: CUstream) -> Status;
    fn cuStreamSynchronize(stream: CUstream) -> Status;
    pub fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: u32) -> Status;
    pub fn cuEventCreate(event: *mut CUevent, flags: u32) -> Status;
    pub fn cuEventRecord(event: CUevent, stream: CUstream) -> Status;
    pub fn cuEventQuery(event: CUevent) -> Status;
    pub fn cuEventSynchronize(event: CUevent) -> Status;
    pub fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) -> Status;

    pub fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const PoolProperties) -> Status;
    pub fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: u32, value: *mut c_void) -> Status;
    pub fn cuMemPoolGetAttribute(pool: CUmemoryPool, attribute: u32, value: *mut c_void) -> Status;
    pub fn cuMemPoolTrimTo(pool: CUmemoryPool, kept_bytes: usize) -> Status;
    pub fn cuMemAllocFromPoolAsync(
        address: *mut CUdeviceptr,
        bytes: usize,
        pool: CUmemoryPool,
        stream: CUstream,
    ) -> Status;
    pub fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream) -> Status;
    pub fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize) -> Status;
    pub fn cuMemFree_v2(address: CUdeviceptr) -> Status;
    pub fn cuMemHostAlloc(address: *mut *mut u8, bytes: usize, flags: u32) -> Status;
    pub fn cuMemsetD8Async(address: CUdeviceptr, value: u8, bytes: usize, stream: CUstream) -> Status;
    pub fn cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const u8, bytes: usize, stream: CUstream) -> Status;
    pub fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: CUdeviceptr, bytes: usize, stream: CUstream) -> Status;
    pub fn cuPointerGetAttribute(value: *mut c_void, attribute: u32, address: CUdeviceptr) -> Status;

    pub fn cuLaunchKernel(
        function: CUfunction,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: CUstream,
        parameters: *const *const c_void,
        extra: *const *const c_void,
    ) -> Status;
}
