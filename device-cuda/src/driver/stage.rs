//! Carries out the plans of a command's stages: gives their regions addresses, and enqueues their launches.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cust::function::Function;
use smallvec::SmallVec;
use windrow_algorithms::routine::Routine;
use windrow_dag::error::Error;
use windrow_dag::work::Work;
use windrow_kernel::ir::Form;

use super::api::{CUdeviceptr, cuLaunchKernel};
use super::gpu::{Gpu, Stream};
use super::guard::Guards;
use super::memory::clear;
use super::receipt::Receipt;
use super::report::Printout;
use super::scratch::Scratch;
use crate::plan::arguments::{Binding, Blob, is_aligned};
use crate::plan::form::{checked_form, form_of};
use crate::plan::fusion::{Fusion, fused_arguments};
use crate::plan::layout::{THREADS, target_layout};
use crate::plan::parts::{Part, job_at, routine_at};
use crate::plan::planner::plan;
use crate::plan::record::{Grid, Guard, Launch, Log, MAX_GUARDS};
use crate::plan::routine::{self, RoutineCode};
use crate::plan::stage::{Address, Region, ResultPlace};

/// Enqueues the parts of one command, in order.
pub struct Launcher<'a> {
    pub gpu: &'static Gpu,
    pub stream: &'static Stream,
    pub work: &'a Work,
    /// Of each of the work's accesses.
    pub addresses: &'a [CUdeviceptr],
    /// The word that the launches watch, if any.
    pub stop: Option<Guard>,
    /// Those that the next launch must check on entry.
    pub guards: &'a mut Guards,
    /// One for each kernel and routine so far.
    pub receipts: &'a mut SmallVec<[Receipt; 1]>,
}

