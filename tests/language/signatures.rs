//! Device functions with unusual signatures.

use windrow::prelude::*;

use crate::common::{contents, queue, run};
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

#[device]
trait Head: Copy {
    fn head(self) -> u32;
}

#[device]
impl Head for View<'_, u32> {
    fn head(self) -> u32 {
        self[0]
    }
}

#[test]
fn a_trait_of_a_view_is_called_by_its_path() {
    let x = Buffer::from_vec(vec![7_u32]);
    let y = Buffer::<[u32; 2]>::zeros(1);
    run(&queue(), |mut h| {
        let x = h.read(&x);
        let y = h.write(&y);
        h.parallel_for(1, (), kernel!(|i| y[i] = [<View<u32> as Head>::head(x), Head::head(x)]))
    })
    .unwrap();
    assert_eq!(contents(&y), [[7, 7]]);
}

#[device]
trait Make {
    fn make(seed: u32) -> Self;
}

#[device]
impl Make for u32 {
    fn make(seed: u32) -> u32 {
        seed + 3
    }
}

#[test]
fn a_trait_without_methods_needs_no_supertrait() {
    compare!(small_pairs(), |(a, _)| [<u32 as Make>::make(a)]);
}
