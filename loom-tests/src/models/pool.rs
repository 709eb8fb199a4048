//! The host pool. Loom reports a deadlock if a wake-up is lost, or if a worker outlives its pool.

use std::sync::{Arc, Mutex};

use loom::future::block_on;
use windrow::reduction::sum;
use windrow::{ErrorKind, Event, Handler, Queue, host_kernel, kernel};
use windrow_dag::backend::{AsBackend, Backend};
use windrow_device_host::HostBackend;
use windrow_kernel::seal::Seal;

use super::rig::{Log, model};

struct Host(Arc<HostBackend>);

impl AsBackend for Host {
    fn backend(&self, _: Seal) -> Arc<dyn Backend> {
        self.0.clone()
    }
}

fn pool(threads: usize) -> Queue {
    Queue::new(Host(Arc::new(HostBackend::new(threads).unwrap())))
}

fn submit(queue: &Queue, log: &Log, entry: &'static str, declare: impl FnOnce(&mut Handler)) -> Event {
    let log = log.clone();
    let submitted = queue.submit_blocking(|mut h| {
        declare(&mut h);
        h.parallel_for(1, (), host_kernel!([], |_i| log.push(entry)))
    });
    submitted.unwrap()
}

#[test]
fn new_work_against_a_worker_that_goes_to_sleep() {
    model(2, || {
        let queue = pool(1);
        let log = Log::default();
        for entry in ["first", "second"] {
            block_on(submit(&queue, &log, entry, |_| ())).unwrap();
        }
        assert_eq!(log.entries(), ["first", "second"]);
    });
}

#[test]
fn shutdown_against_pending_work_and_sleeping_workers() {
    model(2, || {
        let queue = pool(2);
        let log = Log::default();
        let first = submit(&queue, &log, "first", |_| ());
        // This event belongs to no queue, so a worker may be the one to drop the pool.
        let end = submit(&queue, &log, "second", move |h| h.depends_on(&first)).completion();
        drop(queue);
        block_on(end).unwrap();
        assert_eq!(log.entries(), ["first", "second"]);
    });
}

#[test]
fn a_waiter_that_lends_a_hand_against_the_worker() {
    model(3, || {
        // With one thread, only the pool orders the two, and the log checks that it does.
        let queue = pool(1);
        let log = Log::default();
        let [first, second] = [(); 2].map(|()| submit(&queue, &log, "either", |_| ()));
        second.wait().unwrap();
        block_on(first).unwrap();
        assert_eq!(log.entries(), ["either", "either"]);
    });
}

/// A kernel that is too small to announce, and that a poll may run.
fn submit_light(queue: &Queue, after: Option<&Event<u32>>, value: u32) -> Event<u32> {
    let submitted = queue.submit_blocking(|mut h| {
        after.into_iter().for_each(|earlier| h.depends_on(earlier));
        h.parallel_for(1, sum::<u32>(), kernel!(|_i, total| total.combine(value)))
    });
    submitted.unwrap()
}

#[test]
fn a_poll_that_runs_its_light_command_against_the_worker() {
    model(2, || {
        let queue = pool(1);
        for value in [3, 5] {
            assert_eq!(block_on(submit_light(&queue, None, value)).unwrap(), value);
        }
    });
}

#[test]
fn a_light_command_that_nobody_polls_against_a_worker_that_goes_to_sleep() {
    model(2, || {
        let queue = pool(1);
        block_on(submit_light(&queue, None, 1)).unwrap();
        let unpolled = submit_light(&queue, None, 3);
        assert_eq!(block_on(submit_light(&queue, Some(&unpolled), 5)).unwrap(), 5);
    });
}

#[test]
fn threads_share_a_stage_and_the_last_one_goes_on() {
    model(2, || {
        let queue = pool(2);
        let logs = [Log::default(), Log::default()];
        let tiles = logs.clone();
        let all = logs.clone();
        let event = queue.submit_blocking(|h| {
            let mut group = h.multi_kernel();
            group.parallel_for(2, (), host_kernel!([], |i| tiles[i].push("tile")))?;
            group.parallel_for(1, (), host_kernel!([], |_i| all.iter().for_each(|log| log.push("next"))))?;
            group.finish(())
        });
        block_on(event.unwrap()).unwrap();
        assert!(logs.iter().all(|log| log.entries() == ["tile", "next"]));
    });
}

/// A kernel of one-item strides, each of which writes its own log.
fn submit_items(queue: &Queue, logs: &[Log]) -> Event {
    let logs = logs.to_vec();
    queue.submit_blocking(|h| h.parallel_for(logs.len(), (), host_kernel!([], |i| logs[i].push("item")))).unwrap()
}

#[test]
fn a_paused_seat_is_taken_up_by_the_worker_or_the_spare() {
    model(2, || {
        let first = pool(1);
        let second = Queue::new(&first);
        let logs = [(); 3].map(|()| Log::default());
        let events = [submit_items(&first, &logs[..2]), submit_items(&second, &logs[2..])];
        events.into_iter().for_each(|event| block_on(event).unwrap());
        assert!(logs.iter().all(|log| log.entries() == ["item"]));
    });
}

#[test]
fn the_spare_serves_a_queue_that_the_only_worker_waits_for() {
    model(2, || {
        let first = pool(1);
        let second = Queue::new(&first);
        let (release, released) = loom::sync::mpsc::channel();
        let (release, released) = (Mutex::new(release), Mutex::new(released));
        let stuck = first.submit_blocking(|h| {
            h.parallel_for(1, (), host_kernel!([], |_i| released.lock().unwrap().recv().unwrap()))
        });
        let small = second.submit_blocking(|h| {
            h.parallel_for(1, (), host_kernel!([], |_i| release.lock().unwrap().send(()).unwrap()))
        });
        block_on(stuck.unwrap()).unwrap();
        block_on(small.unwrap()).unwrap();
    });
}

#[test]
fn a_stop_against_threads_that_share_a_stage() {
    model(2, || {
        let queue = pool(2);
        let logs = [(); 2].map(|()| Log::default());
        let event = submit_items(&queue, &logs);
        event.stop();
        let outcome = block_on(event);
        // Reading the logs also checks that no item runs after the event has ended.
        let items: usize = logs.iter().map(|log| log.entries().len()).sum();
        assert!(outcome.map_or_else(|error| error.kind() == ErrorKind::Cancelled, |()| items == 2));
    });
}
