//! The host's sort: by each byte of the ranks in which the keys differ, from the lowest up.
//!
//! A round has two passes. Each tile counts its keys by digit; the counts become the places where each tile's keys of each
//! digit start; and each tile moves its keys there, in order. Those places are apart and fill the output, provided that
//! the keys are the same in both passes. Rounds go to and fro between the output and one scratch copy, and start on
//! whichever lets the last round end on the output.

use std::mem::MaybeUninit;
use std::ops::Range;

use windrow::host::argument::Binding;
use windrow::host::simd::vectorised;
use windrow_reduction::host::passes::{Passes, Scratch, tile_of};
use windrow_reduction::host::room;

use super::ranks::{Bits, Ranks};
use crate::keys::Encoding;
use crate::routine::Sort;

const TILE: usize = 1 << 16;
const DIGITS: usize = 256;
/// The keys of one digit that a tile gathers before it writes them. Written one by one, keys that are spread evenly
/// would all compete for one set of the cache.
const GATHERED: usize = 32;

/// What moves with a key: so many words, which may hold padding.
type Value<const WORDS: usize> = [MaybeUninit<u32>; WORDS];

/// # Safety
/// As for [`passes_of`](super::passes_of).
pub unsafe fn passes_of(sort: &Sort, bindings: &[Binding]) -> Box<dyn Passes> {
    /// # Safety
    /// As above, and the keys must be of this size and kind.
    unsafe fn of_keys<B: Bits, const IS_FLOAT: bool>(sort: &Sort, bindings: &[Binding]) -> Box<dyn Passes> {
        // SAFETY: the values are of this size.
        unsafe {
            match sort.value().size() {
                0 => Box::new(Sorting::<B, IS_FLOAT, 0>::new(sort, bindings)),
                4 => Box::new(Sorting::<B, IS_FLOAT, 1>::new(sort, bindings)),
                8 => Box::new(Sorting::<B, IS_FLOAT, 2>::new(sort, bindings)),
                other => unreachable!("no value of {other} bytes moves with its key"),
            }
        }
    }
    // SAFETY: the caller's promise is the same, and the keys are of this size.
    unsafe {
        match (sort.key.bytes, matches!(sort.key.encoding, Encoding::Float { .. })) {
            (1, false) => of_keys::<u8, false>(sort, bindings),
            (2, false) => of_keys::<u16, false>(sort, bindings),
            (4, false) => of_keys::<u32, false>(sort, bindings),
            (8, false) => of_keys::<u64, false>(sort, bindings),
            (2, true) => of_keys::<u16, true>(sort, bindings),
            (4, true) => of_keys::<u32, true>(sort, bindings),
            (8, true) => of_keys::<u64, true>(sort, bindings),
            _ => unreachable!("there is no key of {:?}", sort.key),
        }
    }
}

/// One copy of the data. An input without values stands for the keys' positions.
#[derive(Clone, Copy)]
struct Side<B, const WORDS: usize> {
    keys: *mut B,
    values: *mut Value<WORDS>,
}

/// What a tile has found.
#[derive(Clone, Copy)]
struct Tally<B> {
    /// By digit: first the number of its keys, and then the place of the first.
    places: [usize; DIGITS],
    /// The bits in which some rank differs from that of the input's first key.
    differences: B,
    /// Whether no key has a lower rank than the one before it.
    is_in_order: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Start,
    /// Counts the lowest digit, and finds which rounds are needed.
    Survey,
    Count {
        shift: u32,
    },
    Move {
        shift: u32,
    },
    Copy,
}

struct Sorting<B, const IS_FLOAT: bool, const WORDS: usize> {
    ranks: Ranks<B, IS_FLOAT>,
    len: usize,
    tallies: Scratch<Tally<B>>,
    current: Pass,
    /// The first pass of each round that is still to come, the last round first.
    rounds: Vec<Pass>,
    from: Side<B, WORDS>,
    to: Side<B, WORDS>,
    /// Where a round writes, by the parity of the number of rounds after it. The first is the output.
    sides: [Side<B, WORDS>; 2],
    _memory: ([Scratch<B>; 2], Scratch<Value<WORDS>>),
}

// SAFETY: the pointers are to elements, and in each pass the tiles write apart from each other and from what they read.
unsafe impl<B: Bits, const IS_FLOAT: bool, const WORDS: usize> Send for Sorting<B, IS_FLOAT, WORDS> {}
// SAFETY: as above.
unsafe impl<B: Bits, const IS_FLOAT: bool, const WORDS: usize> Sync for Sorting<B, IS_FLOAT, WORDS> {}

