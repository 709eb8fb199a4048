//! The twins of variables, fields, indices, references and aggregates.

use std::sync::Arc;

use super::handle::{Borrowable, Erased, Movable, Operand, Ref, Val};
use super::tracer::{Node, Tracer, index_constant, operation, with};
use crate::element::scalars_of;
use crate::group::{Local, LocalPosition};
use crate::ir::{Check, Expr, ExprKind, Operation, ParameterKind, Query, Statement, Type};
use crate::view::{AnywhereView, ChunkView, OwnPosition, OwnedView, Position};
use crate::{Element, View};

pub fn constant<T: Element>(value: T) -> Val<T> {
    with(|tracer| tracer.value(constant_expr(&value), true)).typed()
}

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
    build(&T::layout(), &mut scalars_of(value).into_iter().map(|(_, bits)| bits))
}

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

pub fn declare<T: Element>(name: &'static str) -> Val<T> {
    with(|tracer| {
        let variable = tracer.variable(name, T::layout(), true);
        tracer.push(Statement::Let(variable, None));
        tracer.place(tracer.variable_expr(variable), false).typed()
    })
}

pub fn read<T: Movable>(place: Val<T>) -> Val<T> {
    read_erased(place.erase()).typed()
}

fn read_erased(place: Erased) -> Erased {
    with(|tracer| {
        let place = tracer.take(place);
        tracer.value(place.expr, place.stable)
    })
}

pub fn assign<T>(value: Val<T>, place: Val<T>) -> Val<()> {
    assign_erased(value.erase(), place.erase()).typed()
}

fn assign_erased(value: Erased, place: Erased) -> Erased {
    with(|tracer| {
        let (place, value) = (tracer.take(place), tracer.take(value));
        // Nothing can read a temporary afterwards.
        if place.is_place {
            tracer.effect(Statement::Assign(place.expr, value.expr));
        }
        tracer.unit()
    })
}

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

pub fn receiver<T: Operand + ?Sized>(_: Val<T>) -> T::Receiver {
    T::receiver()
}

