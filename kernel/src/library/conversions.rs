//! `as`, `default`, `from`, `into`, `clone`, and moving values between places.

use windrow_macros::device;

use super::extension::extension;
use super::traits;
use crate::ir::{Expr, ExprKind, Operation, Type};
use crate::lang::element::Element;
use crate::lang::layout::{Object, Samples, layout_of};
use crate::lang::number::{Number, Primitive};
use crate::seal::SEAL;
use crate::trace::handle::Val;
use crate::trace::operators::intrinsic;
use crate::trace::tracer::{operation, with};

/// `value as To`, for generic types too.
#[inline(always)]
pub fn cast<From: traits::Cast, To: Number>(value: From) -> To {
    From::__windrow_operate(value).convert(SEAL)
}

/// Records `value as To`, or nothing if the IR has one type for both.
pub fn record_cast<From: traits::Cast, To: Number>(value: Val<From>) -> Val<To> {
    let number = From::__windrow_record(value).erase();
    if layout_of::<From::Number>() == layout_of::<To>() {
        number.typed()
    } else {
        intrinsic(Operation::Cast, &[number])
    }
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> traits::Cast for T {
    type Number = T;

    #[inline(always)]
    fn __windrow_operate(value: T) -> T {
        value
    }

    fn __windrow_record(value: Val<T>) -> Val<T> {
        value
    }
}

/// Records the discriminant of an enum without fields.
pub fn discriminant<T: Object + traits::Cast<Number = i64>>(value: Val<T>) -> Val<i64> {
    let Type::Enum(choice) = layout_of::<T>() else { unreachable!("the derive has seen an enum") };
    let mut samples = Samples::default();
    // SAFETY: samples are valid, and each is read once.
    let of_variant = |variant| T::__windrow_operate(unsafe { samples.of::<T>(variant).read() });
    let discriminants = Vec::from_iter((0..choice.variants.len()).map(of_variant));
    let ty = layout_of::<i64>();
    with(|tracer| {
        let value = tracer.take(value.erase());
        let value = tracer.pin(value);
        let terms = discriminants.iter().enumerate().map(|(variant, &discriminant)| {
            let is_it = operation(Type::BOOL, Operation::IsVariant(variant), [value.clone()]);
            let factors = [
                operation(ty.clone(), Operation::Cast, [is_it]),
                Expr::new(ty.clone(), ExprKind::Constant(discriminant as u64)),
            ];
            operation(ty.clone(), Operation::Mul, factors)
        });
        let sum = terms.reduce(|a, b| operation(ty.clone(), Operation::Add, [a, b]));
        tracer.value(sum.expect("an enum has a variant"), true).typed()
    })
}

#[diagnostic::do_not_recommend]
impl<A: Primitive, B: Number + From<A>> traits::From<A> for B {
    #[inline(always)]
    fn __windrow_operate(value: A) -> B {
        cast(value)
    }

    fn __windrow_record((value,): (Val<A>,)) -> Val<B> {
        record_cast(value)
    }
}

#[device(builtin)]
impl<T: Number> Default for T {
    fn default() -> T {
        T::ZERO
    }
}

#[device(builtin)]
impl Default for bool {
    fn default() -> bool {
        false
    }
}

#[device(builtin)]
impl<T> Default for Option<T> {
    fn default() -> Self {
        None
    }
}

#[device(builtin)]
impl<T: Default + Copy, const N: usize> Default for [T; N] {
    fn default() -> Self {
        [T::default(); N]
    }
}

macro_rules! tuples {
    ($(($($part:ident),*))*) => {$(
        #[device(builtin)]
        impl<$($part: Default),*> Default for ($($part,)*) {
            fn default() -> Self {
                ($($part::default(),)*)
            }
        }
    )*};
}

tuples!((A, B)(A, B, C)(A, B, C, D));

/// `T::default()`.
pub trait DefaultCall: traits::Default {
    /// The form for the host.
    #[inline(always)]
    fn __windrow_call_default() -> Self {
        Self::__windrow_operate()
    }

    /// The twin.
    fn __windrow_fn_default((): ()) -> Val<Self> {
        Self::__windrow_record(())
    }
}

impl<T: traits::Default> DefaultCall for T {}

/// `T::from(value)`.
pub trait FromCall<A>: traits::From<A> {
    /// The form for the host.
    #[inline(always)]
    fn __windrow_call_from(value: A) -> Self {
        Self::__windrow_operate(value)
    }

    /// The twin.
    fn __windrow_fn_from(arguments: (Val<A>,)) -> Val<Self> {
        Self::__windrow_record(arguments)
    }
}

impl<A, T: traits::From<A>> FromCall<A> for T {}

/// `value.into()`.
pub trait IntoMethod<T: traits::From<Self>>: Object {
    /// The form for the host.
    #[inline(always)]
    fn __windrow_host_into(self) -> T {
        T::__windrow_operate(self)
    }

    /// The twin.
    fn __windrow_method_into(&self, this: Val<Self>, (): ()) -> Val<T> {
        T::__windrow_record((this,))
    }
}

impl<A: Object, T: traits::From<A>> IntoMethod<T> for A {}

extension! {
    /// `value.clone()`, for what is `Copy`.
    trait CloneMethod[] for [T: Object + Copy] T {
        fn clone(&self) -> Self { *self }
    }
}

extension! {
    /// A copy of what a format shows, from behind any number of references.
    trait ShownMethod[] for [T: Element] T {
        fn shown_by_windrow(&self) -> Self { *self }
    }
}

/// `std::mem::swap`.
#[device]
pub fn swap<T: Copy>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

/// `std::mem::replace`.
#[device]
pub fn replace<T: Copy>(place: &mut T, new: T) -> T {
    let old = *place;
    *place = new;
    old
}
