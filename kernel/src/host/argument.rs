//! Captured values, from record time to the views that a kernel's body is given.
//!
//! A thread *binds* the captures to addresses once for each piece. It then *opens* them for one item, lends the body a
//! *view*, and *closes* them, which stores the item's own elements.

use std::marker::PhantomData;

use super::elements::{Elements, First};
use super::prefetch::{Cache, prefetch};
use super::view::{AnywhereView, ChunkView, OwnedView, View};
use crate::lang::accessor::{Captured, Chunks, Claim, Read, Slot, Token, Usage, Write, chunk_count};
use crate::lang::element::{Element, bytes_of, zeroed};
use crate::lang::parameter::{Parameter, Settings, id_of};

/// Where an access lies in host memory while a stage runs.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    /// The access's first element, which for a slice is not the buffer's first.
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
    /// What the kernel's body gets for it.
    type View<'a>;

    /// How many buffers the loop walks through, by the items' own ids.
    const STREAMS: usize = 0;

    /// Visits each value or access, in the order of the program's parameters.
    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>));
    /// Lends an open item's state to the body.
    fn view(state: &mut Self::State) -> Self::View<'_>;

    /// Looks up the addresses, once for each piece.
    ///
    /// # Safety
    /// The bindings must be live.
    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound;

    /// Starts the item at `at`, and loads its own elements.
    ///
    /// # Safety
    /// The bindings must be live, and only this item may be open at `at`. `inside` needs `covers(at)`.
    unsafe fn open(bound: &Self::Bound, at: [usize; 3], inside: bool) -> Self::State;

    /// Ends an item, and stores its own elements.
    ///
    /// # Safety
    /// The state must come from `open`, with the bindings still live.
    #[inline(always)]
    unsafe fn close(_state: Self::State) {}

    /// The same, for views that omit the checks of foreseen indices or not. It must be a constant, for LLVM to drop them.
    ///
    /// # Safety
    /// `is_proven` needs the launch to meet the program's host condition.
    #[inline(always)]
    unsafe fn proven(bound: Self::Bound, _is_proven: bool) -> Self::Bound {
        bound
    }

    /// The same, for items that have been open before, and so keep their own elements.
    #[inline(always)]
    fn resumed(bound: Self::Bound) -> Self::Bound {
        bound
    }

    /// Whether every hoisted view has an element at `last`, and so at every lower id.
    #[inline(always)]
    fn covers(_bound: &Self::Bound, _last: [usize; 3]) -> bool {
        true
    }

    /// Asks the cache for `len` own elements from `first` on, which need not exist.
    #[inline(always)]
    fn prefetch(_bound: &Self::Bound, _first: [usize; 3], _len: usize, _cache: Cache) {}
}

impl Argument for () {
    type Bound = ();
    type State = ();
    type View<'a> = ();

