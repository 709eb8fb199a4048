//! The host pool. Loom reports a deadlock if a wake-up is lost, or if a worker outlives its pool.

use std::sync::Arc;

use loom::future::block_on;
use windrow::host_kernel;
use windrow::{Event, Handler, Queue};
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
