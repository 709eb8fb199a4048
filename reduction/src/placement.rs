//! The part of a reduction that is known only at run time: where its results go, and which items feed each.

use std::any::{Any, TypeId};
use std::sync::Arc;

use windrow::extents::saturating_product;
use windrow::ir::{self, Lines, Spread, Strategy};
use windrow::lang::space::Space;
use windrow::seal::Seal;

/// What a reduction can store its results in: a `Buffer<T>` of any rank. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "this reduction stores `{T}`, which a `{Self}` cannot take",
    note = "give the buffer itself, not an accessor"
)]
pub trait Target<T>: IntoDestination<T> {}

/// How a buffer names its elements to this crate. It seals [`Target`].
pub trait IntoDestination<T> {
    /// The elements that this handle covers.
    fn destination(&self, _: Seal) -> Destination;
}

/// A sequence of `T`: a `Buffer<T>` of any rank, counted row-major, or a `Counted<T>`, whose length is on the device.
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is no list of `{T}`",
    note = "give a `Buffer` or a `Counted`, not an accessor"
)]
pub trait List<T>: IntoDestination<T> + HasCounter {}

/// How a list names its length to this crate.
pub trait HasCounter {
    /// The one `usize` that says how many of its elements count, unless all do.
    fn counter(&self, _: Seal) -> Option<Destination>;
}

/// What the offsets of segments can be: `usize` or `u32`. The trait is sealed.
#[diagnostic::on_unimplemented(message = "the offsets of segments are `usize` or `u32`, not `{Self}`")]
pub trait Offset: sealed::Sealed {}

mod sealed {
    pub trait Sealed {}

    impl Sealed for usize {}
    impl Sealed for u32 {}
}

impl Offset for usize {}
impl Offset for u32 {}

/// A run of a buffer's elements. Buffers are defined above this crate.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The whole buffer. Recording turns it back into its own type.
    pub storage: Arc<dyn Any + Send + Sync>,
    /// Where the run starts in the whole buffer, in elements.
    pub first: usize,
    /// The number of elements in the run.
    pub len: usize,
}

/// The buffer that cuts a range into segments, or that takes the length of a selection.
#[derive(Clone, Debug)]
pub struct Companion {
    /// Recording takes this, and sets `slot` to the access that it becomes.
    pub destination: Option<Destination>,
    /// Its position among the command's accesses.
    pub slot: usize,
    /// The number of elements.
    pub len: usize,
    /// Whether those are `u32`, and not `usize`.
    pub is_narrow: bool,
    /// Whether they are offsets, which are read, and not a count, which is written.
    pub holds_offsets: bool,
}

impl Companion {
    pub(crate) fn counter(destination: Destination) -> Box<Self> {
        let len = destination.len;
        Box::new(Self { destination: Some(destination), slot: 0, len, is_narrow: false, holds_offsets: false })
    }

    pub(crate) fn offsets<P: Offset>(destination: Destination) -> Box<Self> {
        let mut offsets = Self::counter(destination);
        offsets.is_narrow = size_of::<P>() == size_of::<u32>();
        offsets.holds_offsets = true;
        offsets
    }
}

/// What a selection does if its target is too short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenFull {
    /// It fails.
    Fails,
    /// The same, where it keeps the starts of runs in all but the last of the user's offsets.
    LacksOffsets,
    /// It drops the rest.
    Truncates,
}

/// The range seen as `[outer, len, inner]`, reduced along the middle axis into `[outer, inner]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Geometry {
    /// The product of the extents before the axis, or 1.
    pub outer: usize,
    /// The items that feed one result: the whole range, unless it is reduced along an axis.
    pub len: usize,
    /// The product of the extents after the axis, or 1. A line's items are this far apart.
    pub inner: usize,
}

/// Where one reduction's results go. The builder starts it, and [`resolve`](Self::resolve) completes it.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The type of the results, which the destination's elements must have.
    pub value: TypeId,
    /// Recording takes this, and sets `slot` to the access that it becomes.
    pub destination: Option<Destination>,
    /// The target's position among the command's accesses, or `None` for a result by value.
    pub slot: Option<usize>,
    /// Whether the results start from the identity, and not from the target's old values.
    pub drops_old: bool,
    /// The position of a shard's first item in the longer range, and otherwise 0.
    pub offset: usize,
    /// The offsets of its segments, or the counter of a selection.
    pub companion: Option<Box<Companion>>,
    /// Whether a scan leaves each item's own leaf out of its result.
    pub is_exclusive: bool,
    /// What a selection does if its target is too short.
    pub when_full: WhenFull,
    pub(crate) element: Option<usize>,
    pub(crate) axis: usize,
    /// Which items feed each result. It means nothing until it is resolved.
    pub geometry: Geometry,
    /// The number of results: bins, lines, segments, items or one. Of a selection, the most that it has room for.
    pub outputs: usize,
}

