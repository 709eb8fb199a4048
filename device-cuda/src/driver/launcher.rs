//! Carries out the plans of a command's stages: gives their regions addresses, and hands their launches to a venue.

use std::mem::MaybeUninit;

use cust::function::Function;
use smallvec::SmallVec;
use windrow_algorithms::routine::Routine;
use windrow_dag::error::Error;
use windrow_dag::job::Job;
use windrow_dag::work::Work;
use windrow_kernel::ir::Form;

use super::api::CUdeviceptr;
use super::gpu::Gpu;
use super::kernel_call::Byte;
use crate::plan::code::Start;
use windrow_device_gpu::plan::arguments::bytes_of;
use windrow_device_gpu::plan::arguments::{Binding, Blob, is_aligned};
use windrow_device_gpu::plan::form::{checked_form, form_of};
use windrow_device_gpu::plan::fusion::{Fusion, fused_arguments};
use windrow_device_gpu::plan::layout::{Layout, THREADS, target_layout};
use windrow_device_gpu::plan::one_pass::plan;
use windrow_device_gpu::plan::parts::{Part, job_at, routine_at};
use windrow_device_gpu::plan::record::{Grid, Launch, Log};
use windrow_device_gpu::plan::routine::{self, RoutineCode};
use windrow_device_gpu::plan::stage::{Address, Region, ResultPlace};

/// Where launches go, to run in the order in which they come: a stream, or a graph.
pub trait Venue {
    /// Starts the stage at this position. The scratch memory of the one before may be used again.
    fn begin_stage(&mut self, position: usize);

    /// Memory for the current stage. A result comes with its place.
    fn take(&mut self, region: Region, place: Option<ResultPlace>) -> Result<u64, Error>;

    /// What all launches of the stage share: the guards that they check, and their own if they can fail or be stopped.
    /// At least one launch must get it.
    fn guarded_record(&mut self, can_fail: bool) -> Result<Launch, Error>;

    /// Where the stage prints.
    fn log(&mut self) -> Result<Log, Error>;

    /// # Safety
    /// The work must be allowed to write these bytes.
    unsafe fn clear(&mut self, address: CUdeviceptr, bytes: usize) -> Result<(), Error>;

    /// `sizes` are the blocks, the threads of each, and its bytes of shared memory.
    ///
    /// # Safety
    /// The parameters must be those of the function, and every address in them valid until it has run.
    unsafe fn launch(
        &mut self,
        function: &'static Function,
        sizes: [usize; 3],
        parameters: &[&[Byte]],
    ) -> Result<(), Error>;
}

/// Where a command's data lies on the device.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    pub gpu: &'static Gpu,
    pub work: &'a Work,
    /// Of each of the work's slots.
    pub addresses: &'a [CUdeviceptr],
    /// That of a replay's settings.
    pub parameters: CUdeviceptr,
}

/// The address of each of the work's slots, given that of each of its accesses.
pub fn slot_addresses(work: &Work, of_accesses: &[CUdeviceptr]) -> Vec<CUdeviceptr> {
    let address = |(access, offset): (usize, usize)| of_accesses[access] + offset as u64;
    (0..work.slots().len()).map(|slot| address(work.locate(slot))).collect()
}

/// Gives the address of each region.
fn allocate(venue: &mut impl Venue, regions: &[Region], results: &[ResultPlace]) -> Result<SmallVec<[u64; 8]>, Error> {
    let mut addresses = SmallVec::new();
    for (position, &region) in regions.iter().enumerate() {
        let place = results.iter().find(|place| usize::from(place.region) == position);
        addresses.push(venue.take(region, place.copied())?);
    }
    Ok(addresses)
}

