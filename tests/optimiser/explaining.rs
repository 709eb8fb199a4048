//! What is proven, and what a user is told of the rest.

use windrow::prelude::*;
use windrow::{CheckReason, Error, Explanation};

use crate::common::{is_accelerator, queue};

const LEN: usize = 10_000;

macro_rules! explained {
    (|$i:ident, $x:ident, $n:ident| $body:expr) => {{
        let (x, y) = (Buffer::<usize>::zeros(LEN), Buffer::<usize>::zeros(LEN));
        let explanations = queue().explain(|mut h| {
            let ($x, y, $n) = (h.read(&x), h.write(&y), LEN);
            h.parallel_for($n, (), kernel!(|$i| y[$i] = $body))
        });
        explanations.unwrap().remove(0)
    }};
}

fn reasons(explanation: &Explanation) -> Vec<CheckReason> {
    explanation.kept_checks().iter().map(|check| check.reason()).collect()
}

/// The host keeps a proven check that its macro has not foreseen, and all of them without AVX2.
fn open_reasons(explanation: &Explanation) -> Vec<CheckReason> {
    let may_keep = |reason: &CheckReason| match reason {
        CheckReason::HostOnly => !is_accelerator(),
        CheckReason::Fallback => explanation.fallback().is_some_and(|cause| cause.contains("AVX2")),
        _ => false,
    };
    reasons(explanation).into_iter().filter(|reason| !may_keep(reason)).collect()
}

#[device]
fn mirrored(x: View<usize>, at: usize) -> usize {
    x[x.len() - 1 - at]
}

#[test]
fn the_usual_ways_to_stay_in_bounds_are_proven() {
    let explanations = [
        explained!(|i, x, n| if i > 0 && i + 1 < n { x[i - 1] + x[i + 1] } else { 0 }),
        explained!(|i, x, n| if i == 0 || i == n - 1 { 0 } else { x[i - 1] + x[i + 1] }),
        explained!(|i, x, n| x[i.saturating_sub(2)] + x[(i + 2).min(n - 1)]),
        explained!(|i, x, n| x[(i + n - 1) % n] + x[x[i] % n] + x[x[i] & 255]),
        explained!(|i, x, n| x[(i as i32 - 3).clamp(0, n as i32 - 1) as usize]),
        explained!(|i, x, n| x[(i as isize - 3).rem_euclid(n as isize) as usize]),
        explained!(|i, x, n| if x[i] < n { x[x[i]] } else { mirrored(x, i) }),
        explained!(|i, x, n| {
            let mut total = 0;
            for k in (1..=8).rev() {
                if i >= k {
                    total += x[i - k];
                }
            }
            let mut k = i;
            while k < n {
                total += x[k];
                k += 100;
            }
            total
        }),
    ];
    for (case, explanation) in explanations.iter().enumerate() {
        assert_eq!(open_reasons(explanation), [], "case {case}: {explanation}");
    }
}

#[test]
fn each_check_that_stays_has_its_line_and_reason() {
    let first_line = line!();
    let explanation = explained!(|i, x, n| {
        assert!(i < n);
        let gathered = x[x[i]];
        gathered + x[i - (i / 3 * 3 + 100)]
    });
    assert_eq!(reasons(&explanation), [CheckReason::Assertion, CheckReason::Data, CheckReason::Unproven]);
    let places = explanation.kept_checks().iter().map(|check| (check.file(), check.line() - first_line));
    assert_eq!(Vec::from_iter(places), [2, 3, 4].map(|line| (file!(), line)));
    let gather = format!("{}:{}:26: an index: it comes from memory", file!(), first_line + 3);
    assert!(explanation.to_string().contains(&gather), "{explanation}");
}

#[test]
fn a_launch_that_may_go_out_of_bounds_is_told_where() -> Result<(), Error> {
    let line = line!() + 1;
    let explanation = explained!(|i, x, _n| x[i + 1] + x[i / 2]);
    let cause = explanation.fallback().unwrap();
    if !cause.contains("AVX2") {
        assert_eq!(reasons(&explanation), [CheckReason::Unproven, CheckReason::Fallback]);
        assert!(cause.ends_with(&format!(":{line} may reach 10000, for length 10000")), "{cause}");
    }

    let short = Buffer::<u8>::zeros(10);
    let fallback = |len: usize| {
        let explanations = queue().explain(|mut h| {
            let short = h.write(&short);
            h.parallel_for(len, (), kernel!(|i| short[i] = 1))
        });
        explanations.map(|explanations| explanations[0].fallback().map(str::to_owned))
    };
    assert_eq!(fallback(10)?, None);
    assert!(fallback(11)?.unwrap().contains("larger than `short`"));
    Ok(())
}

#[test]
fn bounds_on_a_float_cost_no_other_proof() {
    let explanation = explained!(|i, x, n| x[(x[n - 1 - i] as f32 * 0.5).clamp(0.0, 255.0) as usize]);
    assert_eq!(open_reasons(&explanation), [CheckReason::Data], "{explanation}");
}
