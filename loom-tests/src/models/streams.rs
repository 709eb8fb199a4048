//! The GPU's streams and their poller, over a fake driver. Loom reports a deadlock if a command is never retired.

use std::sync::{Arc, Mutex};

use loom::future::block_on;
use loom::sync::atomic::{AtomicBool, Ordering};
use loom::thread::JoinHandle;
use windrow::{Error, ErrorKind, Event, Queue};
use windrow_dag::graph::node::Node;
use windrow_dag::graph::progress::Patience;
use windrow_dag::graph::task::Task;
use windrow_device_cuda::streams::{BATCH_LEN, Class, Driver, Mark, Passed, Pending, Poller, Refused, Streams};

use super::rig::{Device, broken, model, spawn};

/// What each stream has been given, and how much of it has run. The lock is not loom's, and so orders nothing.
#[derive(Clone, Default)]
struct FakeGpu(Arc<Mutex<Hardware>>);

#[derive(Default)]
struct Hardware {
    queued: [Vec<Operation>; 2],
    /// What may wait is given only at the next event.
    waiting: [Vec<Operation>; 2],
    done: [usize; 2],
    ran: Vec<&'static str>,
    is_lost: bool,
}

#[derive(Clone, Copy)]
enum Operation {
    Run(&'static str),
    WaitFor(Point),
}

/// A stream, and how many of its operations come before.
type Point = (usize, usize);

impl Hardware {
    fn run_to(&mut self, (stream, end): Point) {
        while self.done[stream] < end {
            match self.queued[stream][self.done[stream]] {
                Operation::Run("trap") => self.is_lost = true,
                Operation::Run(name) => self.ran.push(name),
                Operation::WaitFor(point) => self.run_to(point),
            }
            self.done[stream] += 1;
        }
    }
}

impl Driver for FakeGpu {
    type Event = Point;
    type Command = (&'static str, Task);
    type Note = ();

    fn name(&self) -> &str {
        "fake"
    }

    unsafe fn enqueue(&self, stream: usize, (name, _): &mut Self::Command, may_wait: bool) -> Result<(), Error> {
        let Hardware { queued, waiting, .. } = &mut *self.0.lock().unwrap();
        assert!(may_wait || waiting[stream].is_empty(), "`{name}` overtakes a command that waits");
        let list = if may_wait { waiting } else { queued };
        list[stream].push(Operation::Run(name));
        if *name == "half" { broken() } else { Ok(()) }
    }

    fn record(&self, stream: usize, _: bool) -> Result<Point, Error> {
        let Hardware { queued, waiting, .. } = &mut *self.0.lock().unwrap();
        queued[stream].append(&mut waiting[stream]);
        Ok((stream, queued[stream].len()))
    }

    fn hold_back(&self, stream: usize, until: &Point) -> Result<(), Error> {
        self.0.lock().unwrap().queued[stream].push(Operation::WaitFor(*until));
        Ok(())
    }

    /// The device is as late as it can be: it runs only what it is asked about, and only after it has answered.
    fn has_passed(&self, &(stream, end): &Point) -> Result<bool, Error> {
        let mut hardware = self.0.lock().unwrap();
        if hardware.is_lost {
            return broken().map(|()| false);
        }
        let has_passed = hardware.done[stream] >= end;
        hardware.run_to((stream, end));
        Ok(has_passed)
    }

    fn retire(&self, (name, task): Self::Command, end: Result<Passed<'_, Point>, Error>) {
        let hardware = self.0.lock().unwrap();
        assert!(hardware.is_lost || hardware.ran.contains(&name), "`{name}` is retired before it has run");
        drop(hardware);
        task.finish(end.map(drop), None);
    }
}

struct Rig {
    gpu: FakeGpu,
    streams: Arc<Streams<FakeGpu>>,
    device: Device,
    queue: Queue,
    stops: Arc<AtomicBool>,
    poller: JoinHandle<()>,
}

/// A command that has begun, for any thread to launch.
struct Command {
    streams: Arc<Streams<FakeGpu>>,
    node: Arc<Node>,
    pending: Pending<FakeGpu>,
}

impl Rig {
    fn new(stream_count: usize) -> Self {
        let gpu = FakeGpu::default();
        let streams = Arc::new(Streams::new(gpu.clone(), stream_count, 0));
        let (device, queue, _) = Device::with_queue();
        let stops = Arc::new(AtomicBool::new(false));
        let polled = streams.clone();
        let stopped = stops.clone();
        let poller = spawn(move || {
            let mut poller = Poller::new(&polled);
            while !stopped.load(Ordering::Acquire) {
                poller.turn();
            }
        });
        streams.set_poller(poller.thread().clone());
        Self { gpu, streams, device, queue, stops, poller }
    }

