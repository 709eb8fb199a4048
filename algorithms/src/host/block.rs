//! One block of a matrix product on one thread: both factors are packed into panels, and each pair of panels goes through a
//! patch of accumulators that fills the vector registers.
//!
//! Each output is one chain of `mul_add` in the order of the terms. A lane holds one output, so vectors change no bit.

use std::mem::MaybeUninit;

use windrow::host::simd::{InstructionSet, vectorised};

/// A packed block has at most so many rows, columns and terms. Then a panel stays in the first-level cache, and the rest
/// of the other factor in the second.
pub const ROWS: usize = 240;
pub const COLUMNS: usize = 512;
pub const TERMS: usize = 256;

/// `f32` or `f64`.
pub trait Real: Copy + Default + Send + Sync + 'static {
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// # Safety
    /// As for [`Block::multiply`].
    unsafe fn multiply(block: &Block<Self>, panels: &mut [MaybeUninit<Self>]);
}

macro_rules! reals {
    ($($real:ty: $lanes:literal;)*) => {$(
        impl Real for $real {
            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                <$real>::mul_add(self, factor, addend)
            }

            unsafe fn multiply(block: &Block<Self>, panels: &mut [MaybeUninit<Self>]) {
                vectorised(
                    #[inline(always)]
                    // SAFETY: the caller's promise is the same.
                    |compiled| unsafe {
                        match compiled.set() {
                            _ if block.rows == 1 => block.multiply_vector(),
                            InstructionSet::Avx512 => block.multiply::<6, { 8 * $lanes }>(panels),
                            _ => block.multiply::<6, { 2 * $lanes }>(panels),
                        }
                    },
                );
            }
        }
    )*};
}

// The lanes of an AVX2 register.
reals! {
    f32: 8;
    f64: 4;
}

/// Elements in lines. A factor's lines are of terms, and the output's are rows.
#[derive(Clone, Copy)]
pub struct Strided<T> {
    pub first: *mut T,
    pub line_stride: usize,
    pub stride: usize,
}

impl<T> Strided<T> {
    #[inline(always)]
    pub fn at(&self, line: usize, position: usize) -> *mut T {
        self.first.wrapping_add(line * self.line_stride + position * self.stride)
    }

    /// The same from another element on.
    pub fn starting_at(self, line: usize, position: usize) -> Self {
        Self { first: self.at(line, position), ..self }
    }
}

/// Some terms of some outputs.
pub struct Block<T> {
    pub left: Strided<T>,
    pub right: Strided<T>,
    pub output: Strided<T>,
    pub rows: usize,
    pub columns: usize,
    pub terms: usize,
    /// Whether the chains start here, from +0. Otherwise they go on from the output.
    pub is_first: bool,
}

/// The elements that the panels of a block of at most these extents take, under any instruction set.
pub fn panel_room(rows: usize, columns: usize, terms: usize) -> usize {
    (rows.next_multiple_of(6) + columns.next_multiple_of(64)) * terms
}

/// Copies a factor into panels, in each of which `WIDTH` lines stand side by side, term after term. Zeros fill the last.
///
/// # Safety
/// The factor must have so many lines and terms.
#[inline(always)]
unsafe fn pack<T: Real, const WIDTH: usize>(
    from: Strided<T>,
    lines: usize,
    terms: usize,
    room: &mut [MaybeUninit<T>],
) -> &[[T; WIDTH]] {
    let panels = &mut room.as_chunks_mut::<WIDTH>().0[..lines.div_ceil(WIDTH) * terms];
    // Either way the factor is read in the order of its memory.
    let whole_panels = if from.line_stride == 1 { lines / WIDTH } else { 0 };
    for term in 0..terms {
        for panel in 0..whole_panels {
            // SAFETY: these lines exist, and are neighbours.
            panels[panel * terms + term] = unsafe { from.at(panel * WIDTH, term).cast::<[_; WIDTH]>().read() };
        }
    }
    for (panel, first) in panels.chunks_exact_mut(terms).zip((0..lines).step_by(WIDTH)).skip(whole_panels) {
        if lines - first < WIDTH {
            panel.fill([MaybeUninit::new(T::default()); WIDTH]);
        }
        for line in 0..WIDTH.min(lines - first) {
            for (term, packed) in panel.iter_mut().enumerate() {
                // SAFETY: this line and this term exist.
                packed[line].write(unsafe { *from.at(first + line, term) });
            }
        }
    }
    // SAFETY: every element has just been written.
    unsafe { std::slice::from_raw_parts(panels.as_ptr().cast(), panels.len()) }
}

#[inline(always)]
fn chain<T: Real, const HEIGHT: usize, const WIDTH: usize>(
    left: &[[T; HEIGHT]],
    right: &[[T; WIDTH]],
    mut patch: [[T; WIDTH]; HEIGHT],
) -> [[T; WIDTH]; HEIGHT] {
    for (left, right) in left.iter().zip(right) {
        for row in 0..HEIGHT {
            for column in 0..WIDTH {
                patch[row][column] = left[row].mul_add(right[column], patch[row][column]);
            }
        }
    }
    patch
}

