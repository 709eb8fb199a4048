//! NumPy's `matmul`: a vector is one row on the left and one column on the right, and leading axes are a stack.

use windrow::prelude::*;

use crate::array::Array;
use crate::common::Result;

/// The leading axes, and the extents of a matrix. `of_vector` makes those of a length.
fn split(shape: &[usize], of_vector: fn(usize) -> [usize; 2]) -> Result<(&[usize], [usize; 2])> {
    match *shape {
        [] => Err("cannot multiply a scalar: save it with at least one axis".into()),
        [len] => Ok((&[], of_vector(len))),
        [ref stack @ .., rows, columns] => Ok((stack, [rows, columns])),
    }
}

fn count(stack: &[usize]) -> usize {
    stack.iter().copied().fold(1, usize::saturating_mul)
}

pub fn matmul<T: Float>(queue: &Queue, left: &Array<T>, right: &Array<T>) -> Result<Array<T>> {
    let refuse = |cause: &str| Err(format!("cannot multiply {:?} by {:?}: {cause}", left.shape, right.shape).into());
    let (left_stack, [rows, terms]) = split(&left.shape, |len| [1, len])?;
    let (right_stack, [right_rows, columns]) = split(&right.shape, |len| [len, 1])?;
    if terms != right_rows {
        return refuse(&format!("the left one's rows have {terms} elements, and the right one's columns {right_rows}"));
    }
    let rank = left_stack.len().max(right_stack.len());
    let [left_stack, right_stack] =
        [left_stack, right_stack].map(|stack| [&vec![1; rank - stack.len()], stack].concat());
    let mut shape = if count(&left_stack) == 1 { right_stack.clone() } else { left_stack.clone() };
    if shape != right_stack && count(&right_stack) != 1 {
        return refuse("the stacks must have one shape, unless one of them is a single matrix");
    }

    let left_matrices = left.values.reshape([count(&left_stack), rows, terms])?;
    let right_matrices = right.values.reshape([count(&right_stack), terms, columns])?;
    let product = Buffer::zeros([count(&shape), rows, columns]);
    queue.submit_blocking(|h| h.matmul(&left_matrices, &right_matrices, &product))?;
    shape.extend((left.shape.len() > 1).then_some(rows));
    shape.extend((right.shape.len() > 1).then_some(columns));
    Ok(Array { values: product.flatten(), shape })
}
