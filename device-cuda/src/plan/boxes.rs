//! Cuts a range into boxes for `traverse_blocks`: the largest in which each thread has all of its items, and the strips
//! that this leaves, where a thread has one. If that gains nothing, the first strip is all. The boxes are apart, and cover the range.

use windrow_kernel::lang::space::Space;

use super::layout::THREADS;
use super::mapping::Mapping;
use super::record::{Boxed, Boxes, Divisor};

/// The boxes, and the blocks that they take. The range must have from 1 to 2^31 - 1 items.
pub fn cut(space: &Space, mapping: Mapping) -> (Boxes, usize) {
    let Mapping { row_axis, rows, columns, .. } = mapping;
    let mut inner = space.shape;
    inner[row_axis] -= inner[row_axis] % rows;
    inner[2] -= inner[2] % if columns > 1 { 32 * columns } else { 1 };
    if mapping.items() == 1 || inner.iter().product::<usize>() / mapping.items() < mapping.least_threads {
        inner[row_axis] = 0;
    }
    let mut threads = inner;
    threads[row_axis] /= rows;
    threads[2] /= columns;
    // The strips come first, so that their slower threads do not end last.
    let strips = [(row_axis, space.shape), (2, [inner[0], inner[1], space.shape[2]])].map(|(axis, mut extents)| {
        let mut start = [0; 3];
        start[axis] = inner[axis];
        extents[axis] -= inner[axis];
        (start, extents)
    });
    let mut blocks = 0;
    let all = [strips[0], strips[1], ([0; 3], threads)].map(|(start, threads)| {
        let (boxed, count) = boxed(start, threads, blocks, mapping.block_width);
        blocks += count;
        boxed
    });
    (all, blocks)
}

fn boxed(start: [usize; 3], threads: [usize; 3], first_block: usize, block_width: usize) -> (Boxed, usize) {
    let [planes, rows, columns] = threads.map(usize::next_power_of_two);
    // A range with few rows gets wider blocks, and one with few columns taller ones.
    let width = columns.min(block_width.max(THREADS / (planes * rows)));
    let height = rows.min(THREADS / width);
    let block = [THREADS / width / height, height, width];
    let blocks = [0, 1, 2].map(|axis| threads[axis].div_ceil(block[axis]));
    let boxed = Boxed {
        first_block: first_block as u32,
        start: start.map(|at| at as u32),
        threads: threads.map(|len| len as u32),
        levels: block.map(usize::ilog2),
        rows: Divisor::new(blocks[1]),
        columns: Divisor::new(blocks[2]),
    };
    (boxed, blocks.iter().product())
}
