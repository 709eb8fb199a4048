//! One buffer's history.
//!
//! A buffer is a list of segments, each with its last writer, the readers since, and the places that hold its current
//! contents. The segments are in order and cover the buffer. A node that is forgotten has finished, and a writer that is
//! forgotten has also succeeded.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::place::Place;
use super::registration::Registration;
use crate::device::DeviceId;
use crate::graph::node::Node;
use crate::memory::access::{Access, Mode};
use crate::memory::storage::Storage;

#[derive(Clone)]
struct Segment {
    end: usize,
    /// A failed writer stays, and fails whoever reads.
    writer: Option<Arc<Node>>,
    readers: Vec<Arc<Node>>,
    /// Where the writer left the contents, or `None` for zeros, which every place has.
    home: Option<Place>,
    /// Other places that have them, or will once the transfer has finished.
    replicas: Vec<(Option<DeviceId>, Option<Arc<Node>>)>,
}

pub(crate) struct Tracker {
    segments: SmallVec<[Segment; 1]>,
}

impl Tracker {
    pub fn new(len: usize, home: Option<Place>) -> Self {
        Self { segments: [Segment { end: len, writer: None, readers: Vec::new(), home, replicas: Vec::new() }].into() }
    }

    /// Makes a segment end at `at`, and gives the position of the next.
    fn cut(&mut self, at: usize) -> usize {
        if at == 0 {
            return 0;
        }
        let position = self.segments.partition_point(|segment| segment.end < at);
        if self.segments[position].end != at {
            self.segments.insert(position, Segment { end: at, ..self.segments[position].clone() });
        }
        position + 1
    }

    pub fn add(&mut self, access: &Access, registration: &mut Registration<'_>) {
        let first = self.cut(access.elements.start);
        let mut last = self.cut(access.elements.end);
        if last - first > 1 {
            last = self.coalesce(first..last);
        }
        let mut start = access.elements.start;
        for segment in &mut self.segments[first..last] {
            if let Some(writer) = &segment.writer {
                registration.follow(writer, !access.mode.discards());
            }
            if !access.mode.discards()
                && let Some(transfer) = segment.fetch(registration.place, &access.storage, start, registration)
            {
                registration.node.follow(&transfer, true);
            }
            if access.mode == Mode::Read {
                if segment.readers.len() == segment.readers.capacity() {
                    segment.shed_readers();
                }
                segment.readers.push(registration.node.clone());
                access.storage.listed_readers.fetch_max(segment.readers.len(), Ordering::Relaxed);
            } else {
                segment.readers.iter().for_each(|reader| registration.follow(reader, false));
            }
            start = segment.end;
        }
        if access.mode != Mode::Read {
            self.segments.drain(first..last - 1);
            let writer = Some(registration.node.clone());
            let home = Some(registration.place.clone());
            self.segments[first] =
                Segment { end: access.elements.end, writer, readers: Vec::new(), home, replicas: Vec::new() };
        }
    }

    /// Joins neighbours that no longer differ, so that many small writes need one transfer. Gives the new end.
    fn coalesce(&mut self, Range { start, end }: Range<usize>) -> usize {
        self.segments[start..end].iter_mut().for_each(Segment::forget_finished);
        let mut kept = start;
        for next in start + 1..end {
            kept += usize::from(!self.segments[kept].is_like(&self.segments[next]));
            self.segments.swap(kept, next);
        }
        self.segments.drain(kept + 1..end);
        kept + 1
    }

    /// Forgets finished readers, and gives the most that one segment still has.
    pub fn shed_readers(&mut self) -> usize {
        self.segments.iter_mut().map(Segment::shed_readers).max().unwrap_or(0)
    }
}

fn has_succeeded(node: &mut Arc<Node>) -> bool {
    node.is_finished() && node.error().is_none()
}

impl Segment {
    /// Leaves room for as many again, so that shedding on a full list costs a constant per reader.
    fn shed_readers(&mut self) -> usize {
        self.readers.retain(|reader| !reader.is_finished());
        self.readers.shrink_to(2 * self.readers.len() + 4);
        self.readers.reserve(self.readers.len());
        self.readers.len()
    }

    fn forget_finished(&mut self) {
        self.writer.take_if(has_succeeded);
        self.readers.retain(|reader| !reader.is_finished());
        self.forget_transfers();
    }

    /// A transfer that failed left no copy, so the next reader tries again.
    fn forget_transfers(&mut self) {
        self.replicas.retain_mut(|(_, transfer)| {
            let has_finished = transfer.as_ref().is_some_and(|transfer| transfer.is_finished());
            !has_finished || transfer.take_if(has_succeeded).is_some()
        });
    }

    fn is_like(&self, other: &Self) -> bool {
        let id = |node: &Arc<Node>| node.id;
        let copy = |(place, transfer): &(Option<DeviceId>, Option<Arc<Node>>)| (*place, transfer.as_ref().map(id));
        self.writer.as_ref().map(id) == other.writer.as_ref().map(id)
            && self.home.as_ref().map(Place::id) == other.home.as_ref().map(Place::id)
            && self.readers.iter().map(id).eq(other.readers.iter().map(id))
            && self.replicas.iter().map(copy).eq(other.replicas.iter().map(copy))
    }

    /// Brings the contents to `place`, and gives the transfer to wait for, if there is one.
    fn fetch(
        &mut self,
        place: &Place,
        storage: &Arc<Storage>,
        start: usize,
        registration: &mut Registration<'_>,
    ) -> Option<Arc<Node>> {
        let home = self.home.as_ref().filter(|home| home.id() != place.id())?.clone();
        self.forget_transfers();
        if let Some((_, transfer)) = self.replicas.iter().find(|(known, _)| *known == place.id()) {
            return transfer.clone();
        }
        // Between accelerators, data goes through the host.
        let download = place.0.as_ref().and_then(|_| self.fetch(&Place::HOST, storage, start, registration));
        let device = place.0.as_ref().or(home.0.as_ref())?;
        let transfer = registration.transfer(storage, start..self.end, device, place.0.is_some());
        self.writer.iter().chain(&download).for_each(|source| transfer.follow(source, true));
        self.replicas.push((place.id(), Some(transfer.clone())));
        Some(transfer)
    }
}
