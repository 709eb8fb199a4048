//! Turns a draft into stages that can be replayed, and those into commands.

use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use windrow::lang::parameter::{Place, Settings};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::graph::node::Runner;
use windrow_dag::replay::script::{Replay, Script};
use windrow_dag::tracking::tracked::Tracked;
use windrow_dag::work::{Action, Stages};

use super::draft::{Draft, Recorded};
use super::loops::unfinished_loop;
use crate::outcome::Outcome;

/// A script with its buffers' histories. To the buffers it is a handle like any other.
pub struct Kept {
    pub script: Arc<Script>,
    /// That of each access of the script's union.
    buffers: Vec<Arc<Tracked>>,
    /// In the order of their ids.
    pub places: Arc<[Place]>,
    parameter_bytes: usize,
}

impl Kept {
    /// Room for the values of the parameters.
    pub fn blank_settings(&self) -> Settings {
        Settings { places: self.places.clone(), bytes: vec![MaybeUninit::new(0); self.parameter_bytes].into() }
    }
}

impl Draft {
    /// Refuses what belongs to one command, and so cannot be part of a recording.
    #[track_caller]
    pub fn check_recordable(&self) -> Result<(), Error> {
        let method = match (self.dependencies.is_empty(), self.label.is_none()) {
            (false, _) => "depends_on",
            (_, false) => "label",
            _ => return Ok(()),
        };
        let message = format!("`{method}` cannot be recorded: call it on the handler of each replay");
        Err(self.refusal(error(ErrorKind::Unsupported, message)))
    }

    /// Takes a multi-kernel group's stages and accesses, and leaves its label and its dependencies.
    #[track_caller]
    pub fn keep(&mut self) -> Result<Kept, Error> {
        let structure = *self.structure.take().expect("it is a multi-kernel group");
        if !structure.open.is_empty() {
            return Err(self.refusal(unfinished_loop()));
        }
        self.clear_unused();
        let parameter_bytes = structure.parameter_bytes();
        let mut steps = structure.steps;
        steps.resize(self.stages.len(), None);
        let stages = self.stages.drain(..).collect();
        let slots = self.accesses.drain(..).collect();
        let script = Script::new(stages, slots, structure.outline, steps);
        let buffers = script.union.iter().map(|&slot| self.buffers[slot].clone()).collect();
        self.buffers.clear();
        Ok(Kept { script: Arc::new(script), buffers, places: structure.places.into(), parameter_bytes })
    }

    /// Ends a command that replays. The accesses that it has already only order it.
    ///
    /// # Safety
    /// The settings must be the recording's, with a value for each parameter.
    #[track_caller]
    pub unsafe fn for_replay<T>(
        mut self,
        kept: &Kept,
        settings: Settings,
        action: Action,
        outcome: Arc<Outcome<T>>,
    ) -> Result<Recorded<T>, Error> {
        if self.accesses.iter().any(|access| access.mode.discards()) {
            let message = "a replay cannot use its handler's `overwrite`: make that part of the recording";
            return Err(self.refusal(error(ErrorKind::Unsupported, message)));
        }
        let script = kept.script.clone();
        // Slots find their accesses by position, so the recording's come first.
        self.accesses.insert_many(0, script.union.iter().map(|&slot| script.slots[slot].clone()));
        self.buffers.extend(kept.buffers.iter().cloned());
        let mut recorded = self.finish(action, Runner::Device, outcome);
        recorded.command.work.stages = Stages::Replayed(Box::new(Replay { script, settings, times: OnceLock::new() }));
        Ok(recorded)
    }
}
