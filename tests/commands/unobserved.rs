//! A failure that nobody awaited is reported once.

use std::sync::mpsc;

use futures::FutureExt;
use windrow::prelude::*;
use windrow::{Error, Status};

use crate::common::{contents, device, queue, run};
use crate::support::{Gate, add, after, assert_caused_by, bad_index, eventually, host_queue, labelled};

fn fail(queue: &Queue, label: &'static str, buffer: &Buffer<u32>) -> Event {
    queue.submit_blocking(|h| bad_index(labelled(h, label), buffer)).unwrap()
}

pub fn with_handler(builder: windrow::QueueBuilder) -> (Queue, mpsc::Receiver<Error>) {
    let (sender, receiver) = mpsc::channel();
    (builder.on_error(move |error| drop(sender.send(error))).build().unwrap(), receiver)
}

fn labels(reports: &mpsc::Receiver<Error>) -> Vec<String> {
    reports.try_iter().map(|error| error.label().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn wait_gives_each_root_cause_once_oldest_first() -> Result<(), Error> {
    let queue = Queue::builder(device()).in_order().build()?;
    let other = host_queue();
    let x = Buffer::zeros(2);
    fail(&queue, "first", &x);
    queue.submit_blocking(|h| add(h, &x, 1))?;
    other.submit_blocking(|h| add(h, &x, 1))?;
    fail(&queue, "second", &Buffer::zeros(2));
    assert_caused_by(queue.wait().await, "first");
    assert_caused_by(queue.wait_blocking(), "second");
    queue.wait().await?;
    other.wait().await
}

#[test]
fn a_failure_that_was_seen_is_not_reported() -> Result<(), Error> {
    let queue = queue();
    let [x, y, z] = [(); 3].map(|()| Buffer::zeros(2));
    assert_caused_by(fail(&queue, "awaited", &x).wait(), "awaited");
    fail(&queue, "through a dependent", &y);
    assert_caused_by(run(&queue, |h| add(h, &y, 1)), "through a dependent");
    fail(&queue, "through a read", &z);
    assert_caused_by(z.read().wait(), "through a read");
    queue.wait_blocking()
}

#[test]
fn a_dropped_wait_loses_no_failure() -> Result<(), Error> {
    let queue = queue();
    let gate = Gate::new();
    let failed = fail(&queue, "root", &Buffer::zeros(2));
    eventually(|| failed.status() == Status::Failed);
    queue.submit_blocking(|h| after(h, &gate.event).empty())?;
    assert!(queue.wait().now_or_never().is_none());
    gate.open();
    assert_caused_by(queue.wait_blocking(), "root");
    Ok(())
}

#[test]
fn a_task_that_passes_on_a_failure_is_a_failure_of_its_own() -> Result<(), Error> {
    let outer = queue();
    let inner = queue();
    outer.submit_blocking(|h| h.host_task((), move |()| Ok(fail(&inner, "inner", &Buffer::zeros(2)).wait()?)))?;
    assert_caused_by(outer.wait_blocking(), "inner");
    outer.wait_blocking()
}

#[test]
fn the_handler_hears_of_a_failure_when_its_last_event_is_gone() -> Result<(), Error> {
    let (queue, reports) = with_handler(Queue::builder(device()));
    let x = Buffer::zeros(2);
    let held = fail(&queue, "held", &x);
    let dependent = queue.submit_blocking(|h| add(h, &x, 1))?;
    eventually(|| dependent.status() == Status::Failed);
    drop((dependent, held.clone()));
    assert!(labels(&reports).is_empty());
    drop(held);
    assert_eq!(labels(&reports), ["held"]);

    assert_caused_by(fail(&queue, "awaited", &Buffer::zeros(2)).wait(), "awaited");
    fail(&queue, "dropped", &Buffer::zeros(2));
    assert_eq!(reports.recv().unwrap().label(), Some("dropped"));

    let kept = fail(&queue, "kept", &Buffer::zeros(2));
    queue.wait_blocking()?;
    assert_eq!(labels(&reports), ["kept"]);
    drop(kept);
    assert!(labels(&reports).is_empty());
    Ok(())
}

#[test]
fn the_handler_hears_of_a_failure_from_outside_any_queue() -> Result<(), Error> {
    let (queue, reports) = with_handler(Queue::builder(device()));
    let x = Buffer::zeros(2);
    x.modify(|_| panic!("boom"));
    let dependent = queue.submit_blocking(|h| add(h, &x, 1))?;
    eventually(|| dependent.status() == Status::Failed);
    drop(dependent);
    assert!(reports.try_recv().unwrap().to_string().ends_with("boom"));
    Ok(())
}

#[test]
fn a_handler_may_submit_or_panic() -> Result<(), Error> {
    let x = Buffer::zeros(2);
    let repair = queue();
    let target = x.clone();
    let handler = move |_| {
        repair.submit_blocking(|h| h.fill(&target, 8)).unwrap();
        panic!("in the handler");
    };
    let queue = Queue::builder(device()).on_error(handler).build()?;
    fail(&queue, "root", &x);
    queue.wait_blocking()?;
    assert_eq!(contents(&x), [8, 8]);
    Ok(())
}
