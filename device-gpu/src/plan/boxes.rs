//! Cuts a range into boxes for `traverse_blocks`: the largest in which each thread has all of its items, and the strips
//! that this leaves, where a thread has one. If that gains nothing, the first strip is all. The boxes are apart, and cover the range.

use windrow_kernel::analysis::VERIFIES;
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
    // Verifying should reach the code of large launches with small ones.
    let least_threads = if *VERIFIES { 1 } else { mapping.least_threads };
    if mapping.items() == 1
        || space.counter.is_some()
        || inner.iter().product::<usize>() / mapping.items() < least_threads
    {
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

#[cfg(test)]
mod tests {
    use windrow_kernel::extents::unflatten;

    use super::*;

    #[test]
    fn a_divisor_is_exact_below_two_to_the_31() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let bits = random.u32(1..=31);
            let value = random.u64(1..1 << bits);
            let Divisor { factor, shift, .. } = Divisor::new(value as usize);
            let top = (1 << 31) - 1;
            for dividend in [top, top / value * value, top / value * value - 1, random.u64(..top)] {
                assert_eq!((dividend * u64::from(factor)) >> shift, dividend / value, "{dividend} / {value}");
            }
        }
    }

    /// The items that the threads of one box take, as `traverse_blocks` finds them.
    fn items_of(boxed: Boxed, blocks: u32, Mapping { row_axis, rows, columns, .. }: Mapping) -> Vec<[usize; 3]> {
        let mut items = Vec::new();
        for (block, thread) in (0..blocks).flat_map(|block| (0..256).map(move |thread| (block, thread))) {
            let [_, y, x] = boxed.levels;
            let in_block = [thread >> x >> y, (thread >> x) % (1 << y), thread % (1 << x)];
            let row = block / boxed.columns.value;
            let block = [row / boxed.rows.value, row % boxed.rows.value, block % boxed.columns.value];
            let at = [0, 1, 2].map(|axis| (block[axis] << boxed.levels[axis]) + in_block[axis]);
            for item in (0..rows * columns).filter(|_| (0..3).all(|axis| at[axis] < boxed.threads[axis])) {
                let mut at = [0, 1, 2].map(|axis| (boxed.start[axis] + at[axis]) as usize);
                at[row_axis] = at[row_axis] * rows + item / columns;
                at[2] = if columns > 1 { at[2] / 32 * 32 * columns + at[2] % 32 + item % columns * 32 } else { at[2] };
                items.push(at);
            }
        }
        items
    }

    #[test]
    fn boxes_take_each_item_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let rank = random.usize(1..=3);
            let shape = [0, 1, 2].map(|axis| if axis < 3 - rank { 1 } else { random.usize(1..[7, 20, 300][axis]) });
            let mapping = Mapping {
                row_axis: if rank == 3 { random.usize(..2) } else { 1 },
                rows: if rank > 1 { 1 << random.u32(..4) } else { 1 },
                columns: 1 << random.u32(..3),
                shares_loops: false,
                block_width: 16 << random.u32(..4),
                least_threads: random.usize(1..300),
            };
            let (boxes, blocks) = cut(&Space { shape, ..Space::SINGLE }, mapping);
            let ends = [boxes[1].first_block, boxes[2].first_block, blocks as u32];
            let of_box = |k: usize| {
                items_of(
                    boxes[k],
                    ends[k] - boxes[k].first_block,
                    if k == 2 { mapping } else { Mapping { rows: 1, columns: 1, ..mapping } },
                )
            };
            let mut items = Vec::from_iter((0..3).flat_map(of_box));
            items.sort_unstable();
            assert!(
                items.into_iter().eq((0..shape.iter().product()).map(|k| unflatten(k, shape))),
                "{shape:?}, {mapping:?}"
            );
        }
    }
}
