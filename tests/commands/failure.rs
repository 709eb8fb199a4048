//! What fails, what that takes with it, and what works on.

use std::error::Error as _;
use std::num::ParseIntError;

use windrow::prelude::*;
use windrow::{Error, ErrorKind, Fault, RecordError, Status};

use crate::common::{contents, device, queue, run};
use crate::support::{
    Gate, Recorded, add, after, assert_caused_by, assert_held, bad_index, host_queue, labelled, plus, random_u32, total,
};

#[test]
fn an_error_names_the_command_the_cause_and_the_index() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::from_vec(random_u32(1, 10));
    let event = queue.submit_blocking(|h| {
        let mut h = labelled(h, "past the end");
        let x = h.read(&x);
        h.parallel_for(11, sum::<u32>(), kernel!(|i, total| total.combine(x[i])))
    })?;
    let line = line!() - 2;
    let error = event.wait().unwrap_err();
    assert!(matches!(error.fault(), Some(Fault::Index { index: 10, len: 10, .. })), "{error}");
    assert_eq!((error.kind(), error.label(), event.status()), (ErrorKind::Fault, Some("past the end"), Status::Failed));
    assert_eq!(error.location().map(|at| (at.file(), at.line())), Some((file!(), line)));
    let text = format!("command `past the end` at {}:{line}: index 10 is out of bounds for length 10", file!());
    assert_eq!([error.to_string(), event.wait().unwrap_err().to_string()], [&*text; 2]);
    assert_eq!(run(&queue, |h| total(h, &x))?, random_u32(1, 10).iter().sum::<u32>());
    Ok(())
}

#[test]
fn consumers_fail_with_the_root_cause_whenever_they_are_submitted() -> Result<(), Error> {
    for (first, second) in [(queue(), queue()), (queue(), host_queue()), (host_queue(), queue())] {
        let [x, y, z] = [(); 3].map(|()| Buffer::<u32>::zeros(4));
        let gate = Gate::new();
        let root = first.submit_blocking(|h| bad_index(after(labelled(h, "root"), &gate.event), &x))?;
        let consumers = || {
            let events = [
                second.submit_blocking(|h| h.copy(&x, &y)),
                first.submit_blocking(|h| add(h, &y, 1)),
                second.submit_blocking(|h| after(h, &root).fill(&z, 1)),
                second.submit_blocking(|h| after(h, &root).empty()),
                second.submit_blocking(|h| after(h, &root).host_task((), |()| Err("it ran".into()))),
                Ok(root.completion()),
                Ok(x.modify(|_| ())),
            ];
            events.map(Result::unwrap)
        };
        let early = consumers();
        gate.open();
        early.iter().for_each(|event| assert_caused_by(event.wait(), "root"));
        consumers().iter().for_each(|event| assert_caused_by(event.wait(), "root"));
        assert_caused_by(Event::join(early).wait(), "root");
        assert_caused_by(y.read().wait(), "root");
        assert_caused_by(z.into_vec().wait(), "root");
    }
    Ok(())
}

#[test]
fn replacing_the_contents_clears_a_failure() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(2, 6);
    let x = Buffer::<u32>::zeros(6);
    let source = Buffer::from_vec(data.clone());
    let fail = || queue.submit_blocking(|h| bad_index(labelled(h, "root"), &x));
    fail()?;
    queue.submit_blocking(|h| h.copy(&source, &x))?;
    assert_eq!(contents(&x), data);
    fail()?;
    queue.submit_blocking(|mut h| {
        let x = h.overwrite(&x);
        h.host_task(x, |x| Ok(x.len()))
    })?;
    assert_eq!(contents(&x), [0; 6]);
    fail()?;
    queue.submit_blocking(|h| h.fill(&x.slice(..4)?, 3))?;
    assert_eq!(contents(&x.slice(..4)?), [3; 4]);
    assert_caused_by(x.read().wait(), "root");
    queue.submit_blocking(|h| h.fill(&x, 5))?;
    assert_eq!(contents(&x), [5; 6]);
    Ok(())
}

#[test]
fn edges_that_only_order_carry_no_failure() -> Result<(), Error> {
    let queue = Queue::builder(device()).in_order().build()?;
    let data = random_u32(3, 8);
    let input = Buffer::from_vec(data.clone());
    let output = Buffer::<u32>::zeros(8);
    let gate = Gate::new();
    let failed = queue.submit_blocking(|mut h| {
        h.read(&input);
        bad_index(after(labelled(h, "reader"), &gate.event), &output)
    })?;
    queue.submit_blocking(|h| add(h, &input, 1))?;
    gate.open();
    assert_eq!(contents(&input), plus(&data, 1));
    assert_caused_by(failed.wait(), "reader");
    Ok(())
}

