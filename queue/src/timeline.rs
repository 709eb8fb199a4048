//! A record of a queue's commands, for Perfetto and Graphviz.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::fmt::Write;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use windrow_dag::error::Origin;
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Profile;
use windrow_dag::submission::Link;
use windrow_dag::sync::Mutex;

use crate::dot::dot_label;
use crate::steps::Steps;

/// Each stage of a replay counts as one more.
const MAX_COMMANDS: usize = 100_000;

#[derive(Clone, Debug)]
struct Command {
    origin: Origin,
    predecessors: Vec<u64>,
    /// The edges to the joins that it made, which stand for many commands at once.
    join_links: Vec<Link>,
    /// Its times, and whether it failed.
    end: Option<(Profile, bool)>,
    steps: Option<Steps>,
}

impl Command {
    fn weight(&self) -> usize {
        1 + self.steps.as_ref().map_or(0, Steps::len)
    }

    fn name(&self) -> String {
        self.origin.label.as_ref().map_or_else(|| self.origin.location.to_string(), ToString::to_string)
    }
}

pub struct Recorder {
    start: Instant,
    /// Timelines share the commands, so that taking one copies no labels or edges under the lock.
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    commands: BTreeMap<u64, Arc<Command>>,
    weight: usize,
}

impl Recorder {
    pub fn new() -> Self {
        Self { start: Instant::now(), kept: Mutex::new(Kept::default()) }
    }

    pub fn submitted(&self, node: &Node, mut links: Vec<Link>, steps: Option<Steps>) {
        links.sort_unstable();
        links.dedup();
        let predecessors = links.extract_if(.., |(_, later)| *later == node.id).map(|(earlier, _)| earlier).collect();
        let command = Command { origin: node.origin.clone(), predecessors, join_links: links, end: None, steps };
        let mut kept = self.kept.lock();
        kept.weight += command.weight();
        while kept.weight > MAX_COMMANDS
            && let Some((_, oldest)) = kept.commands.pop_first()
        {
            kept.weight -= oldest.weight();
        }
        kept.commands.insert(node.id, Arc::new(command));
    }

    pub fn finished(&self, node: &Node, failed: bool) {
        let end = node.profile().map(|profile| (profile, failed));
        self.kept.lock().commands.entry(node.id).and_modify(|command| Arc::make_mut(command).end = end);
    }

    pub fn timeline(&self, device: &str) -> Timeline {
        Timeline { device: device.to_owned(), start: self.start, commands: self.kept.lock().commands.clone() }
    }
}

/// A queue's commands, with their times and the edges between them.
///
/// `Queue::timeline` gives one, on a queue that was built with `timeline()`.
///
/// ```
/// # use windrow::prelude::*;
/// let queue = Queue::builder(Device::best()?).timeline().build()?;
/// let x = Buffer::<f32>::zeros(1000);
/// for (label, value) in [("ones", 1.0), ("twos", 2.0)] {
///     queue.submit_blocking(|mut h| {
///         h.label(label);
///         h.fill(&x, value)
///     })?;
/// }
/// queue.wait_blocking()?;
///
/// let timeline = queue.timeline().expect("the queue keeps one");
/// assert!(timeline.to_perfetto().contains("ones"));
/// assert!(timeline.to_graphviz().contains("twos"));
/// # Ok::<(), windrow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Timeline {
    device: String,
    start: Instant,
    commands: BTreeMap<u64, Arc<Command>>,
}

impl Timeline {
    /// The finished commands as Trace Event JSON, for <https://ui.perfetto.dev>. Overlapping ones get a track each.
    ///
    /// Within a replay stand its stages, end to end, each with its time over all rounds.
    #[must_use]
    pub fn to_perfetto(&self) -> String {
        let microseconds = |at: Instant| (at - self.start).as_secs_f64() * 1e6;
        let mut finished =
            Vec::from_iter(self.commands.iter().filter_map(|(id, command)| Some((id, command, command.end?))));
        finished.sort_by_key(|(.., (profile, _))| profile.started());
        let mut events = vec![json!({ "ph": "M", "name": "process_name", "pid": 1, "args": { "name": self.device } })];
        let mut tracks = Tracks::default();
        for (id, command, (profile, failed)) in finished {
            let track = tracks.place(profile.started(), profile.ended());
            events.push(json!({
                "ph": "X", "name": command.name(), "pid": 1, "tid": track + 1,
                "ts": microseconds(profile.started()), "dur": profile.duration().as_secs_f64() * 1e6,
                "args": {
                    "id": id, "after": command.predecessors, "failed": failed,
                    "location": command.origin.location.to_string(), "submitted": microseconds(profile.submitted()),
                },
            }));
            events.extend(command.steps.iter().flat_map(|steps| steps.slices(profile, self.start, track + 1)));
        }
        json!({ "traceEvents": events }).to_string()
    }

    /// The DAG in Graphviz's `dot` language. Pending commands are dashed, and failed ones red.
    ///
    /// Where dozens of commands come before others, their edges may meet in a point. A replay has a frame with its stages.
    #[must_use]
    pub fn to_graphviz(&self) -> String {
        let mut dot = String::from("digraph windrow {\n  node [shape=box];\n");
        let join_links = || self.commands.values().flat_map(|command| &command.join_links);
        let joins = BTreeSet::from_iter(join_links().map(|(_, join)| *join));
        let is_known = |id: &u64| self.commands.contains_key(id) || joins.contains(id);
        for join in &joins {
            let _ = writeln!(dot, "  c{join} [shape=point];");
        }
        for (earlier, join) in join_links().filter(|(earlier, _)| is_known(earlier)) {
            let _ = writeln!(dot, "  c{earlier} -> c{join};");
        }
        for (id, command) in &self.commands {
            let style = match command.end {
                None => ", style=dashed",
                Some((_, true)) => ", color=red",
                Some((_, false)) => "",
            };
            let _ = writeln!(dot, "  c{id} [label={}{style}];", dot_label(&command.name()));
            dot.extend(command.steps.as_ref().map(|steps| steps.frame(*id)));
            for earlier in command.predecessors.iter().filter(|earlier| is_known(earlier)) {
                let _ = writeln!(dot, "  c{earlier} -> c{id};");
            }
        }
        dot + "}\n"
    }
}

/// Gives each command the lowest track that is free when it starts.
#[derive(Default)]
struct Tracks {
    free: BinaryHeap<Reverse<usize>>,
    /// When each of the others becomes free, soonest first.
    busy: BinaryHeap<Reverse<(Instant, usize)>>,
}

impl Tracks {
    /// Commands must come in the order in which they started.
    fn place(&mut self, started: Instant, ended: Instant) -> usize {
        while let Some(&Reverse((busy_until, track))) = self.busy.peek()
            && busy_until <= started
        {
            self.busy.pop();
            self.free.push(Reverse(track));
        }
        let track = self.free.pop().map_or(self.busy.len(), |Reverse(track)| track);
        self.busy.push(Reverse((ended, track)));
        track
    }
}
