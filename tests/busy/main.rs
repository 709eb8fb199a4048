//! A device that is full: fairness, stopping, and the limit of private memory.

#[path = "../common/mod.rs"]
mod common;
#[path = "../commands/support.rs"]
#[allow(dead_code, unused_imports)]
mod support;

mod fairness;
mod private_memory;
mod stopping;

use std::sync::{Mutex, MutexGuard, PoisonError};

use support::Recorded;
use windrow::prelude::*;

/// The tests take turns. On a GPU, loading one's kernel would wait for another's that never ends.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Would run for a minute and more on any device. A GPU's blocks take a 4000th of that each, which small commands wait for.
fn endless(h: Handler) -> Recorded<u32> {
    h.parallel_for(
        1 << 36,
        bit_xor::<u32>(),
        kernel!(|i, all| {
            let mut state = i as u32;
            for _ in 0..10_000 {
                state = (state ^ (state >> 13)) * 1_664_525 + 1;
            }
            all.combine(state);
        }),
    )
}
