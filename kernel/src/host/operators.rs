//! What operators become on the host. `trace::operators` has a twin of each, with the same bounds.

use super::position::{Linear, Zero};
use crate::ir::Check;
use crate::lang::element::Element;
use crate::lang::fault::raise;
use crate::lang::number::{Bits, Integer, Negatable, Number, Primitive};
use crate::seal::SEAL;

macro_rules! binary {
    ($($name:ident<$bound:ident>($a:ident, $b:ident) -> $result:ty = $body:expr;)*) => {$(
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

#[inline(always)]
pub fn shl<T: Integer, S: Integer>(value: T, by: S) -> T {
    value.shifted_left(by.convert(SEAL), SEAL)
}

#[inline(always)]
pub fn shr<T: Integer, S: Integer>(value: T, by: S) -> T {
    value.shifted_right(by.convert(SEAL), SEAL)
}

#[inline(always)]
pub fn neg<T: Negatable>(value: T) -> T {
    value.negated(SEAL)
}

#[inline(always)]
pub fn not<T: Bits>(value: T) -> T {
    !value
}

#[inline(always)]
pub fn cast<From: Primitive, To: Number>(value: From) -> To {
    value.convert(SEAL)
}

#[inline(always)]
pub fn product_add<T: Number>(has_fma: bool, a: T, b: T, c: T) -> T {
    if has_fma { a.in_kernel_mul_add(b, c) } else { a.times(b, SEAL).plus(c, SEAL) }
}

#[inline(always)]
pub fn product_sub<T: Number>(has_fma: bool, a: T, b: T, c: T) -> T {
    product_add(has_fma, a, b, c.negated(SEAL))
}

#[inline(always)]
pub fn add_product<T: Number>(has_fma: bool, c: T, a: T, b: T) -> T {
    product_add(has_fma, a, b, c)
}

#[inline(always)]
pub fn sub_product<T: Number>(has_fma: bool, c: T, a: T, b: T) -> T {
    product_add(has_fma, a.negated(SEAL), b, c)
}

/// Keeps a pattern from matching through a reference, where it would bind references instead of copies.
#[inline(always)]
pub fn element<T: Element>(value: T) -> T {
    value
}

#[inline(always)]
pub fn linear(position: usize) -> Linear {
    Linear(position)
}

#[inline(always)]
pub fn zero() -> Zero {
    Zero
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot give a `{Self}` as its result",
    note = "write `y[i] = value` or `total.combine(value)`, or end with `;` to drop the value"
)]
pub trait Nothing {}

impl Nothing for () {}

#[inline(always)]
pub fn nothing<T: Nothing>(_: T) {}

#[inline(always)]
pub fn fail(message: &'static str) -> ! {
    raise(Check::Assertion(message), 0, 0)
}
