//! What a command comes to on a device, without a driver: for each stage, the kernels that are called and the memory they need.
//!
//! Its addresses name the command's accesses by position, so one plan serves every replay of a recording.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use windrow_algorithms::routine::{Product, Routine, Sort};
use windrow_dag::job::Job;
use windrow_dag::work::Work;
use windrow_device_gpu::Dialect;
use windrow_device_gpu::plan::arguments::{Binding, Blob};
use windrow_device_gpu::plan::layout::{THREADS, target_layout};
use windrow_device_gpu::plan::many_passes::{MAX_BLOCKS, plan};
use windrow_device_gpu::plan::parts::{Part, job_at, parts_of, routine_at};
use windrow_device_gpu::plan::product::{self, ProductCode};
use windrow_device_gpu::plan::record::{Grid, Target};
use windrow_device_gpu::plan::sort::{self, DIGITS, SortCode};
use windrow_device_gpu::plan::stage::{Address, Region, ResultPlace};
use windrow_device_gpu::report::Log;
use windrow_kernel::ir::Form;
use windrow_kernel::lang::accessor::Captured;

use crate::address::Home;
use crate::code::{Code, KernelCode, Limits, SortPass, sorted_per_thread};
use crate::record::Launch;

/// Enough for any accumulator.
pub const REGION_ALIGNMENT: usize = 512;
/// The spans of a sort. Many more than run at once even out the load.
const SPANS_PER_COMPUTE_UNIT: usize = 32;

/// One launch. The kernel's parameters are the launch, the mailbox, scratch, the counter's buffer, the arguments unless they are
/// stored, the buffers, and local memory for bins if it has any.
pub struct Call {
    pub code: Code,
    pub launch: Launch,
    pub arguments: Blob,
    /// An address in each, or zero.
    pub buffers: SmallVec<[u64; 8]>,
    pub most_blocks: usize,
    pub threads: usize,
    pub bin_bytes: Option<usize>,
}

/// What one stage does, in this order.
#[derive(Default)]
pub struct Step {
    pub scratch_bytes: usize,
    /// The address and the length of each run of bytes that is cleared.
    pub cleared: SmallVec<[(u64, usize); 2]>,
    pub calls: Vec<Call>,
    /// Where in scratch each result by value lies.
    pub results: SmallVec<[(ResultPlace, Range<usize>); 1]>,
    /// The same of its prints.
    pub log: Option<Range<usize>>,
    pub can_fail: bool,
}

/// By the position of their stages. The ends of loops do nothing.
pub fn steps_of(work: &Work, limits: Limits) -> Vec<Step> {
    let planner =
        Planner { work, addresses: (0..work.slots().len()).map(|slot| address_of(work, slot)).collect(), limits };
    let mut steps = Vec::from_iter(work.stages.iter().map(|_| Step::default()));
    for part in parts_of(work, Dialect::OpenCl) {
        let step = &mut steps[part.stages().start];
        match part {
            Part::Zero(_, slot) => step.cleared.push((planner.addresses[slot], work.slots()[slot].bytes().len())),
            Part::Kernel(position, form) => planner.kernel(step, position, form),
            Part::Routine(position) => match routine_at(work, position) {
                Routine::Sort(sort) => planner.sort(step, sort),
                Routine::Product(product) => planner.product(step, product),
            },
            Part::Fused(_) => unreachable!("OpenCL fuses no stages"),
        }
    }
    steps
}

pub fn address_of(work: &Work, slot: usize) -> u64 {
    let (access, offset) = work.locate(slot);
    Home::Access(access).at(work.accesses[access].bytes().start.saturating_add(offset))
}

impl Step {
    /// Sets aside so many bytes of scratch. The total saturates.
    fn take(&mut self, bytes: usize) -> Range<usize> {
        let start = self.scratch_bytes.checked_next_multiple_of(REGION_ALIGNMENT).unwrap_or(usize::MAX);
        self.scratch_bytes = start.saturating_add(bytes);
        start..self.scratch_bytes
    }

    fn take_cleared(&mut self, bytes: usize) -> Range<usize> {
        let range = self.take(bytes);
        self.cleared.push((Home::Scratch.at(range.start), bytes));
        range
    }

    /// Gives the address of each region.
    fn place(&mut self, regions: &[Region], results: &[ResultPlace]) -> SmallVec<[u64; 8]> {
        let mut addresses = SmallVec::new();
        for (position, &region) in regions.iter().enumerate() {
            let range = match region {
                // The last word of narrow bins is updated whole.
                Region::Scratch(bytes) => self.take(bytes.saturating_add(size_of::<u32>())),
                Region::Result(bytes) => self.take(bytes),
                Region::Zeroed(bytes) | Region::Tickets(bytes) => self.take_cleared(bytes),
            };
            addresses.push(Home::Scratch.at(range.start));
            self.results.extend(
                results.iter().find(|place| usize::from(place.region) == position).map(|&place| (place, range)),
            );
        }
        addresses
    }
}

struct Planner<'a> {
    work: &'a Work,
    /// Of each of the work's slots.
    addresses: SmallVec<[u64; 8]>,
    limits: Limits,
}

