//! A random graph, as a list of steps for each submitting thread.

use std::ops::Range;

use fastrand::Rng;

pub const BUFFERS: usize = 4;
pub const QUEUES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// `to = 3 * to + from + id`, and the sum of that as the result, in four forms.
    Kernel,
    HostTask,
    AsyncHostTask,
    /// Through a scratch buffer, so the id is added twice.
    Stages,
    Copy,
    Fill,
    /// Adds the sum of `from` to the first element of `to`.
    Reduce,
    /// Reads `from`, and does nothing.
    Empty,
    /// Reverses `to`, outside any queue.
    Modify,
    /// Takes a snapshot of `from`.
    Read,
}

/// What happens to a command's futures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Awaited,
    Dropped,
    /// The future of `submit` is dropped, after the group was recorded.
    NeverSubmitted,
    /// Cancelled at once, which may be too late.
    Raced,
    /// Held by the gate, and cancelled once all its dependents have been submitted.
    Cancelled,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub buffer: usize,
    pub elements: Range<usize>,
}

#[derive(Debug)]
pub struct Step {
    pub id: u32,
    pub action: Action,
    pub queue: usize,
    pub from: Part,
    pub to: Part,
    pub overwrites: bool,
    pub fails: bool,
    pub gated: bool,
    /// Picks one of the events so far.
    pub depends_on: Option<usize>,
    pub fate: Fate,
}

#[derive(Debug)]
pub struct Plan {
    pub len: usize,
    /// Whether a gate stays shut until all is submitted. Only a graph without one can have in-flight limits.
    pub has_gate: bool,
    pub threads: Vec<Vec<Step>>,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        // A few are long enough for several host threads to share a kernel.
        let len = if seed >= 16 && seed.is_power_of_two() { 40_000 } else { random.usize(2..40) };
        let has_gate = random.bool();
        let threads = random.usize(1..=3);
        let mut plan = Self { len, has_gate, threads: (0..threads).map(|_| Vec::new()).collect() };
        for id in 0..random.u32(4..32) {
            let step = plan.step(id, random);
            plan.threads[random.usize(..threads)].push(step);
        }
        plan
    }

    fn step(&self, id: u32, random: &mut Rng) -> Step {
        use Action::*;
        let actions =
            [Kernel, Kernel, Kernel, Stages, HostTask, AsyncHostTask, Copy, Fill, Reduce, Empty, Modify, Read];
        let action = random.choice(actions).unwrap();
        let is_mix = matches!(action, Kernel | Stages | HostTask | AsyncHostTask);
        let has_queue = !matches!(action, Modify | Read);
        let fate = match random.u8(..40) {
            0..10 => Fate::Dropped,
            10 if has_queue => Fate::NeverSubmitted,
            11 if has_queue => Fate::Raced,
            12 if has_queue && self.has_gate => Fate::Cancelled,
            _ => Fate::Awaited,
        };
        let (from, mut to) = self.parts(random);
        if action == Reduce {
            to.elements.end = to.elements.start + 1;
        }
        Step {
            id,
            action,
            queue: random.usize(..QUEUES),
            from,
            to,
            overwrites: matches!(action, Copy | Fill) || (is_mix && random.u8(..3) == 0),
            fails: is_mix && random.u8(..12) == 0,
            gated: fate == Fate::Cancelled || (self.has_gate && random.u8(..4) == 0),
            depends_on: (has_queue && random.u8(..5) == 0).then(|| random.usize(..)),
            fate,
        }
    }

    /// Two parts of one length that do not overlap.
    fn parts(&self, random: &mut Rng) -> (Part, Part) {
        loop {
            let len = if random.bool() { self.len } else { random.usize(1..=self.len) };
            let [from, to] = [(); 2].map(|()| {
                let start = random.usize(..=self.len - len);
                Part { buffer: random.usize(..BUFFERS), elements: start..start + len }
            });
            if from.buffer != to.buffer || from.elements.start.abs_diff(to.elements.start) >= len {
                return (from, to);
            }
        }
    }
}

impl Step {
    pub fn reads(&self) -> bool {
        !matches!(self.action, Action::Fill | Action::Modify)
    }

    pub fn writes(&self) -> bool {
        !matches!(self.action, Action::Empty | Action::Read)
    }
}
