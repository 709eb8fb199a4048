//! The twins of variables, fields and aggregates.

use std::sync::Arc;

use super::handle::{Erased, Movable, Val};
use super::tracer::{Tracer, is_addressable, operation, with};
use crate::ir::{Expr, ExprKind, Field, Operation, Refusal, Statement, Type};
use crate::lang::layout::{Layout, Object, Samples, layout_of};

/// Records `let name = value`, and gives the variable as a place.
pub fn bind<T>(name: &'static str, mutable: bool, value: Val<T>) -> Val<T> {
    with(|tracer| tracer.bind(name, mutable, value.erase())).typed()
}

/// The same for one of the macros' own temporaries, which needs no variable of its own.
pub fn pass<T>(name: &'static str, value: Val<T>) -> Val<T> {
    with(|tracer| tracer.pass(name, value.erase())).typed()
}

/// Records a `let` without a value, and gives the variable as a place.
pub fn declare<T: Layout>(name: &'static str) -> Val<T> {
    let ty = layout_of::<T>();
    with(|tracer| {
        let variable = tracer.variable(name, ty, true);
        tracer.push(Statement::Let(variable, None));
        tracer.place(tracer.variable_expr(variable), false).typed()
    })
}

/// The value that a place has now, which later assignments do not change.
pub fn read<T: Movable>(place: Val<T>) -> Val<T> {
    read_erased(place.erase()).typed()
}

pub(super) fn read_erased(place: Erased) -> Erased {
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
        if place.is_place && is_addressable(&place.expr) {
            let value = tracer.storable(value.expr);
            tracer.effect(Statement::Assign(place.expr, value));
        }
        tracer.unit()
    })
}

/// Drops the value of an expression statement, so that no temporary is made for it.
pub fn discard<T: ?Sized>(value: Val<T>) {
    with(|tracer| tracer.take(value.erase()));
}

/// `witness` reaches the field as the host does, which may be through a `Deref` of the user's.
pub fn field<S: Object, F: Layout>(base: Val<S>, name: &'static str, witness: fn(&S) -> &F) -> Val<F> {
    let mut samples = Samples::default();
    let sample = samples.of::<S>(0);
    // SAFETY: samples are valid.
    let offset = std::ptr::from_ref(witness(unsafe { &*sample })).addr().wrapping_sub(sample.addr());
    reached_field(base.erase(), &layout_of::<S>(), Field { name, offset, ty: layout_of::<F>() }).typed()
}

/// A `Deref` can lead into a field, but never to one of the same place and type: that would have to contain itself.
fn reached_field(base: Erased, base_type: &Type, reached: Field) -> Erased {
    let fields = if let Type::Record(record) = base_type { &record.fields[..] } else { &[] };
    with(|tracer| match fields.iter().position(|field| *field == reached) {
        Some(position) => tracer.field(base, None, position),
        None => tracer.refuse(Refusal::FieldBehindDeref(reached.name), reached.ty),
    })
}

