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
    pub const NOT_READY: Self = Self(600);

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

/// Keeps a context current on this thread, and then restores the one of another library, if there was one.
pub struct Bound(CUcontext);

impl Bound {
    pub fn new(context: Raw<CUcontext>) -> Self {
        let mut before = ptr::null_mut();
        // SAFETY: the context is never released. If this fails, so does the next call, which is checked.
        unsafe {
            let _ = cuCtxGetCurrent(&mut before);
            if before == context.0 {
                return Self(ptr::null_mut());
            }
            let _ = cuCtxSetCurrent(context.0);
        }
        Self(before)
    }
}

impl Drop for Bound {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it was current on this thread a moment ago.
            let _ = unsafe { cuCtxSetCurrent(self.0) };
        }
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

    pub fn cuStreamCreate(stream: *mut CUstream, flags: u32) -> Status;
    pub fn cuStreamSynchronize(stream: CUstream) -> Status;
    pub fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: u32) -> Status;
    pub fn cuEventCreate(event: *mut CUevent, flags: u32) -> Status;
    pub fn cuEventRecord(event: CUevent, stream: CUstream) -> Status;
    pub fn cuEventQuery(event: CUevent) -> Status;
    pub fn cuEventSynchronize(event: CUevent) -> Status;
    pub fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) -> Status;

    pub fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const PoolProperties) -> Status;
    pub fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: u32, value: *mut c_void) -> Status;
    pub fn cuMemAllocFromPoolAsync(
        address: *mut CUdeviceptr,
        bytes: usize,
        pool: CUmemoryPool,
        stream: CUstream,
    ) -> Status;
    pub fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream) -> Status;
    pub fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize) -> Status;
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
