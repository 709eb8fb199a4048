//! The twins of the host's operators, with the same bounds.

use super::handle::{Erased, Val};
use super::places::{constant, discard};
use super::tracer::{operation, with};
use crate::host::operators::Nothing;
use crate::host::position::{Linear, Zero};
use crate::ir::{Check, Expr, ExprKind, Operation, Source, Statement, Type};
use crate::lang::element::{Element, layout_of};
use crate::lang::number::{Arithmetic, Bits, Integer, Negatable, Number, Primitive};
use crate::lang::steps::Iterable;

pub(crate) fn intrinsic<R: Element>(kind: Operation, operands: &[Erased]) -> Val<R> {
    apply(layout_of::<R>(), kind, operands).typed()
}

fn apply(ty: Type, kind: Operation, operands: &[Erased]) -> Erased {
    with(|tracer| tracer.combine(operands, |operands| operation(ty, kind, operands)))
}

macro_rules! binary {
    ($($bound:ident -> $result:ty: $($name:ident $kind:ident),*;)*) => {$($(
        #[doc = concat!("Records [`Operation::", stringify!($kind), "`], which needs no check.")]
        pub fn $name<T: $bound>(a: Val<T>, b: Val<T>) -> Val<$result> {
            intrinsic(Operation::$kind, &[a.erase(), b.erase()])
        }
    )*)*};
}

binary! {
    Number -> T: add Add, sub Sub, mul Mul;
    Bits -> T: and And, or Or, xor Xor;
    Primitive -> bool: eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge;
}

/// Records `a / b`, after a check of an integer divisor that could be zero.
pub fn div<T: Number>(a: Val<T>, b: Val<T>, source: Source) -> Val<T> {
    intrinsic(Operation::Div, &[a.erase(), divisor(b.erase(), T::IS_FLOAT, source)])
}

/// Records `a % b`, after a check of an integer divisor that could be zero.
pub fn rem<T: Number>(a: Val<T>, b: Val<T>, source: Source) -> Val<T> {
    intrinsic(Operation::Rem, &[a.erase(), divisor(b.erase(), T::IS_FLOAT, source)])
}

fn divisor(value: Erased, is_float: bool, source: Source) -> Erased {
    with(|tracer| {
        if is_float || matches!(*tracer.nodes[value.0].expr.kind, ExprKind::Constant(1..)) {
            return value;
        }
        let value = tracer.take(value);
        let value = tracer.pin(value);
        let zero = Expr::new(value.ty.clone(), ExprKind::Constant(0));
        tracer.source = source;
        let failure = tracer.failure(Check::Divisor, None);
        tracer.push(Statement::If(
            operation(Type::BOOL, Operation::Eq, [value.clone(), zero]),
            vec![failure],
            Vec::new(),
        ));
        tracer.value(value, true)
    })
}

/// Records `value << by`. The back end masks the amount.
pub fn shl<T: Integer, S: Integer>(value: Val<T>, by: Val<S>) -> Val<T> {
    intrinsic(Operation::Shl, &[value.erase(), by.erase()])
}

/// Records `value >> by`. The back end masks the amount.
pub fn shr<T: Integer, S: Integer>(value: Val<T>, by: Val<S>) -> Val<T> {
    intrinsic(Operation::Shr, &[value.erase(), by.erase()])
}

/// Records `-value`, for the types that have a sign.
pub fn neg<T: Negatable>(value: Val<T>) -> Val<T> {
    negated(value)
}

pub(crate) fn negated<T: Arithmetic>(value: Val<T>) -> Val<T> {
    intrinsic(Operation::Neg, &[value.erase()])
}

/// Records `!value`, logical or bitwise.
pub fn not<T: Bits>(value: Val<T>) -> Val<T> {
    intrinsic(Operation::Not, &[value.erase()])
}

/// Records `value as To`, or nothing if the IR has one type for both.
pub fn cast<From: Primitive, To: Number>(value: Val<From>) -> Val<To> {
    if layout_of::<From>() == layout_of::<To>() {
        value.erase().typed()
    } else {
        intrinsic(Operation::Cast, &[value.erase()])
    }
}

/// Records `a * b + c` under `fast_math`, as a `mul_add`.
pub fn product_add<T: Number>(a: Val<T>, b: Val<T>, c: Val<T>) -> Val<T> {
    T::__windrow_fn_mul_add((a, b, c))
}

/// Records `a * b - c` under `fast_math`, as a `mul_add`.
pub fn product_sub<T: Number>(a: Val<T>, b: Val<T>, c: Val<T>) -> Val<T> {
    product_add(a, b, negated(c))
}

/// Records `c + a * b` under `fast_math`, as a `mul_add`.
pub fn add_product<T: Number>(c: Val<T>, a: Val<T>, b: Val<T>) -> Val<T> {
    product_add(a, b, c)
}

/// Records `c - a * b` under `fast_math`, as a `mul_add`.
pub fn sub_product<T: Number>(c: Val<T>, a: Val<T>, b: Val<T>) -> Val<T> {
    product_add(negated(a), b, c)
}

/// Drops the sum of `(a + b) - a` under `fast_math`.
pub fn second<T: Number>(sum: Val<T>, b: Val<T>) -> Val<T> {
    discard(sum);
    b
}

/// Records nothing. It has the bound that the host's form needs for patterns.
pub fn element<T: Element>(value: Val<T>) -> Val<T> {
    value
}

/// Records that a loop's value lies in its range, for the analysis.
pub fn within<T: Integer>(value: Val<T>, start: Val<T>, end: Val<T>, is_inclusive: Val<bool>) -> Val<T> {
    intrinsic(Operation::Within, &[value.erase(), start.erase(), end.erase(), is_inclusive.erase()])
}

/// Records that the host's form may have other constants or types than this one.
pub fn note_unsure_constants() {
    with(|tracer| tracer.program.has_unsure_constants = true);
}

/// The length of the array that a `for` runs over, as a constant.
pub fn array_len<A: Iterable>(array: Val<A>) -> Val<usize> {
    discard(array);
    constant(A::LEN)
}

/// Marks an index as a row-major position in local memory. See [`Operation::Exchange`].
pub fn linear(position: Val<usize>, is_near: Val<bool>) -> Val<Linear> {
    let pair = |operands| Expr::new(Type::Unit, ExprKind::Aggregate(operands));
    with(|tracer| tracer.combine(&[position.erase(), is_near.erase()], pair)).typed()
}

/// The literal index `0`, with the type that it has on the host.
pub fn zero() -> Val<Zero> {
    constant(0_usize).erase().typed()
}

/// Records nothing. It demands that a kernel's body has no value.
pub fn nothing<T: Nothing>(value: Val<T>) -> Val<()> {
    value.erase().typed()
}
