//! What operators become on the host. `trace::operators` has a twin of each, with the same bounds.
//!
//! Arithmetic is a method of [`Operands`]. For numbers that is inherent, and so comes first and makes both operands one
//! type, even where neither is known yet. `library::overloads` has the methods that all other types fall back on.

use std::marker::PhantomData;

use super::position::{Linear, Zero};
use super::view::View;
use crate::ir::{Check, Type};
use crate::ir::{Origin, Stream};
use crate::lang::element::Element;
use crate::lang::fault::{Fault, raise, raise_with_text};
use crate::lang::launch::print_within_limit;
use crate::lang::layout::{Layout, Operand};
use crate::lang::number::{Bits, Integer, Negatable, Number};
use crate::seal::{SEAL, Seal};

/// The operands of one operator. A unary one has `()` as the second, and one that assigns has a `&mut` as the first.
#[derive(Debug)]
pub struct Operands<A, B>(pub A, pub B);

macro_rules! binary {
    ($([$($generics:tt)*] $right:ident { $($name:ident $assign:ident |$a:ident, $b:ident| $body:expr;)* })*) => {$(
        impl<$($generics)*> Operands<T, $right> {$(
            #[doc = concat!("The operator `", stringify!($name), "`.")]
            #[inline(always)]
            pub fn $name(self) -> T {
                let Self($a, $b) = self;
                $body
            }
        )*}

        impl<$($generics)*> Operands<&mut T, $right> {$(
            #[doc = concat!("The operator `", stringify!($assign), "`.")]
            #[inline(always)]
            pub fn $assign(self) {
                let $a = *self.0;
                let $b = self.1;
                *self.0 = $body;
            }
        )*}
    )*};
}

binary! {
    [T: Number] T {
        __windrow_add __windrow_add_assign |a, b| a.plus(b, SEAL);
        __windrow_sub __windrow_sub_assign |a, b| a.minus(b, SEAL);
        __windrow_mul __windrow_mul_assign |a, b| a.times(b, SEAL);
        __windrow_div __windrow_div_assign |a, b| a.over(b, SEAL);
        __windrow_rem __windrow_rem_assign |a, b| a.modulo(b, SEAL);
    }
    [T: Bits] T {
        __windrow_bitand __windrow_bitand_assign |a, b| a & b;
        __windrow_bitor __windrow_bitor_assign |a, b| a | b;
        __windrow_bitxor __windrow_bitxor_assign |a, b| a ^ b;
    }
    [T: Integer, S: Integer] S {
        __windrow_shl __windrow_shl_assign |a, b| a.shifted_left(b.convert(SEAL), SEAL);
        __windrow_shr __windrow_shr_assign |a, b| a.shifted_right(b.convert(SEAL), SEAL);
    }
}

impl<T: Negatable> Operands<T, ()> {
    /// `-value`. An integer wraps.
    #[inline(always)]
    pub fn __windrow_neg(self) -> T {
        self.0.negated(SEAL)
    }
}

impl<T: Bits> Operands<T, ()> {
    /// `!value`: logical for a `bool`, and bitwise for an integer.
    #[inline(always)]
    pub fn __windrow_not(self) -> T {
        !self.0
    }
}

/// Three operands that `fast_math` may treat as one operation, in the order in which they are written.
#[derive(Debug)]
pub struct Contracted<A, B, C>(pub A, pub B, pub C);

/// `a * b + c`, fused if the processor has FMA.
#[inline(always)]
fn fused<T: Number>(has_fma: bool, a: T, b: T, c: T) -> T {
    if has_fma { a.__windrow_host_mul_add(b, c) } else { a.times(b, SEAL).plus(c, SEAL) }
}

