//! A bound on a public trait brings its supertraits' methods along. None of them may be of use.
#![allow(unused)]

use windrow::prelude::*;
use windrow::reduction::property::Identity;
use windrow::reduction::{Algebra, Reductions, Target, Widen};
use windrow::{AtomicElement, HostAccessors, Id, IterationRange, Kernel, KernelBody, StageResults, Write};

#[derive(Clone, Copy, Element)]
struct Row([u8; 3]);

impl std::ops::Deref for Row {
    type Target = [u8; 3];

    fn deref(&self) -> &[u8; 3] {
        &self.0
    }
}

// The cases.

fn put_another_buffer_under_a_reduction<R: Reductions, T: Target<u8>>(reductions: &mut R, bytes: &T) {
    reductions.placements_mut(&mut |placement| placement.destination = Some(bytes.destination()));
}

fn make_the_token<T: Target<u8>>(bytes: &T) {
    bytes.destination(Default::default());
}

fn name_the_token() {
    let _ = windrow::__private::SEAL;
}

fn take_a_kernel_apart<B: KernelBody<usize, ()>>(kernel: Kernel<usize, (), B>) {
    kernel.into_parts();
}

fn describe_a_body<B: KernelBody<usize, ()>>(body: &B) {
    body.describe(&mut |_| ());
}

fn trace_reductions<R: Reductions>() {
    R::twin();
}

fn ask_for_a_layout<T: Element>() {
    T::layout();
}

fn use_the_hosts_arithmetic<T: Number>(x: T) {
    x.plus(x);
}

fn update_a_cell<T: AtomicElement>(cell: &T::Cell) {
    T::update(cell, |_| None);
}

fn rank_a_key<K: windrow::SortKey>(key: K) {
    K::rank_of(key);
}

fn pad_an_id<I: Id>(id: I) {
    id.to_axes(0);
}

fn check_a_range<S: IterationRange>(range: S) {
    range.to_space();
}

fn list_claims<A: HostAccessors>(accessors: A) {
    accessors.claims(&mut |_| ());
}

fn gather_results<R: StageResults>(results: R) {
    results.check(0);
}

fn finish_a_reduction<I: Identity, A: Algebra>(total: A::Accumulator) {
    I::output::<A>(total);
}

fn join_accumulators<A: Algebra>(total: A::Accumulator) {
    A::join(total, total);
}

fn widen<T: Widen>(narrow: T) {
    T::widened(narrow);
}

fn pair_a_body_with_another_twin() {
    windrow::__private::OneSource::vouch();
}

#[device]
#[intrinsic(Add)]
fn claim_to_be_an_operation(a: u32, b: u32) -> u32 {
    a - b
}

fn call_a_method_through_deref(h: Handler, y: Write<usize>) {
    h.parallel_for(1, (), kernel!(|i| y[i] = Row([0; 3]).len()));
}

fn main() {}
