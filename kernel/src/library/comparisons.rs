//! `==`, `<` and their kin. Both sides have one type, and references stand for their targets.

use std::cmp::Ordering;

use windrow_macros::device;

use super::extension::extension;
use super::traits::{self, accepted};
use crate::ir::{Expr, ExprKind, Operation, Type};
use crate::lang::layout::{Object, Operand, Samples, layout_of};
use crate::lang::number::{Float, Integer, Primitive};
use crate::trace::constants::constant;
use crate::trace::handle::Val;
use crate::trace::operators::intrinsic;
use crate::trace::references::borrow;
use crate::trace::tracer::{operation, with};

/// What the comparisons become on the host.
pub mod host {
    use super::*;

    /// `a == b`.
    #[inline(always)]
    pub fn eq<T: Operand<WindrowTarget: traits::PartialEq>>(a: T, b: T) -> bool {
        traits::PartialEq::__windrow_operate(a.__windrow_target(), b.__windrow_target())
    }

    /// `a != b`.
    #[inline(always)]
    pub fn ne<T: Operand<WindrowTarget: traits::PartialEq>>(a: T, b: T) -> bool {
        !eq(a, b)
    }

    macro_rules! orders {
        ($($name:ident $order:ident),*) => {$(
            #[doc = concat!("The comparison `", stringify!($name), "`.")]
            #[inline(always)]
            pub fn $name<T: Operand<WindrowTarget: traits::PartialOrd>>(a: T, b: T) -> bool {
                traits::PartialOrd::__windrow_are(a.__windrow_target(), Operation::$order, b.__windrow_target())
            }
        )*};
    }

    orders!(lt Lt, le Le, gt Gt, ge Ge);
}

/// Their twins.
pub mod twin {
    use super::*;

    type Both<T> = (Val<T>, Val<T>);

    /// Two references to the targets, or `None` if those are scalars, which the IR compares itself.
    fn targets<'a, T: Operand>(a: Val<T>, b: Val<T>) -> Option<Both<&'a T::WindrowTarget>> {
        with(|tracer| {
            let mut target = tracer.type_of(a.erase());
            while let Type::Pointer(inner) = target {
                target = inner;
            }
            let is_slice = matches!(target, Type::View(..));
            if matches!(target, Type::Scalar(_)) {
                return None;
            }
            let [a, b] = [a, b].map(|side| {
                let target = tracer.peel(side.erase());
                tracer.borrow(target, is_slice, false).typed()
            });
            Some((a, b))
        })
    }

    /// Records `a == b`.
    pub fn eq<T: Operand<WindrowTarget: traits::PartialEq>>(a: Val<T>, b: Val<T>) -> Val<bool> {
        let of_scalars = || intrinsic(Operation::Eq, &[a.erase(), b.erase()]);
        targets(a, b).map_or_else(of_scalars, traits::PartialEq::__windrow_record)
    }

    /// Records `a != b`.
    pub fn ne<T: Operand<WindrowTarget: traits::PartialEq>>(a: Val<T>, b: Val<T>) -> Val<bool> {
        match targets(a, b) {
            Some(targets) => intrinsic(Operation::Not, &[traits::PartialEq::__windrow_record(targets).erase()]),
            None => intrinsic(Operation::Ne, &[a.erase(), b.erase()]),
        }
    }

    macro_rules! orders {
        ($($name:ident $order:ident),*) => {$(
            #[doc = concat!("Records the comparison `", stringify!($name), "`.")]
            pub fn $name<T: Operand<WindrowTarget: traits::PartialOrd>>(a: Val<T>, b: Val<T>) -> Val<bool> {
                match targets(a, b).map(traits::PartialOrd::__windrow_record) {
                    Some(found) => is_among::trace((), (found, constant(accepted(Operation::$order)))),
                    None => intrinsic(Operation::$order, &[a.erase(), b.erase()]),
                }
            }
        )*};
    }

    orders!(lt Lt, le Le, gt Gt, ge Ge);

    /// Records `a == b` for an enum without fields, from what the host's own `==` says of each pair of variants.
    pub fn eq_by_table<T: Object + PartialEq>((a, b): (Val<&T>, Val<&T>)) -> Val<bool> {
        let Type::Enum(choice) = layout_of::<T>() else { unreachable!("the derive has seen an enum") };
        let mut samples = Samples::default();
        // SAFETY: samples are valid.
        let values = Vec::from_iter((0..choice.variants.len()).map(|variant| unsafe { &*samples.of::<T>(variant) }));
        let pairs = (0..values.len()).flat_map(|a| (0..values.len()).map(move |b| [a, b]));
        let equal = Vec::from_iter(pairs.filter(|&[a, b]| values[a] == values[b]));
        with(|tracer| {
            let sides = [a, b].map(|side| {
                let side = tracer.peel(side.erase());
                let side = tracer.take(side);
                tracer.pin(side)
            });
            let is = |side: usize, variant| operation(Type::BOOL, Operation::IsVariant(variant), [sides[side].clone()]);
            let tests = equal.iter().map(|&[a, b]| operation(Type::BOOL, Operation::And, [is(0, a), is(1, b)]));
            let any = tests.reduce(|a, b| operation(Type::BOOL, Operation::Or, [a, b]));
            tracer.value(any.unwrap_or_else(|| Expr::new(Type::BOOL, ExprKind::Constant(0))), true).typed()
        })
    }
}

