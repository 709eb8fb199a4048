//! Random graphs against a serial model. `WINDROW_TEST_GRAPHS` sets their number.
//!
//! Threads submit at once. Each holds the model's locks of the buffers that its step uses, so the model and the
//! runtime see conflicting steps in the same order, and all others in any.

mod model;
mod plan;
mod submit;

use std::sync::{Mutex, RwLock};

use fastrand::Rng;
use futures::FutureExt;
use futures::executor::block_on;
use windrow::prelude::*;
use windrow::{Error, QueueBuilder};

use self::model::{Causes, Cell, Expected};
use self::plan::{Action, BUFFERS, Fate, Part, Plan, QUEUES, Step};
use self::submit::Pending;
use crate::common::device;
use crate::fake_accelerator::FakeAccelerator;
use crate::support::{Gate, host_queue, random_u32};

struct Graph {
    queues: [Queue; QUEUES],
    buffers: [(Buffer<u32>, RwLock<Vec<Cell>>); BUFFERS],
    gate: Option<Gate>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    kept: Vec<(u32, Pending, Expected)>,
    /// The failures that nobody has seen yet.
    unseen: Causes,
}

fn cause(error: &Error) -> Causes {
    1 << error.label().and_then(|label| label.parse::<u32>().ok()).unwrap_or_else(|| panic!("unplanned: {error}"))
}

impl Graph {
    fn new(plan: &Plan, random: &mut Rng, builder: &dyn Fn(usize) -> QueueBuilder) -> Self {
        let queues = std::array::from_fn(|_| {
            let builder = builder(random.usize(..4));
            let builder = if random.u8(..4) == 0 { builder.in_order() } else { builder };
            let is_limited = !plan.has_gate && random.u8(..4) == 0;
            if is_limited { builder.in_flight_limit(random.usize(1..4)) } else { builder }.build().unwrap()
        });
        let buffers = std::array::from_fn(|_| {
            let values = (random.u8(..4) > 0).then(|| random_u32(random.u64(..), plan.len));
            let cell = |k: usize| Cell { value: values.as_ref().map_or(0, |values| values[k]), causes: 0 };
            let cells = RwLock::new((0..plan.len).map(cell).collect());
            (values.map_or_else(|| Buffer::zeros(plan.len), Buffer::from_vec), cells)
        });
        let gate = plan.has_gate.then(|| Gate::on(&host_queue(), |_| ()));
        Self { queues, buffers, gate, ledger: Mutex::default() }
    }

    fn take(&self, step: &Step) {
        let mut shared = None;
        let mut exclusive = None;
        for (position, (_, cells)) in self.buffers.iter().enumerate() {
            if step.writes() && step.to.buffer == position {
                exclusive = Some(cells.write().unwrap());
            } else if step.reads() && step.from.buffer == position {
                shared = Some(cells.read().unwrap());
            }
        }
        let slice = |part: &Part| self.buffers[part.buffer].0.slice(part.elements.clone());
        let mut dependency = 0;
        let parts = [slice(&step.from).unwrap(), slice(&step.to).unwrap()];
        let pending = submit::submit(&self.queues[step.queue], step, parts, |mut h| {
            h.label(step.id.to_string());
            self.gate.iter().filter(|_| step.gated).for_each(|gate| h.depends_on(&gate.event));
            let kept = &self.ledger.lock().unwrap().kept;
            if let Some((_, earlier, expected)) = step.depends_on.and_then(|pick| kept.get(pick % (kept.len() + 1)))
                && !matches!(earlier, Pending::Read(_))
            {
                earlier.precede(&mut h);
                dependency = expected.clone().err().unwrap_or(0);
            }
            h
        });
        let Some(pending) = pending else { return };
        let cancelled = step.fate == Fate::Cancelled || (step.fate == Fate::Raced && pending.cancel());

        let source = shared.as_deref().or(exclusive.as_deref()).filter(|_| step.reads());
        let from = source.map_or_else(Vec::new, |cells| cells[step.from.elements.clone()].to_vec());
        let to = exclusive.as_mut().map(|cells| &mut cells[step.to.elements.clone()]).unwrap_or_default();
        let expected = model::apply(step, &from, to, dependency, cancelled);

        let is_root = expected == Err(1 << step.id) && step.action != Action::Read;
        self.ledger.lock().unwrap().unseen |= Causes::from(is_root && !cancelled) << step.id;
        if step.fate != Fate::Dropped {
            self.ledger.lock().unwrap().kept.push((step.id, pending, expected));
        } else if let Some(outcome) = pending.outcome().now_or_never() {
            self.ledger.lock().unwrap().check(step.id, outcome, &expected);
        }
    }

