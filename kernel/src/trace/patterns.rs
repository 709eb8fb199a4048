//! The twins of patterns, one level at a time.
//!
//! A name could mean any variant, so none is trusted. The host's own pattern is tried on a sample of each.

use super::handle::{Erased, Val};
use super::tracer::{Tracer, index_constant, operation, with};
use crate::ir::{Expr, ExprKind, Operation, Refusal, Type};
use crate::lang::layout::{Layout, Samples, layout_of};

/// The position of the variant that passes the test, if `T` is an enum or a reference to one.
pub fn variant_of<T: Layout>(test: fn(&T) -> bool) -> Option<usize> {
    let mut ty = &layout_of::<T>();
    while let Type::Pointer(target) = ty {
        ty = target;
    }
    let Type::Enum(choice) = ty else { return None };
    let mut samples = Samples::default();
    // SAFETY: samples are valid.
    (0..choice.variants.len()).find(|&variant| test(unsafe { &*samples.of::<T>(variant) }))
}

/// The same for the type of a handle.
pub fn variant_like<T: Layout>(_: Val<T>, test: fn(&T) -> bool) -> Option<usize> {
    variant_of(test)
}

/// Records whether a value is this variant. A struct has none, and always matches.
pub fn is_variant<T>(value: Val<T>, variant: Option<usize>) -> Val<bool> {
    with(|tracer| {
        let value = tracer.peel(value.erase());
        tracer.combine(&[value], |operands| match variant {
            Some(variant) => test_of_variant(&operands[0], variant),
            None => truth(true),
        })
    })
    .typed()
}

fn truth(holds: bool) -> Expr {
    Expr::new(Type::BOOL, ExprKind::Constant(holds.into()))
}

fn test_of_variant(value: &Expr, variant: usize) -> Expr {
    match &value.ty {
        Type::Enum(choice) if choice.variants.len() > 1 => {
            operation(Type::BOOL, Operation::IsVariant(variant), [value.clone()])
        }
        _ => truth(true),
    }
}

/// Records whether an array or a slice has so many elements, or with `or_more` at least so many.
pub fn has_len<T: ?Sized>(value: Val<T>, len: usize, or_more: bool) -> Val<bool> {
    with(|tracer| {
        let value = tracer.peel(value.erase());
        let value = tracer.take(value);
        let order = if or_more { Operation::Ge } else { Operation::Eq };
        let test = match value.expr.ty {
            Type::Array(..) => truth(true),
            _ => operation(Type::BOOL, order, [tracer.extents(&value.expr).swap_remove(0), index_constant(len)]),
        };
        tracer.value(test, value.stable).typed()
    })
}

/// Records whether a value is equal to a constant in all its parts, which is what a constant means as a pattern.
pub fn equals<T>(value: Val<T>, constant: Val<T>) -> Val<bool> {
    with(|tracer| {
        let constant = tracer.take(constant.erase()).expr;
        if constant.ty.holds_references() && !matches!(constant.ty, Type::Enum(_)) {
            return tracer.refuse(Refusal::ConstantWithReferences(std::any::type_name::<T>()), Type::BOOL);
        }
        tracer.combine(&[value.erase()], |operands| equality(&operands[0], &constant))
    })
    .typed()
}

fn equality(value: &Expr, constant: &Expr) -> Expr {
    let mut tests = Vec::new();
    let mut first_field = 0;
    match (&constant.ty, &*constant.kind) {
        (Type::Scalar(_), _) => tests.push(operation(Type::BOOL, Operation::Eq, [value.clone(), constant.clone()])),
        (Type::Enum(choice), &ExprKind::Operation(Operation::Variant(variant), _)) => {
            tests.push(test_of_variant(value, variant));
            first_field = choice.fields().take_while(|(earlier, _)| *earlier < variant).count();
        }
        _ => {}
    }
    for (k, wanted) in constant.operands().enumerate() {
        let part = match value.ty {
            Type::Array(..) => ExprKind::Element(value.clone(), index_constant(k)),
            _ => ExprKind::Field(value.clone(), first_field + k),
        };
        tests.push(equality(&Expr::new(wanted.ty.clone(), part), wanted));
    }
    let both = |a, b| operation(Type::BOOL, Operation::And, [a, b]);
    tests.into_iter().reduce(both).unwrap_or_else(|| truth(true))
}

