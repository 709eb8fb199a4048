//! How the host shares out matrix products.
//!
//! A tile is one block of the outputs of one run, or several if they are small. Each pass takes the next few terms of every
//! run, and the chains wait in the output between passes, so no cut changes a bit.

use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use windrow::host::argument::Binding;
use windrow_reduction::host::passes::{Passes, tile_of};
use windrow_reduction::host::room;

use super::block::{self, Block, Real, Strided};
use crate::routine::{Factor, Product, RUN};

/// With fewer multiplications than this, waking a thread for a tile costs more than it saves.
const TILE_MULTIPLICATIONS: usize = 1 << 21;
/// Blocks get smaller until there are so many, or they would spend too much of their time on packing.
const ENOUGH_BLOCKS: usize = 32;
const LEAST_EDGE: usize = 96;
/// Fewer columns than this leave most lanes idle.
const NARROW: usize = 16;
const CACHE_LINE: usize = 64;

/// # Safety
/// As for [`passes_of`](super::passes_of).
pub unsafe fn passes_of(product: &Product, bindings: &[Binding]) -> Box<dyn Passes> {
    if product.is_double {
        Box::new(Multiplying::<f64>::new(product, bindings))
    } else {
        Box::new(Multiplying::<f32>::new(product, bindings))
    }
}

/// The matrices of one factor, or of the output.
#[derive(Clone, Copy)]
struct Matrices<T> {
    first: Strided<T>,
    distance: usize,
}

impl<T: Copy> Matrices<T> {
    fn of(factor: Factor, bindings: &[Binding]) -> Self {
        let Factor { slot, line_stride, term_stride: stride, matrix_stride, .. } = factor;
        Self { first: Strided { first: bindings[slot].start.cast(), line_stride, stride }, distance: matrix_stride }
    }

    fn get(self, matrix: usize) -> Strided<T> {
        Strided { first: self.first.first.wrapping_add(matrix * self.distance), ..self.first }
    }
}

struct Multiplying<T> {
    left: Matrices<T>,
    right: Matrices<T>,
    chains: Matrices<T>,
    batch: usize,
    terms: usize,
    terms_per_pass: usize,
    /// The rows and columns of a product, and those of a block.
    extents: [usize; 2],
    block: [usize; 2],
    blocks: usize,
    blocks_per_tile: usize,
    /// The first term of the current pass within each run, once one has begun.
    first_term: Option<usize>,
    /// The panels of threads that are between tiles.
    idle_panels: Mutex<Vec<Box<[MaybeUninit<T>]>>>,
}

// SAFETY: the pointers are to elements. The factors are only read, and the blocks of the output are apart.
unsafe impl<T: Real> Send for Multiplying<T> {}
// SAFETY: as above.
unsafe impl<T: Real> Sync for Multiplying<T> {}

impl<T: Real> Multiplying<T> {
    fn new(product: &Product, bindings: &[Binding]) -> Self {
        let &Product { mut left, mut right, batch, terms, .. } = product;
        let mut chains = Strided { first: bindings[product.chains].start.cast(), line_stride: right.lines, stride: 1 };
        // Vectors run along the rows of the output, so a narrow one is computed as its transpose.
        if right.lines < NARROW.min(left.lines) {
            std::mem::swap(&mut left, &mut right);
            std::mem::swap(&mut chains.line_stride, &mut chains.stride);
        }
        let extents = [left.lines, right.lines];
        let count =
            |block: [usize; 2]| product.runs() * batch * extents[0].div_ceil(block[0]) * extents[1].div_ceil(block[1]);
        let mut block = [block::ROWS, block::COLUMNS];
        // A thin product is bound by memory, which wants long rows.
        let enough = if extents[0] < LEAST_EDGE { ENOUGH_BLOCKS / 4 } else { ENOUGH_BLOCKS };
        while count(block) < enough && block[1] / 2 >= LEAST_EDGE {
            block[usize::from(block[1] > 2 * block[0] || block[0] / 2 < LEAST_EDGE)] /= 2;
        }
        let block = [0, 1].map(|axis| block[axis].min(extents[axis]));
        // A single row has no panels to keep in the cache, and memory wants long lines of terms.
        let terms_per_pass = if extents[0] == 1 && right.term_stride == 1 { RUN } else { block::TERMS };
        let multiplications = block[0].max(NARROW) * block[1].max(NARROW) * terms.clamp(NARROW, terms_per_pass);
        Self {
            left: Matrices::of(left, bindings),
            right: Matrices::of(right, bindings),
            chains: Matrices { first: chains, distance: extents[0] * extents[1] },
            batch,
            terms,
            terms_per_pass,
            extents,
            block,
            blocks: count(block),
            blocks_per_tile: TILE_MULTIPLICATIONS.div_ceil(multiplications),
            first_term: None,
            idle_panels: Mutex::default(),
        }
    }

    /// A block of the current pass, unless its run has ended.
    fn block(&self, number: usize) -> Option<Block<T>> {
        let [down, across] = [0, 1].map(|axis| self.extents[axis].div_ceil(self.block[axis]));
        let rows = tile_of(self.extents[0], self.block[0], number % down);
        let columns = tile_of(self.extents[1], self.block[1], number / down % across);
        let matrix = number / down / across;
        let first_term = self.first_term?;
        let term = matrix / self.batch * RUN + first_term;
        (term < self.terms).then(|| Block {
            left: self.left.get(matrix % self.batch).starting_at(rows.start, term),
            right: self.right.get(matrix % self.batch).starting_at(columns.start, term),
            output: self.chains.get(matrix).starting_at(rows.start, columns.start),
            rows: rows.len(),
            columns: columns.len(),
            terms: self.terms_per_pass.min(self.terms - term),
            is_first: first_term == 0,
        })
    }
}

impl<T: Real> Passes for Multiplying<T> {
    unsafe fn next_pass(&mut self) -> Option<usize> {
        const { assert!(RUN.is_multiple_of(block::TERMS)) };
        let first_term = *self.first_term.insert(self.first_term.map_or(0, |before| before + self.terms_per_pass));
        (first_term < self.terms.min(RUN)).then(|| self.blocks.div_ceil(self.blocks_per_tile))
    }

    unsafe fn run_tile(&self, tile: usize) {
        let idle_panels = || self.idle_panels.lock().unwrap_or_else(PoisonError::into_inner);
        let len = block::panel_room(self.block[0], self.block[1], self.terms.min(block::TERMS));
        let idle = idle_panels().pop();
        let mut memory = idle.unwrap_or_else(|| room::uninitialised(len + CACHE_LINE));
        let misalignment = memory.as_ptr().align_offset(CACHE_LINE).min(CACHE_LINE);
        for block in tile_of(self.blocks, self.blocks_per_tile, tile).filter_map(|number| self.block(number)) {
            // SAFETY: recording has checked the extents, and the block is this tile's.
            unsafe { T::multiply(&block, &mut memory[misalignment..]) };
        }
        idle_panels().push(memory);
    }
}
