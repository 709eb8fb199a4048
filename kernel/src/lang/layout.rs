//! Everything that a kernel's variable can hold, and how the IR describes it.
//!
//! Elements are the values that hold no references. Only those keep rustc's layout on a device.

use std::alloc;
use std::mem::offset_of;
use std::sync::Arc;

use half::{bf16, f16};

use crate::ir::{Field, Record, Scalar, Type};
use crate::seal::{SEAL, Seal};

/// How an operand reaches its target: it is that itself, or the innermost reference is shared or mutable.
pub trait Access {
    /// The access of a reference of kind `Outer` to such an operand.
    type Behind<Outer: Access>: Access;
    /// What stands for the operand when the twin of a method is looked up. It is the host's kind of reference around
    /// `&S`, so that rustc tries the methods in the same order.
    type StandIn<'a, S: 'a>;

    /// Wraps a stand-in.
    fn wrap<'a, S>(stand_in: &'a mut &'a S) -> Self::StandIn<'a, S>;
}

macro_rules! accesses {
    ($($(#[$doc:meta])* $name:ident: $behind:ty, |$stand_in:ident| -> $ty:ty = $wrapped:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $name {}

        impl Access for $name {
            type Behind<Outer: Access> = $behind;
            type StandIn<'a, S: 'a> = $ty;

            fn wrap<'a, S>($stand_in: &'a mut &'a S) -> $ty {
                $wrapped
            }
        }
    )*};
}

accesses! {
    /// It is no reference.
    Direct: Outer, |stand_in| -> &'a S = stand_in;
    /// `&`.
    Shared: Self, |stand_in| -> &'a &'a S = stand_in;
    /// `&mut`.
    Mutable: Self, |stand_in| -> &'a mut &'a S = stand_in;
}

/// Something that has fields, indices or methods. Users' generic code sees these items, hence their odd names.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use a `{Self}`",
    note = "put `#[device]` on a struct or an enum of your own"
)]
pub trait Operand {
    /// What is left after following references.
    type WindrowTarget: ?Sized;
    /// How that is reached.
    type WindrowAccess: Access;

    /// Follows the references.
    fn __windrow_target(&self) -> &Self::WindrowTarget;
}

/// Implements [`Operand`] for types that are no references.
#[doc(hidden)]
#[macro_export]
macro_rules! direct_operands {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> $crate::lang::layout::Operand for $ty {
            type WindrowTarget = Self;
            type WindrowAccess = $crate::lang::layout::Direct;

            #[inline(always)]
            fn __windrow_target(&self) -> &Self {
                self
            }
        }
    )*};
}

/// A value that a kernel can hold.
///
/// # Safety
/// `layout` must describe every field of the type, at its true offset. All-zero bytes must be a valid value once
/// `__windrow_fill` has run, and even before that if there are no references.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    note = "it holds numbers up to 64 bits, `bool`, references and slices, and arrays, tuples and `Option`s of those",
    note = "put `#[device]` on a struct or an enum of your own"
)]
pub unsafe trait Layout: Operand + Sized {
    /// How many references it holds, at any depth. A type that could reach itself has no such number, and so does not compile.
    const __WINDROW_REFERENCES: usize = 0;

    /// The type in the IR, with rustc's sizes and offsets.
    fn layout(_: Seal) -> Type;

    /// Makes zeroed memory a value. An enum, also behind references, becomes the variant at this position.
    ///
    /// # Safety
    /// The place must be valid for writes, and zeroed.
    unsafe fn __windrow_fill(_place: *mut Self, _variant: usize, _samples: &mut Samples) {}
}

/// A value that is no reference, and so can have methods.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use a `{Self}` here",
    note = "put `#[device]` on a struct or an enum of your own; for a reference, write `*r`"
)]
pub trait Object: Layout + Operand<WindrowTarget = Self, WindrowAccess = Direct> {}

#[diagnostic::do_not_recommend]
impl<T: Layout + Operand<WindrowTarget = T, WindrowAccess = Direct>> Object for T {}

/// A value's type in the IR.
pub fn layout_of<T: Layout>() -> Type {
    const { T::__WINDROW_REFERENCES };
    T::layout(SEAL)
}

/// The type of the struct or tuple `T`.
pub fn record_of<T>(name: &'static str, fields: Vec<Field>) -> Type {
    Type::Record(Arc::new(Record { name, size: size_of::<T>(), align: align_of::<T>(), fields }))
}

/// A field of type `T`.
pub fn field_of<T: Layout>(name: &'static str, offset: usize) -> Field {
    Field { name, offset, ty: layout_of::<T>() }
}

/// Values whose contents mean nothing, on which rustc's own code shows where a field lies or what a name means.
#[derive(Debug, Default)]
pub struct Samples(Vec<(*mut u8, alloc::Layout)>);

impl Samples {
    /// Zeroed memory for a `T`, which lives as long as `self`. A large value never passes through the stack.
    pub(crate) fn room<T>(&mut self) -> *mut T {
        let size = size_of::<T>().max(1);
        let layout = alloc::Layout::from_size_align(size, align_of::<T>()).expect("it is that of a type");
        // SAFETY: the size is not zero.
        let room = unsafe { alloc::alloc_zeroed(layout) };
        if room.is_null() {
            alloc::handle_alloc_error(layout);
        }
        self.0.push((room, layout));
        room.cast()
    }

