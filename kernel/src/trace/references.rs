//! The twins of references, and of what rustc does with them unasked.
//!
//! A reference stays the expression `&place` for as long as it can, and `*&place` is that place again. So code that is
//! written with references, slices and iterators gives the IR of code that is written without.

use std::sync::Arc;

use super::handle::{Borrowable, Erased, HasMethods, Movable, Val};
use super::tracer::{Node, Tracer, index_constant, is_addressable, is_at_varying_position, operation, with};
use crate::ir::{Expr, ExprKind, Operation, ParameterKind, Refusal, Type};
use crate::lang::layout::{Access, Direct, Object, Operand};

/// Follows references, as `.` and `[]` do.
pub fn peel<T: Operand + ?Sized>(value: Val<T>) -> Val<T::WindrowTarget> {
    with(|tracer| tracer.peel(value.erase())).typed()
}

/// A reference of either kind.
#[diagnostic::on_unimplemented(message = "a kernel can dereference only a reference, not a `{Self}`")]
pub trait Reference {
    /// What it points to.
    type Target: ?Sized;
}

impl<T: ?Sized> Reference for &T {
    type Target = T;
}

impl<T: ?Sized> Reference for &mut T {
    type Target = T;
}

/// Records `*reference`, as a place.
pub fn deref<R: Reference>(reference: Val<R>) -> Val<R::Target> {
    with(|tracer| tracer.deref(reference.erase())).typed()
}

/// Records `&place`. Only the host's form checks lifetimes.
pub fn borrow<'a, T: Borrowable + ?Sized>(place: Val<T>) -> Val<&'a T> {
    with(|tracer| tracer.borrow(place.erase(), T::IS_SLICE, false)).typed()
}

/// Records `&mut place`.
pub fn borrow_mut<'a, T: Borrowable + ?Sized>(place: Val<T>) -> Val<&'a mut T> {
    with(|tracer| tracer.borrow(place.erase(), T::IS_SLICE, true)).typed()
}

/// Records the conversion that rustc makes in the witness: it follows references, and makes slices of arrays and views.
pub fn coerce<A: Movable, B: Movable>(value: Val<A>, _witness: fn(A) -> B) -> Val<B> {
    if typeid::of::<A>() == typeid::of::<B>() {
        return value.erase().typed();
    }
    let keeps_target = typeid::of::<A::WindrowTarget>() == typeid::of::<B::WindrowTarget>();
    let to = B::destination().expect("only references are converted");
    with(|tracer| tracer.coerce(value.erase(), &to, keeps_target)).typed()
}

/// The same, where the other handle says what the result must be.
pub fn coerce_like<A: Movable, B: Movable>(_: Val<B>, value: Val<A>, witness: fn(A) -> B) -> Val<B> {
    coerce(value, witness)
}

/// A handle that stands only for a type, which comes from its uses.
pub fn destination<T>() -> Val<T> {
    Erased(usize::MAX).typed()
}

/// The stand-in on which the twin of a method is looked up, and the receiver itself without its references.
type Received<'a, A, T> = (<A as Access>::StandIn<'a, <T as HasMethods>::StandIn>, Val<T>);

fn receive<'a, A: Access, T: HasMethods + ?Sized>(receiver: Erased) -> Received<'a, A, T> {
    with(|tracer| {
        let sample = T::stand_in(&mut tracer.samples);
        let reference = tracer.samples.room::<&T::StandIn>();
        // SAFETY: both are valid until the trace ends, and the macro's output uses a stand-in at once.
        let reference = unsafe {
            reference.write(&*sample);
            &mut *reference
        };
        let target = tracer.peel(receiver);
        (A::wrap(reference), tracer.hold(target).typed())
    })
}

impl<T: Object> Val<T> {
    /// Comes before [`Receiver`]'s, and serves even while `T` is known only to be some number.
    pub fn __windrow_receiver<'a>(self) -> (&'a T, Self) {
        receive::<Direct, T>(self.erase())
    }
}

/// Prepares the call of a method.
pub trait Receiver<T: ?Sized> {
    /// Gives the stand-in, and reads the receiver before the arguments are evaluated.
    fn __windrow_receiver<'a>(self) -> Received<'a, T::WindrowAccess, T::WindrowTarget>
    where
        T: Operand<WindrowTarget: HasMethods>;
}

