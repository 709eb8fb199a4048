//! Captured values, from record time to the views that a kernel's body is given.
#![allow(missing_docs, missing_debug_implementations)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::accessor::{Slot, Token};
use crate::atomic::AtomicCell;
use crate::element::zeroed;
use crate::ir::{ParameterKind, Type};
use crate::trace::handle::Val;
use crate::trace::tracer::parameter;
use crate::view::{AnywhereView, ChunkView, Elements, First, OwnedView};
use crate::{Atomic, AtomicElement, Chunks, Element, Read, Scatter, View, Write};

/// How a command uses an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Read,
    Owned,
    Chunks(usize),
    /// Any element is written, which only a lone work-item may do.
    Exclusive,
    Scatter,
    Atomic,
}

#[derive(Clone, Copy, Debug)]
pub enum Use<'a> {
    Value(&'a [MaybeUninit<u8>]),
    Access(Slot, Usage),
}

/// Where an access lies in host memory while a stage runs.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub start: *mut u8,
    /// Whether own elements start as zero, whatever the memory holds.
    pub fresh: bool,
}

/// A captured value, or a nested list `(a, (b, ()))` of them.
pub trait Argument: Copy + Send + Sync + 'static {
    /// The argument with its addresses.
    type Bound: Copy;
    /// What one item holds.
    type State;
    type View<'a>;
    type Twin;

    fn describe(&self, visit: &mut dyn FnMut(Use<'_>));
    fn twin() -> Self::Twin;
    fn view(state: &mut Self::State) -> Self::View<'_>;

    /// # Safety
    /// The bindings must be live.
    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound;

    /// # Safety
    /// The bindings must be live, and only this item may be open at `at`. `inside` needs `covers(at)`.
    unsafe fn open(bound: &Self::Bound, at: [usize; 3], inside: bool) -> Self::State;

    /// # Safety
    /// The state must come from `open`, with the bindings still live.
    #[inline(always)]
    unsafe fn close(_state: Self::State) {}

    /// Whether every hoisted view has an element at `last`, and so at every lower id.
    #[inline(always)]
    fn covers(_bound: &Self::Bound, _last: [usize; 3]) -> bool {
        true
    }

    /// Asks the cache for `len` own elements from `first` on, which need not exist.
    #[inline(always)]
    fn prefetch(_bound: &Self::Bound, _first: [usize; 3], _len: usize) {}
}

impl Argument for () {
    type Bound = ();
    type State = ();
    type View<'a> = ();
    type Twin = ();

    fn describe(&self, _: &mut dyn FnMut(Use<'_>)) {}
    fn twin() {}
    unsafe fn bind(&self, _: &[Binding]) {}
    #[inline(always)]
    fn view((): &mut ()) {}
    #[inline(always)]
    unsafe fn open((): &(), _: [usize; 3], _: bool) {}
}

impl<A: Argument, B: Argument> Argument for (A, B) {
    type Bound = (A::Bound, B::Bound);
    type State = (A::State, B::State);
    type View<'a> = (A::View<'a>, B::View<'a>);
    type Twin = (A::Twin, B::Twin);

    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        self.0.describe(visit);
        self.1.describe(visit);
    }

    fn twin() -> Self::Twin {
        (A::twin(), B::twin())
    }

    #[inline]
    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound {
        // SAFETY: the caller's promise holds for both halves.
        unsafe { (self.0.bind(bindings), self.1.bind(bindings)) }
    }

    #[inline(always)]
    fn view((a, b): &mut Self::State) -> Self::View<'_> {
        (A::view(a), B::view(b))
    }

    #[inline(always)]
    unsafe fn open((a, b): &Self::Bound, at: [usize; 3], inside: bool) -> Self::State {
        // SAFETY: the caller's promise holds for both halves.
        unsafe { (A::open(a, at, inside), B::open(b, at, inside)) }
    }

    #[inline(always)]
    unsafe fn close((a, b): Self::State) {
        // SAFETY: the caller's promise holds for both halves.
        unsafe {
            A::close(a);
            B::close(b);
        }
    }

    #[inline(always)]
    fn covers((a, b): &Self::Bound, last: [usize; 3]) -> bool {
        A::covers(a, last) && B::covers(b, last)
    }

    #[inline(always)]
    fn prefetch((a, b): &Self::Bound, first: [usize; 3], len: usize) {
        A::prefetch(a, first, len);
        B::prefetch(b, first, len);
    }
}

#[inline(always)]
fn elements<T>(slot: Slot, bindings: &[Binding]) -> Elements<T> {
    Elements { start: bindings[slot.index].start.cast(), shape: slot.shape }
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn prefetch<T>(elements: &Elements<T>, first: [usize; 3], len: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..len * size_of::<T>() / 64 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: SSE is part of x86-64, and a prefetch may name any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(elements.address(first).cast::<i8>().wrapping_add(64 * line)) };
    }
}

