//! Each construct that the macros refuse.
#![allow(unused)]

use windrow::prelude::*;
use windrow::Handler;

// The cases.

fn closure(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let f = |a| a; }));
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

fn if_let(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| if let 1 = i {}));
}

fn let_else(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let 1 = i else { return }; }));
}

fn range_value(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let r = 0..i; }));
}

fn raw_pointer(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { &raw const i; }));
}

fn text(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let c = 'a'; }));
}

fn option(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let o = Some(i); }));
}

fn iterator(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| for k in [1, 2].iter() {}));
}

fn endless_range(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| for k in 0.. {}));
}

fn print(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| println!("{i}")));
}

fn vector(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let v = vec![1]; }));
}

fn debug_assert(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| debug_assert!(i > 0)));
}

fn other_macro(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| todo!()));
}

fn formatted_message(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| assert!(i > 0, "bad {i}")));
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

fn rest_pattern(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| { let [a, ..] = [1, 2]; }));
}

fn binding_in_alternatives(h: Handler) {
    h.parallel_for(8, (), kernel!(|i| match (i, i) { (a, 0) | (0, a) => {} _ => {} }));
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
struct NotAFunction(u32);

#[device]
trait WithDefault: Element {
    fn weight(self) -> u32 {
        1
    }
}

#[device]
trait HiddenByStd: Element {
    fn tan(self) -> Self;
}

#[device]
trait NotForElements {
    fn weight(&self) -> u32;
}

#[derive(Clone, Copy, Element)]
enum Choice {
    One,
}

#[derive(Clone, Copy, Element)]
#[repr(packed)]
struct Packed(u8, u32);

fn main() {}
