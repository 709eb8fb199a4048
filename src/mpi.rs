//! Merging [`Partial`]s across MPI ranks. Needs the `mpi` feature, and takes communicators of the `mpi` crate, 0.8.
//!
//! # Threads
//! Windrow has threads of its own, which never call MPI, so start MPI with [`Threading::Funneled`] or more. To call
//! [`all_reduce`] from another thread than the one that started MPI, such as a tokio worker, ask for
//! [`Threading::Serialized`], or for [`Threading::Multiple`] if other MPI calls may run at the same time.
//!
//! Calls from the starting thread are accepted at every level, even after plain [`mpi::initialize`].

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{fmt, process, thread};

use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::environment::{self, Universe};
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Rank, Threading};

use crate::reduction::property::Identity;
use crate::reduction::{Algebra, Partial, PartialError};

/// The last byte of what a rank sends says what the rest is.
const PARTIAL: u8 = 0;
const FAILURE: u8 = 1;

/// The exit status of a Rust program that panics.
const PANIC_STATUS: i32 = 101;

/// Why [`all_reduce`] failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AllReduceError {
    /// A rank gave an error in place of its partial. Of several, this is the lowest.
    #[error("rank {rank} failed: {message}")]
    #[non_exhaustive]
    RankFailed {
        /// Its rank in the communicator.
        rank: usize,
        /// The text of its error.
        message: String,
    },
    /// The ranks' partials do not fit together.
    #[error(transparent)]
    Partial(#[from] PartialError),
    /// The partials of all ranks together are more than MPI can gather at once.
    #[error("the partials of all ranks together take 2 GiB or more")]
    TooLarge,
    /// The communicator joins two groups, and each rank would get only the other group's partials.
    #[error("`all_reduce` cannot use an inter-communicator: `merge` its two groups first")]
    InterCommunicator,
    /// MPI's [thread level](self#threads) does not let this thread call it. The other ranks have not been told.
    #[error("only the thread that started MPI may call it: call from there, or start MPI with `Threading::Serialized`")]
    WrongThread,
    /// MPI has not been started, or has ended.
    #[error("MPI is not running: it has not been initialized, or its `Universe` has been dropped")]
    NotRunning,
}

/// Ends the whole job, with status 101, if a panic unwinds through it.
///
/// Without one, a rank that panics drops its [`Universe`], which waits for the other ranks, while those wait for it in
/// their next collective call. Make the guard right after the `Universe`, and keep it in a named variable.
///
/// It does not see a panic that is caught before it, or one on another thread. Values made after it are dropped first,
/// and dropping an inter-communicator waits for other ranks too, so make another guard after such a value.
///
/// ```
/// use mpi::traits::Communicator;
/// use windrow::mpi::{AbortOnPanic, all_reduce};
/// use windrow::prelude::*;
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts only here");
/// let _guard = AbortOnPanic::new(&universe);
/// let world = universe.world();
///
/// let queue = Queue::new(Device::best().expect("if one rank has no device, the job ends"));
/// let reduction = sum::<f32>().shard(10 * world.rank() as usize);
/// let event = queue.submit_blocking(|h| h.parallel_for(10, reduction, kernel!(|_i, total| total.combine(1.0))));
/// let whole = all_reduce(&world, event.and_then(|event| event.wait()))?;
/// assert_eq!(whole.finish()?, 10.0 * world.size() as f32);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "it guards only until it is dropped"]
pub struct AbortOnPanic<'a> {
    universe: &'a Universe,
}

impl<'a> AbortOnPanic<'a> {
    /// Guards the rest of the caller's scope.
    pub fn new(universe: &'a Universe) -> Self {
        Self { universe }
    }
}

impl Drop for AbortOnPanic<'_> {
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        if this_thread_may_call_mpi() {
            self.universe.world().abort(PANIC_STATUS);
        }
        // `mpirun` ends a job in which a rank exits with a failure.
        process::exit(PANIC_STATUS);
    }
}

impl fmt::Debug for AbortOnPanic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortOnPanic").finish_non_exhaustive()
    }
}