impl<'a> Launcher<'a> {
    /// # Safety
    /// The part must be one of the work's, and the addresses valid for the venue's work. The caller must keep that memory, and
    /// what the venue gives out, until that work has run, even after an error.
    pub unsafe fn enqueue(&self, part: &Part, venue: &mut impl Venue) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same, and the command may write an access that it clears.
        unsafe {
            match *part {
                Part::Zero(_, slot) => venue.clear(self.addresses[slot], self.work.slots()[slot].bytes().len()),
                Part::Kernel(position, form) => self.kernel(position, form, venue),
                Part::Fused(ref launch) => self.fused(&launch.0, launch.1, venue),
                Part::Routine(position) => self.routine(position, venue),
            }
        }
    }

    fn binding(&self, position: usize) -> impl Fn(usize) -> Binding + use<'a> {
        let (addresses, slots) = (self.addresses, self.work.slots());
        move |slot| Binding { address: addresses[slot], fresh: slots[slot].is_fresh_in(position) }
    }

    fn put_parameters(&self, arguments: &mut Blob, job: &dyn Job, layout: &Layout) {
        if let Some(replay) = self.work.replay() {
            arguments.point_to_parameters(job, layout, &replay.settings, self.parameters);
        }
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue), and the form must be the job's own.
    unsafe fn kernel(&self, position: usize, form: Form, venue: &mut impl Venue) -> Result<(), Error> {
        venue.begin_stage(position);
        let job = job_at(self.work, position);
        let program = job.program();
        let binding = self.binding(position);
        let form = if !form.is_proven() || is_aligned(job, &binding) { form } else { checked_form(job.space()) };
        let module = self.gpu.modules.load(self.gpu.context, program, form, Start::of(job, self.work))?;
        let layout = &module.layout;
        let mut arguments = Blob::new(layout.arguments_size);
        let fit = arguments.put_captures(job, layout, &binding);
        self.put_parameters(&mut arguments, job, layout);
        let plan = plan(job, layout, fit, &binding, module)?;

        let regions = allocate(venue, &plan.regions, &plan.results)?;
        if plan.launches.is_empty() {
            return Ok(());
        }
        let resolve = |address: Address| address.map_or(0, |region| regions[usize::from(region)]);
        let mut record = venue.guarded_record(plan.can_fail)?;
        record.counter = job.space().counter.map_or(0, |slot| self.addresses[slot as usize]);
        if !program.prints.is_empty() {
            record.log = venue.log()?;
        }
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
            // The driver reads only as many as the entry point has.
            let parameters = [bytes_of(&record), parameter.bytes(), bytes_of(&plan.boxes)];
            let sizes = [launch.blocks, launch.threads, launch.shared_bytes];
            // SAFETY: the parameters are filled in as this module's layout and the plan say. The caller keeps the memory, and
            // recording refused accesses that could race.
            unsafe { venue.launch(module.function(launch.entry), sizes, &parameters)? };
        }
        Ok(())
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue), and the grid must be the fusion's own.
    unsafe fn fused(&self, fusion: &Fusion, grid: Grid, venue: &mut impl Venue) -> Result<(), Error> {
        let work = self.work;
        let mut stages = fusion.stages.clone();
        let fill_in = |(position, layout)| {
            let job = job_at(work, position);
            let mut arguments = fused_arguments(job, layout, &self.binding(position))?;
            self.put_parameters(&mut arguments, job, layout);
            Some(arguments)
        };
        let Some(arguments) = stages.clone().zip(&fusion.layouts).map(fill_in).collect::<Option<Vec<_>>>() else {
            // SAFETY: the caller's promise is the same. Only imported memory can be misaligned like this.
            let alone = |position| unsafe { self.kernel(position, form_of(job_at(work, position)), venue) };
            return stages.try_for_each(alone);
        };
        let module = self.gpu.modules.load_fused(self.gpu.context, &fusion.programs)?;
        // The launch can only be stopped or skipped. Its guard is the first stage's, which the others count as checked.
        venue.begin_stage(stages.start);
        let record = Launch { grid, ..venue.guarded_record(false)? };
        stages.skip(1).for_each(|position| venue.begin_stage(position));

        let parameters = Vec::from_iter([bytes_of(&record)].into_iter().chain(arguments.iter().map(Blob::bytes)));
        // SAFETY: the parameters are filled in as the layouts say, the caller keeps the memory, and the rows of a fusion
        // are independent.
        unsafe { venue.launch(&module.0[0], [grid.units, THREADS, 0], &parameters) }
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    unsafe fn routine(&self, position: usize, venue: &mut impl Venue) -> Result<(), Error> {
        venue.begin_stage(position);
        let routine = routine_at(self.work, position);
        let module = self.gpu.modules.load_routine(self.gpu.context, RoutineCode::of(routine))?;
        let regions = allocate(venue, &routine::regions(routine), &[])?;
        let launches = routine::launches(routine, self.addresses, &regions);
        if launches.is_empty() {
            return Ok(());
        }
        let mut record = venue.guarded_record(false)?;
        if let Routine::Sort(sort) = routine {
            record.counter = sort.counter.map_or(0, |slot| self.addresses[slot]);
        }
        for launch in launches {
            record.grid = launch.grid;
            let parameters = [bytes_of(&record), launch.argument.bytes()];
            // SAFETY: the parameters are those of this code. The caller keeps the memory, and recording has checked its extents.
            unsafe { venue.launch(&module.0[launch.entry], [launch.blocks, THREADS, 0], &parameters)? };
        }
        Ok(())
    }
}
