//! Other libraries' device memory as buffers.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use cust::memory::{DeviceBuffer, DeviceCopy};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_handler::{Buffer, internal};
use windrow_kernel::{Element, Shape};

use super::api::{CUcontext, POINTER_CONTEXT, POINTER_DEVICE_ORDINAL, Raw, create, cuPointerGetAttribute};
use super::backend::CudaBackend;
use super::context::{Event, start_driver};
use super::memory::Memory;

/// Makes a buffer of a `cust` buffer's memory, without a copy. It is freed once the buffer and every command that uses
/// it are gone.
///
/// Commands wait for the work that is on `cust`'s streams at this call, so a copy into the memory need not have ended.
/// The first import from a GPU opens it, as `Device::cuda` does.
///
/// # Errors
/// If the memory is of another context than its device's primary one, or that GPU cannot be used. It is then freed.
pub fn import_buffer<T: Element + DeviceCopy>(memory: DeviceBuffer<T>) -> Result<Buffer<T>, Error> {
    let len = memory.len();
    if len == 0 || size_of::<T>() == 0 {
        return Ok(Buffer::zeros(len));
    }
    let address = memory.as_device_ptr().as_raw();
    let backend = backend_of::<T>(address)?;
    let context = backend.context();
    let _bound = context.bind();
    // SAFETY: this attribute is a context. Memory from a pool belongs to none.
    let owner: CUcontext = unsafe { attribute(address, POINTER_CONTEXT)? };
    if !owner.is_null() && owner != context.raw.0 {
        let message = "the memory is not of its device's primary context: make that with `cust::context::Context::new`";
        return Err(error(ErrorKind::InvalidArgument, message));
    }
    // Every stream that `cust` makes is ordered against the null stream.
    let ready = context.record(Raw(ptr::null_mut()), false)?;
    // SAFETY: a `DeviceBuffer` holds valid elements, and this one is given away.
    unsafe { adopt(&backend, address, len, Box::new(memory), Some(ready)) }
}

/// Makes a buffer of device memory that another library owns, without a copy. `owner` is dropped once the buffer and
/// every command that uses it are gone.
///
/// Commands on that GPU work in place. What the host or another GPU writes gets there when a command next needs it.
///
/// # Errors
/// If the address is not aligned for `T`, or is not memory of a GPU that can be used.
///
/// # Safety
/// The memory must be of its device's primary context, hold valid elements for the whole shape, and live as long as
/// `owner`. Other code must have finished with it, and may use it only while no command does.
pub unsafe fn import<T: Element, const D: usize>(
    address: u64,
    shape: impl Shape<D>,
    owner: impl Send + 'static,
) -> Result<Buffer<T, D>, Error> {
    let backend = backend_of::<T>(address)?;
    // SAFETY: the caller's promise is the same.
    unsafe { adopt(&backend, address, shape, Box::new(owner), None) }
}

/// # Safety
/// `T` must be the attribute's type.
unsafe fn attribute<T: Default>(address: u64, attribute: u32) -> Result<T, Error> {
    // SAFETY: the driver only looks the address up, and writes a `T`.
    create("importing memory", |value: *mut T| unsafe { cuPointerGetAttribute(value.cast(), attribute, address) })
}

/// The GPU that has elements at this address.
fn backend_of<T>(address: u64) -> Result<CudaBackend, Error> {
    start_driver()?;
    // SAFETY: this attribute is an `int`.
    let ordinal = unsafe { attribute::<i32>(address, POINTER_DEVICE_ORDINAL) };
    let Some(ordinal) = ordinal.ok().filter(|_| address.is_multiple_of(align_of::<T>() as u64)) else {
        let message = format!("{address:#x} is not device memory aligned to {} bytes", align_of::<T>());
        return Err(error(ErrorKind::InvalidArgument, message));
    };
    CudaBackend::open(ordinal as usize)
}

/// # Safety
/// From `ready` on, and while `owner` lives, the memory must hold valid elements that only commands use.
unsafe fn adopt<T: Element, const D: usize>(
    backend: &CudaBackend,
    address: u64,
    shape: impl Shape<D>,
    owner: Box<dyn Any + Send>,
    ready: Option<Event>,
) -> Result<Buffer<T, D>, Error> {
    let memory = Arc::new(Memory::foreign(backend.context(), address, owner, ready));
    // SAFETY: it is what this back end keeps for a buffer, and the caller vouches for the contents.
    unsafe { internal::import_buffer(backend.memory(), memory, shape) }
}
