//! The twins of the host's operators, with the same bounds.

use super::handle::{Erased, Val};
use super::places::constant;
use super::tracer::{operation, with};
use crate::host::operators::Nothing;
use crate::host::position::{Linear, Zero};
use crate::ir::{Check, Expr, ExprKind, Operation, Statement, Type};
use crate::lang::element::{Element, layout_of};
use crate::lang::number::{Arithmetic, Bits, Integer, Negatable, Number, Primitive};

pub(crate) fn intrinsic<R: Element>(kind: Operation, operands: &[Erased]) -> Val<R> {
    apply(layout_of::<R>(), kind, operands).typed()
}

fn apply(ty: Type, kind: Operation, operands: &[Erased]) -> Erased {
    with(|tracer| tracer.combine(operands, |operands| operation(ty, kind, operands)))
}

macro_rules! binary {
    ($($bound:ident -> $result:ty: $($name:ident $kind:ident),*;)*) => {$($(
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

pub fn div<T: Number>(a: Val<T>, b: Val<T>) -> Val<T> {
    intrinsic(Operation::Div, &[a.erase(), divisor(b.erase(), T::IS_FLOAT)])
}

pub fn rem<T: Number>(a: Val<T>, b: Val<T>) -> Val<T> {
    intrinsic(Operation::Rem, &[a.erase(), divisor(b.erase(), T::IS_FLOAT)])
}

fn divisor(value: Erased, is_float: bool) -> Erased {
    with(|tracer| {
        if is_float || matches!(*tracer.nodes[value.0].expr.kind, ExprKind::Constant(1..)) {
            return value;
        }
        let value = tracer.take(value);
        let value = tracer.pin(value);
        let zero = Expr::new(value.ty.clone(), ExprKind::Constant(0));
        let failure = tracer.failure(Check::Divisor, None);
        tracer.push(Statement::If(
            operation(Type::BOOL, Operation::Eq, [value.clone(), zero]),
            vec![failure],
            Vec::new(),
        ));
        tracer.value(value, true)
    })
}

pub fn shl<T: Integer, S: Integer>(value: Val<T>, by: Val<S>) -> Val<T> {
    intrinsic(Operation::Shl, &[value.erase(), by.erase()])
}

pub fn shr<T: Integer, S: Integer>(value: Val<T>, by: Val<S>) -> Val<T> {
    intrinsic(Operation::Shr, &[value.erase(), by.erase()])
}

pub fn neg<T: Negatable>(value: Val<T>) -> Val<T> {
    negated(value)
}

pub(crate) fn negated<T: Arithmetic>(value: Val<T>) -> Val<T> {
    intrinsic(Operation::Neg, &[value.erase()])
}

pub fn not<T: Bits>(value: Val<T>) -> Val<T> {
    intrinsic(Operation::Not, &[value.erase()])
}

pub fn cast<From: Primitive, To: Number>(value: Val<From>) -> Val<To> {
    if layout_of::<From>() == layout_of::<To>() {
        value.erase().typed()
    } else {
        intrinsic(Operation::Cast, &[value.erase()])
    }
}

pub fn product_add<T: Number>(a: Val<T>, b: Val<T>, c: Val<T>) -> Val<T> {
    T::device_fn_mul_add((a, b, c))
}

pub fn product_sub<T: Number>(a: Val<T>, b: Val<T>, c: Val<T>) -> Val<T> {
    product_add(a, b, negated(c))
}

pub fn add_product<T: Number>(c: Val<T>, a: Val<T>, b: Val<T>) -> Val<T> {
    product_add(a, b, c)
}

pub fn sub_product<T: Number>(c: Val<T>, a: Val<T>, b: Val<T>) -> Val<T> {
    product_add(negated(a), b, c)
}

pub fn element<T: Element>(value: Val<T>) -> Val<T> {
    value
}

pub fn linear(position: Val<usize>) -> Val<Linear> {
    position.erase().typed()
}

pub fn zero() -> Val<Zero> {
    constant(0_usize).erase().typed()
}

pub fn nothing<T: Nothing>(value: Val<T>) -> Val<()> {
    value.erase().typed()
}
