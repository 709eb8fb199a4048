//! Typed handles to IR, and the traits that give them the same typing rules as the values that they stand for.

use std::marker::PhantomData;

use crate::host::atomic::AtomicCell;
use crate::host::local::Local;
use crate::host::tile::{AtomicTile, Tile};
use crate::host::view::{AnywhereView, ChunkView, OwnedView};
use crate::ir::Type;
use crate::lang::atomic::Word;
use crate::lang::layout::{Layout, Object, Operand, Samples, layout_of};

/// A value or a place in the program being traced. `T` is the type that it has on the host.
pub struct Val<T: ?Sized>(pub(crate) usize, PhantomData<fn() -> PhantomData<T>>);

impl<T: ?Sized> Clone for Val<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Val<T> {}

/// A handle without its type, so that the tracer's own code is compiled once.
#[derive(Clone, Copy)]
pub struct Erased(pub(crate) usize);

impl Erased {
    pub(crate) fn typed<T: ?Sized>(self) -> Val<T> {
        Val(self.0, PhantomData)
    }
}

impl<T: ?Sized> Val<T> {
    /// Forgets the type, which the tracer's node still has.
    pub fn erase(self) -> Erased {
        Erased(self.0)
    }

    /// For closures that exist only for rustc to type them.
    ///
    /// # Panics
    /// If it is ever called.
    pub fn witness<'a>(self) -> &'a mut T {
        unreachable!("a witness is never called")
    }
}

impl<T> Val<T> {
    /// The same as [`Val::witness`], by value.
    pub fn moved(self) -> T {
        unreachable!("a witness is never called")
    }
}

/// The receiver on which a twin's method is looked up, for a type that has no value to spare.
pub struct Handle<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Default for Handle<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: ?Sized> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Handle<T> {}

/// What a twin's method is looked up on. No reference is one, so a method that takes it by value is found last.
pub trait StandIn: Sized {}

impl<T: Object> StandIn for T {}
impl<T: ?Sized> StandIn for Handle<T> {}

/// Something that can have methods.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call methods on a `{Self}`",
    note = "put `#[device]` on a struct or an enum of your own"
)]
pub trait HasMethods {
    /// What their twins are looked up on: a value itself, or else a [`Handle`].
    type StandIn;

    /// A valid one, which lives as long as the samples. Nothing reads it.
    fn stand_in(samples: &mut Samples) -> *mut Self::StandIn;
}

#[diagnostic::do_not_recommend]
impl<T: Object> HasMethods for T {
    type StandIn = T;

    fn stand_in(samples: &mut Samples) -> *mut T {
        samples.of(0)
    }
}

macro_rules! handles {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> HasMethods for $ty {
            type StandIn = Handle<Self>;

            fn stand_in(_: &mut Samples) -> *mut Handle<Self> {
                std::ptr::dangling_mut()
            }
        }
    )*};
}

handles! {
    [T] [T];
    [T] ChunkView<T>;
    [T: Word] AtomicCell<T>;
    [T, I] Local<T, I>;
    [T, const D: usize] AtomicTile<T, D>;
    [T, const D: usize] OwnedView<T, D>;
    [T, const D: usize] AnywhereView<T, D>;
}

/// What a variable can hold.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot copy or pass on a `{Self}`",
    note = "use write accessors and reducers in place, by their own names; to give a function an element, pass `&mut y[i]`",
    note = "read an atomic element with `.load()`",
    note = "put `#[device]` on a struct or an enum of your own"
)]
pub trait Movable: Operand + Sized {
    /// Its type in the IR, if a reference can be converted to it.
    fn destination() -> Option<Type> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<T: Layout> Movable for T {
    fn destination() -> Option<Type> {
        Some(layout_of::<T>())
    }
}

impl<T, I> Movable for Local<T, I> {}

/// What `&` and `&mut` can take: a value or a slice.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot borrow a `{Self}`",
    note = "of local memory, or of any accessor but a read accessor, borrow one element"
)]
pub trait Borrowable {
    /// A slice is its own reference in the IR.
    const IS_SLICE: bool = false;
}

#[diagnostic::do_not_recommend]
impl<T: Layout> Borrowable for T {}

impl<T> Borrowable for [T] {
    const IS_SLICE: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T, const D: usize> Borrowable for Tile<T, D> {
    const IS_SLICE: bool = true;
}
