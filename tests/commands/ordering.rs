//! Edges, events and waiting.

use std::sync::{Arc, Barrier, Mutex};

use futures::FutureExt;
use futures::channel::oneshot;
use windrow::prelude::*;
use windrow::{Error, Status};

use crate::common::{contents, device, queue, run};
use crate::support::{Gate, add, after, assert_held, eventually, host_queue, plus, random_u32, total};

#[test]
fn accessors_order_commands_across_queues_and_devices() -> Result<(), Error> {
    let data = random_u32(1, 1000);
    for (first, second) in [(queue(), queue()), (queue(), host_queue()), (host_queue(), queue())] {
        let x = Buffer::from_vec(data.clone());
        let gate = Gate::new();
        first.submit_blocking(|h| add(after(h, &gate.event), &x, 1))?;
        let read_after_write = second.submit_blocking(|h| total(h, &x))?;
        let write_after_read = first.submit_blocking(|h| add(h, &x, 2))?;
        let write_after_write = second.submit_blocking(|h| h.fill(&x.slice(..10)?, 7))?;
        assert_held(&write_after_write);
        assert_eq!([read_after_write.status(), write_after_read.status()], [Status::Submitted; 2]);
        gate.open();
        assert_eq!(read_after_write.wait()?, plus(&data, 1).iter().sum::<u32>());
        assert_eq!(contents(&x), [vec![7; 10], plus(&data[10..], 3)].concat());
    }
    Ok(())
}

#[test]
fn readers_and_disjoint_parts_do_not_wait_for_each_other() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(2, 100);
    let x = Buffer::from_vec(data.clone());
    let writer = Gate::writing(&x.slice(..40)?);
    let reader = Gate::reading(&x.slice(70..)?);
    run(&queue, |h| add(h, &x.slice(40..70)?, 1))?;
    assert_eq!(run(&queue, |h| total(h, &x.slice(40..)?))?, data[40..].iter().sum::<u32>() + 30);
    for (gate, overlapping) in [(writer, 39..41), (reader, 69..71)] {
        let event = queue.submit_blocking(|h| add(h, &x.slice(overlapping)?, 0))?;
        assert_held(&event);
        gate.open();
        event.wait()?;
    }
    Ok(())
}

#[test]
fn a_writer_waits_for_one_slow_reader_among_many() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(3, 16);
    let x = Buffer::from_vec(data.clone());
    let slow = Gate::reading(&x);
    for _ in 0..100 {
        assert_eq!(run(&queue, |h| total(h, &x))?, data.iter().sum::<u32>());
    }
    let writer = queue.submit_blocking(|h| add(h, &x, 1))?;
    assert_held(&writer);
    slow.open();
    writer.wait()
}

#[test]
fn submit_returns_while_a_host_task_is_blocked() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::<u32>::zeros(1);
    let lock = Arc::new(Mutex::new(()));
    let guard = lock.lock().unwrap();
    let needed = lock.clone();
    let task = queue.submit_blocking(|h| h.host_task((), move |()| Ok(needed.lock().is_ok())))?;
    queue.submit_blocking(|h| after(h, &task).fill(&x, 1))?;
    drop(guard);
    queue.wait_blocking()?;
    assert_eq!(contents(&x), [1]);
    Ok(())
}

#[test]
fn an_empty_group_carries_its_dependencies() -> Result<(), Error> {
    let queue = queue();
    let gate = Gate::new();
    let x = Buffer::<u32>::zeros(1);
    let writer = queue.submit_blocking(|h| after(h, &gate.event).fill(&x, 42))?;
    let by_event = queue.submit_blocking(|h| after(h, &writer).empty())?;
    let by_accessor = queue.submit_blocking(|mut h| {
        h.read(&x);
        h.empty()
    })?;
    assert_held(&by_event);
    assert_held(&by_accessor);
    gate.open();
    Event::join([by_event, by_accessor]).wait()?;
    assert_eq!((writer.status(), contents(&x)), (Status::Complete, vec![42]));

    let untouched = Buffer::<u32>::zeros(3);
    run(&queue, |mut h| {
        h.write(&untouched);
        h.empty()
    })?;
    assert_eq!(contents(&untouched), [0; 3]);
    Ok(())
}