impl<B: Bits, const IS_FLOAT: bool, const WORDS: usize> Sorting<B, IS_FLOAT, WORDS> {
    /// # Safety
    /// As for [`passes_of`](super::passes_of), and the keys and the values must be of these sizes.
    unsafe fn new(sort: &Sort, bindings: &[Binding]) -> Self {
        let start = |slot: usize| bindings[slot].start;
        // SAFETY: the counter is one `usize`.
        let len = sort.counter.map_or(sort.len, |slot| unsafe { *start(slot).cast() });
        let spare_keys = [len, if sort.sorted_keys().is_none() { len } else { 0 }].map(Scratch::new);
        let spare_values = Scratch::new(len);
        let input =
            Side { keys: start(sort.keys()).cast(), values: sort.values().map(start).unwrap_or_default().cast() };
        let output = Side {
            keys: sort.sorted_keys().map_or(spare_keys[1].start(), |slot| start(slot).cast()),
            values: sort.sorted_values().map_or(spare_values.start(), |slot| start(slot).cast()),
        };
        Self {
            ranks: Ranks::new(sort.key.encoding, sort.direction),
            len,
            tallies: Scratch::new(len.div_ceil(TILE)),
            current: Pass::Start,
            rounds: Vec::new(),
            from: input,
            to: input,
            sides: [output, Side { keys: spare_keys[0].start(), values: spare_values.start() }],
            _memory: (spare_keys, spare_values),
        }
    }

    /// # Safety
    /// Every tile must have counted.
    unsafe fn tallies(&mut self) -> &mut [Tally<B>] {
        // SAFETY: each tile has written its own.
        unsafe { std::slice::from_raw_parts_mut(self.tallies.start(), self.len.div_ceil(TILE)) }
    }

    fn plan_rounds(&mut self, differences: B) {
        let shifts = (0..8 * size_of::<B>() as u32).step_by(8).rev();
        let needed = shifts.filter(|&shift| (differences >> shift).into() as u8 != 0);
        // The survey has counted the lowest digit.
        self.rounds.extend(needed.map(|shift| if shift == 0 { Pass::Move { shift } } else { Pass::Count { shift } }));
        if self.rounds.is_empty() {
            self.rounds.push(Pass::Copy);
        }
        let [output, _] = self.sides;
        let is_in_place = output.keys == self.from.keys || (WORDS > 0 && output.values == self.from.values);
        if is_in_place && self.rounds.len() % 2 == 1 {
            self.rounds.insert(0, Pass::Copy);
        }
    }

    fn next_round(&mut self) -> Option<Pass> {
        let pass = self.rounds.pop()?;
        self.from = self.to;
        self.to = self.sides[self.rounds.len() % 2];
        Some(pass)
    }

    fn tally(&self, keys: &[B], shift: u32) -> [usize; DIGITS] {
        // A run of one digit would make each count wait for the one before it.
        let mut counts = [[0_u32; DIGITS]; 4];
        let (fours, rest) = keys.as_chunks::<4>();
        for four in fours {
            for (counts, &key) in counts.iter_mut().zip(four) {
                counts[self.ranks.digit(key, shift)] += 1;
            }
        }
        for &key in rest {
            counts[0][self.ranks.digit(key, shift)] += 1;
        }
        std::array::from_fn(|digit| counts.iter().map(|counts| counts[digit] as usize).sum())
    }

    /// # Safety
    /// The item must be one of the input's.
    #[inline(always)]
    unsafe fn value(from: Side<B, WORDS>, item: usize) -> Value<WORDS> {
        if WORDS == 0 || (WORDS == 2 && from.values.is_null()) {
            std::array::from_fn(|word| MaybeUninit::new((item >> (32 * word)) as u32))
        } else {
            // SAFETY: the caller's promise.
            unsafe { from.values.add(item).read() }
        }
    }

