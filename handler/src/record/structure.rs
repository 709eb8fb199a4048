//! What a multi-kernel group knows beyond its stages: the user's calls, its loops and its parameters.

use std::sync::Arc;

use windrow::ir::Parameter;
use windrow::lang::parameter::{ParameterId, Place, position_of};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::memory::access::{Access, Mode};
use windrow_dag::replay::outline::{Outline, Step};
use windrow_dag::tracking::tracked::Tracked;

use super::validate::{NamedClaim, limits};

/// A loop whose body is being recorded.
pub struct OpenLoop {
    /// The position of its head.
    pub head: usize,
    /// The first access that was made in it.
    pub first_access: usize,
    pub may_be_skipped: bool,
    /// The working buffers that were made in it, each with the stage that came next.
    pub working: Vec<(usize, Arc<Tracked>)>,
}

pub struct Structure {
    pub is_kept: bool,
    pub outline: Outline,
    /// For each stage up to the last that is part of a step: which that is.
    pub steps: Vec<Option<usize>>,
    /// The outermost first.
    pub open: Vec<OpenLoop>,
    /// In the order of their ids.
    pub places: Vec<Place>,
    /// The same in the order of their offsets, each with the first stage that may be part of its kernel.
    placed: Vec<(usize, Place)>,
}

pub fn not_in_a_recording(parameter: &Parameter) -> Error {
    let message = format!("`{}` is a `Parameter`, which only a replay sets: use `Recording::new`", parameter.name);
    error(ErrorKind::Unsupported, message)
}

impl Structure {
    pub fn new(is_kept: bool) -> Self {
        let outline = Outline::default();
        Self { is_kept, outline, steps: Vec::new(), open: Vec::new(), places: Vec::new(), placed: Vec::new() }
    }

    /// Whether the next stage may run more than once.
    pub fn may_recur(&self) -> bool {
        self.is_kept || !self.open.is_empty()
    }

    /// Whether the next stage may never run.
    pub fn may_be_skipped(&self) -> bool {
        self.open.iter().any(|open| open.may_be_skipped)
    }

    pub fn parameter_bytes(&self) -> usize {
        self.placed.last().map_or(0, |(_, place)| place.offset + place.size)
    }

    /// Makes one step of these stages, whatever steps they were.
    pub fn name(&mut self, stages: std::ops::Range<usize>, step: Step) {
        self.forget_steps(stages.start);
        self.steps.resize(stages.start, None);
        self.steps.resize(stages.end, Some(self.outline.steps.len()));
        self.outline.steps.push(step);
    }

    fn forget_steps(&mut self, first_stage: usize) {
        let later = self.steps.get(first_stage..).unwrap_or_default();
        if let Some(&first_step) = later.iter().flatten().next() {
            self.outline.steps.truncate(first_step);
        }
        self.steps.truncate(first_stage);
    }

    /// Forgets the stages from this one on, among which no loop starts or ends.
    pub fn rewind(&mut self, first_stage: usize) {
        self.forget_steps(first_stage);
        while let Some((_, place)) = self.placed.pop_if(|(stage, _)| *stage >= first_stage) {
            self.places.retain(|known| known.id != place.id);
        }
        for open in &mut self.open {
            open.working.retain(|(stage, _)| *stage <= first_stage);
        }
    }

    /// Notes that so many stages, which are part of no step, have been put in before this one.
    pub fn make_room(&mut self, stage: usize, added: usize) {
        self.steps.resize(self.steps.len().max(stage), None);
        self.steps.splice(stage..stage, std::iter::repeat_n(None, added));
    }

    /// Checks the kernel at `stage`, whose claims are valid, and places its parameters. Rewind if it is refused.
    pub fn admit(
        &mut self,
        claims: &[NamedClaim],
        accesses: &[Access],
        late: &[(ParameterId, &Parameter)],
        stage: usize,
    ) -> Result<(), Error> {
        let first_of_loop = self.open.last().map_or(0, |open| open.first_access);
        for named in claims.iter().filter(|named| named.claim.slot.index < first_of_loop) {
            let access = &accesses[named.claim.slot.index];
            if access.mode == Mode::Overwrite && access.first_use.is_none() {
                let message = format!(
                    "{named} was made with `overwrite` before the loop that first uses it: \
                     make it in the loop to start each round from zeros, or `fill` before the loop and use `write`"
                );
                return Err(error(ErrorKind::InvalidArgument, message));
            }
        }
        late.iter().try_for_each(|&(id, parameter)| self.place(id, parameter, stage))
    }

    fn place(&mut self, id: ParameterId, parameter: &Parameter, stage: usize) -> Result<(), Error> {
        if !self.is_kept {
            return Err(not_in_a_recording(parameter));
        }
        let Err(position) = position_of(&self.places, id) else { return Ok(()) };
        let offset = self.parameter_bytes().next_multiple_of(parameter.ty.align());
        let place = Place { id, name: parameter.name, offset, size: parameter.ty.size() };
        let (bytes, limit) = (offset + place.size, limits::PARAMETER_BYTES);
        if bytes > limit {
            let message = format!(
                "with `{}`, the recording's parameters have {bytes} bytes, over the limit of {limit}: \
                 put large data in a buffer",
                place.name
            );
            return Err(error(ErrorKind::LimitExceeded, message));
        }
        self.places.insert(position, place);
        self.placed.push((stage, place));
        Ok(())
    }
}
