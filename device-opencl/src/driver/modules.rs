//! Compiled kernels, kept in memory for the life of the process.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::thread;

use parking_lot::Mutex;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_device_gpu::cache::{self, DiskCache};
use windrow_device_gpu::loaded::Loaded;

use super::api::{Context, Kernel, Program};
use super::devices::Described;
use crate::code::{Code, Limits};
use crate::codegen::source;

/// Compilers recurse deeply, and so does the printing of their source.
const COMPILER_STACK_BYTES: usize = 64 << 20;

/// It is locked from the setting of its arguments to its launch.
pub type Module = Mutex<Kernel>;

pub struct Modules {
    context: Context,
    compiler: String,
    options: &'static CStr,
    limits: Limits,
    disk: OnceLock<Option<DiskCache>>,
    by_code: Loaded<Code, &'static Module>,
    /// Many kernels have the same passes.
    by_source: Loaded<String, Module>,
}

impl Modules {
    pub fn new(context: Context, device: &Described) -> Self {
        // The last option is an error on a device that does not offer it.
        let options = match device.can_divide_exactly {
            true => c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt",
            false => c"-cl-std=CL1.2 -w",
        };
        let compiler = format!("{} {options:?}", device.compiler);
        let (disk, by_code, by_source) = Default::default();
        Self { context, compiler, options, limits: device.limits, disk, by_code, by_source }
    }

    /// Compiles a kernel unless it is in memory or on disk, which can take seconds.
    pub fn load(&self, code: &Code) -> Result<&'static Module, Error> {
        let load = || {
            let source = source(code, self.limits);
            let key = cache::key([&*self.compiler, &*source]);
            self.by_source.get_or_load(&key, || self.program(&key, &source)?.kernel(c"run").map(Mutex::new))
        };
        self.by_code.get_or_load(code, || with_deep_stack(load)).copied()
    }

    /// Compiles a kernel as any other would be, but not from the cache, which might hide a change in the driver's settings.
    pub fn compile_afresh(&self, source: &str) -> Result<Kernel, Error> {
        with_deep_stack(|| self.context.compile(source, self.options))?.kernel(c"run")
    }

    fn program(&self, key: &str, source: &str) -> Result<Program, Error> {
        let disk = self.disk.get_or_init(DiskCache::open_default).as_ref();
        // SAFETY: the entry is whole, and its key names this driver and device.
        let load = |binary: Vec<u8>| unsafe { self.context.load(&binary, self.options) }.ok();
        if let Some(program) = disk.and_then(|disk| disk.load(key)).and_then(load) {
            return Ok(program);
        }
        let program = self.context.compile(source, self.options)?;
        if let Some((disk, binary)) = disk.and_then(|disk| Some((disk, program.binary()?))) {
            disk.store(key, &binary);
        }
        Ok(program)
    }
}

fn with_deep_stack<T: Send>(compile: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    let _span = tracing::info_span!("compile").entered();
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("windrow-compile".into()).stack_size(COMPILER_STACK_BYTES);
        let no_thread =
            |cause| error(ErrorKind::Unavailable, format_args!("cannot start a thread to compile a kernel: {cause}"));
        builder
            .spawn_scoped(scope, compile)
            .map_err(no_thread)?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
