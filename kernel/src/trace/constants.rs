//! The twins of literals and constants, whose values become part of the program.

use std::sync::Arc;

use super::handle::Val;
use super::tracer::{Tracer, index_constant, operation, with};
use crate::ir::{Expr, ExprKind, Operation, Refusal, Type};
use crate::lang::element::{Element, scalars_at};
use crate::lang::layout::{Layout, Samples, layout_of};

/// Records a literal or a `const`.
pub fn constant<T: Layout>(value: T) -> Val<T> {
    let ty = layout_of::<T>();
    let expr = match &ty {
        // SAFETY: it is a value of this type.
        _ if !ty.holds_references() => Some(unsafe { expr_at(std::ptr::from_ref(&value).cast(), &ty) }),
        // Of the others, only a variant without fields is known by its tag alone.
        Type::Enum(choice) => (0..choice.variants.len())
            .find(|&variant| choice.variants[variant].fields.is_empty() && is_variant(&value, variant))
            .map(|variant| operation(ty.clone(), Operation::Variant(variant), [])),
        _ => reference_to_elements(&value, &ty),
    };
    let refusal = Refusal::ConstantWithReferences(std::any::type_name::<T>());
    let record = |tracer: &mut Tracer| match expr {
        Some(expr) => tracer.value(expr, true),
        None => tracer.refuse(refusal, ty),
    };
    with(record).typed()
}

fn is_variant<T: Layout>(value: &T, variant: usize) -> bool {
    let mut samples = Samples::default();
    // SAFETY: samples are valid.
    std::mem::discriminant(value) == std::mem::discriminant(unsafe { &*samples.of::<T>(variant) })
}

/// A constant such as `&[1.0, 2.0]`.
fn reference_to_elements<T: Layout>(reference: &T, ty: &Type) -> Option<Expr> {
    let (Type::Pointer(element) | Type::View(element, _)) = ty else { return None };
    let target = reference.__windrow_target();
    let target_type = match ty {
        _ if element.holds_references() => return None,
        Type::View(..) => Type::Array(element.clone(), size_of_val(target).checked_div(element.size())?),
        _ => (**element).clone(),
    };
    // SAFETY: no constant is an accessor's view, so the target is one element or a slice of them.
    let target = unsafe { expr_at(std::ptr::from_ref(target).cast(), &target_type) };
    let address = Expr::new(Type::Pointer(Arc::new(target_type.clone())), ExprKind::AddressOf(target));
    Some(match (ty, target_type) {
        (Type::View(..), Type::Array(_, len)) => {
            operation(ty.clone(), Operation::Slice, [address, index_constant(0), index_constant(len)])
        }
        _ => address,
    })
}

/// A value as a tree of constants. It needs no tracer.
pub fn constant_expr<T: Element>(value: &T) -> Expr {
    // SAFETY: it is a value of this type.
    unsafe { expr_at(std::ptr::from_ref(value).cast(), &layout_of::<T>()) }
}

/// # Safety
/// The memory must hold a value of this type, which must hold no references.
unsafe fn expr_at(value: *const u8, ty: &Type) -> Expr {
    // SAFETY: the caller's promise.
    let scalars = unsafe { scalars_at(value, ty) };
    build(ty, &mut scalars.into_iter().map(|(_, bits)| bits))
}

fn build(ty: &Type, bits: &mut dyn Iterator<Item = u64>) -> Expr {
    let kind = match ty {
        Type::Array(element, len) => ExprKind::Aggregate((0..*len).map(|_| build(element, bits)).collect()),
        Type::Record(record) => ExprKind::Aggregate(record.fields.iter().map(|field| build(&field.ty, bits)).collect()),
        Type::Enum(choice) => {
            let variant = bits.next().unwrap_or_default() as usize;
            let fields = choice.variants[variant].fields.iter().map(|field| build(&field.ty, bits));
            ExprKind::Operation(Operation::Variant(variant), fields.collect())
        }
        Type::Scalar(_) => ExprKind::Constant(bits.next().unwrap_or_default()),
        _ => ExprKind::Constant(0),
    };
    Expr::new(ty.clone(), kind)
}
