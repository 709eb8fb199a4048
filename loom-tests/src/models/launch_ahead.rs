//! Launching behind a predecessor that an accelerator has not finished.

use std::sync::Arc;

use windrow::{Buffer, Status};
use windrow_dag::graph::node::Mark;

use super::rig::{Device, broken, model, spawn, submit};

fn mark() -> Mark {
    Arc::new(())
}

#[test]
fn a_launch_and_its_failure_against_a_late_dependent() {
    model(4, || {
        let (device, queue, log) = Device::with_queue();
        let (first, task) = device.hold(&queue, |_| ());
        spawn(move || {
            task.node().announce_launch(&mark());
            task.finish(broken(), None);
        });
        let dependent = submit(&queue, "dependent", |h| h.depends_on(&first));
        assert_eq!(dependent.wait().unwrap_err().label(), Some("held"));
        assert_eq!(first.status(), Status::Failed);
        // It was skipped, or told which flag to check.
        assert!(log.entries().is_empty() || log.entries() == ["dependent needs"]);
    });
}

#[test]
fn a_dependent_is_launched_without_waiting_for_the_end() {
    model(4, || {
        let (device, queue, log) = Device::with_queue();
        let x = Buffer::<u32>::zeros(1);
        let (_, task) = device.hold(&queue, |h| _ = h.read(&x));
        let node = task.node().clone();
        let launcher = spawn(move || node.announce_launch(&mark()));
        let writer = submit(&queue, "writer", |h| _ = h.write(&x));
        launcher.join().unwrap();
        assert!(log.entries() == ["writer after"] && writer.status() == Status::Running);
        task.finish(Ok(()), None);
        assert_eq!(writer.status(), Status::Complete);
    });
}

#[test]
fn a_launch_against_its_own_finish() {
    model(3, || {
        let (device, queue, log) = Device::with_queue();
        let [(first, task), (second, blocker)] = [(); 2].map(|()| device.hold(&queue, |_| ()));
        let dependent = submit(&queue, "dependent", |h| [&first, &second].into_iter().for_each(|e| h.depends_on(e)));
        let node = task.node().clone();
        let poller = spawn(move || task.finish(Ok(()), None));
        node.announce_launch(&mark());
        poller.join().unwrap();
        // Both have let the dependent go, which must count as once. Nor may the finished node keep its mark.
        assert!(dependent.status() == Status::Submitted && node.mark().is_none());
        blocker.finish(Ok(()), None);
        assert_eq!((dependent.status(), log.entries().len()), (Status::Complete, 1));
    });
}
