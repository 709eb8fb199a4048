//! Iteration ranges and buffer shapes.

use std::any::Any;
use std::ops::Range;

use super::element::Element;
use super::space::{RangeError, Space};
use crate::seal::{SEAL, Seal};

/// The id of a work-item: `usize`, `[usize; 2]` or `[usize; 3]`, and `()` in a single task. The trait is sealed.
pub trait Id: Axes {}

/// Converts an id or a shape to and from the three axes that back ends use.
pub trait Axes: Element {
    /// How many of the three are its own: the last ones.
    const RANK: usize;

    /// Drops the padding in front.
    fn from_axes(axes: [usize; 3], _: Seal) -> Self;
    /// Pads the front with `fill`.
    fn to_axes(self, fill: usize, _: Seal) -> [usize; 3];
}

impl Id for () {}
impl Id for usize {}
impl Id for [usize; 2] {}
impl Id for [usize; 3] {}

impl Axes for () {
    const RANK: usize = 0;

    #[inline(always)]
    fn from_axes(_: [usize; 3], _: Seal) -> Self {}

    #[inline(always)]
    fn to_axes(self, fill: usize, _: Seal) -> [usize; 3] {
        [fill; 3]
    }
}

impl Axes for usize {
    const RANK: usize = 1;

    #[inline(always)]
    fn from_axes(axes: [usize; 3], _: Seal) -> Self {
        axes[2]
    }

    #[inline(always)]
    fn to_axes(self, fill: usize, _: Seal) -> [usize; 3] {
        [fill, fill, self]
    }
}

impl<const D: usize> Axes for [usize; D] {
    const RANK: usize = D;

    #[inline(always)]
    fn from_axes(axes: [usize; 3], _: Seal) -> Self {
        const { assert!(matches!(D, 1..=3), "a rank is 1, 2 or 3") };
        let mut id = [0; D];
        id.copy_from_slice(&axes[3 - D..]);
        id
    }

    #[inline(always)]
    fn to_axes(self, fill: usize, _: Seal) -> [usize; 3] {
        const { assert!(matches!(D, 1..=3), "a rank is 1, 2 or 3") };
        let mut axes = [fill; 3];
        axes[3 - D..].copy_from_slice(&self);
        axes
    }
}

/// The extents of a buffer of rank `D`, or a position in one: `usize` for rank 1, else an array. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape or an index of rank {D}",
    note = "rank 1 takes a `usize`, rank 2 `[rows, columns]`, and rank 3 an array of three"
)]
pub trait Shape<const D: usize>: Axes {}

impl Shape<1> for usize {}
impl<const D: usize> Shape<D> for [usize; D] {}

/// What `parallel_for` runs over: a length, `[rows, columns]`, an array of three, any of those as ranges (`1..n - 1`),
/// or an [`NdRange`]. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of work-items",
    note = "give a `usize`, `[rows, columns]`, `start..end`, an array of ranges or an `NdRange`"
)]
pub trait IterationRange: ToSpace {
    /// The type of a work-item's id.
    type Id: Id;
}

/// How a range reaches the back ends. It seals [`IterationRange`].
pub trait ToSpace {
    /// Checks the range, and pads it to three axes.
    ///
    /// # Errors
    /// If it is backwards or too large, or its work-groups do not fit it.
    fn to_space(&self, _: Seal) -> Result<Space, RangeError>;

    /// The buffer that holds the range's length, if that is on the device. Buffers are defined above this crate.
    #[inline]
    fn counter(&self, _: Seal) -> Option<&dyn Any> {
        None
    }
}

/// A range cut into work-groups of one local size, which must divide it along every axis.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let totals = Buffer::<usize>::zeros(2);
/// queue.submit_blocking(|mut h| {
///     let totals = h.write(&totals);
///     // Two groups, of the items 0 to 3 and 4 to 7.
///     h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| {
///         let ids = g.each(|i| i);
///         totals[g] = g.reduce(&ids, |a, b| a + b);
///     }))
/// })?;
/// assert_eq!(*totals.read().wait()?, [6, 22]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NdRange<R: IterationRange> {
    global: R,
    local: R::Id,
}

impl<R: IterationRange> NdRange<R> {
    /// A work-group has at most 1024 items. The sizes are checked when the kernel is recorded.
    pub fn new(global: R, local: R::Id) -> Self {
        Self { global, local }
    }
}

impl<R: IterationRange> IterationRange for NdRange<R> {
    type Id = R::Id;
}

impl<R: IterationRange> ToSpace for NdRange<R> {
    fn to_space(&self, _: Seal) -> Result<Space, RangeError> {
        self.global.to_space(SEAL)?.in_groups(self.local.to_axes(1, SEAL))
    }

    fn counter(&self, _: Seal) -> Option<&dyn Any> {
        self.global.counter(SEAL)
    }
}

macro_rules! ranges {
    ($($ty:ty => $id:ty, |$range:ident| $space:expr;)*) => {$(
        impl IterationRange for $ty {
            type Id = $id;
        }

        impl ToSpace for $ty {
            #[inline]
            fn to_space(&self, _: Seal) -> Result<Space, RangeError> {
                let $range = self;
                $space
            }
        }
    )*};
}

ranges! {
    usize => usize, |len| Space::new([0; 3], len.to_axes(1, SEAL));
    [usize; 2] => [usize; 2], |shape| Space::new([0; 3], shape.to_axes(1, SEAL));
    [usize; 3] => [usize; 3], |shape| Space::new([0; 3], *shape);
    Range<usize> => usize, |range| Space::of_ranges(std::slice::from_ref(range));
    [Range<usize>; 2] => [usize; 2], |ranges| Space::of_ranges(ranges);
    [Range<usize>; 3] => [usize; 3], |ranges| Space::of_ranges(ranges);
}

/// The number of items in a sub-group, on every device: a work-group's items in row-major order, so many at a time.
///
/// The last sub-group is shorter if this does not divide the work-group.
pub const SUB_GROUP_LEN: usize = 32;
