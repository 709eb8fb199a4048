//! What operators become on the host. `trace::operators` has a twin of each, with the same bounds.
#![allow(missing_docs)]

use crate::fault::raise;
use crate::ir::Check;
use crate::number::{Bits, Negatable, Primitive};
use crate::view::{Linear, Zero};
use crate::{Element, Integer, Number};

macro_rules! binary {
    ($($name:ident<$bound:ident>($a:ident, $b:ident) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<T: $bound>($a: T, $b: T) -> $result {
            $body
        }
    )*};
}

binary! {
    add<Number>(a, b) -> T = a.plus(b);
    sub<Number>(a, b) -> T = a.minus(b);
    mul<Number>(a, b) -> T = a.times(b);
    div<Number>(a, b) -> T = a.over(b);
    rem<Number>(a, b) -> T = a.modulo(b);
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
    value.shifted_left(by.convert())
}

#[inline(always)]
pub fn shr<T: Integer, S: Integer>(value: T, by: S) -> T {
    value.shifted_right(by.convert())
}

#[inline(always)]
pub fn neg<T: Negatable>(value: T) -> T {
    value.negated()
}

#[inline(always)]
pub fn not<T: Bits>(value: T) -> T {
    !value
}

#[inline(always)]
pub fn cast<From: Primitive, To: Number>(value: From) -> To {
    value.convert()
}

#[inline(always)]
pub fn product_add<T: Number>(has_fma: bool, a: T, b: T, c: T) -> T {
    if has_fma { a.in_kernel_mul_add(b, c) } else { a.times(b).plus(c) }
}

#[inline(always)]
pub fn product_sub<T: Number>(has_fma: bool, a: T, b: T, c: T) -> T {
    product_add(has_fma, a, b, c.negated())
}

#[inline(always)]
pub fn add_product<T: Number>(has_fma: bool, c: T, a: T, b: T) -> T {
    product_add(has_fma, a, b, c)
}

#[inline(always)]
pub fn sub_product<T: Number>(has_fma: bool, c: T, a: T, b: T) -> T {
    product_add(has_fma, a.negated(), b, c)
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
