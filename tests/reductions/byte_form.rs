//! The byte form of a partial: pinned for ever, and never taken when damaged.

use std::ops::Range;

use windrow::prelude::*;
use windrow::reduction::property::{Optional, Unknown};
use windrow::reduction::{ArgMax, Custom, MeanVariance, Partial, PartialError, Product, Sum, SumWide};

use crate::common::{queue, run};
use crate::reference::{Affine, Compose};

// Written from the table in `docs/reductions.md` by a separate encoder, for the kernel below.
const TREE: &str = "\
    575250540100150000000000000073756d2866333229202d3e206633322c2074726565000000000100000000000000030000000000000009\
    00000000000000000060c0000080c00000c03f4868f3a5";
const EXACT: &str = "\
    575250540100160000000000000073756d2866333229202d3e206633322c2065786163740000000001000000000000000300000000000000\
    09000000000000000000000000000000000000000000000000000000000000000000000000000000000040ff00000000ffffffff00000000\
    ffffffff00000000ffffffff00000000ffffffff00000000ffffffffffffffff000000000000000063575c44";
const ARGMAX: &str = "\
    57525054010025000000000000006172676d6178286633322075363429202d3e20663332207536342c20616e79206f72646572000080ffff\
    ffffffffffffff0100000000000000030000000000000009000000000000000000c03f0800000000000000d32f0085";
const MOMENTS: &str = "\
    57525054010025000000000000006d65616e5f76617269616e63652866363429202d3e207536342066363478322c20747265650000000000\
    0000000000000000000000000000000000000001000000000000000300000000000000090000000000000001000000000000000000000000\
    000cc000000000000000000400000000000000000000000000f0bf00000000000014400100000000000000000000000000f83f0000000000\
    000000a047825b";
const CUSTOM: &str = "\
    5752505401002200000000000000636f6d706f736528753332783229202d3e20753332783220626f6f6c2c20747265650100000000000000\
    01010000000000000003000000000000000900000000000000030000000300000001000000000000000000030000000800000001cb30dcc2";

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn read_sum(bytes: &[u8]) -> Result<Partial<Sum<f32>>, PartialError> {
    Partial::from_bytes(bytes)
}

/// Changes the content, and gives it a matching checksum.
fn resealed(hex: &str, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut content = bytes(&hex[..hex.len() - 8]);
    change(&mut content);
    [&content[..], &crc32fast::hash(&content).to_le_bytes()].concat()
}

#[test]
fn fixed_vectors_pin_the_bytes() {
    let partials = run(&queue(), |h| {
        h.parallel_for(
            3..9,
            (
                sum::<f32>().shard(3),
                sum::<f32>().exact().shard(3),
                argmax::<f32>().shard(3),
                mean_variance::<f64>().shard(3),
                fold(Compose).shard(3),
            ),
            kernel!(|i, total, exact, best, moments, composed| {
                let value = i as f32 - 6.5;
                total.combine(value);
                exact.combine(value);
                best.combine((value, i));
                moments.combine(value as f64);
                if i % 5 == 3 {
                    composed.combine(Affine { scale: 3, shift: i as u32 });
                }
            }),
        )
    });
    let (total, exact, best, moments, composed) = partials.unwrap();
    let expected = [TREE, EXACT, ARGMAX, MOMENTS, CUSTOM].map(bytes);
    assert_eq!(
        [total.to_bytes(), exact.to_bytes(), best.to_bytes(), moments.to_bytes(), composed.to_bytes()],
        expected
    );
    let read_back = [
        read_sum(&expected[0]).unwrap().to_bytes(),
        read_sum(&expected[1]).unwrap().to_bytes(),
        Partial::<ArgMax<f32>, Optional>::from_bytes(&expected[2]).unwrap().to_bytes(),
        Partial::<MeanVariance<f64>>::from_bytes(&expected[3]).unwrap().to_bytes(),
        Partial::<Custom<Compose>>::from_bytes(&expected[4]).unwrap().to_bytes(),
    ];
    assert_eq!(read_back, expected);
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    for whole in [TREE, EXACT].map(bytes) {
        let cuts = (0..whole.len()).map(|len| whole[..len].to_vec());
        let flips = (0..8 * whole.len()).map(|bit| {
            let mut flipped = whole.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            flipped
        });
        for damaged in cuts.chain(flips).chain([[&whole[..], &[0]].concat(), whole.repeat(2)]) {
            assert!(matches!(read_sum(&damaged), Err(PartialError::Damaged(_))), "{damaged:?}");
        }
    }
}

