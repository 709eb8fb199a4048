//! The types that buffers hold and kernels compute with.

use std::mem::offset_of;
use std::sync::Arc;

use half::{bf16, f16};

use crate::ir::{Field, Record, Scalar, Type};
use crate::seal::{SEAL, Seal};

/// A plain value with the same layout on every device: a number, `bool`, `f16`, `bf16`, or an array, a tuple of up to
/// eight, or a `#[derive(Element)]` struct of those.
///
/// Implement it only through the derive.
#[diagnostic::on_unimplemented(
    message = "a device cannot hold a `{Self}`",
    label = "not an element type",
    note = "elements are numbers up to 64 bits, `bool`, `f16`, `bf16`, and arrays, tuples and `#[derive(Clone, Copy, Element)]` structs of them"
)]
pub trait Element: Layout {}

/// How an element lies in memory, so that a device can lay it out alike.
///
/// # Safety
/// `layout` must describe every field of the type, at its true offset, and all-zero bytes must be a valid value.
pub unsafe trait Layout: Copy + Send + Sync + 'static {
    /// The type in the IR, with rustc's sizes and offsets.
    fn layout(_: Seal) -> Type;
}

/// An element's type in the IR.
pub fn layout_of<T: Element>() -> Type {
    T::layout(SEAL)
}

/// The type of the struct or tuple `T`.
pub fn record_of<T>(name: &'static str, fields: Vec<Field>) -> Type {
    Type::Record(Arc::new(Record { name, size: size_of::<T>(), align: align_of::<T>(), fields }))
}

/// A field of type `T`.
pub fn field_of<T: Element>(name: &'static str, offset: usize) -> Field {
    Field { name, offset, ty: layout_of::<T>() }
}

/// The value that fresh buffers hold.
#[inline(always)]
pub const fn zeroed<T: Element>() -> T {
    // SAFETY: `Layout` promises that zero bytes are a value.
    unsafe { std::mem::zeroed() }
}

macro_rules! elements {
    ($([$($generics:tt)*] $ty:ty => $layout:expr;)*) => {$(
        impl<$($generics)*> Element for $ty {}
        // SAFETY: each is a scalar for which zero is valid, or is made of elements and described by rustc's offsets.
        unsafe impl<$($generics)*> Layout for $ty {
            fn layout(_: Seal) -> Type {
                $layout
            }
        }
    )*};
}

macro_rules! scalars {
    ($($kind:ident: $($ty:ty),*;)*) => {$($(
        elements!([] $ty => Type::Scalar(Scalar::$kind(8 * size_of::<$ty>() as u8)););
    )*)*};
}

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        elements!([$($part: Element),*] ($($part,)*) => {
            record_of::<Self>("Tuple", vec![$(field_of::<$part>(stringify!($position), offset_of!(Self, $position))),*])
        };);
    )*};
}

elements! {
    [] () => Type::Unit;
    [] bool => Type::BOOL;
    [] f16 => Type::Scalar(Scalar::F16);
    [] bf16 => Type::Scalar(Scalar::Bf16);
    [T: Element, const N: usize] [T; N] => Type::Array(Arc::new(layout_of::<T>()), N);
}

scalars! {
    Signed: i8, i16, i32, i64, isize;
    Unsigned: u8, u16, u32, u64, usize;
    Float: f32, f64;
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// A value's bytes, of which the padding is uninitialised.
pub fn bytes_of<T: Element>(value: &T) -> &[std::mem::MaybeUninit<u8>] {
    // SAFETY: any byte is a `MaybeUninit<u8>`, and an element has no interior mutability.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) }
}

/// The bits of a value's scalars, in declaration order.
pub fn scalars_of<T: Element>(value: &T) -> Vec<(Scalar, u64)> {
    let bytes = bytes_of(value);
    let mut scalars = Vec::new();
    layout_of::<T>().for_each_scalar(0, &mut |offset, scalar| {
        // SAFETY: `Layout` promises that these bytes are a field, and so no padding.
        let field = bytes[offset..][..scalar.size()].iter().map(|byte| unsafe { byte.assume_init() });
        scalars.push((scalar, field.rev().fold(0, |bits, byte| bits << 8 | u64::from(byte))));
    });
    scalars
}

/// The inverse of [`scalars_of`]. Gives `None` if `next` does, or gives something other than 0 or 1 for a `bool`.
pub fn from_scalars<T: Element>(mut next: impl FnMut(Scalar) -> Option<u64>) -> Option<T> {
    let mut value = zeroed::<T>();
    let mut valid = true;
    layout_of::<T>().for_each_scalar(0, &mut |offset, scalar| match next(scalar)
        .filter(|&bits| scalar != Scalar::Bool || bits < 2)
    {
        // SAFETY: `Layout` promises that the field lies here, and these bits are valid for it.
        Some(bits) => unsafe {
            (&raw mut value)
                .cast::<u8>()
                .add(offset)
                .copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), scalar.size());
        },
        None => valid = false,
    });
    valid.then_some(value)
}
