//! Compiled kernels, kept in memory for the life of the process.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::OnceLock;

use parking_lot::RwLock;
use windrow_handler::Error;
use windrow_kernel::ir::Program;

use super::api::*;
use super::context::Context;
use crate::Nvrtc;
use crate::cache::{self, DiskCache};
use crate::layout::{Layout, Pass};

type EntryPoint = (Option<usize>, Pass);

pub struct Module {
    pub layout: Layout,
    functions: Vec<(EntryPoint, Raw<CUfunction>)>,
}

impl Module {
    /// The entry point of a pass of the kernel itself, or of one of its reductions.
    pub fn function(&self, reduction: Option<usize>, pass: Pass) -> CUfunction {
        self.functions.iter().find(|(entry, _)| *entry == (reduction, pass)).expect("the layout lists every pass").1.0
    }
}

/// Its own lock makes threads that need one kernel wait for one compilation.
type Entry = (OnceLock<Module>, parking_lot::Mutex<()>);

pub struct Modules {
    nvrtc: Nvrtc,
    disk: OnceLock<Option<DiskCache>>,
    /// By the address of the program, which is static.
    loaded: RwLock<HashMap<usize, &'static Entry>>,
}

impl Modules {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { nvrtc: Nvrtc::load()?, disk: OnceLock::new(), loaded: RwLock::default() })
    }

    pub fn ready(&self, program: &'static Program) -> Option<&'static Module> {
        self.loaded.read().get(&std::ptr::from_ref(program).addr()).and_then(|(module, _)| module.get())
    }

    /// Compiles the kernel unless it is in memory or on disk, which can take a second.
    pub fn load(&self, context: &Context, program: &'static Program) -> Result<&'static Module, Error> {
        if let Some(module) = self.ready(program) {
            return Ok(module);
        }
        let (module, compiling) =
            *self.loaded.write().entry(std::ptr::from_ref(program).addr()).or_insert_with(|| Box::leak(Box::default()));
        let _compiling = compiling.lock();
        if let Some(module) = module.get() {
            return Ok(module);
        }
        let (code, layout) = (self.machine_code(&crate::source(program), context.architecture)?, Layout::new(program));
        let _bound = context.bind();
        // SAFETY: the code is whole, as NVRTC made it or as its checksum shows, and the module is never unloaded.
        let raw = create("loading a kernel", |raw| unsafe { cuModuleLoadData(raw, code.as_ptr()) })?;
        let find = |(reduction, pass): EntryPoint| {
            let name = CString::new(pass.entry_name(reduction)).expect("the name has no zero byte");
            // SAFETY: the module is loaded, and the name is terminated.
            let function =
                create("loading a kernel", |function| unsafe { cuModuleGetFunction(function, raw, name.as_ptr()) })?;
            Ok(((reduction, pass), Raw(function)))
        };
        let functions = layout.entries(program).into_iter().map(find).collect::<Result<_, Error>>()?;
        Ok(module.get_or_init(|| Module { layout, functions }))
    }

    fn machine_code(&self, source: &str, architecture: u32) -> Result<Vec<u8>, Error> {
        let (disk, key) =
            (self.disk.get_or_init(DiskCache::open_default), cache::key(source, architecture, self.nvrtc.version()));
        if let Some(code) = disk.as_ref().and_then(|disk| disk.load(&key)) {
            return Ok(code);
        }
        let code = tracing::info_span!("compile", key).in_scope(|| self.nvrtc.compile(source, architecture))?;
        disk.iter().for_each(|disk| disk.store(&key, &code));
        Ok(code)
    }
}
