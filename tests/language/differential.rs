//! Runs expressions in a kernel and as plain Rust, and the inputs to run them on.

use std::fmt::Debug;

use windrow::{Buffer, Element};

/// `compare!(inputs, |pattern| [case, ..] [case, ..])` evaluates each case on each input, in one kernel and natively.
///
/// The cases in one pair of brackets have one type. `case => plain` gives plain Rust another expression.
macro_rules! compare {
    ($inputs:expr, |$input:tt| $([$($case:expr $(=> $plain:expr)?),+ $(,)?])+) => {{
        let inputs = Vec::from_iter($inputs);
        #[allow(unused, clippy::all)]
        let expected: Vec<_> = inputs.iter().map(|&$input| ($([$(last!($case $(, $plain)?)),+],)+)).collect();
        let (sources, results) = (windrow::Buffer::from_vec(inputs.clone()), $crate::differential::like(&expected));
        let ran = $crate::common::run(&$crate::common::queue(), |mut h| {
            let (sources, results) = (h.read(&sources), h.write(&results));
            h.parallel_for(sources.len(), (), windrow::kernel!(|item| {
                let $input = sources[item];
                results[item] = ($([$($case),+],)+);
            }))
        });
        ran.unwrap();
        let cases = [$($(stringify!($case)),+),+];
        $crate::differential::assert_alike(&cases, &inputs, &$crate::common::contents(&results), &expected);
    }};
}

/// Defines the items as they are in `mod plain`, and with nothing but `#[device]` added in `mod on_device`.
macro_rules! twice {
    ($($item:item)*) => {
        #[allow(dead_code, unused_imports, clippy::all)]
        mod plain {
            use std::ops::*;
            $($item)*
        }

        #[allow(dead_code, unused_imports, clippy::all)]
        mod on_device {
            use std::ops::*;
            $(#[windrow::device] $item)*
        }
    };
}

/// Compares the two forms of these functions of [`twice!`] on pairs of small numbers.
macro_rules! compare_twice {
    ($($function:ident),+ $(,)?) => {
        compare!($crate::differential::small_pairs(), |(a, b)| $([on_device::$function(a, b) => plain::$function(a, b)])+)
    };
}

macro_rules! last {
    ($only:expr) => {
        $only
    };
    ($first:expr, $second:expr) => {
        $second
    };
}

pub fn like<T: Element>(values: &[T]) -> Buffer<T> {
    Buffer::zeros(values.len())
}

/// Compares by text, which tells every two floats apart, except for NaNs.
#[track_caller]
pub fn assert_alike<T: Debug>(cases: &[&str], inputs: &[impl Debug], actual: &[T], expected: &[T]) {
    assert_eq!(actual.len(), inputs.len());
    let mut wrong = std::collections::BTreeMap::new();
    for ((input, actual), expected) in inputs.iter().zip(actual).zip(expected) {
        let (actual, expected) = (format!("{actual:?}"), format!("{expected:?}"));
        if actual != expected {
            for (case, (actual, expected)) in cases.iter().zip(split(&actual).zip(split(&expected))) {
                if actual != expected {
                    wrong.entry(case).or_insert_with(|| format!("{case}: {actual}, not {expected}, on {input:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", Vec::from_iter(wrong.into_values()).join("\n"));
}

/// The elements in the text of a tuple of arrays.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let ends_element = move |c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && depth <= 2
    };
    text.split(ends_element).map(str::trim)
}

/// Every pair of edge values, and as many random pairs, each with a third value of either kind.
pub fn triples<T: Copy>(edges: &[T], mut draw: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<(T, T, T)> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut triples = Vec::new();
    for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
        triples.push((a, b, edges[random.usize(..edges.len())]));
        triples.push((draw(&mut random), draw(&mut random), draw(&mut random)));
    }
    triples
}

/// Pairs below 1000, on which plain Rust does not overflow.
pub fn small_pairs() -> Vec<(u32, u32)> {
    triples(&[0, 1, 2, 3, 5, 8, 13, 100, 999], |random| random.u32(..1000))
        .into_iter()
        .map(|(a, b, _)| (a, b))
        .collect()
}
