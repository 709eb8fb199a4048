//! The part of a reduction that is known only at run time: where its results go, and which items feed each.

use std::any::{Any, TypeId};
use std::sync::Arc;

use windrow::extents::saturating_product;
use windrow::ir::{self, Spread, Strategy};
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
    pub(crate) element: Option<usize>,
    pub(crate) axis: usize,
    /// Which items feed each result. It means nothing until it is resolved.
    pub geometry: Geometry,
    /// The number of results: bins, lines, or one.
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
}

/// Each work-item keeps a leaf per bin, in at most 4 KiB.
fn max_tree_bins(accumulator_size: usize) -> usize {
    (4096 / accumulator_size).min(64)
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
            (Spread::Axis, _) if self.axis >= rank => return Err(PlacementError::Axis { axis: self.axis, rank }),
            (Spread::Axis, _) => {
                let axis = 3 - rank + self.axis;
                let outer = saturating_product(&space.shape[..axis]);
                let inner = saturating_product(&space.shape[axis + 1..]);
                self.geometry = Geometry { outer, len: space.shape[axis], inner };
                self.outputs = outer.saturating_mul(inner);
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
