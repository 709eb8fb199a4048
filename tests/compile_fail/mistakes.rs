//! The likeliest mistakes in a first kernel.
#![allow(unused)]

use windrow::prelude::*;
use windrow::{Handler, Read, Write, f16};

fn square(x: f32) -> f32 {
    x * x
}

#[derive(Clone, Copy, Element)]
struct Point(f32, f32);

impl Point {
    fn norm(self) -> f32 {
        self.0.hypot(self.1)
    }
}

#[derive(Clone, Copy)]
struct Settings(f32);

// The cases.

fn capture_a_buffer(h: Handler, x: Buffer<f32>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[i]));
}

fn capture_a_vec(h: Handler, x: Vec<f32>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[i]));
}

fn capture_a_reference(h: Handler, scale: &f32, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = scale));
}

fn forget_the_macro(h: Handler, y: Write<f32>) {
    h.parallel_for(8, (), |i: usize| y[i] = 1.0);
}

fn forget_the_reducer(h: Handler) {
    h.parallel_for(8, sum::<f32>(), kernel!(|i| {}));
}

fn forget_the_reduction(h: Handler, x: Read<f32>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i, total| total.combine(x[i])));
}

fn forget_device_on_a_function(h: Handler, x: Read<f32>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = square(x[i])));
}

fn forget_device_on_an_impl(h: Handler, x: Read<Point>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[i].norm()));
}

fn forget_the_derive() {
    Buffer::from_vec(vec![Settings(1.0)]);
}

fn add_to_a_maximum(h: Handler, x: Read<f32>) {
    h.parallel_for(8, max::<f32>(), kernel!(|i, peak| peak += x[i]));
}

fn add_through_a_reducer(h: Handler, x: Read<f32>, y: Write<f32>) {
    h.parallel_for(8, sum::<f32>(), kernel!(|i, total| *total += x[i]));
}

fn index_with_u32(h: Handler, x: Read<f32>, y: Write<f32>, at: Read<u32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[at[i]]));
}

fn index_a_matrix_twice(h: Handler, x: Read<f32, 2>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[i][0]));
}

fn compute_in_f16(h: Handler, x: Read<f16>, y: Write<f16>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[i] * x[i]));
}

fn mix_types(h: Handler, x: Read<f32>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[i] * 2));
}

fn call_a_missing_function(h: Handler, x: Read<f32>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = x[i].next_up()));
}

fn fence_an_integer(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = arithmetic_fence(y[i])));
}

fn compute_in_128_bits(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = (y[i] as u128 >> 1) as u32));
}

fn leave_a_match_open(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|i| match y[i] { 0 => y[i] = 1, 1 => y[i] = 0 }));
}

fn return_the_result(h: Handler, x: Read<f32>, y: Write<f32>) {
    h.parallel_for(8, (), kernel!(|i| x[i] * 2.0));
}

fn give_a_single_task_an_id(h: Handler, y: Write<u32>) {
    h.single_task(kernel!(|i| y[0] = 1));
}

fn use_phases_in_a_plain_kernel(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), kernel!(|g| { g.each(|i| 1); }));
}

fn capture_a_capitalised_variable(h: Handler, y: Write<u32>) {
    let N = 3;
    h.parallel_for(8, (), kernel!(|i| y[i] = N));
}

fn main() {}
