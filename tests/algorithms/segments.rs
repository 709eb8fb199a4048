use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run, tree};
use crate::model::{LENGTHS, Span, add, assert_refused, assert_same, bits, scan, with_holes};

fn offsets_of(first: usize, lengths: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut offsets = vec![first];
    lengths.into_iter().for_each(|len| offsets.push(offsets[offsets.len() - 1] + len));
    offsets
}

/// Offsets, each with the number of items.
fn cases() -> Vec<(Vec<usize>, usize)> {
    let mut random = fastrand::Rng::with_seed(5);
    let tiny = Vec::from_iter((0..20_000).map(|_| random.usize(..5)));
    let skewed = Vec::from_iter((0..300).map(|_| {
        let bits = random.u32(..13);
        random.usize(..1 << bits)
    }));
    let all = [
        (offsets_of(0, LENGTHS), 0),
        (offsets_of(3, LENGTHS.into_iter().rev()), 17_000),
        (offsets_of(5000, [0, 300_001, 0, 0]), 1),
        (offsets_of(0, tiny), 0),
        (offsets_of(0, skewed), 2),
        (offsets_of(0, [16; 999]), 0),
        (offsets_of(0, [4096; 9]), 0),
        (offsets_of(0, [0; 70]), 0),
        (offsets_of(4, []), 5),
    ];
    all.into_iter().map(|(offsets, after)| (offsets.clone(), offsets[offsets.len() - 1] + after)).collect()
}

#[test]
fn each_segment_is_reduced_as_if_it_stood_alone() {
    let queue = queue();
    for (case, (offsets, len)) in cases().into_iter().enumerate() {
        let values = random_f32(6, len);
        let old = random_f32(7, offsets.len() - 1);
        let (x, cuts) = (Buffer::from_vec(values.clone()), Buffer::from_vec(offsets.clone()));
        let totals = Buffer::from_vec(old.clone());
        let ran = run(&queue, |mut h| {
            let x = h.read(&x);
            let reductions = (sum::<f32>().deterministic().into_segments(&cuts, &totals), count());
            h.parallel_for(
                len,
                reductions,
                kernel!(|i, total, ran| {
                    ran += true;
                    if x[i] > -1.0 {
                        total += x[i];
                    }
                }),
            )
        });
        assert_eq!(ran.unwrap().1, len as u64);
        let leaves = with_holes(&values);
        let trees = offsets.windows(2).map(|ends| tree(&leaves[ends[0]..ends[1]], &add));
        let expected = Vec::from_iter(trees.zip(old).map(|(tree, old)| tree.map_or(old, |tree| old + tree)));
        assert_same(&bits(&contents(&totals)), &bits(&expected), case);
    }
}

#[test]
fn each_segment_is_scanned_as_if_it_stood_alone() {
    let queue = queue();
    for (case, (offsets, len)) in cases().into_iter().enumerate() {
        let values = random_f32(8, len);
        let is_exclusive = case % 2 == 1;
        let x = Buffer::from_vec(values.clone());
        let cuts = Buffer::from_iter(offsets.iter().map(|&offset| offset as u32));
        let sums = Buffer::from_vec(vec![9.5; len]);
        let total = sum::<f32>().deterministic();
        let target = if is_exclusive { total.exclusive_scan(&sums) } else { total.inclusive_scan(&sums) };
        run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                len,
                target.in_segments(&cuts),
                kernel!(|i, total| if x[i] > -1.0 {
                    total += x[i]
                }),
            )
        })
        .unwrap();
        let leaves = with_holes(&values);
        let mut expected = vec![9.5; len];
        for ends in offsets.windows(2) {
            expected[ends[0]..ends[1]].copy_from_slice(&scan(&leaves[ends[0]..ends[1]], 0.0, is_exclusive, &add));
        }
        assert_same(&bits(&contents(&sums)), &bits(&expected), case);
    }
}

#[test]
fn one_kernel_can_have_several_and_an_operator_sees_only_neighbours() {
    let queue = queue();
    for (case, (offsets, len)) in cases().into_iter().enumerate().filter(|(case, _)| case % 2 == 0) {
        let cuts = Buffer::from_vec(offsets.clone());
        let (so_far, least) = (Buffer::zeros(len), Buffer::<usize>::zeros(offsets.len() - 1));
        let reductions = (
            reduce(Span).inclusive_scan(&so_far).in_segments(&cuts),
            min::<usize>().into_segments(&cuts, &least).initialize_to_identity(),
        );
        run(&queue, |h| {
            h.parallel_for(
                len,
                reductions,
                kernel!(|i, span, least| {
                    span.combine((i, i + 1));
                    least.combine(i);
                }),
            )
        })
        .unwrap();
        let mut expected = vec![(0, 0); len];
        for ends in offsets.windows(2) {
            (ends[0]..ends[1]).for_each(|item| expected[item] = (ends[0], item + 1));
        }
        assert_same(&contents(&so_far), &expected, case);
        let firsts = offsets.windows(2).map(|ends| if ends[0] < ends[1] { ends[0] } else { usize::MAX });
        assert_same(&contents(&least), &Vec::from_iter(firsts), case);
    }
}

#[test]
fn a_million_tiny_segments_beside_a_huge_one() {
    let offsets = offsets_of(0, (0..1_000_000).map(|k| if k == 500_000 { 4_300_000 } else { k % 3 }));
    let len = offsets[1_000_000];
    let (cuts, lengths) = (Buffer::from_vec(offsets.clone()), Buffer::<u64>::zeros(1_000_000));
    run(&queue(), |h| h.parallel_for(len, count().into_segments(&cuts, &lengths), kernel!(|_, n| n += true))).unwrap();
    assert_same(
        &contents(&lengths),
        &Vec::from_iter(offsets.windows(2).map(|ends| (ends[1] - ends[0]) as u64)),
        "lengths",
    );
}

#[test]
fn bad_offsets_are_named_and_no_item_runs() {
    let queue = queue();
    let outcome_of = |offsets: Vec<usize>, segments: usize| {
        let (cuts, totals) = (Buffer::from_vec(offsets.clone()), Buffer::<u64>::zeros(segments));
        let outcome = run(&queue, |h| {
            h.parallel_for(
                10,
                count().into_segments(&cuts, &totals),
                kernel!(|i, n| {
                    assert!(i > 99, "an item has run");
                    n += true;
                }),
            )
        });
        assert_eq!(contents(&cuts), offsets);
        outcome
    };
    let invalid = ErrorKind::InvalidArgument;
    assert_refused(outcome_of(vec![0, 6, 4, 10], 3), invalid, "the offsets decrease: offset 2 is 4, after 6");
    assert_refused(outcome_of(vec![0, 6, 11], 2), invalid, "overrun: offset 2 is 11, and there are 10 items");
    assert_refused(outcome_of(vec![usize::MAX], 0), invalid, "the offsets overrun");
    assert_refused(outcome_of(vec![0, 10], 2), invalid, "2 segment(s) need 3 offsets, not 2");
    assert_refused(outcome_of(vec![], 0), invalid, "need 1 offsets, not 0");
}

#[test]
fn a_kernel_cannot_write_its_own_offsets() {
    let (cuts, totals) = (Buffer::from_vec(vec![0_usize, 2]), Buffer::<u64>::zeros(1));
    let outcome = run(&queue(), |mut h| {
        let offsets = h.write(&cuts);
        h.parallel_for(2, count().into_segments(&cuts, &totals), kernel!(|i, _n| offsets[i] = 1 << 40))
    });
    assert_refused(outcome, ErrorKind::AccessConflict, "the segments' offsets");
}
