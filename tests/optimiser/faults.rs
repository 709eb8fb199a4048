//! A bad index fails a proven form as it fails the checked one.

use windrow::prelude::*;
use windrow::{Error, Fault};

use crate::common::{contents, queue, run};

fn index_and_len(error: &Error) -> (usize, usize) {
    let Some(&Fault::Index { index, len, .. }) = error.fault() else { panic!("{error}") };
    (index, len)
}

/// Rows of 11 entries, so that a GPU takes some turns four at a time and some alone.
fn sparse_product(change: impl FnOnce(&mut [u32], &mut [u32])) -> Result<Vec<u32>, Error> {
    let mut starts = Vec::from_iter((0..=500).map(|row| row * 11));
    let mut columns = Vec::from_iter((0..5500).map(|k| k * 7 % 100));
    change(&mut starts, &mut columns);
    let [starts, columns, x] = [starts, columns, Vec::from_iter(1..=100)].map(Buffer::from_vec);
    let y = Buffer::zeros(500);
    run(&queue(), |mut h| {
        let (starts, columns, x, y) = (h.read(&starts), h.read(&columns), h.read(&x), h.write(&y));
        h.parallel_for(
            500,
            (),
            kernel!(|i| {
                let mut total = 0;
                for k in starts[i] as usize..starts[i + 1] as usize {
                    total = total * 3 + x[columns[k] as usize];
                }
                y[i] = total;
            }),
        )
    })?;
    Ok(contents(&y))
}

#[test]
fn a_loop_of_gathers_reports_its_first_bad_index() -> Result<(), Error> {
    let row = |row: u32| (row * 11..row * 11 + 11).fold(0, |total, k| total * 3 + k * 7 % 100 + 1);
    assert_eq!(sparse_product(|_, _| {})?, Vec::from_iter((0..500).map(row)));
    for turn in 0..10 {
        let error = sparse_product(|_, columns| columns[1100 + turn..][..2].copy_from_slice(&[100, u32::MAX]));
        assert_eq!(index_and_len(&error.unwrap_err()), (100, 100));
    }
    let endless = sparse_product(|starts, _| starts[500] = u32::MAX);
    assert_eq!(index_and_len(&endless.unwrap_err()), (5500, 5500));
    Ok(())
}

#[test]
fn what_all_items_share_fails_only_if_one_of_them_gets_there() {
    let (bad, x, y) = (Buffer::from_vec(vec![9_usize; 30]), Buffer::from_vec(vec![1_u32; 9]), Buffer::zeros(600_000));
    let outcome = |survivor: usize| {
        run(&queue(), |mut h| {
            let (bad, x, y) = (h.read(&bad), h.read(&x), h.write(&y));
            h.parallel_for(
                y.len(),
                (),
                kernel!(|i| {
                    if i != survivor {
                        return;
                    }
                    for k in 0..bad.len() {
                        let shared = x[bad[k]];
                        y[i] += shared;
                    }
                }),
            )
        })
    };
    assert!(outcome(usize::MAX).is_ok());
    assert_eq!(index_and_len(&outcome(300_033).unwrap_err()), (9, 9));
}

#[test]
fn one_kernel_runs_in_either_form_as_its_launch_allows() {
    let x = Buffer::from_iter(0..10_000_u64);
    let total = |shift: usize| {
        run(&queue(), |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                9000,
                sum::<u64>(),
                kernel!(|i, total| if i % 1000 < 999 {
                    total.combine(x[i + shift])
                }),
            )
        })
    };
    let expected = |shift: u64| (0..9000).filter(|i| i % 1000 < 999).map(|i| i + shift).sum::<u64>();
    assert_eq!(total(1000).unwrap(), expected(1000));
    // Intervals cannot tell that the last item reads nothing.
    assert_eq!(total(1001).unwrap(), expected(1001));
    assert_eq!(index_and_len(&total(1002).unwrap_err()), (10_000, 10_000));
    assert_eq!(index_and_len(&total(usize::MAX).unwrap_err()), (usize::MAX, 10_000));
}
