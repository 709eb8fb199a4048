//! Device functions with unusual signatures.

use windrow::prelude::*;

use crate::differential::small_pairs;

#[device]
fn successor(x: u32) -> impl Number {
    x + 1
}

#[device]
fn with_first<T: Number>(values: &[T; 2], other: impl Number) -> (T, impl Number) {
    (values[0], other)
}

#[device]
fn capturing_nothing(x: &u32) -> impl Number + use<> {
    *x
}

#[device]
extern "C" fn foreign(x: u32) -> u32 {
    x + 2
}

#[device]
extern "C" fn generic_foreign<T: Number>(x: &T) -> T {
    *x + T::ONE
}

#[test]
fn a_result_may_be_opaque() {
    compare!(small_pairs(), |(a, b)| [
        (successor(a) + successor(b)) as u32 => a + b + 2,
        with_first(&[a, b], 1.5_f32).0 => a,
        with_first::<u32>(&[a, b], b).1 as u32 => b,
        capturing_nothing(&a) as u32 => a,
    ]);
}

#[test]
fn a_function_may_have_another_abi() {
    compare!(small_pairs(), |(a, b)| [foreign(a), generic_foreign(&b)]);
}