impl<T: Real> Block<T> {
    /// # Safety
    /// The factors and the output must have these extents, which must not be 0, and no other thread may use the output.
    #[inline(always)]
    unsafe fn multiply<const HEIGHT: usize, const WIDTH: usize>(&self, panels: &mut [MaybeUninit<T>]) {
        let (for_right, for_left) = panels.split_at_mut(self.columns.next_multiple_of(WIDTH) * self.terms);
        // SAFETY: the caller vouches for the extents, and each patch is within them.
        unsafe {
            let left = pack::<T, HEIGHT>(self.left, self.rows, self.terms, for_left);
            let right = pack::<T, WIDTH>(self.right, self.columns, self.terms, for_right);
            for (left, row) in left.chunks_exact(self.terms).zip((0..).step_by(HEIGHT)) {
                for (right, column) in right.chunks_exact(self.terms).zip((0..).step_by(WIDTH)) {
                    let extents = [HEIGHT.min(self.rows - row), WIDTH.min(self.columns - column)];
                    self.extend_chains(left, right, self.output.starting_at(row, column), extents);
                }
            }
        }
    }

    /// A single row uses each element of the right factor once, so packing that would only cost.
    ///
    /// # Safety
    /// As for `multiply`, and there must be one row.
    #[inline(always)]
    unsafe fn multiply_vector(&self) {
        /// So many chains hide each other's latency.
        const CHAINS: usize = 8;
        let mut sums = [T::default(); COLUMNS];
        let sums = &mut sums[..self.columns];
        // SAFETY: the caller vouches for the extents, and every index stays within them.
        unsafe {
            if !self.is_first {
                sums.iter_mut().enumerate().for_each(|(column, sum)| *sum = *self.output.at(0, column));
            }
            if self.right.line_stride == 1 {
                for term in 0..self.terms {
                    let factor = *self.left.at(0, term);
                    let row = std::slice::from_raw_parts(self.right.at(0, term), self.columns);
                    sums.iter_mut().zip(row).for_each(|(sum, &right)| *sum = factor.mul_add(right, *sum));
                }
            } else {
                let (groups, rest) = sums.as_chunks_mut::<CHAINS>();
                let first_of_rest = groups.len() * CHAINS;
                for (group, first) in groups.iter_mut().zip((0..).step_by(CHAINS)) {
                    *group = self.chain_columns(first, *group);
                }
                for (sum, column) in rest.iter_mut().zip(first_of_rest..) {
                    [*sum] = self.chain_columns(column, [*sum]);
                }
            }
            sums.iter().enumerate().for_each(|(column, &sum)| *self.output.at(0, column) = sum);
        }
    }

    /// # Safety
    /// The first row, and `N` columns from `first` on, must exist.
    #[inline(always)]
    unsafe fn chain_columns<const N: usize>(&self, first: usize, mut sums: [T; N]) -> [T; N] {
        for term in 0..self.terms {
            // SAFETY: the caller's promise.
            let left = unsafe { *self.left.at(0, term) };
            for (k, sum) in sums.iter_mut().enumerate() {
                // SAFETY: as above. Plain reads would be merged into a gather, which some processors take slowly.
                let right = unsafe { self.right.at(first + k, term).read_volatile() };
                *sum = left.mul_add(right, *sum);
            }
        }
        sums
    }

    /// # Safety
    /// The output must have so many rows and columns, at most those of a patch.
    #[inline(always)]
    unsafe fn extend_chains<const HEIGHT: usize, const WIDTH: usize>(
        &self,
        left: &[[T; HEIGHT]],
        right: &[[T; WIDTH]],
        output: Strided<T>,
        [rows, columns]: [usize; 2],
    ) {
        let zeros = [[T::default(); WIDTH]; HEIGHT];
        if [rows, columns] == [HEIGHT, WIDTH] && output.stride == 1 {
            let row_at = |row: usize| output.at(row, 0).cast::<[T; WIDTH]>();
            // SAFETY: each row of the patch is in the output, in one piece.
            unsafe {
                let before = if self.is_first { zeros } else { std::array::from_fn(|row| row_at(row).read()) };
                for (row, after) in chain(left, right, before).into_iter().enumerate() {
                    row_at(row).write(after);
                }
            }
            return;
        }
        let places = || (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
        let mut before = zeros;
        if !self.is_first {
            // SAFETY: these places are in the output.
            places().for_each(|(row, column)| before[row][column] = unsafe { *output.at(row, column) });
        }
        // Otherwise the indexing on either side would keep the patch out of the registers.
        let after = std::hint::black_box(chain(left, right, std::hint::black_box(before)));
        // SAFETY: as above.
        places().for_each(|(row, column)| unsafe { *output.at(row, column) = after[row][column] });
    }
}
