//! The functions that start a reduction.

use windrow::library::components::{Components, Separable, splat};
use windrow::{Float, Integer, Number};

use crate::builder::Reduction;
use crate::operators::algebra::Rules;
use crate::operators::built_in::{
    ArgMax, ArgMin, BitAnd, BitOr, BitXor, Count, Max, Min, NanMax, NanMin, Product, Sum, SumWide, Widen,
};
use crate::operators::custom::{Custom, Monoid, Operator};
use crate::operators::moments::{MeanVariance, MeanVarianceWide};
use crate::property::{Optional, Unknown};

/// The sum of the contributions. Integers wrap.
///
/// `T` is a number, an array of them to any depth, or a `num_complex::Complex`. The components are summed one by one.
/// [`product`], [`min`], [`max`] and the bit operators take arrays likewise.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let event = queue.submit_blocking(|h| h.parallel_for(1..5, sum::<u32>(), kernel!(|i, s| s.combine(i as u32))))?;
/// assert_eq!(event.wait()?, 10);
///
/// let event = queue.submit_blocking(|h| h.parallel_for(3, sum::<[f32; 2]>(), kernel!(|i, s| s += [i as f32, 0.5])))?;
/// assert_eq!(event.wait()?, [3.0, 1.5]);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn sum<T: Components<Component: Number>>() -> Reduction<Sum<T>> {
    Reduction::new(Some(splat(T::Component::ZERO)))
}

/// The product of the contributions. Integers wrap.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let event = queue.submit_blocking(|h| h.parallel_for(1..6, product::<u64>(), kernel!(|i, p| p.combine(i as u64))))?;
/// assert_eq!(event.wait()?, 120);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn product<T: Separable<Component: Number>>() -> Reduction<Product<T>> {
    Reduction::new(Some(Product::<T>::NEUTRAL))
}

/// How many contributions are `true`.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let event = queue.submit_blocking(|h| h.parallel_for(10, count(), kernel!(|i, odd| odd.combine(i % 2 == 1))))?;
/// assert_eq!(event.wait()?, 5);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn count() -> Reduction<Count> {
    Reduction::new(Some(0))
}

/// The sum of the contributions in a wider type: see [`Widen`].
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let event = queue.submit_blocking(|h| h.parallel_for(1000, sum_wide::<u8>(), kernel!(|_, s| s.combine(255))))?;
/// assert_eq!(event.wait()?, 255_000_u64);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn sum_wide<T: Widen>() -> Reduction<SumWide<T>> {
    Reduction::new(Some(T::Wide::ZERO))
}

/// The least contribution. Floats propagate NaN and order -0 below +0; their identity is infinity.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = [3.0_f32, -1.0, 4.0];
/// let event = queue.submit_blocking(|h| h.parallel_for(3, min::<f32>(), kernel!(|i, least| least.combine(x[i]))))?;
/// assert_eq!(event.wait()?, -1.0);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn min<T: Separable<Component: Number>>() -> Reduction<Min<T>> {
    Reduction::new(Some(Min::<T>::NEUTRAL))
}

/// The greatest contribution. Floats propagate NaN and order -0 below +0; their identity is negative infinity.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = [3.0, f32::NAN, 4.0];
/// let event = queue.submit_blocking(|h| h.parallel_for(3, max::<f32>(), kernel!(|i, peak| peak.combine(x[i]))))?;
/// assert!(event.wait()?.is_nan());
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn max<T: Separable<Component: Number>>() -> Reduction<Max<T>> {
    Reduction::new(Some(Max::<T>::NEUTRAL))
}

