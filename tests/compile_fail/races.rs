//! Each way for two work-items to race.
#![allow(unused)]

use windrow::prelude::*;
use windrow::{Atomic, Chunks, Handler, Read, Write};

// The cases.

fn write_a_neighbour(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|i| y[i + 1] = 1));
}

fn read_a_neighbour_that_is_being_written(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|i| y[i] = y[0]));
}

fn write_through_a_copy_of_the_id(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|i| { let i = i / 2; y[i] = 1 }));
}

fn change_the_id(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|mut i| y[i] = 1));
}

fn swap_the_axes(h: Handler, y: Write<u32, 2>) {
    h.parallel_for([8, 8], (), kernel!(|[r, c]| y[[c, r]] = 1));
}

fn write_by_one_axis(h: Handler, y: Write<u32>) {
    h.parallel_for([8, 8], (), kernel!(|[r, c]| y[r] = 1));
}

fn write_another_chunk(h: Handler, y: Chunks<u32>) {
    h.parallel_for(8, (), kernel!(|i| y[0][i] = 1));
}

fn rename_a_writer(h: Handler, y: Write<u32>) {
    h.parallel_for(8, (), kernel!(|i| { let z = y; z[i] = 1 }));
}

fn write_through_a_reader(h: Handler, x: Read<u32>) {
    h.parallel_for(8, (), kernel!(|i| x[i] = 1));
}

fn assign_to_an_atomic(h: Handler, y: Atomic<u32>) {
    h.parallel_for(8, (), kernel!(|i| y[0] += 1));
}

fn scatter_without_unsafe(mut h: Handler, y: Buffer<u32>) {
    let y = h.scatter(&y);
}

fn assign_to_a_capture(h: Handler, mut total: u32) {
    h.parallel_for(8, (), kernel!(|i| total += 1));
}

fn change_part_of_a_capture(h: Handler, mut counts: [u32; 2]) {
    h.parallel_for(8, (), kernel!(|i| counts[0] += 1));
}

fn write_the_groups_element_in_a_phase(h: Handler, y: Write<u32>) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { g.each(|i| y[g] = 1); }));
}

fn write_local_memory_in_place(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let mut tile = g.each(|i| 1); g.each(|i| tile[0] = 2); }));
}

fn write_a_groups_variable_in_a_phase(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let mut total = 0; g.each(|i| total += 1); }));
}

fn wait_at_a_barrier_in_some_items(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { g.each(|i| if i == 0 { g.each(|j| 1); }); }));
}

fn reduce_in_some_items(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let tile = g.each(|i| 1); g.each(|i| g.reduce(&tile, |a, b| a + b)); }));
}

fn leave_a_groups_loop_from_one_item(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| loop { g.each(|i| if i == 0 { break }); }));
}

fn use_an_atomic_between_phases(h: Handler, y: Atomic<u32>) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { y[0].fetch_add(1); }));
}

fn contribute_between_phases(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), sum::<u32>(), group_kernel!(|g, total| total.combine(1)));
}

fn write_a_tile_in_a_phase(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let tile = g.tile(6, |k| k); g.each(|i| tile[0] = i); }));
}

fn write_a_tile_between_phases(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let tile = g.tile(6, |k| k); tile[0] = 1; }));
}

fn fill_a_tile_in_some_items(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { g.each(|i| if i == 0 { let tile = g.tile(6, |k| k); }); }));
}

fn fill_a_tile_while_filling_another(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let outer = g.tile(6, |k| { let inner = g.tile(6, |j| j); k }); }));
}

fn wait_at_a_barrier_while_filling_a_tile(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let tile = g.tile(6, |k| { g.each(|i| i); k }); }));
}

fn change_a_variable_while_filling_a_tile(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let mut count = 0; let tile = g.tile(6, |k| { count += 1; k }); }));
}

fn keep_a_tile_while_it_is_refilled(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let first = g.tile(6, |k| k); let mut kept = first; loop { let new = g.tile(6, |k| kept[k]); kept = new; } }));
}

fn update_an_atomic_tile_between_phases(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let bins = g.atomic_tile(6, |_| 0_u32); bins[0].fetch_add(1); }));
}

fn assign_to_an_atomic_tile(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let bins = g.atomic_tile(6, |_| 0_u32); g.each(|i| bins[0] += 1); }));
}

fn rename_an_atomic_tile(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let bins = g.atomic_tile(6, |_| 0_u32); g.each(|i| { let other = bins; }); }));
}

fn vote_in_some_items(h: Handler) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { g.each(|i| if i == 0 { g.sub_groups().any(|j| true); }); }));
}

fn write_the_groups_element_while_filling_a_tile(h: Handler, y: Write<usize>) {
    h.parallel_for(NdRange::new(8, 4), (), group_kernel!(|g| { let tile = g.tile(6, |k| { y[g] = k; k }); }));
}

fn share_state_in_a_host_kernel(h: Handler, mut total: u32) {
    h.parallel_for(8, (), host_kernel!([], |i| total += 1));
}

fn main() {}
