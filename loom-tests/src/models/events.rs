//! Awaiting, dropping and cancelling, against the command's progress.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use loom::future::block_on;
use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use windrow::{Buffer, ErrorKind, Queue};

use super::rig::{Device, Log, broken, finish, model, spawn, submit};

#[test]
fn completion_against_registering_a_waker() {
    model(3, || {
        let (device, queue, log) = Device::with_queue();
        let (event, task) = device.hold(&queue, |_| ());
        let clone = event.clone();
        let seen = log.clone();
        finish(task, &log, Ok(()));
        spawn(move || assert!(clone.wait().is_ok() && seen.entries() == ["held"]));
        block_on(event).unwrap();
        assert_eq!(log.entries(), ["held"]);
    });
}

fn counting_failures(device: &Device) -> (Queue, Arc<AtomicUsize>) {
    let reports = Arc::new(AtomicUsize::new(0));
    let counter = reports.clone();
    let handler = move |_| _ = counter.fetch_add(1, Relaxed);
    (Queue::builder(device).on_error(handler).build().unwrap(), reports)
}

#[test]
fn a_dropped_future_against_completion() {
    model(4, || {
        let log = Log::default();
        let device = Device::new(&log);
        let (queue, reports) = counting_failures(&device);
        let (event, task) = device.hold(&queue, |_| ());
        let finisher = finish(task, &log, broken());
        let was_seen = pin!(event).poll(&mut Context::from_waker(Waker::noop())).is_ready();
        finisher.join().unwrap();
        assert_eq!(reports.load(Relaxed) + usize::from(was_seen), 1);
        drop(queue);
        assert_eq!(Arc::strong_count(&reports), 1, "the queue has leaked");
    });
}

#[test]
fn the_error_handler_against_the_queues_wait() {
    model(4, || {
        let log = Log::default();
        let device = Device::new(&log);
        let (queue, reports) = counting_failures(&device);
        let (event, task) = device.hold(&queue, |_| ());
        finish(task, &log, broken());
        drop(event);
        queue.wait_blocking().unwrap();
        assert_eq!(reports.load(Relaxed), 1);
    });
}

#[test]
fn cancel_against_start() {
    model(4, || {
        let (device, queue, log) = Device::with_queue();
        let x = Buffer::<u32>::zeros(1);
        let (_, task) = device.hold(&queue, |h| _ = h.read(&x));
        let victim = submit(&queue, "victim", |h| _ = h.write(&x));
        let next = submit(&queue, "next", |h| _ = h.overwrite(&x));
        finish(task, &log, Ok(()));
        let cancelled = victim.cancel();
        next.wait().unwrap();
        assert_eq!(victim.wait().err().map(|error| error.kind()), cancelled.then_some(ErrorKind::Cancelled));
        assert_eq!(log.entries(), if cancelled { &["held", "next"][..] } else { &["held", "victim", "next"] });
    });
}
