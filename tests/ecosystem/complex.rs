//! Complex numbers in buffers, kernels and sums.

use num_complex::{Complex, Complex32, Complex64};
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run, tree};

fn random(len: usize) -> Vec<Complex32> {
    random_f32(1, 2 * len).chunks(2).map(|parts| Complex::new(parts[0], parts[1])).collect()
}

/// What a kernel and plain Rust make of each value and its successor.
macro_rules! both {
    ($values:expr, |$a:ident, $b:ident| $body:expr) => {{
        let values = $values;
        let expected = Vec::from_iter(values.array_windows().map(|&[$a, $b]| $body));
        let (x, y) = (Buffer::from_vec(values), Buffer::from_vec(vec![expected[0]; expected.len()]));
        let ran = run(&queue(), |mut h| {
            let (x, y) = (h.read(&x), h.overwrite(&y));
            h.parallel_for(
                y.len(),
                (),
                kernel!(|i| {
                    let ($a, $b) = (x[i], x[i + 1]);
                    y[i] = $body;
                }),
            )
        });
        ran.unwrap();
        (contents(&y), expected)
    }};
}

#[test]
fn arithmetic_has_the_crates_bits() {
    let (actual, expected) = both!(random(500), |a, b| {
        let (real, mut changed) = (b.re, a);
        changed *= b;
        changed -= real;
        changed /= Complex::new(real, 2.0);
        let of_two =
            [a + b, a - b, a * b, a / b, -a, changed, a * Complex::i(), Complex32::from(real), Complex::default()];
        let with_real = [a + real, a - real, a * real, a / real, real + a, real - a, 2.0 * a, real / a];
        let methods = [a.conj(), a.inv(), a.scale(real), a.unscale(real)];
        (of_two, with_real, methods, a.norm_sqr(), a.l1_norm(), [a == b, a != a.conj(), a.is_nan(), a.is_finite()])
    });
    assert_eq!(actual, expected);
}

#[test]
fn functions_agree_with_the_crates() {
    let mut values = Vec::from_iter(random(500).iter().map(|z| Complex64::new(z.re.into(), z.im.into())));
    values.extend([Complex::new(-4.0, 0.0), Complex::new(-4.0, -0.0), Complex::new(0.0, 2.0), Complex::new(1.0, 0.0)]);
    let (actual, expected) = both!(values, |a, b| {
        let (length, angle) = a.to_polar();
        [
            a.exp(),
            a.ln(),
            a.sqrt(),
            Complex::cis(b.re),
            Complex::from_polar(length, angle),
            Complex::new(a.norm(), a.arg()),
        ]
    });
    for (actual, expected) in actual.as_flattened().iter().zip(expected.as_flattened()) {
        assert!((actual - expected).norm() <= 1e-14 * expected.norm(), "{actual} is not {expected}");
    }
}

#[test]
fn a_deterministic_sum_has_the_trees_bits() {
    let values = random(10_000);
    let x = Buffer::from_vec(values.clone());
    let total = run(&queue(), |mut h| {
        let x = h.read(&x);
        h.parallel_for(x.len(), sum::<Complex32>().deterministic(), kernel!(|i, total| total += x[i] * x[i]))
    });
    assert_eq!(Some(total.unwrap()), tree(&Vec::from_iter(values.iter().map(|z| Some(z * z))), &|a, b| a + b));
}
