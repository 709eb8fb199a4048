//! Whether each item has its own element in a buffer.

use crate::extents::saturating_product;
use crate::ir::Parameter;
use crate::lang::accessor::{Claim, Usage, chunk_count};
use crate::lang::space::Space;

/// The shape that a kernel indexes: that of the buffer, or the number of its chunks.
pub fn indexed_shape(claim: &Claim) -> [usize; 3] {
    match claim.usage {
        Usage::Chunks(chunk_len) => [1, 1, chunk_count(saturating_product(&claim.slot.shape), chunk_len)],
        _ => claim.slot.shape,
    }
}

/// Whether a buffer of this shape has an element for every item, or for every group.
pub fn covers(parameter: &Parameter, space: &Space, shape: [usize; 3]) -> bool {
    let ends = if parameter.group_scope {
        space.groups()
    } else {
        [0, 1, 2].map(|axis| space.offset[axis] + space.shape[axis])
    };
    ends.into_iter().zip(shape).all(|(end, extent)| end <= extent)
}
