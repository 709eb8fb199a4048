//! The twins of the host's operators, with the same bounds.

use super::constants::constant;
use super::handle::{Erased, Val};
use super::places::{assign, discard, read, read_erased};
use super::tracer::{operation, with};
use crate::host::operators::{Iterable, Nothing};
use crate::host::position::{Linear, Zero};
use crate::ir::{Check, Expr, ExprKind, Operation, Origin, Statement, Type};
use crate::lang::element::Element;
use crate::lang::layout::{Layout, Operand, layout_of};
use crate::lang::number::{Arithmetic, Bits, Integer, Negatable, Number};

pub(crate) fn intrinsic<R: Element>(kind: Operation, operands: &[Erased]) -> Val<R> {
    apply(layout_of::<R>(), kind, operands).typed()
}

/// Operands that are references stand for their targets.
fn apply(ty: Type, kind: Operation, operands: &[Erased]) -> Erased {
    with(|tracer| {
        let operands = Vec::from_iter(operands.iter().map(|&operand| tracer.peel(operand)));
        tracer.combine(&operands, |operands| operation(ty, kind, operands))
    })
}

/// The operands of one operator. A unary one has `()` as the second, and one that assigns has a place as the first.
pub struct Operands<A, B>(pub Val<A>, pub Val<B>);

/// Says where the next check is written, and returns the operands of the operator that makes it.
pub fn at<T>(origin: &Origin, operands: T) -> T {
    with(|tracer| tracer.locate(origin));
    operands
}

/// The same for the arguments of a call, which is blamed for the checks inside the language's own function.
pub fn called_at<T>(origin: &Origin, arguments: T) -> T {
    with(|tracer| tracer.blames_caller = true);
    at(origin, arguments)
}

macro_rules! binary {
    ($([$($generics:tt)*] $right:ident { $($name:ident $assign:ident $kind:ident;)* })*) => {$(
        impl<$($generics)*> Operands<T, $right> {$(
            #[doc = concat!("Records [`Operation::", stringify!($kind), "`].")]
            pub fn $name(self) -> Val<T> {
                checked(layout_of::<T>(), Operation::$kind, self.0.erase(), self.1.erase()).typed()
            }

            /// Records the same, and assigns the result.
            pub fn $assign(self) -> Val<()> {
                assign(Operands(read(self.0), self.1).$name(), self.0)
            }
        )*}
    )*};
}

binary! {
    [T: Number] T {
        __windrow_add __windrow_add_assign Add;
        __windrow_sub __windrow_sub_assign Sub;
        __windrow_mul __windrow_mul_assign Mul;
        __windrow_div __windrow_div_assign Div;
        __windrow_rem __windrow_rem_assign Rem;
    }
    [T: Bits] T {
        __windrow_bitand __windrow_bitand_assign And;
        __windrow_bitor __windrow_bitor_assign Or;
        __windrow_bitxor __windrow_bitxor_assign Xor;
    }
    [T: Integer, S: Integer] S {
        __windrow_shl __windrow_shl_assign Shl;
        __windrow_shr __windrow_shr_assign Shr;
    }
}

/// Records a binary operation, after a check of an integer divisor that could be zero.
fn checked(ty: Type, kind: Operation, a: Erased, b: Erased) -> Erased {
    let is_float = matches!(ty, Type::Scalar(crate::ir::Scalar::Float(_)));
    let b = if matches!(kind, Operation::Div | Operation::Rem) && !is_float { divisor(b) } else { b };
    apply(ty, kind, &[a, b])
}

fn divisor(value: Erased) -> Erased {
    with(|tracer| {
        if matches!(*tracer.nodes[value.0].expr.kind, ExprKind::Constant(1..)) {
            return value;
        }
        let value = tracer.take(value);
        let value = tracer.pin(value);
        let zero = Expr::new(value.ty.clone(), ExprKind::Constant(0));
        let failure = tracer.failure(Check::Divisor, None);
        let is_zero = operation(Type::BOOL, Operation::Eq, [value.clone(), zero]);
        tracer.push(Statement::If(is_zero, vec![failure], Vec::new()));
        tracer.value(value, true)
    })
}

impl<T: Negatable> Operands<T, ()> {
    /// Records `-value`, for the types that have a sign.
    pub fn __windrow_neg(self) -> Val<T> {
        negated(self.0)
    }
}

