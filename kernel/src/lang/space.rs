//! A range as back ends get it.

use std::ops::Range;

use crate::extents::{flatten, saturating_product};

/// Why a range cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RangeError {
    /// An axis ends before it starts.
    #[error("the range {start}..{end} ends before it starts")]
    Backwards {
        /// That axis's first id.
        start: usize,
        /// Its end, which is less.
        end: usize,
    },
    /// It has more than 2^48 work-items.
    #[error("the range has more than 2^48 work-items")]
    TooLarge,
    /// Along some axis, the work-groups do not fill it exactly.
    #[error(
        "the local size {local} does not divide the global size {global}: round the range up, and skip the extra items"
    )]
    Indivisible {
        /// The range's extent along that axis.
        global: usize,
        /// A group's extent along it, which may be zero.
        local: usize,
    },
    /// A work-group would have this many items, which is over [`Space::MAX_GROUP_LEN`].
    #[error("a work-group has at most 1024 items, not {0}")]
    GroupTooLarge(usize),
}

impl RangeError {
    /// Whether the range makes sense, and is only too large. That decides the kind of the error.
    pub fn is_over_limit(&self) -> bool {
        matches!(self, Self::TooLarge | Self::GroupTooLarge(_))
    }
}

/// A checked range. It always has three axes, the unused ones in front with extent 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    /// The first id along each axis.
    pub offset: [usize; 3],
    /// The number of items along each axis.
    pub shape: [usize; 3],
    /// All ones unless `has_groups`.
    pub local: [usize; 3],
    /// Whether it came from an `NdRange`, as a group kernel needs.
    pub has_groups: bool,
    /// The position of the access whose one `usize` says how many of the items run. An earlier stage has checked it.
    pub counter: Option<u32>,
}

impl Space {
    /// The most items in a work-group, on every device. It is the most threads in a CUDA block.
    pub const MAX_GROUP_LEN: usize = 1024;
    /// The one item of a single task.
    pub const SINGLE: Self = Self { offset: [0; 3], shape: [1; 3], local: [1; 3], has_groups: false, counter: None };

    pub(crate) fn new(offset: [usize; 3], shape: [usize; 3]) -> Result<Self, RangeError> {
        match saturating_product(&shape) {
            count if count > 1 << 48 => Err(RangeError::TooLarge),
            _ => Ok(Self { offset, shape, ..Self::SINGLE }),
        }
    }

    pub(crate) fn of_ranges(ranges: &[Range<usize>]) -> Result<Self, RangeError> {
        let mut offset = [0; 3];
        let mut shape = [1; 3];
        for (axis, &Range { start, end }) in (3 - ranges.len()..).zip(ranges) {
            offset[axis] = start;
            shape[axis] = end.checked_sub(start).ok_or(RangeError::Backwards { start, end })?;
        }
        Self::new(offset, shape)
    }

    /// The same range, cut into work-groups.
    pub(crate) fn in_groups(self, local: [usize; 3]) -> Result<Self, RangeError> {
        if self.count() == 0 {
            // Any local size will do, but `precompile` needs one that is real.
            let is_real = (1..=Self::MAX_GROUP_LEN).contains(&saturating_product(&local));
            return Ok(Self { local: if is_real { local } else { self.local }, has_groups: true, ..self });
        }
        let mut axes = self.shape.into_iter().zip(local);
        if let Some((global, local)) = axes.find(|(global, local)| !global.is_multiple_of(*local)) {
            return Err(RangeError::Indivisible { global, local });
        }
        match saturating_product(&local) {
            len if len > Self::MAX_GROUP_LEN => Err(RangeError::GroupTooLarge(len)),
            _ => Ok(Self { local, has_groups: true, ..self }),
        }
    }

    /// The number of work-items: at most 2^48.
    #[inline]
    pub fn count(&self) -> usize {
        saturating_product(&self.shape)
    }

    /// The number of items in one work-group.
    #[inline]
    pub fn group_len(&self) -> usize {
        self.local.iter().product()
    }

    /// The number of work-groups along each axis.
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
