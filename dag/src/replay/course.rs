//! The way through stages with loops, for a back end that takes it on the host.

use smallvec::SmallVec;

use crate::stage::Stage;
use crate::work::RunResults;

/// How far a run has come.
#[derive(Default)]
pub struct Course {
    /// The position of the current stage, or past the last.
    pub stage: usize,
    /// The round of each loop around it, the outermost first.
    pub rounds: SmallVec<[usize; 2]>,
}

impl Course {
    /// Leaves the current stage, which has succeeded. `is_set` reads the flag at a slot, as the stages so far have left it.
    ///
    /// It stops at a head but not at a tail, so every round has a stage at which the run can be paused or stopped.
    #[inline]
    pub fn advance<E>(
        &mut self,
        stages: &[Stage],
        results: &mut RunResults,
        mut is_set: impl FnMut(usize) -> Result<bool, E>,
    ) -> Result<(), E> {
        if stages[self.stage].head().is_some() {
            self.rounds.push(0);
            self.decide(stages, self.stage, results, &mut is_set)?;
        } else {
            self.stage += 1;
        }
        while let Some(Stage::Tail(len)) = stages.get(self.stage) {
            *self.rounds.last_mut().expect("a tail has its head") += 1;
            self.decide(stages, self.stage - len - 1, results, &mut is_set)?;
        }
        Ok(())
    }

    /// Starts another round of the innermost loop, or leaves it.
    fn decide<E>(
        &mut self,
        stages: &[Stage],
        position: usize,
        results: &mut RunResults,
        is_set: &mut impl FnMut(usize) -> Result<bool, E>,
    ) -> Result<(), E> {
        let head = stages[position].head().expect("a loop starts with its head");
        let done = *self.rounds.last().expect("the loop has been entered");
        if done < head.bound && head.flag.map_or(Ok(true), is_set)? {
            self.stage = position + 1;
        } else {
            self.rounds.pop();
            results.add_rounds(head.number, done);
            self.stage = position + head.len + 2;
        }
        Ok(())
    }
}
