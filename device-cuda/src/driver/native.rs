//! Other CUDA code inside the DAG, and other libraries' memory as buffers.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use windrow_handler::__private::{catch, error, import_buffer, record_native, user_error};
use windrow_handler::{BoxError, Buffer, CommandGroup, Error, ErrorKind, Handler, RecordError};
use windrow_kernel::__private::Token;
use windrow_kernel::{Element, Shape};

use super::api::*;
use super::memory::Memory;
use super::{CudaBackend, Gpu};

type Enqueue = Box<dyn FnOnce(&NativeContext<'_>) -> Result<(), BoxError> + Send>;

struct NativeCommand {
    group: u64,
    enqueue: Option<Enqueue>,
}

/// What a native command enqueues its work with. The device's primary context is current meanwhile.
#[derive(Debug)]
pub struct NativeContext<'a> {
    group: u64,
    stream: CUstream,
    addresses: &'a [CUdeviceptr],
}

impl NativeContext<'_> {
    /// The `CUstream`, or `cudaStream_t`. The command has finished when all that was enqueued on it has.
    pub fn stream(&self) -> *mut c_void {
        self.stream.cast()
    }

    /// The device address of an accessor's first element. It is valid for the work on this stream only.
    ///
    /// # Errors
    /// If the accessor belongs to another command group.
    pub fn address(&self, accessor: impl Token) -> Result<u64, Error> {
        if accessor.slot().group != self.group {
            return Err(error(
                ErrorKind::AccessConflict,
                "an accessor belongs to another command group: make it from this group's handler",
            ));
        }
        Ok(self.addresses[accessor.slot().index])
    }
}

/// Records a command that enqueues CUDA work of your own, such as a cuBLAS call, on a stream within the DAG.
///
/// The closure runs on a thread of the device once the buffers are there, and should enqueue without waiting. Its
/// error or panic fails the event. The work must keep to its accessors' rights, and leave valid elements.
///
/// # Errors
/// None here; a host queue refuses the group.
#[track_caller]
pub fn native_command(
    handler: Handler,
    enqueue: impl FnOnce(&NativeContext<'_>) -> Result<(), BoxError> + Send + 'static,
) -> Result<CommandGroup, RecordError> {
    record_native(handler, |group| Box::new(NativeCommand { group, enqueue: Some(Box::new(enqueue)) }))
}

pub(super) fn run(
    command: &mut Box<dyn Any + Send>,
    stream: Raw<CUstream>,
    addresses: &[CUdeviceptr],
) -> Result<(), Error> {
    let NativeCommand { group, enqueue } = command.downcast_mut().expect("only this back end has native commands");
    let (context, enqueue) = (NativeContext { group: *group, stream: stream.0, addresses }, enqueue.take());
    catch(|| enqueue.map_or(Ok(()), |enqueue| enqueue(&context)))?.map_err(user_error)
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
    super::device_count()?;
    // SAFETY: the driver only looks the address up.
    let ordinal = create("importing memory", |ordinal| unsafe {
        cuPointerGetAttribute(ordinal, POINTER_DEVICE_ORDINAL, address)
    });
    let (Ok(ordinal), true) = (ordinal, address.is_multiple_of(align_of::<T>() as u64)) else {
        return Err(error(
            ErrorKind::InvalidArgument,
            format_args!("{address:#x} is not device memory aligned to {} bytes", align_of::<T>()),
        ));
    };
    let gpu = Gpu::open(ordinal as usize)?;
    let memory = Arc::new(Memory::foreign(gpu.context, address, Box::new(owner)));
    // SAFETY: it is what this back end keeps for a buffer, and the caller vouches for the contents.
    unsafe { import_buffer(Arc::new(CudaBackend(gpu)), memory, shape) }
}