impl<T: ?Sized> Receiver<T> for Val<T> {
    fn __windrow_receiver<'a>(self) -> Received<'a, T::WindrowAccess, T::WindrowTarget>
    where
        T: Operand<WindrowTarget: HasMethods>,
    {
        receive::<T::WindrowAccess, T::WindrowTarget>(self.erase())
    }
}

impl Tracer {
    pub(crate) fn peel(&mut self, mut value: Erased) -> Erased {
        while matches!(self.type_of(value), Type::Pointer(_)) {
            value = self.deref(value);
        }
        value
    }

    pub(crate) fn deref(&mut self, reference: Erased) -> Erased {
        let reference = self.take(reference);
        let reference = self.pin(reference);
        match (&reference.ty, &*reference.kind) {
            (_, ExprKind::AddressOf(place)) => self.place(place.clone(), self.never_changes(place)),
            (Type::Pointer(target), _) => self.place(Expr::new((**target).clone(), ExprKind::Deref(reference)), false),
            _ => self.place(reference, true),
        }
    }

    /// Whether a place whose address is fixed holds the same value whenever it is read.
    pub(crate) fn never_changes(&self, place: &Expr) -> bool {
        match &*place.kind {
            ExprKind::Variable(variable) => !self.program.variables[*variable].mutable,
            ExprKind::Element(base, _) if matches!(base.ty, Type::View(..)) => {
                matches!(*base.kind, ExprKind::Parameter(k) if self.program.parameters[k].kind == ParameterKind::Read)
            }
            ExprKind::Field(base, _) | ExprKind::Element(base, _) => self.never_changes(base),
            _ => !is_addressable(place),
        }
    }

    pub(crate) fn borrow(&mut self, place: Erased, is_slice: bool, is_mutable: bool) -> Erased {
        let node = self.take(place);
        if is_slice {
            return self.value(node.place.unwrap_or(node.expr), node.stable);
        }
        let address = self.address(node, is_mutable);
        self.value(address, true)
    }

    /// What has no address gets a temporary: at once if it may be changed, and else only if the reference is stored.
    pub(crate) fn address(&mut self, node: Node, is_mutable: bool) -> Expr {
        let is_place = node.is_place || node.place.is_some();
        let place = node.place.unwrap_or(node.expr);
        let place = match () {
            () if is_place && is_addressable(&place) => place,
            () if is_mutable => self.temporary(place, true),
            () if node.stable && is_at_varying_position(&place) => place,
            () => {
                let first_new = self.program.variables.len();
                let copy = self.alias("", place);
                // The reference can outlive the block in which the copy is made.
                self.temporaries.extend(first_new..self.program.variables.len());
                copy
            }
        };
        Expr::new(Type::Pointer(Arc::new(place.ty.clone())), ExprKind::AddressOf(place))
    }

    /// The whole of an array or of a view of rank 1, as a slice.
    pub(crate) fn whole_slice(&mut self, place: Erased, is_mutable: bool) -> Expr {
        let node = self.take(place);
        let Type::Array(element, len) = node.expr.ty.clone() else { return self.pin(node) };
        let start = self.address(node, is_mutable);
        operation(Type::View(element, 1), Operation::Slice, [start, index_constant(0), index_constant(len)])
    }

    fn coerce(&mut self, mut value: Erased, to: &Type, keeps_target: bool) -> Erased {
        let is_slice = matches!(to, Type::View(..));
        if !keeps_target && !is_slice {
            return self.refuse(Refusal::ConversionThroughDeref, to.clone());
        }
        loop {
            match self.type_of(value).clone() {
                ty if ty == *to => {
                    let node = self.take(value);
                    return self.value(node.expr, node.stable);
                }
                Type::Pointer(_) => value = self.deref(value),
                Type::Array(..) if is_slice => {
                    let slice = self.whole_slice(value, false);
                    return self.value(slice, true);
                }
                _ => return self.refuse(Refusal::ConversionThroughDeref, to.clone()),
            }
        }
    }

    /// Reads a method's receiver before its arguments are evaluated, and remembers the place in case it is borrowed.
    fn hold(&mut self, receiver: Erased) -> Erased {
        if !self.nodes[receiver.0].is_place {
            return receiver;
        }
        let place = self.take(receiver);
        let held = self.value(place.expr.clone(), place.stable);
        self.nodes[held.0].place = Some(place.expr);
        held
    }
}
