//! Tiles on the host: local memory with extents of its own.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Index;

use super::atomic::AtomicCell;
use super::elements::{Elements, First};
use super::local::Local;
use super::position::{At, Position};
use super::view::View;
use crate::lang::atomic::AtomicElement;
use crate::lang::element::Element;
use crate::lang::range::Shape;
use crate::seal::SEAL;

/// A tile that is filled once, and then only read.
#[derive(Debug)]
pub struct Tile<T, const D: usize> {
    /// It owns the memory that `elements` points into.
    _room: Local<T, ()>,
    elements: Elements<T>,
    first: First,
}

/// A tile whose elements phases update atomically.
#[derive(Debug)]
pub struct AtomicTile<T, const D: usize>(pub(super) Tile<T, D>);

crate::direct_operands! {
    [T, const D: usize] Tile<T, D>;
    [T, const D: usize] AtomicTile<T, D>;
}

impl<T: Element, const D: usize> Tile<T, D> {
    #[inline(always)]
    pub(super) fn new<S: Shape<D>>(extents: S, is_proven: bool, element: impl Fn(S) -> T) -> Self {
        let shape = extents.to_axes(1, SEAL);
        let bytes = shape.into_iter().try_fold(size_of::<T>().max(1), usize::checked_mul);
        assert!(bytes.is_some_and(|bytes| bytes <= u32::MAX as usize), "recording refuses a tile of this size");
        let mut room = Local::uninit(shape, is_proven);
        let places = room.places();
        // Through a pointer the call is inlined by LLVM and not by rustc, which would forget that the places are unaliased.
        let fill: fn(&mut [MaybeUninit<T>], _, _) = fill;
        fill(places, shape, &element);
        let elements = Elements { start: places.as_mut_ptr().cast(), shape, is_proven };
        // SAFETY: every element has just been written.
        Self { first: unsafe { First::of(&elements) }, elements, _room: room }
    }
}

#[inline(always)]
fn fill<T, S: Shape<D>, const D: usize>(
    places: &mut [MaybeUninit<T>],
    [_, rows, columns]: [usize; 3],
    element: &impl Fn(S) -> T,
) {
    for (line, places) in places.chunks_exact_mut(columns.max(1)).enumerate() {
        for (column, place) in places.iter_mut().enumerate() {
            place.write(element(S::from_axes([line / rows, line % rows, column], SEAL)));
        }
    }
}

/// What the kernel knows a tile as.
#[inline(always)]
pub fn lend<T, const D: usize>(tile: &Tile<T, D>) -> View<'_, T, D> {
    View { elements: tile.elements, hoisted: false, first: &tile.first, borrow: PhantomData }
}

impl<T: AtomicElement, I: Position<D>, const D: usize, const M: bool> Index<At<I, M>> for AtomicTile<T, D> {
    type Output = AtomicCell<T>;

    #[inline(always)]
    fn index(&self, at: At<I, M>) -> &AtomicCell<T> {
        // SAFETY: the index is checked or proven. A cell has its number's size, the room is aligned to a cache line, and
        // nothing reaches these elements but as cells.
        unsafe { &*self.0.elements.checked(at).cast() }
    }
}
