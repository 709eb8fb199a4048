//! Recordings and loops: their bits, what they refuse, and that they cannot go stale.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, unused_imports, reason = "the command model's tests use the rest")]
#[path = "../commands/support.rs"]
mod support;

mod bits;
mod failure;
mod loops;
mod parameters;
mod staleness;
mod timeline;

use windrow::prelude::*;
use windrow::{Error, ErrorKind, MultiKernel, RecordError, StageResult};

fn replay<T: Clone + Send + Sync + 'static>(queue: &Queue, recording: &Recording<T>) -> Result<T, Error> {
    common::run(queue, |h| h.replay(recording))
}

fn add_stage(group: &mut MultiKernel, buffer: &Buffer<u32>, amount: u32) -> Result<(), RecordError> {
    let x = group.write(buffer);
    group.parallel_for(x.len(), (), kernel!(|i| x[i] += amount)).map(drop)
}

fn total_stage(group: &mut MultiKernel, buffer: &Buffer<u32>) -> Result<StageResult<u32>, RecordError> {
    let x = group.read(buffer);
    group.parallel_for(x.len(), sum::<u32>(), kernel!(|i, total| total += x[i]))
}

/// Adds one to each element, and gives their sum.
fn counting(buffer: &Buffer<u32>) -> Recording<u32> {
    Recording::new(|group| add_stage(group, buffer, 1).and_then(|()| total_stage(group, buffer))).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

/// A GPU without graphs, or one whose driver lacks loops in them, takes another way.
#[test]
#[cfg(feature = "cuda")]
fn all_of_it_holds_step_by_step() {
    if common::device().kind() != windrow::DeviceKind::Cuda {
        return;
    }
    let mut others = std::process::Command::new(std::env::current_exe().unwrap());
    let skipped = ["--skip", "all_of_it_holds_step_by_step", "--skip", "huge_"];
    let output = others.args(skipped).env("WINDROW_CUDA_GRAPHS", "0").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
