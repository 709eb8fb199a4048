//! Iterators give what Rust's give, and run their closures in the same order.

use windrow::Fault;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};
use crate::differential::{small_pairs, triples};

/// Two small counts, and values with repeats among them.
fn inputs() -> Vec<(usize, usize, [u32; 7])> {
    let mut random = fastrand::Rng::with_seed(3);
    let counts = (0..9).flat_map(|m| (1..9).map(move |n| (m, n)));
    counts.map(|(m, n)| (m, n, [(); 7].map(|()| random.u32(1..10)))).collect()
}

/// Folds a value into a hash of all that came before.
#[device]
fn note(log: &mut u32, value: u32) -> u32 {
    *log = log.wrapping_mul(31).wrapping_add(value + 1);
    value
}

/// Compares the items of each iterator, in their order.
macro_rules! same_items {
    (|$input:tt| $($iterator:expr),+ $(,)?) => {
        compare!(inputs(), |$input| [$({
            let mut log = 0;
            for item in $iterator {
                note(&mut log, item);
            }
            log
        }),+])
    };
}

#[test]
fn adapters_of_known_length() {
    same_items!(
        |(m, n, t)| t,
        t.into_iter().rev(),
        t.iter().copied().skip(m),
        t.iter().take(m).cloned(),
        t.iter().step_by(n).rev().copied(),
        t.iter().skip(m).step_by(n).take(2).rev().map(|x| x + 1),
        t.iter().enumerate().rev().skip(m).map(|(k, &x)| k as u32 * x),
        t.iter().rev().enumerate().map(|(k, x)| k as u32 + x),
        t.iter().zip(&t[m.min(7)..]).map(|(x, y)| x * y),
        t.iter().zip(t.iter().skip(n)).rev().map(|(&x, &y)| 10 * x + y),
        (3..).zip(t).map(|(k, x)| k * x),
        (m as u32..=n as u32).zip((0..20).step_by(3).rev()).map(|(x, y)| x * y),
        (0..n as u32).rev().skip(m).step_by(2),
        (250..=255_u8).enumerate().skip(m).map(|(k, x)| k as u32 * x as u32),
        (-3_i8..3).take(m).rev().map(|x| (x + 3) as u32),
        t.windows(n).map(|w| w[0] * w[w.len() - 1]),
        t.chunks(n).map(|c| c.iter().sum::<u32>() * c.len() as u32),
        t.chunks_exact(n).rev().map(|c| c[n - 1]),
    );
}

#[test]
fn adapters_that_filter_and_join() {
    same_items!(
        |(m, n, t)| t.iter().filter(|&&x| x > 4).map(|x| x * 2),
        t.into_iter().filter(|x| x % 2 == 1).rev(),
        t.iter().filter_map(|x| x.checked_sub(m as u32)).skip(1).step_by(n),
        t.into_iter().filter(|&x| x != 3).enumerate().map(|(k, x)| k as u32 * x).take(m),
        t.into_iter().filter(|&x| x > 2).zip(10..10 + m as u32).map(|(x, y)| x * y),
        t.into_iter().skip_while(|&x| x < m as u32),
        t.into_iter().take_while(|&x| x > m as u32),
        t.iter().map_while(|x| x.checked_sub(m as u32)),
        t.iter().scan(0, |sum, x| {
            *sum += x;
            (*sum < 5 * m as u32).then_some(*sum)
        }),
        (0..m as u32).chain(t).chain(t.iter().rev().copied().take(n)).skip(2).take(11),
        (0..m as u32).chain(t).rev().step_by(n),
        (0..m as u32).flat_map(|x| (x..n as u32).map(move |y| 10 * x + y)).take(9),
        t.chunks(n).flat_map(|c| {
            let first = c[0];
            c.iter().map(move |x| x + first)
        }),
        [[1, 2], [t[0], t[1]]].into_iter().flatten(),
        (1..).map(|k| k * k).take_while(|&square| square < 10 * m as u32),
    );
}

#[test]
fn consumers() {
    compare!(inputs(), |(m, n, t)|
        [t.iter().sum::<u32>(), t.iter().take(m).product::<u32>(), t.iter().fold(1, |hash, x| 3 * hash + x),
            { let mut log = 0; t.iter().for_each(|&x| { note(&mut log, x); }); log },
            { let odd = t.iter().filter(|&x| x % 2 == 1); let total: u32 = odd.map(|x| x * x).sum(); total },
            { let part = 1..n.min(7); t[part].iter().sum::<u32>() }]
        [t.iter().filter(|&&x| x > m as u32).count(), (m..n).len(), t.iter().skip(m).len()]
        [t.iter().any(|&x| x == m as u32), t.iter().all(|&x| x > m as u32), (2..n).contains(&m), (m..=n).contains(&4),
            (0.5..2.5).contains(&(m as f32)), (m..n).is_empty()]
        [t.iter().position(|&x| x == m as u32), t.iter().enumerate().max_by_key(|(_, x)| **x).map(|(k, _)| k),
            (0..7).min_by_key(|&k| t[k]), (m..7).max_by(|&j, &k| t[j].cmp(&t[k])), (m..7).min_by(|j, k| t[*j].cmp(&t[*k]))]
        [t.iter().skip(m).max().copied(), t.into_iter().skip(m).min(), t.iter().find(|&&x| x > m as u32).copied(),
            t.iter().find_map(|x| x.checked_sub(m as u32)), t.into_iter().take(m).last(), t.into_iter().nth(m),
            t.into_iter().skip(m).next(), t.into_iter().take(m).reduce(|a, b| 2 * a + b),
            t.into_iter().map(u32::reverse_bits).reduce(u32::max)]
    );
}

