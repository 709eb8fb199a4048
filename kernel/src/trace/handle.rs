//! Typed handles to IR, and the traits that give them the same typing rules as the values that they stand for.

use std::marker::PhantomData;

use crate::host::atomic::AtomicCell;
use crate::host::local::Local;
use crate::host::view::{AnywhereView, ChunkView, OwnedView, View};
use crate::lang::atomic::Word;
use crate::lang::element::{Element, zeroed};

/// A value or a place of type `T` in the program being traced.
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
}

impl<T> Val<T> {
    /// For closures that exist only for rustc to type them.
    ///
    /// # Panics
    /// If it is ever called.
    pub fn witness(self) -> T {
        unreachable!("a witness is never called")
    }
}

/// Stands for `&T` and for `&mut T`.
pub struct Ref<T: ?Sized>(PhantomData<T>);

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
pub trait StandIn: Copy {}

impl<T: Element> StandIn for T {}
impl<T: ?Sized> StandIn for Handle<T> {}

/// Something that has fields, indices or methods.
#[diagnostic::on_unimplemented(message = "a kernel cannot use a `{Self}`", note = "derive `Element` for a struct")]
pub trait Operand {
    /// What is left after auto-dereferencing.
    type Target: ?Sized;
    /// What its twin methods are looked up on: an element itself, or else a [`Handle`].
    type Receiver;

    /// A value for that look-up. Nothing reads it.
    fn receiver() -> Self::Receiver;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Operand for T {
    type Target = T;
    type Receiver = T;

    fn receiver() -> T {
        zeroed()
    }
}

impl<T: Operand + ?Sized> Operand for Ref<T> {
    type Target = T::Target;
    type Receiver = ();

    fn receiver() {}
}

macro_rules! handles {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> Operand for $ty {
            type Target = Self;
            type Receiver = Handle<Self>;

            fn receiver() -> Handle<Self> {
                Handle::default()
            }
        }
    )*};
}

handles! {
    [T] [T];
    [T] ChunkView<T>;
    [T: Word] AtomicCell<T>;
    [T, I] Local<T, I>;
    [T, const D: usize] View<'_, T, D>;
    [T, const D: usize] OwnedView<T, D>;
    [T, const D: usize] AnywhereView<T, D>;
}

/// What a variable can hold.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot copy or pass on a `{Self}`",
    note = "use write accessors and reducers in place, by their own names; to give a function an element, pass `&mut y[i]`",
    note = "read an atomic element with `.load()`"
)]
pub trait Movable {}

#[diagnostic::do_not_recommend]
impl<T: Element> Movable for T {}
impl<T: ?Sized> Movable for Ref<T> {}
impl<T, I> Movable for Local<T, I> {}
impl<T, const D: usize> Movable for View<'_, T, D> {}

/// What `&` and `&mut` can take: an element or a chunk.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot borrow a `{Self}`",
    note = "pass a read accessor by value, as a `View`; of anything else, borrow one element"
)]
pub trait Borrowable {}

#[diagnostic::do_not_recommend]
impl<T: Element> Borrowable for T {}
impl<T> Borrowable for [T] {}
