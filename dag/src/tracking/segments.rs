//! A buffer as runs of elements, each with its last writer and the places that hold its contents.
//!
//! The segments are apart and cover the buffer. A writer that is forgotten has finished and succeeded.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Range;
use std::sync::Arc;

use super::place::Place;
use super::registration::Registration;
use crate::device::DeviceId;
use crate::graph::node::Node;
use crate::memory::storage::Storage;

#[derive(Clone)]
pub struct Segment {
    elements: Range<usize>,
    /// A failed writer stays, and fails whoever reads.
    pub writer: Option<Arc<Node>>,
    /// Where the writer left the contents, or `None` for zeros, which every place has.
    home: Option<Place>,
    /// Other places that have them, or will once the transfer has finished.
    replicas: Vec<(Option<DeviceId>, Option<Arc<Node>>)>,
}

pub struct Segments {
    /// By their ends.
    earlier: BTreeMap<usize, Segment>,
    /// Most buffers have no other, and so allocate nothing.
    last: Segment,
}

impl Segments {
    pub fn new(len: usize, home: Option<Place>) -> Self {
        Self { earlier: BTreeMap::new(), last: Segment { elements: 0..len, writer: None, home, replicas: Vec::new() } }
    }

    /// The segments that have some of these elements, in order.
    pub fn overlapping(&mut self, elements: &Range<usize>) -> impl Iterator<Item = &mut Segment> {
        let end = elements.end;
        let earlier = self.earlier.range_mut((Excluded(elements.start), Unbounded)).map(|(_, segment)| segment);
        earlier.chain([&mut self.last]).take_while(move |segment| segment.elements.start < end)
    }

    /// Makes a segment start at `at`, if `is_wanted` says so of the one that has it.
    pub fn cut(&mut self, at: usize, is_wanted: impl FnOnce(&mut Segment) -> bool) {
        if at == 0 || at >= self.last.elements.end {
            return;
        }
        let Some(segment) = self.overlapping(&(at..at)).next() else { return };
        if is_wanted(segment) {
            let before = Segment { elements: segment.elements.start..at, ..segment.clone() };
            segment.elements.start = at;
            self.earlier.insert(at, before);
        }
    }

    /// Replaces the segments of a range that has been cut at both ends.
    pub fn replace(&mut self, elements: Range<usize>, writer: Arc<Node>, home: Place) {
        let Range { start, end } = elements;
        if !self.earlier.is_empty() {
            self.earlier.extract_if(start + 1..end, |_, _| true).for_each(drop);
        }
        let segment = Segment { elements, writer: Some(writer), home: Some(home), replicas: Vec::new() };
        if end == self.last.elements.end {
            self.last = segment;
        } else {
            self.earlier.insert(end, segment);
        }
    }

    /// Joins neighbours that no longer differ, so that many small writes need one transfer.
    pub fn coalesce(&mut self, elements: &Range<usize>) {
        if self.earlier.is_empty() {
            return;
        }
        let mut absorbed = Vec::new();
        let mut previous: Option<&mut Segment> = None;
        for segment in self.overlapping(elements) {
            segment.forget_finished();
            if let Some(previous) = previous.filter(|previous| previous.is_like(segment)) {
                segment.elements.start = previous.elements.start;
                absorbed.push(previous.elements.end);
            }
            previous = Some(segment);
        }
        for end in absorbed {
            self.earlier.remove(&end);
        }
    }
}

impl Segment {
    fn forget_finished(&mut self) {
        self.writer.take_if(|writer| writer.has_succeeded());
        self.forget_transfers();
    }

    /// A transfer that failed left no copy, so the next reader tries again.
    fn forget_transfers(&mut self) {
        self.replicas.retain_mut(|(_, transfer)| {
            let has_finished = transfer.as_ref().is_some_and(|transfer| transfer.is_finished());
            !has_finished || transfer.take_if(|transfer| transfer.has_succeeded()).is_some()
        });
    }

    fn is_like(&self, other: &Self) -> bool {
        let id = |node: &Arc<Node>| node.id;
        let copy = |(place, transfer): &(Option<DeviceId>, Option<Arc<Node>>)| (*place, transfer.as_ref().map(id));
        self.writer.as_ref().map(id) == other.writer.as_ref().map(id)
            && self.home.as_ref().map(Place::id) == other.home.as_ref().map(Place::id)
            && self.replicas.iter().map(copy).eq(other.replicas.iter().map(copy))
    }

    /// Whether the contents are neither left at this place nor zeros.
    pub fn is_away_from(&self, place: &Place) -> bool {
        self.home.as_ref().is_some_and(|home| home.id() != place.id())
    }

    /// Brings the contents to `place`, and gives the transfer to wait for, if there is one.
    pub fn fetch(
        &mut self,
        place: &Place,
        storage: &Arc<Storage>,
        registration: &mut Registration<'_>,
    ) -> Option<Arc<Node>> {
        let home = self.home.as_ref().filter(|_| self.is_away_from(place))?.clone();
        self.forget_transfers();
        if let Some((_, transfer)) = self.replicas.iter().find(|(known, _)| *known == place.id()) {
            return transfer.clone();
        }
        // Between accelerators, data goes through the host.
        let download = place.0.as_ref().and_then(|_| self.fetch(&Place::HOST, storage, registration));
        let device = place.0.as_ref().or(home.0.as_ref())?;
        let transfer = registration.transfer(storage, self.elements.clone(), device, place.0.is_some());
        self.writer.iter().chain(&download).for_each(|source| transfer.follow(source, true));
        self.replicas.push((place.id(), Some(transfer.clone())));
        Some(transfer)
    }
}
