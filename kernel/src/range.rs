//! Iteration ranges and buffer shapes.

use std::ops::Range;

use crate::Element;

/// The id of a work-item: `usize`, `[usize; 2]` or `[usize; 3]`, and `()` in a single task. The trait is sealed.
pub trait Id: Axes {}

pub trait Axes: Element {
    const RANK: usize;

    fn from_axes(axes: [usize; 3]) -> Self;
    /// Pads the front with `fill`.
    fn to_axes(self, fill: usize) -> [usize; 3];
}

impl Id for () {}
impl Id for usize {}
impl Id for [usize; 2] {}
impl Id for [usize; 3] {}

impl Axes for () {
    const RANK: usize = 0;

    #[inline(always)]
    fn from_axes(_: [usize; 3]) -> Self {}

    #[inline(always)]
    fn to_axes(self, fill: usize) -> [usize; 3] {
        [fill; 3]
    }
}

impl Axes for usize {
    const RANK: usize = 1;

    #[inline(always)]
    fn from_axes(axes: [usize; 3]) -> Self {
        axes[2]
    }

    #[inline(always)]
    fn to_axes(self, fill: usize) -> [usize; 3] {
        [fill, fill, self]
    }
}

impl<const D: usize> Axes for [usize; D] {
    const RANK: usize = D;

    #[inline(always)]
    fn from_axes(axes: [usize; 3]) -> Self {
        const { assert!(matches!(D, 1..=3), "a rank is 1, 2 or 3") };
        let mut id = [0; D];
        id.copy_from_slice(&axes[3 - D..]);
        id
    }

    #[inline(always)]
    fn to_axes(self, fill: usize) -> [usize; 3] {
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

/// Why a range cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RangeError {
    #[error("the range {start}..{end} ends before it starts")]
    Backwards { start: usize, end: usize },
    #[error("the range has more than 2^48 work-items")]
    TooLarge,
    #[error(
        "the local size {local} does not divide the global size {global}: round the range up, and skip the extra items"
    )]
    Indivisible { global: usize, local: usize },
    #[error("a work-group has at most 1024 items, not {0}")]
    GroupTooLarge(usize),
}

impl RangeError {
    pub fn is_over_limit(&self) -> bool {
        matches!(self, Self::TooLarge | Self::GroupTooLarge(_))
    }
}

/// A checked range. It always has three axes, the unused ones in front with extent 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub offset: [usize; 3],
    pub shape: [usize; 3],
    /// All ones unless `has_groups`.
    pub local: [usize; 3],
    pub has_groups: bool,
}

impl Space {
    pub const MAX_GROUP_LEN: usize = 1024;
    pub const SINGLE: Self = Self { offset: [0; 3], shape: [1; 3], local: [1; 3], has_groups: false };

    fn new(offset: [usize; 3], shape: [usize; 3]) -> Result<Self, RangeError> {
        match saturating_product(shape) {
            count if count > 1 << 48 => Err(RangeError::TooLarge),
            _ => Ok(Self { offset, shape, ..Self::SINGLE }),
        }
    }

    fn of_ranges(ranges: &[Range<usize>]) -> Result<Self, RangeError> {
        let (mut offset, mut shape) = ([0; 3], [1; 3]);
        for (axis, &Range { start, end }) in (3 - ranges.len()..).zip(ranges) {
            (offset[axis], shape[axis]) = (start, end.checked_sub(start).ok_or(RangeError::Backwards { start, end })?);
        }
        Self::new(offset, shape)
    }

    #[inline]
    pub fn count(&self) -> usize {
        saturating_product(self.shape)
    }

    #[inline]
    pub fn group_len(&self) -> usize {
        self.local.iter().product()
    }

    #[inline]
    pub fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.shape[axis] / self.local[axis])
    }

    /// The row-major position of a global id within the range.
    #[inline(always)]
    pub fn linear(&self, id: [usize; 3]) -> usize {
        flatten([id[0] - self.offset[0], id[1] - self.offset[1], id[2] - self.offset[2]], self.shape)
    }
}

fn saturating_product(shape: [usize; 3]) -> usize {
    shape.into_iter().fold(1, usize::saturating_mul)
}

#[inline(always)]
pub fn flatten(at: [usize; 3], shape: [usize; 3]) -> usize {
    (at[0] * shape[1] + at[1]) * shape[2] + at[2]
}

#[inline]
pub fn unflatten(linear: usize, shape: [usize; 3]) -> [usize; 3] {
    if linear < shape[2] {
        return [0, 0, linear];
    }
    let row = linear / shape[2];
    [row / shape[1], row % shape[1], linear % shape[2]]
}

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

pub trait ToSpace {
    fn to_space(&self) -> Result<Space, RangeError>;
}

/// A range cut into work-groups of one local size, which must divide it along every axis.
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
    fn to_space(&self) -> Result<Space, RangeError> {
        let (space, local) = (self.global.to_space()?, self.local.to_axes(1));
        if space.count() == 0 {
            return Ok(Space { has_groups: true, ..space });
        }
        if let Some((global, local)) =
            space.shape.into_iter().zip(local).find(|(global, local)| !global.is_multiple_of(*local))
        {
            return Err(RangeError::Indivisible { global, local });
        }
        match saturating_product(local) {
            len if len > Space::MAX_GROUP_LEN => Err(RangeError::GroupTooLarge(len)),
            _ => Ok(Space { local, has_groups: true, ..space }),
        }
    }
}

macro_rules! ranges {
    ($($ty:ty => $id:ty, |$range:ident| $space:expr;)*) => {$(
        impl IterationRange for $ty {
            type Id = $id;
        }

        impl ToSpace for $ty {
            #[inline]
            fn to_space(&self) -> Result<Space, RangeError> {
                let $range = self;
                $space
            }
        }
    )*};
}

ranges! {
    usize => usize, |len| Space::new([0; 3], len.to_axes(1));
    [usize; 2] => [usize; 2], |shape| Space::new([0; 3], shape.to_axes(1));
    [usize; 3] => [usize; 3], |shape| Space::new([0; 3], *shape);
    Range<usize> => usize, |range| Space::of_ranges(std::slice::from_ref(range));
    [Range<usize>; 2] => [usize; 2], |ranges| Space::of_ranges(ranges);
    [Range<usize>; 3] => [usize; 3], |ranges| Space::of_ranges(ranges);
}
