//! Refusals and failures: their kinds and their text.

use std::error::Error as _;
use std::sync::mpsc;

use futures::channel::oneshot;
use futures::executor::block_on;
use windrow::prelude::*;
use windrow::reduction::{Partial, PartialError, Sum};
use windrow::{Error, ErrorKind, Fault, RecordError};

use crate::{Outcome, show};

/// The path of this file depends on where it is built, so only its name is printed.
fn report<T>(name: &str, result: Result<T, Error>) {
    let Err(error) = result else { return println!("{name}: no error") };
    let text = error.to_string().replace(file!(), "errors.rs");
    let place = error.location().map(|location| (location.file() == file!(), location.line()));
    let source = error.source().map(ToString::to_string);
    println!("{name}: {text}\n  {:?}", (error.kind(), error.label(), place, error.fault(), source));
    match error.fault() {
        Some(fault @ Fault::Index { index, len, .. }) => println!("  {fault}: {index} of {len}"),
        Some(fault @ Fault::Bin { bin, bins, .. }) => println!("  {fault}: {bin} of {bins}"),
        Some(fault @ Fault::Assertion(message)) => println!("  {fault}: {message}"),
        Some(fault @ Fault::DivisionByZero) => println!("  {fault}"),
        _ => {}
    }
}

pub fn run(queue: &Queue) -> Outcome {
    use ErrorKind::*;
    show!("kinds", [Fault, Panic, User, Cancelled, ShutDown, Full, InvalidArgument, AccessConflict, LimitExceeded]);
    show!("kinds", [Unsupported, OutOfMemory, Unavailable, Compilation, Device]);
    refusals(queue);
    failures(queue)?;
    limits(queue)?;
    partials(queue)
}

fn refusals(queue: &Queue) {
    let x = Buffer::<u32>::zeros(4);
    report("device", "abacus".parse::<Device>());
    report("threads", Device::host_with_threads(0));
    report("limit", Queue::builder(queue).in_flight_limit(0).build());
    report("slice", x.slice(3..9));
    report("reshape", x.reshape([3, 2]));
    report("copy", queue.submit_blocking(|h| h.copy(&x, &Buffer::<u32>::zeros(5))));
    report("own error", queue.submit_blocking::<()>(|_| Err(RecordError::new("not today"))));
    report("question mark", queue.submit_blocking(|h| h.fill(&x, "ten".parse()?)));
    report("converted", Err::<(), _>(Error::from(RecordError::from(std::fmt::Error))));
    report("conflict", queue.submit_blocking(|mut h| {
        let (old, new) = (h.read(&x), h.write(&x));
        h.parallel_for(3, (), kernel!(|i| new[i] = old[i + 1]))
    }));
    for local in [7, 2048] {
        report("local size", queue.submit_blocking(|h| {
            h.parallel_for(NdRange::new(2048, local), count(), kernel!(|_, items| items.combine(true)))
        }));
    }
}

fn failures(queue: &Queue) -> Outcome {
    for case in 0..4_usize {
        let x = Buffer::<usize>::zeros(2);
        let bins = Buffer::<u64>::zeros(3);
        let event = queue.submit_blocking(|mut h| {
            h.label("faulty");
            let x = h.read(&x);
            h.parallel_for(1, count().into_bins(&bins), kernel!(|i, bins| match case {
                0 => bins[x[i + 5]].combine(true),
                1 => bins[x[i] + 3].combine(true),
                2 => bins[1 / x[i]].combine(true),
                _ => assert!(x[i] > 0, "it must be positive"),
            }))
        })?;
        report("fault", event.wait());
        show!("  its output", bins.read().wait().map_err(|error| error.kind()));
    }
    report("task", queue.submit_blocking(|h| h.host_task((), |()| Ok("ten".parse::<u8>()?)))?.wait());
    report("panic", queue.submit_blocking(|h| h.host_task::<_, ()>((), |()| panic!("on purpose")))?.wait());

    queue.submit_blocking(|h| h.host_task::<_, ()>((), |()| Err("unseen".into())))?;
    report("first wait", queue.wait_blocking());
    report("second wait", queue.wait_blocking());

    let (send, receive) = mpsc::channel();
    let handled = Queue::builder(queue).on_error(move |error| drop(send.send(error))).build()?;
    handled.submit_blocking(|h| h.host_task::<_, ()>((), |()| Err("handled".into())))?;
    handled.wait_blocking()?;
    report("handler", Err::<(), _>(receive.recv()?));
    Ok(())
}

fn limits(queue: &Queue) -> Outcome {
    let narrow = Queue::builder(queue).in_flight_limit(1).build()?;
    let (open, opened) = oneshot::channel::<()>();
    let gate = Event::from_future(opened);
    let held = narrow.submit_blocking(|mut h| {
        h.depends_on(&gate);
        h.empty()
    })?;
    report("full", block_on(narrow.try_submit(async |h| h.empty())));
    held.cancel();
    drop(open);
    report("cancelled", held.wait());
    Ok(())
}

fn partials(queue: &Queue) -> Outcome {
    let shard = |items: std::ops::Range<usize>| {
        let reduction = sum::<f32>().shard(items.start);
        queue.submit_blocking(|h| h.parallel_for(items, reduction, kernel!(|i, s| s.combine(i as f32))))?.wait()
    };
    let mut first = shard(0..5)?;
    let bytes = first.to_bytes();
    let errors = [
        first.merge(&shard(7..9)?).err(),
        first.merge(&shard(3..9)?).err(),
        shard(7..9)?.finish().err(),
        Partial::<Sum<f64>>::from_bytes(&bytes).err(),
        Partial::<Sum<f32>>::from_bytes(&bytes[..20]).err(),
        Some(PartialError::NewerFormat(9)),
    ];
    for error in errors {
        let error = error.ok_or("a partial was accepted")?;
        println!("partial: {error}");
        match error {
            PartialError::Gap(items) | PartialError::Overlap(items) => show!("  items", items),
            PartialError::DifferentReduction { expected, found, .. } => show!("  reductions", [expected, found]),
            PartialError::Damaged(cause) => show!("  cause", cause),
            other => show!("  other", other),
        }
    }
    Ok(())
}
