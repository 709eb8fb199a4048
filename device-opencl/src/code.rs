//! What is compiled as one program. Each has one kernel, so that only the passes which run are ever compiled.

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use windrow_algorithms::routine::Routine;
use windrow_dag::job::Job;
use windrow_dag::work::Work;
use windrow_device_gpu::Dialect;
use windrow_device_gpu::loaded::Loaded;
use windrow_device_gpu::plan::form::forms_of;
use windrow_device_gpu::plan::layout::{Layout, THREADS, target_layout};
use windrow_device_gpu::plan::many_passes::entries;
use windrow_device_gpu::plan::pass::{Entry, Pass};
use windrow_device_gpu::plan::product::ProductCode;
use windrow_device_gpu::plan::sort::SortCode;
use windrow_kernel::ir::{Form, Program, ProgramId, Type};

use crate::record::Launch;

/// What of a device shapes the code for it.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub compute_units: usize,
    pub local_bytes: usize,
    /// Of all parameters of a kernel together.
    pub parameter_bytes: usize,
}

/// One pass of one form of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct KernelCode {
    pub program: &'static Program,
    pub form: Form,
    pub entry: Entry,
    /// The extents of a work-group, if this pass has those.
    pub group_shape: Option<[usize; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SortPass {
    CountDigits,
    SumSpans,
    MoveByDigit,
}

/// The name of a program's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Kernel(KernelCode),
    Sort(SortCode, SortPass),
    Product(ProductCode),
}

pub fn layout_of(program: &'static Program, form: Form) -> &'static Layout {
    static LAYOUTS: LazyLock<Loaded<(ProgramId, Form), Layout>> = LazyLock::new(Loaded::default);
    let layout = LAYOUTS.get_or_load(&(program.id(), form), || Ok(Layout::new(program, form, Dialect::OpenCl)));
    layout.expect("it cannot fail")
}

impl KernelCode {
    pub fn new(job: &dyn Job, form: Form, entry: Entry) -> Self {
        let group_shape = (entry.pass == Pass::Groups).then_some(job.space().local);
        Self { program: job.program(), form, entry, group_shape }
    }

    pub fn layout(&self) -> &'static Layout {
        layout_of(self.program, self.form)
    }

    pub fn threads(&self) -> usize {
        match self.group_shape {
            Some(shape) => shape.iter().product(),
            None if self.entry.pass == Pass::Single => 1,
            None => THREADS,
        }
    }

    /// The positions of the reductions that it has among its arguments.
    pub fn reductions(&self) -> std::ops::Range<usize> {
        self.entry.reduction.map_or(0..self.program.reductions.len(), |k| k..k + 1)
    }

    pub fn arguments_size(&self) -> usize {
        self.entry.reduction.map_or(self.layout().arguments_size, |k| target_layout(&self.program.reductions[k]).1)
    }

    /// Whether a block goes on to further units, so that there can be few blocks, each with bins of its own.
    pub fn takes_many_units(&self) -> bool {
        self.entry.reduction.is_none() && self.layout().roles.iter().any(|role| role.has_bins())
    }

    /// Whether its last parameter is local memory for copies of bins.
    pub fn has_local_bins(&self) -> bool {
        self.takes_many_units() && !self.program.grouped
    }

    /// Whether its arguments lie in scratch, since they are too large or too widely aligned to be a parameter.
    pub fn stores_arguments(&self, limits: Limits) -> bool {
        let captures = if self.entry.reduction.is_none() { &self.program.parameters[..] } else { &[] };
        let accessors = captures.iter().filter(|capture| matches!(capture.ty, Type::View(..))).count();
        // The mailbox, scratch, the counter, the bins, and some to spare for padding.
        let pointers = 8 + accessors + 2 * self.reductions().len();
        let bytes = size_of::<Launch>() + self.arguments_size() + pointers * size_of::<u64>();
        let accumulators = self.program.reductions[self.reductions()].iter().map(|reduction| &reduction.accumulator);
        let is_wide = captures.iter().map(|capture| &capture.ty).chain(accumulators).any(|ty| ty.align() > 8);
        is_wide || bytes > limits.parameter_bytes
    }

    fn key(&self) -> (ProgramId, Form, Entry, Option<[usize; 3]>) {
        (self.program.id(), self.form, self.entry, self.group_shape)
    }
}

impl PartialEq for KernelCode {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for KernelCode {}

impl Hash for KernelCode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl SortPass {
    pub const ALL: [Self; 3] = [Self::CountDigits, Self::SumSpans, Self::MoveByDigit];
}

impl Code {
    /// All that could run this work, with any lengths and the same local sizes.
    pub fn possible_for(work: &Work) -> Vec<Self> {
        let mut codes = Vec::new();
        for job in work.kernels() {
            for form in forms_of(job.program(), job.space(), work.replay().is_some()) {
                let entries = entries(layout_of(job.program(), form), job.program());
                codes.extend(entries.into_iter().map(|entry| Self::Kernel(KernelCode::new(job, form, entry))));
            }
        }
        for routine in work.routines() {
            match routine {
                Routine::Sort(sort) => codes.extend(SortPass::ALL.map(|pass| Self::Sort(SortCode::of(sort), pass))),
                Routine::Product(product) => codes.extend(ProductCode::possible_for(product).map(Self::Product)),
            }
        }
        codes
    }
}

/// The keys that a thread of a sort moves at a time. Longer tiles store longer runs. One of keys, or of their values, has
/// 24 KiB at most, and fits with its tables in the 32 KiB of local memory that every device has.
pub fn sorted_per_thread(code: SortCode) -> usize {
    96 / code.key_bytes.max(code.value.size()).max(4)
}