pub(crate) fn negated<T: Arithmetic>(value: Val<T>) -> Val<T> {
    intrinsic(Operation::Neg, &[value.erase()])
}

impl<T: Bits> Operands<T, ()> {
    /// Records `!value`, logical or bitwise.
    pub fn __windrow_not(self) -> Val<T> {
        intrinsic(Operation::Not, &[self.0.erase()])
    }
}

/// Three operands that `fast_math` may treat as one operation, in the order in which they are written.
pub struct Contracted<A, B, C>(pub Val<A>, pub Val<B>, pub Val<C>);

impl<T: Number> Contracted<T, T, T> {
    /// Records `a * b + c` as a `mul_add`.
    pub fn __windrow_product_add(self) -> Val<T> {
        T::__windrow_fn_mul_add((self.0, self.1, self.2))
    }

    /// Records `a * b - c` as a `mul_add`.
    pub fn __windrow_product_sub(self) -> Val<T> {
        Self(self.0, self.1, negated(self.2)).__windrow_product_add()
    }

    /// Records `c + a * b` as a `mul_add`.
    pub fn __windrow_add_product(self) -> Val<T> {
        Self(self.1, self.2, self.0).__windrow_product_add()
    }

    /// Records `c - a * b` as a `mul_add`.
    pub fn __windrow_sub_product(self) -> Val<T> {
        Self(negated(self.1), self.2, self.0).__windrow_product_add()
    }

    /// Records `c += a * b` as a `mul_add`.
    pub fn __windrow_add_product_assign(self) -> Val<()> {
        assign(Self(read(self.0), self.1, self.2).__windrow_add_product(), self.0)
    }

    /// Records `c -= a * b` as a `mul_add`.
    pub fn __windrow_sub_product_assign(self) -> Val<()> {
        assign(Self(read(self.0), self.1, self.2).__windrow_sub_product(), self.0)
    }

    /// Gives `b` for `(a + b) - a`, given the sum, `a` and `b`.
    pub fn __windrow_second(self) -> Val<T> {
        discard(self.0);
        discard(self.1);
        self.2
    }
}

/// Records a copy of what a reference leads to.
pub fn plain<T: Operand<WindrowTarget: Element>>(value: Val<T>) -> Val<T::WindrowTarget> {
    read_erased(with(|tracer| tracer.peel(value.erase()))).typed()
}

/// The same for a term of a sum, or a factor of a product.
pub fn term<S>(term: Val<impl crate::host::operators::Term<S>>) -> Val<S> {
    read_erased(with(|tracer| tracer.peel(term.erase()))).typed()
}

/// The twin of the host's token. It records nothing.
pub fn token<T>() -> Val<crate::host::operators::Token<T>> {
    constant(()).erase().typed()
}

/// Records nothing.
pub fn tie<T>(_: Val<crate::host::operators::Token<T>>, value: Val<T>) -> Val<T> {
    value
}

/// Records nothing.
pub fn option_like<T>(option: Val<Option<T>>, _: Val<&T>) -> Val<Option<T>> {
    option
}

/// Records that a loop's value lies in its range, for the analysis.
pub fn within<T: Integer>(value: Val<T>, start: Val<T>, end: Val<T>, is_inclusive: Val<bool>) -> Val<T> {
    intrinsic(Operation::Within, &[value.erase(), start.erase(), end.erase(), is_inclusive.erase()])
}

/// Records that the host's form may have other constants or types than this one.
pub fn note_unsure_constants() {
    with(|tracer| tracer.program.has_unsure_constants = true);
}

/// Records the length of what a `for` runs over.
pub fn count<S: Iterable>(source: Val<&S>) -> Val<usize> {
    super::indexing::len(with(|tracer| tracer.peel(source.erase())))
}

/// Records what a `for` over the source gets of one of its values.
pub fn item<'a, S: Iterable<Value: Layout>>(_source: Val<&S>, value: Val<&'a S::Value>) -> Val<S::Item<'a>> {
    if S::COPIES { read_erased(with(|tracer| tracer.deref(value.erase()))) } else { value.erase() }.typed()
}

/// Records the length of a slice that an iterator runs over.
pub fn slice_len<T>(slice: Val<&[T]>) -> Val<usize> {
    super::indexing::len(slice.erase())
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
