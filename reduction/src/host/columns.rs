//! The tree down many neighbouring lines at once, so that the host reads memory in rows and joins whole vectors.

use super::forest::{Row, join_rows};
use super::room::copy_of;
use crate::operators::algebra::Rules;
use crate::order::tree::Root;

/// A stack of roots for the `width` lines from one output on. The values of each entry are a row of `values`.
pub struct Columns<A: Rules> {
    entries: Vec<Root<()>>,
    values: Vec<A::Accumulator>,
    width: usize,
}

impl<A: Rules> Columns<A> {
    pub fn new() -> Self {
        Self { entries: Vec::new(), values: Vec::new(), width: 0 }
    }

    fn join_top_two(&mut self) {
        let top = self.values.len() - self.width;
        let (below, above) = self.values.split_at_mut(top);
        join_rows::<A>(&mut below[top - self.width..], above);
        self.values.truncate(top);
        self.entries.pop();
    }

    /// Adds leaf `position` of the lines from `output` on. A stack that this does not continue goes to `loose`.
    pub fn push(
        &mut self,
        output: usize,
        position: usize,
        row: &[A::Accumulator],
        loose: impl FnMut(Root<Row<A::Accumulator>>),
    ) {
        if self
            .entries
            .last()
            .is_some_and(|top| top.output != output || top.end() != position || self.width != row.len())
        {
            self.drain(loose);
        }
        self.width = row.len();
        let leaf = Root { output, first: position, level: 0, value: () };
        let Some(top) = self.entries.last_mut().filter(|top| top.is_left_sibling_of(&leaf)) else {
            self.entries.push(leaf);
            return self.values.extend_from_slice(row);
        };
        top.level = 1;
        let top_row = self.values.len() - self.width;
        join_rows::<A>(&mut self.values[top_row..], row);
        while let [.., left, right] = &mut self.entries[..]
            && left.is_left_sibling_of(right)
        {
            left.level += 1;
            self.join_top_two();
        }
    }

    /// Hands over each line's tree, if the stack holds all `len` leaves.
    pub fn complete(&mut self, len: usize, mut store: impl FnMut(usize, A::Accumulator)) {
        if self.entries.first().is_some_and(|bottom| bottom.first == 0)
            && self.entries.last().is_some_and(|top| top.end() == len)
        {
            while self.entries.len() > 1 {
                self.join_top_two();
            }
            let output = self.entries[0].output;
            self.values.drain(..).enumerate().for_each(|(line, value)| store(output + line, value));
            self.entries.clear();
        }
    }

    pub fn drain(&mut self, mut loose: impl FnMut(Root<Row<A::Accumulator>>)) {
        for (Root { output, first, level, .. }, row) in
            self.entries.drain(..).zip(self.values.chunks(self.width.max(1)))
        {
            loose(Root { output, first, level, value: copy_of(row).into() });
        }
        self.values.clear();
    }
}
