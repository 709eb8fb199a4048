//! Plans of real kernels, for a GPU that is not there.

use windrow::ir::Form;
use windrow::{NdRange, group_kernel, kernel};
use windrow_dag::error::{Error, RecordError};
use windrow_handler::internal::{command_of, new_handler};
use windrow_handler::{Buffer, CommandGroup, Handler};
use windrow_reduction::{max, mean_variance, sum};

use super::arguments::{Binding, Blob, Fit};
use super::layout::{Layout, THREADS};
use super::one_pass::{Capacity, entries, plan};
use super::pass::{Entry, Pass};
use super::stage::{Address, Plan, Region};
use crate::dialect::Dialect;

const MULTIPROCESSORS: usize = 10;
const RESIDENT_BLOCKS: usize = 3;
/// Sizes on both sides of a warp's tile, a block's unit, and the switch to longer units.
const SIZES: [usize; 12] = [0, 1, 31, 511, 512, 513, 4096, 4097, 100_003, 1 << 23, (1 << 23) + 5, (1 << 33) + 1];

struct SmallGpu;

impl Capacity for SmallGpu {
    fn multiprocessors(&self) -> usize {
        MULTIPROCESSORS
    }

    fn resident_blocks(&self, _: Entry, _: usize) -> Result<usize, Error> {
        Ok(RESIDENT_BLOCKS)
    }
}

/// Plans a group's one kernel, with every buffer aligned as an allocation is, and checks what must hold of any plan.
fn planned<T>(record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>) -> (Plan, Fit) {
    let group = record(new_handler()).unwrap();
    let work = &command_of(&group).work;
    let job = work.kernels().next().unwrap();
    let layout = Layout::new(job.program(), Form::Checked, Dialect::Cuda);
    let binding = |slot: usize| Binding { address: (1 << 40) + work.accesses[slot].bytes().start as u64, fresh: false };
    let fit = Blob::new(layout.arguments_size).put_captures(job, &layout, &binding);
    let plan = plan(job, &layout, fit, &binding, &SmallGpu).unwrap();

    let compiled = entries(&layout, job.program());
    for launch in &plan.launches {
        assert!(compiled.contains(&launch.entry), "{:?} is launched, but not generated", launch.entry);
        assert!((1..1 << 31).contains(&launch.blocks) && launch.shared_bytes <= 48 << 10, "{launch:?}");
        assert!(launch.threads <= 1024 && launch.threads.is_multiple_of(32), "{launch:?}");
    }
    (plan, fit)
}

fn passes(plan: &Plan) -> Vec<Pass> {
    plan.launches.iter().map(|launch| launch.entry.pass).collect()
}

fn bytes(plan: &Plan, address: Address) -> usize {
    let region = address.map(|region| plan.regions[usize::from(region)]);
    region.map_or(
        0,
        |(Region::Scratch(bytes) | Region::Zeroed(bytes) | Region::Tickets(bytes) | Region::Result(bytes))| bytes,
    )
}

#[test]
fn a_map_is_one_launch_that_needs_no_memory() {
    for len in SIZES {
        let y = Buffer::<f32>::zeros(len);
        let (plan, fit) = planned(|h| h.fill(&y, 1.5));
        assert_eq!(passes(&plan), if len == 0 { vec![] } else { vec![Pass::Flat] });
        assert!(plan.regions.is_empty() && !plan.can_fail && fit.vectors);
        // Each thread takes four vectors of four.
        assert_eq!(plan.launches.first().map_or(0, |launch| launch.grid.units), len.div_ceil(16 * THREADS));
    }
}

#[test]
fn a_short_or_misaligned_buffer_loses_what_it_must() {
    let y = Buffer::<f32>::zeros(1000);
    let over = |range: usize, y: Buffer<f32>| {
        planned(|mut h| {
            let y = h.write(&y);
            h.parallel_for(range, (), kernel!(|i| y[i] += 1.0))
        })
    };
    let (plan, fit) = over(1001, y.clone());
    assert!(plan.can_fail && fit == Fit { covered: false, vectors: false });
    let (plan, fit) = over(999, y.slice(1..).unwrap());
    assert!(!plan.can_fail && fit == Fit { covered: true, vectors: false });
}

#[test]
fn a_whole_tree_has_room_for_every_level_of_its_blocks() {
    for len in SIZES {
        let (plan, _) =
            planned(|h| h.parallel_for(len, sum::<f64>().deterministic(), kernel!(|i, s| s.combine(i as f64))));
        let [launch] = plan.launches[..] else { panic!("{plan:?}") };
        let mut level = launch.grid.units;
        let mut roots = 0;
        let mut tickets = 0;
        while level > 1 {
            roots += level;
            level = level.div_ceil(32);
            tickets += level;
        }
        let has_notices = launch.ordered.roots.is_none() && launch.grid.units > 1;
        let (root_bytes, ticket_bytes) =
            if has_notices { (0, 16 * launch.grid.units) } else { (8 * roots, 4 * tickets) };
        assert!(bytes(&plan, launch.ordered.roots) >= root_bytes);
        assert!(bytes(&plan, launch.ordered.tickets) >= ticket_bytes);
        assert_eq!(bytes(&plan, plan.targets[0].result), 8);
    }
}

