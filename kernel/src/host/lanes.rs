//! What a kernel's closure for lanes works with: up to [`SWEEP`] neighbouring items, and a value for each.
//!
//! Only the macro's output calls these, which `OneSource` vouches for. It opens one lane at a time, names only lanes of
//! [`Lanes::all`], and gets no value that it has not set.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::argument::Argument;
use super::item::Item;
use super::operators::Token;
use super::planes;
use super::reducers::{Reducers, SWEEP};
use crate::lang::layout::Layout;
use crate::lang::range::Id;
use crate::seal::SEAL;

/// The largest value that lanes can carry.
pub const MAX_CARRIED_BYTES: usize = 64;

/// Items that differ only in the last axis, and whose own elements all exist.
#[allow(missing_debug_implementations, reason = "users' values need not be `Debug`")]
pub struct Lanes<'a, I, C: Argument, R: Reducers> {
    pub(super) first: Item<'a, I>,
    pub(super) len: usize,
    pub(super) leaf: usize,
    pub(super) linear: usize,
    pub(super) bound: C::Bound,
    pub(super) cursor: R::Cursor,
}

/// One lane's own elements and leaves.
#[allow(missing_debug_implementations, reason = "users' values need not be `Debug`")]
pub struct Open<C: Argument, R: Reducers>(C::State, R::Leaves);

impl<'a, I: Id, C: Argument, R: Reducers> Lanes<'a, I, C, R> {
    /// Every lane.
    #[inline(always)]
    pub fn all(&self) -> Range<usize> {
        0..self.len.min(SWEEP)
    }

    /// The item in a lane.
    #[inline(always)]
    pub fn item(&self, lane: usize) -> Item<'a, I> {
        let [plane, row, column] = self.first.id;
        Item { id: [plane, row, column + lane], ..self.first }
    }

    /// Goes on with a lane's own elements and leaves.
    #[inline(always)]
    pub fn open(&self, lane: usize) -> Open<C, R> {
        self.open_with(&C::resumed(self.bound), lane, true)
    }

    /// Gives each lane its own elements and leaves as they are when an item starts.
    #[inline(always)]
    pub(super) fn start(&self) {
        for lane in self.all() {
            self.open_with(&self.bound, lane, false).close();
        }
    }

    #[inline(always)]
    fn open_with(&self, bound: &C::Bound, lane: usize, resume: bool) -> Open<C, R> {
        // SAFETY: the item loop has made these lanes of its own items, with live bindings and room for their leaves.
        unsafe {
            let state = C::open(bound, self.item(lane).id, true);
            Open(state, R::open(&self.cursor, self.leaf + lane, self.linear + lane, resume, SEAL))
        }
    }
}

impl<C: Argument, R: Reducers> Open<C, R> {
    /// Lends them to the kernel.
    #[inline(always)]
    pub fn view(&mut self) -> (C::View<'_>, R::View<'_>) {
        (C::view(&mut self.0), R::view(&mut self.1, SEAL))
    }

    /// Stores them.
    #[inline(always)]
    pub fn close(self) {
        // SAFETY: they were opened by lanes, which live as long as the closure runs.
        unsafe {
            C::close(self.0);
            R::close(self.1, SEAL);
        }
    }
}

/// Room for a value of each lane.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct PerLane {
    /// The odd size keeps neighbouring variables out of each other's cache sets.
    planes: MaybeUninit<[u8; MAX_CARRIED_BYTES * SWEEP + 320]>,
}

impl PerLane {
    /// It has no values yet.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only the macro's output makes one")]
    pub fn new() -> Self {
        Self { planes: MaybeUninit::uninit() }
    }

    /// Whether values of this type can be kept. Nothing else may be called if not. A reference could outlive its lane's turn.
    #[inline(always)]
    pub fn fits<T: Layout>(_: Token<T>) -> bool {
        size_of::<T>() <= MAX_CARRIED_BYTES && T::__WINDROW_REFERENCES == 0
    }

    /// The value that was set last.
    #[inline(always)]
    pub fn get<T: Layout>(&self, _: Token<T>, lane: usize) -> T {
        // SAFETY: the value fits, the lane is below `SWEEP`, and it has been set. No value of a kernel owns anything.
        unsafe { planes::read(self.planes.as_ptr().cast(), SWEEP, lane) }
    }

    /// Keeps a value.
    #[inline(always)]
    pub fn set<T>(&mut self, _: Token<T>, lane: usize, value: &T) {
        // SAFETY: the value fits, and the lane is below `SWEEP`.
        unsafe { planes::write(self.planes.as_mut_ptr().cast(), SWEEP, lane, value) };
    }
}

/// Copies a variable that all lanes share, whether or not its type says that it is `Copy`.
#[inline(always)]
pub fn copy<T: Layout>(shared: &T) -> T {
    // SAFETY: no value of a kernel owns anything, and the macro shares no variable that could hold a `&mut`.
    unsafe { std::ptr::read(shared) }
}

/// The lanes whose items have not returned.
#[derive(Debug)]
pub struct Alive([bool; SWEEP]);

impl Alive {
    /// All of them.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only the macro's output makes one")]
    pub fn new() -> Self {
        Self([true; SWEEP])
    }

    /// Whether this lane is among them.
    #[inline(always)]
    pub fn has(&self, lane: usize) -> bool {
        self.0[lane]
    }

    /// Takes a lane out.
    #[inline(always)]
    pub fn end(&mut self, lane: usize) {
        self.0[lane] = false;
    }

    /// Whether none of these is left.
    #[inline(always)]
    pub fn is_empty(&self, lanes: Range<usize>) -> bool {
        !self.0[lanes].contains(&true)
    }
}
