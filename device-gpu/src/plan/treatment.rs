//! Says in words how a job would run.

use windrow_dag::backend::{Fallback, Treatment};
use windrow_dag::job::Job;
use windrow_dag::work::Work;
use windrow_kernel::ir::{Form, Program};

use super::boxes;
use super::form::{Obstacle, try_proven};
use super::fusion::Fusion;
use super::layout::{Layout, Traversal};
use super::parts::{Part, job_at, parts_of};
use crate::dialect::Dialect;

/// How a GPU would run each kernel of a command. It needs none.
pub fn treatments(work: &Work, dialect: Dialect) -> Vec<Treatment> {
    let of_part = |part: &Part| match part {
        Part::Zero(..) | Part::Routine(..) => Vec::new(),
        Part::Kernel(position, form) => vec![alone(job_at(work, *position), *form, dialect)],
        Part::Fused(launch) => fused(&launch.0),
    };
    parts_of(work, dialect).iter().flat_map(of_part).collect()
}

fn omitted(program: &Program, layout: &Layout) -> Vec<bool> {
    (0..program.checks.len()).map(|check| layout.omits(program, check)).collect()
}

fn fused(fusion: &Fusion) -> Vec<Treatment> {
    let mapping = format!("whole rows to a block, as one of {} fused stages, with 32-bit ids", fusion.stages.len());
    let stages = fusion.programs.iter().zip(&fusion.layouts);
    let treatment = |omitted| Treatment { mapping: mapping.clone(), omitted, fallback: None };
    stages.map(|(program, layout)| treatment(omitted(program, layout))).collect()
}

fn alone(job: &dyn Job, form: Form, dialect: Dialect) -> Treatment {
    let program = job.program();
    let layout = Layout::new(program, form, dialect);
    let fallback = try_proven(job).err().and_then(|obstacle| match obstacle {
        Obstacle::NothingToGain => None,
        Obstacle::Unmet(unmet) => Some(Fallback::Unmet(unmet)),
        Obstacle::Prints => Some(Fallback::Other("it prints")),
        Obstacle::Size => Some(Fallback::Other("the range or a buffer is empty, or reaches 2^31")),
        Obstacle::Uncovered => Some(Fallback::Other("some item has no element in a buffer that it writes")),
    });
    let width = if layout.is_proven { 32 } else { 64 };
    let mapping = format!("{}, with {width}-bit ids", mapping(job, &layout));
    Treatment { mapping, omitted: omitted(program, &layout), fallback }
}

fn mapping(job: &dyn Job, layout: &Layout) -> String {
    let rank = job.program().rank;
    match layout.traversal {
        Traversal::Single => "one thread".to_owned(),
        Traversal::Groups if layout.is_proven => "a block to a group, compiled for its size".to_owned(),
        Traversal::Groups => "a block to a group".to_owned(),
        Traversal::Blocks(mapping) => {
            let (boxes, blocks) = boxes::cut(job.space(), mapping);
            let shared = if mapping.shares_loops { " that share its loops" } else { "" };
            if boxes[2].first_block as usize == blocks {
                format!("blocks of rank {rank}, one item to a thread")
            } else {
                format!("blocks of rank {rank}, {} by {} items to a thread{shared}", mapping.rows, mapping.columns)
            }
        }
        _ if layout.streams => format!("row-major order, {} items to a thread", layout.tile.width * layout.tile.rows),
        _ => "row-major order, one item to a thread".to_owned(),
    }
}
