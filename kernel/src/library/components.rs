//! Values that are made of scalars of one type, which the built-in reductions combine one by one.

use std::mem::MaybeUninit;

use windrow_macros::device;

use crate::lang::element::Element;
use crate::lang::number::Primitive;

/// A scalar, an array of them to any depth, or a complex number.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a number nor an array of numbers",
    note = "for a type of your own, implement `Monoid` and use `fold`; for `f16` and `bf16`, use `sum_wide`"
)]
pub trait Components: Element {
    /// The scalar. A value consists of nothing else.
    type Component: Primitive;

    /// Whether it is that scalar itself.
    const IS_SCALAR: bool = false;

    /// Joins each component with its like in the other value.
    fn joined_by_components(
        a: Self,
        b: Self,
        join: impl Fn(Self::Component, Self::Component) -> Self::Component,
    ) -> Self;
}

/// Such a value for which a product or an extreme, too, is that of each component. A complex number is not one.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a real number nor an array of them")]
pub trait Separable: Components {}

#[device]
#[diagnostic::do_not_recommend]
impl<T: Primitive> Components for T {
    type Component = T;

    const IS_SCALAR: bool = true;

    fn joined_by_components(a: T, b: T, join: impl Fn(T, T) -> T) -> T {
        join(a, b)
    }
}

#[device]
impl<T: Components, const N: usize> Components for [T; N] {
    type Component = T::Component;

    fn joined_by_components(a: Self, b: Self, join: impl Fn(T::Component, T::Component) -> T::Component) -> Self {
        std::array::from_fn(|k| <T as Components>::joined_by_components(a[k], b[k], &join))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Separable for T {}
impl<T: Separable, const N: usize> Separable for [T; N] {}

/// The value whose components are all this one.
pub const fn splat<T: Components>(component: T::Component) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    let mut position = 0;
    // SAFETY: users cannot name the trait, and each type that has it here is its components one after the other.
    unsafe {
        while position < size_of::<T>() / size_of::<T::Component>() {
            value.as_mut_ptr().cast::<T::Component>().add(position).write(component);
            position += 1;
        }
        value.assume_init()
    }
}