/// The least contribution that is not NaN, or NaN if there is none.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = [3.0, f32::NAN, 4.0];
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(3, (nan_min::<f32>(), nan_max::<f32>()), kernel!(|i, least, peak| {
///         least.combine(x[i]);
///         peak.combine(x[i]);
///     }))
/// })?;
/// assert_eq!(event.wait()?, (3.0, 4.0));
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn nan_min<T: Separable<Component: Float>>() -> Reduction<NanMin<T>> {
    Reduction::new(Some(NanMin::<T>::NEUTRAL))
}

/// The greatest contribution that is not NaN, or NaN if there is none. [`nan_min`] has an example.
pub fn nan_max<T: Separable<Component: Float>>() -> Reduction<NanMax<T>> {
    Reduction::new(Some(NanMax::<T>::NEUTRAL))
}

/// The bitwise AND of the contributions.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = [0b0110_u8, 0b0011];
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(2, (bit_and::<u8>(), bit_or::<u8>(), bit_xor::<u8>()), kernel!(|i, and, or, xor| {
///         and.combine(x[i]);
///         or.combine(x[i]);
///         xor.combine(x[i]);
///     }))
/// })?;
/// assert_eq!(event.wait()?, (0b0010, 0b0111, 0b0101));
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn bit_and<T: Separable<Component: Integer>>() -> Reduction<BitAnd<T>> {
    Reduction::new(Some(BitAnd::<T>::NEUTRAL))
}

/// The bitwise OR of the contributions. [`bit_and`] has an example.
pub fn bit_or<T: Separable<Component: Integer>>() -> Reduction<BitOr<T>> {
    Reduction::new(Some(BitOr::<T>::NEUTRAL))
}

/// The bitwise exclusive OR of the contributions. [`bit_and`] has an example.
pub fn bit_xor<T: Separable<Component: Integer>>() -> Reduction<BitXor<T>> {
    Reduction::new(Some(BitXor::<T>::NEUTRAL))
}

/// Whether every contribution is `true`: SYCL's `logical_and`.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = [1.0, f32::INFINITY];
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(2, (all(), any()), kernel!(|i, every, some| {
///         every.combine(x[i].is_finite());
///         some.combine(x[i].is_finite());
///     }))
/// })?;
/// assert_eq!(event.wait()?, (false, true));
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn all() -> Reduction<BitAnd<bool>> {
    Reduction::new(Some(true))
}

/// Whether any contribution is `true`: SYCL's `logical_or`. [`all`] has an example.
pub fn any() -> Reduction<BitOr<bool>> {
    Reduction::new(Some(false))
}

/// The least value with its index, from contributions `(value, index)`.
///
/// Ties go to the lowest index, and the first NaN wins, as in NumPy. Without contributions the event gives `None`, and
/// a buffer that was initialised to the identity gets the index `usize::MAX`. Any other buffer's old value competes,
/// even the `(0, 0)` of `Buffer::zeros`.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let x = [3_i32, 1, 4, 1];
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(4, (argmin::<i32>(), argmax::<i32>()), kernel!(|i, least, peak| {
///         least.combine((x[i], i));
///         peak.combine((x[i], i));
///     }))
/// })?;
/// assert_eq!(event.wait()?, (Some((1, 1)), Some((4, 2))));
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn argmin<T: Number>() -> Reduction<ArgMin<T>, Optional> {
    Reduction::new(Some(ArgMin::NEUTRAL))
}

/// The greatest value with its index, from contributions `(value, index)`. All else is as for [`argmin`].
pub fn argmax<T: Number>() -> Reduction<ArgMax<T>, Optional> {
    Reduction::new(Some(ArgMax::NEUTRAL))
}

/// The count, mean and variance of the contributions, in one pass that stays accurate when the mean is large.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(4, mean_variance::<f64>().deterministic(), kernel!(|i, m| m.combine(1e9 + i as f64)))
/// })?;
/// let moments = event.wait()?;
/// assert_eq!((moments.mean(), moments.variance()), (1e9 + 1.5, 1.25));
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn mean_variance<T: Float>() -> Reduction<MeanVariance<T>> {
    Reduction::new(Some(MeanVariance::NEUTRAL))
}

/// [`mean_variance`] in a wider type: `f64` for `f32`, and `f32` for `f16` and `bf16`.
///
/// In `f32` the sum of squares overflows once the deviation times the count's root passes about 1e19. Here it cannot.
///
/// ```
/// # use windrow::prelude::*;
/// use windrow::reduction::mean_variance_wide;
///
/// # let queue = Queue::new(Device::best()?);
/// let event = queue.submit_blocking(|h| {
///     h.parallel_for(1000, mean_variance_wide::<f32>(), kernel!(|i, m| m.combine([0.9e20, 1.1e20][i % 2])))
/// })?;
/// let deviation: f64 = event.wait()?.variance().sqrt();
/// assert!((deviation / 1e19 - 1.0).abs() < 1e-6);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn mean_variance_wide<T: Widen<Wide: Float>>() -> Reduction<MeanVarianceWide<T>> {
    Reduction::new(Some(MeanVarianceWide::<T>::NEUTRAL))
}

/// Reduces with an operator that has no identity: the event gives `None` if nothing was contributed.
///
/// [`Reduction::identity`] supplies one.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// struct First;
///
/// #[device]
/// impl Operator for First {
///     type Value = usize;
///     const NAME: &'static str = "first";
///
///     fn combine(earlier: usize, _later: usize) -> usize {
///         earlier
///     }
/// }
///
/// let first_with_square_over = |limit: usize| {
///     queue.submit_blocking(|h| {
///         h.parallel_for(100, reduce(First), kernel!(|i, first| if i * i > limit { first.combine(i) }))
///     })
/// };
/// assert_eq!(first_with_square_over(50)?.wait()?, Some(8));
/// assert_eq!(first_with_square_over(50_000)?.wait()?, None);
/// # Ok::<(), windrow::Error>(())
/// ```
pub fn reduce<O: Operator>(_operator: O) -> Reduction<Custom<O>, Unknown> {
    const { assert!(size_of::<O>() == 0, "an operator cannot have fields: put its data in the value") };
    Reduction::new(None)
}

/// Reduces with an operator, starting from its known identity. [`Monoid`] has an example.
pub fn fold<O: Monoid>(operator: O) -> Reduction<Custom<O>> {
    reduce(operator).identity(O::IDENTITY)
}
