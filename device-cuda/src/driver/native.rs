//! Other CUDA code inside the DAG.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cust::memory::{DeviceCopy, DevicePointer};
use cust::stream::StreamFlags;
use windrow_dag::error::{BoxError, Error, ErrorKind, RecordError, error, user_error};
use windrow_dag::panic::catch;
use windrow_handler::internal::record_native;
use windrow_handler::{CommandGroup, Handler};
use windrow_kernel::lang::accessor::Token;

use super::api::{
    CUdeviceptr, CUstream, Raw, checked, create, cuGraphDestroy, cuStreamEndCapture, cuStreamIsCapturing, drain, rebind,
};
use super::context::Context;
use super::stream::Stream;

type Closure = Box<dyn FnMut(&NativeContext<'_>) -> Result<(), BoxError> + Send>;

/// It is part of its command's work, and so is dropped when that is retired.
pub(super) struct NativeCommand {
    group: u64,
    closure: Closure,
}

/// What a native command enqueues its work with. The device's primary context is current meanwhile.
pub struct NativeContext<'a> {
    group: u64,
    raw_stream: CUstream,
    addresses: &'a [CUdeviceptr],
    // Both only lend what is behind locks, so a closure's panic leaves them whole.
    context: AssertUnwindSafe<&'static Context>,
    stream: AssertUnwindSafe<&'static Stream>,
    uses_companion: AtomicBool,
}

impl NativeContext<'_> {
    /// The `CUstream`, or `cudaStream_t`. The command has finished when all that was enqueued on it has.
    pub fn stream(&self) -> *mut c_void {
        self.raw_stream.cast()
    }

    /// A stream for `cust::launch!` and `cust`'s async copies. The command also waits for all that is enqueued on this.
    ///
    /// It is another stream than [`stream`](Self::stream), and starts behind what was on that when you asked for it.
    ///
    /// # Errors
    /// If the driver cannot make it.
    pub fn cust_stream(&self) -> Result<&cust::stream::Stream, Error> {
        let companion = match self.stream.companion.get() {
            Some(companion) => companion,
            None => {
                let made = checked("creating a stream", cust::stream::Stream::new(StreamFlags::DEFAULT, None))?;
                self.stream.companion.get_or_init(|| made)
            }
        };
        self.uses_companion.store(true, Relaxed);
        self.context.record(self.stream.raw(), false)?.precede(Raw(companion.as_inner()))?;
        Ok(companion)
    }

    /// The device address of an accessor's first element. It is valid for this command's work only.
    ///
    /// # Errors
    /// If the accessor belongs to another command group.
    pub fn address(&self, accessor: impl Token) -> Result<u64, Error> {
        if accessor.slot().group != self.group {
            let message = "an accessor belongs to another command group: make it from this group's handler";
            return Err(error(ErrorKind::AccessConflict, message));
        }
        Ok(self.addresses[accessor.slot().index])
    }

    /// The same address as [`address`](Self::address), with the type of the accessor's elements.
    ///
    /// # Errors
    /// If the accessor belongs to another command group.
    pub fn pointer<T: DeviceCopy>(&self, accessor: impl Token<Element = T>) -> Result<DevicePointer<T>, Error> {
        self.address(accessor).map(DevicePointer::from_raw)
    }

    /// Makes the command's own stream wait for the companion.
    fn join_companion(&self) -> Result<(), Error> {
        let Some(companion) = self.stream.companion.get().filter(|_| self.uses_companion.load(Relaxed)) else {
            return Ok(());
        };
        let companion = Raw(companion.as_inner());
        let joined = self.context.record(companion, false).and_then(|end| end.precede(self.stream.raw()));
        // Its work must be over before the command lets go of its buffers.
        joined.inspect_err(|_| drop(drain(companion)))
    }
}

impl fmt::Debug for NativeContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeContext").field("stream", &self.raw_stream).finish_non_exhaustive()
    }
}

/// Records a command that enqueues CUDA work of your own, such as a cuBLAS call, on a stream within the DAG.
///
/// The closure runs once, on a thread of the device, when the buffers are there. It should enqueue without waiting. Its
/// error or panic fails the event. The work must keep to its accessors' rights, and leave valid elements.
///
/// What the closure captured, such as a module or a workspace, lives until that work has finished.
///
/// # Errors
/// None here; a queue of another kind of device refuses the group.
#[track_caller]
pub fn enqueue(
    handler: Handler,
    closure: impl FnMut(&NativeContext<'_>) -> Result<(), BoxError> + Send + 'static,
) -> Result<CommandGroup, RecordError> {
    Ok(record_native(handler, |group| Box::new(NativeCommand { group, closure: Box::new(closure) })))
}

/// Like [`enqueue`], for a closure that gives away what it captured.
///
/// Calling such a closure uses it up, so what it still holds is dropped when it returns, while its work may be
/// running. If the work needs any of that, use `enqueue`.
///
/// # Errors
/// None here; a queue of another kind of device refuses the group.
#[track_caller]
pub fn native_command(
    handler: Handler,
    closure: impl FnOnce(&NativeContext<'_>) -> Result<(), BoxError> + Send + 'static,
) -> Result<CommandGroup, RecordError> {
    let mut closure = Some(closure);
    enqueue(handler, move |cuda| closure.take().map_or(Ok(()), |closure| closure(cuda)))
}

pub(super) fn run(
    command: &mut (dyn Any + Send),
    context: &'static Context,
    stream: &'static Stream,
    addresses: &[CUdeviceptr],
) -> Result<(), Error> {
    let NativeCommand { group, closure } = command.downcast_mut().expect("no other native command is admitted");
    let cuda = NativeContext {
        group: *group,
        raw_stream: stream.raw().0,
        addresses,
        context: AssertUnwindSafe(context),
        stream: AssertUnwindSafe(stream),
        uses_companion: false.into(),
    };
    let enqueued = catch(|| closure(&cuda).map_err(user_error)).flatten();
    rebind(context.raw);
    let companion = stream.companion.get().map_or(Ok(()), |companion| end_capture(companion.as_inner()));
    let uncaptured = end_capture(stream.raw().0).and(companion);
    enqueued.and(uncaptured).and(cuda.join_companion())
}

/// A capture that a closure has left open would swallow all later work on the stream.
fn end_capture(stream: CUstream) -> Result<(), Error> {
    // SAFETY: streams are never destroyed, and the graph is this function's own.
    unsafe {
        if matches!(create("asking for a capture", |status| cuStreamIsCapturing(stream, status)), Ok(0) | Err(_)) {
            return Ok(());
        }
        if let Ok(graph) = create("ending a capture", |graph| cuStreamEndCapture(stream, graph)) {
            let _ = cuGraphDestroy(graph);
        }
    }
    Err(error(ErrorKind::InvalidArgument, "the closure left its stream capturing a graph: end the capture"))
}
