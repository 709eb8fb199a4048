//! Compiled kernels in memory, for the life of the process.

use std::hash::Hash;
use std::sync::OnceLock;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use windrow_dag::error::Error;

struct Slot<M> {
    module: OnceLock<M>,
    /// Makes threads that need one kernel wait for one compilation.
    compiling: Mutex<()>,
}

/// Modules, by the name of their code.
pub struct Loaded<Code, M: 'static>(RwLock<FxHashMap<Code, &'static Slot<M>>>);

impl<Code, M> Default for Loaded<Code, M> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<Code: Clone + Eq + Hash, M> Loaded<Code, M> {
    /// The module, if it is there.
    pub fn get(&self, code: &Code) -> Option<&'static M> {
        self.0.read().get(code).and_then(|slot| slot.module.get())
    }

    /// The module, which is loaded first if need be. A failure is not kept.
    pub fn get_or_load(&self, code: &Code, load: impl FnOnce() -> Result<M, Error>) -> Result<&'static M, Error> {
        if let Some(module) = self.get(code) {
            return Ok(module);
        }
        let new_slot = || &*Box::leak(Box::new(Slot { module: OnceLock::new(), compiling: Mutex::default() }));
        let slot = *self.0.write().entry(code.clone()).or_insert_with(new_slot);
        let _compiling = slot.compiling.lock();
        match slot.module.get() {
            Some(module) => Ok(module),
            None => load().map(|module| slot.module.get_or_init(|| module)),
        }
    }
}
