//! Says in words how a job would run.

use windrow_dag::backend::{Fallback, Treatment};
use windrow_dag::job::Job;
use windrow_kernel::ir::Form;

use super::boxes;
use super::form::{Obstacle, try_proven};
use super::layout::{Layout, Traversal};

/// How a GPU would run a job. It needs none.
pub fn treatment(job: &dyn Job) -> Treatment {
    let program = job.program();
    let form = try_proven(job);
    let layout = Layout::new(program, form.unwrap_or(Form::Checked));
    let fallback = form.err().and_then(|obstacle| match obstacle {
        Obstacle::NothingToGain => None,
        Obstacle::Unmet(unmet) => Some(Fallback::Unmet(unmet)),
        Obstacle::Size => Some(Fallback::Other("the range or a buffer is empty, or reaches 2^31")),
        Obstacle::Uncovered => Some(Fallback::Other("some item has no element in a buffer that it writes")),
    });
    let width = if layout.is_proven { 32 } else { 64 };
    let mapping = format!("{}, with {width}-bit ids", mapping(job, &layout));
    Treatment {
        mapping,
        omitted: (0..program.checks.len()).map(|check| layout.omits(program, check)).collect(),
        fallback,
    }
}

fn mapping(job: &dyn Job, layout: &Layout) -> String {
    let rank = job.program().rank;
    match layout.traversal {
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
