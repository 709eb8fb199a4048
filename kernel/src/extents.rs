//! Arithmetic on row-major shapes.

/// The number of elements of a shape. It saturates, so that a shape too large to exist is refused as that.
#[inline]
pub fn saturating_product(extents: &[usize]) -> usize {
    extents.iter().copied().fold(1, usize::saturating_mul)
}

/// The row-major position of `at`.
#[inline(always)]
pub fn flatten(at: [usize; 3], shape: [usize; 3]) -> usize {
    (at[0] * shape[1] + at[1]) * shape[2] + at[2]
}

/// The inverse of [`flatten`].
#[inline]
pub fn unflatten(linear: usize, shape: [usize; 3]) -> [usize; 3] {
    if linear < shape[2] {
        return [0, 0, linear];
    }
    let row = linear / shape[2];
    [row / shape[1], row % shape[1], linear % shape[2]]
}

/// A position, moved along each axis.
#[inline(always)]
pub fn shifted(at: [usize; 3], by: [usize; 3]) -> [usize; 3] {
    [at[0] + by[0], at[1] + by[1], at[2] + by[2]]
}
