//! What a command must wait for to have a buffer's contents: their writers, and the transfers to its place.
//!
//! A reader of many segments leaves a *summary* for each large block that it reads, with which the next reader at that
//! place need not visit them. A summary stands for exactly the writers of its block, so nobody waits for, or fails with,
//! a writer of other elements. A write removes the summaries that it touches.
//!
//! A transfer never reaches beyond the access that asked for it, so the next writer follows it through that reader.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::blocks::{Block, has_any_within, retain_overlapping};
use super::place::Place;
use super::registration::{Nodes, Registration};
use super::segments::{Segment, Segments};
use crate::device::DeviceId;
use crate::graph::node::Node;
use crate::memory::access::Access;
use crate::memory::storage::Storage;

/// So many segments are visited one by one.
const FEW_SEGMENTS: usize = 16;

#[derive(Clone, Default)]
struct Summary {
    writers: Nodes,
    transfers: Nodes,
}

impl Summary {
    fn extend(&mut self, other: Self) {
        self.writers.extend(other.writers);
        self.transfers.extend(other.transfers);
    }

    /// A transfer that failed of itself must be tried again.
    fn is_stale(&self) -> bool {
        let has_failed = |node: &Arc<Node>| node.is_finished() && !node.has_succeeded();
        self.transfers.iter().any(has_failed) && !self.writers.iter().any(has_failed)
    }
}

type Summaries = BTreeMap<Block, Summary>;

pub struct Contents {
    segments: Segments,
    summaries: Vec<(Option<DeviceId>, Summaries)>,
}

impl Contents {
    /// `home` is where the contents are, or `None` if they are zeros.
    pub fn new(len: usize, home: Option<Place>) -> Self {
        Self { segments: Segments::new(len, home), summaries: Vec::new() }
    }

    /// Has the node that is being registered wait for what it reads.
    pub fn read(&mut self, access: &Access, registration: &mut Registration<'_>) {
        let elements = &access.elements;
        let place = registration.place;
        let known = self.summaries.iter().position(|(known, _)| *known == place.id());
        let is_summarised = |position: usize| has_any_within(&self.summaries[position].1, elements);
        // Without summaries every segment is visited anyway.
        if !known.is_some_and(is_summarised) {
            self.segments.coalesce(elements);
        }
        for at in [elements.start, elements.end] {
            self.segments.cut(at, |segment| segment.is_away_from(place));
        }
        if has_few(&mut self.segments, elements) {
            return self.segments.overlapping(elements).for_each(|segment| wait_for(segment, access, registration));
        }
        let position = known.unwrap_or_else(|| {
            self.summaries.push((place.id(), Summaries::new()));
            self.summaries.len() - 1
        });
        let summaries = &mut self.summaries[position].1;
        let mut survey = Survey { segments: &mut self.segments, summaries, storage: &access.storage, registration };
        for block in Block::all_in(elements.clone()) {
            let Summary { writers, transfers } = survey.summary(block);
            writers.iter().for_each(|writer| survey.registration.follow(writer, true));
            transfers.iter().for_each(|transfer| survey.registration.node.follow(transfer, true));
        }
    }

    /// Makes the node that is being registered the last writer, after those before it.
    pub fn write(&mut self, access: &Access, registration: &mut Registration<'_>) {
        let elements = &access.elements;
        self.segments.coalesce(elements);
        for at in [elements.start, elements.end] {
            self.segments.cut(at, |_| true);
        }
        self.segments.overlapping(elements).for_each(|segment| wait_for(segment, access, registration));
        self.segments.replace(elements.clone(), registration.node.clone(), registration.place.clone());
        self.summaries.retain_mut(|(_, summaries)| {
            retain_overlapping(summaries, elements, |_, _| false);
            !summaries.is_empty()
        });
    }
}

fn wait_for(segment: &mut Segment, access: &Access, registration: &mut Registration<'_>) {
    let needs_contents = !access.mode.discards();
    if let Some(writer) = &segment.writer {
        registration.follow(writer, needs_contents);
    }
    if needs_contents && let Some(transfer) = segment.fetch(registration.place, &access.storage, registration) {
        registration.node.follow(&transfer, true);
    }
}

fn has_few(segments: &mut Segments, elements: &Range<usize>) -> bool {
    segments.overlapping(elements).nth(FEW_SEGMENTS).is_none()
}

/// Finds or makes the summaries of one place.
struct Survey<'a, 'r> {
    segments: &'a mut Segments,
    summaries: &'a mut Summaries,
    storage: &'a Arc<Storage>,
    registration: &'a mut Registration<'r>,
}

impl Survey<'_, '_> {
    fn summary(&mut self, block: Block) -> Summary {
        if let Some(summary) = self.summaries.get(&block).filter(|summary| !summary.is_stale()) {
            return summary.clone();
        }
        let mut summary = Summary::default();
        if has_few(self.segments, &block.elements()) {
            for segment in self.segments.overlapping(&block.elements()) {
                summary.writers.extend(segment.writer.clone());
                summary.transfers.extend(segment.fetch(self.registration.place, self.storage, self.registration));
            }
            return summary;
        }
        for half in block.halves() {
            summary.extend(self.summary(half));
        }
        self.registration.shorten(&mut summary.writers, true);
        self.registration.shorten(&mut summary.transfers, true);
        self.summaries.insert(block, summary.clone());
        summary
    }
}
