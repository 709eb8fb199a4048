//! Turns one piece's leaves, or the nodes that its sweeps have left, into roots and results.

use super::fold;
use super::outputs::Outputs;
use super::room;
use crate::operators::algebra::Rules;
use crate::order::tree::{self, Root};

/// Neighbouring subtrees of one level, from the item at `first` on. They are overwritten.
pub struct Nodes<'a, V> {
    pub first: usize,
    pub level: u32,
    pub values: &'a mut [V],
}

/// Adds the largest subtrees that the nodes make. The scratch needs half their length.
#[inline]
pub fn push_nodes<A: Rules>(
    roots: &mut Vec<Root<A::Accumulator>>,
    output: usize,
    nodes: Nodes<'_, A::Accumulator>,
    scratch: &mut [A::Accumulator],
) {
    for (first, level) in tree::subtrees(nodes.first..nodes.first + (nodes.values.len() << nodes.level)) {
        let below = &mut nodes.values[(first - nodes.first) >> nodes.level..][..1 << (level - nodes.level)];
        tree::push::<A>(roots, Root { output, first, level, value: fold::subtree::<A>(below, scratch) });
    }
}

/// The same for rows of `len` items, each of which starts at a node. A row that this thread has seen whole is stored.
pub fn flush_rows<A: Rules>(
    roots: &mut Vec<Root<A::Accumulator>>,
    outputs: &Outputs<A>,
    len: usize,
    Nodes { first, level, mut values }: Nodes<'_, A::Accumulator>,
    scratch: &mut [A::Accumulator],
) {
    let row_nodes = len >> level;
    let mut row = first / len;
    let mut position = first % len;
    while !values.is_empty() {
        if position == 0 && values.len() >= row_nodes {
            let whole = values.split_off_mut(..values.len() / row_nodes * row_nodes).expect("there are so many");
            fold::rows::<A>(whole, scratch, row_nodes, |tree| {
                outputs.store(row, tree);
                row += 1;
            });
            continue;
        }
        let part = values.split_off_mut(..values.len().min((len - position) >> level)).expect("there are so many");
        push_part(roots, outputs, row, len, Nodes { first: position, level, values: part }, scratch);
        row += 1;
        position = 0;
    }
}

/// Adds part of a line of `len` items. If that ends a line which this thread has seen whole, the line is stored.
pub fn push_part<A: Rules>(
    roots: &mut Vec<Root<A::Accumulator>>,
    outputs: &Outputs<A>,
    output: usize,
    len: usize,
    part: Nodes<'_, A::Accumulator>,
    scratch: &mut [A::Accumulator],
) {
    let ends_line = part.first + (part.values.len() << part.level) == len;
    push_nodes::<A>(roots, output, part, scratch);
    // A whole line comes down to one root for each set bit of its length.
    let line = &roots[roots.len().saturating_sub(len.count_ones() as usize)..];
    let places = line.iter().map(|root| (root.output, root.first, root.level));
    if ends_line && places.eq(tree::subtrees(0..len).map(|(first, level)| (output, first, level))) {
        outputs.store(output, tree::fold::<A>(line));
        roots.truncate(roots.len() - line.len());
    }
}

/// Puts the roots of all threads in order, and joins the siblings among them.
pub fn merge_roots<A: Rules>(roots: &mut Vec<Root<A::Accumulator>>) {
    roots.sort_unstable_by_key(|root| (root.output, root.first));
    let sorted = std::mem::take(roots);
    room::reserve(roots, sorted.len());
    sorted.into_iter().for_each(|root| tree::push::<A>(roots, root));
}

/// Stores each line that these roots, which are in order, make up.
pub fn store_lines<A: Rules>(roots: &[Root<A::Accumulator>], outputs: &Outputs<A>) {
    for line in roots.chunk_by(|one, other| one.output == other.output) {
        outputs.store(line[0].output, tree::fold::<A>(line));
    }
}