/// Why a reduction does not fit its target or its range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlacementError {
    /// The target does not have one element for each result.
    #[error("the reduction has {needed} result(s), but its buffer has {len} elements")]
    Length {
        /// The number of results.
        needed: usize,
        /// The number of elements.
        len: usize,
    },
    /// `into_element` names an element that the buffer lacks.
    #[error("the reduction's element {index} is out of bounds for length {len}")]
    Element {
        /// The row-major position that it names.
        index: usize,
        /// The number of elements.
        len: usize,
    },
    /// `along` names an axis that the range lacks.
    #[error("a range of rank {rank} has no axis {axis}")]
    Axis {
        /// The axis that it names, from 0.
        axis: usize,
        /// The number of axes.
        rank: usize,
    },
    /// Each bin needs a tree, and an item has no room for so many leaves.
    #[error("an operator whose order matters can have at most {limit} bins here, not {bins}")]
    TooManyBins {
        /// The number of the target's elements.
        bins: usize,
        /// The most bins for an accumulator of this size.
        limit: usize,
    },
    /// A shard's offset and length together reach 2^63.
    #[error("a shard must end below 2^63 items")]
    Offset,
    /// The offsets are not one more than the results, or there are none.
    #[error("{segments} segment(s) need {} offsets, not {offsets}: one for the start of each, and one for the end", .segments.saturating_add(1))]
    Offsets {
        /// The number of results.
        segments: usize,
        /// The number of offsets.
        offsets: usize,
    },
    /// A selection's count has a buffer of this length.
    #[error("a count is one element, but its buffer has {0}: take a `slice`")]
    Count(usize),
    /// A scan, or a reduction into segments, is to be exact.
    #[error("scans and segments cannot be `exact`: make them `deterministic`, or use `sum_wide`")]
    Exact,
    /// It needs the range's length when it is recorded.
    #[error("`along` and `shard` need a range whose length is known, and not a counted one")]
    Counted,
}

/// Each work-item keeps a leaf per bin, in at most 4 KiB.
fn max_tree_bins(accumulator_size: usize) -> usize {
    (4096 / accumulator_size).min(64)
}

impl Geometry {
    fn along(axis: usize, space: &Space, rank: usize) -> Result<Self, PlacementError> {
        if axis >= rank {
            return Err(PlacementError::Axis { axis, rank });
        }
        let axis = 3 - rank + axis;
        let outer = saturating_product(&space.shape[..axis]);
        let inner = saturating_product(&space.shape[axis + 1..]);
        Ok(Self { outer, len: space.shape[axis], inner })
    }
}

impl Placement {
    /// That of a result of type `V`, by value.
    pub(crate) fn of<V: 'static>() -> Self {
        Self {
            value: TypeId::of::<V>(),
            destination: None,
            slot: None,
            drops_old: false,
            offset: 0,
            companion: None,
            is_exclusive: false,
            when_full: WhenFull::Fails,
            element: None,
            axis: 0,
            geometry: Geometry::default(),
            outputs: 0,
        }
    }

    /// Works out the geometry and the number of results, and narrows the target of `into_element` to its element.
    ///
    /// # Errors
    /// If the target does not fit the range, or a limit is passed.
    pub fn resolve(&mut self, reduction: &ir::Reduction, space: &Space, rank: usize) -> Result<(), PlacementError> {
        self.geometry = Geometry { outer: 1, len: space.count(), inner: 1 };
        self.outputs = 1;
        if self.offset.saturating_add(space.count()) > isize::MAX as usize {
            return Err(PlacementError::Offset);
        }
        if reduction.spread.is_positional() && reduction.strategy == Strategy::Exact {
            return Err(PlacementError::Exact);
        }
        let is_along_axis = matches!(reduction.spread, Spread::Axis | Spread::Scan(Lines::Axis));
        if space.counter.is_some() && (is_along_axis || reduction.spread == Spread::Shard) {
            return Err(PlacementError::Counted);
        }
        if is_along_axis {
            self.geometry = Geometry::along(self.axis, space, rank)?;
        }
        if let Some(counter) =
            self.companion.as_ref().filter(|companion| !companion.holds_offsets && companion.len != 1)
        {
            return Err(PlacementError::Count(counter.len));
        }
        let offsets = self.companion.as_ref().map_or(0, |offsets| offsets.len);
        let Some(destination) = &mut self.destination else { return Ok(()) };
        let len = destination.len;
        match (reduction.spread, self.element) {
            (Spread::Bins, _) => {
                let limit = max_tree_bins(reduction.accumulator.size());
                if reduction.strategy == Strategy::Tree && len > limit {
                    return Err(PlacementError::TooManyBins { bins: len, limit });
                }
                self.outputs = len;
            }
            (Spread::Axis, _) => self.outputs = self.geometry.outer.saturating_mul(self.geometry.inner),
            (Spread::Segments, _) if offsets.checked_sub(1) != Some(len) => {
                return Err(PlacementError::Offsets { segments: len, offsets });
            }
            (Spread::Scan(Lines::Segments), _) if offsets == 0 => {
                return Err(PlacementError::Offsets { segments: 0, offsets });
            }
            (Spread::Segments | Spread::Selection, _) => self.outputs = len,
            (Spread::Scan(lines), _) => {
                self.outputs = space.count();
                // Otherwise some elements may get no result.
                self.drops_old = lines != Lines::Segments && space.counter.is_none();
            }
            (_, Some(index)) if index >= len => return Err(PlacementError::Element { index, len }),
            (_, Some(index)) => {
                destination.first = destination.first.saturating_add(index);
                destination.len = 1;
            }
            (_, None) => {}
        }
        if destination.len != self.outputs {
            return Err(PlacementError::Length { needed: self.outputs, len });
        }
        Ok(())
    }
}
