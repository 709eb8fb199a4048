//! Native commands and foreign memory.

use std::cell::Cell;
use std::ffi::c_void;

use cust::memory::DeviceBuffer;
use cust::sys::{CUresult, cuMemsetD32Async};
use windrow::cuda::{NativeContext, import, native_command};
use windrow::prelude::*;
use windrow::{Atomic, BoxError, CommandGroup, Error, Read, RecordError, Scatter, Shape, Write};

use crate::{Outcome, contents, show};

fn addresses(
    cuda: &NativeContext<'_>,
    accessors: (Read<u8>, Write<u8, 2>, Atomic<u32>, Scatter<u8, 3>),
) -> [Result<u64, Error>; 4] {
    fn is_debug(_: &impl std::fmt::Debug) {}
    is_debug(cuda);
    let (read, write, atomic, scatter) = accessors;
    [cuda.address(read), cuda.address(write), cuda.address(atomic), cuda.address(scatter)]
}

fn forward(
    h: Handler,
    enqueue: impl FnOnce(&NativeContext<'_>) -> Result<(), BoxError> + Send + 'static,
) -> Result<CommandGroup, RecordError> {
    native_command(h, enqueue)
}

unsafe fn adopt<T: Element, const D: usize>(
    address: u64,
    shape: impl Shape<D>,
    owner: impl Send + 'static,
) -> Result<Buffer<T, D>, Error> {
    // SAFETY: the caller's promise is the same.
    unsafe { import::<T, D>(address, shape, owner) }
}

/// The closure consumes what it holds, so it is only `FnOnce`, and it is neither `Sync` nor `Clone`.
fn set_to_seven(mut h: Handler, x: &Buffer<u32>) -> Result<CommandGroup, RecordError> {
    struct Once(Cell<u32>);
    impl Once {
        fn spend(self) -> u32 {
            self.0.get()
        }
    }
    let once = Once(Cell::new(7));
    let x = h.write(x);
    native_command(h, move |cuda| {
        let stream: *mut c_void = cuda.stream();
        // SAFETY: the command may write these elements.
        match unsafe { cuMemsetD32Async(cuda.address(x)?, once.spend(), x.len(), stream.cast()) } {
            CUresult::CUDA_SUCCESS => Ok(()),
            status => Err(format!("{status:?}").into()),
        }
    })
}

pub fn run() -> Outcome {
    let queue = Queue::new(Device::cuda(0)?);
    let _context = cust::context::Context::new(cust::device::Device::get_device(0)?)?;
    let memory = std::sync::Arc::new(DeviceBuffer::from_slice(&[1_u32, 2, 3, 4])?);
    cust::context::CurrentContext::synchronize()?;
    // SAFETY: the memory holds four elements, its upload has finished, and the buffer keeps it alive.
    let x: Buffer<u32> = unsafe { adopt(memory.as_device_ptr().as_raw(), 4, memory.clone())? };
    let middle = x.slice(1..3)?;
    queue.submit_blocking(|h| set_to_seven(h, &middle))?.wait()?;
    assert_eq!(contents(&x), [1, 7, 7, 4]);
    Ok(())
}

pub fn run_on_the_host() -> Outcome {
    let refused = Queue::new(Device::host()?).submit_blocking(|h| set_to_seven(h, &Buffer::zeros(1)));
    show!("refused", refused.err().map(|error| error.kind()));
    Ok(())
}
