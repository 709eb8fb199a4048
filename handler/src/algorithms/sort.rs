//! Stable sorts of keys, of pairs, and to indices.

use std::alloc::Layout;

use windrow::{Element, kernel};
use windrow_algorithms::keys::{Direction, KeyType, SortKey};
use windrow_algorithms::routine::{Move, Routine, Sort, Sorted};
use windrow_dag::error::{Error, RecordError};
use windrow_dag::memory::access::Mode;
use windrow_reduction::List;

use crate::buffer::Buffer;
use crate::counted::AnyList;
use crate::group::CommandGroup;
use crate::groups::multi_kernel::MultiKernel;
use crate::handler::Handler;
use crate::record::checks::add_count;
use crate::record::draft::{Draft, Mark};

impl Handler {
    /// Sorts keys into `sorted`, which has their length and may be the same buffer.
    ///
    /// The sort is stable, so every device gives the same bits. [`SortKey`] has the order of floats. Of a
    /// [`Counted`](crate::Counted) list, the elements in use are sorted, and the output's others keep their old values.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let x = Buffer::from_vec(vec![2.5_f32, -1.0, f32::INFINITY, 0.0]);
    /// queue.submit_blocking(|h| h.sort(&x, &x, Direction::Ascending))?;
    /// assert_eq!(*x.read().wait()?, [-1.0, 0.0, 2.5, f32::INFINITY]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ, or the buffers overlap without being the same.
    #[track_caller]
    pub fn sort<K: SortKey>(
        self,
        keys: &impl List<K>,
        sorted: &Buffer<K>,
        direction: Direction,
    ) -> Result<CommandGroup, RecordError> {
        let mut group = self.multi_kernel();
        group.sort(keys, sorted, direction)?;
        group.finish(())
    }

    /// Like [`sort`](Self::sort), and moves a value of any type with each key. Each output may be its own input.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (ages, heights) = (Buffer::from_vec(vec![40_u8, 7, 40]), Buffer::from_vec(vec![1.8_f32, 1.2, 1.6]));
    /// queue.submit_blocking(|h| h.sort_pairs((&ages, &heights), (&ages, &heights), Direction::Descending))?;
    /// assert_eq!(*ages.read().wait()?, [40, 40, 7]);
    /// assert_eq!(*heights.read().wait()?, [1.8, 1.6, 1.2]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ, or an output overlaps another buffer without being its own input.
    #[track_caller]
    pub fn sort_pairs<K: SortKey, V: Element>(
        self,
        pairs: (&impl List<K>, &Buffer<V>),
        sorted: (&Buffer<K>, &Buffer<V>),
        direction: Direction,
    ) -> Result<CommandGroup, RecordError> {
        let mut group = self.multi_kernel();
        group.sort_pairs(pairs, sorted, direction)?;
        group.finish(())
    }

    /// Like [`sort`](Self::sort), but gives where the keys are: `keys[indices[0]]` is the first in order.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let (x, order) = (Buffer::from_vec(vec![30_i64, -10, 30, 20]), Buffer::zeros(4));
    /// queue.submit_blocking(|h| h.argsort(&x, &order, Direction::Ascending))?;
    /// assert_eq!(*order.read().wait()?, [1, 3, 0, 2]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ, or the buffers overlap.
    #[track_caller]
    pub fn argsort<K: SortKey>(
        self,
        keys: &impl List<K>,
        indices: &Buffer<usize>,
        direction: Direction,
    ) -> Result<CommandGroup, RecordError> {
        let mut group = self.multi_kernel();
        group.argsort(keys, indices, direction)?;
        group.finish(())
    }
}

