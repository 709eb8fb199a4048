//! The in-flight limit.

use std::task::{Context, Waker};

use loom::future::block_on;
use windrow::{ErrorKind, Queue};
use windrow_dag::graph::task::Task;

use super::rig::{Device, Log, finish, model, spawn, submit};

/// With one place, only the limit orders the commands, and the log checks that it does.
fn full_queue() -> (Device, Queue, Task, Log) {
    let log = Log::default();
    let device = Device::new(&log);
    let queue = Queue::builder(&device).in_flight_limit(1).build().unwrap();
    let (_, task) = device.hold(&queue, |_| ());
    (device, queue, task, log)
}

#[test]
fn waiting_submits_against_a_freed_place() {
    model(3, || {
        let (_, queue, task, log) = full_queue();
        let other_queue = queue.clone();
        finish(task, &log, Ok(()));
        let other = spawn(move || submit(&other_queue, "next", |_| ()));
        submit(&queue, "next", |_| ());
        other.join().unwrap();
        assert_eq!(log.entries(), ["held", "next", "next"]);
    });
}

#[test]
fn a_submit_that_gives_up_against_a_freed_place() {
    model(4, || {
        let (device, queue, task, log) = full_queue();
        let mut leaver = Box::pin(queue.submit(async |h| h.empty()));
        assert!(leaver.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        finish(task, &log, Ok(()));
        drop(leaver);
        submit(&queue, "next", |_| ()).wait().unwrap();

        // Exactly one place is left.
        let (_, last) = device.hold(&queue, |_| ());
        assert_eq!(block_on(queue.try_submit(async |h| h.empty())).unwrap_err().kind(), ErrorKind::Full);
        last.finish(Ok(()), None);
    });
}
