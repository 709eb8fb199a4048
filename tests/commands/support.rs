//! Gates, a few shared kernels, and ways to wait.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use windrow::prelude::*;
use windrow::{CommandGroup, Error, Handler, RecordError, Status};

use crate::common;
pub use crate::common::in_own_process;

pub type Recorded<T = ()> = Result<CommandGroup<T>, RecordError>;

pub fn host_queue() -> Queue {
    Queue::new(Device::host().expect("the host"))
}

pub fn random_u32(seed: u64, len: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u32(1..1 << 20)).collect()
}

pub fn plus(data: &[u32], amount: u32) -> Vec<u32> {
    data.iter().map(|value| value + amount).collect()
}

/// A host task that blocks until the gate is opened or dropped. It holds back any command that depends on it.
pub struct Gate {
    pub event: Event,
    _closed: mpsc::Sender<()>,
}

impl Gate {
    pub fn new() -> Self {
        Self::on(&common::queue(), |_| ())
    }

    /// `declare` may give the task accessors.
    pub fn on(queue: &Queue, declare: impl FnOnce(&mut Handler)) -> Self {
        let (sender, receiver) = mpsc::channel();
        let event = queue.submit_blocking(|mut h| {
            declare(&mut h);
            h.host_task((), move |()| receiver.recv().or(Ok(())))
        });
        Self { event: event.expect("a gate"), _closed: sender }
    }

    pub fn writing(buffer: &Buffer<u32>) -> Self {
        Self::on(&common::queue(), |h| _ = h.write(buffer))
    }

    pub fn reading(buffer: &Buffer<u32>) -> Self {
        Self::on(&common::queue(), |h| _ = h.read(buffer))
    }

    pub fn open(self) {}
}

pub fn after<T>(mut h: Handler, event: &Event<T>) -> Handler {
    h.depends_on(event);
    h
}

pub fn labelled(mut h: Handler, label: &'static str) -> Handler {
    h.label(label);
    h
}

pub fn add(mut h: Handler, buffer: &Buffer<u32>, amount: u32) -> Recorded {
    let x = h.write(buffer);
    h.parallel_for(x.len(), (), kernel!(|i| x[i] += amount))
}

pub fn total(mut h: Handler, buffer: &Buffer<u32>) -> Recorded<u32> {
    let x = h.read(buffer);
    h.parallel_for(x.len(), sum::<u32>(), kernel!(|i, total| total.combine(x[i])))
}

/// Writes a buffer, and fails with the index `len + 2`.
pub fn bad_index(mut h: Handler, buffer: &Buffer<u32>) -> Recorded {
    let x = h.write(buffer);
    let index = x.len() + 2;
    h.single_task(kernel!(|| x[index] = 1))
}

/// Takes a time in proportion to `rounds`, and leaves `scrambled(old, rounds)` in each element.
pub fn scramble(group: &mut windrow::MultiKernel, buffer: &Buffer<u32>, rounds: u32) -> Result<(), RecordError> {
    let x = group.write(buffer);
    group
        .parallel_for(
            x.len(),
            (),
            kernel!(|i| {
                let mut state = x[i];
                for _ in 0..rounds {
                    state = (state ^ (state >> 13)) * 1_664_525 + 1;
                }
                x[i] = state;
            }),
        )
        .map(drop)
}

pub fn scrambled(seed: u32, rounds: u32) -> u32 {
    (0..rounds).fold(seed, |state, _| (state ^ (state >> 13)).wrapping_mul(1_664_525).wrapping_add(1))
}

pub fn slow(h: Handler, buffer: &Buffer<u32>, rounds: u32) -> Recorded {
    let mut group = h.multi_kernel();
    scramble(&mut group, buffer, rounds)?;
    group.finish(())
}

/// Gives a command that is wrongly free the time to start, and checks that it has not.
#[track_caller]
pub fn assert_held<T>(event: &Event<T>) {
    std::thread::sleep(Duration::from_millis(20));
    assert_eq!(event.status(), Status::Submitted);
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "the condition never came to hold");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[track_caller]
pub fn assert_caused_by<T: std::fmt::Debug>(outcome: Result<T, Error>, label: &str) {
    let error = outcome.expect_err("a failure");
    assert_eq!(error.label(), Some(label), "{error}");
}
