//! `WINDROW_DUMP_CUDA=FOLDER` saves the CUDA source of every kernel that is submitted, on any device.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use windrow_dag::backend::{Accelerator, Backend, Preparation, Treatment};
use windrow_dag::device::{DeviceId, DeviceKind};
use windrow_dag::error::Error;
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::work::Work;
use windrow_device_cuda::Code;

pub(crate) struct Dumping {
    inner: Arc<dyn Backend>,
    folder: PathBuf,
    saved: Mutex<HashSet<Code>>,
}

impl Dumping {
    pub fn new(inner: Arc<dyn Backend>, folder: PathBuf) -> Self {
        Self { inner, folder, saved: Mutex::default() }
    }

    fn save(&self, code: &Code) {
        let source = windrow_device_cuda::source(code);
        let mut hash = DefaultHasher::new();
        source.hash(&mut hash);
        let path = self.folder.join(format!("{:016x}.cu", hash.finish()));
        if let Err(cause) = std::fs::create_dir_all(&self.folder).and_then(|()| std::fs::write(&path, source)) {
            eprintln!("WINDROW_DUMP_CUDA: cannot write {}: {cause}", path.display());
        }
    }
}

impl Backend for Dumping {
    fn id(&self) -> DeviceId {
        self.inner.id()
    }

    fn kind(&self) -> DeviceKind {
        self.inner.kind()
    }

    fn ordinal(&self) -> Option<usize> {
        self.inner.ordinal()
    }

    fn name(&self) -> &str {
        self.inner.name()
    }

    fn accelerator(&self) -> Option<Arc<dyn Accelerator>> {
        self.inner.accelerator()
    }

    fn admit(&self, work: &Work) -> Result<(), Error> {
        self.inner.admit(work)?;
        if work.kernels().all(|job| !job.program().host_only) {
            for code in Code::launched_by(work) {
                if self.saved.lock().unwrap_or_else(PoisonError::into_inner).insert(code.clone()) {
                    self.save(&code);
                }
            }
        }
        Ok(())
    }

    fn enqueue(&self, task: Task) {
        self.inner.enqueue(task);
    }

    fn assist(&self, node: &Arc<Node>, patience: Patience) {
        self.inner.assist(node, patience);
    }

    fn treatments(&self, work: &Work) -> Vec<Treatment> {
        self.inner.treatments(work)
    }

    fn preparation(&self, work: &Work) -> Preparation {
        self.inner.preparation(work)
    }
}
