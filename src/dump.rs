//! `WINDROW_DUMP_CUDA=FOLDER` saves the CUDA source of every kernel that is submitted, on any device.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use windrow_dag::backend::{Accelerator, Backend, Treatment};
use windrow_dag::device::{DeviceId, DeviceKind};
use windrow_dag::error::Error;
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_dag::job::Job;
use windrow_dag::work::Work;
use windrow_kernel::ir::{Form, Program, ProgramId};
use windrow_kernel::lang::space::Space;

pub(crate) struct Dumping {
    inner: Arc<dyn Backend>,
    folder: PathBuf,
    saved: Mutex<HashSet<(ProgramId, Form)>>,
}

impl Dumping {
    pub fn new(inner: Arc<dyn Backend>, folder: PathBuf) -> Self {
        Self { inner, folder, saved: Mutex::default() }
    }

    fn save(&self, program: &Program, form: Form) {
        let source = windrow_device_cuda::source(program, form);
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
        for job in work.kernels().filter(|job| !job.program().host_only) {
            let form = windrow_device_cuda::form_of(job);
            if self.saved.lock().unwrap_or_else(PoisonError::into_inner).insert((job.program().id(), form)) {
                self.save(job.program(), form);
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

    fn treatment(&self, job: &dyn Job) -> Treatment {
        self.inner.treatment(job)
    }

    fn prepare(&self, program: &'static Program, space: &Space) -> Result<(), Error> {
        self.inner.prepare(program, space)
    }
}