#[test]
fn a_skipped_command_finishes_after_all_its_predecessors() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(4, 8);
    let x = Buffer::from_vec(data.clone());
    let poisoned = Buffer::<u32>::zeros(8);
    let gate = Gate::new();
    run(&queue, |h| bad_index(labelled(h, "root"), &poisoned)).unwrap_err();
    let reader = queue.submit_blocking(|h| total(after(h, &gate.event), &x))?;
    let skipped = queue.submit_blocking(|h| h.copy(&poisoned, &x))?;
    let writer = queue.submit_blocking(|h| h.fill(&x, 1))?;
    assert_held(&writer);
    assert_ne!(skipped.status(), Status::Failed);
    gate.open();
    assert_eq!((reader.wait()?, contents(&x)), (data.iter().sum::<u32>(), vec![1; 8]));
    assert_caused_by(skipped.wait(), "root");
    Ok(())
}

#[test]
fn a_panic_fails_its_command_and_the_pool_works_on() -> Result<(), Error> {
    let host = Queue::new(Device::host_with_threads(3)?);
    let x = Buffer::<u32>::zeros(4);
    let panics = [
        host.submit_blocking(|h| h.parallel_for(1000, (), host_kernel!([], |i| assert!(i % 300 != 7, "boom"))))?,
        queue().submit_blocking(|h| h.host_task((), |()| panic!("boom")))?,
        queue().submit_blocking(|h| h.async_host_task((), |_| Box::pin(async { panic!("{}", "boom") })))?,
        queue().submit_blocking(|h| h.async_host_task((), |_| panic!("boom")))?,
        Event::from_future(async { panic!("boom") }),
        x.modify(|_| panic!("boom")),
    ];
    for error in panics.map(|event| event.wait().unwrap_err()).into_iter().chain(x.read().wait().err()) {
        assert!(error.kind() == ErrorKind::Panic && error.to_string().ends_with("panicked: boom"), "{error}");
    }
    assert_eq!(run(&host, |h| total(h, &Buffer::from_vec(vec![1; 100_000])))?, 100_000);
    Ok(())
}

#[test]
fn a_panic_in_a_destructor_stops_neither_the_dag_nor_a_worker() -> Result<(), Error> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("dropped");
        }
    }
    let host = Queue::new(Device::host_with_threads(1)?);
    let gate = Gate::new();
    let bomb = Bomb;
    let root = host.submit_blocking(|h| {
        after(labelled(h, "root"), &gate.event).parallel_for(1, (), host_kernel!([], |_i| std::panic::panic_any(Bomb)))
    })?;
    let skipped = host.submit_blocking(|h| after(h, &root).host_task((), move |()| Ok(size_of_val(&bomb))))?;
    gate.open();
    assert_caused_by(futures::executor::block_on(skipped), "root");
    let sum = host.submit_blocking(|h| total(h, &Buffer::from_vec(vec![2, 3])))?;
    assert_eq!(futures::executor::block_on(sum)?, 5);
    Ok(())
}

#[tokio::test]
async fn your_own_errors_come_back_as_the_source() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::from_vec(vec![1_u32]);
    let recording = queue.submit(async |h| h.fill(&x, "many".parse()?)).await.unwrap_err();
    let task = queue.submit(async |h| h.host_task((), |()| Ok("many".parse::<u32>()?))).await?.await.unwrap_err();
    for error in [recording, task] {
        assert!(error.kind() == ErrorKind::User && error.source().unwrap().is::<ParseIntError>(), "{error}");
    }
    let message = queue.submit_blocking(|_| -> Recorded { Err(RecordError::new("no input")) });
    assert_eq!(message.unwrap_err().to_string(), "no input");
    assert_eq!(contents(&x), [1]);
    queue.wait().await
}

#[test]
fn too_little_memory_is_an_error_and_the_queue_works_on() -> Result<(), Error> {
    let queue = queue();
    // No machine has the first, and the others overflow a size in bytes.
    for len in [1 << 56, 1 << 62, usize::MAX] {
        let vast = || Buffer::<u32>::zeros(len);
        let failures = [
            run(&queue, |h| add(h, &vast().slice(..4)?, 1)).unwrap_err(),
            vast().read().wait().unwrap_err(),
            vast().into_vec().wait().unwrap_err(),
            vast().modify(|_| ()).wait().unwrap_err(),
        ];
        assert_eq!(failures.each_ref().map(Error::kind), [ErrorKind::OutOfMemory; 4], "{failures:?}");
    }
    assert_eq!(run(&queue, |h| total(h, &Buffer::from_vec(vec![2, 3])))?, 5);
    Ok(())
}
