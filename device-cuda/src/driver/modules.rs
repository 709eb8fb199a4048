//! Compiled kernels, kept in memory for the life of the process.

use std::sync::OnceLock;

use cust::function::{BlockSize, Function, FunctionAttribute};
use windrow_dag::error::Error;
use windrow_kernel::ir::{Form, Program};

use super::api::checked;
use super::context::Context;
use crate::codegen::{FUSED_ENTRY, entry_name, source};
use crate::nvrtc::{HEADERS, Nvrtc, OPTIONS};
use crate::plan::code::{Code, Start};
use crate::plan::steering::{Steer, SteeringCode};
use windrow_device_gpu::Dialect;
use windrow_device_gpu::cache::{self, DiskCache};
use windrow_device_gpu::loaded::Loaded;
use windrow_device_gpu::plan::fusion::Programs;
use windrow_device_gpu::plan::layout::{Layout, THREADS};
use windrow_device_gpu::plan::one_pass::{Capacity, entries};
use windrow_device_gpu::plan::pass::Entry;
use windrow_device_gpu::plan::routine::RoutineCode;

/// One form of one program, on one GPU.
pub struct Module {
    pub layout: Layout,
    functions: Vec<(Entry, Function<'static>)>,
    multiprocessors: usize,
}

impl Module {
    pub fn function(&self, wanted: Entry) -> &Function<'static> {
        let found = self.functions.iter().find(|(entry, _)| *entry == wanted);
        &found.expect("the layout lists every pass").1
    }
}

impl Capacity for Module {
    fn multiprocessors(&self) -> usize {
        self.multiprocessors
    }

    fn resident_blocks(&self, entry: Entry, shared_bytes: usize) -> Result<usize, Error> {
        let blocks =
            self.function(entry).max_active_blocks_per_multiprocessor(BlockSize::x(THREADS as u32), shared_bytes);
        checked("sizing a launch", blocks).map(|blocks| blocks as usize)
    }
}

/// The one entry point of fused stages, or those of a routine.
pub struct Entries(pub Vec<Function<'static>>);

pub struct Modules {
    nvrtc: Nvrtc,
    disk: OnceLock<Option<DiskCache>>,
    kernels: Loaded<Code, Module>,
    others: Loaded<Code, Entries>,
}

impl Modules {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let nvrtc = Nvrtc::load_for(context.architecture, context.driver_version)?;
        Ok(Self { nvrtc, disk: OnceLock::new(), kernels: Loaded::default(), others: Loaded::default() })
    }

    /// That of a kernel outside a recording, if it is in memory.
    pub fn ready(&self, program: &'static Program, form: Form) -> Option<&'static Module> {
        self.kernels.get(&Code::Kernel(program, form, Start::InOrder))
    }

    /// Whether fused stages or a routine are in memory.
    pub fn has_entries(&self, code: &Code) -> bool {
        self.others.get(code).is_some()
    }

    /// Compiles a module unless it is in memory or on disk, which can take a second. So do the next four.
    pub fn prepare(&self, context: &Context, code: &Code) -> Result<(), Error> {
        match code {
            Code::Kernel(program, form, start) => self.load(context, program, *form, *start).map(drop),
            Code::Fused(programs) => self.load_fused(context, programs).map(drop),
            Code::Routine(routine) => self.load_routine(context, *routine).map(drop),
            Code::Steering(steering) => self.load_steering(context, *steering).map(drop),
        }
    }

    pub fn load(
        &self,
        context: &Context,
        program: &'static Program,
        form: Form,
        start: Start,
    ) -> Result<&'static Module, Error> {
        let code = Code::Kernel(program, form, start);
        self.kernels.get_or_load(&code, || {
            let layout = Layout::new(program, form, Dialect::Cuda);
            let entries = entries(&layout, program);
            let functions = self.functions(context, &code, entries.iter().map(|entry| entry.name()))?;
            let functions = entries.into_iter().zip(functions).collect();
            Ok(Module { layout, functions, multiprocessors: context.multiprocessors })
        })
    }

    pub fn load_fused(&self, context: &Context, programs: &Programs) -> Result<&'static Entries, Error> {
        let code = Code::Fused(programs.clone());
        self.others.get_or_load(&code, || self.functions(context, &code, [FUSED_ENTRY.to_owned()]).map(Entries))
    }

    pub fn load_routine(&self, context: &Context, routine: RoutineCode) -> Result<&'static Entries, Error> {
        let code = Code::Routine(routine);
        let names = routine.entries().iter().map(|template| entry_name(template));
        self.others.get_or_load(&code, || self.functions(context, &code, names).map(Entries))
    }

    pub fn load_steering(&self, context: &Context, steering: SteeringCode) -> Result<&'static Entries, Error> {
        let code = Code::Steering(steering);
        let names = steering.entries().iter().map(|(function, _)| entry_name(function));
        self.others.get_or_load(&code, || self.functions(context, &code, names).map(Entries))
    }

    pub fn steer(&self, context: &Context, steer: Steer) -> Result<&'static Function<'static>, Error> {
        let (code, entry) = steer.entry();
        self.load_steering(context, code).map(|module| &module.0[entry])
    }

    pub fn compiler_version(&self) -> (i32, i32) {
        self.nvrtc.version()
    }

    /// Loads a module for good, and finds its entry points.
    fn functions(
        &self,
        context: &Context,
        code: &Code,
        names: impl IntoIterator<Item = String>,
    ) -> Result<Vec<Function<'static>>, Error> {
        let cubin = self.machine_code(&source(code), context.architecture)?;
        let _bound = context.bind();
        // No options: `cust` passes some of them wrongly.
        let loaded = checked("loading a kernel", cust::module::Module::from_cubin(cubin, &[]))?;
        let loaded: &'static cust::module::Module = Box::leak(Box::new(loaded));
        let find = |name| {
            let function = checked("loading a kernel", loaded.get_function(name))?;
            let private = checked("loading a kernel", function.get_attribute(FunctionAttribute::LocalSizeBytes))?;
            context.grow_stack(private as usize).map(|()| function)
        };
        names.into_iter().map(find).collect()
    }

    fn machine_code(&self, source: &str, architecture: u32) -> Result<Vec<u8>, Error> {
        let disk = self.disk.get_or_init(DiskCache::open_default);
        let compiler = format!("{architecture} {:?} {OPTIONS:?}", self.nvrtc.version());
        let headers = HEADERS.iter().map(|(_, header)| *header);
        let key = cache::key([&*compiler].into_iter().chain(headers).chain([source]));
        if let Some(code) = disk.as_ref().and_then(|disk| disk.load(&key)) {
            return Ok(code);
        }
        let code = tracing::info_span!("compile", key).in_scope(|| self.nvrtc.compile(source, architecture))?;
        disk.iter().for_each(|disk| disk.store(&key, &code));
        Ok(code)
    }
}
