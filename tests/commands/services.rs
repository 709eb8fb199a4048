//! The in-flight limit, cancellation and compiling ahead.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::FutureExt;
use windrow::prelude::*;
use windrow::{Error, ErrorKind, Status};

use crate::common::{contents, device, queue, run};
use crate::support::{Gate, add, after, assert_caused_by, assert_held, bad_index, eventually, labelled, total};

fn limited(commands: usize) -> Queue {
    Queue::builder(device()).in_flight_limit(commands).build().unwrap()
}

#[tokio::test]
async fn try_submit_refuses_at_the_limit_and_submits_nothing() -> Result<(), Error> {
    assert_eq!(Queue::builder(device()).in_flight_limit(0).build().unwrap_err().kind(), ErrorKind::InvalidArgument);
    let queue = limited(2);
    let x = Buffer::zeros(1);
    let gate = Gate::writing(&x);
    queue.try_submit(async |h| add(h, &x, 1)).await?;
    let last = queue.try_submit(async |h| add(h, &x, 2)).await?;
    assert_eq!(queue.try_submit(async |h| add(h, &x, 4)).await.unwrap_err().kind(), ErrorKind::Full);
    gate.open();
    last.await?;
    queue.try_submit(async |h| add(h, &x, 8)).await?;
    queue.try_submit(async |h| add(h, &x, 16)).await?;
    assert_eq!(*x.read().await?, [27]);
    Ok(())
}

#[tokio::test]
async fn waiting_submits_are_served_in_turn_and_may_leave() -> Result<(), Error> {
    let queue = limited(1);
    let x = Buffer::zeros(1);
    let gate = Gate::on(&queue, |_| ());
    let mut line = [1, 2, 4, 8].map(|amount| {
        let x = &x;
        Box::pin(queue.submit(async move |h| add(h, x, amount)))
    });
    assert!(line.iter_mut().all(|waiting| waiting.now_or_never().is_none()));
    let [first, second, third, mut fourth] = line;
    drop(second);
    gate.open();
    queue.wait().await?;

    // The free place is the first one's, although that has not been polled since.
    assert!(fourth.as_mut().now_or_never().is_none());
    assert_eq!(queue.try_submit(async |h| h.empty()).await.unwrap_err().kind(), ErrorKind::Full);
    drop(first);
    assert!(fourth.as_mut().now_or_never().is_none());
    third.await?;
    fourth.await?;
    assert_eq!(*x.read().await?, [12]);
    Ok(())
}

#[test]
fn blocking_submits_never_pass_the_limit() -> Result<(), Error> {
    let queue = limited(3);
    let submitted = AtomicUsize::new(0);
    let ended = Arc::new(AtomicUsize::new(0));
    let submit_many = || {
        for _ in 0..100 {
            let counter = ended.clone();
            queue.submit_blocking(|h| h.host_task((), move |()| Ok(counter.fetch_add(1, Ordering::SeqCst)))).unwrap();
            assert!(submitted.fetch_add(1, Ordering::SeqCst) < ended.load(Ordering::SeqCst) + 3);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(submit_many))));
    queue.wait_blocking()?;
    assert_eq!(ended.load(Ordering::SeqCst), 400);
    Ok(())
}

#[tokio::test]
async fn every_way_to_end_gives_the_place_back() -> Result<(), Error> {
    let queue = limited(1);
    let x = Buffer::zeros(1);
    let gate = Gate::new();
    queue.try_submit(async |h| h.copy(&x, &x)).await.unwrap_err();
    queue.try_submit(async |h| bad_index(h, &x)).await?.await.unwrap_err();
    queue.try_submit(async |h| add(h, &x, 1)).await?.await.unwrap_err();
    let cancelled = queue.try_submit(async |h| after(h, &gate.event).empty()).await?;
    assert!(cancelled.cancel());
    gate.open();
    cancelled.await.unwrap_err();
    queue.try_submit(async |h| h.empty()).await?.await
}

#[test]
fn a_cancelled_command_fails_its_consumers_but_is_not_reported() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::from_vec(vec![20, 22]);
    let y = Buffer::<u32>::zeros(2);
    let gate = Gate::new();
    let reader = queue.submit_blocking(|h| total(after(h, &gate.event), &x))?;
    let cancelled = queue.submit_blocking(|h| add(labelled(h, "unwanted"), &x, 1))?;
    let consumer = queue.submit_blocking(|h| h.copy(&x, &y))?;
    let next_writer = queue.submit_blocking(|h| h.fill(&x, 5))?;
    assert_eq!((cancelled.cancel(), cancelled.cancel()), (true, false));
    assert_held(&next_writer);
    gate.open();
    queue.wait_blocking()?;
    assert_eq!((cancelled.wait().unwrap_err().kind(), cancelled.status()), (ErrorKind::Cancelled, Status::Failed));
    assert_caused_by(consumer.wait(), "unwanted");
    assert_eq!((reader.wait()?, contents(&x)), (42, vec![5, 5]));
    Ok(())
}

#[test]
fn cancelling_frees_the_work_at_once_and_is_too_late_after_the_start() -> Result<(), Error> {
    let gate = Gate::new();
    let captured = Arc::new(());
    let held = captured.clone();
    let task = queue().submit_blocking(|h| after(h, &gate.event).host_task((), move |()| Ok(held)))?;
    assert!(task.cancel());
    assert_eq!(Arc::strong_count(&captured), 1);

    let running = gate.event.clone();
    eventually(|| running.status() == Status::Running);
    assert!(!running.cancel());
    gate.open();
    running.wait()?;
    assert_eq!((running.cancel(), running.status()), (false, Status::Complete));
    Ok(())
}

#[test]
fn cancel_tells_the_truth_when_it_races_the_start() -> Result<(), Error> {
    let queue = queue();
    for delay in 0..300 {
        let x = Buffer::from_vec(vec![delay]);
        let event = queue.submit_blocking(|h| total(h, &x))?;
        (0..delay * 10).for_each(|_| std::hint::spin_loop());
        let expected = if event.cancel() { Err(ErrorKind::Cancelled) } else { Ok(delay) };
        assert_eq!(event.wait().map_err(|error| error.kind()), expected);
    }
    Ok(())
}

#[test]
fn precompile_runs_nothing_and_waits_for_nothing() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::from_vec(vec![1, 2]);
    let gate = Gate::writing(&x);
    queue.precompile(|h| add(h, &x, 5))?.wait()?;
    assert_eq!(queue.precompile(|h| h.copy(&x, &x)).unwrap_err().kind(), ErrorKind::AccessConflict);
    gate.open();
    run(&queue, |h| add(h, &x, 1))?;
    assert_eq!(contents(&x), [2, 3]);
    Ok(())
}
