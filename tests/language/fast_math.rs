//! `fast_math` contracts, and `arithmetic_fence` stops it.

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, is_accelerator, is_held_to_baseline, queue, random_f32, run};

fn device_has_fma() -> bool {
    #[cfg(target_arch = "x86_64")]
    let host_has_fma = is_x86_feature_detected!("fma") && !is_held_to_baseline();
    #[cfg(not(target_arch = "x86_64"))]
    let host_has_fma = cfg!(target_arch = "aarch64");
    host_has_fma || is_accelerator()
}

macro_rules! contraction {
    ($($test:ident: $ty:ident;)*) => {$(
        #[test]
        fn $test() -> Result<(), Error> {
            let values = Vec::from_iter(random_f32(1, 3000).into_iter().map(|value| value as $ty / 3.0));
            let inputs = values.as_chunks::<3>().0;
            let (x, y) = (Buffer::from_vec(inputs.to_vec()), Buffer::<([$ty; 4], [$ty; 6])>::zeros(inputs.len()));
            run(&queue(), |mut h| {
                let (x, y) = (h.read(&x), h.write(&y));
                h.parallel_for(x.len(), (), kernel!(fast_math, |i| {
                    let [a, b, c] = x[i];
                    let mut total = c;
                    total += a * b;
                    y[i].0 = [a * b + c, a * b - c, c - a * b, total];
                    y[i].1 = [
                        arithmetic_fence(a * b) + c,
                        arithmetic_fence([a * b, c])[0] - c,
                        { let product = b * c; arithmetic_fence(product) + a },
                        arithmetic_fence(a + b) + c,
                        a + arithmetic_fence(b + c),
                        arithmetic_fence(a + b) - a,
                    ];
                }))
            })?;
            let (has_fma, mut differences) = (device_has_fma(), 0);
            let contracted = |a: $ty, b, c| if has_fma { a.mul_add(b, c) } else { a * b + c };
            for (&[a, b, c], (free, fenced)) in inputs.iter().zip(contents(&y)) {
                assert_eq!(free, [contracted(a, b, c), contracted(a, b, -c), contracted(-a, b, c), contracted(a, b, c)]);
                assert_eq!(fenced, [a * b + c, a * b - c, b * c + a, (a + b) + c, a + (b + c), (a + b) - a]);
                differences += usize::from(free[0] != fenced[0]);
            }
            assert_eq!(differences > 50, has_fma, "{differences} results were contracted");
            Ok(())
        }
    )*};
}

contraction! {
    f32_contracts_except_across_a_fence: f32;
    f64_contracts_except_across_a_fence: f64;
}

#[test]
fn a_compensated_sum_with_fences_keeps_its_accuracy() -> Result<(), Error> {
    let data = Vec::from_iter(random_f32(2, 20_000).into_iter().map(f32::abs));
    let (x, y) = (Buffer::from_vec(data.clone()), Buffer::<f32>::zeros(1));
    run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.single_task(kernel!(fast_math, || {
            let (mut total, mut lost) = (0.0_f32, 0.0);
            for k in 0..x.len() {
                let term = arithmetic_fence(x[k] - lost);
                let next = arithmetic_fence(total + term);
                lost = arithmetic_fence(arithmetic_fence(next - total) - term);
                total = next;
            }
            y[0] = total;
        }))
    })?;
    let exact = data.iter().map(|&value| f64::from(value)).sum::<f64>() as f32;
    let ulps = |total: f32| total.to_bits().abs_diff(exact.to_bits());
    assert!(ulps(contents(&y)[0]) <= 1);
    assert!(ulps(data.iter().sum()) > 4, "the data must defeat a plain sum");
    Ok(())
}

#[test]
fn fast_functions_stay_close_and_integers_stay_exact() -> Result<(), Error> {
    let y = Buffer::<([f32; 9], u8)>::zeros(200);
    run(&queue(), |mut h| {
        let y = h.write(&y);
        h.parallel_for(
            NdRange::new(200, 50),
            (),
            group_kernel!(fast_math, |g| {
                g.each(|i| {
                    let (x, n) = (0.1 + i as f32 * 0.01, i as u8);
                    let floats =
                        [x.exp(), x.exp2(), x.ln(), x.log2(), x.sin(), x.cos(), x.tanh(), x.powf(1.5), x.sqrt() / x];
                    y[i] = (floats, 3 - n * n + (n * 7 - 1));
                });
            }),
        )
    })?;
    for (i, (floats, integer)) in contents(&y).into_iter().enumerate() {
        let (x, n) = (0.1 + i as f32 * 0.01, i as i32);
        let expected = [x.exp(), x.exp2(), x.ln(), x.log2(), x.sin(), x.cos(), x.tanh(), x.powf(1.5), x.sqrt() / x];
        assert!(floats.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{floats:?} are not {expected:?}");
        assert_eq!(integer, (3 - n * n + (n * 7 - 1)) as u8);
    }
    Ok(())
}

#[test]
fn fast_math_is_refused_with_a_deterministic_reduction() {
    let result = run(&queue(), |h| {
        h.parallel_for(4, sum::<f32>().deterministic(), kernel!(fast_math, |_, total| total.combine(1.0)))
    });
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Unsupported);
}
