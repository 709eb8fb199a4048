//! OpenCL's objects, each released when it is dropped, and its errors as Windrow's.
//!
//! The specification makes every call safe from any thread, except for setting a kernel's arguments. It also keeps an object
//! alive for as long as a queued command uses it.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cl3::error_codes::{self as codes, error_text};
use cl3::types::{cl_context, cl_device_id, cl_event, cl_int};
use cl3::{command_queue, context, device, event, kernel, memory, program};
use windrow_dag::error::{Error, ErrorKind, error};

/// `doing` can follow "failed while".
pub fn checked<T>(doing: &str, outcome: Result<T, cl_int>) -> Result<T, Error> {
    outcome.map_err(|code| {
        let kind = match code {
            codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Device,
        };
        error(kind, format_args!("OpenCL failed while {doing}: {} ({code})", error_text(code)))
    })
}

/// A handle that any thread may use.
#[derive(Clone, Copy, Debug)]
pub struct Handle(pub *mut c_void);

// SAFETY: see the module's documentation.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

/// A context of one device. It is kept for the life of the process.
#[derive(Clone, Copy)]
pub struct Context {
    raw: Handle,
    device: Handle,
}

pub struct Buffer {
    raw: Handle,
    pub bytes: usize,
}

/// It runs its commands in order.
pub struct CommandQueue {
    raw: Handle,
    /// Those of the commands since it last finished.
    events: RefCell<Vec<Event>>,
}

struct Event(Handle);

pub struct Program(Handle);

/// It keeps its program. Its arguments stay as they were last set.
pub struct Kernel(Handle);

impl Context {
    pub fn new(device: cl_device_id) -> Result<Self, Error> {
        let platform = checked("asking about a device", device::get_device_info(device, device::CL_DEVICE_PLATFORM))?;
        let properties = [context::CL_CONTEXT_PLATFORM, platform.into(), 0];
        let raw: cl_context =
            checked("making a context", context::create_context(&[device], properties.as_ptr(), None, null_mut()))?;
        Ok(Self { raw: Handle(raw), device: Handle(device) })
    }

    /// Its contents are undefined. The driver may put off allocating until it is used.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer, Error> {
        let bytes = bytes.max(1);
        // SAFETY: no memory of the host's is involved.
        let raw = unsafe { memory::create_buffer(self.raw.0, memory::CL_MEM_READ_WRITE, bytes, null_mut()) };
        Ok(Buffer { raw: Handle(checked("allocating a buffer", raw)?), bytes })
    }

    pub fn queue(&self) -> Result<CommandQueue, Error> {
        // SAFETY: the device is the context's.
        let raw = unsafe { command_queue::create_command_queue(self.raw.0, self.device.0, 0) };
        Ok(CommandQueue { raw: Handle(checked("making a queue", raw)?), events: RefCell::default() })
    }

    pub fn compile(&self, source: &str, options: &CStr) -> Result<Program, Error> {
        let raw = checked("reading a kernel", program::create_program_with_source(self.raw.0, &[source]))?;
        self.build(Program(Handle(raw)), options)
    }

    /// # Safety
    /// The binary must be one that this driver has made for such a device.
    pub unsafe fn load(&self, binary: &[u8], options: &CStr) -> Result<Program, Error> {
        // SAFETY: the caller's promise.
        let raw = unsafe { program::create_program_with_binary(self.raw.0, &[self.device.0], &[binary]) };
        self.build(Program(Handle(checked("loading a kernel", raw)?)), options)
    }

    fn build(&self, program: Program, options: &CStr) -> Result<Program, Error> {
        let built = program::build_program(program.0.0, &[self.device.0], options, None, null_mut());
        if built == Err(codes::CL_BUILD_PROGRAM_FAILURE) {
            let log = program::get_program_build_info(program.0.0, self.device.0, program::CL_PROGRAM_BUILD_LOG);
            let log = log.map(String::from).unwrap_or_default();
            return Err(error(ErrorKind::Compilation, format_args!("OpenCL cannot compile a kernel:\n{log}")));
        }
        checked("compiling a kernel", built).map(|()| program)
    }
}

impl Program {
    pub fn kernel(&self, name: &CStr) -> Result<Kernel, Error> {
        Ok(Kernel(Handle(checked("loading a kernel", kernel::create_kernel(self.0.0, name))?)))
    }

    /// `None` if the driver gives none.
    pub fn binary(&self) -> Option<Vec<u8>> {
        let binaries = program::get_program_info(self.0.0, program::CL_PROGRAM_BINARIES).ok()?;
        Vec::<Vec<u8>>::from(binaries).pop().filter(|binary| !binary.is_empty())
    }
}

