//! Local memory on the host: the values that a phase returns.
//!
//! It is never written in place, so no item can read an element while another writes it.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Index;

use super::item::Own;
use super::planes;
use super::position::{At, Linear, assert_proven, check_axes};
use crate::extents::flatten;
use crate::ir::Origin;
use crate::lang::fault::check_index;
use crate::lang::range::Axes;
use crate::seal::SEAL;

/// One value for each item of a work-group.
#[derive(Debug)]
pub struct Local<T, I> {
    /// Points into the block, which it owns.
    start: *mut T,
    block: *mut [Line],
    shape: [usize; 3],
    /// Whether every index that the macro has foreseen is proven to be in bounds.
    is_proven: bool,
    rank: PhantomData<I>,
}

crate::direct_operands!([T, I] Local<T, I>;);

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[allow(dead_code, reason = "it is only room")] MaybeUninit<[u8; 64]>);

/// A thread keeps so many blocks for later phases, of at most so many lines.
const KEPT_BLOCKS: usize = 16;
const KEPT_LINES: usize = 1024;

thread_local! {
    static SPARE: RefCell<Vec<Box<[Line]>>> = const { RefCell::new(Vec::new()) };
}

fn take_block(bytes: usize) -> *mut [Line] {
    let lines = bytes.div_ceil(size_of::<Line>());
    let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
    let block = spare.filter(|block| block.len() >= lines);
    Box::into_raw(block.unwrap_or_else(|| vec![Line(MaybeUninit::uninit()); lines].into()))
}

/// # Safety
/// The block must come from `take_block`, and not be used again.
unsafe fn return_block(block: *mut [Line]) {
    // SAFETY: the caller's promise.
    let block = unsafe { Box::from_raw(block) };
    let keep = |spare: &mut Vec<_>| {
        spare.extend(Some(block).filter(|block| spare.len() < KEPT_BLOCKS && block.len() <= KEPT_LINES))
    };
    // A thread that is ending has no spares, and frees it.
    let _ = SPARE.try_with(|spare| keep(&mut spare.borrow_mut()));
}

impl<T, I> Local<T, I> {
    /// The phase must write every value before it hands this on.
    #[inline(always)]
    pub(super) fn uninit(shape: [usize; 3], is_proven: bool) -> Self {
        let slack = align_of::<T>().saturating_sub(align_of::<Line>());
        let block = take_block(shape[0] * shape[1] * shape[2] * size_of::<T>() + slack);
        let start = block.cast::<T>().map_addr(|address| address.next_multiple_of(align_of::<T>()));
        Self { start, block, shape, is_proven, rank: PhantomData }
    }

    #[inline(always)]
    pub(super) fn places(&mut self) -> &mut [MaybeUninit<T>] {
        // SAFETY: the block has room for so many from `start` on.
        unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.shape[0] * self.shape[1] * self.shape[2]) }
    }
}

impl<T, I> Drop for Local<T, I> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: it owns the block.
        unsafe { return_block(self.block) };
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index into this group's local memory",
    note = "index it with the phase's own `i`, or with a local id of the range's rank"
)]
pub trait LocalPosition<I> {
    const IS_OWN: bool = false;
    const IS_LINEAR: bool = false;

    /// The row-major position, which is checked to lie in `shape` unless it `is_proven`.
    fn position(self, shape: [usize; 3], is_proven: bool, origin: &'static Origin) -> usize;
}

impl<I> LocalPosition<I> for Own<I> {
    const IS_OWN: bool = true;

    #[inline(always)]
    fn position(self, _: [usize; 3], _: bool, _: &'static Origin) -> usize {
        self.member
    }
}

impl<I> LocalPosition<I> for Linear {
    const IS_LINEAR: bool = true;

    #[inline(always)]
    fn position(self, shape: [usize; 3], _: bool, origin: &'static Origin) -> usize {
        check_index(self.0, shape[0] * shape[1] * shape[2], origin);
        self.0
    }
}

impl LocalPosition<usize> for usize {
    #[inline(always)]
    fn position(self, shape: [usize; 3], is_proven: bool, origin: &'static Origin) -> usize {
        [self].position(shape, is_proven, origin)
    }
}

impl<const D: usize> LocalPosition<[usize; D]> for [usize; D] {
    #[inline(always)]
    fn position(self, shape: [usize; 3], is_proven: bool, origin: &'static Origin) -> usize {
        if is_proven {
            assert_proven(self.to_axes(0, SEAL), shape);
        } else {
            check_axes::<D>(self.to_axes(0, SEAL), shape, origin);
        }
        flatten(self.to_axes(0, SEAL), shape)
    }
}

impl<T, I, P: LocalPosition<I>, const M: bool> Index<At<P, M>> for Local<T, I> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(at, is_foreseen, origin): At<P, M>) -> &T {
        // SAFETY: the position is checked, proven, or that of an item of this group. Its phase has written every value.
        unsafe { &*self.start.add(at.position(self.shape, is_foreseen && self.is_proven, origin)) }
    }
}

/// The same for a tuple that is only ever copied from, with each word in a plane of its own.
#[derive(Debug)]
pub struct Planes<T, I>(pub(super) Local<T, I>);

impl<T: Copy, I> Planes<T, I> {
    /// A copy of one item's value.
    #[inline(always)]
    pub fn get(&self, At(at, is_foreseen, origin): At<impl LocalPosition<I>>) -> T {
        let Local { start, shape, is_proven, .. } = self.0;
        // SAFETY: as for `Local`, and its phase has written the values in planes.
        unsafe {
            planes::read(start, shape[0] * shape[1] * shape[2], at.position(shape, is_foreseen && is_proven, origin))
        }
    }
}
