//! The twins of variables, fields, references and aggregates.

use std::sync::Arc;

use super::handle::{Borrowable, Erased, Movable, Operand, Ref, Val};
use super::tracer::{Tracer, with};
use crate::ir::{Expr, ExprKind, Field, Refusal, Statement, Type};
use crate::lang::element::{Element, layout_of, scalars_of};

/// Records a literal or a `const`, whose value becomes part of the program.
pub fn constant<T: Element>(value: T) -> Val<T> {
    with(|tracer| tracer.value(constant_expr(&value), true)).typed()
}

/// A value as a tree of constants. It needs no tracer.
pub fn constant_expr<T: Element>(value: &T) -> Expr {
    fn build(ty: &Type, bits: &mut dyn Iterator<Item = u64>) -> Expr {
        let kind = match ty {
            Type::Array(element, len) => ExprKind::Aggregate((0..*len).map(|_| build(element, bits)).collect()),
            Type::Record(record) => {
                ExprKind::Aggregate(record.fields.iter().map(|field| build(&field.ty, bits)).collect())
            }
            Type::Scalar(_) => ExprKind::Constant(bits.next().unwrap_or_default()),
            _ => ExprKind::Constant(0),
        };
        Expr::new(ty.clone(), kind)
    }
    build(&layout_of::<T>(), &mut scalars_of(value).into_iter().map(|(_, bits)| bits))
}

/// Records `let name = value`, and gives the variable as a place.
pub fn bind<T>(name: &'static str, mutable: bool, value: Val<T>) -> Val<T> {
    bind_erased(name, mutable, value.erase()).typed()
}

fn bind_erased(name: &'static str, mutable: bool, value: Erased) -> Erased {
    with(|tracer| {
        let value = tracer.take(value);
        // The macros' own temporaries need no variable of their own.
        let is_alias = !mutable && value.stable && matches!(name, "whole" | "matched");
        let is_simple = |parts: &[Expr]| {
            parts.iter().all(|part| !matches!(*part.kind, ExprKind::Operation(..) | ExprKind::Call(..)))
        };
        let variable = match &*value.expr.kind {
            ExprKind::Variable(_) if is_alias => value.expr,
            ExprKind::Aggregate(parts) if is_alias && is_simple(parts) => value.expr,
            _ => tracer.define(name, mutable, value.expr),
        };
        tracer.place(variable, !mutable)
    })
}

/// Records a `let` without a value, and gives the variable as a place.
pub fn declare<T: Element>(name: &'static str) -> Val<T> {
    with(|tracer| {
        let variable = tracer.variable(name, layout_of::<T>(), true);
        tracer.push(Statement::Let(variable, None));
        tracer.place(tracer.variable_expr(variable), false).typed()
    })
}

/// The value that a place has now, which later assignments do not change.
pub fn read<T: Movable>(place: Val<T>) -> Val<T> {
    read_erased(place.erase()).typed()
}

fn read_erased(place: Erased) -> Erased {
    with(|tracer| {
        let place = tracer.take(place);
        tracer.value(place.expr, place.stable)
    })
}

/// Records `place = value`. The value comes first, as Rust evaluates it first.
pub fn assign<T>(value: Val<T>, place: Val<T>) -> Val<()> {
    assign_erased(value.erase(), place.erase()).typed()
}

fn assign_erased(value: Erased, place: Erased) -> Erased {
    with(|tracer| {
        let place = tracer.take(place);
        let value = tracer.take(value);
        // Nothing can read a temporary afterwards.
        if place.is_place {
            tracer.effect(Statement::Assign(place.expr, value.expr));
        }
        tracer.unit()
    })
}

/// Drops the value of an expression statement, so that no temporary is made for it.
pub fn discard<T>(value: Val<T>) {
    with(|tracer| tracer.take(value.erase()));
}

/// Follows references, as `.` and `[]` do.
pub fn peel<T: Operand + ?Sized>(value: Val<T>) -> Val<T::Target> {
    let mut value = value.erase();
    while with(|tracer| matches!(tracer.nodes[value.0].expr.ty, Type::Pointer(_))) {
        value = deref_erased(value);
    }
    value.typed()
}

/// Records `*reference`, as a place.
pub fn deref<T: ?Sized>(reference: Val<Ref<T>>) -> Val<T> {
    deref_erased(reference.erase()).typed()
}

fn deref_erased(reference: Erased) -> Erased {
    with(|tracer| {
        let reference = tracer.take(reference);
        let reference = tracer.pin(reference);
        match reference.ty.clone() {
            Type::Pointer(target) => tracer.place(Expr::new((*target).clone(), ExprKind::Deref(reference)), false),
            // A slice is its own reference.
            _ => tracer.place(reference, true),
        }
    })
}

/// Records `&place` or `&mut place`. A value without an address is first stored in a temporary.
pub fn borrow<T: Borrowable + ?Sized>(place: Val<T>) -> Val<Ref<T>> {
    borrow_erased(place.erase()).typed()
}

fn borrow_erased(place: Erased) -> Erased {
    fn is_addressable(expr: &Expr) -> bool {
        match &*expr.kind {
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Own(_) => true,
            ExprKind::Element(base, _) if !matches!(base.ty, Type::Array(..)) => true,
            ExprKind::Field(base, _) | ExprKind::Element(base, _) => is_addressable(base),
            _ => false,
        }
    }
    with(|tracer| {
        let node = tracer.take(place);
        let is_place = node.is_place || node.place.is_some();
        let place = node.place.unwrap_or(node.expr);
        if matches!(place.ty, Type::View(..)) {
            return tracer.value(place, node.stable);
        }
        let place = if is_place && is_addressable(&place) { place } else { tracer.define("", true, place) };
        tracer.value(Expr::new(Type::Pointer(Arc::new(place.ty.clone())), ExprKind::AddressOf(place)), true)
    })
}

