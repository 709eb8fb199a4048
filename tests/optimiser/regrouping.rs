//! `fast_math` regroups a loop's sum or product, but not across a fence.

use windrow::Error;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};

const LEN: usize = 20_003;

/// Runs a kernel of one item over positive data, and gives that with the result.
macro_rules! folded {
    ($($option:ident,)? |$x:ident| $body:expr) => {{
        let data = Vec::from_iter(random_f32(2, LEN).into_iter().map(f32::abs));
        let (x, y) = (Buffer::from_vec(data.clone()), Buffer::<f32>::zeros(1));
        run(&queue(), |mut h| {
            let ($x, y) = (h.read(&x), h.write(&y));
            h.parallel_for(1, (), kernel!($($option,)? |i| y[i] = $body))
        })?;
        (data, contents(&y)[0])
    }};
}

fn ulps_from_exact((data, total): &(Vec<f32>, f32)) -> u32 {
    (data.iter().map(|&value| f64::from(value)).sum::<f64>() as f32).to_bits().abs_diff(total.to_bits())
}

#[test]
fn a_sum_is_split_unless_it_is_fenced() -> Result<(), Error> {
    let split = folded!(fast_math, |x| {
        let mut total = 0.0;
        for k in 0..x.len() {
            total += x[k];
        }
        total
    });
    let (data, fenced) = folded!(fast_math, |x| {
        let mut total = 0.0;
        for k in 0..x.len() {
            total = arithmetic_fence(total + x[k]);
        }
        total
    });
    let in_order: f32 = data.iter().sum();
    assert_eq!(fenced, in_order);
    assert!(split.1 != in_order && ulps_from_exact(&split) < 64, "{} against {in_order}", split.1);
    Ok(())
}

#[test]
fn split_accumulators_keep_their_starts_and_every_turn() -> Result<(), Error> {
    // Small whole numbers and powers of two, which no order rounds.
    let (_, found) = folded!(fast_math, |x| {
        let (mut sum, mut product, mut count, mut running) = (5.0_f32, 3.0_f64, 0_u8, 0.0_f32);
        let mut last = 0.0;
        for k in -100_i8..113 {
            sum -= k as f32 * 2.0;
            product = product * if k % 3 == 0 { 4.0 } else { 0.5 };
            count += 3;
            running += x[0].signum();
            last = running;
        }
        sum + product as f32 * 1e4 + count as f32 * 1e5 + last / 256.0 - 127e5
    });
    assert_eq!(found, ((5.0 - 2.0 * 1278.0) + 3e4 + 127e5 + 213.0 / 256.0) - 127e5_f32);
    Ok(())
}

#[test]
fn a_compensated_sum_needs_its_fences() -> Result<(), Error> {
    macro_rules! compensated {
        ($($option:ident,)? [$($fence:ident)?]) => {
            folded!($($option,)? |x| {
                let (mut total, mut lost) = (0.0_f32, 0.0);
                for k in 0..x.len() {
                    let term = x[k] - lost;
                    #[allow(unused_parens)]
                    let next = $($fence)?(total + term);
                    lost = (next - total) - term;
                    total = next;
                }
                total
            })
        };
    }
    assert!(ulps_from_exact(&compensated!([])) <= 1);
    assert!(ulps_from_exact(&compensated!(fast_math, [arithmetic_fence])) <= 1);
    assert!(ulps_from_exact(&compensated!(fast_math, [])) > 4);
    Ok(())
}
