//! `Event::stop` ends commands that would run for hours.

use std::sync::Arc;

use windrow::prelude::*;
use windrow::{Error, ErrorKind, Status};

use crate::common::{contents, queue, run};
use crate::support::{Gate, Recorded, add, after, eventually, labelled, total};
use crate::{alone, endless};

#[device]
fn churn(seed: usize) -> u32 {
    let mut state = seed as u32;
    for _ in 0..100_000 {
        state = (state ^ (state >> 13)) * 1_664_525 + 1;
    }
    state
}

#[track_caller]
fn stop_once_running<T: Clone + Send + Sync + std::fmt::Debug + 'static>(event: &Event<T>) {
    eventually(|| event.status() == Status::Running);
    std::thread::sleep(std::time::Duration::from_millis(20));
    event.stop();
    assert_eq!(event.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}

fn check_stops<T: Clone + Send + Sync + std::fmt::Debug + 'static>(record: impl Fn(Handler) -> Recorded<T>) {
    let queue = queue();
    queue.precompile(&record).unwrap().wait().unwrap();
    stop_once_running(&queue.submit_blocking(record).unwrap());
    // Trees must find the device's working memory as it was.
    let len = 3 << 20;
    assert_eq!(
        run(&queue, |h| h.parallel_for(len, sum::<f32>().deterministic(), kernel!(|_, total| total.combine(1.0))))
            .unwrap(),
        len as f32
    );
    queue.wait_blocking().expect("a stop is not reported");
}

#[test]
fn every_kind_of_kernel_stops() {
    let _alone = alone();
    let lines = Buffer::<u32>::zeros(1 << 14);
    let shape = [1 << 14, 1 << 14];
    check_stops(endless);
    check_stops(|h| h.parallel_for(1 << 46, sum::<u64>(), kernel!(|i, total| total.combine((i * i) as u64))));
    check_stops(|h| h.parallel_for(1 << 30, sum::<f32>().deterministic(), kernel!(|i, s| s.combine(churn(i) as f32))));
    for axis in [0, 1] {
        let along = || sum::<u32>().along(axis, &lines).initialize_to_identity();
        check_stops(|h| h.parallel_for(shape, along(), kernel!(|i, line| line.combine(churn(i.linear())))));
    }
    let bins = || sum::<u32>().into_bins(&lines).initialize_to_identity();
    check_stops(|h| h.parallel_for(1 << 36, bins(), kernel!(|i, bins| bins[i % 100].combine(churn(i)))));
    check_stops(|h| {
        h.parallel_for(
            NdRange::new(1 << 36, 32),
            bins(),
            group_kernel!(|g, bins| {
                g.each(|i| bins[i.local()].combine(churn(i.linear())));
            }),
        )
    });
}

#[test]
fn scans_segments_and_selections_stop() {
    let _alone = alone();
    let len = 1 << 27;
    let (results, total) = (Buffer::<u32>::zeros(len), Buffer::<u32>::zeros(1));
    let offsets = Buffer::from_vec(vec![0, len]);
    let segment = || sum::<u32>().into_segments(&offsets, &total).initialize_to_identity();
    check_stops(|h| h.parallel_for(len, sum::<u32>().inclusive_scan(&results), kernel!(|i, s| s.combine(churn(i)))));
    check_stops(|h| h.parallel_for(len, segment(), kernel!(|i, s| s.combine(churn(i)))));
    let kept = Buffer::<u32>::zeros(len);
    check_stops(|h| h.parallel_for(len, select(&kept), kernel!(|i, kept| kept.combine(churn(i)))));
}

#[test]
fn what_a_stopped_command_wrote_is_used_by_nothing() -> Result<(), Error> {
    let _alone = alone();
    let queue = queue();
    let (x, witness) = (Buffer::<u32>::zeros(8), Buffer::<u32>::zeros(8));
    let record = |h: Handler| {
        let mut group = labelled(h, "search").multi_kernel();
        group.parallel_for(1 << 36, max::<u32>().into_element(&x, 0), kernel!(|i, most| most.combine(churn(i))))?;
        group.fill(&witness, 1)?;
        group.finish(())
    };
    run(&queue, |h| add(h, &x, 1))?;
    queue.precompile(record)?.wait()?;
    let search = queue.submit_blocking(record)?;
    let dependent = queue.submit_blocking(|h| add(h, &x, 1))?;
    stop_once_running(&search);
    for error in [dependent.wait().unwrap_err(), witness.read().wait().unwrap_err()] {
        assert_eq!((error.kind(), error.label()), (ErrorKind::Cancelled, Some("search")));
    }
    run(&queue, |h| h.fill(&x, 2))?;
    assert_eq!(contents(&x), [2; 8]);
    queue.wait_blocking()
}

/// On OpenCL it waits for the other one, which has all of the buffer.
#[test]
fn a_command_stops_while_another_writes_the_rest_of_its_buffer() -> Result<(), Error> {
    let _alone = alone();
    let x = Buffer::<u32>::zeros(8);
    let (front, back) = (x.slice(0..4)?, x.slice(4..8)?);
    let (slow, quick) = (queue(), queue());
    let search = |h: Handler| {
        h.parallel_for(1 << 36, max::<u32>().into_element(&front, 0), kernel!(|i, most| most.combine(churn(i))))
    };
    run(&quick, |h| h.fill(&back, 1))?;
    slow.precompile(search)?.wait()?;
    let search = slow.submit_blocking(search)?;
    eventually(|| search.status() == Status::Running);
    std::thread::sleep(std::time::Duration::from_millis(20));

    let fill = quick.submit_blocking(|h| h.fill(&back, 2))?;
    std::thread::sleep(std::time::Duration::from_millis(20));
    fill.stop();
    let filled = fill.wait();
    assert_eq!(search.status(), Status::Running);
    stop_once_running(&search);
    match filled {
        Ok(()) => assert_eq!(contents(&back), [2; 4]),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Cancelled),
    }
    Ok(())
}

#[test]
fn stop_cancels_what_has_not_started_and_leaves_what_has_ended() -> Result<(), Error> {
    let _alone = alone();
    let (queue, x) = (queue(), Buffer::from_vec(vec![2, 3]));
    let gate = Gate::new();
    eventually(|| gate.event.status() == Status::Running);
    let waiting = queue.submit_blocking(|h| total(after(h, &gate.event), &x))?;
    waiting.stop();
    // Nothing can interrupt a host task, so it keeps its result.
    let task = gate.event.clone();
    task.stop();
    gate.open();
    task.wait()?;
    assert_eq!(waiting.wait().unwrap_err().kind(), ErrorKind::Cancelled);

    let ended = queue.submit_blocking(|h| total(h, &x))?;
    ended.wait()?;
    ended.stop();
    assert_eq!(ended.wait()?, 5);
    Ok(())
}

#[test]
fn a_future_is_dropped_with_and_without_tokio() {
    let _alone = alone();
    let check = || {
        let witness = Arc::new(());
        let held = witness.clone();
        let event = Event::from_future(async move {
            let _held = held;
            std::future::pending::<()>().await;
        });
        stop_once_running(&event);
        assert_eq!(Arc::strong_count(&witness), 1);
    };
    check();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    check();
}