impl Planner<'_> {
    fn kernel(&self, step: &mut Step, position: usize, form: Form) {
        let job = job_at(self.work, position);
        let program = job.program();
        let layout = crate::code::layout_of(program, form);
        let binding = |slot: usize| Binding {
            address: self.addresses[slot],
            fresh: self.work.slots()[slot].is_fresh_in(position),
        };
        let mut arguments = Blob::new(layout.arguments_size);
        let fit = arguments.put_captures(job, layout, &binding);
        let plan = plan(job, layout, fit, &binding, self.limits.compute_units);
        let regions = step.place(&plan.regions, &plan.results);
        let resolve = |address: Address| address.map_or(0, |region| regions[usize::from(region)]);
        step.can_fail = plan.can_fail;
        step.log = (!program.prints.is_empty()).then(|| step.take_cleared(size_of::<Log>() + size_of::<u64>()));

        let mut identities = SmallVec::<[&[MaybeUninit<u8>]; 2]>::new();
        job.placements(&mut |_, identity| identities.push(identity));
        let mut buffers = self.accessors(job);
        for (k, target) in plan.targets.iter().enumerate() {
            let offset = layout.offsets[program.parameters.len() + k];
            arguments.put_target(offset, &program.reductions[k], target.resolve(resolve), identities[k]);
            buffers.extend(buffers_of(target));
        }
        for planned in &plan.launches {
            let code = KernelCode::new(job, form, planned.entry);
            let (arguments, buffers) = match planned.entry.reduction {
                None => (arguments.clone(), buffers.clone()),
                Some(k) => {
                    let mut alone = Blob::new(target_layout(&program.reductions[k]).1);
                    alone.put_target(0, &program.reductions[k], planned.target.resolve(resolve), identities[k]);
                    (alone, buffers_of(&planned.target).into_iter().collect())
                }
            };
            let stored = code.stores_arguments(self.limits).then(|| step.take(code.arguments_size()));
            let launch = Launch {
                grid: planned.grid,
                counter: self.counter(job.space().counter.map(|slot| slot as usize)),
                log: step.log.as_ref().map_or(0, |log| Home::Scratch.at(log.start)),
                room: resolve(planned.room),
                stored_arguments: stored.map_or(0, |stored| Home::Scratch.at(stored.start)),
                boxes: plan.boxes,
                ..Launch::default()
            };
            let bin_bytes = code.has_local_bins().then(|| planned.shared_bytes.max(size_of::<u64>()));
            let (most_blocks, threads) = (planned.blocks, code.threads());
            step.calls.push(Call {
                code: Code::Kernel(code),
                launch,
                arguments,
                buffers,
                most_blocks,
                threads,
                bin_bytes,
            });
        }
    }

    fn accessors(&self, job: &dyn Job) -> SmallVec<[u64; 8]> {
        let mut addresses = SmallVec::new();
        job.captures(&mut |capture| {
            if let Captured::Access(claim) = capture {
                addresses.push(self.addresses[claim.slot.index]);
            }
        });
        addresses
    }

    fn counter(&self, slot: Option<usize>) -> u64 {
        slot.map_or(0, |slot| self.addresses[slot])
    }

    fn sort(&self, step: &mut Step, sort: &Sort) {
        if sort.len == 0 {
            return;
        }
        let code = SortCode::of(sort);
        let tiles = sort.len.div_ceil(THREADS * sorted_per_thread(code));
        // A span counts its keys in 32 bits.
        let span_tiles = tiles.div_ceil(SPANS_PER_COMPUTE_UNIT * self.limits.compute_units).min(1 << 18);
        let spans = tiles.div_ceil(span_tiles);
        let regions = step.place(&sort::regions_with_board(sort, spans), &[]);
        // Every round writes all of its counts.
        step.cleared.clear();
        for round in sort::rounds(sort, &self.addresses, &regions) {
            for pass in SortPass::ALL {
                let units = if pass == SortPass::SumSpans { DIGITS } else { spans };
                let grid = Grid { units, chunks: span_tiles, outer: spans, ..Grid::over(sort.len) };
                let launch = Launch { grid, counter: self.counter(sort.counter), ..Launch::default() };
                let buffers = smallvec![round.keys, round.values, round.sorted_keys, round.sorted_values];
                step.calls.push(routine_call(Code::Sort(code, pass), launch, Blob::of(round), buffers));
            }
        }
    }

    fn product(&self, step: &mut Step, product: &Product) {
        let factors = product::factors(product, &self.addresses);
        let launch = Launch { grid: product::grid(product), ..Launch::default() };
        let buffers = smallvec![factors.left.data, factors.right.data, factors.chains];
        step.calls.push(routine_call(Code::Product(ProductCode::of(product)), launch, Blob::of(factors), buffers));
    }
}

fn routine_call(code: Code, launch: Launch, arguments: Blob, buffers: SmallVec<[u64; 8]>) -> Call {
    Call { code, launch, arguments, buffers, most_blocks: MAX_BLOCKS, threads: THREADS, bin_bytes: None }
}

/// A reduction's target, and its offsets or its counter.
fn buffers_of(target: &Target<Address>) -> [u64; 2] {
    [target.buffer, target.offsets.max(target.counter)]
}
