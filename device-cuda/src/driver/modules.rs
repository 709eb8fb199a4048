//! Compiled kernels, kept in memory for the life of the process.

use std::collections::HashMap;
use std::sync::OnceLock;

use cust::function::{BlockSize, Function, FunctionAttribute};
use parking_lot::{Mutex, RwLock};
use windrow_dag::error::Error;
use windrow_kernel::ir::{Form, Program, ProgramId};

use super::api::checked;
use super::context::Context;
use crate::cache::{self, DiskCache};
use crate::codegen::source;
use crate::nvrtc::Nvrtc;
use crate::plan::layout::{Entry, Layout, THREADS};
use crate::plan::planner::Capacity;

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

#[derive(Default)]
struct Slot {
    module: OnceLock<Module>,
    /// Makes threads that need one kernel wait for one compilation.
    compiling: Mutex<()>,
}

pub struct Modules {
    nvrtc: Nvrtc,
    disk: OnceLock<Option<DiskCache>>,
    loaded: RwLock<HashMap<(ProgramId, Form), &'static Slot>>,
}

impl Modules {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let nvrtc = Nvrtc::load_for(context.architecture, context.driver_version)?;
        Ok(Self { nvrtc, disk: OnceLock::new(), loaded: RwLock::default() })
    }

    pub fn ready(&self, program: &'static Program, form: Form) -> Option<&'static Module> {
        self.loaded.read().get(&(program.id(), form)).and_then(|slot| slot.module.get())
    }

    /// Compiles the kernel unless it is in memory or on disk, which can take a second.
    pub fn load(&self, context: &Context, program: &'static Program, form: Form) -> Result<&'static Module, Error> {
        if let Some(module) = self.ready(program, form) {
            return Ok(module);
        }
        let slot = *self.loaded.write().entry((program.id(), form)).or_insert_with(|| Box::leak(Box::default()));
        let _compiling = slot.compiling.lock();
        if let Some(module) = slot.module.get() {
            return Ok(module);
        }
        let code = self.machine_code(&source(program, form), context.architecture)?;
        let _bound = context.bind();
        // No options: `cust` passes some of them wrongly. The module is never unloaded.
        let loaded = checked("loading a kernel", cust::module::Module::from_cubin(code, &[]))?;
        let loaded: &'static cust::module::Module = Box::leak(Box::new(loaded));
        let layout = Layout::new(program, form);
        let find = |entry: Entry| Ok((entry, checked("loading a kernel", loaded.get_function(entry.name()))?));
        let functions = layout.entries(program).into_iter().map(find).collect::<Result<Vec<_>, Error>>()?;
        for (_, function) in &functions {
            let private = checked("loading a kernel", function.get_attribute(FunctionAttribute::LocalSizeBytes))?;
            context.grow_stack(private as usize)?;
        }
        Ok(slot.module.get_or_init(|| Module { layout, functions, multiprocessors: context.multiprocessors }))
    }

    fn machine_code(&self, source: &str, architecture: u32) -> Result<Vec<u8>, Error> {
        let disk = self.disk.get_or_init(DiskCache::open_default);
        let key = cache::key(source, architecture, self.nvrtc.version());
        if let Some(code) = disk.as_ref().and_then(|disk| disk.load(&key)) {
            return Ok(code);
        }
        let code = tracing::info_span!("compile", key).in_scope(|| self.nvrtc.compile(source, architecture))?;
        disk.iter().for_each(|disk| disk.store(&key, &code));
        Ok(code)
    }
}
