//! What the event of several stages gives.

use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use windrow::seal::{SEAL, Seal};
use windrow_dag::work::{Action, Recipient, RunResults};

use crate::outcome::Outcome;

/// What a stage's reductions will give. Pass it to [`MultiKernel::finish`](crate::MultiKernel::finish), or return it to
/// [`Recording::new`](crate::Recording::new), to make it part of the event's result.
pub struct StageResult<T> {
    group: u64,
    source: Source,
    value: PhantomData<fn() -> T>,
}

/// Where a run leaves a result.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Stage(usize),
    /// A stage of a loop that may run no round.
    Uncertain,
    /// The rounds of the loop with this number.
    Rounds(usize),
}

impl<T> StageResult<T> {
    /// The source must give a `T`.
    pub(crate) fn new(group: u64, source: Source) -> Self {
        Self { group, source, value: PhantomData }
    }
}

impl<T> fmt::Debug for StageResult<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StageResult").finish_non_exhaustive()
    }
}

/// What [`MultiKernel::finish`](crate::MultiKernel::finish) takes: `()`, a [`StageResult`], or a tuple of up to eight. The trait is sealed.
pub trait StageResults: Gather<Values = Self::Output> {
    /// What the event gives.
    type Output: Clone + Send + Sync + 'static;
}

pub trait Gather: Send + Sync + 'static {
    type Values;

    /// Says why this group's event cannot give it, if it cannot.
    fn check(&self, group: u64, _: Seal) -> Result<(), &'static str>;
    fn values(&self, results: &mut RunResults, _: Seal) -> Self::Values;
}

impl<T: Clone + Send + Sync + 'static> StageResults for StageResult<T> {
    type Output = T;
}

impl<T: Clone + Send + Sync + 'static> Gather for StageResult<T> {
    type Values = T;

    fn check(&self, group: u64, _: Seal) -> Result<(), &'static str> {
        match self.source {
            _ if self.group != group => Err("a stage's result belongs to another command group"),
            Source::Uncertain if TypeId::of::<T>() != TypeId::of::<()>() => Err(
                "a stage's result cannot leave a loop that may run no round: reduce into a buffer, and read that afterwards",
            ),
            _ => Ok(()),
        }
    }

    fn values(&self, results: &mut RunResults, _: Seal) -> T {
        let value: Box<dyn Any> = match self.source {
            Source::Stage(stage) => return results.take(stage),
            Source::Uncertain => Box::new(()),
            Source::Rounds(number) => Box::new(results.rounds(number)),
        };
        *value.downcast().expect("the source gives this type")
    }
}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        impl<$($member: StageResults),*> StageResults for ($($member,)*) {
            type Output = ($($member::Output,)*);
        }

        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($member: StageResults),*> Gather for ($($member,)*) {
            type Values = ($($member::Output,)*);

            fn check(&self, group: u64, _: Seal) -> Result<(), &'static str> {
                Ok(())$(.and(self.$k.check(group, SEAL)))*
            }

            fn values(&self, results: &mut RunResults, _: Seal) -> Self::Values {
                ($(self.$k.values(results, SEAL),)*)
            }
        }
    )*};
}

windrow::for_each_tuple!(tuples);

/// Fills a group's outcome with the results that it asked for.
struct Gathering<W, T> {
    wanted: W,
    outcome: Arc<Outcome<T>>,
}

impl<W, T> Recipient for Gathering<W, T>
where
    W: Deref<Target: Gather<Values = T>> + Send + Sync,
    T: Send + Sync,
{
    fn receive(&self, results: &mut RunResults) {
        self.outcome.fill(self.wanted.values(results, SEAL));
    }
}

/// The action that delivers these results, and where it leaves them.
pub(crate) fn delivery<W, T>(wanted: W) -> (Action, Arc<Outcome<T>>)
where
    W: Deref<Target: Gather<Values = T>> + Send + Sync + 'static,
    T: Send + Sync + 'static,
{
    let outcome = Outcome::new();
    (Action::Deliver(Arc::new(Gathering { wanted, outcome: outcome.clone() })), outcome)
}
