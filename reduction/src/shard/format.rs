//! The byte form of a `Partial`. Version 1, all little-endian:
//!
//! | Bytes | Content |
//! |---|---|
//! | 4 | `WRPT` |
//! | 2 | the version |
//! | 8 + n | the length and the UTF-8 of the description: `name(input) -> accumulator, strategy` |
//! | | the identity, as an accumulator: its scalars in declaration order, with no padding |
//! | 8 + 16 n | the number of item ranges, and the start and end of each |
//! | | tree: the largest aligned subtrees of the range, in order; any order: one accumulator; exact: `i64` words |
//! | 4 | the CRC-32 of all the above |

use std::ops::Range;

use windrow::Element;
use windrow::ir::Strategy;
use windrow::lang::element::{from_scalars, layout_of, scalars_of};

use super::error::PartialError;
use super::ranges::Ranges;
use crate::operators::algebra::{Algebra, Sensitivity};
use crate::order::exact;
use crate::order::harvest::Harvest;
use crate::order::tree::{self, Root};

const MAGIC: &[u8; 4] = b"WRPT";
const VERSION: u16 = 1;

/// The scalars of a type, with runs of one kind counted.
fn scalar_names<T: Element>() -> String {
    let mut scalars = Vec::new();
    layout_of::<T>().for_each_scalar(&mut |scalar| scalars.push(scalar));
    let runs = scalars.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => run[0].name(),
        count => format!("{}x{count}", run[0].name()),
    });
    runs.collect::<Vec<_>>().join(" ")
}

pub fn describe<A: Algebra>(strategy: Strategy) -> String {
    let strategy = match strategy {
        Strategy::AnyOrder => "any order",
        Strategy::Tree => "tree",
        Strategy::Exact => "exact",
    };
    format!("{}({}) -> {}, {strategy}", A::NAME, scalar_names::<A::Input>(), scalar_names::<A::Accumulator>())
}

fn put<T: Element>(bytes: &mut Vec<u8>, value: &T) {
    for (scalar, bits) in scalars_of(value) {
        bytes.extend(&bits.to_le_bytes()[..scalar.size()]);
    }
}

fn get<T: Element>(bytes: &mut &[u8]) -> Result<T, PartialError> {
    let value = from_scalars(|scalar| {
        Some(bytes.split_off(..scalar.size())?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    });
    value.ok_or(PartialError::Damaged("a value is missing or invalid"))
}

pub fn write<A: Algebra>(state: &Harvest<A>, ranges: &Ranges) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    let description = describe::<A>(state.strategy);
    put(&mut bytes, &(VERSION, description.len()));
    bytes.extend(description.as_bytes());
    put(&mut bytes, &(state.start, ranges.iter().len()));
    ranges.iter().for_each(|range| put(&mut bytes, &(range.start, range.end)));
    state.roots.iter().for_each(|root| put(&mut bytes, &root.value));
    state.words.iter().for_each(|word| put(&mut bytes, word));
    let checksum = crc32fast::hash(&bytes);
    put(&mut bytes, &checksum);
    bytes
}

/// Gives the state, and the items that it covers.
pub fn read<A: Algebra>(bytes: &[u8], has_identity: bool) -> Result<(Harvest<A>, Vec<Range<usize>>), PartialError> {
    let damaged = PartialError::Damaged;
    let (content, checksum) = bytes.split_last_chunk().ok_or(damaged("they are too short"))?;
    let bytes = &mut content.strip_prefix(MAGIC).ok_or(damaged("they do not start with `WRPT`"))?;
    if crc32fast::hash(content) != u32::from_le_bytes(*checksum) {
        return Err(damaged("the checksum does not match"));
    }
    match get(bytes)? {
        VERSION => {}
        0 => return Err(damaged("there is no format version 0")),
        version => return Err(PartialError::NewerFormat(version)),
    }
    let description_len = get::<usize>(bytes)?;
    let found =
        String::from_utf8_lossy(bytes.split_off(..description_len).ok_or(damaged("the description is cut short"))?);
    let usual = if A::SENSITIVITY == Sensitivity::None { Strategy::AnyOrder } else { Strategy::Tree };
    let strategy = if A::IS_FLOAT_SUM && found == describe::<A>(Strategy::Exact) { Strategy::Exact } else { usual };
    if found != describe::<A>(strategy) {
        return Err(PartialError::DifferentReduction { expected: describe::<A>(strategy), found: found.into_owned() });
    }

    let (start, range_count) = get::<(A::Accumulator, usize)>(bytes)?;
    if A::IS_EMPTY(&start) == has_identity {
        let with = |identity| format!("{found}, {} an identity", if identity { "with" } else { "without" });
        return Err(PartialError::DifferentReduction { expected: with(has_identity), found: with(!has_identity) });
    }
    let ranges = (0..range_count).map(|_| get(bytes).map(|(start, end)| start..end)).collect::<Result<Vec<_>, _>>()?;
    let in_order = ranges.iter().all(|range| range.start < range.end && range.end <= isize::MAX as usize)
        && ranges.is_sorted_by(|before, after| before.end < after.start);
    if !in_order || (range_count > 1 && strategy != Strategy::Exact) {
        return Err(damaged("the item ranges are invalid"));
    }
    let (subtrees, word_count) = match strategy {
        Strategy::Tree => (ranges.iter().cloned().flat_map(tree::subtrees).collect(), 0),
        Strategy::AnyOrder => (vec![(0, 0)], 0),
        Strategy::Exact => (Vec::new(), exact::words_for(size_of::<A::Accumulator>())),
    };
    let roots =
        subtrees.into_iter().map(|(first, level)| get(bytes).map(|value| Root { output: 0, first, level, value }));
    let roots = roots.collect::<Result<_, _>>()?;
    let words = (0..word_count).map(|_| get(bytes)).collect::<Result<Vec<_>, _>>()?;
    if !bytes.is_empty() || (strategy == Strategy::Exact && !exact::is_canonical(&words)) {
        return Err(damaged("the values do not fit the item ranges"));
    }
    Ok((Harvest { strategy, start, items: 0..0, roots, words }, ranges))
}
