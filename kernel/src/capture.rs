//! What a kernel may capture, and which argument each capture becomes where it is used.

use crate::host::argument::{Anywhere, Argument, Shared, Value};
use crate::host::atomic::AtomicCell;
use crate::lang::accessor::{Atomic, Chunks, Read, Scatter, Slot, Token, Usage, Write};
use crate::lang::atomic::AtomicElement;
use crate::lang::element::Element;
use crate::lang::parameter::Parameter;
use crate::seal::{SEAL, Seal};

/// Code that each work-item runs. `OWN` says that it indexes the capture with the item's own id.
#[derive(Debug)]
pub struct ItemScope<const OWN: bool>;
/// Code that a work-group runs as one, outside its phases.
#[derive(Debug)]
pub struct GroupScope;
/// A single task.
#[derive(Debug)]
pub struct SingleScope;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a `{Self}` here",
    label = "captured here",
    note = "for a `Buffer`, capture an accessor: `let x = h.read(&x);`. For a `Vec` or a slice, make a `Buffer` first",
    note = "other captures are numbers, `bool`, and arrays, tuples and `#[derive(Element)]` structs of them; write `*r` for a reference",
    note = "to pass a function or a closure, write a closure inside the kernel: `|x| f(x)`",
    note = "in a group kernel, atomic, scatter and chunk accessors can be used only inside `g.each(..)`"
)]
pub trait Capture<Scope> {
    type Argument: Argument;

    /// Copies a captured variable into the argument that it becomes in this scope.
    fn capture(&self) -> Self::Argument;
}

/// Captures a variable for a kernel of this scope.
#[inline]
pub fn capture<Scope, T: Capture<Scope> + ?Sized>(value: &T) -> T::Argument {
    value.capture()
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot assign to an element of a `{Self}`",
    label = "not a write accessor",
    note = "for results, capture `let y = h.write(&y);`. Update an atomic element with `.fetch_add(value)` or `.store(value)`"
)]
pub trait Assignable {}

#[diagnostic::do_not_recommend]
impl<T, const D: usize> Assignable for Write<T, D> {}
#[diagnostic::do_not_recommend]
impl<T, const D: usize> Assignable for Scatter<T, D> {}
#[diagnostic::do_not_recommend]
impl<T> Assignable for Chunks<T> {}

/// Here only for its bound's message: the views are what keeps a kernel from writing.
#[inline]
pub fn assignable<T: Assignable + ?Sized>(value: &T) -> &T {
    value
}

/// An accessor that a kernel can assign through, and that a macro and its caller may both name.
#[diagnostic::on_unimplemented(message = "a macro also uses this name, for a write accessor: rename one")]
pub trait SameAccessor<Other>: Copy {
    /// This accessor if the other is the same, and else one that recording refuses.
    fn if_same(self, other: Other, _: Seal) -> Self;
}

#[diagnostic::do_not_recommend]
impl<A: Token> SameAccessor<A> for A {
    fn if_same(self, other: A, _: Seal) -> A {
        if self.slot() == other.slot() {
            self
        } else {
            // SAFETY: no command group accepts such a slot.
            unsafe { A::new(Slot { group: Slot::AMBIGUOUS, ..self.slot() }) }
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> SameAccessor<Self> for Chunks<T> {
    fn if_same(self, other: Self, seal: Seal) -> Self {
        let unlike = Slot { group: Slot::AMBIGUOUS, ..other.whole.slot() };
        // SAFETY: as above.
        let other = if self.chunk_len == other.chunk_len { other.whole } else { unsafe { Write::new(unlike) } };
        Self { whole: self.whole.if_same(other, seal), ..self }
    }
}

/// Checks that two uses of one spelling, from different macros, mean one accessor.
pub fn same_accessor<A: SameAccessor<B>, B: Copy>(one: &A, other: &B) -> A {
    one.if_same(*other, SEAL)
}

macro_rules! captures {
    ($([$($generics:tt)*] $ty:ty, $scope:ty => $argument:ty, |$value:ident| $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Capture<$scope> for $ty {
            type Argument = $argument;

            #[inline]
            fn capture(&self) -> $argument {
                let $value = *self;
                $body
            }
        }
    )*};
}

pub trait LoneScope {}
impl<const OWN: bool> LoneScope for ItemScope<OWN> {}
impl LoneScope for SingleScope {}

captures! {
    [T: Element, S] T, S => Value<T>, |value| Value(value);
    [T: Element, S] Parameter<T>, S => Self, |parameter| parameter;
    [T: Element, const D: usize, const OWN: bool] Read<T, D>, ItemScope<OWN> => Shared<T, D, OWN>, |read| Shared(read);
    [T: Element, const D: usize] Read<T, D>, GroupScope => Shared<T, D, false>, |read| Shared(read);
    [T: Element, const D: usize] Read<T, D>, SingleScope => Shared<T, D, false>, |read| Shared(read);
    [T: Element, const D: usize, const OWN: bool] Write<T, D>, ItemScope<OWN> => Self, |write| write;
    [T: Element, const D: usize] Write<T, D>, GroupScope => Self, |write| write;
    [T: Element, const D: usize] Write<T, D>, SingleScope => Anywhere<T, T, D>,
        |write| Anywhere::new(write, Usage::Exclusive);
    [T: Element, const OWN: bool] Chunks<T>, ItemScope<OWN> => Self, |chunks| chunks;
    [T: Element, S: LoneScope, const D: usize] Scatter<T, D>, S => Anywhere<T, T, D>,
        |scatter| Anywhere::new(scatter, Usage::Scatter);
    [T: AtomicElement, S: LoneScope, const D: usize] Atomic<T, D>, S => Anywhere<T, AtomicCell<T>, D>,
        |atomic| Anywhere::new(atomic, Usage::Atomic);
}