#[test]
fn only_an_in_order_queue_orders_unrelated_commands() -> Result<(), Error> {
    let in_order = Queue::builder(device()).in_order().build()?;
    let out_of_order = queue();
    let x = Buffer::<u32>::zeros(4);
    let y = Buffer::<u32>::zeros(4);
    let gates = [Gate::on(&in_order, |_| ()), Gate::on(&out_of_order, |_| ())];
    let first = in_order.submit_blocking(|h| h.fill(&x, 1))?;
    let earlier = first.clone();
    let second = in_order.submit_blocking(|h| h.host_task((), move |()| Ok(earlier.status())))?;
    run(&out_of_order, |h| h.fill(&y, 2))?;
    assert_held(&first);
    drop(gates);
    assert_eq!(second.wait()?, Status::Complete);
    Ok(())
}

#[test]
fn threads_that_submit_on_shared_buffers_form_no_cycle() {
    let x = Buffer::<u32>::zeros(8);
    let y = Buffer::<u32>::zeros(8);
    let start = Barrier::new(4);
    let in_order = Queue::builder(device()).in_order().build().unwrap();
    let submitters = [(in_order.clone(), &x, &y), (in_order, &y, &x), (queue(), &x, &y), (host_queue(), &y, &x)];
    std::thread::scope(|scope| {
        for (queue, first, second) in submitters {
            let start = &start;
            scope.spawn(move || {
                start.wait();
                for _ in 0..200 {
                    let both = queue.submit_blocking(|mut h| {
                        let first = h.write(first);
                        let second = h.write(second);
                        h.parallel_for(
                            8,
                            (),
                            kernel!(|i| {
                                assert!(first[i] == second[i]);
                                first[i] += 1;
                                second[i] += 1;
                            }),
                        )
                    });
                    both.unwrap();
                }
            });
        }
    });
    assert_eq!((contents(&x), contents(&y)), (vec![800; 8], vec![800; 8]));
}

#[test]
fn an_event_shows_its_status_and_gives_every_clone_the_result() -> Result<(), Error> {
    let x = Buffer::from_vec(vec![20, 22]);
    let gate = Gate::new();
    let event = queue().submit_blocking(|h| total(after(h, &gate.event), &x))?;
    eventually(|| gate.event.status() == Status::Running);
    assert_eq!(event.status(), Status::Submitted);
    let waiters = [event.clone(), event.clone()].map(|event| std::thread::spawn(move || event.wait()));
    gate.open();
    for waiter in waiters {
        assert_eq!(waiter.join().unwrap()?, 42);
    }
    assert_eq!((event.status(), event.wait()?, event.wait()?), (Status::Complete, 42, 42));
    Ok(())
}

#[tokio::test]
async fn joined_events_give_their_results_in_order() -> Result<(), Error> {
    let queues = [queue(), host_queue()];
    let gate = Gate::new();
    let late = queues[0].submit_blocking(|h| total(after(h, &gate.event), &Buffer::from_vec(vec![100])))?;
    let early = (1..5).map(|k| queues[k % 2].submit_blocking(|h| total(h, &Buffer::from_vec(vec![3; k]))).unwrap());
    let joined = Event::join([late.clone()].into_iter().chain(early));
    let mixed = Event::join([late.completion(), gate.event.clone()]);
    assert_held(&joined);
    assert_held(&mixed);
    gate.open();
    assert_eq!((joined.await?, mixed.await?), (vec![100, 3, 6, 9, 12], vec![(), ()]));
    assert!(Event::<u8>::join([]).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn any_future_can_be_a_dependency() -> Result<(), Error> {
    let (sender, receiver) = oneshot::channel();
    let x = Buffer::<u32>::zeros(2);
    let message = Event::from_future(receiver);
    let fill = queue().submit(async |h| after(h, &message).fill(&x, 4)).await?;
    assert_held(&fill);
    sender.send("go").unwrap();
    assert_eq!((&*x.read().await?, message.await?), (&[4, 4][..], Ok("go")));
    Ok(())
}

#[tokio::test]
async fn wait_covers_the_commands_before_it_and_no_others() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::<u32>::zeros(2);
    let early = Gate::new();
    let late = Gate::new();
    queue.wait().await?;
    let before = queue.submit_blocking(|h| add(after(h, &early.event), &x, 1))?;
    let mut waiting = Box::pin(queue.wait());
    let behind = queue.submit_blocking(|h| add(after(h, &late.event), &x, 1))?;
    assert!(waiting.as_mut().now_or_never().is_none());
    early.open();
    waiting.await?;
    assert_eq!((before.status(), behind.status()), (Status::Complete, Status::Submitted));
    late.open();
    queue.wait_blocking()?;
    assert_eq!(behind.status(), Status::Complete);
    Ok(())
}
