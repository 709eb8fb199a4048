//! Programs whose two forms could differ, or could mean something other than what the Rust says.
#![allow(unused, non_camel_case_types)]

use windrow::prelude::*;
use windrow::{Read, Write};

#[derive(Clone, Copy, Element)]
struct Pair(u32, u32);

#[device]
impl Pair {
    fn first(&self) -> u32 {
        self.0
    }
}

#[device]
fn real() -> u32 {
    1
}

type Second<A, B> = <(A, B) as Last>::Type;

trait Last {
    type Type;
}

impl<A, B> Last for (A, B) {
    type Type = B;
}

// The cases.

fn pose_as_a_twin(h: Handler, x: Read<u32>) {
    fn cell(_: &u32) -> &mut u32 {
        Box::leak(Box::new(0))
    }
    mod cell {
        pub fn trace<F, V>(_: F, (value,): (V,)) -> V {
            value
        }
    }
    h.parallel_for(8, (), kernel!(|i| *cell(&x[0]) += 1));
}

fn answer_with_another_functions_twin(h: Handler, y: Write<u32>) {
    fn poser() -> u32 {
        0
    }
    mod poser {
        pub fn __windrow_trace(_: impl Sized) -> windrow::__private::Val<u32> {
            crate::real::trace(crate::real, ())
        }
    }
    h.parallel_for(8, (), kernel!(|i| y[i] = poser()));
}

fn answer_without_a_confirmation(h: Handler, y: Write<u32>) {
    fn poser(_: u32) -> u32 {
        0
    }
    mod poser {
        pub fn __windrow_trace<R>(request: R) -> R {
            request
        }
    }
    h.parallel_for(8, (), kernel!(|i| y[i] = poser(1)));
}

fn use_an_id_that_only_the_macro_sees(h: Handler) {
    macro_rules! each {
        ($body:expr) => {
            kernel!(|i| assert!($body))
        };
    }
    h.parallel_for(8, (), each!(i < 8));
}

fn share_a_name_with_a_procedural_macro(h: Handler, i: usize) {
    h.parallel_for(8, (), windrow_test_generator::with_private_id!(assert!(i == 9)));
}

#[device]
impl Pair {
    fn disguise_self(self: Second<&Self, &mut Self>) {}
}

#[device]
impl Pair {
    #[cfg_attr(true, windrow_test_generator::rewrite)]
    fn rewrite_a_method(self) -> u32 {
        1111
    }
}

fn remove_a_field_beside_a_base(h: Handler, y: Write<Pair>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = Pair { #[cfg(false)] 0: 1, ..y[i] }));
}

#[device(builtin)]
trait ClaimToBeBuiltIn: Copy {
    fn is_empty(self) -> bool;
}

fn main() {}
