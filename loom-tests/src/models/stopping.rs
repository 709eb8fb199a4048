//! A request to stop reaches work that listens for it, whenever it comes.

use std::future::poll_fn;
use std::task::Poll;

use loom::future::block_on;
use windrow::ErrorKind;

use super::rig::{Device, model, spawn, submit};

#[test]
fn a_stop_against_work_that_begins_and_then_sleeps() {
    model(4, || {
        let (device, queue, _) = Device::with_queue();
        let event = submit(&queue, "held", |_| ());
        let mut task = device.take_held();
        let runner = spawn(move || {
            let Some(work) = task.begin() else { return };
            block_on(poll_fn(|context| {
                task.node().wake_on_stop(context.waker());
                if task.node().is_asked_to_stop() { Poll::Ready(()) } else { Poll::Pending }
            }));
            drop(work);
            let stopped = task.node().stopped();
            task.finish(Err(stopped), None);
        });
        event.stop();
        assert_eq!(block_on(event).unwrap_err().kind(), ErrorKind::Cancelled);
        runner.join().unwrap();
        block_on(queue.wait()).expect("a stop is not reported");
    });
}