/// What a kernel's parameter is given.
pub enum Argument<'a> {
    Bytes(&'a [std::mem::MaybeUninit<u8>]),
    Buffer(Option<&'a Buffer>),
    /// So many bytes of local memory.
    Local(usize),
}

impl Kernel {
    /// # Safety
    /// The parameter at this position must be of the argument's kind.
    pub unsafe fn set(&mut self, position: usize, argument: Argument<'_>) -> Result<(), Error> {
        let handle;
        let (size, value) = match argument {
            Argument::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Argument::Buffer(buffer) => {
                handle = buffer.map_or(null_mut(), |buffer| buffer.raw.0);
                (size_of_val(&handle), (&raw const handle).cast())
            }
            Argument::Local(bytes) => (bytes, null()),
        };
        // SAFETY: the caller's promise. The driver copies the value, and no other thread has the kernel.
        checked("setting a kernel's argument", unsafe {
            kernel::set_kernel_arg(self.0.0, position as u32, size, value)
        })
    }
}

impl Event {
    /// For a command that has ended. The driver may have ended it early, as a watchdog does.
    fn outcome(&self) -> Result<(), Error> {
        let status = event::get_event_info(self.0.0, event::CL_EVENT_COMMAND_EXECUTION_STATUS).map(cl_int::from);
        checked("running a command", status.and_then(|status| if status < 0 { Err(status) } else { Ok(()) }))
    }
}

impl CommandQueue {
    fn keep(&self, doing: &str, event: Result<cl_event, cl_int>) -> Result<(), Error> {
        let event = Event(Handle(checked(doing, event)?));
        self.events.borrow_mut().push(event);
        Ok(())
    }

    /// # Safety
    /// The kernel's arguments must be set, and its accesses lie within their buffers, which no other queue may be using.
    pub unsafe fn launch(&self, kernel: &mut Kernel, blocks: usize, threads: usize) -> Result<(), Error> {
        let all = blocks * threads;
        // SAFETY: the caller's promise.
        let event = unsafe {
            command_queue::enqueue_nd_range_kernel(self.raw.0, kernel.0.0, 1, null(), &all, &threads, 0, null())
        };
        self.keep("launching a kernel", event)
    }

    /// # Safety
    /// No other queue may be using the buffer.
    pub unsafe fn clear(&self, buffer: &Buffer, start: usize, bytes: usize) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        let zeros = [0_u8; 16];
        let pattern_len = 1 << (start | bytes | zeros.len()).trailing_zeros();
        let pattern = zeros.as_ptr().cast();
        // SAFETY: the caller's promise. The driver copies the pattern.
        let event = unsafe {
            command_queue::enqueue_fill_buffer(self.raw.0, buffer.raw.0, pattern, pattern_len, start, bytes, 0, null())
        };
        self.keep("clearing memory", event)
    }

    /// Returns once the bytes have been taken.
    ///
    /// # Safety
    /// `from` must have so many bytes, and no other queue may be using the buffer.
    pub unsafe fn write(&self, buffer: &Buffer, start: usize, from: *const u8, bytes: usize) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let event = unsafe {
            command_queue::enqueue_write_buffer(self.raw.0, buffer.raw.0, 1, start, bytes, from.cast(), 0, null())
        };
        self.keep("copying a buffer", event)
    }

    /// Returns once the bytes have arrived.
    ///
    /// # Safety
    /// `to` must have room for them, and no other queue may be writing the buffer.
    pub unsafe fn read(&self, buffer: &Buffer, start: usize, to: *mut u8, bytes: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_read(buffer, start, to, bytes, true) }
    }

    /// The bytes arrive by the time that the queue has finished.
    ///
    /// # Safety
    /// `to` must have room for them until then, and no other queue may be writing the buffer.
    pub unsafe fn read_later(&self, buffer: &Buffer, start: usize, to: *mut u8, bytes: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_read(buffer, start, to, bytes, false) }
    }

    unsafe fn enqueue_read(
        &self,
        buffer: &Buffer,
        start: usize,
        to: *mut u8,
        bytes: usize,
        waits: bool,
    ) -> Result<(), Error> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: both callers have been promised as much.
        let event = unsafe {
            command_queue::enqueue_read_buffer(
                self.raw.0,
                buffer.raw.0,
                waits.into(),
                start,
                bytes,
                to.cast(),
                0,
                null(),
            )
        };
        self.keep("copying a buffer", event)
    }

    /// Waits for all its commands, and fails if any of them has. Only its event need show that.
    pub fn finish(&self) -> Result<(), Error> {
        checked("waiting for the device", command_queue::finish(self.raw.0))?;
        self.events.borrow_mut().drain(..).try_for_each(|event| event.outcome())
    }
}

macro_rules! released_by {
    ($($ty:ident.$field:tt: $release:path,)*) => {$(
        impl Drop for $ty {
            fn drop(&mut self) {
                // SAFETY: this owns the handle. Nothing can be done about a failure.
                let _ = unsafe { $release(self.$field.0) };
            }
        }
    )*};
}

released_by! {
    Buffer.raw: memory::release_mem_object,
    CommandQueue.raw: command_queue::release_command_queue,
    Event.0: event::release_event,
    Program.0: program::release_program,
    Kernel.0: kernel::release_kernel,
}