pub fn field<S, F>(base: Val<S>, name: &'static str, _witness: fn(&S) -> &F) -> Val<F> {
    field_erased(base.erase(), name).typed()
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

pub fn record<T: Element>(_witness: impl FnOnce() -> T, given: &[(&str, Erased)], base: Option<Val<T>>) -> Val<T> {
    record_erased(T::layout(), given, base.map(Val::erase)).typed()
}

fn record_erased(ty: Type, given: &[(&str, Erased)], base: Option<Erased>) -> Erased {
    let Type::Record(record) = &ty else { return with(Tracer::unit) };
    let base = base.map(|base| bind_erased("whole", false, base));
    let part = |name| match given.iter().find(|(given, _)| *given == name) {
        Some(&(_, part)) => part,
        None => field_erased(base.expect("rustc found every field"), name),
    };
    let parts: Vec<_> = record.fields.iter().map(|field| part(field.name)).collect();
    with(|tracer| tracer.combine(&parts, |parts| Expr::new(ty.clone(), ExprKind::Aggregate(parts))))
}

pub fn array<T: Element, const N: usize>(elements: [Val<T>; N]) -> Val<[T; N]> {
    let ty = Type::Array(Arc::new(T::layout()), N);
    with(|tracer| tracer.combine(&elements.map(Val::erase), |parts| Expr::new(ty, ExprKind::Aggregate(parts)))).typed()
}

pub fn repeat<T: Element, const N: usize>(element: Val<T>, _len: [(); N]) -> Val<[T; N]> {
    let ty = Type::Array(Arc::new(T::layout()), N);
    with(|tracer| tracer.combine(&[element.erase()], |parts| Expr::new(ty, ExprKind::Repeat(parts[0].clone())))).typed()
}

pub(crate) fn extent(base: Erased, axis: usize) -> Val<usize> {
    with(|tracer| {
        let base = tracer.take(base);
        tracer.value(tracer.extents(&base.expr).swap_remove(axis), base.stable).typed()
    })
}

pub(crate) fn len(base: Erased) -> Val<usize> {
    with(|tracer| {
        let base = tracer.take(base);
        tracer.value(product(tracer.extents(&base.expr)), base.stable).typed()
    })
}

pub(crate) fn product(factors: Vec<Expr>) -> Expr {
    factors
        .into_iter()
        .reduce(|a, b| operation(Type::INDEX, Operation::Mul, [a, b]))
        .unwrap_or_else(|| index_constant(1))
}

pub(crate) fn row_major(axes: impl IntoIterator<Item = (Expr, Expr)>) -> Expr {
    let mut axes = axes.into_iter();
    let first = axes.next().map_or_else(|| index_constant(0), |(at, _)| at);
    axes.fold(first, |outer, (at, extent)| operation(Type::INDEX, Operation::Add, [product(vec![outer, extent]), at]))
}

#[derive(Clone, Copy, PartialEq)]
pub enum IndexKind {
    Axes,
    Own,
    Linear,
}

#[diagnostic::on_unimplemented(message = "a kernel cannot index a `{Self}` with a `{I}`")]
pub trait Indexable<I> {
    type Output: ?Sized;

    fn index(base: Erased, at: Erased) -> Erased;
}

pub fn index<B: Indexable<I> + ?Sized, I>(base: Val<B>, at: Val<I>) -> Val<B::Output> {
    B::index(base.erase(), at.erase()).typed()
}

macro_rules! indexable {
    ($([$($generics:tt)*] $ty:ty => $output:ty, $kind:expr;)*) => {$(
        impl<$($generics)*> Indexable<I> for $ty {
            type Output = $output;

            fn index(base: Erased, at: Erased) -> Erased {
                with(|tracer| tracer.index(base, at, $kind))
            }
        }
    )*};
}

indexable! {
    [T, I: Position<1>] [T] => T, IndexKind::Axes;
    [T, I: Position<1>, const N: usize] [T; N] => T, IndexKind::Axes;
    [T, I: OwnPosition<1>] ChunkView<T> => [T], IndexKind::Own;
    [T, I: OwnPosition<D>, const D: usize] OwnedView<T, D> => T, IndexKind::Own;
    [T, I: Position<D>, const D: usize] AnywhereView<T, D> => T, IndexKind::Axes;
    [T, I: Position<D>, const D: usize] View<'_, T, D> => T, if I::IS_OWN { IndexKind::Own } else { IndexKind::Axes };
    [T, I: LocalPosition<R>, R] Local<T, R> => T,
        if I::IS_OWN { IndexKind::Own } else if I::IS_LINEAR { IndexKind::Linear } else { IndexKind::Axes };
}

impl Tracer {
    /// The base of a field or an index. A place is not pending, so a pending value must be stored to become one.
    fn base(&mut self, handle: Erased) -> Node {
        let node = self.take(handle);
        if node.is_place || node.stable { node } else { Node { expr: self.pin(node.clone()), stable: true, ..node } }
    }

    /// A part of a temporary is a value: its expression may name the variable that the temporary is a copy of.
    fn part(&mut self, is_place: bool, expr: Expr, stable: bool) -> Erased {
        if is_place { self.place(expr, stable) } else { self.value(expr, stable) }
    }

    fn extents(&self, base: &Expr) -> Vec<Expr> {
        let index = |kind| Expr::new(Type::INDEX, kind);
        match base.ty {
            Type::Array(_, len) => vec![index_constant(len)],
            Type::View(_, rank) => (0..rank).map(|axis| index(ExprKind::Extent(base.clone(), axis))).collect(),
            _ => (3 - self.program.rank..3).map(|axis| index(ExprKind::Query(Query::LocalRange(axis)))).collect(),
        }
    }

    fn index(&mut self, base: Erased, at: Erased, kind: IndexKind) -> Erased {
        let (base, at) = (self.base(base), self.take(at));
        let element = base.expr.ty.element().clone();
        self.program.cost += 1;
        let parameter = if let ExprKind::Parameter(position) = *base.expr.kind { Some(position) } else { None };
        let parameter_kind = parameter.map(|position| self.program.parameters[position].kind);
        let is_local = matches!(base.expr.ty, Type::Local(_));
        let is_place = base.is_place || !matches!(base.expr.ty, Type::Array(..));
        // Memory behind a view can change under a stable view, unless that is known to be a read accessor.
        let stable =
            base.stable && (!matches!(base.expr.ty, Type::View(..)) || parameter_kind == Some(ParameterKind::Read));

        if kind == IndexKind::Own && (is_local || parameter.is_some()) {
            if let Some(position) = parameter {
                self.program.parameters[position].own_indexed = true;
                self.push(Statement::CheckOwn(position));
            }
            let is_chunk = parameter_kind == Some(ParameterKind::Chunks);
            let own = Expr::new(if is_chunk { base.expr.ty.clone() } else { element }, ExprKind::Own(base.expr));
            return self.place(own, stable || is_chunk);
        }

        let base = match (&base.expr.ty, &*base.expr.kind) {
            (Type::View(..), _) if !base.stable => self.pin(base),
            (Type::Local(_), &ExprKind::Variable(variable)) => {
                self.program.variables[variable].shared = true;
                base.expr
            }
            _ => base.expr,
        };
        self.program.gathers |= matches!(base.ty, Type::View(..)) && !at.expr.is_constant();
        let extents = if kind == IndexKind::Linear { vec![product(self.extents(&base))] } else { self.extents(&base) };
        let axes = match (&at.expr.ty, &*at.expr.kind) {
            (Type::Array(..), ExprKind::Aggregate(parts)) => parts.clone(),
            (&Type::Array(_, rank), _) => {
                let at = self.pin(at.clone());
                (0..rank)
                    .map(|axis| Expr::new(Type::INDEX, ExprKind::Element(at.clone(), index_constant(axis))))
                    .collect()
            }
            _ => vec![at.expr.clone()],
        };
        let axes: Vec<_> = axes.into_iter().map(|expr| self.pin(Node { expr, ..at.clone() })).collect();
        for (axis, extent) in axes.iter().zip(&extents) {
            self.check_below(Check::Index, axis, extent.clone());
        }
        let position = row_major(axes.into_iter().zip(extents));
        let expr = match (&*base.kind, &*position.kind) {
            (ExprKind::Aggregate(parts), &ExprKind::Constant(k)) if (k as usize) < parts.len() => {
                parts[k as usize].clone()
            }
            _ => Expr::new(element, ExprKind::Element(base, position)),
        };
        self.part(is_place, expr, stable)
    }
}
