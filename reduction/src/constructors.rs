//! The functions that start a reduction.

use windrow::{Float, Integer, Number};

use crate::builder::Reduction;
use crate::operators::algebra::Rules;
use crate::operators::built_in::{
    ArgMax, ArgMin, BitAnd, BitOr, BitXor, Count, Max, Min, NanMax, NanMin, Product, Sum, SumWide, Widen,
};
use crate::operators::custom::{Custom, Monoid, Operator};
use crate::operators::moments::MeanVariance;
use crate::property::{Optional, Unknown};

/// The sum of the contributions. Integers wrap.
pub fn sum<T: Number>() -> Reduction<Sum<T>> {
    Reduction::new(Some(T::ZERO))
}

/// The product of the contributions. Integers wrap.
pub fn product<T: Number>() -> Reduction<Product<T>> {
    Reduction::new(Some(T::ONE))
}

/// How many contributions are `true`.
pub fn count() -> Reduction<Count> {
    Reduction::new(Some(0))
}

/// The sum of the contributions in a wider type: see [`Widen`].
pub fn sum_wide<T: Widen>() -> Reduction<SumWide<T>> {
    Reduction::new(Some(T::Wide::ZERO))
}

/// The least contribution. Floats propagate NaN and order -0 below +0; their identity is infinity.
pub fn min<T: Number>() -> Reduction<Min<T>> {
    Reduction::new(Some(Min::<T>::NEUTRAL))
}

/// The greatest contribution. Floats propagate NaN and order -0 below +0; their identity is negative infinity.
pub fn max<T: Number>() -> Reduction<Max<T>> {
    Reduction::new(Some(Max::<T>::NEUTRAL))
}

/// The least contribution that is not NaN, or NaN if there is none.
pub fn nan_min<T: Float>() -> Reduction<NanMin<T>> {
    Reduction::new(Some(NanMin::<T>::NEUTRAL))
}

/// The greatest contribution that is not NaN, or NaN if there is none.
pub fn nan_max<T: Float>() -> Reduction<NanMax<T>> {
    Reduction::new(Some(NanMax::<T>::NEUTRAL))
}

/// The bitwise AND of the contributions.
pub fn bit_and<T: Integer>() -> Reduction<BitAnd<T>> {
    Reduction::new(Some(BitAnd::<T>::NEUTRAL))
}

/// The bitwise OR of the contributions.
pub fn bit_or<T: Integer>() -> Reduction<BitOr<T>> {
    Reduction::new(Some(BitOr::<T>::NEUTRAL))
}

/// The bitwise exclusive OR of the contributions.
pub fn bit_xor<T: Integer>() -> Reduction<BitXor<T>> {
    Reduction::new(Some(BitXor::<T>::NEUTRAL))
}

/// Whether every contribution is `true`: SYCL's `logical_and`.
pub fn all() -> Reduction<BitAnd<bool>> {
    Reduction::new(Some(true))
}

/// Whether any contribution is `true`: SYCL's `logical_or`.
pub fn any() -> Reduction<BitOr<bool>> {
    Reduction::new(Some(false))
}

/// The least value with its index, from contributions `(value, index)`.
///
/// Ties go to the lowest index, and the first NaN wins, as in NumPy. Without contributions the event gives `None`, and
/// a buffer that was initialised to the identity gets the index `usize::MAX`. Any other buffer's old value competes,
/// even the `(0, 0)` of `Buffer::zeros`.
pub fn argmin<T: Number>() -> Reduction<ArgMin<T>, Optional> {
    Reduction::new(Some(ArgMin::NEUTRAL))
}

/// The greatest value with its index, from contributions `(value, index)`. All else is as for [`argmin`].
pub fn argmax<T: Number>() -> Reduction<ArgMax<T>, Optional> {
    Reduction::new(Some(ArgMax::NEUTRAL))
}

/// The count, mean and variance of the contributions, in one pass that stays accurate when the mean is large.
pub fn mean_variance<T: Float>() -> Reduction<MeanVariance<T>> {
    Reduction::new(Some(MeanVariance::NEUTRAL))
}

/// Reduces with an operator that has no identity: the event gives `None` if nothing was contributed.
///
/// [`Reduction::identity`] supplies one.
pub fn reduce<O: Operator>(_operator: O) -> Reduction<Custom<O>, Unknown> {
    const { assert!(size_of::<O>() == 0, "an operator cannot have fields: put its data in the value") };
    Reduction::new(None)
}

/// Reduces with an operator, starting from its known identity.
pub fn fold<O: Monoid>(operator: O) -> Reduction<Custom<O>> {
    reduce(operator).identity(O::IDENTITY)
}