fn view_parameter<T: Element, V>(kind: ParameterKind, rank: usize) -> Val<V> {
    parameter(kind, Type::View(Arc::new(T::layout()), rank))
}

#[derive(Clone, Copy)]
pub struct Value<T>(T);

impl<T: Element> Argument for Value<T> {
    type Bound = T;
    type State = T;
    type View<'a> = T;
    type Twin = Val<T>;

    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        visit(Use::Value(crate::element::bytes_of(&self.0)));
    }

    fn twin() -> Val<T> {
        parameter(ParameterKind::Value, T::layout())
    }

    unsafe fn bind(&self, _: &[Binding]) -> T {
        self.0
    }

    #[inline(always)]
    fn view(value: &mut T) -> T {
        *value
    }

    #[inline(always)]
    unsafe fn open(value: &T, _: [usize; 3], _: bool) -> T {
        *value
    }
}

#[derive(Clone, Copy)]
pub struct Shared<T, const D: usize, const HOISTED: bool>(Read<T, D>);

impl<T: Element, const D: usize, const HOISTED: bool> Argument for Shared<T, D, HOISTED> {
    type Bound = (Elements<T>, First);
    type State = Self::Bound;
    type View<'a> = View<'a, T, D>;
    type Twin = Val<View<'static, T, D>>;

    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        visit(Use::Access(self.0.slot(), Usage::Read));
    }

    fn twin() -> Self::Twin {
        view_parameter::<T, _>(ParameterKind::Read, D)
    }

    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound {
        let elements = elements(self.0.slot(), bindings);
        // SAFETY: the caller promised live bindings.
        (elements, unsafe { First::of(&elements) })
    }

    #[inline(always)]
    fn view((elements, first): &mut Self::State) -> View<'_, T, D> {
        View { elements: *elements, hoisted: HOISTED, first, borrow: PhantomData }
    }

    #[inline(always)]
    unsafe fn open(bound: &Self::Bound, _: [usize; 3], _: bool) -> Self::State {
        *bound
    }

    #[inline(always)]
    fn covers((elements, _): &Self::Bound, last: [usize; 3]) -> bool {
        !HOISTED || elements.contains(last)
    }

    #[inline(always)]
    fn prefetch((elements, _): &Self::Bound, first: [usize; 3], len: usize) {
        if HOISTED {
            prefetch(elements, first, len);
        }
    }
}

impl<T: Element, const D: usize> Argument for Write<T, D> {
    type Bound = (Elements<T>, bool);
    type State = OwnedView<T, D>;
    type View<'a> = &'a mut OwnedView<T, D>;
    type Twin = Val<OwnedView<T, D>>;

    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        visit(Use::Access(self.slot(), Usage::Owned));
    }

    fn twin() -> Self::Twin {
        view_parameter::<T, _>(ParameterKind::Owned, D)
    }

    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound {
        (elements(self.slot(), bindings), bindings[self.slot().index].fresh)
    }

    #[inline(always)]
    fn view(state: &mut Self::State) -> &mut Self::State {
        state
    }

    #[inline(always)]
    unsafe fn open(&(elements, fresh): &Self::Bound, at: [usize; 3], inside: bool) -> Self::State {
        let exists = inside || elements.contains(at);
        // SAFETY: the element is in bounds, and belongs to this item. Host memory always holds valid values.
        let old = if exists { unsafe { elements.address(at).read() } } else { zeroed() };
        OwnedView { value: if fresh { zeroed() } else { old }, elements, at, exists }
    }

    #[inline(always)]
    unsafe fn close(view: Self::State) {
        if view.exists {
            // SAFETY: as in `open`.
            unsafe { view.elements.address(view.at).write(view.value) };
        }
    }

    #[inline(always)]
    fn covers((elements, _): &Self::Bound, last: [usize; 3]) -> bool {
        elements.contains(last)
    }

    #[inline(always)]
    fn prefetch((elements, _): &Self::Bound, first: [usize; 3], len: usize) {
        prefetch(elements, first, len);
    }
}

impl Usage {
    /// How many chunks of `chunk_len` cover `len` elements.
    pub fn chunk_count(len: usize, chunk_len: usize) -> usize {
        if chunk_len == 0 { 0 } else { len.div_ceil(chunk_len) }
    }
}

