//! The stages of a replay, in a timeline.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use serde_json::{Value, json};
use windrow_dag::graph::progress::Profile;
use windrow_dag::replay::outline::{Outline, Repetition, StepTimes};
use windrow_dag::replay::script::Replay;

use crate::dot::dot_label;

#[derive(Clone, Debug)]
pub struct Steps {
    outline: Arc<Outline>,
    times: Arc<OnceLock<StepTimes>>,
}

impl Steps {
    /// Asks a replay that has not been submitted for its times.
    pub fn watch(replay: &Replay) -> Self {
        Self { outline: replay.script.outline.clone(), times: replay.times.get_or_init(Arc::default).clone() }
    }

    pub fn len(&self) -> usize {
        self.outline.steps.len()
    }

    /// Trace events that lie within that of their replay.
    pub fn slices(&self, replay: Profile, origin: Instant, track: usize) -> Vec<Value> {
        let times = self.times.get().map_or(&[][..], |times| times);
        let mut start = replay.started();
        let mut slices = Vec::new();
        for (number, (step, &time)) in self.outline.steps.iter().zip(times).enumerate() {
            // A GPU's two clocks may differ by a little.
            let end = replay.ended().min(start + time);
            slices.push(json!({
                "ph": "X", "name": format!("stage {number}: {}", step.name), "pid": 1, "tid": track,
                "ts": (start - origin).as_secs_f64() * 1e6, "dur": (end - start).as_secs_f64() * 1e6,
                "args": { "location": step.location.to_string() },
            }));
            start = end;
        }
        slices
    }

    /// A cluster around the node of command `id`, with a chain of its stages and an edge back for each loop.
    pub fn frame(&self, id: u64) -> String {
        let mut dot = format!("  subgraph cluster_{id} {{\n    c{id};\n");
        let mut previous = format!("c{id}");
        for (number, step) in self.outline.steps.iter().enumerate() {
            let node = format!("c{id}s{number}");
            let label = dot_label(&format!("stage {number}: {step}"));
            let _ =
                writeln!(dot, "    {node} [label={label}, style=rounded];\n    {previous} -> {node} [style=dotted];");
            previous = node;
        }
        for Repetition { steps, bound, has_flag } in &self.outline.loops {
            let label = dot_label(&format!("{}{bound} rounds", if *has_flag { "up to " } else { "" }));
            let _ =
                writeln!(dot, "    c{id}s{} -> c{id}s{} [label={label}, style=dotted];", steps.end - 1, steps.start);
        }
        dot + "  }\n"
    }
}
