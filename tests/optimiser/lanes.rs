//! Kernels whose shared loops are awkward to take apart. Each must compile without a warning, and keep its meaning.
#![deny(warnings)]

use windrow::prelude::*;

use crate::common::{contents, queue, run};

const LEN: usize = 256;
const TURNS: u32 = 20;

/// Runs a kernel in which `x[k]` is `k`, and gives `y`.
macro_rules! outputs {
    (|$x:ident, $y:ident, $n:ident| $reductions:expr, $kernel:expr) => {{
        let (x, y) = (Buffer::from_iter(0..LEN as u32), Buffer::<u32>::zeros(LEN));
        let ran = run(&queue(), |mut h| {
            let ($x, $y, $n) = (h.read(&x), h.write(&y), TURNS as usize);
            h.parallel_for(LEN, $reductions, $kernel)
        });
        ran.unwrap();
        contents(&y)
    }};
}

#[test]
fn the_arms_of_an_if_still_give_a_literal_its_type() {
    let found = outputs!(
        |x, y, n| (),
        kernel!(|i| {
            let a = 200;
            let j = a + 100;
            if n > 1 {
                for _ in 0..n {
                    y[i] += x[j as usize];
                }
                a
            } else {
                0_u8
            };
        })
    );
    assert_eq!(found, [TURNS * 44; LEN]);
}

#[test]
fn an_index_keeps_the_constant_that_it_saw() {
    const K: usize = 0;
    let found = outputs!(
        |x, y, n| (),
        kernel!(|i| {
            let j = i + K;
            {
                const K: usize = 1000;
                for _ in 0..n {
                    y[i] += x[j] + K as u32;
                }
            }
            return;
        })
    );
    assert!(found.into_iter().eq((0..LEN as u32).map(|i| TURNS * (i + 1000))));
}

#[test]
fn a_variable_can_hide_a_reducer() {
    let found = outputs!(
        |x, y, n| sum::<u32>(),
        kernel!(|i, total| {
            total.combine(x[i]);
            let total = n as u32;
            for k in 0..n {
                y[i] += x[k] * total;
            }
        })
    );
    assert_eq!(found, [190 * TURNS; LEN]);
}

#[test]
fn an_array_can_index_itself_in_a_shared_loop() {
    let found = outputs!(
        |x, y, n| (),
        kernel!(|i| {
            let (mut t, mut k) = ([[0_usize; 2]; 2], 0);
            while k < n {
                t[t[0][0] / 1000][k.min(1)] += i;
                k += 1;
            }
            y[i] = t[0][1] as u32 + x[0];
        })
    );
    assert!(found.into_iter().eq((0..LEN as u32).map(|i| (TURNS - 1) * i)));
}

#[test]
fn a_variable_need_be_set_only_on_the_way_that_goes_on() {
    let found = outputs!(
        |x, y, n| (),
        kernel!(|i| {
            let scale;
            if n > 1 {
                scale = 2;
            } else if i == 0 {
                y[i] = 1;
                return;
            } else {
                return;
            }
            for k in 0..n {
                y[i] += scale * x[k];
            }
        })
    );
    assert_eq!(found, [380; LEN]);
}

#[test]
fn an_item_can_hold_a_lock_across_a_loop() {
    let (lock, x, y) = (Buffer::<u32>::zeros(1), Buffer::from_iter(0..TURNS), Buffer::<u32>::zeros(LEN));
    let ran = run(&queue(), |mut h| {
        let (lock, x, y) = (h.atomic(&lock), h.read(&x), h.write(&y));
        h.parallel_for(
            LEN,
            (),
            kernel!(|i| {
                while lock[0].compare_exchange(0, 1) != 0 {}
                for k in 0..x.len() {
                    y[i] += x[k];
                }
                lock[0].store(0);
            }),
        )
    });
    ran.unwrap();
    assert_eq!(contents(&y), [190; LEN]);
}

#[test]
fn a_term_that_cancels_still_counts_as_used() {
    let found = outputs!(
        |x, y, n| (),
        kernel!(fast_math, |i| {
            let (a, b) = (x[i], x[n]);
            y[i] = (a + b) - a;
        })
    );
    assert_eq!(found, [TURNS; LEN]);
}
