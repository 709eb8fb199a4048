//! The readers that a buffer's next writers must wait for.
//!
//! Every unfinished reader of an element is here, or is followed by a join that is, or by a writer of that element.
//! Readers of one range are a *group*. Most buffers have few groups, which are searched one by one. Further ones are
//! filed under the blocks that their ranges are made of.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::blocks::{Block, contains, retain_overlapping};
use super::registration::{Nodes, Registration};

const MAX_GROUPS: usize = 8;
/// Fewer entries are not worth sweeping.
const LEAST_SWEEP: usize = 64;

#[derive(Default)]
pub struct Readers {
    groups: SmallVec<[(Range<usize>, Nodes); 1]>,
    filed: BTreeMap<Block, Nodes>,
    /// The number of filed entries that the last sweep left.
    swept_len: usize,
}

impl Readers {
    /// Notes the node that is being registered as a reader.
    pub fn add(&mut self, elements: &Range<usize>, registration: &mut Registration<'_>) {
        let position = self.groups.iter().position(|(known, _)| known == elements).unwrap_or_else(|| {
            self.make_room(registration);
            self.groups.push((elements.clone(), Nodes::new()));
            self.groups.len() - 1
        });
        let readers = &mut self.groups[position].1;
        readers.push(registration.node.clone());
        registration.shorten(readers, false);
    }

    /// Has the node that is being registered follow the readers of what it writes.
    pub fn precede_writer(&mut self, elements: &Range<usize>, registration: &mut Registration<'_>) {
        // Says whether the readers still matter to other writers.
        let mut follow = |read: &Range<usize>, readers: &mut Nodes| {
            readers.retain(|reader| !reader.is_finished());
            readers.iter().for_each(|reader| registration.follow(reader, false));
            !readers.is_empty() && !contains(elements, read)
        };
        let is_apart = |read: &Range<usize>| read.end <= elements.start || elements.end <= read.start;
        self.groups.retain(|(read, readers)| is_apart(read) || follow(read, readers));
        if !self.filed.is_empty() {
            retain_overlapping(&mut self.filed, elements, |block, readers| follow(&block.elements(), readers));
        }
    }

    fn make_room(&mut self, registration: &mut Registration<'_>) {
        if self.groups.len() < MAX_GROUPS {
            return;
        }
        let (elements, mut readers) = self.groups.remove(0);
        if has_unfinished(&mut readers) {
            for block in Block::all_in(elements) {
                let filed = self.filed.entry(block).or_default();
                filed.extend(readers.iter().cloned());
                registration.shorten(filed, false);
            }
        }
        // Sweeping at each doubling costs a constant per entry.
        if self.filed.len() > LEAST_SWEEP.max(2 * self.swept_len) {
            self.filed.retain(|_, readers| has_unfinished(readers));
            self.swept_len = self.filed.len();
        }
    }
}

/// Forgets the others.
fn has_unfinished(readers: &mut Nodes) -> bool {
    readers.retain(|reader| !reader.is_finished());
    !readers.is_empty()
}