macro_rules! contractions {
    ($first:ty => $result:ty { $($(#[$doc:meta])* $name:ident |$has_fma:pat_param, $a:pat_param, $b:pat_param, $c:ident| $body:expr;)* }) => {
        impl<T: Number> Contracted<$first, T, T> {$(
            $(#[$doc])*
            #[inline(always)]
            pub fn $name(self, $has_fma: bool) -> $result {
                let Self($a, $b, $c) = self;
                $body
            }
        )*}
    };
}

contractions!(T => T {
    /// `a * b + c`.
    __windrow_product_add |has_fma, a, b, c| fused(has_fma, a, b, c);
    /// `a * b - c`.
    __windrow_product_sub |has_fma, a, b, c| fused(has_fma, a, b, c.negated(SEAL));
    /// `c + a * b`.
    __windrow_add_product |has_fma, c, a, b| fused(has_fma, a, b, c);
    /// `c - a * b`.
    __windrow_sub_product |has_fma, c, a, b| fused(has_fma, a.negated(SEAL), b, c);
    /// What `(a + b) - a` becomes, given the sum, `a` and `b`.
    __windrow_second |_, _, _, b| b;
});

contractions!(&mut T => () {
    /// `c += a * b`.
    __windrow_add_product_assign |has_fma, c, a, b| *c = fused(has_fma, a, b, *c);
    /// `c -= a * b`.
    __windrow_sub_product_assign |has_fma, c, a, b| *c = fused(has_fma, a.negated(SEAL), b, *c);
});

/// A copy of what a reference leads to, or the value itself.
#[inline(always)]
pub fn plain<T: Operand<WindrowTarget: Element>>(value: T) -> T::WindrowTarget {
    *value.__windrow_target()
}

/// What a sum or a product of `S` can take. As in Rust, that tells an untyped literal its type.
#[diagnostic::on_unimplemented(message = "a kernel cannot take the sum or the product of `{Self}`")]
pub trait Term<S> {
    /// The value itself.
    fn value(self) -> S;
}

impl<S: Element> Term<S> for S {
    #[inline(always)]
    fn value(self) -> S {
        self
    }
}

impl<S: Element> Term<S> for &S {
    #[inline(always)]
    fn value(self) -> S {
        *self
    }
}

/// A term of a sum, or a factor of a product.
#[inline(always)]
pub fn term<S>(term: impl Term<S>) -> S {
    term.value()
}

/// Stands for a type, so that several places infer the same one. It is covariant, so their lifetimes may differ.
#[derive(Debug)]
pub struct Token<T>(PhantomData<fn() -> T>);

impl<T> Clone for Token<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Token<T> {}

crate::direct_operands!([T] Token<T>;);

// SAFETY: it has no bytes.
unsafe impl<T> Layout for Token<T> {
    fn layout(_: Seal) -> Type {
        Type::Unit
    }
}

/// A token whose type comes from its uses.
#[inline(always)]
pub fn token<T>() -> Token<T> {
    Token(PhantomData)
}

/// Returns its argument, which must have the token's type.
#[inline(always)]
pub fn tie<T>(_: Token<T>, value: T) -> T {
    value
}

/// Returns its argument, and tells rustc early what it holds.
#[inline(always)]
pub fn option_like<T>(option: Option<T>, _: &T) -> Option<T> {
    option
}

/// A loop's value, which the twin notes to lie in its range.
#[inline(always)]
pub fn within<T: Integer>(value: T, _start: T, _end: T, _is_inclusive: bool) -> T {
    value
}

/// What a `for` can run over besides a range: an array, an accessor, or a shared reference to a row of values.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over a `{Self}`",
    note = "it iterates over ranges, arrays, slices and read accessors of rank 1; for a `&mut`, call `.iter()` or `.iter_mut()`"
)]
pub trait Iterable {
    /// What it holds.
    type Value;
    /// What the loop gets of each.
    type Item<'a>
    where
        Self::Value: 'a;
    /// Whether that is a copy, and not a reference.
    const COPIES: bool;

    /// How many values it has.
    fn count(&self) -> usize;
    /// What the loop gets of this value.
    fn item(value: &Self::Value) -> Self::Item<'_>;
}

macro_rules! iterables {
    ($([$($generics:tt)*] $ty:ty, $copies:literal, |$value:ident| -> $item:ty = $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Iterable for $ty {
            type Value = T;
            type Item<'a> = $item where T: 'a;
            const COPIES: bool = $copies;

            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }

            #[inline(always)]
            fn item($value: &T) -> Self::Item<'_> {
                $body
            }
        }
    )*};
}

iterables! {
    [T: Copy, const N: usize] [T; N], true, |value| -> T = *value;
    [T: Copy] View<'_, T>, true, |value| -> T = *value;
    [T, const N: usize] &[T; N], false, |value| -> &'a T = value;
    [T] &[T], false, |value| -> &'a T = value;
}

/// The length of what a `for` runs over. `.len()` could mean a device trait's method.
#[inline(always)]
pub fn count<S: Iterable>(source: &S) -> usize {
    source.count()
}

/// What a `for` over the source gets of one of its values.
#[inline(always)]
pub fn item<'a, S: Iterable>(_source: &S, value: &'a S::Value) -> S::Item<'a> {
    S::item(value)
}

/// The length of a slice that an iterator runs over.
#[inline(always)]
pub fn slice_len<T>(slice: &[T]) -> usize {
    slice.len()
}

/// Makes an index into local memory of a row-major position, for scans and reductions.
#[inline(always)]
pub fn linear(position: usize, _is_near: bool) -> Linear {
    Linear(position)
}

/// The literal index `0`, as a type that lets a view answer from its copy of the first element.
#[inline(always)]
pub fn zero() -> Zero {
    Zero
}

/// Only `()`. It is a trait for the sake of its message.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot give a `{Self}` as its result",
    note = "write `y[i] = value` or `total.combine(value)`, or end with `;` to drop the value"
)]
pub trait Nothing {}

impl Nothing for () {}

/// Takes the value of a kernel's body, and so demands that it has none.
#[inline(always)]
pub fn nothing<T: Nothing>(_: T) {}

/// Stops the work-item with an assertion's message.
#[inline(always)]
pub fn fail(message: &'static str, origin: &'static Origin) -> ! {
    raise(Check::Assertion(message), 0, 0, origin)
}

/// The same for a message that shows values.
#[cold]
#[inline(never)]
pub fn fail_showing<T>(values: T, format: fn(T) -> String, message: &'static str, origin: &'static Origin) -> ! {
    raise_with_text(Fault::Assertion(message), origin, Some(format(values)))
}

/// `print!` and its kin.
pub fn print<T>(values: T, format: fn(T) -> String, stream: Stream) {
    print_within_limit(stream, || format(values));
}

/// Stands where the macro's output cannot get to. What follows it is there for its types, and is not borrow-checked.
#[cold]
pub fn never() -> ! {
    unreachable!("the macro's output does not get here")
}