/// Merges the partials of all ranks, and gives each rank the whole. The ranks may hold the shards in any order.
///
/// This is a collective call, which blocks until every rank has made it. So it takes a `Result`: a rank that could not
/// make its partial passes its error, and every rank gets that error instead of waiting for ever.
/// For a rank that panics before the call, see [`AbortOnPanic`].
///
/// # Errors
/// If any rank passed an error, the partials have a gap or an overlap or are of different reductions, or the
/// communicator is an inter-communicator. Every rank then gets an error.
///
/// If MPI is not running, or [this thread may not call it](self#threads). This rank then takes no part, so any others
/// wait until it calls again or ends the job.
///
/// # Panics
/// On every rank, if an operator of your own fails on any.
pub fn all_reduce<A: Algebra, I: Identity>(
    communicator: &impl Communicator,
    share: Result<Partial<A, I>, impl fmt::Display>,
) -> Result<Partial<A, I>, AllReduceError> {
    if !environment::is_initialized() || environment::is_finalized() {
        return Err(AllReduceError::NotRunning);
    }
    if !this_thread_may_call_mpi() {
        return Err(AllReduceError::WrongThread);
    }
    if communicator.test_inter() {
        return Err(AllReduceError::InterCommunicator);
    }
    // Ranks decide nothing until all hold the same messages, so none can leave while another still waits.
    let messages = all_gather(communicator, &message_of(share))?;
    panic_together(communicator, || merge(messages))
}

/// MPI must be running.
fn this_thread_may_call_mpi() -> bool {
    let mut is_main = 0;
    // SAFETY: any thread may ask this, at any thread level, and the call writes only `is_main`.
    unsafe { mpi::ffi::MPI_Is_thread_main(&mut is_main) };
    is_main != 0 || environment::threading_support() >= Threading::Serialized
}

fn message_of<A: Algebra, I>(share: Result<Partial<A, I>, impl fmt::Display>) -> Vec<u8> {
    let failure = |text: &str| [text.as_bytes(), &[FAILURE]].concat();
    // Printing and dropping the error run the caller's code, and the other ranks wait for a message in any case.
    let message = catch_unwind(AssertUnwindSafe(|| match share {
        Ok(partial) => [partial.to_bytes(), vec![PARTIAL]].concat(),
        Err(error) => failure(&error.to_string()),
    }));
    message.unwrap_or_else(|_| failure("it panicked while printing its error"))
}

fn merge<A: Algebra, I: Identity>(mut messages: Vec<Vec<u8>>) -> Result<Partial<A, I>, AllReduceError> {
    for (rank, message) in messages.iter_mut().enumerate() {
        if message.pop() != Some(PARTIAL) {
            return Err(AllReduceError::RankFailed { rank, message: String::from_utf8_lossy(message).into_owned() });
        }
    }
    let mut partials = messages.iter().map(|bytes| Partial::from_bytes(bytes)).collect::<Result<Vec<_>, _>>()?;
    partials.sort_by_key(|partial| partial.items().start);
    let mut whole = partials.remove(0);
    partials.iter().try_for_each(|partial| whole.merge(partial))?;
    Ok(whole)
}

/// If the work panics on any rank, all panic, so that none goes on to wait for one that has left.
fn panic_together<T>(communicator: &impl Communicator, work: impl FnOnce() -> T) -> T {
    const NO_RANK: Rank = Rank::MAX;
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let own_vote = if outcome.is_err() { communicator.rank() } else { NO_RANK };
    let mut culprit = NO_RANK;
    communicator.all_reduce_into(&own_vote, &mut culprit, SystemOperation::min());
    let value = outcome.unwrap_or_else(|panic| resume_unwind(panic));
    assert!(culprit == NO_RANK, "rank {culprit} panicked while merging the partials");
    value
}

fn all_gather(communicator: &impl Communicator, own: &[u8]) -> Result<Vec<Vec<u8>>, AllReduceError> {
    let mut lengths = vec![0_usize; communicator.target_size() as usize];
    communicator.all_gather_into(&own.len(), &mut lengths[..]);
    let total: usize = lengths.iter().sum();
    Count::try_from(total).map_err(|_| AllReduceError::TooLarge)?;

    let counts = Vec::from_iter(lengths.iter().map(|&len| len as Count));
    let starts = Vec::from_iter(counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))));
    let mut bytes = vec![0_u8; total];
    communicator.all_gather_varcount_into(own, &mut PartitionMut::new(&mut bytes[..], counts, &starts[..]));
    Ok(starts.iter().zip(lengths).map(|(&start, len)| bytes[start as usize..][..len].to_vec()).collect())
}
