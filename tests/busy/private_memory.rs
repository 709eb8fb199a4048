//! A work-item's arrays either fit its stack, or are refused at submit.

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::alone;
use crate::common::{is_accelerator, queue, run};
use crate::support::host_queue;

#[device]
fn middle<const N: usize>(table: [u32; N]) -> u32 {
    table[N / 2]
}

/// `wait` must not run these on the test's own small stack.
fn through_array<const N: usize>(queue: &Queue) -> Result<u32, Error> {
    run(queue, |h| {
        h.parallel_for(
            4,
            sum::<u32>(),
            kernel!(|i, total| {
                let mut table = [3_u32; N];
                table[i * 7 % N] = i as u32;
                total.combine(table[i * 7 % N] + table[(i * 7 + 1) % N]);
            }),
        )
    })
}

fn by_value<const N: usize>(queue: &Queue) -> Result<u32, Error> {
    run(queue, |h| h.parallel_for(4, sum::<u32>(), kernel!(|i, total| total.combine(middle([i as u32; N])))))
}

#[test]
fn huge_arrays_run_up_to_the_limit() -> Result<(), Error> {
    let _alone = alone();
    assert_eq!(through_array::<{ 2 << 10 }>(&queue())?, 18);
    assert_eq!(through_array::<{ 512 << 10 }>(&host_queue())?, 18);
    assert_eq!(by_value::<{ 512 << 10 }>(&host_queue())?, 6);
    if is_accelerator() {
        assert_eq!(through_array::<{ 512 << 10 }>(&queue()).unwrap_err().kind(), ErrorKind::LimitExceeded);
    }
    Ok(())
}

#[test]
fn arrays_past_the_limit_are_refused() {
    let _alone = alone();
    let queue = queue();
    let elements = Buffer::<[u32; 1 << 20]>::zeros(2);
    let own_element = run(&queue, |mut h| {
        let elements = h.write(&elements);
        h.parallel_for(2, sum::<u32>(), kernel!(|i, _total| elements[i][0] = 1))
    });
    let arrays = [through_array::<{ (512 << 10) + 1 }>, through_array::<{ 1 << 20 }>, through_array::<{ 8 << 20 }>];
    for refused in arrays.map(|run| run(&queue)).into_iter().chain([by_value::<{ 8 << 20 }>(&queue), own_element]) {
        let error = refused.unwrap_err();
        assert!(error.kind() == ErrorKind::LimitExceeded && error.to_string().contains("private memory"), "{error}");
    }
}
