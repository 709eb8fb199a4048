//! Results that go to buffers: the old value, `initialize_to_identity`, and what is refused.

use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};
use crate::reference::{Affine, Compose, after, assert_holds, assert_same, compose, exact_sum, tree_sum};

macro_rules! starting {
    ($fresh:expr, $reduction:expr) => {
        if $fresh { $reduction.initialize_to_identity() } else { $reduction }
    };
}

#[test]
fn the_old_value_takes_part_unless_it_is_dropped() {
    let queue = queue();
    let given = Affine::of(1 << 20);
    for (columns, fresh) in [0, 1, 100, 3000].into_iter().flat_map(|columns| [(columns, false), (columns, true)]) {
        let data = random_f32(1, 2 * columns);
        let x = Buffer::from_vec(data.clone()).reshape([2, columns]).unwrap();
        // The targets are neighbouring parts of one buffer, between elements that must stay as they are.
        let old = random_f32(2, 11);
        let floats = Buffer::from_vec(old.clone());
        let maps = Buffer::from_vec(vec![Affine::of(999); 2]);
        let bytes = Buffer::from_vec(vec![7_u8; 4]);
        let part = |range: std::ops::Range<usize>| floats.slice(range).unwrap();
        let outcome = run(&queue, |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                x.shape(),
                (
                    starting!(fresh, sum::<f32>().deterministic().into_buffer(&part(1..2))),
                    starting!(fresh, sum::<f32>().exact().into_element(&floats, 2)),
                    starting!(fresh, max::<f32>().into_element(&part(2..6), 1)),
                    starting!(fresh, sum::<f32>().deterministic().along(1, &part(4..6))),
                    starting!(fresh, sum::<f32>().deterministic().into_bins(&part(6..8))),
                    starting!(fresh, min::<f32>().into_bins(&part(8..10))),
                    starting!(fresh, reduce(Compose).identity(given).into_element(&maps, 1)),
                    starting!(fresh, sum::<u8>().into_element(&bytes, 1)),
                ),
                kernel!(|i, total, exact, peak, row, sums, least, composed, items| {
                    total.combine(x[i]);
                    exact.combine(x[i]);
                    peak.combine(x[i]);
                    row.combine(x[i]);
                    sums[0].combine(x[i]);
                    least[1].combine(x[i]);
                    composed.combine(Affine::of(x[i].to_bits()));
                    items.combine(1);
                }),
            )
        });
        outcome.unwrap();
        let (start, values) = (|k: usize, identity| if fresh { identity } else { old[k] }, || data.iter().copied());
        let expected = [
            old[0],
            tree_sum(start(1, 0.0), &data),
            exact_sum(start(2, 0.0), values()),
            values().fold(start(3, f32::NEG_INFINITY), f32::max),
            tree_sum(start(4, 0.0), &data[..columns]),
            tree_sum(start(5, 0.0), &data[columns..]),
            exact_sum(start(6, 0.0), values()),
            start(7, 0.0),
            start(8, f32::INFINITY),
            values().fold(start(9, f32::INFINITY), f32::min),
            old[10],
        ];
        let case = (columns, fresh);
        assert_same(&contents(&floats)[..], &expected[..], case);
        let leaves = values().map(|value| Some(Affine::of(value.to_bits())));
        assert_holds(
            &maps,
            [Affine::of(999), after(if fresh { given } else { Affine::of(999) }, leaves, compose)],
            case,
        );
        assert_holds(&bytes, [7, (2 * columns + if fresh { 0 } else { 7 }) as u8, 7, 7], case);
    }
}

#[test]
fn results_chain_on_the_device_and_a_fresh_start_clears_a_failure() {
    let queue = queue();
    let data = random_f32(3, 5000);
    let total = Buffer::from_vec(vec![-0.0_f32]);
    let x = Buffer::from_vec(data.clone());
    let add_up = |n: usize, fresh: bool| {
        let event = queue.submit_blocking(|mut h| {
            let x = h.read(&x);
            let total = starting!(fresh, sum::<f32>().deterministic().into_buffer(&total));
            h.parallel_for(n, total, kernel!(|i, total| total.combine(x[i])))
        });
        event.unwrap()
    };
    add_up(0, false).wait().unwrap();
    assert_same(contents(&total)[0], -0.0, "an old value that nothing joins");
    let lengths = [5000, 3, 4097, 600];
    let events = lengths.map(|n| add_up(n, false));
    assert_same(contents(&total)[0], lengths.iter().fold(0.0, |old, &n| tree_sum(old, &data[..n])), events.len());

    let failed = add_up(5001, false);
    let dependent = add_up(10, false);
    assert_eq!([failed.wait(), dependent.wait()].map(|outcome| outcome.unwrap_err().kind()), [ErrorKind::Fault; 2]);
    add_up(5000, true).wait().unwrap();
    assert_same(contents(&total)[0], tree_sum(0.0, &data), "after a failure");
}

#[test]
fn targets_that_do_not_fit_are_refused() {
    let queue = queue();
    let three = Buffer::<f32>::zeros(3);
    let whole = |reduction| run(&queue, |h| h.parallel_for(4, reduction, kernel!(|_i, _r| {})));
    let along = |axis| run(&queue, |h| h.parallel_for([3, 4], sum::<f32>().along(axis, &three), kernel!(|_i, _r| {})));
    let misfits = [whole(sum::<f32>().into_buffer(&three)), whole(sum().into_element(&three, 3)), along(0), along(2)];
    assert_eq!(misfits.map(|outcome| outcome.unwrap_err().kind()), [ErrorKind::InvalidArgument; 4]);

    let twice = run(&queue, |h| {
        h.parallel_for(
            4,
            (sum::<f32>().into_bins(&three), max::<f32>().into_element(&three, 1)),
            kernel!(|_i, _a, _b| {}),
        )
    });
    assert_eq!(twice.unwrap_err().kind(), ErrorKind::AccessConflict);
    let also_read = run(&queue, |mut h| {
        let x = h.read(&three);
        h.parallel_for(3, sum::<f32>().into_element(&three, 0), kernel!(|i, total| total.combine(x[i])))
    });
    assert_eq!(also_read.unwrap_err().kind(), ErrorKind::AccessConflict);
    let fast = run(&queue, |h| h.parallel_for(4, sum::<f32>().deterministic(), kernel!(fast_math, |_i, _r| {})));
    assert_eq!(fast.unwrap_err().kind(), ErrorKind::Unsupported);
    assert_holds(&three, [0.0; 3], "refused commands");
}