impl<T: Element> Argument for Chunks<T> {
    type Bound = (Elements<T>, usize, usize);
    type State = ChunkView<T>;
    type View<'a> = &'a mut ChunkView<T>;
    type Twin = Val<ChunkView<T>>;

    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        visit(Use::Access(self.whole.slot(), Usage::Chunks(self.chunk_len)));
    }

    fn twin() -> Self::Twin {
        view_parameter::<T, _>(ParameterKind::Chunks, 1)
    }

    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound {
        (elements(self.whole.slot(), bindings), self.chunk_len, Usage::chunk_count(self.whole.len(), self.chunk_len))
    }

    #[inline(always)]
    fn view(state: &mut Self::State) -> &mut Self::State {
        state
    }

    #[inline(always)]
    unsafe fn open(&(elements, chunk_len, chunks): &Self::Bound, at: [usize; 3], _: bool) -> Self::State {
        ChunkView { elements, chunk_len, chunks, own: at[2] }
    }
}

/// An access to elements of type `T` at any index, each seen as a `Cell`.
pub struct Anywhere<T, Cell, const D: usize>(Slot, Usage, PhantomData<fn(T) -> Cell>);

impl<T, Cell, const D: usize> Clone for Anywhere<T, Cell, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, Cell, const D: usize> Copy for Anywhere<T, Cell, D> {}

impl<T: Element, Cell: 'static, const D: usize> Argument for Anywhere<T, Cell, D> {
    type Bound = Elements<Cell>;
    type State = AnywhereView<Cell, D>;
    type View<'a> = &'a mut AnywhereView<Cell, D>;
    type Twin = Val<AnywhereView<Cell, D>>;

    fn describe(&self, visit: &mut dyn FnMut(Use<'_>)) {
        visit(Use::Access(self.0, self.1));
    }

    fn twin() -> Self::Twin {
        view_parameter::<T, _>(ParameterKind::Anywhere, D)
    }

    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound {
        elements(self.0, bindings)
    }

    #[inline(always)]
    fn view(state: &mut Self::State) -> &mut Self::State {
        state
    }

    #[inline(always)]
    unsafe fn open(elements: &Self::Bound, _: [usize; 3], _: bool) -> Self::State {
        AnywhereView(*elements)
    }
}

/// Code that each work-item runs. `OWN` says that it indexes the capture with the item's own id.
pub struct ItemScope<const OWN: bool>;
/// Code that a work-group runs as one, outside its phases.
pub struct GroupScope;
/// A single task.
pub struct SingleScope;

#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a `{Self}` here",
    label = "captured here",
    note = "for a `Buffer`, capture an accessor: `let x = h.read(&x);`. For a `Vec` or a slice, make a `Buffer` first",
    note = "other captures are numbers, `bool`, and arrays, tuples and `#[derive(Element)]` structs of them; write `*r` for a reference",
    note = "in a group kernel, atomic, scatter and chunk accessors can be used only inside `g.each(..)`"
)]
pub trait Capture<Scope> {
    type Argument: Argument;

    fn capture(&self) -> Self::Argument;
}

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
    [T: Element, const D: usize, const OWN: bool] Read<T, D>, ItemScope<OWN> => Shared<T, D, OWN>, |read| Shared(read);
    [T: Element, const D: usize] Read<T, D>, GroupScope => Shared<T, D, false>, |read| Shared(read);
    [T: Element, const D: usize] Read<T, D>, SingleScope => Shared<T, D, false>, |read| Shared(read);
    [T: Element, const D: usize, const OWN: bool] Write<T, D>, ItemScope<OWN> => Self, |write| write;
    [T: Element, const D: usize] Write<T, D>, GroupScope => Self, |write| write;
    [T: Element, const D: usize] Write<T, D>, SingleScope => Anywhere<T, T, D>,
        |write| Anywhere(write.slot(), Usage::Exclusive, PhantomData);
    [T: Element, const OWN: bool] Chunks<T>, ItemScope<OWN> => Self, |chunks| chunks;
    [T: Element, S: LoneScope, const D: usize] Scatter<T, D>, S => Anywhere<T, T, D>,
        |scatter| Anywhere(scatter.slot(), Usage::Scatter, PhantomData);
    [T: AtomicElement, S: LoneScope, const D: usize] Atomic<T, D>, S => Anywhere<T, AtomicCell<T>, D>,
        |atomic| Anywhere(atomic.slot(), Usage::Atomic, PhantomData);
}
