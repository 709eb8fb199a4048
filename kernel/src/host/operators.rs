//! What operators become on the host. `trace::operators` has a twin of each, with the same bounds.

use super::position::{Linear, Zero};
use crate::ir::Check;
use crate::lang::element::Element;
use crate::lang::fault::raise;
use crate::lang::number::{Bits, Integer, Negatable, Number, Primitive};
use crate::lang::steps::Iterable;
use crate::seal::SEAL;

macro_rules! binary {
    ($($name:ident<$bound:ident>($a:ident, $b:ident) -> $result:ty = $body:expr;)*) => {$(
        #[doc = concat!("The operator `", stringify!($name), "`, on two `", stringify!($bound), "` values of one type.")]
        #[inline(always)]
        pub fn $name<T: $bound>($a: T, $b: T) -> $result {
            $body
        }
    )*};
}

binary! {
    add<Number>(a, b) -> T = a.plus(b, SEAL);
    sub<Number>(a, b) -> T = a.minus(b, SEAL);
    mul<Number>(a, b) -> T = a.times(b, SEAL);
    div<Number>(a, b) -> T = a.over(b, SEAL);
    rem<Number>(a, b) -> T = a.modulo(b, SEAL);
    and<Bits>(a, b) -> T = a & b;
    or<Bits>(a, b) -> T = a | b;
    xor<Bits>(a, b) -> T = a ^ b;
    eq<Primitive>(a, b) -> bool = a == b;
    ne<Primitive>(a, b) -> bool = a != b;
    lt<Primitive>(a, b) -> bool = a < b;
    le<Primitive>(a, b) -> bool = a <= b;
    gt<Primitive>(a, b) -> bool = a > b;
    ge<Primitive>(a, b) -> bool = a >= b;
}

/// `value << by`, with the amount taken modulo the width.
#[inline(always)]
pub fn shl<T: Integer, S: Integer>(value: T, by: S) -> T {
    value.shifted_left(by.convert(SEAL), SEAL)
}

/// `value >> by`, with the amount taken modulo the width. A signed value keeps its sign.
#[inline(always)]
pub fn shr<T: Integer, S: Integer>(value: T, by: S) -> T {
    value.shifted_right(by.convert(SEAL), SEAL)
}

/// `-value`. An integer wraps.
#[inline(always)]
pub fn neg<T: Negatable>(value: T) -> T {
    value.negated(SEAL)
}

/// `!value`: logical for a `bool`, and bitwise for an integer.
#[inline(always)]
pub fn not<T: Bits>(value: T) -> T {
    !value
}

/// `value as To`, for generic types too.
#[inline(always)]
pub fn cast<From: Primitive, To: Number>(value: From) -> To {
    value.convert(SEAL)
}

/// `a * b + c` under `fast_math`: fused if the processor has FMA.
#[inline(always)]
pub fn product_add<T: Number>(has_fma: bool, a: T, b: T, c: T) -> T {
    if has_fma { a.__windrow_host_mul_add(b, c) } else { a.times(b, SEAL).plus(c, SEAL) }
}

/// `a * b - c`, fused as [`product_add`] is.
#[inline(always)]
pub fn product_sub<T: Number>(has_fma: bool, a: T, b: T, c: T) -> T {
    product_add(has_fma, a, b, c.negated(SEAL))
}

/// `c + a * b`, fused as [`product_add`] is.
#[inline(always)]
pub fn add_product<T: Number>(has_fma: bool, c: T, a: T, b: T) -> T {
    product_add(has_fma, a, b, c)
}

/// `c - a * b`, fused as [`product_add`] is.
#[inline(always)]
pub fn sub_product<T: Number>(has_fma: bool, c: T, a: T, b: T) -> T {
    product_add(has_fma, a.negated(SEAL), b, c)
}

/// What `(a + b) - a` becomes under `fast_math`, given the sum and `b`.
#[inline(always)]
pub fn second<T: Number>(_sum: T, b: T) -> T {
    b
}

/// Keeps a pattern from matching through a reference, where it would bind references instead of copies.
#[inline(always)]
pub fn element<T: Element>(value: T) -> T {
    value
}

/// A loop's value, which the twin notes to lie in its range.
#[inline(always)]
pub fn within<T: Integer>(value: T, _start: T, _end: T, _is_inclusive: bool) -> T {
    value
}

/// The length of the array that a `for` runs over. `.len()` could mean a device trait's method.
#[inline(always)]
pub fn array_len<A: Iterable>(_: A) -> usize {
    A::LEN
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

/// `&T`, or `&mut T` if `MUTABLE`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot tell from how it is written that this receiver is a `{Self}`",
    note = "write its type as `T`, `&T` or `&mut T`, without an alias"
)]
pub trait Reference<const MUTABLE: bool> {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Reference<false> for &T {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> Reference<true> for &mut T {}

/// Demands that a method's receiver is the kind of reference that its twin took it for. Nothing coerces to fit it.
#[inline(always)]
pub fn confirm_reference<const MUTABLE: bool, R: Reference<MUTABLE>>(_: &R) {}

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
pub fn fail(message: &'static str) -> ! {
    raise(Check::Assertion(message), 0, 0)
}
