//! A submitted command owns what it uses, and a finished one keeps nothing.

use std::sync::Arc;

use futures::FutureExt;
use windrow::prelude::*;
use windrow::{Error, Status};

use crate::common::{contents, device, queue, run};
use crate::support::{Gate, add, after, assert_caused_by, bad_index, eventually, labelled, scrambled, slow, total};

#[test]
fn a_submit_dropped_while_recording_submits_nothing() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::from_vec(vec![3]);
    let unfinished = queue.submit(async |h| {
        let group = add(h, &x, 1);
        std::future::pending::<()>().await;
        group
    });
    assert!(unfinished.now_or_never().is_none());
    drop(queue.fill(&x, 9));
    queue.wait_blocking()?;
    assert_eq!(contents(&x), [3]);
    Ok(())
}

#[test]
fn dropping_or_forgetting_a_polled_event_frees_nothing_in_use() -> Result<(), Error> {
    let len = 64;
    let rounds = 10_000;
    for lose in [drop, std::mem::forget::<Event>] {
        let queue = queue();
        let x = Buffer::from_vec(vec![1; len]);
        let gate = Gate::new();
        let mut event = queue.submit_blocking(|h| slow(after(h, &gate.event), &x, rounds))?;
        let result = x.slice(..1)?.read();
        let drained = queue.wait();
        assert!((&mut event).now_or_never().is_none());
        gate.open();
        eventually(|| event.status() != Status::Submitted);
        lose(event);
        drop((x, queue));

        let fresh = Buffer::<u32>::zeros(len);
        run(&crate::common::queue(), |h| h.fill(&fresh, 7))?;
        futures::executor::block_on(drained)?;
        assert_eq!((contents(&fresh), result.wait()?[0]), (vec![7; len], scrambled(1, rounds)));
    }
    Ok(())
}

#[test]
fn commands_outlive_their_queue_and_device() -> Result<(), Error> {
    let x = Buffer::from_vec(vec![1, 2]);
    let gate = Gate::new();
    for device in [device(), Device::host_with_threads(2)?] {
        Queue::new(device).submit_blocking(|h| add(after(h, &gate.event), &x, 10))?;
    }
    gate.open();
    assert_eq!(contents(&x), [21, 22]);
    Ok(())
}

#[test]
fn a_buffer_keeps_neither_the_result_nor_the_queue_of_its_writer() -> Result<(), Error> {
    let x = Buffer::<u32>::zeros(2);
    let witness = Arc::new(());
    let in_handler = (witness.clone(), x.clone());
    let in_result = witness.clone();
    let queue = Queue::builder(device()).on_error(move |_| drop(in_handler.clone())).build()?;
    run(&queue, |mut h| {
        let x = h.write(&x);
        h.host_task(x, |_| Ok(in_result))
    })?;
    drop(queue);
    eventually(|| Arc::strong_count(&witness) == 1);
    assert_eq!(contents(&x), [0, 0]);
    Ok(())
}

#[test]
fn a_thousand_commands_read_one_buffer_and_write_another() -> Result<(), Error> {
    let queue = queue();
    let a = Buffer::from_vec(vec![3_u32, 5]);
    let b = Buffer::<u32>::zeros(2);
    for _ in 0..1000 {
        queue.submit_blocking(|mut h| {
            let (a, b) = (h.read(&a), h.write(&b));
            h.parallel_for(2, (), kernel!(|i| b[i] += a[i]))
        })?;
    }
    queue.submit_blocking(|h| h.fill(&a, 1))?;
    assert_eq!((run(&queue, |h| total(h, &b))?, contents(&a)), (8000, vec![1, 1]));
    Ok(())
}

#[test]
fn huge_chains_run_skip_and_drop_without_recursion() -> Result<(), Error> {
    let queue = queue();
    let len = if cfg!(debug_assertions) { 20_000 } else { 1_000_000 };
    let x = Buffer::<u32>::zeros(1);
    let poisoned = Buffer::<u32>::zeros(1);
    let gate = Gate::new();
    let mut last = queue.submit_blocking(|h| add(after(h, &gate.event), &x, 1))?;
    let mut skipped = queue.submit_blocking(|h| bad_index(after(labelled(h, "root"), &gate.event), &poisoned))?;
    let mut inline = gate.event.clone();
    for _ in 1..len {
        last = queue.submit_blocking(|h| add(after(h, &last), &x, 1))?;
    }
    for _ in 0..20_000 {
        skipped = queue.submit_blocking(|h| add(h, &poisoned, 1))?;
        inline = inline.completion();
    }
    gate.open();
    Event::join([last, inline]).wait()?;
    assert_caused_by(skipped.wait(), "root");
    assert_eq!(contents(&x), [len]);
    Ok(())
}
