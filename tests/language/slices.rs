//! Slices, arrays made by closures, and structs that hold references and accessors.

use windrow::Fault;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};
use crate::differential::small_pairs;

twice! {
    pub fn total(values: &[u32]) -> u32 {
        let mut total = 0;
        for value in values { total = 3 * total + value; }
        total
    }

    pub fn scale(values: &mut [u32], factor: u32) {
        for value in values { *value *= factor; }
    }

    pub fn longer<'a>(a: &'a [u32], b: &'a [u32]) -> &'a [u32] { if a.len() >= b.len() { a } else { b } }

    pub fn describe(values: &[u32]) -> u32 {
        match values {
            [] => 0,
            [only] => *only,
            [0, .., last] => 100 + last,
            [first, middle @ .., _] => first + total(middle),
        }
    }

    pub fn slicing(a: u32, b: u32) -> [u32; 8] {
        const TABLE: &[u32] = &[2, 3, 5, 7];
        let (m, n) = (a as usize % 4, b as usize % 4);
        let mut t = [a, b, 1, 2, a + b, 3];
        scale(&mut t[m..=m + n % 3], 2);
        scale(&mut t, 3);
        let (left, right) = t.split_at_mut(m);
        right[0] += left.len() as u32;
        let mut rest = &t[..];
        let mut pairs = 0;
        while let [x, y, later @ ..] = rest {
            pairs += x ^ y;
            rest = later;
        }
        let promoted = if a > b { &7 } else { &9 };
        [total(&t), total(&t[m..][..n]), total(longer(&t[..m], &t[n..])), describe(&t[..m + n]), pairs, TABLE[m],
            total(&TABLE[n..]), *promoted]
    }

    pub fn methods(a: u32, b: u32) -> ([u32; 5], [u32; 5], [Option<u32>; 4], bool, usize) {
        let k = a as usize % 7;
        let mut t = [a, 4, b, 9, 1];
        t.swap(k % 5, 2);
        t[1..4].reverse();
        if let Some(place) = t.get_mut(k) { *place += 100; }
        let mut sorted = [0; 5];
        sorted.copy_from_slice(&t);
        sorted.sort_unstable();
        let below = sorted.partition_point(|&x| x < b);
        sorted[..3].sort_by(|x, y| y.cmp(x));
        sorted[4..].fill(6);
        let front = &t[..k.min(5)];
        let found = [t.get(k).copied(), front.first().copied(), front.last().copied(),
            front.split_first().map(|(first, rest)| first + rest.len() as u32)];
        (t, sorted, found, t.contains(&b), below)
    }

    pub fn made_by_closures(a: u32, b: u32) -> ([u32; 3], [f32; 3], [[u32; 2]; 2], u32) {
        let mut count = a;
        let small = std::array::from_fn(|k| { count += 1; count * k as u32 });
        let large: [u32; 40] = std::array::from_fn(|k| { count += k as u32; count ^ b });
        let square = std::array::from_fn(|r| core::array::from_fn::<_, 2, _>(|c| large[r + 20 * c]));
        (small, small.map(|x| x as f32 / 2.0), square, large.map(|x| x % 7).iter().sum())
    }

    pub struct Cursor<'a> { values: &'a [u32], taken: &'a mut u32 }

    impl<'a> Cursor<'a> {
        pub fn advance(&mut self) -> Option<&'a u32> {
            let (first, rest) = self.values.split_first()?;
            self.values = rest;
            *self.taken += 1;
            Some(first)
        }
    }

    pub fn borrowing_struct(a: u32, b: u32) -> (u32, u32) {
        let t = [a, b, 5, 8];
        let mut taken = 0;
        let mut cursor = Cursor { values: &t, taken: &mut taken };
        let mut sum = 0;
        while let Some(&value) = cursor.advance() && value != 5 + a {
            sum += value;
        }
        (sum, taken)
    }
}

#[test]
fn slices_of_private_arrays() {
    compare_twice!(slicing, methods);
}

#[test]
fn arrays_are_made_by_closures() {
    compare_twice!(made_by_closures);
}

#[test]
fn a_struct_holds_references() {
    compare_twice!(borrowing_struct);
}

