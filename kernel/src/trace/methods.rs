//! The twins of the methods of views, arrays and atomic elements.

use std::sync::Arc;

use super::constants::constant;
use super::handle::{Erased, Handle, Val};
use super::indexing::{extent, len};
use super::operators::{intrinsic, negated};
use super::places::array;
use super::tracer::{operation, with};
use crate::host::atomic::AtomicCell;
use crate::host::shape::ShapeMethods;
use crate::host::view::View;
use crate::ir::{AtomicOperation, Expr, ExprKind, Operation, Type};
use crate::lang::atomic::AtomicElement;
use crate::lang::element::layout_of;
use crate::lang::number::Integer;

fn shape<const D: usize>(base: Erased) -> Val<[usize; D]> {
    array(std::array::from_fn(|axis| extent(base, axis)))
}

/// Each takes its stand-in by value, and so comes after any device trait's method, as a slice's does on the host.
macro_rules! shape_methods {
    ($of:ty, $rank:tt) => {
        /// Records the product of the extents.
        fn __windrow_method_len(self, this: Val<$of>, (): ()) -> Val<usize> {
            len(this.erase())
        }

        /// Records a comparison of the length with zero.
        fn __windrow_method_is_empty(self, this: Val<$of>, (): ()) -> Val<bool> {
            intrinsic(Operation::Eq, &[len(this.erase()).erase(), constant(0_usize).erase()])
        }

        /// Records an array of the extents.
        fn __windrow_method_shape(self, this: Val<$of>, (): ()) -> Val<[usize; $rank]> {
            shape(this.erase())
        }
    };
}

/// The twins of [`ShapeMethods`], for views and chunks.
pub trait ShapeTwins<V: ?Sized, const D: usize>: Sized {
    shape_methods!(V, D);
}

impl<V: ShapeMethods<D> + ?Sized, const D: usize> ShapeTwins<V, D> for Handle<V> {}
impl<T, const D: usize> ShapeTwins<Self, D> for View<'_, T, D> {}

/// The twins of the methods that an array has on the host by becoming a slice.
pub trait ArrayTwins: Sized {
    shape_methods!(Self, 1);
}

impl<T, const N: usize> ArrayTwins for [T; N] {}

/// Defines the twins of operations that are one instruction, and give the old value.
macro_rules! instructions {
    ($($name:ident($($operand:ident),*) = $kind:ident;)*) => {$(
        #[doc = concat!("Records [`AtomicOperation::", stringify!($kind), "`], and gives the old value.")]
        fn $name(self, cell: Val<AtomicCell<T>>, ($($operand,)*): ($(instructions!(@handle $operand),)*)) -> Val<T> {
            atomic(AtomicOperation::$kind, cell, &[$($operand),*])
        }
    )*};
    (@handle $operand:ident) => { Val<T> };
}

/// The twins of the methods that every atomic element has.
pub trait AtomicTwins<T: AtomicElement>: Sized {
    instructions! {
        __windrow_method_load() = Load;
        __windrow_method_swap(new) = Swap;
        __windrow_method_fetch_add(value) = Add;
        __windrow_method_fetch_min(value) = Min;
        __windrow_method_fetch_max(value) = Max;
    }

    /// Records a swap, and drops the old value.
    fn __windrow_method_store(self, cell: Val<AtomicCell<T>>, (new,): (Val<T>,)) -> Val<()> {
        atomic(AtomicOperation::Swap, cell, &[new]);
        constant(())
    }

    /// Records an atomic add of the negated value.
    fn __windrow_method_fetch_sub(self, cell: Val<AtomicCell<T>>, (value,): (Val<T>,)) -> Val<T> {
        atomic(AtomicOperation::Add, cell, &[negated(value)])
    }
}

impl<T: AtomicElement> AtomicTwins<T> for Handle<AtomicCell<T>> {}

/// The twins of the methods that only atomic integers have.
pub trait AtomicBitTwins<T: AtomicElement + Integer>: Sized {
    instructions! {
        __windrow_method_fetch_and(value) = And;
        __windrow_method_fetch_or(value) = Or;
        __windrow_method_fetch_xor(value) = Xor;
        __windrow_method_compare_exchange(expected, new) = CompareExchange;
    }
}

impl<T: AtomicElement + Integer> AtomicBitTwins<T> for Handle<AtomicCell<T>> {}

fn atomic<T: AtomicElement>(kind: AtomicOperation, cell: Val<AtomicCell<T>>, operands: &[Val<T>]) -> Val<T> {
    with(|tracer| {
        tracer.program.has_float_atomic_add |= T::IS_FLOAT && kind == AtomicOperation::Add;
        let cell = tracer.take(cell.erase());
        let address =
            Expr::new(Type::Pointer(Arc::new(layout_of::<T>())), ExprKind::AddressOf(cell.place.unwrap_or(cell.expr)));
        let mut all = vec![address];
        all.extend(operands.iter().map(|operand| tracer.take(operand.erase()).expr));
        tracer.settle();
        let old = tracer.define("", false, operation(layout_of::<T>(), Operation::Atomic(kind), all));
        tracer.value(old, true).typed()
    })
}