#[device]
fn is_among(found: Option<Ordering>, [less, equal, greater]: [bool; 3]) -> bool {
    match found {
        Some(Ordering::Less) => less,
        Some(Ordering::Equal) => equal,
        Some(Ordering::Greater) => greater,
        None => false,
    }
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> traits::PartialEq for T {
    #[inline(always)]
    fn __windrow_operate(&self, other: &T) -> bool {
        self == other
    }

    fn __windrow_record((a, b): (Val<&T>, Val<&T>)) -> Val<bool> {
        intrinsic(Operation::Eq, &[a.erase(), b.erase()])
    }
}

#[device]
fn order_of<T: Primitive>(a: &T, b: &T) -> Option<Ordering> {
    match () {
        () if a < b => Some(Ordering::Less),
        () if a > b => Some(Ordering::Greater),
        () if a == b => Some(Ordering::Equal),
        () => None,
    }
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> traits::PartialOrd for T {
    #[inline(always)]
    fn __windrow_operate(&self, other: &T) -> Option<Ordering> {
        order_of(self, other)
    }

    fn __windrow_record(arguments: (Val<&T>, Val<&T>)) -> Val<Option<Ordering>> {
        order_of::trace((), arguments)
    }

    #[inline(always)]
    fn __windrow_are(a: &T, order: Operation, b: &T) -> bool {
        match order {
            Operation::Lt => a < b,
            Operation::Le => a <= b,
            Operation::Gt => a > b,
            _ => a >= b,
        }
    }
}

#[device(builtin)]
impl<T: PartialEq> PartialEq for Option<T> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(a), Some(b)) => a == b,
            (a, b) => matches!((a, b), (None, None)),
        }
    }
}

#[device(builtin)]
impl<T: PartialEq> PartialEq for [T] {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a == b)
    }
}

#[device(builtin)]
impl<T: PartialEq, const N: usize> PartialEq for [T; N] {
    fn eq(&self, other: &Self) -> bool {
        self.iter().zip(other).all(|(a, b)| a == b)
    }
}

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        #[device(builtin)]
        impl<$($part: PartialEq),*> PartialEq for ($($part,)*) {
            fn eq(&self, other: &Self) -> bool {
                $(&self.$position == &other.$position)&&*
            }
        }
    )*};
}

tuples!((A 0, B 1)(A 0, B 1, C 2)(A 0, B 1, C 2, D 3));

/// `partial_cmp`.
pub trait PartialOrdMethods: traits::PartialOrd + Object {
    /// The form for the host.
    #[inline(always)]
    fn __windrow_host_partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Self::__windrow_operate(self, other)
    }

    /// The twin.
    fn __windrow_method_partial_cmp(self: &&Self, this: Val<Self>, (other,): (Val<&Self>,)) -> Val<Option<Ordering>> {
        Self::__windrow_record((borrow(this), other))
    }

    /// The same for a path, on the host.
    #[inline(always)]
    fn __windrow_call_partial_cmp(a: &Self, b: &Self) -> Option<Ordering> {
        Self::__windrow_operate(a, b)
    }

    /// Its twin.
    fn __windrow_fn_partial_cmp(arguments: (Val<&Self>, Val<&Self>)) -> Val<Option<Ordering>> {
        Self::__windrow_record(arguments)
    }
}

impl<T: traits::PartialOrd + Object> PartialOrdMethods for T {}

extension! {
    /// Comparing integers as a method.
    trait OrdMethods[] for [T: Integer] T {
        fn cmp(&self, other: &Self) -> Ordering {
            if self < other { Ordering::Less } else if self > other { Ordering::Greater } else { Ordering::Equal }
        }
    }
}

extension! {
    /// The total order of floats.
    trait TotalOrderMethods[] for [T: Float<Bits: Integer>] T {
        fn total_cmp(&self, other: &Self) -> Ordering {
            // Negating the value itself would let a GPU change a NaN.
            let sign = T::ADDS_NOTHING.to_bits();
            let rank = |x: T| if x.is_sign_negative() { !x.to_bits() } else { x.to_bits() | sign };
            rank(*self).cmp(&rank(*other))
        }
    }
}

extension! {
    /// The methods of `Ordering`.
    trait OrderingMethods[] for [] Ordering {
        fn is_lt(self) -> bool { matches!(self, Ordering::Less) }
        fn is_le(self) -> bool { !self.is_gt() }
        fn is_eq(self) -> bool { matches!(self, Ordering::Equal) }
        fn is_ne(self) -> bool { !self.is_eq() }
        fn is_gt(self) -> bool { matches!(self, Ordering::Greater) }
        fn is_ge(self) -> bool { !self.is_lt() }
        fn then(self, other: Ordering) -> Ordering { if self.is_eq() { other } else { self } }
        fn reverse(self) -> Ordering {
            if self.is_lt() { Ordering::Greater } else if self.is_gt() { Ordering::Less } else { self }
        }
    }
}

/// `std::cmp::min`.
#[device]
pub fn min<T: Integer>(a: T, b: T) -> T {
    a.min(b)
}

/// `std::cmp::max`.
#[device]
pub fn max<T: Integer>(a: T, b: T) -> T {
    a.max(b)
}
