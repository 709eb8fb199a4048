//! `WINDROW_DUMP_CUDA=FOLDER` saves the CUDA source of every kernel that is submitted, on any device.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use windrow_handler::__private::{Accelerator, Backend, Node, Patience, Task};
use windrow_kernel::ir::Program;

use crate::Error;

pub(crate) struct Dumping {
    inner: Arc<dyn Backend>,
    folder: PathBuf,
    /// The addresses of the programs saved so far.
    saved: Mutex<HashSet<usize>>,
}

impl Dumping {
    pub fn new(inner: Arc<dyn Backend>, folder: PathBuf) -> Self {
        Self { inner, folder, saved: Mutex::default() }
    }
}

impl Backend for Dumping {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        self.inner.accelerator()
    }

    fn submitted(&self, program: &'static Program) {
        if program.host_only
            || !self.saved.lock().unwrap_or_else(PoisonError::into_inner).insert(std::ptr::from_ref(program).addr())
        {
            return;
        }
        let (source, mut hash) = (windrow_device_cuda::source(program), DefaultHasher::new());
        source.hash(&mut hash);
        let path = self.folder.join(format!("{:016x}.cu", hash.finish()));
        if let Err(cause) = std::fs::create_dir_all(&self.folder).and_then(|()| std::fs::write(&path, source)) {
            eprintln!("WINDROW_DUMP_CUDA: cannot write {}: {cause}", path.display());
        }
    }

    fn enqueue(&self, task: Task) {
        self.inner.enqueue(task);
    }

    fn assist(&self, node: &Arc<Node>, patience: Patience) {
        self.inner.assist(node, patience);
    }

    fn prepare(&self, program: &'static Program) -> Result<(), Error> {
        self.inner.prepare(program)
    }
}
