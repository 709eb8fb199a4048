//! Mean and variance in one pass, by the pairwise update of Chan, Golub and LeVeque (1979).

use windrow::{Element, Float, device};

use super::algebra::{Key, Rules, Sensitivity, algebra};
use super::built_in::{Widen, Widening};

/// The result of [`mean_variance`](crate::mean_variance). Its methods can be called in kernels too.
///
/// The default, which is also what `Buffer::zeros` holds, stands for no contributions.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = [1.0_f32, 3.0];
/// let event = queue.submit_blocking(|h| h.parallel_for(2, mean_variance::<f32>(), kernel!(|i, m| m.combine(x[i]))))?;
/// let moments = event.wait()?;
/// assert_eq!((moments.count(), moments.mean()), (2, 2.0));
/// assert_eq!((moments.variance(), moments.sample_variance()), (1.0, 2.0));
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
pub struct Moments<T> {
    count: u64,
    mean: T,
    squared_deviations: T,
}

#[device]
impl<T: Float> Moments<T> {
    /// The number of contributions.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The mean, or NaN without contributions.
    pub fn mean(&self) -> T {
        if self.count == 0 { T::NAN } else { self.mean }
    }

    /// The population variance, or NaN without contributions.
    pub fn variance(&self) -> T {
        self.squared_deviations / self.count as T
    }

    /// The sample variance, or NaN with fewer than two contributions.
    pub fn sample_variance(&self) -> T {
        self.squared_deviations / self.count.saturating_sub(1) as T
    }
}

/// Every operation here is part of the deterministic bits.
#[device]
fn merged<T: Float>(a: Moments<T>, b: Moments<T>) -> Moments<T> {
    if a.count == 0 {
        return b;
    }
    if b.count == 0 {
        return a;
    }
    let count = a.count + b.count;
    // Equal counts are the rule in the tree, and need no division.
    let share = if a.count == b.count { 0.5 as T } else { b.count as T / count as T };
    let delta = b.mean - a.mean;
    let between = delta * delta * (a.count as T * share);
    Moments {
        count,
        // The difference is no use if a mean is infinite, or if it overflows.
        mean: if delta.is_finite() { a.mean + delta * share } else { a.mean * (T::ONE - share) + b.mean * share },
        squared_deviations: a.squared_deviations + b.squared_deviations + between,
    }
}

#[device]
fn of_one<T: Float>(value: T) -> Moments<T> {
    Moments { count: 1, mean: value, squared_deviations: if value.is_finite() { T::ZERO } else { T::NAN } }
}

algebra! {
    /// The operator of [`mean_variance`](crate::mean_variance).
    MeanVariance<T: Float> "mean_variance", T => Moments<T> {
        const NEUTRAL: Moments<T> = Moments { count: 0, mean: T::ZERO, squared_deviations: T::ZERO };
        const SENSITIVITY: Sensitivity = Sensitivity::Rounding;
        lift |input| of_one(input),
        join |a, b| merged(a, b),
    }
}

/// A float that has a wider one.
pub trait WidenFloat: Widen<Wide: Float> {}

impl<T: Widen<Wide: Float>> WidenFloat for T {}

algebra! {
    /// The operator of [`mean_variance_wide`](crate::mean_variance_wide).
    MeanVarianceWide<T: WidenFloat> "mean_variance", T => Moments<T::Wide> {
        const NEUTRAL: Moments<T::Wide> = MeanVariance::<T::Wide>::NEUTRAL;
        const SENSITIVITY: Sensitivity = Sensitivity::Rounding;
        lift |input| of_one(<T as Widening<T::Wide>>::widened::<K>(input)),
        join |a, b| merged(a, b),
    }
}