    fn finish(self, plan: &Plan) {
        let mut ledger = self.ledger.into_inner().unwrap();
        let is_doomed =
            |id: u32| plan.threads.iter().flatten().any(|step| step.id == id && step.fate == Fate::Cancelled);
        for (id, pending, _) in ledger.kept.iter().filter(|(id, ..)| is_doomed(*id)) {
            assert!(pending.cancel(), "step {id} passed the gate");
        }
        drop(self.gate);
        for (id, pending, expected) in std::mem::take(&mut ledger.kept) {
            ledger.check(id, block_on(pending.outcome()), &expected);
        }
        for queue in &self.queues {
            while let Err(error) = queue.wait_blocking() {
                assert!(ledger.unseen & cause(&error) != 0, "reported, although seen: {error}");
                ledger.unseen &= !cause(&error);
            }
        }
        assert_eq!(ledger.unseen, 0, "failures were lost");

        for (buffer, cells) in self.buffers {
            let mut start = 0;
            for run in cells.into_inner().unwrap().chunk_by(|one, other| one.causes == other.causes) {
                let outcome = buffer.slice(start..start + run.len()).unwrap().into_vec().wait();
                ledger.check(u32::MAX, outcome, &model::read(run));
                start += run.len();
            }
        }
    }
}

impl Ledger {
    fn check(&mut self, id: u32, outcome: Result<Vec<u32>, Error>, expected: &Expected) {
        match (&outcome, expected) {
            (Ok(values), Ok(expected)) if values == expected => {}
            (Err(error), Err(causes)) if causes & cause(error) != 0 => self.unseen &= !cause(error),
            _ => panic!("step {id} gave {outcome:?}, and the model {expected:?}"),
        }
    }
}

/// `builder` gives a queue on one of four devices.
fn check_graphs(builder: impl Fn(usize) -> QueueBuilder + Sync) {
    const RUNNERS: usize = 4;
    let graphs = std::env::var("WINDROW_TEST_GRAPHS").map_or(300, |count| count.parse().expect("a number of graphs"));
    let check = |seed: u64| {
        let plan = Plan::new(seed);
        let graph = Graph::new(&plan, &mut Rng::with_seed(!seed), &builder);
        let take_all = |steps: &[Step]| steps.iter().for_each(|step| graph.take(step));
        std::thread::scope(|scope| {
            plan.threads[1..].iter().for_each(|steps| drop(scope.spawn(|| take_all(steps))));
            take_all(&plan.threads[0]);
        });
        graph.finish(&plan);
    };
    let check_or_name = |seed| {
        let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(seed)));
        assert!(checked.is_ok(), "in graph {seed}: {:?}", Plan::new(seed));
    };
    std::thread::scope(|scope| {
        for first in 0..RUNNERS as u64 {
            scope.spawn(move || (first..graphs).step_by(RUNNERS).for_each(check_or_name));
        }
    });
}

#[test]
fn graphs_on_the_device_and_the_host_match_the_model() {
    let devices = [device(), device(), Device::host_with_threads(1).unwrap(), Device::host_with_threads(3).unwrap()];
    check_graphs(|k| Queue::builder(&devices[k]));
}

#[test]
fn graphs_on_two_fake_accelerators_and_the_host_match_the_model() {
    let fakes = [FakeAccelerator::new(), FakeAccelerator::new()];
    let host = Device::host().unwrap();
    check_graphs(|k| if k < 3 { Queue::builder(&fakes[k % 2]) } else { Queue::builder(&host) });
}