impl MultiKernel {
    /// Adds a sort of keys.
    ///
    /// # Errors
    /// Those of [`Handler::sort`].
    #[track_caller]
    pub fn sort<K: SortKey>(
        &mut self,
        keys: &impl List<K>,
        sorted: &Buffer<K>,
        direction: Direction,
    ) -> Result<(), RecordError> {
        let keys = AnyList::of(keys);
        self.check_move(&keys, &keys.elements, sorted, "keys")?;
        let before = self.draft().mark();
        let moved = add_move(self.draft(), &keys, &keys.elements, sorted);
        // SAFETY: these have just been checked.
        let added = unsafe { self.add_sort(&keys, Sorted::Keys(moved), direction, before) };
        self.one_stage("sort", before, added)
    }

    /// Adds a sort of pairs.
    ///
    /// # Errors
    /// Those of [`Handler::sort_pairs`].
    #[track_caller]
    pub fn sort_pairs<K: SortKey, V: Element>(
        &mut self,
        (keys, values): (&impl List<K>, &Buffer<V>),
        (sorted_keys, sorted_values): (&Buffer<K>, &Buffer<V>),
        direction: Direction,
    ) -> Result<(), RecordError> {
        let keys = AnyList::of(keys);
        self.check_move(&keys, &keys.elements, sorted_keys, "keys")?;
        self.check_move(&keys, values, sorted_values, "values")?;
        self.check_apart(sorted_keys, sorted_values, "the sorted keys and the sorted values")?;
        self.check_apart(sorted_keys, values, "the sorted keys and the values")?;
        self.check_apart(sorted_values, &keys.elements, "the sorted values and the keys")?;
        let before = self.draft().mark();
        let added = if const { moves_with_key::<V>() } {
            // SAFETY: these have just been checked.
            unsafe { self.add_pairs(&keys, values, sorted_keys, sorted_values, direction) }
        } else {
            // SAFETY: as above.
            unsafe { self.add_pairs_by_index(&keys, values, sorted_keys, sorted_values, direction) }
        };
        self.one_stage("sort_pairs", before, added)
    }

    /// Adds a sort to indices.
    ///
    /// # Errors
    /// Those of [`Handler::argsort`].
    #[track_caller]
    pub fn argsort<K: SortKey>(
        &mut self,
        keys: &impl List<K>,
        indices: &Buffer<usize>,
        direction: Direction,
    ) -> Result<(), RecordError> {
        let keys = AnyList::of(keys);
        self.check_output(&keys, indices, "indices")?;
        self.check_apart(indices, &keys.elements, "the indices and the keys")?;
        let before = self.draft().mark();
        let from = keys.elements.add_to(self.draft(), Mode::Read);
        let to = indices.add_to(self.draft(), output_mode(&keys));
        // SAFETY: these have just been checked.
        let added = unsafe { self.add_sort(&keys, Sorted::Positions(Move { from, to }), direction, before) };
        self.one_stage("argsort", before, added)
    }

    #[track_caller]
    fn check_len<K: Element>(&mut self, keys: &AnyList<K>, len: usize, name: &str) -> Result<(), Error> {
        if len != keys.elements.len() {
            let bound = if keys.count.is_some() { "a list with room for " } else { "" };
            let message = format_args!("a sort of {bound}{} keys needs as many {name}, not {len}", keys.elements.len());
            return Err(self.invalid(message));
        }
        Ok(())
    }

    #[track_caller]
    fn check_output<K: Element, T: Element>(
        &mut self,
        keys: &AnyList<K>,
        output: &Buffer<T>,
        name: &str,
    ) -> Result<(), Error> {
        self.check_len(keys, output.len(), name)?;
        match &keys.count {
            Some(count) => self.check_apart(output, count, "a sort's output and its count"),
            None => Ok(()),
        }
    }

    #[track_caller]
    fn check_move<K: Element, T: Element>(
        &mut self,
        keys: &AnyList<K>,
        from: &Buffer<T>,
        to: &Buffer<T>,
        name: &str,
    ) -> Result<(), Error> {
        self.check_len(keys, from.len(), name)?;
        self.check_output(keys, to, &format!("sorted {name}"))?;
        if from.is_same_as(to) {
            return Ok(());
        }
        self.check_apart(to, from, "a sort's input and output, which are not the same,")
    }

