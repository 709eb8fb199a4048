//! Recording stages that may run many times, or never.
//!
//! The DAG takes a command's word that it stores all of what it overwrites. A loop that may run no round cannot give that, so
//! its accesses keep the old contents. Its working buffers have none, nor an old failure, and so are cleared before it.

use std::panic::Location;
use std::sync::Arc;

use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::memory::access::Mode;
use windrow_dag::replay::outline::{Repetition, Step};
use windrow_dag::stage::{Loop, Stage};
use windrow_dag::tracking::tracked::Tracked;

use super::draft::{Draft, Mark};
use super::structure::{OpenLoop, Structure};
use super::validate::limits;

/// Names a loop that has been opened.
#[derive(Clone, Copy)]
pub struct Opened {
    group: u64,
    /// Its position among the group's loops.
    pub number: usize,
}

fn position(stage: usize) -> Option<u32> {
    Some(u32::try_from(stage).unwrap_or(u32::MAX))
}

pub(super) fn unfinished_loop() -> Error {
    error(ErrorKind::InvalidArgument, "the body of a loop gave an error or was swapped out, so the group is incomplete")
}

impl Draft {
    fn structure(&mut self) -> &mut Structure {
        self.structure.as_mut().expect("it is a multi-kernel group")
    }

    pub fn may_be_skipped(&mut self) -> bool {
        self.structure().may_be_skipped()
    }

    pub fn is_kept(&mut self) -> bool {
        self.structure().is_kept
    }

    pub fn has_loops(&mut self) -> bool {
        !self.structure().outline.loops.is_empty()
    }

    /// Makes one step, at the caller's line, of the stages since the mark.
    #[track_caller]
    pub fn name_step(&mut self, name: &'static str, since: Mark) {
        let stages = since.stages..self.stages.len();
        self.structure().name(stages, Step { name, location: Location::caller() });
    }

    /// Takes in a new buffer of zeros that the next stages work in. If `needs_zeros`, they find those each time.
    pub fn add_working_buffer(&mut self, buffer: &Arc<Tracked>, needs_zeros: bool) {
        let stage = self.stages.len();
        if let Some(open) = self.structure().open.iter_mut().find(|open| open.may_be_skipped) {
            open.working.push((stage, buffer.clone()));
        }
        if needs_zeros && self.structure().may_recur() {
            let zero = self.clearing(buffer.clone(), stage);
            self.stages.push(zero);
        }
    }

    /// The stage that clears a whole buffer, for this position.
    fn clearing(&mut self, buffer: Arc<Tracked>, stage: usize) -> Stage {
        let whole = 0..buffer.storage().element_count();
        let slot = self.add_access(buffer, whole, Mode::Overwrite);
        self.accesses[slot].first_use = position(stage);
        Stage::Zero(slot)
    }

    /// Starts a loop. `add_flag` gives the position of an access that it has just made, if there is a flag.
    ///
    /// # Safety
    /// That must be of one `bool`.
    #[track_caller]
    pub unsafe fn open_loop(
        &mut self,
        bound: usize,
        add_flag: impl FnOnce(&mut Self) -> Option<usize>,
    ) -> Result<Opened, Error> {
        if self.structure().open.len() == limits::NESTED_LOOPS {
            let message = format!("loops nest more than {} deep", limits::NESTED_LOOPS);
            return Err(self.refusal(error(ErrorKind::LimitExceeded, message)));
        }
        let head = self.stages.len();
        let flag = add_flag(self);
        if let Some(slot) = flag {
            self.accesses[slot].first_use = position(head);
        }
        let first_access = self.accesses.len();
        let Structure { outline, open, .. } = self.structure();
        let number = outline.loops.len();
        let first_step = outline.steps.len();
        outline.loops.push(Repetition { steps: first_step..first_step, bound, has_flag: flag.is_some() });
        open.push(OpenLoop { head, first_access, may_be_skipped: bound == 0 || flag.is_some(), working: Vec::new() });
        self.stages.push(Stage::Head(Box::new(Loop { number, len: 0, bound, flag })));
        Ok(Opened { group: self.id, number })
    }

    /// Ends a loop. One that is refused stays open, so that the group is refused too.
    #[track_caller]
    pub fn close_loop(&mut self, opened: Opened) -> Result<(), Error> {
        let innermost = self.structure().open.last().map(|open| open.head);
        let is_it = |&head: &usize| self.stages[head].head().is_some_and(|head| head.number == opened.number);
        let Some(head) = innermost.filter(|_| opened.group == self.id).filter(is_it) else {
            return Err(self.refusal(unfinished_loop()));
        };
        let len = self.stages.len() - head - 1;
        let Structure { outline, open, .. } = self.structure();
        let steps = &mut outline.loops[opened.number].steps;
        steps.end = outline.steps.len();
        if steps.start == steps.end || len == 0 {
            return Err(self.refusal(error(ErrorKind::InvalidArgument, "the body of the loop adds no stage")));
        }
        let closed = open.pop().expect("it is the innermost");
        if let Stage::Head(head) = &mut self.stages[head] {
            head.len = len;
        }
        self.stages.push(Stage::Tail(len));
        if closed.may_be_skipped {
            self.allow_skipping(closed);
        }
        Ok(())
    }

    fn allow_skipping(&mut self, OpenLoop { head, first_access, working, .. }: OpenLoop) {
        let used_inside = self.accesses[first_access..].iter_mut().filter(|access| access.first_use.is_some());
        used_inside.filter(|access| access.mode.discards()).for_each(|access| access.mode = Mode::Write);
        if working.is_empty() {
            return;
        }
        // No result names a stage of this loop, so they can move.
        let added = working.len();
        for access in &mut self.accesses {
            if let Some(stage) = access.first_use.map(|stage| stage as usize).filter(|&stage| stage >= head) {
                access.first_use = position(stage + added);
            }
        }
        let clearings = working.into_iter().zip(head..).map(|((_, buffer), stage)| self.clearing(buffer, stage));
        let clearings = Vec::from_iter(clearings);
        self.stages.insert_many(head, clearings);
        self.structure().make_room(head, added);
    }
}