    /// # Safety
    /// The keys must be those of the items, and the places those of their tile by this digit.
    #[inline(always)]
    unsafe fn scatter(&self, keys: &[B], items: Range<usize>, shift: u32, places: &mut [usize; DIGITS]) {
        let Self { ranks, from, to, .. } = *self;
        // The thread may be a caller's, with little stack.
        let mut key_memory = room::uninitialised::<B>(DIGITS * GATHERED);
        let mut value_memory = room::uninitialised::<u32>(DIGITS * GATHERED * WORDS);
        // SAFETY: each has just been made with this size, and needs no initialising.
        let (gathered_keys, gathered_values) = unsafe {
            (
                &mut *key_memory.as_mut_ptr().cast::<[[MaybeUninit<B>; GATHERED]; DIGITS]>(),
                &mut *value_memory.as_mut_ptr().cast::<[[Value<WORDS>; GATHERED]; DIGITS]>(),
            )
        };
        let mut lens = [0_u32; DIGITS];
        let write = |place: usize, keys: &[MaybeUninit<B>], values: &[Value<WORDS>]| {
            // SAFETY: the tile has counted these keys, so their places are in the output, and its own.
            unsafe {
                to.keys.add(place).copy_from_nonoverlapping(keys.as_ptr().cast(), keys.len());
                to.values.add(place).copy_from_nonoverlapping(values.as_ptr(), values.len());
            }
        };
        for (&key, item) in keys.iter().zip(items) {
            let digit = ranks.digit(key, shift);
            let len = lens[digit] as usize % GATHERED;
            gathered_keys[digit][len].write(key);
            // SAFETY: the caller vouches for the items.
            gathered_values[digit][len] = unsafe { Self::value(from, item) };
            lens[digit] += 1;
            if len == GATHERED - 1 {
                write(places[digit], &gathered_keys[digit], &gathered_values[digit]);
                places[digit] += GATHERED;
            }
        }
        for digit in 0..DIGITS {
            let len = lens[digit] as usize % GATHERED;
            write(places[digit], &gathered_keys[digit][..len], &gathered_values[digit][..len]);
        }
    }
}

/// Turns the tiles' counts into places: by digit, and within one digit by tile.
fn assign_places<B>(tallies: &mut [Tally<B>]) {
    let mut next = [0; DIGITS];
    for tally in &*tallies {
        next.iter_mut().zip(&tally.places).for_each(|(total, count)| *total += count);
    }
    let mut before = 0;
    for total in &mut next {
        before += std::mem::replace(total, before);
    }
    for tally in tallies {
        for (next, count) in next.iter_mut().zip(&mut tally.places) {
            *next += std::mem::replace(count, *next);
        }
    }
}

impl<B: Bits, const IS_FLOAT: bool, const WORDS: usize> Passes for Sorting<B, IS_FLOAT, WORDS> {
    unsafe fn next_pass(&mut self) -> Option<usize> {
        self.current = match self.current {
            Pass::Start if self.len == 0 => return None,
            Pass::Start => Pass::Survey,
            Pass::Survey => {
                // SAFETY: the survey has counted.
                let tallies = unsafe { self.tallies() };
                let differences = tallies.iter().fold(B::ZERO, |all, tally| all | tally.differences);
                let is_in_order = tallies.iter().all(|tally| tally.is_in_order);
                self.plan_rounds(if is_in_order { B::ZERO } else { differences });
                self.next_round()?
            }
            Pass::Count { shift } => Pass::Move { shift },
            Pass::Move { .. } | Pass::Copy => self.next_round()?,
        };
        if let Pass::Move { .. } = self.current {
            // SAFETY: the pass before has counted this digit.
            assign_places(unsafe { self.tallies() });
        }
        Some(self.len.div_ceil(TILE))
    }

    unsafe fn run_tile(&self, tile: usize) {
        let items = tile_of(self.len, TILE, tile);
        // SAFETY: the input, or else the round before, has `len` keys here, and no tile of this round writes them.
        let all_keys = unsafe { std::slice::from_raw_parts(self.from.keys, self.len) };
        let keys = &all_keys[items.clone()];
        let tally = self.tallies.start().wrapping_add(tile);
        match self.current {
            Pass::Start => unreachable!("no pass has begun"),
            Pass::Survey => {
                let first = self.ranks.of(all_keys[0]);
                let differences = vectorised(
                    #[inline(always)]
                    |_| keys.iter().fold(B::ZERO, |all, &key| all | (self.ranks.of(key) ^ first)),
                );
                let is_in_order =
                    all_keys[items.start.max(1) - 1..items.end].is_sorted_by_key(|&key| self.ranks.of(key));
                // SAFETY: the tally is this tile's.
                unsafe { tally.write(Tally { places: self.tally(keys, 0), differences, is_in_order }) };
            }
            // SAFETY: as above, and the survey has initialised it.
            Pass::Count { shift } => unsafe { (*tally).places = self.tally(keys, shift) },
            // SAFETY: as above, and its places are of this digit.
            Pass::Move { shift } => unsafe { self.scatter(keys, items, shift, &mut (*tally).places) },
            // SAFETY: the items are this tile's, on both sides.
            Pass::Copy => unsafe {
                self.to.keys.add(items.start).copy_from_nonoverlapping(keys.as_ptr(), keys.len());
                items.for_each(|item| self.to.values.add(item).write(Self::value(self.from, item)));
            },
        }
    }
}
