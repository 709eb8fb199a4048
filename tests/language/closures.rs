//! Closures, called in place and passed to functions.

use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};
use crate::differential::small_pairs;

#[test]
fn closures_capture_as_in_rust() {
    compare!(small_pairs(), |(a, b)| [
        { let add = |x| x + a; add(b) + add(1) },
        { let mut count = 0; let mut bump = |by: u32| { count += by; count }; bump(a) * 2 + bump(b) + count },
        { let mut n = a; let frozen = move || n; n += 5; frozen() + 1000 * n },
        { let mut n = a; let mut own = move || { n += 1; n }; own() + own() + 1000 * n },
        { let x = a; let get = || x; let x = b; get() + 1000 * x },
        { let x = a; let outer = |x: u32| { let inner = |y| x + y; inner(1) + inner(2) }; outer(b) + x },
        { let first_odd = |from: u32| { for k in from..from + 2 { if k % 2 == 1 { return k; } } 0 }; first_odd(a) },
        { let both = |(x, y): (u32, u32), [z, _]: [u32; 2]| -> u32 { x + y * z }; both((a, b), [3, 4]) },
        { let quarter = |x: u32| Some(x.checked_sub(4)? / 4); quarter(a).unwrap_or(77) },
        { let mut t = [a, b]; let clear = |place: &mut u32| *place = 0; clear(&mut t[0]); t[0] + t[1] },
        { let unused = |x: u32| x; a },
    ] [
        // The second call has the type of the first.
        { let wrap = |x| x; (wrap(a as u8) as u32, !wrap(1) as u32) },
    ]);
}

twice! {
    pub fn apply(f: impl Fn(u32) -> u32, x: u32) -> u32 { f(f(x)) }

    pub fn repeat<F>(times: u32, mut step: F) where F: FnMut(u32) {
        for k in 0..times { step(k); }
    }

    pub fn integrate<F: Fn(f64) -> f64>(f: &F, to: f64) -> f64 {
        (0..4).map(|k| f(to * k as f64 / 4.0)).sum::<f64>() * to / 4.0
    }

    pub fn passed_on(f: &dyn Fn(&[u32; 2], u32) -> u32, x: u32) -> u32 { apply(|y| f(&[x, y], 2), x) }

    pub fn once<T, U>(value: T, change: impl FnOnce(T) -> U) -> U { change(value) }

    pub fn double(x: u32) -> u32 { 2 * x }

    #[derive(Clone, Copy)]
    pub struct Counter(u32);

    impl Counter {
        pub fn visit(&mut self, mut look: impl FnMut(&mut u32)) { repeat(3, |_| look(&mut self.0)); }
    }

    pub fn passing(a: u32, b: u32) -> ([u32; 7], f64) {
        let mut total = 0;
        repeat(a % 5, |k| total += k * b);
        let mut add = |k| total += k + 1;
        repeat(2, &mut add);
        repeat(3, add);
        let mut counter = Counter(a);
        counter.visit(|count| *count += b);
        let shift = |x| x + b;
        let nested = integrate(&|x| integrate(&|y| x * y.sqrt(), x), a as f64);
        let weighed = passed_on(&|pair, factor| pair[0] + factor * pair[1], a);
        let early = apply(|x| { if x > 5 { return 1; } x + 4 }, a);
        ([apply(shift, a), total, counter.0, weighed, once((a, b), |(x, y)| x + y), apply(double, b), early], nested)
    }
}

#[test]
fn closures_are_passed_to_functions() {
    compare_twice!(passing);
}

#[test]
fn a_closure_reads_accessors_and_contributes() {
    let values = random_f32(1, 35 * 70);
    let (x, y) = (Buffer::from_vec(values.clone()).reshape([35, 70]).unwrap(), Buffer::<f32, 2>::zeros([35, 70]));
    let count = run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(
            [1..34, 1..69],
            sum::<u32>(),
            kernel!(|[r, c], count| {
                let mut at = |dr: usize, dc: usize| {
                    count += 1;
                    x[[r + dr - 1, c + dc - 1]]
                };
                y[[r, c]] = at(0, 1) + at(2, 1) - at(1, 0) * at(1, 2);
            }),
        )
    });
    assert_eq!(count.unwrap(), 4 * 33 * 68);
    let is_inside = |k: &usize| (1..34).contains(&(k / 70)) && (1..69).contains(&(k % 70));
    let stencil = |k: usize| values[k - 70] + values[k + 70] - values[k - 1] * values[k + 1];
    assert_eq!(contents(&y), Vec::from_iter((0..35 * 70).map(|k| Some(k).filter(is_inside).map_or(0.0, stencil))));
}

#[test]
fn a_groups_closure_runs_in_its_phases() {
    let y = Buffer::from_iter(1..=8_u32);
    run(&queue(), |mut h| {
        let y = h.write(&y);
        h.parallel_for(
            NdRange::new(8, 4),
            (),
            group_kernel!(|g| {
                let tile = g.each(|i| y[i]);
                let sum_to = |end: usize| (0..end).map(|k| tile[k]).sum::<u32>();
                let whole = sum_to(4);
                g.each(|i| y[i] = 100 * whole + sum_to(i.local()));
            }),
        )
    })
    .unwrap();
    assert_eq!(contents(&y), [1000, 1001, 1003, 1006, 2600, 2605, 2611, 2618]);
}

#[device]
fn ping(f: &dyn Fn(u32) -> u32, x: u32) -> u32 {
    pong(&|y| f(y) + 1, x)
}

#[device]
fn pong(f: &dyn Fn(u32) -> u32, x: u32) -> u32 {
    if x == 0 { f(0) } else { ping(f, x - 1) + ping(f, x / 2) }
}

#[test]
fn recursion_through_closures_is_refused() {
    let outcome = run(&queue(), |h| h.parallel_for(1, sum::<u32>(), kernel!(|_, total| total += ping(&|x| x, 3))));
    assert_eq!(outcome.unwrap_err().kind(), windrow::ErrorKind::Unsupported);
}
