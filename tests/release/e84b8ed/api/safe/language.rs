//! The kernel language: ids, constructs, built-in methods and work-groups.

use windrow::prelude::*;

use crate::{Outcome, contents, show};

/// Prints what the block gives for each input, which is bound to the name.
macro_rules! map {
    ($queue:ident, $name:literal, $inputs:expr, |$input:ident| -> $output:ty $body:block) => {{
        let inputs = Buffer::from_vec($inputs.to_vec());
        let outputs = Buffer::<$output>::zeros(inputs.len());
        $queue.submit_blocking(|mut h| {
            let (inputs, outputs) = (h.read(&inputs), h.write(&outputs));
            h.parallel_for(inputs.len(), (), kernel!(|i| {
                let $input = inputs[i];
                outputs[i] = $body;
            }))
        })?;
        contents(&outputs).iter().for_each(|output| show!($name, output));
    }};
}

#[derive(Clone, Copy, Debug, Element)]
struct Point {
    x: i32,
    y: i32,
}

#[device]
fn maths<T: Float>(x: T) -> [T; 12] {
    [
        x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log2(), x.ln_1p(), x.sin(), x.cos(), x.tanh(), x.erf(),
        x.powf(1.7 as T), x.powi(-3),
    ]
}

pub fn run(queue: &Queue) -> Outcome {
    methods(queue)?;
    constructs(queue)?;
    ids(queue)?;
    groups(queue)
}

fn methods(queue: &Queue) -> Outcome {
    map!(queue, "f32 maths", [0.3_f32, 7.25, 1e6], |x| -> [f32; 12] { maths(x) });
    map!(queue, "f64 maths", [0.3_f64, 7.25, 1e12], |x| -> [f64; 12] { maths(x) });
    show!("maths outside a kernel", maths(0.3_f32));
    map!(queue, "floats", [2.5_f32, -0.7, f32::NAN], |x| -> ([f32; 21], [bool; 3], i8) {
        let numbers = [
            x.abs(), x.signum(), x.min(1.0), x.max(1.0), x.minimum(1.0), x.maximum(1.0), x.clamp(-0.5, 0.5),
            x.mul_add(x, 0.1), x.div_euclid(0.4), x.rem_euclid(0.4), x.sqrt(), x.recip(), x.copysign(-1.0), x.floor(),
            x.ceil(), x.trunc(), x.round(), x.round_ties_even(), x.fract(), x % 0.3, f32::from_bits(x.to_bits()),
        ];
        let is_signed = x.is_sign_negative() != x.is_sign_positive();
        (numbers, [x.is_nan(), x.is_finite() && is_signed, x.is_infinite()], (x * 100.0) as i8)
    });
    map!(queue, "integers", [-77_i32, i32::MIN, 123_456], |n| -> ([i32; 21], [u32; 7]) {
        let signed = [
            n.abs(), n.signum(), n.pow(3), n.mul_high(n), n.saturating_add(n), n.saturating_sub(9), n.wrapping_add(n),
            n.wrapping_sub(1), n.wrapping_mul(n), n.wrapping_neg(), n.wrapping_shl(33), n.wrapping_shr(33),
            n.rotate_left(5), n.rotate_right(5), n.reverse_bits(), n.swap_bytes(), n.div_euclid(10), n.rem_euclid(10),
            n / -1, n % 7, n << (n & 63),
        ];
        let unsigned = [
            n.abs_diff(5), n.unsigned_abs(), (n as u32).div_ceil(7), n.count_ones(), n.count_zeros(),
            n.leading_zeros(), n.trailing_zeros(),
        ];
        (signed, unsigned)
    });
    map!(queue, "random", [0_u64, 99], |stream| -> (u32, u64, [f32; 2], [f64; 2]) {
        let mut random = Philox::new(5, stream);
        let words = (random.next_u32(), random.next_u64());
        (words.0, words.1, [random.uniform_f32(), random.normal_f32()], [random.uniform_f64(), random.normal_f64()])
    });

    let x = Buffer::from_vec(vec![0.1_f32, 1.7]);
    queue.submit_blocking(|mut h| {
        let x = h.write(&x);
        h.parallel_for(2, (), kernel!(fast_math, |i| x[i] = arithmetic_fence(x[i] * x[i]) - 0.01))
    })?;
    show!("fenced", contents(&x));
    Ok(())
}