/// Which part of a value a pattern binds.
#[derive(Clone, Copy)]
pub enum Part {
    /// A struct's or a variant's field.
    Named(&'static str),
    /// What has so many before it.
    Front(usize),
    /// What has so many after it.
    Back(usize),
    /// All elements but so many at either end.
    Between(usize, usize),
}

/// Records the nested list `(a, (b, ()))` of some parts of a value. The witness says which of them are borrowed.
pub fn parts<T: ?Sized, List: Layout>(
    value: Val<T>,
    _witness: fn(&mut T) -> List,
    variant: Option<usize>,
    wanted: &[Part],
) -> Val<List> {
    let list = layout_of::<List>();
    with(|tracer| {
        let whole = tracer.peel(value.erase());
        let whole = tracer.base(whole);
        let whole = tracer.part(whole.is_place, whole.expr, whole.stable);
        tracer.list(whole, variant, wanted, &list).typed()
    })
}

impl Tracer {
    fn list(&mut self, whole: Erased, variant: Option<usize>, wanted: &[Part], list: &Type) -> Erased {
        let (Type::Record(pair), Some((&first, rest))) = (list, wanted.split_first()) else { return self.unit() };
        let bound = &pair.fields[0].ty;
        let mut part = self.select(whole, variant, first, bound);
        if self.type_of(part) != bound {
            part = self.borrow(part, false, false);
        }
        let rest = self.list(whole, variant, rest, &pair.fields[1].ty);
        self.combine(&[part, rest], |parts| Expr::new(list.clone(), ExprKind::Aggregate(parts)))
    }

    /// A test has shown that the part exists.
    fn select(&mut self, whole: Erased, variant: Option<usize>, part: Part, bound: &Type) -> Erased {
        let expr = self.nodes[whole.0].expr.clone();
        let fields = match (&expr.ty, variant) {
            (Type::Record(record), _) => &record.fields,
            (Type::Enum(choice), Some(variant)) => &choice.variants[variant].fields,
            _ => return self.select_elements(whole, part, bound),
        };
        let position = match part {
            Part::Named(name) => fields.iter().position(|field| field.name == name),
            Part::Front(before) => Some(before),
            Part::Back(after) => Some(fields.len() - 1 - after),
            Part::Between(..) => None,
        };
        self.field(whole, variant, position.expect("rustc found the field"))
    }

    fn select_elements(&mut self, whole: Erased, part: Part, bound: &Type) -> Erased {
        let len = self.extents(&self.nodes[whole.0].expr).swap_remove(0);
        let all_but = |count: usize| match *len.kind {
            ExprKind::Constant(len) => index_constant(len as usize - count),
            _ => operation(Type::INDEX, Operation::Sub, [len.clone(), index_constant(count)]),
        };
        match (part, bound) {
            (Part::Front(before), _) => self.element(whole, index_constant(before)),
            (Part::Back(after), _) => self.element(whole, all_but(after + 1)),
            (Part::Between(before, after), Type::View(..)) => {
                let slice = self.whole_slice(whole, false);
                self.subslice(slice, index_constant(before), all_but(before + after))
            }
            (Part::Between(before, _), &Type::Array(_, count)) => {
                let elements = Vec::from_iter((0..count).map(|k| self.element(whole, index_constant(before + k))));
                self.combine(&elements, |elements| Expr::new(bound.clone(), ExprKind::Aggregate(elements)))
            }
            _ => self.refuse(Refusal::BorrowedRest, bound.clone()),
        }
    }
}
