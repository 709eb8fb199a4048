//! Submitting, against other submissions and against predecessors that finish.

use std::sync::Arc;

use windrow::{Buffer, Queue, Status};
use windrow_handler::internal::{command_of, new_handler};

use super::rig::{Device, Log, broken, finish, model, spawn, submit};

#[test]
fn an_edge_against_its_predecessor_finishing() {
    model(4, || {
        let (device, queue, log) = Device::with_queue();
        let x = Buffer::<u32>::zeros(1);
        let (_, task) = device.hold(&queue, |h| _ = h.read(&x));
        finish(task, &log, Ok(()));
        // Another queue, whose own lock cannot order the two.
        submit(&Queue::new(&device), "writer", |h| _ = h.write(&x)).wait().unwrap();
        assert_eq!(log.entries(), ["held", "writer"]);
    });
}

/// Trackers are locked by address, and loom needs every run to lock alike.
fn two_buffers_by_address() -> [Buffer<u32>; 2] {
    let mut buffers = [Buffer::zeros(1), Buffer::zeros(1)];
    buffers.sort_by_key(|buffer| {
        let mut h = new_handler();
        h.read(buffer);
        Arc::as_ptr(&command_of(&h.empty().unwrap()).work.accesses[0].storage)
    });
    buffers
}

#[test]
fn concurrent_submits_on_shared_buffers() {
    model(3, || {
        let (device, queue, log) = Device::with_queue();
        let [x, y] = two_buffers_by_address();
        let write_both = |queue: &Queue, first: &Buffer<u32>, second: &Buffer<u32>| {
            submit(queue, "both", |h| _ = (h.write(first), h.write(second))).wait().unwrap();
        };
        let other_x = x.clone();
        let other_y = y.clone();
        let other = spawn(move || write_both(&Queue::new(device), &other_y, &other_x));
        write_both(&queue, &x, &y);
        other.join().unwrap();
        assert_eq!(log.entries(), ["both", "both"]);
    });
}

#[test]
fn concurrent_submits_on_an_in_order_queue() {
    model(3, || {
        let log = Log::default();
        let x = Buffer::<u32>::zeros(1);
        let queue = Queue::builder(Device::new(&log)).in_order().build().unwrap();
        let other_queue = queue.clone();
        let other_x = x.clone();
        let other = spawn(move || submit(&other_queue, "writer", |h| _ = h.write(&other_x)));
        let events = [submit(&queue, "writer", |h| _ = h.write(&x)), other.join().unwrap()];
        assert_eq!(events.map(|event| event.status()), [Status::Complete; 2]);
        assert_eq!(log.entries(), ["writer", "writer"]);
    });
}

#[test]
fn a_fan_in_starts_once_after_all_its_predecessors() {
    model(2, || {
        let (device, queue, log) = Device::with_queue();
        let [(first, first_task), (second, second_task)] = [(); 2].map(|()| device.hold(&queue, |_| ()));
        let second_log = Log::default();
        finish(first_task, &log, Ok(()));
        finish(second_task, &second_log, Ok(()));
        let joined = submit(&queue, "joined", |h| [first, second].iter().for_each(|event| h.depends_on(event)));
        joined.wait().unwrap();
        assert!(log.entries() == ["held", "joined"] && second_log.entries() == ["held"]);
    });
}

#[test]
fn an_edge_between_queues_waits_for_the_end_and_moves_the_data() {
    model(3, || {
        let (device, queue, log) = Device::with_queue();
        let x = Buffer::<u32>::zeros(1);
        let (writer, task) = device.hold(&queue, |h| _ = h.write(&x));
        let other = Queue::new(Device::new(&log));
        let device_log = log.clone();
        spawn(move || {
            task.node().announce_launch(&(Arc::new(()) as _));
            device_log.push("held");
            task.finish(Ok(()), None);
        });
        let reader = submit(&other, "reader", |h| {
            h.depends_on(&writer);
            h.read(&x);
        });
        reader.wait().unwrap();
        assert_eq!(log.entries(), ["held", "download", "upload", "reader"]);
    });
}

#[test]
fn failure_against_a_late_dependent() {
    model(3, || {
        let (device, queue, log) = Device::with_queue();
        let x = Buffer::<u32>::zeros(1);
        let (_, task) = device.hold(&queue, |h| _ = h.write(&x));
        finish(task, &log, broken());
        let consumer = submit(&queue, "consumer", |h| _ = h.read(&x));
        let replacer = submit(&queue, "replacer", |h| _ = h.overwrite(&x));
        assert_eq!(consumer.wait().unwrap_err().label(), Some("held"));
        replacer.wait().unwrap();
        assert_eq!(log.entries(), ["held", "replacer"]);
    });
}
