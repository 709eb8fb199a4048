//! Whether a launch would find all that it needs at hand. Getting more from the system takes milliseconds.

use windrow_dag::job::Job;
use windrow_dag::work::Action;
use windrow_kernel::ir::Form;

use super::command::Command;
use super::gpu::Gpu;
use super::scratch::pooled_bytes;
use crate::plan::code::Code;
use windrow_device_gpu::plan::arguments::{Binding, Fit};
use windrow_device_gpu::plan::one_pass::plan;
use windrow_device_gpu::plan::parts::{Part, job_at, routine_at};
use windrow_device_gpu::plan::routine::{self, RoutineCode};
use windrow_device_gpu::plan::stage::Region;

/// A new buffer is also cleared, on a stream that all queues share.
const MAX_QUICK_BYTES: usize = 64 << 20;

/// It is an estimate, since other threads take from the same stock.
pub fn has_in_stock(gpu: &Gpu, command: &Command) -> bool {
    let work = &command.work;
    let lacks_memory =
        work.accesses.iter().filter(|access| access.storage.existing_on_device(gpu.context.id).is_none());
    let mut bytes = lacks_memory.fold(0, |bytes: usize, access| bytes.saturating_add(access.storage.size().max(1)));
    if let Some(replaying) = &command.replaying {
        return bytes == 0 && replaying.is_ready(gpu);
    }
    let stages = work.stages.len();
    for part in &command.parts {
        let scratch = match part {
            Part::Zero(..) => Some(0),
            Part::Kernel(position, form) => scratch_of(gpu, job_at(work, *position), *form, stages),
            Part::Fused(launch) => gpu.modules.has_entries(&Code::Fused(launch.0.programs.clone())).then_some(0),
            Part::Routine(position) => {
                let routine = routine_at(work, *position);
                let is_loaded = gpu.modules.has_entries(&Code::Routine(RoutineCode::of(routine)));
                is_loaded.then(|| pooled_bytes(&routine::regions(routine)))
            }
        };
        let Some(scratch) = scratch else { return false };
        bytes = bytes.saturating_add(scratch);
    }
    let has_staging =
        !matches!(work.action, Action::Download) || gpu.pinned.has_ready(work.accesses[0].bytes().len(), 1);
    has_staging && gpu.flags.has_ready(stages) && bytes <= MAX_QUICK_BYTES && gpu.context.allocator.has_ready(bytes)
}

/// The bytes that a kernel takes from the pool, if it is loaded and so many like it would find pinned memory.
fn scratch_of(gpu: &Gpu, job: &dyn Job, form: Form, stages: usize) -> Option<usize> {
    let module = gpu.modules.ready(job.program(), form)?;
    if job.program().reductions.is_empty() {
        return Some(0);
    }
    // No size depends on where the buffers lie.
    let nowhere = |_| Binding { address: 0, fresh: false };
    let plan = plan(job, &module.layout, Fit { covered: true, vectors: true }, &nowhere, module).ok()?;
    let has_lease = |region: &Region| match *region {
        Region::Result(bytes) => gpu.pinned.has_ready(bytes, stages * plan.results.len()),
        _ => true,
    };
    plan.regions.iter().all(has_lease).then(|| pooled_bytes(&plan.regions))
}
