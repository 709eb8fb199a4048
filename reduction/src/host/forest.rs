//! Subtrees that wait for their siblings, which any thread may bring in any order.
//!
//! Siblings are joined as soon as both are here, and a line is stored as soon as it is whole. So what waits is in
//! proportion to the lines under way, and not to the items.

use std::collections::HashMap;

use smallvec::SmallVec;
use windrow::host::simd::vectorised;

use super::outputs::Outputs;
use super::room::reserve;
use crate::operators::algebra::{Rules, join};
use crate::order::tree::{self, Root};

/// The values of neighbouring lines.
pub type Row<V> = SmallVec<[V; 1]>;

/// The same subtree of `width` lines from `output` on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    output: usize,
    width: usize,
    first: usize,
    level: u32,
}

pub struct Forest<A: Rules> {
    rows: HashMap<Key, Row<A::Accumulator>>,
    /// The number of values in all rows.
    len: usize,
    /// The length of a line, if lines are stored here.
    line_len: Option<usize>,
}

pub fn join_rows<A: Rules>(left: &mut [A::Accumulator], right: &[A::Accumulator]) {
    vectorised(
        #[inline(always)]
        |_| left.iter_mut().zip(right).for_each(|(left, right)| *left = join::<A>(*left, *right)),
    );
}

impl<A: Rules> Forest<A> {
    pub fn new(line_len: Option<usize>) -> Self {
        Self { rows: HashMap::new(), len: 0, line_len }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.len * size_of::<A::Accumulator>() + self.rows.len() * 2 * size_of::<(Key, Row<A::Accumulator>)>()
    }

    pub fn plant(&mut self, root: Root<Row<A::Accumulator>>, outputs: &Outputs<A>) {
        let Root { output, first, level, value: mut row } = root;
        let mut key = Key { output, width: row.len(), first, level };
        while let Some(mut sibling) = self.take(Key { first: key.first ^ (1 << key.level), ..key }) {
            if key.first >> key.level & 1 == 1 {
                std::mem::swap(&mut row, &mut sibling);
            }
            join_rows::<A>(&mut row, &sibling);
            key = Key { first: key.first & !(1 << key.level), level: key.level + 1, ..key };
        }
        self.rows.try_reserve(1).unwrap_or_else(|_| super::room::lack(self.bytes()));
        self.len += key.width;
        self.rows.insert(key, row);
        if let Some(len) = self.line_len {
            self.store_if_whole(key, len, outputs);
        }
    }

    fn take(&mut self, key: Key) -> Option<Row<A::Accumulator>> {
        self.rows.remove(&key).inspect(|_| self.len -= key.width)
    }

    fn store_if_whole(&mut self, planted: Key, len: usize, outputs: &Outputs<A>) {
        let line = || tree::subtrees(0..len).map(|(first, level)| Key { first, level, ..planted });
        if !line().any(|key| key == planted) || !line().all(|key| self.rows.contains_key(&key)) {
            return;
        }
        let mut rows = Vec::from_iter(line().filter_map(|key| self.take(key)));
        let mut trees = rows.pop().expect("the planted row is one of them");
        while let Some(mut left) = rows.pop() {
            join_rows::<A>(&mut left, &trees);
            trees = left;
        }
        trees.iter().enumerate().for_each(|(line, &tree)| outputs.store(planted.output + line, tree));
    }

    /// Moves all of another forest into this one.
    pub fn absorb(&mut self, other: &mut Self, outputs: &Outputs<A>) {
        other.len = 0;
        for (Key { output, first, level, .. }, value) in other.rows.drain() {
            self.plant(Root { output, first, level, value }, outputs);
        }
    }

    /// Gives up what is left, line by line.
    pub fn clear_into(&mut self, roots: &mut Vec<Root<A::Accumulator>>) {
        reserve(roots, std::mem::take(&mut self.len));
        for (Key { output, first, level, .. }, row) in self.rows.drain() {
            roots.extend(row.iter().zip(output..).map(|(&value, output)| Root { output, first, level, value }));
        }
    }
}
