//! One thread's part in one kernel.

use windrow_dag::job::Job;
use windrow_kernel::extents::{flatten, unflatten};
use windrow_kernel::host::argument::Binding;
use windrow_kernel::host::body::Piece;
use windrow_kernel::host::reducers::SWEEP;
use windrow_kernel::lang::space::Space;
use windrow_reduction::host::fold::BLOCK;
use windrow_reduction::host::share::Share;

use crate::tiling::Tiling;

/// Runs the tiles that `next` gives, and gives this thread's ended share of the reductions.
///
/// # Safety
/// The bindings must be those of the job's command, and outlive the share. The tiling must be the job's, and no tile may
/// be given twice in one run.
pub unsafe fn run_tiles(
    job: &dyn Job,
    tiling: &Tiling,
    bindings: &[Binding],
    next: &dyn Fn() -> Option<usize>,
) -> Box<dyn Share> {
    let is_grouped = job.program().grouped;
    // SAFETY: the caller vouches for the bindings.
    let mut share = unsafe { job.new_share(tiling.capacity, bindings) };
    while let Some(tile) = next() {
        tiling.for_each_piece(tile, |Piece { mut first, len, .. }| {
            let end = first + len;
            let sweeps = Piece { first, len: len - len % SWEEP, folds: true };
            // SAFETY: the caller vouches for the bindings.
            if tiling.folds && sweeps.len > 0 && unsafe { job.can_fold(bindings, sweeps) } {
                // SAFETY: pieces are apart, and a share has room for the nodes of one that folds.
                unsafe { job.run(bindings, sweeps, &mut *share) };
                share.flush_folded(first, sweeps.len);
                first += sweeps.len;
            }
            for first in (first..end).step_by(BLOCK) {
                let len = BLOCK.min(end - first);
                // SAFETY: pieces are apart, and the capacity is that of a block, of the whole range, or of a group.
                unsafe { job.run(bindings, Piece { first, len, folds: false }, &mut *share) };
                if is_grouped {
                    flush_group(&mut *share, job.space(), first);
                } else {
                    share.flush(0..len, first, false);
                }
            }
        });
    }
    share.end();
    share
}

/// A group's leaves stand where its ids do, row by row.
fn flush_group(share: &mut dyn Share, space: &Space, group: usize) {
    let Space { shape, local, .. } = *space;
    let group = unflatten(group, space.groups());
    for row in 0..local[0] * local[1] {
        let first = [group[0] * local[0] + row / local[1], group[1] * local[1] + row % local[1], group[2] * local[2]];
        share.flush(row * local[2]..(row + 1) * local[2], flatten(first, shape), true);
    }
}
