//! Carries out the plan of one kernel: gives its regions addresses, and enqueues its launches.

use std::mem::MaybeUninit;

use smallvec::SmallVec;
use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_kernel::ir::Form;

use super::api::cuLaunchKernel;
use super::gpu::{Gpu, Stream};
use super::guard::Guards;
use super::modules::Module;
use super::receipt::Receipt;
use super::scratch::Scratch;
use crate::plan::arguments::{Binding, Blob, is_aligned};
use crate::plan::layout::target_layout;
use crate::plan::planner::plan;
use crate::plan::record::{Boxes, Guard, Launch, MAX_GUARDS};
use crate::plan::stage::{Address, Plan, PlannedLaunch, Region};

/// Enqueues a kernel. `guards` are those to check on entry, and become those that the next stage must check.
/// `stop` is the word that it watches, if any.
///
/// # Safety
/// `binding` must give the memory of each access of the job's command, for work on this stream. The caller must keep
/// that and the receipt until the stream is past this point, even after an error, and enqueue nothing meanwhile. The
/// form must be the job's own.
pub unsafe fn enqueue_kernel(
    gpu: &'static Gpu,
    stream: &'static Stream,
    (job, form): (&dyn Job, Form),
    binding: &dyn Fn(usize) -> Binding,
    stop: Option<Guard>,
    guards: &mut Guards,
    receipt: &mut Receipt,
) -> Result<(), Error> {
    let program = job.program();
    let form = if form == Form::Checked || is_aligned(job, binding) { form } else { Form::Checked };
    let module = gpu.modules.load(gpu.context, program, form)?;
    let layout = &module.layout;
    let mut arguments = Blob::new(layout.arguments_size);
    let fit = arguments.put_captures(job, layout, binding);
    let plan = plan(job, layout, fit, binding, module)?;

    let mut scratch = Scratch::new(gpu.context, stream);
    let regions = allocate(gpu, &plan, &mut scratch, receipt)?;
    let resolve = |address: Address| address.map_or(0, |region| regions[usize::from(region)]);
    let mut record = guarded_record(gpu, plan.can_fail || stop.is_some(), guards, receipt)?;
    record.stop = stop.unwrap_or_default();
    let mut identities = SmallVec::<[&[MaybeUninit<u8>]; 2]>::new();
    job.placements(&mut |_, identity| identities.push(identity));
    for (k, target) in plan.targets.iter().enumerate() {
        let offset = layout.offsets[program.parameters.len() + k];
        arguments.put_target(offset, &program.reductions[k], target.resolve(resolve), identities[k]);
    }

    for launch in &plan.launches {
        record.grid = launch.grid;
        record.ordered = launch.ordered.resolve(resolve);
        record.free = launch.free.resolve(resolve);
        let mut of_reduction;
        let mut parameter = &arguments;
        if let Some(k) = launch.entry.reduction {
            of_reduction = Blob::new(target_layout(&program.reductions[k]).1);
            of_reduction.put_target(0, &program.reductions[k], launch.target.resolve(resolve), identities[k]);
            parameter = &of_reduction;
        }
        // SAFETY: the parameters are filled in as this module's layout and the plan say. The scratch is freed in stream
        // order, the caller keeps all other memory, and recording refused accesses that could race.
        unsafe { enqueue_launch(module, stream, launch, &record, parameter, &plan.boxes)? };
    }
    Ok(())
}

/// Gives the address of each region. The receipt keeps those on the host.
fn allocate(
    gpu: &'static Gpu,
    plan: &Plan,
    scratch: &mut Scratch,
    receipt: &mut Receipt,
) -> Result<SmallVec<[u64; 8]>, Error> {
    let mut addresses = SmallVec::new();
    for (position, region) in plan.regions.iter().enumerate() {
        addresses.push(match *region {
            Region::Scratch(bytes) => scratch.take(bytes)?,
            Region::Zeroed(bytes) => scratch.take_zeroed(bytes)?,
            Region::Tickets(bytes) => scratch.take_tickets(bytes)?,
            Region::Result(bytes) => {
                let place = plan.results.iter().find(|place| usize::from(place.region) == position);
                let lease = gpu.pinned.lease(bytes)?;
                let address = lease.start() as u64;
                receipt.results.push((*place.expect("every result has its place"), lease));
                address
            }
        });
    }
    Ok(addresses)
}

/// What all launches of the stage share: the guards that they check, and their own if they can fail.
fn guarded_record(
    gpu: &'static Gpu,
    can_fail: bool,
    guards: &mut Guards,
    receipt: &mut Receipt,
) -> Result<Launch, Error> {
    assert!(guards.len() <= MAX_GUARDS, "the scheduler waits until they fit");
    let mut record = Launch { guard_count: guards.len(), ..Launch::default() };
    record.guards.iter_mut().zip(&*guards).for_each(|(place, guard)| *place = guard.on_device);
    if can_fail {
        let own = receipt.guard.insert(gpu.flags.guard()?);
        record.own = own.on_device;
        record.report = own.report_address();
        *guards = Guards::from_elem(own.clone(), 1);
    }
    Ok(record)
}

/// # Safety
/// The parameters must be those of the launch's entry point, and every address in them valid until it has run.
unsafe fn enqueue_launch(
    module: &Module,
    stream: &Stream,
    launch: &PlannedLaunch,
    record: &Launch,
    arguments: &Blob,
    boxes: &Boxes,
) -> Result<(), Error> {
    let function = module.function(launch.entry).to_raw();
    let [blocks, threads, shared] = [launch.blocks, launch.threads, launch.shared_bytes].map(|size| size as u32);
    // The driver reads only as many as the entry point has.
    let parameters = [std::ptr::from_ref(record).cast(), arguments.as_ptr().cast(), boxes.as_ptr().cast()];
    // SAFETY: the caller vouches for the parameters, which the driver copies.
    let status = unsafe {
        cuLaunchKernel(
            function,
            blocks,
            1,
            1,
            threads,
            1,
            1,
            shared,
            stream.raw.0,
            parameters.as_ptr(),
            std::ptr::null(),
        )
    };
    status.check("launching a kernel")
}