fn constructs(queue: &Queue) -> Outcome {
    struct Settings {
        step: i32,
        name: String,
    }
    let settings = Settings { step: 3, name: "not captured".into() };
    let origin = &Point { x: 1, y: -1 };
    map!(queue, "constructs", [0_i32, 4, 11, 50], |n| -> (i32, Point, [i32; 3], bool) {
        const TABLE: [i32; 3] = [5, 6, 7];
        use std::f32::consts::PI;
        let mut total;
        total = match n {
            0 | 1 => PI as i32,
            small @ 2..=9 if small % 2 == 0 => small * settings.step,
            _ => -n,
        };
        'outer: for a in (0..n).rev().step_by(2) {
            for b in TABLE {
                if a == b {
                    continue 'outer;
                } else if a * b == 240 {
                    break 'outer;
                }
                total += b;
            }
        }
        let mut point = Point { x: n, ..*origin };
        while point.x > 9 {
            (point.x, point.y) = (point.x / 2, point.x);
        }
        let Point { x, y: mut tries } = point;
        let found = loop {
            tries += 1;
            if tries % 5 == 0 {
                break tries;
            }
        };
        let mut list = [x; 3];
        let last = &mut list[2];
        *last = 'pick: {
            if n > 10 {
                break 'pick found;
            }
            -found
        };
        assert_eq!(list[0], x);
        assert_ne!(n, -1, "no input is negative");
        if n > 50 {
            unreachable!();
        }
        (total, point, list, matches!((n, x), (4 | 11, 0..=4)))
    });
    Ok(())
}

fn ids(queue: &Queue) -> Outcome {
    let answers = Buffer::<([[usize; 3]; 7], [usize; 4]), 3>::zeros([2, 5, 6]);
    queue.submit_blocking(|mut h| {
        let answers = h.write(&answers);
        h.parallel_for(NdRange::new([0..2, 1..5, 0..6], [1, 2, 3]), (), kernel!(|i @ [a, b, c]| {
            let positions = [[a, b, c], i.range(), i.offset(), i.local(), i.local_range(), i.group(), i.group_range()];
            answers[i] = (positions, [i.linear(), i.local_linear(), i.local_len(), i.group_linear()]);
        }))
    })?;
    show!("ids", contents(&answers).last());
    Ok(())
}

fn groups(queue: &Queue) -> Outcome {
    let scans = Buffer::<[f32; 2]>::zeros(10);
    let summaries = Buffer::<(f32, f32, [usize; 4])>::zeros(2);
    let event = queue.submit_blocking(|mut h| {
        let (scans, summaries) = (h.write(&scans), h.write(&summaries));
        h.parallel_for(NdRange::new(10, 5), sum::<f32>().deterministic(), group_kernel!(|g, total| {
            let tile = g.each(|i| 1.0 / (i + 3) as f32);
            let inclusive = g.inclusive_scan(&tile, |a, b| a + b);
            let exclusive = g.exclusive_scan(&tile, 1.0, |a, b| a * b);
            let sizes = [g.linear(), g.range(), g.local_range(), g.local_len()];
            summaries[g] = (g.reduce(&tile, |a, b| a + b), g.broadcast(&tile, 3), sizes);
            g.each(|i| {
                scans[i] = [inclusive[i], exclusive[i]];
                total.combine(tile[i]);
            });
        }))
    })?;
    show!("groups", (event.wait()?, contents(&summaries)));
    show!("scans", contents(&scans));
    Ok(())
}
