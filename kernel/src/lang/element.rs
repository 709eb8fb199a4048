//! The types that buffers hold and kernels capture.

use std::cmp::Ordering;
use std::mem::MaybeUninit;

use half::{bf16, f16};
use windrow_macros::device;

use super::layout::Object;
pub use super::layout::layout_of;
use crate::ir::{Enum, Field, Scalar, Tag, Type};

/// A plain value with the same layout on every device: a number, `bool`, `f16`, `bf16`, or an array, a tuple of up to
/// eight, an `Option`, or a `#[derive(Element)]` struct or enum of those.
///
/// Implement it only through the derive, or through [`device`].
#[diagnostic::on_unimplemented(
    message = "a device cannot hold a `{Self}`",
    label = "not an element type",
    note = "elements are numbers up to 64 bits, `bool`, `f16`, `bf16`, and arrays, tuples, `Option`s and `#[derive(Clone, Copy, Element)]` structs and enums of them"
)]
pub trait Element: Plain {}

/// Seals [`Element`].
///
/// # Safety
/// The type must hold no references.
pub unsafe trait Plain: Object + Copy + Send + Sync + 'static {}

/// The value that fresh buffers hold.
#[inline(always)]
pub const fn zeroed<T: Element>() -> T {
    // SAFETY: `Layout` promises that zero bytes are a value.
    unsafe { std::mem::zeroed() }
}

macro_rules! elements {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> Element for $ty {}
        // SAFETY: it is a scalar, or is made of elements.
        unsafe impl<$($generics)*> Plain for $ty {}
    )*};
    ($($scalar:ty),*) => { elements!($([] $scalar;)*); };
}

macro_rules! tuples {
    ($(($($part:ident),*))*) => { elements!($([$($part: Element),*] ($($part,)*);)*); };
}

elements!((), bool, f16, bf16, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
elements!([T: Element, const N: usize] [T; N];);
tuples!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F)(A, B, C, D, E, F, G)(A, B, C, D, E, F, G, H));

// These describe the standard library's types, and define nothing.
#[device(builtin)]
enum Option<T> {
    None,
    Some(T),
}

#[device(builtin)]
enum Result<T, E> {
    Ok(T),
    Err(E),
}

#[device(builtin)]
#[repr(i8)]
enum Ordering {
    Less = -1,
    Equal = 0,
    Greater = 1,
}

/// A value's bytes, of which the padding is uninitialised.
pub fn bytes_of<T: Element>(value: &T) -> &[MaybeUninit<u8>] {
    // SAFETY: any byte is a `MaybeUninit<u8>`, and an element has no interior mutability.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) }
}

/// The bits of a value's scalars, in declaration order. An enum gives [`Enum::POSITION`], then that variant's fields.
pub fn scalars_of<T: Element>(value: &T) -> Vec<(Scalar, u64)> {
    // SAFETY: it is a value of this type.
    unsafe { scalars_at(std::ptr::from_ref(value).cast(), &layout_of::<T>()) }
}

/// The same for any memory.
///
/// # Safety
/// It must hold a value of this type, which must hold no references.
pub(crate) unsafe fn scalars_at(value: *const u8, ty: &Type) -> Vec<(Scalar, u64)> {
    let read = |offset, size| {
        let mut bytes = [0; 8];
        // SAFETY: the walk asks only for tags, and for the scalars of the variants that those name.
        unsafe { value.add(offset).copy_to(bytes.as_mut_ptr(), size) };
        u64::from_le_bytes(bytes)
    };
    let mut scalars = Vec::new();
    walk(ty, 0, &mut |offset, part| {
        let (scalar, bits) = match part {
            Part::Scalar(scalar) => (scalar, read(offset, scalar.size())),
            Part::Choice(choice) => {
                let position = choice.tag.map_or(0, |tag| choice.variant_with(read(offset + tag.offset, tag.size)));
                (Enum::POSITION, position as u64)
            }
        };
        scalars.push((scalar, bits));
        Some(bits)
    });
    scalars
}

/// The inverse of [`scalars_of`]. Gives `None` if `next` does, or gives a `bool` or a variant that does not exist.
pub fn from_scalars<T: Element>(mut next: impl FnMut(Scalar) -> Option<u64>) -> Option<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    let start = value.as_mut_ptr().cast::<u8>();
    // SAFETY: the walk names only places within the value.
    let write = |offset, size, bits: u64| unsafe { start.add(offset).copy_from(bits.to_le_bytes().as_ptr(), size) };
    walk(&layout_of::<T>(), 0, &mut |offset, part| match part {
        Part::Scalar(scalar) => {
            let bits = next(scalar).filter(|&bits| scalar != Scalar::Bool || bits < 2)?;
            write(offset, scalar.size(), bits);
            Some(bits)
        }
        Part::Choice(choice) => {
            let position = next(Enum::POSITION)?;
            if let (Some(Tag { offset: within, size }), Some(bits)) =
                (choice.tag, choice.variants.get(position as usize)?.tag)
            {
                write(offset + within, size, bits);
            }
            Some(position)
        }
    })?;
    // SAFETY: every tag and scalar was given valid bits.
    Some(unsafe { value.assume_init() })
}

enum Part<'a> {
    Scalar(Scalar),
    Choice(&'a Enum),
}

/// Visits the parts of a value. The visitor says which variant each enum is, and stops the walk with `None`.
fn walk(ty: &Type, start: usize, visit: &mut dyn FnMut(usize, Part<'_>) -> Option<u64>) -> Option<()> {
    let fields: &[Field] = match ty {
        Type::Scalar(scalar) => return visit(start, Part::Scalar(*scalar)).map(drop),
        Type::Array(element, len) => {
            return (0..*len).try_for_each(|k| walk(element, start + k * element.size(), visit));
        }
        Type::Record(record) => &record.fields,
        Type::Enum(choice) => &choice.variants[visit(start, Part::Choice(choice))? as usize].fields,
        _ => &[],
    };
    fields.iter().try_for_each(|field| walk(&field.ty, start + field.offset, visit))
}
