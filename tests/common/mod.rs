//! Every test is written once, and runs on the device that `WINDROW_DEVICE` names. If that is missing, it fails.
#![allow(dead_code)]

use windrow::{Buffer, CommandGroup, Device, Element, Error, Handler, Queue, RecordError};

pub fn device() -> Device {
    Device::best().expect("the device under test")
}

pub fn queue() -> Queue {
    Queue::new(device())
}

/// Submits one command group, and waits for its result.
pub fn run<T: Clone + Send + Sync + 'static>(
    queue: &Queue,
    record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>,
) -> Result<T, Error> {
    queue.submit_blocking(record)?.wait()
}

pub fn contents<T: Element, const D: usize>(buffer: &Buffer<T, D>) -> Vec<T> {
    buffer.read().wait().expect("readable contents").to_vec()
}

/// Non-zero values of both signs and of mixed magnitudes, so that any change of order shows in a sum's bits.
pub fn random_f32(seed: u64, len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut value = || (1.0 + random.f32()) * 2_f32.powi(random.i32(-8..8)) * if random.bool() { 1.0 } else { -1.0 };
    (0..len).map(|_| value()).collect()
}

/// The deterministic order, straight from its definition. `None` is a hole.
pub fn tree<T: Copy>(leaves: &[Option<T>], combine: &impl Fn(T, T) -> T) -> Option<T> {
    if leaves.len() < 2 {
        return *leaves.first()?;
    }
    let (left, right) = leaves.split_at(1 << (leaves.len() - 1).ilog2());
    match (tree(left, combine), tree(right, combine)) {
        (Some(left), Some(right)) => Some(combine(left, right)),
        (left, right) => left.or(right),
    }
}
