//! The stages that are no kernels. They name their buffers by position among the command's accesses.
//!
//! Recording has checked that each access has the type and the length that is said here. An output overlaps no other
//! access of the routine, except that a sort's may be its own input.

use std::alloc::Layout;

use crate::keys::{Direction, KeyType};

/// A stage that a back end runs with code of its own.
#[derive(Clone, Copy, Debug)]
pub enum Routine {
    /// A stable sort.
    Sort(Sort),
    /// Matrix products.
    Product(Product),
}

/// Where a sort finds something, and where it leaves that.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// The input.
    pub from: usize,
    /// The output, which may be the same access.
    pub to: usize,
}

/// What a sort gives.
#[derive(Clone, Copy, Debug)]
pub enum Sorted {
    /// The keys.
    Keys(Move),
    /// The keys, and a value beside each.
    Pairs {
        /// The keys.
        keys: Move,
        /// The values.
        values: Move,
        /// That of a value. Its size and its alignment are 4 or 8.
        value: Layout,
    },
    /// Only the position that each key had, as a `usize`.
    Positions(Move),
}

/// A stable sort, by one byte of the keys' ranks after another.
#[derive(Clone, Copy, Debug)]
pub struct Sort {
    /// The keys' type.
    pub key: KeyType,
    /// Which come first.
    pub direction: Direction,
    /// The length of every buffer.
    pub len: usize,
    /// The one `usize` that says how many elements count, unless all do. An earlier stage has checked it.
    pub counter: Option<usize>,
    /// The buffers.
    pub sorted: Sorted,
}

impl Sort {
    /// The input of keys.
    pub fn keys(&self) -> usize {
        let (Sorted::Keys(keys) | Sorted::Pairs { keys, .. } | Sorted::Positions(keys)) = self.sorted;
        keys.from
    }

    /// The output of keys, if there is one.
    pub fn sorted_keys(&self) -> Option<usize> {
        match self.sorted {
            Sorted::Keys(keys) | Sorted::Pairs { keys, .. } => Some(keys.to),
            Sorted::Positions(_) => None,
        }
    }

    /// The input of what moves with the keys, if there is one.
    pub fn values(&self) -> Option<usize> {
        if let Sorted::Pairs { values, .. } = self.sorted { Some(values.from) } else { None }
    }

    /// The output of what moves with the keys, if anything does.
    pub fn sorted_values(&self) -> Option<usize> {
        match self.sorted {
            Sorted::Keys(_) => None,
            Sorted::Pairs { values, .. } | Sorted::Positions(values) => Some(values.to),
        }
    }

    /// The layout of what moves with each key.
    pub fn value(&self) -> Layout {
        match self.sorted {
            Sorted::Keys(_) => Layout::new::<()>(),
            Sorted::Pairs { value, .. } => value,
            Sorted::Positions(_) => Layout::new::<usize>(),
        }
    }
}

/// The terms of one chain of `mul_add`. It is fixed for ever.
pub const RUN: usize = 4096;

/// One factor of each product, as lines of terms: the rows of the left one, or the columns of the right one.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    /// Its access.
    pub slot: usize,
    /// The lines of one matrix.
    pub lines: usize,
    /// How many elements apart the matrices are. It is 0 if all products share one.
    pub matrix_stride: usize,
    /// How many elements apart the lines are.
    pub line_stride: usize,
    /// How many elements apart a line's terms are.
    pub term_stride: usize,
}

/// The chains of a batch of matrix products. A later stage joins the runs, if there are several.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// Whether the elements are `f64`, and not `f32`.
    pub is_double: bool,
    /// The number of products. Neither this nor any extent is 0.
    pub batch: usize,
    /// The length of the inner axis.
    pub terms: usize,
    /// The left factor.
    pub left: Factor,
    /// The right factor.
    pub right: Factor,
    /// The output, of the shape `[runs, batch, left.lines, right.lines]`.
    pub chains: usize,
}

impl Product {
    /// The runs of the inner axis.
    pub fn runs(&self) -> usize {
        self.terms.div_ceil(RUN)
    }
}

impl Routine {
    /// About how long it takes on a large GPU.
    pub fn gpu_milliseconds(&self) -> f32 {
        match self {
            Self::Sort(sort) => {
                sort.len as f32 * (sort.key.bytes * (sort.key.bytes + sort.value().size())) as f32 / 7e8
            }
            Self::Product(Product { batch, terms, left, right, .. }) => {
                // A thin product is bound by memory.
                let outputs = left.lines.max(16) as f32 * right.lines.max(16) as f32;
                *batch as f32 * outputs * *terms as f32 / 2e10
            }
        }
    }
}