#[test]
fn nonsense_under_a_good_checksum_is_refused() {
    let set = |hex, from_end: usize, word: u64| {
        resealed(hex, |content| {
            let at = content.len() - from_end;
            content[at..at + 8].copy_from_slice(&word.to_le_bytes());
        })
    };
    let cases = [
        ("a value too many", resealed(TREE, |content| content.extend([0; 4]))),
        ("a value too few", resealed(TREE, |content| content.truncate(content.len() - 4))),
        ("version 0", resealed(TREE, |content| content[4] = 0)),
        ("an endless description", resealed(TREE, |content| content[6..14].fill(0xff))),
        ("endless ranges", set(TREE, 36, u64::MAX)),
        ("a backwards range", set(TREE, 20, 2)),
        ("an endless range", set(TREE, 20, u64::MAX)),
        ("unknown flags", set(EXACT, 8, 8)),
        ("an impossible sum", set(EXACT, 16, 1 << 62)),
        ("an oversized digit", set(EXACT, 24, 1 << 32)),
    ];
    for (case, bytes) in cases {
        assert!(matches!(read_sum(&bytes), Err(PartialError::Damaged(_))), "{case}");
    }
    let bad_bool = resealed(CUSTOM, |content| *content.last_mut().unwrap() = 2);
    assert!(matches!(Partial::<Custom<Compose>>::from_bytes(&bad_bool), Err(PartialError::Damaged(_))));
    assert_eq!(read_sum(&resealed(TREE, |content| content[4] = 2)).unwrap_err(), PartialError::NewerFormat(2));
}

#[test]
fn the_bytes_of_another_reduction_are_refused() {
    let without_identity = resealed(CUSTOM, |content| {
        let at = content.len() - 27 - 24 - 9;
        content[at..at + 9].fill(0);
    });
    assert_eq!(Partial::<Custom<Compose>, Unknown>::from_bytes(&without_identity).unwrap().items(), 3..9);
    let errors = [
        Partial::<Sum<f64>>::from_bytes(&bytes(TREE)).unwrap_err(),
        Partial::<Sum<i32>>::from_bytes(&bytes(TREE)).unwrap_err(),
        Partial::<SumWide<f32>>::from_bytes(&bytes(EXACT)).unwrap_err(),
        Partial::<Product<f32>>::from_bytes(&bytes(TREE)).unwrap_err(),
        Partial::<Custom<Compose>>::from_bytes(&without_identity).unwrap_err(),
        Partial::<Custom<Compose>, Unknown>::from_bytes(&bytes(CUSTOM)).unwrap_err(),
    ];
    for error in errors {
        assert!(matches!(error, PartialError::DifferentReduction { .. }), "{error}");
    }
}

/// An exact sum of -6 over these ranges.
fn exact_over(ranges: &[Range<usize>]) -> Partial<Sum<f32>> {
    let bounds = ranges.iter().flat_map(|range| [range.start, range.end]);
    let words = [ranges.len()].into_iter().chain(bounds);
    let changed = resealed(EXACT, |content| {
        content.splice(40..64, words.flat_map(|word| (word as u64).to_le_bytes()));
    });
    read_sum(&changed).unwrap()
}

/// The runs of set bits.
fn runs(bits: u8) -> Vec<Range<usize>> {
    let items = Vec::from_iter((0..8).filter(|item| bits >> item & 1 == 1));
    items.chunk_by(|item, next| item + 1 == *next).map(|run| run[0]..run[0] + run.len()).collect()
}

#[test]
fn any_two_sets_of_items_give_their_union_or_their_first_overlap() {
    let partials = Vec::from_iter((0..128).map(|bits| (bits, exact_over(&runs(bits)))));
    for (own_bits, own) in &partials {
        for (other_bits, other) in &partials {
            let mut merged = own.clone();
            let outcome = merged.merge(other);
            if let Some(overlap) = runs(own_bits & other_bits).first() {
                assert_eq!(outcome, Err(PartialError::Overlap(overlap.clone())));
                assert_eq!(merged.to_bytes(), own.to_bytes());
            } else {
                assert_eq!(outcome, Ok(()));
                let union = runs(own_bits | other_bits);
                // The second partial adds its -6, and no items.
                let mut expected = exact_over(&union);
                expected.merge(&exact_over(&[])).unwrap();
                assert_eq!(merged.to_bytes(), expected.to_bytes());
                assert!(format!("{merged:?}").contains(&format!("items: {union:?}")), "{merged:?}");
            }
        }
    }
}

#[test]
fn many_exact_partials_merge_in_random_order() {
    const COUNT: usize = 20_000;
    let mut shares = Vec::from_iter((0..COUNT).map(|item| item..item + 1));
    fastrand::Rng::with_seed(1).shuffle(&mut shares);
    let mut partials = shares.chunks(1).map(exact_over);
    let mut whole = partials.next().unwrap();
    partials.try_for_each(|partial| whole.merge(&partial)).unwrap();
    assert_eq!(whole.items(), 0..COUNT);
    assert_eq!(whole.finish(), Ok(-6.0 * COUNT as f32));
}