    /// # Safety
    /// The accesses since the mark must be those that `sorted` names, and must fit the routine.
    #[track_caller]
    unsafe fn add_sort<K: SortKey>(
        &mut self,
        keys: &AnyList<K>,
        sorted: Sorted,
        direction: Direction,
        before: Mark,
    ) -> Result<(), RecordError> {
        let len = keys.elements.len();
        let draft = self.draft();
        let counter = match &keys.count {
            Some(count) => Some(add_count(draft, count, len).inspect_err(|_| draft.rewind(before))?),
            None => None,
        };
        let sort = Sort { key: KeyType::of::<K>(), direction, len, counter, sorted };
        // SAFETY: the caller vouches for the buffers, and the counter's check has just been added.
        unsafe { draft.add_routine(Routine::Sort(sort), before) };
        Ok(())
    }

    /// # Safety
    /// The buffers must have passed the checks of `sort_pairs`, and the values must move with their keys.
    #[track_caller]
    unsafe fn add_pairs<K: SortKey, V: Element>(
        &mut self,
        keys: &AnyList<K>,
        values: &Buffer<V>,
        sorted_keys: &Buffer<K>,
        sorted_values: &Buffer<V>,
        direction: Direction,
    ) -> Result<(), RecordError> {
        let before = self.draft().mark();
        let sorted = Sorted::Pairs {
            keys: add_move(self.draft(), keys, &keys.elements, sorted_keys),
            values: add_move(self.draft(), keys, values, sorted_values),
            value: Layout::new::<V>(),
        };
        // SAFETY: the caller's promise is the same.
        unsafe { self.add_sort(keys, sorted, direction, before) }
    }

    /// Sorts the values' positions, and then fetches each value once.
    ///
    /// # Safety
    /// The buffers must have passed the checks of `sort_pairs`.
    #[track_caller]
    unsafe fn add_pairs_by_index<K: SortKey, V: Element>(
        &mut self,
        keys: &AnyList<K>,
        values: &Buffer<V>,
        sorted_keys: &Buffer<K>,
        sorted_values: &Buffer<V>,
        direction: Direction,
    ) -> Result<(), RecordError> {
        let positions = self.temporary::<usize, 1>(values.len());
        let position = self.overwrite(&positions);
        self.parallel_for(positions.len(), (), kernel!(|i| position[i] = i))?;
        // SAFETY: the positions are a new buffer of the keys' length, and a `usize` moves with its key.
        unsafe { self.add_pairs(keys, &positions, sorted_keys, &positions, direction)? };

        let mut values = values.clone();
        if values.is_same_as(sorted_values) {
            let copy = self.temporary(values.len());
            self.copy(&values, &copy)?;
            values = copy;
        }
        let position = self.read(&positions);
        let values = self.read(&values);
        let sorted = if keys.count.is_some() { self.write(sorted_values) } else { self.overwrite(sorted_values) };
        self.parallel_for(keys.range(), (), kernel!(|i| sorted[i] = values[position[i]])).map(drop)
    }
}

const fn moves_with_key<V>() -> bool {
    matches!(size_of::<V>(), 4 | 8) && align_of::<V>() >= 4
}

fn output_mode<K>(keys: &AnyList<K>) -> Mode {
    if keys.count.is_some() { Mode::Write } else { Mode::Replace }
}

fn add_move<K, T: Element>(draft: &mut Draft, keys: &AnyList<K>, from: &Buffer<T>, to: &Buffer<T>) -> Move {
    if from.is_same_as(to) {
        let both = from.add_to(draft, Mode::Write);
        return Move { from: both, to: both };
    }
    Move { from: from.add_to(draft, Mode::Read), to: to.add_to(draft, output_mode(keys)) }
}
