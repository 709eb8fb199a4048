//! Aligned runs of elements. Any range is made of few, and overlapping ranges share most of them.

use std::collections::BTreeMap;
use std::ops::Range;

/// The `2^level` elements from `index * 2^level` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    level: u32,
    index: usize,
}

impl Block {
    /// The largest blocks that a range is made of, in order.
    pub fn all_in(Range { mut start, end }: Range<usize>) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let level = (end - start).checked_ilog2()?.min(start.trailing_zeros());
            let block = Self { level, index: start >> level };
            start += 1 << level;
            Some(block)
        })
    }

    fn around(element: usize, level: u32) -> Self {
        Self { level, index: element >> level }
    }

    pub fn elements(self) -> Range<usize> {
        self.index << self.level..(self.index + 1) << self.level
    }

    /// The block must have more than one element.
    pub fn halves(self) -> [Self; 2] {
        [0, 1].map(|half| Self { level: self.level - 1, index: 2 * self.index + half })
    }
}

/// Visits the entries that have some of these elements, and removes those for which `keep` says no.
pub fn retain_overlapping<T>(
    map: &mut BTreeMap<Block, T>,
    elements: &Range<usize>,
    mut keep: impl FnMut(Block, &mut T) -> bool,
) {
    let mut next = level_from(map, 0);
    while let Some(level) = next {
        let overlapping = Block::around(elements.start, level)..=Block::around(elements.end - 1, level);
        map.extract_if(overlapping, |block, entry| !keep(*block, entry)).for_each(drop);
        next = level_from(map, level + 1);
    }
}

/// Whether some entry has no other elements than these.
pub fn has_any_within<T>(map: &BTreeMap<Block, T>, elements: &Range<usize>) -> bool {
    let mut levels = std::iter::successors(level_from(map, 0), |level| level_from(map, level + 1));
    levels.any(|level| {
        // Only the first can start too early.
        let mut candidates = map.range(Block::around(elements.start, level)..).take(2);
        candidates.any(|(block, _)| contains(elements, &block.elements()))
    })
}

/// The lowest level from this one up that has an entry.
fn level_from<T>(map: &BTreeMap<Block, T>, level: u32) -> Option<u32> {
    map.range(Block { level, index: 0 }..).next().map(|(block, _)| block.level)
}

pub fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
