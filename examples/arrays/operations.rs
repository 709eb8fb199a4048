//! The operations on one array.

use windrow::prelude::*;
use windrow::{MultiKernel, RecordError, SortKey};

use crate::array::Array;
use crate::common::Result;

/// A number, with the type in which NumPy sums it.
pub trait Summable: Number {
    type Sum: Number;
}

macro_rules! summable {
    ($($($number:ty),* => $sum:ty;)*) => { $($(impl Summable for $number { type Sum = $sum; })*)* };
}

summable! {
    i8, i16, i32, i64 => i64;
    u8, u16, u32, u64 => u64;
    f32 => f32;
    f64 => f64;
}

pub fn cumsum<T: Summable<Sum = S>, S: Number>(queue: &Queue, array: &Array<T>) -> Result<Array<S>> {
    let sums = Buffer::<S>::zeros(array.values.len());
    queue.submit_blocking(|mut h| {
        let x = h.read(&array.values);
        h.parallel_for(
            x.len(),
            sum::<S>().deterministic().inclusive_scan(&sums),
            kernel!(|i, total| total += x[i] as S),
        )
    })?;
    Ok(Array::flat(sums))
}

pub fn unique<T: SortKey>(queue: &Queue, array: &Array<T>) -> Result<Array<T>> {
    let distinct = Buffer::zeros(array.values.len());
    let count = queue.submit_blocking(|h| {
        let mut group = h.multi_kernel();
        let sorted = group.scratch(array.values.len());
        group.sort(&array.values, &sorted, Direction::Ascending)?;
        let count = group.unique(&sorted, &distinct)?;
        group.finish(count)
    })?;
    Ok(Array::flat(distinct.slice(..count.wait()?)?))
}

/// Gives the positions in the whole array of each row's elements, in order.
fn order_rows<T: SortKey>(
    group: &mut MultiKernel,
    array: &Array<T>,
    direction: Direction,
) -> std::result::Result<Buffer<usize>, RecordError> {
    let len = array.values.len();
    let order = group.scratch(len);
    group.argsort(&array.values, &order, direction)?;
    let row_len = array.row_len();
    if row_len < len {
        // The sort is stable, so sorting by row keeps the order within each.
        let rows: Buffer<usize> = group.scratch(len);
        let (position, row) = (group.read(&order), group.overwrite(&rows));
        group.parallel_for(len, (), kernel!(|i| row[i] = position[i] / row_len))?;
        group.sort_pairs((&rows, &order), (&rows, &order), Direction::Ascending)?;
    }
    Ok(order)
}

pub fn sort<T: SortKey>(queue: &Queue, array: Array<T>) -> Result<Array<T>> {
    let sorted = Buffer::<T>::zeros(array.values.len());
    queue.submit_blocking(|h| {
        if array.row_len() == sorted.len() {
            return h.sort(&array.values, &sorted, Direction::Ascending);
        }
        let mut group = h.multi_kernel();
        let order = order_rows(&mut group, &array, Direction::Ascending)?;
        let (x, position, sorted) = (group.read(&array.values), group.read(&order), group.overwrite(&sorted));
        group.parallel_for(sorted.len(), (), kernel!(|i| sorted[i] = x[position[i]]))?;
        group.finish(())
    })?;
    Ok(Array { values: sorted, ..array })
}

/// The indices of the first `k` elements of each row in this direction, as NumPy's `int64`.
fn first_indices<T: SortKey>(queue: &Queue, array: &Array<T>, k: usize, direction: Direction) -> Result<Array<i64>> {
    let row_len = array.row_len();
    let rows = array.values.len().checked_div(row_len).unwrap_or(0);
    let indices = Buffer::<i64, 2>::zeros([rows, k]);
    queue.submit_blocking(|h| {
        let mut group = h.multi_kernel();
        let order = if rows == 1 && direction == Direction::Descending {
            let best = group.scratch([1, k]);
            group.top_k(&array.values, &best.flatten())?;
            best
        } else {
            order_rows(&mut group, array, direction)?.reshape([rows, row_len])?
        };
        let (position, index) = (group.read(&order), group.overwrite(&indices));
        group.parallel_for([rows, k], (), kernel!(|i @ [row, _]| index[i] = (position[i] - row * row_len) as i64))?;
        group.finish(())
    })?;
    let mut shape = array.shape.clone();
    shape.pop();
    shape.push(k);
    Ok(Array { values: indices.flatten(), shape })
}

pub fn argsort<T: SortKey>(queue: &Queue, array: &Array<T>) -> Result<Array<i64>> {
    first_indices(queue, array, array.row_len(), Direction::Ascending)
}

pub fn top<T: SortKey>(queue: &Queue, array: &Array<T>, k: usize) -> Result<Array<i64>> {
    if k > array.row_len() {
        return Err(format!("cannot take the top {k} of {} elements along the last axis", array.row_len()).into());
    }
    first_indices(queue, array, k, Direction::Descending)
}