impl<'a> Launcher<'a> {
    /// # Safety
    /// The part must be one of the work's, and the addresses valid for work on this stream. The caller must keep that
    /// memory and the receipts until the stream is past this point, even after an error, and enqueue nothing meanwhile.
    pub unsafe fn enqueue(&mut self, part: &Part) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same, and the command may write an access that it clears.
        unsafe {
            match *part {
                Part::Zero(slot) => {
                    clear(self.addresses[slot], self.work.accesses[slot].bytes().len(), self.stream.raw)
                }
                Part::Kernel(position, form) => self.kernel(position, form),
                Part::Fused(ref launch) => self.fused(&launch.0, launch.1),
                Part::Routine(position) => self.routine(position),
            }
        }
    }

    fn binding(&self, position: usize) -> impl Fn(usize) -> Binding + use<'a> {
        let Self { work, addresses, .. } = *self;
        move |slot| Binding { address: addresses[slot], fresh: work.accesses[slot].is_fresh_in(position) }
    }

    fn add_receipt(&mut self, stage: usize) {
        self.receipts.push(Receipt {
            stage,
            guard: None,
            checked: self.guards.clone(),
            printout: None,
            results: SmallVec::new(),
        });
    }

    fn last_receipt(&mut self) -> &mut Receipt {
        self.receipts.last_mut().expect("a stage starts with its receipt")
    }

    /// Gives its address. The last receipt keeps it.
    fn add_printout(&mut self) -> Result<u64, Error> {
        let printout = Printout::new(self.gpu.pinned)?;
        Ok(self.last_receipt().printout.insert(printout).address())
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue), and the form must be the job's own.
    unsafe fn kernel(&mut self, position: usize, form: Form) -> Result<(), Error> {
        self.add_receipt(position);
        let job = job_at(self.work, position);
        let program = job.program();
        let binding = self.binding(position);
        let form = if !form.is_proven() || is_aligned(job, &binding) { form } else { checked_form(job.space()) };
        let module = self.gpu.modules.load(self.gpu.context, program, form)?;
        let layout = &module.layout;
        let mut arguments = Blob::new(layout.arguments_size);
        let fit = arguments.put_captures(job, layout, &binding);
        let plan = plan(job, layout, fit, &binding, module)?;

        let mut scratch = Scratch::new(self.gpu.context, self.stream);
        let regions = self.allocate(&plan.regions, &plan.results, &mut scratch)?;
        let resolve = |address: Address| address.map_or(0, |region| regions[usize::from(region)]);
        let mut record = self.guarded_record(plan.can_fail)?;
        record.counter = job.space().counter.map_or(0, |slot| self.addresses[slot as usize]);
        if !program.prints.is_empty() {
            let reports = self.add_printout()?;
            record.log = Log { count: scratch.take_zeroed(size_of::<u32>())?, reports };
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
            let parameters = [(&raw const record).cast(), parameter.as_ptr().cast(), plan.boxes.as_ptr().cast()];
            let sizes = [launch.blocks, launch.threads, launch.shared_bytes];
            // SAFETY: the parameters are filled in as this module's layout and the plan say. The scratch is freed in stream
            // order, the caller keeps all other memory, and recording refused accesses that could race.
            unsafe { self.launch(module.function(launch.entry), sizes, &parameters)? };
        }
        Ok(())
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue), and the grid must be the fusion's own.
    unsafe fn fused(&mut self, fusion: &Fusion, grid: Grid) -> Result<(), Error> {
        let work = self.work;
        let mut stages = fusion.stages.clone();
        let fill_in = |(position, layout)| fused_arguments(job_at(work, position), layout, &self.binding(position));
        let Some(arguments) = stages.clone().zip(&fusion.layouts).map(fill_in).collect::<Option<Vec<_>>>() else {
            // SAFETY: the caller's promise is the same. Only imported memory can be misaligned like this.
            return stages.try_for_each(|position| unsafe { self.kernel(position, form_of(job_at(work, position))) });
        };
        let module = self.gpu.modules.load_fused(self.gpu.context, &fusion.programs)?;
        // The launch can only be stopped or skipped. Its guard is the first stage's, which the others count as checked.
        self.add_receipt(stages.start);
        let record = Launch { grid, ..self.guarded_record(false)? };
        stages.skip(1).for_each(|position| self.add_receipt(position));

        let of_stages = arguments.iter().map(|arguments| arguments.as_ptr().cast());
        let parameters = Vec::from_iter([(&raw const record).cast()].into_iter().chain(of_stages));
        // SAFETY: the parameters are filled in as the layouts say, the caller keeps the memory, and the rows of a fusion
        // are independent.
        unsafe { self.launch(&module.0[0], [grid.units, THREADS, 0], &parameters) }
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    unsafe fn routine(&mut self, position: usize) -> Result<(), Error> {
        self.add_receipt(position);
        let routine = routine_at(self.work, position);
        let module = self.gpu.modules.load_routine(self.gpu.context, RoutineCode::of(routine))?;
        let mut scratch = Scratch::new(self.gpu.context, self.stream);
        let regions = self.allocate(&routine::regions(routine), &[], &mut scratch)?;
        let mut record = self.guarded_record(false)?;
        if let Routine::Sort(sort) = routine {
            record.counter = sort.counter.map_or(0, |slot| self.addresses[slot]);
        }
        for launch in routine::launches(routine, self.addresses, &regions) {
            record.grid = launch.grid;
            let parameters = [(&raw const record).cast(), launch.argument.as_ptr().cast()];
            // SAFETY: the parameters are those of this code. The scratch is freed in stream order, the caller keeps all
            // other memory, and recording has checked its extents.
            unsafe { self.launch(&module.0[launch.entry], [launch.blocks, THREADS, 0], &parameters)? };
        }
        Ok(())
    }

    /// Gives the address of each region. The last receipt keeps those on the host.
    fn allocate(
        &mut self,
        regions: &[Region],
        results: &[ResultPlace],
        scratch: &mut Scratch,
    ) -> Result<SmallVec<[u64; 8]>, Error> {
        let mut addresses = SmallVec::new();
        for (position, region) in regions.iter().enumerate() {
            addresses.push(match *region {
                Region::Scratch(bytes) => scratch.take(bytes)?,
                Region::Zeroed(bytes) => scratch.take_zeroed(bytes)?,
                Region::Tickets(bytes) => scratch.take_tickets(bytes)?,
                Region::Result(bytes) => {
                    let place = results.iter().find(|place| usize::from(place.region) == position);
                    let lease = self.gpu.pinned.lease(bytes)?;
                    let address = lease.start() as u64;
                    self.last_receipt().results.push((*place.expect("every result has its place"), lease));
                    address
                }
            });
        }
        Ok(addresses)
    }

    /// What all launches of a stage share: the guards that they check, and their own if they can fail or be stopped.
    fn guarded_record(&mut self, can_fail: bool) -> Result<Launch, Error> {
        assert!(self.guards.len() <= MAX_GUARDS, "the scheduler waits until they fit");
        let stop = self.stop.unwrap_or_default();
        let mut record = Launch { guard_count: self.guards.len(), stop, ..Launch::default() };
        record.guards.iter_mut().zip(&*self.guards).for_each(|(place, guard)| *place = guard.on_device);
        if can_fail || self.stop.is_some() {
            let own = self.gpu.flags.guard()?;
            record.own = own.on_device;
            record.report = own.report_address();
            self.last_receipt().guard = Some(own.clone());
            *self.guards = Guards::from_elem(own, 1);
        }
        Ok(record)
    }

    /// `sizes` are the blocks, the threads of each, and its bytes of shared memory.
    ///
    /// # Safety
    /// The parameters must be those of the function, and every address in them valid until it has run.
    unsafe fn launch(&self, function: &Function, sizes: [usize; 3], parameters: &[*const c_void]) -> Result<(), Error> {
        let [blocks, threads, shared] = sizes.map(|size| size as u32);
        let function = function.to_raw();
        let stream = self.stream.raw.0;
        let extra = std::ptr::null();
        // SAFETY: the caller vouches for the parameters, which the driver copies.
        unsafe { cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream, parameters.as_ptr(), extra) }
            .check("launching a kernel")
    }
}
