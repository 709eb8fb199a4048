//! The accessor that needs `unsafe`.

use windrow::Scatter;
use windrow::prelude::*;

use crate::{Outcome, contents, show};

pub fn run(queue: &Queue) -> Outcome {
    let grid = Buffer::<u32, 2>::zeros([2, 3]);
    queue.submit_blocking(|mut h| {
        // SAFETY: each item writes another element.
        let grid: Scatter<u32, 2> = unsafe { h.scatter(&grid) };
        show!("sizes", (grid.len(), grid.is_empty(), grid.shape()));
        h.parallel_for([3, 2], (), kernel!(|i @ [r, c]| grid[[c, r]] = i.linear() as u32))
    })?;
    show!("transposed", contents(&grid));
    queue.submit_blocking(|h| {
        let mut group = h.multi_kernel();
        // SAFETY: each item touches another element.
        let flat: Scatter<u32> = unsafe { group.scatter(&grid.flatten()) };
        group.parallel_for(6, (), kernel!(|i| flat[5 - i] += 10 * i as u32))?;
        group.finish(())
    })?;
    show!("in a stage", contents(&grid));
    Ok(())
}
