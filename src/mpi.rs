//! Merging [`Partial`]s across MPI ranks. Needs the `mpi` feature, and takes communicators of the `mpi` crate, 0.8.

use std::fmt;

use mpi::Count;
use mpi::datatype::PartitionMut;
use mpi::traits::{Communicator, CommunicatorCollectives};

use crate::reduction::property::Identity;
use crate::reduction::{Algebra, Partial, PartialError};

/// The last byte of what a rank sends says what the rest is.
const PARTIAL: u8 = 0;
const FAILURE: u8 = 1;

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
}

/// Merges the partials of all ranks, and gives each rank the whole. The ranks may hold the shards in any order.
///
/// This is a collective call, which blocks until every rank has made it. So it takes a `Result`: a rank that could not
/// make its partial passes its error, and every rank gets that error instead of waiting for ever.
///
/// # Errors
/// If any rank passed an error, or the partials have a gap or an overlap or are of different reductions. Every rank
/// then gets an error.
///
/// # Panics
/// On every rank, if an operator of your own fails.
pub fn all_reduce<A: Algebra, I: Identity>(
    communicator: &impl Communicator,
    share: Result<Partial<A, I>, impl fmt::Display>,
) -> Result<Partial<A, I>, AllReduceError> {
    let own = match share {
        Ok(partial) => [partial.to_bytes(), vec![PARTIAL]].concat(),
        Err(error) => [error.to_string().into_bytes(), vec![FAILURE]].concat(),
    };
    // Ranks decide nothing until all hold the same messages, so none can leave while another still waits.
    let mut messages = all_gather(communicator, &own)?;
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
