//! Misuse of a handler, a reduction or lent memory.
#![allow(unused)]

use windrow::prelude::*;
use std::sync::mpsc::Sender;
use windrow::{Chunks, Handler, Read, Write};

struct Last;

#[device]
impl Operator for Last {
    type Value = u32;
    const NAME: &'static str = "last";

    fn combine(_: u32, right: u32) -> u32 {
        right
    }
}

// The cases.

fn second_action(h: Handler, y: Buffer<u32>) {
    h.fill(&y, 1);
    h.fill(&y, 2);
}

fn initialize_without_an_identity(y: Buffer<u32>) {
    reduce(Last).into_buffer(&y).initialize_to_identity();
}

fn borrow_a_local_in_a_kernel(h: Handler, y: Write<u32>) {
    let local = [1_u32, 2];
    let borrowed = &local;
    h.parallel_for(8, (), kernel!(|i| y[i] = borrowed[0]));
}

fn borrow_a_local_in_a_host_kernel(h: Handler, y: Write<u32>) {
    let local = vec![1_u32];
    let borrowed = &local;
    h.parallel_for(8, (), host_kernel!([y], |i| *y = borrowed[0]));
}

fn borrow_a_local_in_a_host_task(h: Handler) {
    let local = vec![1_u32];
    h.host_task((), |()| Ok(local.len()));
}

fn return_a_slice_from_a_host_task(h: Handler, x: Read<u32>) {
    h.host_task(x, |x| Ok(x));
}

fn send_a_slice_from_a_host_task(h: Handler, y: Write<u32>, out: Sender<&'static mut [u32]>) {
    h.host_task(y, move |y| Ok(out.send(y).unwrap()));
}

fn send_a_slice_from_an_async_host_task(h: Handler, x: Read<u32>, out: Sender<&'static [u32]>) {
    h.async_host_task(x, move |lent| Box::pin(async move { Ok(out.send(lent.slices()).unwrap()) }));
}

fn send_a_slice_from_a_host_kernel(h: Handler, x: Read<u32>, out: Sender<&'static [u32]>) {
    h.parallel_for(8, (), host_kernel!([x], |i| out.send(x).unwrap()));
}

fn send_a_chunk_from_a_host_kernel(h: Handler, y: Chunks<u32>, out: Sender<&'static mut [u32]>) {
    h.parallel_for(8, (), host_kernel!([y], |i| out.send(y).unwrap()));
}

fn index_an_accessor_outside_a_kernel(x: Read<u32>) {
    let first = x[0];
}

fn scan_exclusively_without_an_identity(y: Buffer<u32>) {
    reduce(Last).exclusive_scan(&y);
}

fn cut_at_signed_offsets(offsets: Buffer<i32>, y: Buffer<u32>) {
    sum::<u32>().into_segments(&offsets, &y);
}

fn select_into_another_type(h: Handler, y: Buffer<u32>) {
    h.parallel_for(8, select(&y), kernel!(|i, kept| kept.combine(i)));
}

fn sort_by_a_tuple(h: Handler, y: Buffer<(u8, u8)>) {
    h.sort(&y, &y, Direction::Ascending);
}

fn main() {}