/// Reads a method's receiver before its arguments are evaluated, and remembers the place in case it is borrowed.
pub fn hold<T: ?Sized>(receiver: Val<T>) -> Val<T> {
    hold_erased(receiver.erase()).typed()
}

fn hold_erased(receiver: Erased) -> Erased {
    with(|tracer| {
        if !tracer.nodes[receiver.0].is_place {
            return receiver;
        }
        let place = tracer.take(receiver);
        let held = tracer.value(place.expr.clone(), place.stable);
        tracer.nodes[held.0].place = Some(place.expr);
        held
    })
}

/// The stand-in on which the twin of a method of this value is looked up.
pub fn receiver<T: Operand + ?Sized>(_: Val<T>) -> T::Receiver {
    T::receiver()
}

/// `witness` reaches the field as the host does, which may be through a `Deref` of the user's.
pub fn field<S: Element, F: Element>(base: Val<S>, name: &'static str, witness: fn(&S) -> &F) -> Val<F> {
    // SAFETY: `Layout` promises that zero bytes are a value.
    let sample = unsafe { Box::<S>::new_zeroed().assume_init() };
    let offset = std::ptr::from_ref(witness(&sample)).addr().wrapping_sub(std::ptr::from_ref(&*sample).addr());
    reached_field(base.erase(), &layout_of::<S>(), Field { name, offset, ty: layout_of::<F>() }).typed()
}

/// A `Deref` can lead into a field, but never to one of the same place and type: that would have to contain itself.
fn reached_field(base: Erased, base_type: &Type, reached: Field) -> Erased {
    if matches!(base_type, Type::Record(record) if record.fields.contains(&reached)) {
        return field_erased(base, reached.name);
    }
    refused(Refusal::FieldBehindDeref(reached.name), reached.ty)
}

/// Refuses the program, and gives a value with which tracing can go on to its end.
fn refused(refusal: Refusal, ty: Type) -> Erased {
    with(|tracer| {
        tracer.program.refusal = Some(refusal);
        tracer.value(Expr::new(ty, ExprKind::Constant(0)), true)
    })
}

fn field_erased(base: Erased, name: &str) -> Erased {
    with(|tracer| {
        let base = tracer.base(base);
        let Type::Record(record) = &base.expr.ty else { unreachable!("rustc found the field") };
        let position = record.fields.iter().position(|field| field.name == name).expect("rustc found the field");
        let expr = match &*base.expr.kind {
            ExprKind::Aggregate(parts) => parts[position].clone(),
            _ => Expr::new(record.fields[position].ty.clone(), ExprKind::Field(base.expr.clone(), position)),
        };
        tracer.part(base.is_place, expr, base.stable)
    })
}

/// Records a struct or a tuple. Fields not `given` come from `base`, and the witness only fixes the type.
pub fn record<T: Element>(
    _witness: impl FnOnce() -> T,
    given: &[(&'static str, Erased)],
    base: Option<Val<T>>,
) -> Val<T> {
    record_erased(layout_of::<T>(), given, base.map(Val::erase)).typed()
}

fn record_erased(ty: Type, given: &[(&'static str, Erased)], base: Option<Erased>) -> Erased {
    let Type::Record(record) = &ty else { return with(Tracer::unit) };
    let is_field = |name| record.fields.iter().any(|field| field.name == name);
    if let Some(&(unknown, _)) = given.iter().find(|&&(name, _)| !is_field(name)) {
        return refused(Refusal::UnknownField(unknown), ty);
    }
    let base = base.map(|base| bind_erased("whole", false, base));
    let part = |name| match given.iter().find(|(given, _)| *given == name) {
        Some(&(_, part)) => part,
        None => field_erased(base.expect("rustc found every field"), name),
    };
    let parts: Vec<_> = record.fields.iter().map(|field| part(field.name)).collect();
    with(|tracer| tracer.combine(&parts, |parts| Expr::new(ty.clone(), ExprKind::Aggregate(parts))))
}

/// Records `[a, b, ..]`.
pub fn array<T: Element, const N: usize>(elements: [Val<T>; N]) -> Val<[T; N]> {
    let ty = Type::Array(Arc::new(layout_of::<T>()), N);
    with(|tracer| tracer.combine(&elements.map(Val::erase), |parts| Expr::new(ty, ExprKind::Aggregate(parts)))).typed()
}

/// Records `[element; N]`. The second argument only carries the length.
pub fn repeat<T: Element, const N: usize>(element: Val<T>, _len: [(); N]) -> Val<[T; N]> {
    let ty = Type::Array(Arc::new(layout_of::<T>()), N);
    with(|tracer| tracer.combine(&[element.erase()], |parts| Expr::new(ty, ExprKind::Repeat(parts[0].clone())))).typed()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Program;
    use crate::trace::tracer::trace;

    #[test]
    fn a_name_that_matches_no_field_is_refused() {
        let twin = || discard(record(|| (0_u8,), &[("1", constant(1_u8).erase())], Some(constant((2_u8,)))));
        let program = trace(Program::default(), &[], &twin);
        assert!(matches!(program.refusal, Some(Refusal::UnknownField("1"))));
    }
}
