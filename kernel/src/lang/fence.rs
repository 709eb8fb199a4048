//! The one barrier to `fast_math`.

use windrow_macros::device;

use super::number::Fenceable;

/// Returns its argument, a float or an array of floats. Under `fast_math`, nothing is contracted or regrouped across it.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let (a, b) = (0.1_f32, 10.0_f32);
/// let y = Buffer::from_vec(vec![-1.0_f32]);
/// queue.submit_blocking(|mut h| {
///     let y = h.write(&y);
///     // The product is rounded to 1 first. Contracted, the sum would be 1.5e-8.
///     h.parallel_for(1, (), kernel!(fast_math, |i| y[i] = arithmetic_fence(a * b) + y[i]))
/// })?;
/// assert_eq!(*y.read().wait()?, [0.0]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[device]
#[intrinsic(Fence)]
pub fn arithmetic_fence<T: Fenceable>(value: T) -> T {
    value
}