#[test]
fn accessors_and_chunks_are_slices() {
    use on_device::{describe, scale, total};
    let values = Vec::from_iter(small_pairs().into_iter().map(|(a, _)| a % 10).take(12));
    let (x, y) = (Buffer::from_vec(values.clone()), Buffer::<u32>::zeros(12 * 5));
    run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y).chunks(5));
        h.parallel_for(
            12,
            (),
            kernel!(|i| {
                let next = x.get(i + 1).map_or(50, |next| next + 1);
                y[i].copy_from_slice(&[total(&x), total(&x[i..]), describe(&x[i / 2..i]), next, 1]);
                scale(&mut y[i][3..], 2);
            }),
        )
    })
    .unwrap();
    let expected = (0..12).flat_map(|i| {
        let next = values.get(i + 1).map_or(50, |next| next + 1);
        [plain::total(&values), plain::total(&values[i..]), plain::describe(&values[i / 2..i]), 2 * next, 2]
    });
    assert_eq!(contents(&y), Vec::from_iter(expected));
}

#[test]
fn a_bad_range_fails_the_item() {
    let x = Buffer::from_vec(vec![1_u32, 2, 3]);
    let sum_of = |start: usize, end: usize| {
        run(&queue(), |mut h| {
            let x = h.read(&x);
            h.parallel_for(1, sum::<u32>(), kernel!(|_, total| total += x[start..end].iter().sum::<u32>()))
        })
    };
    assert_eq!([sum_of(1, 3).unwrap(), sum_of(3, 3).unwrap()], [5, 0]);
    assert!(matches!(sum_of(1, 4).unwrap_err().fault(), Some(Fault::Index { index: 4, len: 3, .. })));
    assert!(matches!(sum_of(3, 2).unwrap_err().fault(), Some(Fault::Index { index: 3, len: 2, .. })));
}

#[device]
#[derive(Clone, Copy)]
struct Fields<'a> {
    density: View<'a, f32>,
    speed: View<'a, f32, 2>,
    step: f32,
}

#[device]
impl Fields<'_> {
    fn flux(&self, k: usize) -> f32 {
        self.step * self.density[k] * (self.speed[[0, k]] - self.speed[[1, k]])
    }
}

#[device]
fn change(fields: Fields, k: usize) -> f32 {
    fields.flux(k + 1) - fields.flux(k)
}

#[test]
fn a_struct_holds_accessors() {
    let (densities, speeds) = (random_f32(1, 500), random_f32(2, 1000));
    let density = Buffer::from_vec(densities.clone());
    let speed = Buffer::from_vec(speeds.clone()).reshape([2, 500]).unwrap();
    let y = Buffer::<f32>::zeros(500);
    let changes = |len: usize| {
        run(&queue(), |mut h| {
            let (density, speed, y) = (h.read(&density), h.read(&speed), h.write(&y));
            h.parallel_for(len, (), kernel!(|i| y[i] = change(Fields { density, speed, step: 0.5 }, i)))
        })
    };
    changes(499).unwrap();
    let flux = |k: usize| 0.5 * densities[k] * (speeds[k] - speeds[500 + k]);
    assert_eq!(contents(&y)[..499], Vec::from_iter((0..499).map(|k| flux(k + 1) - flux(k))));
    assert!(matches!(changes(500).unwrap_err().fault(), Some(Fault::Index { index: 500, len: 500, .. })));
}

#[test]
fn a_mutable_reference_is_each_items_own_in_a_shared_loop() {
    let y = Buffer::<usize>::zeros(300);
    let turns = 40;
    run(&queue(), |mut h| {
        let y = h.write(&y);
        h.parallel_for(
            300,
            (),
            kernel!(|i| {
                let mut sums = [0; 2];
                let place = sums.get_mut(1).unwrap();
                for k in 0..turns {
                    *place += k * i;
                }
                y[i] = sums[1];
            }),
        )
    })
    .unwrap();
    assert_eq!(contents(&y), Vec::from_iter((0..300).map(|i| 780 * i)));
}

#[test]
fn a_reference_into_a_constant_or_a_capture_outlives_the_turn_that_made_it() {
    const TABLE: [(u32, [u32; 2]); 6] = [(5, [1, 2]), (9, [3, 4]), (2, [5, 6]), (7, [7, 8]), (1, [9, 0]), (4, [2, 7])];
    let captured = TABLE;
    compare!(crate::differential::small_pairs(), |(a, b)| [
        {
            let mut kept = &0;
            for (key, pair) in &TABLE {
                let part = &pair[b as usize % 2];
                if a % 10 >= *key && *kept < 4 {
                    kept = part;
                }
            }
            *kept
        },
        captured.iter().min_by_key(|(key, _)| key ^ a).unwrap().1[1],
        **[&TABLE[a as usize % 6].0, &TABLE[b as usize % 6].0].iter().max().unwrap(),
    ]);
}
