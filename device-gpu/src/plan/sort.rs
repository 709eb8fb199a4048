//! The launches of a sort. Its rounds go to and fro between one scratch copy and the output, and are even in number.

use smallvec::{SmallVec, smallvec};
use windrow_algorithms::keys::{Direction, Encoding, KeyType};
use windrow_algorithms::routine::Sort;

use super::layout::THREADS;
use super::record::Round;
use super::stage::Region;

pub const DIGITS: usize = 256;
/// With the counts, that is all the shared memory of a block.
const STAGED_BYTES: usize = 36 << 10;
/// See `sort.cuh`. Blocks that count go on to further tiles, since each ends with many atomics.
const COUNTED_ITEMS: usize = 16;
const COUNTING_BLOCKS: usize = 1024;

/// What a sort's code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortCode {
    pub key_bytes: usize,
    /// The magnitude of infinity, if the keys are floats.
    pub infinity: Option<u64>,
    pub value: std::alloc::Layout,
}

impl SortCode {
    pub const ENTRIES: &[&str] = &["count_digits", "move_by_digit"];

    pub fn of(sort: &Sort) -> Self {
        let infinity = if let Encoding::Float { infinity } = sort.key.encoding { Some(infinity) } else { None };
        Self { key_bytes: sort.key.bytes, infinity, value: sort.value() }
    }

    /// The second round of a single byte only copies.
    pub fn rounds(self) -> usize {
        self.key_bytes.max(2)
    }

    /// The keys that a thread moves.
    pub fn items(self) -> usize {
        // More would not fit the registers.
        let most = if self.value.size() > 0 { 32 } else { 24 };
        (STAGED_BYTES / THREADS / self.key_bytes.max(self.value.size())).min(most)
    }

    /// The blocks that share a multiprocessor's registers.
    pub fn resident_blocks(self) -> usize {
        if self.value.size() > 0 { 2 } else { 3 }
    }

    fn tiles(self, len: usize) -> usize {
        len.div_ceil(THREADS * self.items())
    }
}

/// The memory of a sort whose blocks can wait for earlier ones.
pub fn regions(sort: &Sort) -> SmallVec<[Region; 4]> {
    regions_with_board(sort, SortCode::of(sort).tiles(sort.len))
}

/// The totals with a board of so many counts for each digit, the scratch copies of the keys and of the values, and the output
/// of keys if there is none.
pub fn regions_with_board(sort: &Sort, counts: usize) -> SmallVec<[Region; 4]> {
    let code = SortCode::of(sort);
    let key_bytes = sort.len.saturating_mul(code.key_bytes);
    smallvec![
        Region::Zeroed((code.rounds() + counts).saturating_mul(DIGITS * size_of::<u64>())),
        Region::Scratch(key_bytes),
        Region::Scratch(sort.len.saturating_mul(code.value.size())),
        Region::Scratch(if sort.sorted_keys().is_none() { key_bytes } else { 0 }),
    ]
}

fn flips(key: KeyType, direction: Direction) -> u64 {
    let sign = if key.encoding == Encoding::Signed { 1 << (8 * key.bytes - 1) } else { 0 };
    if direction == Direction::Descending { !sign } else { sign }
}

/// A key whose digit in this round no other exceeds.
fn padding(key: KeyType, direction: Direction, is_last_round: bool) -> u64 {
    match (key.encoding, direction) {
        (Encoding::Unsigned | Encoding::Signed, _) => !flips(key, direction),
        // A NaN.
        (Encoding::Float { .. }, Direction::Ascending) => u64::MAX,
        (Encoding::Float { infinity }, Direction::Descending) if is_last_round => infinity | 1 << (8 * key.bytes - 1),
        // The rank of +0 has all ones below its top bit.
        (Encoding::Float { .. }, Direction::Descending) => 0,
    }
}

/// The entry point, the blocks and the argument of each launch, given the addresses of the accesses and of the regions.
pub fn launches(sort: &Sort, accesses: &[u64], regions: &[u64]) -> Vec<(usize, usize, Round)> {
    let rounds = rounds(sort, accesses, regions);
    let counting = (0, sort.len.div_ceil(THREADS * COUNTED_ITEMS).min(COUNTING_BLOCKS), rounds[0]);
    let tiles = SortCode::of(sort).tiles(sort.len);
    [counting].into_iter().chain(rounds.into_iter().map(|round| (1, tiles, round))).collect()
}

/// The argument of each round, given the same.
pub fn rounds(sort: &Sort, accesses: &[u64], regions: &[u64]) -> Vec<Round> {
    let code = SortCode::of(sort);
    let &[totals, scratch_keys, scratch_values, spare_keys] = regions else { unreachable!("a sort has four regions") };
    let address = |slot: Option<usize>| slot.map(|slot| accesses[slot]);
    let output = (address(sort.sorted_keys()).unwrap_or(spare_keys), address(sort.sorted_values()).unwrap_or(0));
    let mut round = Round {
        keys: accesses[sort.keys()],
        values: address(sort.values()).unwrap_or(0),
        totals,
        board: totals + (code.rounds() * DIGITS * size_of::<u64>()) as u64,
        flips: flips(sort.key, sort.direction),
        ..Round::default()
    };
    let mut rounds = Vec::new();
    for number in 0..code.rounds() {
        let is_last = number + 1 == code.rounds();
        round.number = number;
        round.padding = padding(sort.key, sort.direction, is_last);
        (round.sorted_keys, round.sorted_values) =
            if number % 2 == 0 { (scratch_keys, scratch_values) } else { output };
        if is_last && sort.sorted_keys().is_none() {
            round.sorted_keys = 0;
        }
        rounds.push(round);
        (round.keys, round.values) = (round.sorted_keys, round.sorted_values);
    }
    rounds
}
