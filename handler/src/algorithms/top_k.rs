//! The greatest keys. Histograms find the rank of the last that is wanted, digit by digit; selections gather the keys above
//! it and the first of those that tie with it; and only these are sorted.

use windrow::kernel;
use windrow_algorithms::keys::{Direction, SortKey, rank_of};
use windrow_dag::error::RecordError;
use windrow_reduction::placement::WhenFull;
use windrow_reduction::{List, count, select, select_or, sum};

use crate::buffer::Buffer;
use crate::counted::AnyList;
use crate::group::CommandGroup;
use crate::groups::multi_kernel::MultiKernel;
use crate::handler::Handler;
use crate::record::checks::{add_count, check_has_as_many};

/// Keys crowd into few bins, so a GPU needs room for many copies of those.
const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Sorting all keys is quicker if they are fewer than this, or at most so many times those that are wanted.
const FEW_KEYS: usize = 1 << 16;
const KEYS_PER_WANTED: usize = 4;

/// The leading digits of the last wanted rank, and the number of keys that have greater ones.
type Threshold = [u64; 2];

impl Handler {
    /// Gives where the `k` greatest keys are, greatest first. `k` is the length of `indices`.
    ///
    /// They are the first `k` of a descending [`argsort`](Self::argsort): of equal keys the earliest come first, and a NaN
    /// is the greatest. If a [`Counted`](crate::Counted) list has fewer keys, the event fails with `InvalidArgument`.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (scores, best) = (Buffer::from_vec(vec![1, 2, 5, 4, 5]), Buffer::zeros(3));
    /// queue.submit_blocking(|h| h.top_k(&scores, &best))?;
    /// assert_eq!(*best.read().wait()?, [2, 4, 3]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are more indices than keys, or the buffers overlap.
    #[track_caller]
    pub fn top_k<K: SortKey>(self, keys: &impl List<K>, indices: &Buffer<usize>) -> Result<CommandGroup, RecordError> {
        let mut group = self.multi_kernel();
        group.top_k(keys, indices)?;
        group.finish(())
    }
}

impl MultiKernel {
    /// Adds a search for the greatest keys.
    ///
    /// # Errors
    /// Those of [`Handler::top_k`].
    #[track_caller]
    pub fn top_k<K: SortKey>(&mut self, keys: &impl List<K>, indices: &Buffer<usize>) -> Result<(), RecordError> {
        let before = self.draft().mark();
        let added = self.add_top_k(keys, indices);
        self.one_stage("top_k", before, added)
    }

    #[track_caller]
    fn add_top_k<K: SortKey>(&mut self, list: &impl List<K>, indices: &Buffer<usize>) -> Result<(), RecordError> {
        let keys = AnyList::of(list);
        let len = keys.elements.len();
        let k = indices.len();
        if k > len {
            return Err(self.invalid(format_args!("cannot take the top {k} of {len} keys")).into());
        }
        self.check_apart(indices, &keys.elements, "the indices and the keys")?;
        if let Some(count) = &keys.count {
            self.check_apart(indices, count, "the indices and the keys' count")?;
            add_count(self.draft(), count, len)?;
            check_has_as_many(self.draft(), count, k)?;
        }
        if k == 0 {
            return Ok(());
        }
        if len < FEW_KEYS || len / KEYS_PER_WANTED <= k {
            let order = if keys.count.is_some() { self.scratch(len) } else { self.temporary(len) };
            self.argsort(list, &order, Direction::Descending)?;
            return self.copy(&order.slice(..k)?, indices);
        }
        let mut threshold = self.scratch(1);
        for shift in (0..size_of::<K>() as u32).rev().map(|digit| digit * DIGIT_BITS) {
            threshold = self.find_digit(&keys, k as u64, &threshold, shift)?;
        }
        self.sort_the_greatest(&keys, &threshold, indices)
    }

    /// Adds the digit from bit `shift` up to a threshold that has those above it.
    #[track_caller]
    fn find_digit<K: SortKey>(
        &mut self,
        keys: &AnyList<K>,
        k: u64,
        known: &Buffer<Threshold>,
        shift: u32,
    ) -> Result<Buffer<Threshold>, RecordError> {
        let known_mask = u64::MAX << shift << DIGIT_BITS;
        // Both are by digit, from the greatest down.
        let histogram = self.scratch::<u64, 1>(DIGITS);
        let greater = self.temporary::<u64, 1>(DIGITS);
        let next = self.scratch::<Threshold, 1>(1);

        let known = self.read(known);
        let key = self.read(&keys.elements);
        self.parallel_for(
            keys.range(),
            count().into_bins(&histogram),
            kernel!(|i, bins| {
                let rank = rank_of(key[i]);
                if rank & known_mask == known[0][0] {
                    bins[!(rank >> shift) as usize % DIGITS] += true;
                }
            }),
        )?;

        let histogram = self.read(&histogram);
        self.parallel_for(
            DIGITS,
            sum::<u64>().exclusive_scan(&greater),
            kernel!(|bin, total| total += histogram[bin]),
        )?;

        let greater = self.read(&greater);
        self.parallel_for(
            DIGITS,
            sum::<Threshold>().into_buffer(&next),
            kernel!(|bin, only| {
                let above = known[0][1] + greater[bin];
                if above < k && k <= above + histogram[bin] {
                    only += [known[0][0] | ((DIGITS - 1 - bin) as u64) << shift, above];
                }
            }),
        )?;
        Ok(next)
    }

    #[track_caller]
    fn sort_the_greatest<K: SortKey>(
        &mut self,
        keys: &AnyList<K>,
        threshold: &Buffer<Threshold>,
        indices: &Buffer<usize>,
    ) -> Result<(), RecordError> {
        let k = indices.len();
        let above = self.scratch::<usize, 1>(k);
        let ties = self.scratch::<usize, 1>(k);
        let greatest = self.temporary::<K, 1>(k);

        let threshold = self.read(threshold);
        let key = self.read(&keys.elements);
        self.parallel_for(
            keys.range(),
            select(&above),
            kernel!(|i, kept| if rank_of(key[i]) > threshold[0][0] {
                kept.combine(i)
            }),
        )?;
        self.parallel_for(
            keys.range(),
            select_or(WhenFull::Truncates, &ties),
            kernel!(|i, kept| if rank_of(key[i]) == threshold[0][0] {
                kept.combine(i)
            }),
        )?;

        let (above, ties) = (self.read(&above), self.read(&ties));
        let (index, gathered) = (self.overwrite(indices), self.overwrite(&greatest));
        self.parallel_for(
            k,
            (),
            kernel!(|j| {
                let above_len = threshold[0][1] as usize;
                index[j] = if j < above_len { above[j] } else { ties[j - above_len] };
                gathered[j] = key[index[j]];
            }),
        )?;
        self.sort_pairs((&greatest, indices), (&greatest, indices), Direction::Descending)
    }
}
