//! The items that a partial covers.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// Ranges that are not empty, and neither overlap nor touch. Adding one takes logarithmic time.
#[derive(Clone, Default)]
pub struct Ranges {
    end_by_start: BTreeMap<usize, usize>,
}

impl Ranges {
    /// In ascending order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + ExactSizeIterator {
        self.end_by_start.iter().map(|(&start, &end)| start..end)
    }

    pub fn is_empty(&self) -> bool {
        self.end_by_start.is_empty()
    }

    /// From the first item to the end of the last.
    pub fn span(&self) -> Option<Range<usize>> {
        let first = self.iter().next()?;
        let last = self.iter().next_back()?;
        Some(first.start..last.end)
    }

    /// The first run of items that are missing, counting from 0 to the last item.
    pub fn first_gap(&self) -> Option<Range<usize>> {
        let mut ranges = self.iter();
        let first = ranges.next()?;
        if first.start > 0 { Some(0..first.start) } else { ranges.next().map(|second| first.end..second.start) }
    }

    /// The items between the two spans, if those are apart.
    pub fn gap_to(&self, other: &Self) -> Option<Range<usize>> {
        let own = self.span()?;
        let other = other.span()?;
        let gap = own.end.min(other.end)..own.start.max(other.start);
        (!gap.is_empty()).then_some(gap)
    }

    /// The first run of items that both cover.
    pub fn first_overlap(&self, other: &Self) -> Option<Range<usize>> {
        other.iter().find_map(|range| {
            let reaching_in = self.end_by_start.range(..range.start).next_back().filter(|(_, end)| **end > range.start);
            let (&start, &end) = reaching_in.or_else(|| self.end_by_start.range(range.clone()).next())?;
            Some(start.max(range.start)..end.min(range.end))
        })
    }

    /// Adds a range that overlaps none of these, and joins it to those that it touches.
    pub fn insert(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let end = self.end_by_start.remove(&range.end).unwrap_or(range.end);
        match self.end_by_start.range_mut(..range.start).next_back() {
            Some((_, earlier_end)) if *earlier_end == range.start => *earlier_end = end,
            _ => _ = self.end_by_start.insert(range.start, end),
        }
    }
}

impl fmt::Debug for Ranges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
