//! The launch of a matrix product. No choice made here changes a bit.

use windrow_algorithms::routine::{self, Product};

use super::record::{Factor, Factors, Grid};

/// The edges of a block's outputs, each with the fewest blocks that make it the best. Smaller ones share fewer loads.
const EDGES: [(usize, usize); 3] = [(128, 128), (64, 48), (16, 0)];

/// What a product's code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProductCode {
    pub is_double: bool,
    pub edge: usize,
    /// Whether the terms of a line are neighbours, in the left factor and in the right.
    pub by_terms: [bool; 2],
}

fn blocks(product: &Product, edge: usize) -> [usize; 3] {
    [
        product.runs().saturating_mul(product.batch),
        product.left.lines.div_ceil(edge),
        product.right.lines.div_ceil(edge),
    ]
}

/// A patch of 8 by 8 `f64` would not fit a thread's registers.
fn edges(product: &Product) -> &'static [(usize, usize)] {
    &EDGES[usize::from(product.is_double)..]
}

impl ProductCode {
    pub const ENTRIES: &[&str] = &["multiply"];

    pub fn of(product: &Product) -> Self {
        let thinnest = product.left.lines.min(product.right.lines);
        let pays = |&&(edge, least_blocks): &&(usize, usize)| {
            thinnest > edge / 2 && blocks(product, edge).into_iter().fold(1, usize::saturating_mul) >= least_blocks
        };
        let [.., smallest] = EDGES;
        Self::with_edge(product, edges(product).iter().find(pays).unwrap_or(&smallest).0)
    }

    /// Those for any extents.
    pub fn possible_for(product: &Product) -> impl Iterator<Item = Self> {
        edges(product).iter().map(|&(edge, _)| Self::with_edge(product, edge))
    }

    fn with_edge(product: &Product, edge: usize) -> Self {
        let by_terms = [product.left, product.right].map(|factor| factor.term_stride == 1);
        Self { is_double: product.is_double, edge, by_terms }
    }

    /// The terms of a slab.
    pub fn depth(self) -> usize {
        if self.edge > 16 { 16 } else { 32 }
    }
}

pub fn grid(product: &Product) -> Grid {
    let [matrices, outer, inner] = blocks(product, ProductCode::of(product).edge);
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
