//! Each construct that the macros refuse.
#![allow(unused)]

use windrow::prelude::*;
use windrow::Handler;

// The cases.

fn closure_in_a_value(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let pair = (|a: usize| a, 1); }));
}

fn iterator_that_changes(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let mut steps = [1, 2].iter(); steps.next(); }));
}

fn collect(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let all: Vec<usize> = (0..i).collect(); }));
}

fn await_inside(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { ready.await; }));
}

fn question_mark(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { i?; }));
}

fn unsafe_block(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| unsafe {}));
}

fn range_value(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let pair = (0..i, 1); }));
}

fn raw_pointer(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { &raw const i; }));
}

fn text(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let c = 'a'; }));
}

fn format(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { format!("{i}"); }));
}

fn tile_without_a_name(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { g.tile(4, |k| k); }));
}

fn unknown_sub_group_algorithm(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { g.sub_groups().sort(|i| i); }));
}

fn vector(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let v = vec![1]; }));
}

fn inner_item(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { fn helper() {} }));
}

fn attribute(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { #[cfg(test)] let a = 1; }));
}

fn attribute_on_an_arm(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| match i { #[cfg(test)] 0 => {} _ => {} }));
}

fn pattern_without_value(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let (a, b); }));
}

fn jump_as_operand(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let a = i + return; }));
}

fn call_of_a_value(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let f = i; f(1); }));
}

fn unknown_option(h: Handler) {
    h.parallel_for(8, (), kernel!(fast, |i| {}));
}

fn closure_by_name(h: Handler) {
    h.parallel_for(8, (), kernel!(body));
}

fn typed_reducer(h: Handler) {
    h.parallel_for(8, sum::<u32>(), kernel!(|i, total: u32| {}));
}

fn group_without_a_name(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|| {}));
}

fn phase_without_a_closure(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { g.each(1); }));
}

fn group_algorithm_without_an_operator(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let tile = g.each(|i| 1); g.reduce(&tile); }));
}

#[device]
fn recursion(n: u32) -> u32 {
    if n == 0 { 1 } else { n * recursion(n - 1) }
}

#[device]
async fn not_plain() {}

#[device]
trait WithDefault: Element {
    fn weight(self) -> u32 {
        1
    }
}

#[device]
trait HiddenByStd: Element {
    fn next_up(self) -> Self;
}

#[derive(Clone, Copy, Element)]
union Either {
    whole: u32,
}

#[derive(Clone, Copy, Element)]
#[repr(packed)]
struct Packed(u8, u32);

fn main() {}