    fn describe(&self, _: &mut dyn FnMut(Captured<'_>)) {}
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

    const STREAMS: usize = A::STREAMS + B::STREAMS;

    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        self.0.describe(visit);
        self.1.describe(visit);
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
    unsafe fn proven((a, b): Self::Bound, is_proven: bool) -> Self::Bound {
        // SAFETY: the caller's promise holds for both halves.
        unsafe { (A::proven(a, is_proven), B::proven(b, is_proven)) }
    }

    #[inline(always)]
    fn resumed((a, b): Self::Bound) -> Self::Bound {
        (A::resumed(a), B::resumed(b))
    }

    #[inline(always)]
    fn covers((a, b): &Self::Bound, last: [usize; 3]) -> bool {
        A::covers(a, last) && B::covers(b, last)
    }

    #[inline(always)]
    fn prefetch((a, b): &Self::Bound, first: [usize; 3], len: usize, cache: Cache) {
        A::prefetch(a, first, len, cache);
        B::prefetch(b, first, len, cache);
    }
}

#[inline(always)]
fn elements<T>(slot: Slot, bindings: &[Binding]) -> Elements<T> {
    Elements { start: bindings[slot.index].start.cast(), shape: slot.shape, is_proven: false }
}

/// An element that was captured by copy.
#[derive(Clone, Copy, Debug)]
pub struct Value<T>(pub(crate) T);

impl<T: Element> Argument for Value<T> {
    type Bound = T;
    type State = T;
    type View<'a> = T;

    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        visit(Captured::Value(bytes_of(&self.0)));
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

/// A replay has one binding more than its stages name, which points to its [`Settings`]. Nothing else captures a parameter.
impl<T: Element> Argument for Parameter<T> {
    type Bound = T;
    type State = T;
    type View<'a> = T;

    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        visit(Captured::Late(id_of(*self)));
    }

    unsafe fn bind(&self, bindings: &[Binding]) -> T {
        let last = bindings.last().expect("a replay binds its settings");
        // SAFETY: the bindings are live, and a replay starts only once each parameter has a value of its type.
        unsafe {
            let settings = &*last.start.cast::<Settings>();
            settings.bytes.as_ptr().add(settings.offset_of(id_of(*self))).cast::<T>().read_unaligned()
        }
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

/// A read accessor. If `HOISTED`, the loop checks the own index once for many items.
#[derive(Clone, Copy, Debug)]
pub struct Shared<T, const D: usize, const HOISTED: bool>(pub(crate) Read<T, D>);

impl<T: Element, const D: usize, const HOISTED: bool> Argument for Shared<T, D, HOISTED> {
    type Bound = (Elements<T>, First);
    type State = Self::Bound;
    type View<'a> = View<'a, T, D>;

    const STREAMS: usize = HOISTED as usize;

    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        visit(Captured::Access(self.0.claim(Usage::Read)));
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
    unsafe fn proven((elements, first): Self::Bound, is_proven: bool) -> Self::Bound {
        (Elements { is_proven, ..elements }, first)
    }

    #[inline(always)]
    fn covers((elements, _): &Self::Bound, last: [usize; 3]) -> bool {
        !HOISTED || elements.contains(last)
    }

    #[inline(always)]
    fn prefetch((elements, _): &Self::Bound, first: [usize; 3], len: usize, cache: Cache) {
        if HOISTED {
            prefetch(elements.address(first), len, cache);
        }
    }
}

impl<T: Element, const D: usize> Argument for Write<T, D> {
    type Bound = (Elements<T>, bool);
    type State = OwnedView<T, D>;
    type View<'a> = &'a mut OwnedView<T, D>;

    const STREAMS: usize = 1;

    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        visit(Captured::Access(self.claim(Usage::Owned)));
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
    fn resumed((elements, _): Self::Bound) -> Self::Bound {
        (elements, false)
    }

    #[inline(always)]
    fn covers((elements, _): &Self::Bound, last: [usize; 3]) -> bool {
        elements.contains(last)
    }

    #[inline(always)]
    fn prefetch((elements, _): &Self::Bound, first: [usize; 3], len: usize, cache: Cache) {
        prefetch(elements.address(first), len, cache);
    }
}

impl<T: Element> Argument for Chunks<T> {
    type Bound = (Elements<T>, usize, usize);
    type State = ChunkView<T>;
    type View<'a> = &'a mut ChunkView<T>;

    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        visit(Captured::Access(self.whole.claim(Usage::Chunks(self.chunk_len))));
    }

    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound {
        (elements(self.whole.slot(), bindings), self.chunk_len, chunk_count(self.whole.len(), self.chunk_len))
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
#[derive(Debug)]
pub struct Anywhere<T, Cell, const D: usize>(Claim, PhantomData<fn(T) -> Cell>);

impl<T, Cell, const D: usize> Anywhere<T, Cell, D> {
    pub(crate) fn new(accessor: impl Token<Element = T>, usage: Usage) -> Self {
        Self(accessor.claim(usage), PhantomData)
    }
}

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

    fn describe(&self, visit: &mut dyn FnMut(Captured<'_>)) {
        visit(Captured::Access(self.0));
    }

    unsafe fn bind(&self, bindings: &[Binding]) -> Self::Bound {
        elements(self.0.slot, bindings)
    }

    #[inline(always)]
    fn view(state: &mut Self::State) -> &mut Self::State {
        state
    }

    #[inline(always)]
    unsafe fn open(elements: &Self::Bound, _: [usize; 3], _: bool) -> Self::State {
        AnywhereView(*elements)
    }

    #[inline(always)]
    unsafe fn proven(elements: Self::Bound, is_proven: bool) -> Self::Bound {
        Elements { is_proven, ..elements }
    }
}