    /// A valid value, which lives as long as `self`. An enum is the variant at this position.
    pub fn of<T: Layout>(&mut self, variant: usize) -> *mut T {
        let room = self.room();
        // SAFETY: the room is new and zeroed.
        unsafe { T::__windrow_fill(room, variant, self) };
        room
    }

    /// A value for a field of another sample.
    ///
    /// # Safety
    /// It must not outlive `self`.
    pub unsafe fn value<T: Layout>(&mut self) -> T {
        // SAFETY: the sample is valid, and nothing else reads it.
        unsafe { self.of::<T>(0).read() }
    }
}

impl Drop for Samples {
    fn drop(&mut self) {
        for &(room, layout) in &self.0 {
            // SAFETY: `room` allocated it with this layout.
            unsafe { alloc::dealloc(room, layout) };
        }
    }
}

macro_rules! scalars {
    ($($ty:ty => $layout:expr;)*) => {$(
        direct_operands!([] $ty;);

        // SAFETY: it has no fields, and zero is valid.
        unsafe impl Layout for $ty {
            fn layout(_: Seal) -> Type {
                $layout
            }
        }
    )*};
    ($($kind:ident: $($ty:ty),*;)*) => {
        scalars!($($($ty => Type::Scalar(Scalar::$kind(8 * size_of::<$ty>() as u8));)*)*);
    };
}

scalars! {
    () => Type::Unit;
    bool => Type::BOOL;
    f16 => Type::Scalar(Scalar::F16);
    bf16 => Type::Scalar(Scalar::Bf16);
}

scalars! {
    Signed: i8, i16, i32, i64, isize;
    Unsigned: u8, u16, u32, u64, usize;
    Float: f32, f64;
}

direct_operands! {
    [T] [T];
    [T, const N: usize] [T; N];
}

// SAFETY: it is made of values, each of which is filled if it needs that.
unsafe impl<T: Layout, const N: usize> Layout for [T; N] {
    const __WINDROW_REFERENCES: usize = T::__WINDROW_REFERENCES;

    fn layout(_: Seal) -> Type {
        Type::Array(Arc::new(layout_of::<T>()), N)
    }

    unsafe fn __windrow_fill(place: *mut Self, _: usize, samples: &mut Samples) {
        if T::__WINDROW_REFERENCES > 0 {
            // SAFETY: each element is part of the caller's place.
            (0..N).for_each(|k| unsafe { T::__windrow_fill(place.cast::<T>().add(k), 0, samples) });
        }
    }
}

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        direct_operands!([$($part),*] ($($part,)*););

        // SAFETY: it is made of values, and described by rustc's offsets.
        unsafe impl<$($part: Layout),*> Layout for ($($part,)*) {
            const __WINDROW_REFERENCES: usize = 0 $(+ $part::__WINDROW_REFERENCES)*;

            fn layout(_: Seal) -> Type {
                let fields = vec![$(field_of::<$part>(stringify!($position), offset_of!(Self, $position))),*];
                record_of::<Self>("Tuple", fields)
            }

            unsafe fn __windrow_fill(place: *mut Self, _: usize, samples: &mut Samples) {
                // SAFETY: each field is part of the caller's place.
                unsafe { $($part::__windrow_fill(&raw mut (*place).$position, 0, samples);)* }
            }
        }
    )*};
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

macro_rules! references {
    ($($access:ident [$($mutable:tt)?];)*) => {$(
        impl<T: Operand + ?Sized> Operand for &$($mutable)? T {
            type WindrowTarget = T::WindrowTarget;
            type WindrowAccess = <T::WindrowAccess as Access>::Behind<$access>;

            #[inline(always)]
            fn __windrow_target(&self) -> &T::WindrowTarget {
                T::__windrow_target(self)
            }
        }

        // SAFETY: filling points it to a sample of its own.
        unsafe impl<T: Layout> Layout for &$($mutable)? T {
            const __WINDROW_REFERENCES: usize = 1 + T::__WINDROW_REFERENCES;

            fn layout(_: Seal) -> Type {
                Type::Pointer(Arc::new(layout_of::<T>()))
            }

            unsafe fn __windrow_fill(place: *mut Self, variant: usize, samples: &mut Samples) {
                // SAFETY: the caller's promise, and the sample is valid.
                unsafe { place.write(&$($mutable)? *samples.of::<T>(variant)) };
            }
        }

        // SAFETY: filling makes it empty.
        unsafe impl<T: Layout> Layout for &$($mutable)? [T] {
            const __WINDROW_REFERENCES: usize = 1 + T::__WINDROW_REFERENCES;

            fn layout(_: Seal) -> Type {
                Type::View(Arc::new(layout_of::<T>()), 1)
            }

            unsafe fn __windrow_fill(place: *mut Self, _: usize, _: &mut Samples) {
                // SAFETY: the caller's promise.
                unsafe { place.write(&$($mutable)? []) };
            }
        }
    )*};
}

references! {
    Shared [];
    Mutable [mut];
}
