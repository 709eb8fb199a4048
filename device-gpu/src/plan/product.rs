//! The launch of a matrix product. No choice made here changes a bit.

use windrow_algorithms::routine::{self, Product};

use super::layout::THREADS;
use super::record::{Factor, Factors, Grid};

/// The rows and columns of a block's outputs.
type Block = [usize; 2];

/// Square blocks, each with the fewest that make it the best. Smaller ones share fewer loads.
const SQUARE: [(Block, usize); 2] = [([128, 128], 128), ([64, 64], 48)];
/// A thin product is bound by memory, so these keep much of its long factor on the way.
const THIN: [Block; 2] = [[64, 16], [16, 64]];
const SMALL: Block = [16, 16];

/// What a product's code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProductCode {
    pub is_double: bool,
    pub block: Block,
    /// Whether the terms of a line are neighbours, in the left factor and in the right.
    pub by_terms: [bool; 2],
}

fn blocks(product: &Product, [rows, columns]: Block) -> [usize; 3] {
    [
        product.runs().saturating_mul(product.batch),
        product.left.lines.div_ceil(rows),
        product.right.lines.div_ceil(columns),
    ]
}

/// A patch of 8 by 8 `f64` would not fit a thread's registers.
fn squares(product: &Product) -> impl Iterator<Item = (Block, usize)> {
    SQUARE.into_iter().skip(usize::from(product.is_double))
}

fn best_block(product: &Product) -> Block {
    let (rows, columns) = (product.left.lines, product.right.lines);
    let pays = |&(block, least_blocks): &(Block, usize)| {
        let count = blocks(product, block).into_iter().fold(1, usize::saturating_mul);
        rows.min(columns) > block[0] / 2 && count >= least_blocks
    };
    let [tall, wide] = THIN;
    let half = tall[0] / 2;
    match squares(product).find(pays) {
        Some((block, _)) => block,
        None if rows > half && columns <= half => tall,
        None if rows <= half && columns > half => wide,
        None => SMALL,
    }
}

impl ProductCode {
    pub const ENTRIES: &[&str] = &["multiply"];

    pub fn of(product: &Product) -> Self {
        Self::with_block(product, best_block(product))
    }

    /// Those for any extents.
    pub fn possible_for(product: &Product) -> impl Iterator<Item = Self> {
        let all = squares(product).map(|(block, _)| block).chain(THIN).chain([SMALL]);
        all.map(|block| Self::with_block(product, block))
    }

    fn with_block(product: &Product, block: Block) -> Self {
        let by_terms = [product.left, product.right].map(|factor| factor.term_stride == 1);
        Self { is_double: product.is_double, block, by_terms }
    }

    /// How many threads share out a block's rows, and its columns.
    pub fn threads(self) -> [usize; 2] {
        match self.block {
            [rows, columns] if rows > columns => [rows, THREADS / rows],
            [rows, columns] if rows < columns => [THREADS / columns, columns],
            _ => [THREADS.isqrt(); 2],
        }
    }

    /// The terms of a slab. Those of a thin block fill the shared memory.
    pub fn depth(self) -> usize {
        match self.block {
            SMALL => 32,
            block if !THIN.contains(&block) => 16,
            _ if self.is_double => 32,
            _ => 64,
        }
    }
}

pub fn grid(product: &Product) -> Grid {
    let [matrices, outer, inner] = blocks(product, best_block(product));
    Grid { units: matrices * outer * inner, outer, inner, ..Grid::default() }
}

/// Its argument, given the addresses of the accesses.
pub fn factors(product: &Product, accesses: &[u64]) -> Factors {
    let [left, right] = [product.left, product.right].map(|factor| {
        let routine::Factor { slot, lines, matrix_stride, line_stride, term_stride } = factor;
        Factor { data: accesses[slot], lines, matrix_stride, line_stride, term_stride }
    });
    Factors { left, right, chains: accesses[product.chains], batch: product.batch, terms: product.terms }
}
