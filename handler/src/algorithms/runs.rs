//! Runs of equal keys, which are selections of the keys that differ from the one before.

use windrow::kernel;
use windrow_algorithms::keys::{SortKey, are_alike};
use windrow_dag::error::RecordError;
use windrow_reduction::placement::WhenFull;
use windrow_reduction::{List, select, select_or};

use crate::buffer::Buffer;
use crate::counted::AnyList;
use crate::group::CommandGroup;
use crate::groups::multi_kernel::MultiKernel;
use crate::groups::results::StageResult;
use crate::handler::Handler;

impl Handler {
    /// Keeps the first key of each run of equal neighbours, as [`select`] does. The event gives the number of runs.
    ///
    /// Of sorted keys, that is each distinct key once. Keys are equal as by `==`, so the two zeros are, and so are all NaNs.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (keys, distinct) = (Buffer::from_vec(vec![3_u32, 3, 5, 8, 8, 8]), Buffer::zeros(6));
    /// let runs = queue.submit_blocking(|h| h.unique(&keys, &distinct))?.wait()?;
    /// assert_eq!(*distinct.slice(..runs)?.read().wait()?, [3, 5, 8]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lists overlap.
    #[track_caller]
    pub fn unique<K: SortKey>(
        self,
        keys: &impl List<K>,
        distinct: &impl List<K>,
    ) -> Result<CommandGroup<usize>, RecordError> {
        let mut group = self.multi_kernel();
        let runs = group.unique(keys, distinct)?;
        group.finish(runs)
    }

    /// Gives the offsets that make a segment of each run of equal neighbours. The event gives the number of runs.
    ///
    /// The offsets need room for one more than the runs, or the event fails with `InvalidArgument`. Any further ones make
    /// empty segments, so a later stage can use them all. Keys are equal as for [`unique`](Self::unique).
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (keys, offsets) = (Buffer::from_vec(vec![3_u32, 3, 5, 8, 8, 8]), Buffer::zeros(5));
    /// assert_eq!(queue.submit_blocking(|h| h.runs(&keys, &offsets))?.wait()?, 3);
    /// assert_eq!(*offsets.read().wait()?, [0, 2, 3, 6, 6]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are no offsets, or the buffers overlap.
    #[track_caller]
    pub fn runs<K: SortKey>(
        self,
        keys: &impl List<K>,
        offsets: &Buffer<usize>,
    ) -> Result<CommandGroup<usize>, RecordError> {
        let mut group = self.multi_kernel();
        let runs = group.runs(keys, offsets)?;
        group.finish(runs)
    }
}

impl MultiKernel {
    /// Adds a stage that keeps the first key of each run.
    ///
    /// # Errors
    /// Those of [`Handler::unique`].
    #[track_caller]
    pub fn unique<K: SortKey>(
        &mut self,
        keys: &impl List<K>,
        distinct: &impl List<K>,
    ) -> Result<StageResult<usize>, RecordError> {
        let keys = AnyList::of(keys);
        self.check_apart(&AnyList::of(distinct).elements, &keys.elements, "the distinct keys and the keys")?;
        let before = self.draft().mark();
        let key = self.read(&keys.elements);
        let added = self.parallel_for(
            keys.range(),
            select(distinct),
            kernel!(|i, kept| if (i == 0) | !are_alike(key[i.max(1) - 1], key[i]) {
                kept.combine(key[i])
            }),
        );
        self.one_stage("unique", before, added)
    }

    /// Adds stages that find the offsets of runs.
    ///
    /// # Errors
    /// Those of [`Handler::runs`].
    #[track_caller]
    pub fn runs<K: SortKey>(
        &mut self,
        keys: &impl List<K>,
        offsets: &Buffer<usize>,
    ) -> Result<StageResult<usize>, RecordError> {
        let before = self.draft().mark();
        let added = self.add_runs(&AnyList::of(keys), offsets);
        self.one_stage("runs", before, added)
    }

    #[track_caller]
    fn add_runs<K: SortKey>(
        &mut self,
        keys: &AnyList<K>,
        offsets: &Buffer<usize>,
    ) -> Result<StageResult<usize>, RecordError> {
        let Some(most_runs) = offsets.len().checked_sub(1) else {
            return Err(self.invalid("the offsets of runs need at least one element, for the end").into());
        };
        self.check_apart(offsets, &keys.elements, "the offsets and the keys")?;
        if let Some(count) = &keys.count {
            self.check_apart(offsets, count, "the offsets and the keys' count")?;
            let (count, offset) = (self.read(count), self.overwrite(offsets));
            self.parallel_for(offsets.len(), (), kernel!(|k| offset[k] = count[0]))?;
        } else {
            self.fill(offsets, keys.elements.len())?;
        }
        let key = self.read(&keys.elements);
        self.parallel_for(
            keys.range(),
            select_or(WhenFull::LacksOffsets, &offsets.slice(..most_runs)?),
            kernel!(|i, kept| if (i == 0) | !are_alike(key[i.max(1) - 1], key[i]) {
                kept.combine(i)
            }),
        )
    }
}
