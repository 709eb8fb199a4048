//! A bad index, a division by zero and a failed assertion each fail the event, wherever they happen.

use windrow::prelude::*;
use windrow::{Error, ErrorKind, Fault};

use crate::common::{contents, queue, run};

const ZERO_DIVISOR: &str = "integer division by zero";

#[track_caller]
fn fault<T: std::fmt::Debug>(result: Result<T, Error>) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    error.fault().map(Fault::to_string).unwrap()
}

fn bad_index(index: usize, len: usize) -> String {
    format!("index {index} is out of bounds for length {len}")
}

#[device]
fn fetch(values: View<u32>, at: usize) -> u32 {
    values[at]
}

#[device]
fn ratio(values: View<u32>, at: usize, divisor: u32) -> u32 {
    assert!(divisor != 9, "nine is \"odd\"");
    fetch(values, at) / divisor
}

#[test]
fn each_check_reports_its_own_fault() {
    let (queue, x) = (queue(), Buffer::from_iter(1..=12_u32));
    let matrix = x.reshape([3, 4]).unwrap();
    let attempt = |case: usize, zero: u32| {
        let (y, chunks, counts) = (Buffer::<u32>::zeros(600), Buffer::<u32>::zeros(1199), Buffer::<u32>::zeros(2));
        run(&queue, |mut h| {
            let (x, matrix, y) = (h.read(&x), h.read(&matrix), h.write(&y));
            let (chunks, counts) = (h.write(&chunks).chunks(2), h.atomic(&counts));
            h.parallel_for(
                600,
                sum::<u32>(),
                kernel!(|i, total| {
                    let mut array = [1, 2, 3];
                    total.combine(1);
                    match if i == 599 { case } else { usize::MAX } {
                        0 => y[i] = x[i - 587],
                        1 => y[i] = x[zero as usize - 1],
                        2 => y[i] = x[1 << 32],
                        3 => y[i] = matrix[[0, 4]],
                        4 => y[i] = matrix[[3, 0]],
                        5 => array[case] = 1,
                        6 => chunks[i][1] = 1,
                        7 => counts[2].store(1),
                        8 => _ = x[40],
                        9 => y[i] = ratio(x, 13, 1),
                        10 => y[i] = x[50] / zero + x[60],
                        11 => y[i] = 1 / zero + x[60],
                        12 => y[i] %= zero,
                        13 => _ = (zero as i8).rem_euclid(0),
                        14 => y[i] = ratio(x, 0, zero),
                        15 => y[i] = ratio(x, 0, 9),
                        16 => assert!(zero > 0),
                        17 => assert_eq!(zero, 1, "not one"),
                        18 => assert_ne!(zero, 0),
                        19 => y[i] = if zero == 1 { 1 } else { unreachable!() },
                        20 => y[i] = zero.clamp(2, 1),
                        21 => for _ in (0..3).step_by(zero as usize) {},
                        // A fault must end the loop, which nothing else does.
                        22 => {
                            while ratio(x, array[0], 1) != 99 {
                                array[0] += 1
                            }
                        }
                        _ => y[i] = array[0] as u32 + (zero != 0 && x[99] / zero == 1) as u32,
                    }
                }),
            )
        })
    };
    let indices = [
        (12, 12),
        (usize::MAX, 12),
        (1 << 32, 12),
        (4, 4),
        (3, 3),
        (5, 3),
        (1, 1),
        (2, 2),
        (40, 12),
        (13, 12),
        (50, 12),
    ];
    let assertions = [
        "nine is \"odd\"",
        "assert!(zero > 0)",
        "not one",
        "assert_ne!(zero, 0)",
        "unreachable!()",
        "clamp needs min <= max",
        "step_by needs a step above zero",
    ];
    let expected = (indices.map(|(index, len)| bad_index(index, len)).into_iter())
        .chain([ZERO_DIVISOR; 4].map(String::from))
        .chain(assertions.map(|text| format!("assertion failed: {text}")))
        .chain([bad_index(12, 12)]);
    for (case, expected) in expected.enumerate() {
        assert_eq!(fault(attempt(case, 0)), expected, "case {case}");
    }
    assert_eq!(attempt(99, 0).unwrap(), 600, "a check that is not reached does not fail");
}