#[test]
fn floats_are_summed_in_order_from_negative_zero() {
    let values = triples(&[0.0, -0.0, 1e8, 1.0], |random| random.f32() * 1e3);
    compare!(values, |(a, b, c)| [
        [a, b, c].iter().sum::<f32>(),
        [a, b, c].iter().take(0).sum::<f32>(),
        [a, b, c].into_iter().product::<f32>(),
        [a, b, c].iter().fold(f32::MIN, |most, &x| most.max(x + 1.0)),
        *[a, b, c].iter().max_by(|x, y| x.partial_cmp(y).unwrap()).unwrap(),
        [a, b, c].into_iter().min_by(f32::total_cmp).unwrap(),
    ]);
}

/// Compares the calls of `note` that each consumer makes.
macro_rules! same_calls {
    (|$input:tt, $log:ident| $($consumer:expr),+ $(,)?) => {
        compare!(inputs(), |$input| [$({
            let mut calls = 0;
            let $log = &mut calls;
            let _result = $consumer;
            calls
        }),+])
    };
}

#[test]
fn closures_run_as_often_as_in_rust() {
    same_calls!(
        |(m, n, t), log| t.iter().map(|&x| note(log, x)).skip(m).sum::<u32>(),
        t.iter().map(|&x| note(log, x)).take(m).sum::<u32>(),
        t.iter().map(|&x| note(log, x)).step_by(n).take(2).sum::<u32>(),
        t.iter().map(|&x| note(log, x)).rev().any(|x| x == 5),
        t.iter().map(|&x| note(log, x)).enumerate().skip(m).count(),
        t.iter().filter(|&&x| note(log, x) > 4).take(m).count(),
        t.iter()
            .inspect(|&&x| {
                note(log, x);
            })
            .take_while(|&&x| x > 2)
            .last()
            .copied(),
        t.iter().skip_while(|&&x| note(log, x) > 2).count(),
        t.iter().position(|&x| note(log, x) == m as u32),
        (0..3).flat_map(|k| k..5).map(|x| note(log, x)).take(m).count(),
        t.iter().max_by_key(|&&x| note(log, x)).copied(),
        note(log, 1)
            + (0..n as u32).map(|k| note(log, k)).sum::<u32>() * (0..m as u32).map(|k| note(log, k)).sum::<u32>(),
    );
}

#[test]
fn jumps_leave_the_whole_iterator() {
    compare!(small_pairs(), |(a, b)| [
        {
            let mut log = 0;
            'outer: for x in (0..3).chain(a..a + 3) {
                for y in (0..x % 4).flat_map(|k| [k, k + b]) {
                    if y == 1 {
                        continue;
                    }
                    if y == 2 {
                        continue 'outer;
                    }
                    if y == 5 {
                        break;
                    }
                    if y == 13 {
                        break 'outer;
                    }
                    note(&mut log, x + y);
                }
            }
            log
        },
        {
            let mut t = [a, b, 3, 4, 5];
            for (k, x) in t.iter_mut().enumerate().skip(1) {
                *x += k as u32;
            }
            for pair in t.chunks_mut(2) {
                pair.reverse();
            }
            for x in &mut t[3..] {
                *x *= 2;
            }
            t.iter_mut().zip([1, 2]).for_each(|(x, y)| *x += y);
            let mut log = 0;
            for x in &t {
                note(&mut log, *x);
            }
            log
        },
    ]);
}

#[test]
fn a_loop_over_an_accessor_is_shared_by_many_items() {
    let values = random_f32(1, 300);
    let (x, y) = (Buffer::from_vec(values.clone()), Buffer::<[f32; 2]>::zeros(300));
    run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(
            300,
            (),
            kernel!(|i| {
                let pull = |other: f32| (other - x[i]) * 0.5;
                let all = 2.0 * x.iter().map(|&other| pull(other)).sum::<f32>();
                let mut weighed = 0.0;
                for (k, other) in x[10..].iter().enumerate() {
                    weighed += other * x[i] + x[k];
                }
                y[i] = [all, weighed];
            }),
        )
    })
    .unwrap();
    let expected = values.iter().map(|own| {
        let weighed = values[10..].iter().zip(&values).fold(0.0, |sum, (other, x)| sum + (other * own + x));
        [2.0 * values.iter().map(|other| (other - own) * 0.5).sum::<f32>(), weighed]
    });
    assert_eq!(contents(&y), Vec::from_iter(expected));
}

#[test]
fn a_size_of_zero_fails_the_item() {
    let zero = 0;
    let outcome =
        run(&queue(), |h| h.parallel_for(1, sum::<usize>(), kernel!(|_, total| total += [1, 2].chunks(zero).count())));
    assert_eq!(outcome.unwrap_err().fault(), Some(&Fault::Assertion("chunk size must be non-zero")));
}