#[test]
fn a_shards_roots_cover_its_items_and_lie_in_its_result() {
    for (len, offset) in SIZES.into_iter().flat_map(|len| [0, 1, 777, 1 << 20].map(|offset| (len, offset))) {
        let (plan, _) =
            planned(|h| h.parallel_for(len, sum::<f32>().shard(offset), kernel!(|i, s| s.combine(i as f32))));
        let room = bytes(&plan, plan.targets[0].result);
        let mut next = offset;
        plan.results[0].roots.unwrap().visit(std::ptr::null(), 4, &mut |run| {
            assert!(run.first == next && run.first.is_multiple_of(1 << run.level), "{run:?}");
            assert!(run.start.addr() + 4 * run.len <= room, "{run:?}");
            next += run.len << run.level;
        });
        assert_eq!(next, offset + len);
    }
}

#[test]
fn passes_along_an_axis_hand_on_their_roots_until_a_line_is_one_chunk() {
    let shapes = [[1, 1], [3, 5], [64, 1 << 22], [1 << 22, 64], [5000, 5001], [2, 1 << 33], [1 << 33, 2]];
    for (shape, axis) in shapes.into_iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
        let outputs = shape[1 - axis];
        let lines = Buffer::<f32>::zeros(outputs);
        let along = sum::<f32>().along(axis, &lines);
        let (plan, _) = planned(|h| h.parallel_for(shape, along, kernel!(|_, s| s.combine(1.0))));
        let mut len = shape[axis];
        let mut written = None;
        for launch in &plan.launches {
            let target = if launch.entry.reduction.is_some() { launch.target } else { plan.targets[0] };
            assert_eq!((launch.grid.len, target.scratch), (len, written), "{shape:?} along {axis}");
            len = launch.grid.chunks;
            written = target.partials;
            assert!(len == 1 || bytes(&plan, written) == 4 * outputs * len);
        }
        assert_eq!(len, 1);
    }
}

#[test]
fn a_tree_across_the_followed_lines_spills_every_leaf() {
    let rows = Buffer::<f32>::zeros(300);
    let columns = Buffer::<f32>::zeros(3);
    let both = (sum::<f32>().along(1, &rows), sum::<f32>().along(0, &columns));
    let (plan, _) = planned(|h| {
        h.parallel_for(
            [300, 3],
            both,
            kernel!(|_, row, column| {
                row.combine(1.0);
                column.combine(1.0);
            }),
        )
    });
    assert_eq!(passes(&plan)[..3], [Pass::Clear, Pass::Rows, Pass::Columns]);
    assert_eq!(plan.targets.iter().map(|target| bytes(&plan, target.scratch)).collect::<Vec<_>>(), [0, 4 * 900]);
}

#[test]
fn bins_are_copied_to_shared_memory_only_where_they_fit() {
    for (count, has_copies) in [(1, true), (256, true), (8192, true), (8193, false), (1 << 24, false)] {
        let bins = Buffer::<u32>::zeros(count);
        let (plan, _) =
            planned(|h| h.parallel_for(1 << 26, max::<u32>().into_bins(&bins), kernel!(|i, m| m[i].combine(1))));
        assert_eq!(passes(&plan), [Pass::Clear, Pass::Flat, Pass::StoreBins]);
        let copies = plan.targets[0].copies;
        assert_eq!(copies > 0, has_copies, "{count} bins");
        assert_eq!(plan.launches[1].shared_bytes, 4 * count * copies);
        assert_eq!(plan.launches[1].blocks, MULTIPROCESSORS * RESIDENT_BLOCKS);
    }
}

#[test]
fn wide_bins_get_locks_and_exact_ones_their_words() {
    let moments = Buffer::zeros(100);
    let sums = Buffer::<f32>::zeros(50);
    let both = (mean_variance::<f64>().into_bins(&moments), sum::<f32>().exact().into_bins(&sums));
    let (plan, _) = planned(|h| {
        h.parallel_for(
            1 << 20,
            both,
            kernel!(|i, moments, sums| {
                moments[i % 100].combine(1.0);
                sums[i % 50].combine(1.0);
            }),
        )
    });
    assert_eq!(passes(&plan), [Pass::Clear, Pass::Flat, Pass::StoreBins, Pass::StoreExact]);
    assert_eq!(bytes(&plan, plan.targets[0].locks), 4 * 100 * plan.targets[0].replicas);
    assert!(plan.regions.contains(&Region::Zeroed(88 * 50)));
    let [wide, exact] = plan.targets[..] else { panic!("{plan:?}") };
    assert!(wide.shared_offset + 28 * 100 * wide.copies <= exact.shared_offset, "the copies overlap");
}

#[test]
fn a_group_is_a_block_of_whole_warps_with_its_local_memory() {
    let range = NdRange::new([10, 28], [5, 7]);
    let (plan, _) = planned(|h| {
        h.parallel_for(
            range,
            (),
            group_kernel!(|g| {
                let tile = g.each(|i| i.linear() as f64);
                assert!(tile[[0, 0]] >= 0.0);
            }),
        )
    });
    let [launch] = plan.launches[..] else { panic!("{plan:?}") };
    assert_eq!([launch.blocks, launch.threads, launch.shared_bytes], [8, 64, 35 * 8]);
    assert!(plan.can_fail);
}