#[test]
fn a_range_may_be_longer_than_a_buffer_until_an_item_uses_it() {
    let attempt = |read: usize, written: usize, used: usize| {
        let (x, y) = (Buffer::from_iter(1..=read), Buffer::<usize>::zeros(written));
        let ran = run(&queue(), |mut h| {
            let (x, y) = (h.read(&x), h.write(&y));
            h.parallel_for(
                5000,
                (),
                kernel!(|i| if i < used {
                    y[i] = x[i]
                }),
            )
        });
        ran.map(|()| contents(&y))
    };
    assert_eq!(attempt(1001, 1001, 1001).unwrap(), Vec::from_iter(1..=1001));
    assert!(attempt(0, 0, 0).unwrap().is_empty());
    assert_eq!(fault(attempt(1000, 5000, 1001)), bad_index(1000, 1000));
    assert_eq!(fault(attempt(5000, 777, 778)), bad_index(777, 777));
}

#[test]
fn an_own_index_is_checked_along_each_axis() {
    let attempt = |range: [std::ops::Range<usize>; 2]| {
        let y = Buffer::<u8, 2>::zeros([3, 5]);
        run(&queue(), |mut h| {
            let y = h.write(&y);
            h.parallel_for(range, (), kernel!(|i| y[i] = 1))
        })
    };
    assert_eq!(fault(attempt([0..2, 0..6])), bad_index(5, 5));
    assert_eq!(fault(attempt([2..4, 1..2])), bad_index(3, 3));
}

#[test]
fn a_fault_in_a_work_group_leaves_no_item_waiting() {
    let (queue, x) = (queue(), Buffer::from_iter(1..=12_u32));
    let attempt = |case: usize| {
        let totals = Buffer::<u32>::zeros(2);
        run(&queue, |mut h| {
            let (x, totals) = (h.read(&x), h.write(&totals));
            h.parallel_for(
                NdRange::new(3 * 70, 70),
                sum::<f32>().deterministic(),
                group_kernel!(|g, total| {
                    let mut tile = g.each(|i| if case == 0 && i == 100 { fetch(x, i) } else { 1 });
                    // Only a group that has not failed ends this loop.
                    while tile[30] != 4 {
                        tile = g.each(|i| {
                            let is_chosen = i == 100 && tile[i] == 2;
                            assert!(!(is_chosen && case == 1), "in a phase");
                            tile[if is_chosen && case == 2 { 70 } else { i.local() }] + 1
                        });
                    }
                    assert!(case != 3 || g != 1, "in a group");
                    let count = g.reduce(&tile, |a, b| (a + b) / (case != 4) as u32);
                    if g < 2 || case == 5 {
                        totals[g] = count + g.broadcast(&tile, if case == 6 { 71 } else { 0 });
                    }
                    g.each(|_| total.combine(1.0));
                }),
            )
        })
    };
    let [phase, group] = ["phase", "group"].map(|place| format!("assertion failed: in a {place}"));
    let expected =
        [bad_index(100, 12), phase, bad_index(70, 70), group, ZERO_DIVISOR.into(), bad_index(2, 2), bad_index(71, 70)];
    for (case, expected) in expected.into_iter().enumerate() {
        assert_eq!(fault(attempt(case)), expected, "case {case}");
    }
    assert_eq!(attempt(99).unwrap(), 210.0);
}

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[test]
fn mutual_recursion_is_refused_at_submit() {
    let error = run(&queue(), |h| h.parallel_for(4, count(), kernel!(|i, even| even.combine(is_even(i as u32)))));
    let error = error.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("`is_even` calls itself"), "{error}");
}

#[device]
fn quotient(a: i32, b: i32) -> i32 {
    a / b
}

#[test]
#[should_panic(expected = "integer division by zero")]
fn outside_a_kernel_a_device_function_panics() {
    quotient(1, 0);
}