    fn command(&self, name: &'static str, is_tiny: bool) -> (Event, Command) {
        let (event, task) = self.device.hold(&self.queue, |_| ());
        let node = task.node().clone();
        let pending = Pending {
            queue: task.queue(),
            class: Class::Brief,
            command: (name, task),
            behind: Default::default(),
            is_tiny,
            is_timed: false,
        };
        (event, Command { streams: self.streams.clone(), node, pending })
    }

    /// Gives what the device ran, in order.
    fn end(self) -> Vec<&'static str> {
        self.stops.store(true, Ordering::Release);
        self.poller.thread().unpark();
        self.poller.join().unwrap();
        assert_eq!(self.streams.load(), 0);
        self.gpu.0.lock().unwrap().ran.clone()
    }
}

impl Command {
    fn behind(mut self, marks: impl IntoIterator<Item = Arc<Mark<FakeGpu>>>) -> Self {
        self.pending.behind.extend(marks);
        self
    }

    /// As the scheduler does: without blocking first.
    fn launch(self) -> Option<Arc<Mark<FakeGpu>>> {
        let launched = match self.streams.launch(self.pending, false) {
            Err(Refused::Busy(pending)) => self.streams.launch(pending, true),
            launched => launched,
        };
        launched.ok().inspect(|mark| self.node.announce_launch(&(mark.clone() as _)))
    }
}

#[test]
fn a_launch_against_the_poller_going_to_sleep() {
    model(3, || {
        let rig = Rig::new(1);
        for (name, is_tiny) in [("tiny", true), ("large", false)] {
            let (event, command) = rig.command(name, is_tiny);
            command.launch();
            block_on(event).unwrap();
        }
        assert_eq!(rig.end(), ["tiny", "large"]);
    });
}

#[test]
fn a_launch_joins_a_batch_while_the_poller_ends_it() {
    model(3, || {
        let rig = Rig::new(1);
        let [(first_event, first), (second_event, second)] = ["first", "second"].map(|name| rig.command(name, true));
        second.behind(first.launch()).launch();
        block_on(second_event).unwrap();
        block_on(first_event).unwrap();
        assert_eq!(rig.end(), ["first", "second"]);
    });
}

#[test]
fn commands_that_wait_behind_a_flood_run_without_more() {
    model(2, || {
        let rig = Rig::new(1);
        let names = [&["flood"; BATCH_LEN][..], &["first", "second"]].concat();
        let (events, commands): (Vec<_>, Vec<_>) = names.iter().map(|name| rig.command(name, true)).unzip();
        commands.into_iter().fold(None, |mark, command| command.behind(mark).launch());
        events.into_iter().rev().for_each(|event| block_on(event).unwrap());
        assert_eq!(rig.end(), names);
    });
}

#[test]
fn two_threads_launch_on_one_stream() {
    model(2, || {
        let rig = Rig::new(1);
        let (tiny_event, tiny) = rig.command("tiny", true);
        let (large_event, large) = rig.command("large", false);
        spawn(move || drop(tiny.launch()));
        large.launch();
        block_on(tiny_event).unwrap();
        block_on(large_event).unwrap();
        assert_eq!(rig.end().len(), 2);
    });
}

#[test]
fn a_command_waits_for_one_on_another_stream_that_has_no_event_yet() {
    model(2, || {
        let rig = Rig::new(2);
        let [(_, left), (_, right), (event, join)] = ["left", "right", "join"].map(|name| rig.command(name, true));
        let marks = [left.launch(), right.launch()];
        join.behind(marks.into_iter().flatten()).launch();
        block_on(event).unwrap();
        block_on(rig.queue.wait()).unwrap();
        assert_eq!(rig.end()[2], "join");
    });
}

#[test]
fn a_watcher_that_gives_up_leaves_the_stream_to_the_poller() {
    model(3, || {
        let rig = Rig::new(1);
        let (event, command) = rig.command("only", true);
        let node = command.node.clone();
        command.launch();
        for _ in 0..2 {
            rig.streams.watch(&node, Patience::Brief);
        }
        block_on(event).unwrap();
        assert_eq!(rig.end(), ["only"]);
    });
}

#[test]
fn a_command_that_was_half_enqueued_fails_only_once_that_has_run() {
    model(3, || {
        let rig = Rig::new(1);
        let (event, command) = rig.command("half", true);
        assert!(command.launch().is_none());
        assert_eq!(block_on(event).unwrap_err().kind(), ErrorKind::Device);
        assert!(rig.streams.fault().is_none());
        assert_eq!(rig.end(), ["half"]);
    });
}

#[test]
fn a_fault_fails_what_is_launched_behind_it() {
    model(2, || {
        let rig = Rig::new(1);
        let [(trap_event, trap), (later_event, later)] = ["trap", "later"].map(|name| rig.command(name, false));
        later.behind(trap.launch()).launch();
        for event in [trap_event, later_event] {
            assert!(block_on(event).unwrap_err().to_string().contains("cannot be used again"));
        }
        rig.end();
    });
}