/// Records a struct, a tuple or a variant. Fields not `given` come from `base`, and `like` only fixes the type.
pub fn record<T: Layout>(
    _like: Val<T>,
    variant: Option<usize>,
    given: &[(&'static str, Erased)],
    base: Option<Val<T>>,
) -> Val<T> {
    let ty = layout_of::<T>();
    with(|tracer| tracer.record(ty, variant, given, base.map(Val::erase))).typed()
}

/// A handle that stands only for the type of the witness's result.
pub fn like<T>(_witness: impl FnOnce() -> T) -> Val<T> {
    Erased(usize::MAX).typed()
}

/// Records `[a, b, ..]`.
pub fn array<T: Layout, const N: usize>(elements: [Val<T>; N]) -> Val<[T; N]> {
    let ty = Type::Array(Arc::new(layout_of::<T>()), N);
    let make = |parts| Expr::new(ty, ExprKind::Aggregate(parts));
    with(|tracer| tracer.combine_stored(&elements.map(Val::erase), make)).typed()
}

/// Records `[element; N]`. The second argument only carries the length.
pub fn repeat<T: Layout, const N: usize>(element: Val<T>, _len: [(); N]) -> Val<[T; N]> {
    let ty = Type::Array(Arc::new(layout_of::<T>()), N);
    let make = |mut parts: Vec<Expr>| Expr::new(ty, ExprKind::Repeat(parts.remove(0)));
    with(|tracer| tracer.combine_stored(&[element.erase()], make)).typed()
}

impl Tracer {
    pub(super) fn bind(&mut self, name: &'static str, mutable: bool, value: Erased) -> Erased {
        if !mutable && self.type_of(value).holds_references() {
            return self.pass(name, value);
        }
        let value = self.take(value);
        let variable = self.define(name, mutable, value.expr);
        self.place(variable, !mutable)
    }

    fn pass(&mut self, name: &'static str, value: Erased) -> Erased {
        let value = self.take(value);
        let is_settled = value.stable && value.expr.as_variable().is_some();
        let alias = if is_settled { value.expr } else { self.alias(name, value.expr) };
        self.place(alias, true)
    }

    /// The field at a position in a record, or in one variant of an enum.
    pub(super) fn field(&mut self, base: Erased, variant: Option<usize>, position: usize) -> Erased {
        let base = self.base(base);
        let (position, ty) = match (&base.expr.ty, variant) {
            (Type::Record(record), _) => (position, &record.fields[position].ty),
            (Type::Enum(choice), Some(variant)) => {
                let earlier = choice.fields().take_while(|(owner, _)| *owner < variant).count();
                (earlier + position, &choice.variants[variant].fields[position].ty)
            }
            _ => unreachable!("rustc found the field"),
        };
        let expr = match &*base.expr.kind {
            ExprKind::Aggregate(parts) => parts[position].clone(),
            _ => Expr::new(ty.clone(), ExprKind::Field(base.expr.clone(), position)),
        };
        self.part(base.is_place, expr, base.stable)
    }

    fn record(
        &mut self,
        ty: Type,
        variant: Option<usize>,
        given: &[(&'static str, Erased)],
        base: Option<Erased>,
    ) -> Erased {
        let fields = match (&ty, variant) {
            (Type::Record(record), _) => &record.fields,
            (Type::Enum(choice), Some(variant)) => &choice.variants[variant].fields,
            _ => return self.unit(),
        };
        let is_field = |name| fields.iter().any(|field| field.name == name);
        if let Some(&(unknown, _)) = given.iter().find(|&&(name, _)| !is_field(name)) {
            return self.refuse(Refusal::UnknownField(unknown), ty);
        }
        let base = base.map(|base| self.pass("", base));
        let part = |(position, field): (usize, &Field)| match given.iter().find(|(name, _)| *name == field.name) {
            Some(&(_, part)) => part,
            None => self.field(base.expect("rustc found every field"), None, position),
        };
        let parts = Vec::from_iter(fields.iter().enumerate().map(part));
        match variant {
            Some(variant) => self.combine_stored(&parts, |parts| operation(ty, Operation::Variant(variant), parts)),
            None => self.combine(&parts, |parts| Expr::new(ty, ExprKind::Aggregate(parts))),
        }
    }

    /// Makes a value that keeps its parts in memory, and so needs their references to have addresses.
    fn combine_stored(&mut self, parts: &[Erased], make: impl FnOnce(Vec<Expr>) -> Expr) -> Erased {
        for part in parts {
            self.nodes[part.0].expr = self.storable(self.nodes[part.0].expr.clone());
        }
        self.combine(parts, make)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Program;
    use crate::trace::constants::constant;
    use crate::trace::tracer::trace;

    #[test]
    fn a_name_that_matches_no_field_is_refused() {
        let given = || [("1", constant(1_u8).erase())];
        let twin = || discard(record(like(|| (0_u8,)), None, &given(), Some(constant((2_u8,)))));
        let program = trace(Program::default(), &[], &twin);
        assert!(matches!(program.refusal, Some(Refusal::UnknownField("1"))));
    }
}
