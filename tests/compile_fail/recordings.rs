//! A parameter's value has its type, and a loop that may run no round gives no result.

use windrow::prelude::*;

fn another_type(recording: &Recording, count: Parameter<u32>) {
    let _ = recording.with(count, 1_u8);
}

fn result_of_no_round(flag: &Buffer<bool>) {
    let _ = Recording::new(|group| {
        group.repeat_while(flag, 9, |group| group.parallel_for(4, sum::<u32>(), kernel!(|_, total| total += 1)))
    });
}

fn main() {}
