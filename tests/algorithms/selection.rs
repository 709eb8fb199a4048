use windrow::prelude::*;
use windrow::{CountedRange, ErrorKind};

use crate::common::{contents, queue, random_f32, run};
use crate::model::{LENGTHS, assert_refused, assert_same};

#[test]
fn what_is_kept_comes_in_the_order_of_the_items() {
    let queue = queue();
    for len in LENGTHS.into_iter().chain([300_000]) {
        let values = random_f32(9, len);
        let x = Buffer::from_vec(values.clone());
        for floor in [f32::NEG_INFINITY, 0.0, 200.0, f32::INFINITY] {
            let output = Buffer::from_vec(vec![0.0; len]);
            let kept = run(&queue, |mut h| {
                let x = h.read(&x);
                h.parallel_for(
                    len,
                    select(&output),
                    kernel!(|i, kept| if x[i] > floor {
                        kept.combine(x[i])
                    }),
                )
            });
            let mut expected = Vec::from_iter(values.iter().copied().filter(|&value| value > floor));
            assert_eq!(kept.unwrap(), expected.len());
            expected.resize(len, 0.0);
            assert_same(&contents(&output), &expected, (len, floor));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Hit {
    at: [usize; 2],
    strength: u8,
}

#[test]
fn a_kernel_can_split_its_items_and_keeps_each_ones_last_value() {
    let shape = [150, 333];
    let (hits, misses) = (Counted::<Hit>::with_capacity(30_000), Buffer::<u16>::zeros(50_000));
    let counts = run(&queue(), |h| {
        h.parallel_for(
            shape,
            (select(&hits), select(&misses)),
            kernel!(|[row, column], hits, misses| {
                if (row * column) % 7 == 3 {
                    for strength in 0..=row as u8 % 4 {
                        hits.combine(Hit { at: [row, column], strength });
                    }
                } else {
                    misses.combine(column as u16);
                }
            }),
        )
    })
    .unwrap();
    let items = (0..150).flat_map(|row| (0..333).map(move |column| [row, column]));
    let (hit, missed): (Vec<_>, Vec<_>) = items.partition(|[row, column]| (row * column) % 7 == 3);
    assert_eq!(counts, (hit.len(), missed.len()));
    assert_eq!(contents(hits.count()), [hit.len()]);
    let expected = Vec::from_iter(hit.into_iter().map(|at| Hit { at, strength: at[0] as u8 % 4 }));
    assert_same(&contents(hits.elements())[..counts.0], &expected, "hits");
    assert_same(&contents(&misses)[..counts.1], &Vec::from_iter(missed.iter().map(|at| at[1] as u16)), "misses");
}

#[test]
fn a_wide_value_is_selected_from_a_counted_range_of_a_slice() {
    let queue = queue();
    let mut random = fastrand::Rng::with_seed(12);
    let bytes = Vec::from_iter((0..30_003).map(|_| random.u8(..)));
    let whole = Buffer::from_vec(bytes.clone());
    for (start, len) in [(0, 30_000), (0, 8193), (3, 20_001), (3, 0)] {
        let x = whole.slice(start..start + 30_000).unwrap();
        let range = CountedRange::new(&Buffer::from_vec(vec![len]), 30_000);
        let (narrow, wide) = (Buffer::<u8>::zeros(len), Buffer::<[u64; 9]>::zeros(len));
        let narrow_count = run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                range.clone(),
                select(&narrow),
                kernel!(|i, kept| if x[i] > 99 {
                    kept.combine(x[i])
                }),
            )
        });
        let wide_count = run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                range,
                select(&wide),
                kernel!(|i, kept| if x[i] > 99 {
                    kept.combine([i as u64; 9])
                }),
            )
        });
        let items = bytes[start..][..len].iter().enumerate().filter(|(_, byte)| **byte > 99);
        let (positions, kept): (Vec<_>, Vec<_>) = items.map(|(i, &byte)| ([i as u64; 9], byte)).unzip();
        assert_same(&contents(&narrow)[..narrow_count.unwrap()], &kept, (start, len));
        assert_same(&contents(&wide)[..wide_count.unwrap()], &positions, (start, len));
    }
}

#[test]
fn too_little_room_is_named_and_nothing_beyond_it_is_written() {
    let queue = queue();
    for (len, room) in [(10, 4), (10, 0), (100_000, 49_999)] {
        let whole = Buffer::from_vec(vec![7_usize; room + 100]);
        let (front, rest) = (whole.slice(..room).unwrap(), whole.slice(room..).unwrap());
        let outcome = run(&queue, |h| {
            h.parallel_for(
                len,
                select(&front),
                kernel!(|i, s| if i % 2 == 0 {
                    s.combine(i)
                }),
            )
        });
        let cause = format!("{} values are selected, but the output has room for {room}", len / 2);
        assert_refused(outcome, ErrorKind::InvalidArgument, &cause);
        let untouched = run(&queue, |mut h| {
            let rest = h.read(&rest);
            h.parallel_for(100, all(), kernel!(|i, untouched| untouched.combine(rest[i] == 7)))
        });
        assert!(untouched.unwrap());
    }
}

#[test]
fn a_fault_ends_a_selection_whose_items_wait_for_each_other() {
    let output = Buffer::<usize>::zeros(200_000);
    let outcome = run(&queue(), |h| h.parallel_for(200_000, select(&output), kernel!(|i, s| s.combine(9 / (i ^ 777)))));
    assert_refused(outcome, ErrorKind::Fault, "division by zero");
}
