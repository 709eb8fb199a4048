//! Lays a recording's stages out as a graph. See `replay.cuh`.
//!
//! The graph is one chain. Every launch that can fail has a post, and checks the last post before it, so the last of all is
//! raised if any is. A loop's post stands for those of its body, and no round starts once it is raised.
//!
//! A small launch starts *early*, while the one before it runs, and then waits its turn (`launch.cuh`). Once some launch has not
//! started early, the posts before that are *settled*, and later launches can check them while they wait.

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::ops::Range;

use cust::function::Function;
use windrow_dag::error::Error;
use windrow_dag::stage::Loop;

use super::arena::{ALIGNMENT, Arena};
use crate::driver::api::CUdeviceptr;
use crate::driver::graphs::{Chain, GraphNode, Graphs};
use crate::driver::kernel_call::{Byte, KernelCall};
use crate::driver::launcher::{Launcher, Venue};
use crate::plan::code::Code;
use crate::plan::steering::{Decision, Lap, Post, Span, Steer, Verdict};
use crate::plan::unrolling::{Unrolling, body_of};
use windrow_device_gpu::plan::arguments::bytes_of;
use windrow_device_gpu::plan::layout::THREADS;
use windrow_device_gpu::plan::parts::{Part, milliseconds_of, part_at};
use windrow_device_gpu::plan::record::{Guard, Launch, Log};
use windrow_device_gpu::plan::stage::{Region, ResultPlace};

/// A stage looks for a request to stop if so much time would otherwise pass without a look.
const UNWATCHED_MILLISECONDS: f32 = 1.0;
const LAUNCH_MILLISECONDS: f32 = 0.002;
const BRIEF_MILLISECONDS: f32 = 0.05;
/// The first architecture on which `take_turn` waits.
const TURN_TAKING: u32 = 90;

/// The round of one loop in which a launch runs: so many more than a count in the mailbox, if there is one.
#[derive(Clone, Copy)]
pub struct Round {
    pub count: Option<usize>,
    pub more: usize,
}

/// Whose a post is.
pub struct Poster {
    pub stage: usize,
    /// The outermost first.
    pub rounds: Vec<Round>,
}

/// How to read the mailbox. Places in it are in bytes from its start.
#[derive(Default)]
pub struct Legend {
    pub posters: Vec<Poster>,
    /// By stage, for those that are sure to run.
    pub results: BTreeMap<usize, Vec<(ResultPlace, usize)>>,
    /// The rounds of each loop, and the nanoseconds of each step if they are counted.
    pub totals: usize,
    pub laps: Option<usize>,
    /// Whether any launch looks for a request to stop.
    pub watches: bool,
}

pub struct Builder<'a> {
    launcher: Launcher<'a>,
    parts: &'a [Part],
    /// Without one, it only measures.
    chain: Option<Chain>,
    pub arena: Arena,
    pub legend: Legend,
    /// The post that the next launch checks.
    last_post: Option<CUdeviceptr>,
    /// Whether its launches will have ended before the next one starts.
    is_post_settled: bool,
    /// Whether the current part's code does.
    takes_turns: bool,
    /// Whether the current launches can raise it.
    is_posting: bool,
    stage: usize,
    rounds: Vec<Round>,
    may_be_skipped: bool,
    unwatched_milliseconds: f32,
    /// Whether the current stage is sure to take little time, and the same of the last launch.
    is_brief: bool,
    follows_brief: bool,
}

/// A post's flag is raised with this number.
fn guard_at(post: CUdeviceptr) -> Guard {
    Guard { flag: post, sequence: 1 }
}

impl<'a> Builder<'a> {
    pub fn new(launcher: Launcher<'a>, parts: &'a [Part], chain: Option<Chain>, mut arena: Arena) -> Self {
        let replay = launcher.work.replay().expect("only a replay has a graph");
        let outline = &replay.script.outline;
        arena.mailbox.take(size_of::<Verdict>(), 8);
        let mut take_words = |count: usize| (arena.mailbox.take(8 * count, 8) - arena.mailbox.start) as usize;
        let totals = take_words(outline.loops.len());
        let laps = replay.times.get().map(|_| take_words(outline.steps.len()));
        Self {
            launcher,
            parts,
            chain,
            arena,
            legend: Legend { totals, laps, ..Legend::default() },
            last_post: None,
            is_post_settled: false,
            takes_turns: false,
            is_posting: false,
            stage: 0,
            rounds: Vec::new(),
            may_be_skipped: false,
            unwatched_milliseconds: 0.0,
            is_brief: false,
            follows_brief: false,
        }
    }

    /// A record that checks the last post.
    pub fn checking(&self) -> Launch {
        let mut record = Launch { guard_count: self.last_post.iter().len(), ..Launch::default() };
        record.guards[0] = self.last_post.map(guard_at).unwrap_or_default();
        record
    }

    /// The same, with a new post, which becomes the last.
    pub fn posting(&mut self) -> Launch {
        let post = self.arena.posts.take(size_of::<Post>(), 8);
        let record = Launch { own: guard_at(post), report: post + offset_of!(Post, report) as u64, ..self.checking() };
        self.legend.posters.push(Poster { stage: self.stage, rounds: self.rounds.clone() });
        self.last_post = Some(post);
        self.is_post_settled = false;
        self.is_posting = true;
        record
    }

    /// The same, for a launch that looks for a request to stop.
    fn watching(&mut self) -> Launch {
        self.legend.watches = true;
        self.unwatched_milliseconds = 0.0;
        Launch { stop: Guard { flag: self.arena.current, sequence: 0 }, ..self.posting() }
    }

    /// Adds one of the launches that steer, and gives its node unless this only measures.
    ///
    /// # Safety
    /// The argument must be of that launch's type, and the addresses in both valid whenever the graph runs.
    pub unsafe fn steer<A: Copy>(
        &mut self,
        steer: Steer,
        [blocks, threads]: [usize; 2],
        record: &Launch,
        argument: &A,
    ) -> Result<Option<GraphNode>, Error> {
        let function = self.launcher.gpu.modules.steer(self.launcher.gpu.context, steer)?;
        let parameters = [bytes_of(record), bytes_of(argument)];
        // SAFETY: the caller's promise is the same.
        unsafe { self.add(function, [blocks, threads, 0], &parameters, true) }
    }

    /// # Safety
    /// As for [`Venue::launch`]. If `takes_turns`, the function's code must do so.
    unsafe fn add(
        &mut self,
        function: &'static Function,
        sizes: [usize; 3],
        parameters: &[&[Byte]],
        takes_turns: bool,
    ) -> Result<Option<GraphNode>, Error> {
        let call = KernelCall::new(function, sizes, parameters.iter().copied());
        let may_start_early = takes_turns && self.may_start_early(sizes[0]);
        self.follows_brief = self.is_brief;
        self.is_post_settled |= !may_start_early && !self.is_posting;
        let Some(chain) = &mut self.chain else { return Ok(None) };
        // SAFETY: the caller's promise is the same, the graph outlives its builder, and what starts early takes its turn.
        let added = unsafe {
            match &self.launcher.gpu.graphs {
                Graphs::WithLoops(calls) if may_start_early => chain.add_early_kernel(calls, &call),
                _ => chain.add_kernel(&call),
            }
        };
        added.map(Some)
    }

    /// Blocks that wait keep their places, so they must leave room for other queues. A lone block lets the next launch start
    /// at once, and so any number of them could gather behind a long kernel.
    fn may_start_early(&self, blocks: usize) -> bool {
        let context = self.launcher.gpu.context;
        context.architecture >= TURN_TAKING && blocks <= context.multiprocessors && (blocks > 1 || self.follows_brief)
    }

    /// Adds stages, among which each loop is whole.
    ///
    /// # Safety
    /// The parts must be the work's. The launcher's addresses and the arena must be valid whenever the graph runs.
    pub unsafe fn add_stages(&mut self, mut stages: Range<usize>) -> Result<(), Error> {
        let launcher = self.launcher;
        while !stages.is_empty() {
            let position = stages.start;
            if let Some(head) = launcher.work.stages[position].head() {
                // SAFETY: the caller's promise is the same.
                unsafe { self.add_loop(head, position)? };
                stages.start = body_of(head, position).end + 1;
                continue;
            }
            let part = part_at(self.parts, position);
            let milliseconds: f32 = launcher.work.stages[part.stages()].iter().map(milliseconds_of).sum();
            self.unwatched_milliseconds += LAUNCH_MILLISECONDS + milliseconds;
            self.is_brief = milliseconds <= BRIEF_MILLISECONDS;
            self.is_posting = false;
            self.takes_turns = Code::of_part(part, launcher.work).is_some_and(|code| code.takes_turns());
            // SAFETY: as above.
            unsafe { launcher.enqueue(part, self)? };
            self.count_lap(position)?;
            stages.start = part.stages().end;
        }
        Ok(())
    }

    fn count_lap(&mut self, stage: usize) -> Result<(), Error> {
        let step = self.launcher.work.replay().and_then(|replay| replay.script.steps[stage]);
        let Some((laps, step)) = self.legend.laps.zip(step) else { return Ok(()) };
        let lap = Lap { current: self.arena.current, nanoseconds: self.arena.mailbox.start + (laps + 8 * step) as u64 };
        // SAFETY: both addresses are in the arena.
        unsafe { self.steer(Steer::Lap, [1, 1], &Launch::default(), &lap) }.map(drop)
    }

    /// # Safety
    /// As for [`add_stages`](Self::add_stages).
    unsafe fn add_loop(&mut self, head: &Loop, position: usize) -> Result<(), Error> {
        let unrolling = Unrolling::of(&self.launcher.work.stages, position);
        let outer_may_be_skipped = self.may_be_skipped;
        self.may_be_skipped |= head.flag.is_some();
        // SAFETY: the caller's promise is the same.
        unsafe {
            if unrolling.rounds > 0 {
                self.add_while_node(head, position, unrolling)?;
            }
            self.add_rounds(body_of(head, position), None, unrolling.rounds..head.bound)?;
        }
        self.may_be_skipped = outer_may_be_skipped;
        Ok(())
    }

    /// # Safety
    /// As for [`add_stages`](Self::add_stages).
    unsafe fn add_rounds(
        &mut self,
        body: Range<usize>,
        count: Option<usize>,
        rounds: Range<usize>,
    ) -> Result<(), Error> {
        for more in rounds {
            self.rounds.push(Round { count, more });
            // SAFETY: the caller's promise is the same.
            unsafe { self.add_stages(body.clone())? };
            self.rounds.pop();
        }
        Ok(())
    }

    /// # Safety
    /// As for [`add_stages`](Self::add_stages).
    unsafe fn add_while_node(&mut self, head: &Loop, position: usize, unrolling: Unrolling) -> Result<(), Error> {
        let Graphs::WithLoops(calls) = &self.launcher.gpu.graphs else { unreachable!("other GPUs go step by step") };
        let mailbox = self.arena.mailbox.start;
        // SAFETY: the graph outlives its builder.
        let handle = self.chain.as_ref().map(|chain| unsafe { chain.new_handle(calls) }).transpose()?;
        let decision = Decision {
            handle: handle.unwrap_or(0),
            rounds: self.arena.mailbox.take(8, 8),
            total: mailbox + (self.legend.totals + 8 * head.number) as u64,
            flag: head.flag.map_or(0, |slot| self.launcher.addresses[slot]),
            bound: unrolling.rounds,
            step: 0,
        };
        self.stage = position;
        let Launch { own, report, stop, .. } = {
            let entering = self.watching();
            // SAFETY: the flag is one `bool`, and the rest is in the arena.
            unsafe { self.steer(Steer::Decide, [1, 1], &entering, &decision)? };
            entering
        };

        // SAFETY: the handle was made for this chain.
        let body = self.chain.as_mut().map(|chain| unsafe { chain.add_loop(calls, decision.handle) }).transpose()?;
        let outer = std::mem::replace(&mut self.chain, body);
        let of_loop = self.last_post.take();
        let count = (decision.rounds - mailbox) as usize;
        // SAFETY: as above, and the caller's promise is the same.
        unsafe {
            self.add_rounds(body_of(head, position), Some(count), 0..unrolling.copies)?;
            let repeating = Launch { own, report, stop, ..self.checking() };
            self.steer(Steer::Decide, [1, 1], &repeating, &Decision { step: unrolling.copies, ..decision })?;
        }
        self.chain = outer;
        self.last_post = of_loop;
        self.is_post_settled = false;
        Ok(())
    }

    /// Every copy of a stage leaves a result in one place.
    fn take_result(&mut self, bytes: usize, place: ResultPlace) -> CUdeviceptr {
        let mailbox = &mut self.arena.mailbox;
        let Some(results) = self.legend.results.get_mut(&self.stage) else {
            return self.arena.scratch.take(bytes, ALIGNMENT);
        };
        if let Some(&(_, offset)) = results.iter().find(|(known, _)| known.reduction == place.reduction) {
            return mailbox.start + offset as u64;
        }
        let address = mailbox.take(bytes.next_multiple_of(8), ALIGNMENT);
        results.push((place, (address - mailbox.start) as usize));
        address
    }
}

impl Venue for Builder<'_> {
    fn begin_stage(&mut self, position: usize) {
        self.stage = position;
        self.arena.scratch.reuse();
        self.arena.tickets.reuse();
        if !self.may_be_skipped {
            self.legend.results.entry(position).or_default();
        }
    }

    fn take(&mut self, region: Region, place: Option<ResultPlace>) -> Result<u64, Error> {
        Ok(match region {
            Region::Scratch(bytes) => self.arena.scratch.take(bytes, ALIGNMENT),
            Region::Zeroed(bytes) => {
                let address = self.arena.scratch.take(bytes, ALIGNMENT);
                // SAFETY: these bytes were just set aside for the stage.
                unsafe { self.clear(address, bytes)? };
                address
            }
            Region::Tickets(bytes) => self.arena.tickets.take(bytes, 8),
            Region::Result(bytes) => self.take_result(bytes, place.expect("every result has its place")),
        })
    }

    fn guarded_record(&mut self, can_fail: bool) -> Result<Launch, Error> {
        Ok(match () {
            () if self.unwatched_milliseconds > UNWATCHED_MILLISECONDS => self.watching(),
            () if can_fail => self.posting(),
            () if self.is_post_settled => Launch { settled_flag: self.last_post.unwrap_or(0), ..Launch::default() },
            () => self.checking(),
        })
    }

    fn log(&mut self) -> Result<Log, Error> {
        unreachable!("a recording that prints goes step by step")
    }

    unsafe fn clear(&mut self, start: CUdeviceptr, bytes: usize) -> Result<(), Error> {
        let most_blocks = 16 * self.launcher.gpu.context.multiprocessors;
        let blocks = bytes.div_ceil(16 * THREADS).clamp(1, most_blocks);
        // SAFETY: the caller's promise is the same.
        unsafe { self.steer(Steer::Clear, [blocks, THREADS], &Launch::default(), &Span { start, bytes }) }.map(drop)
    }

    unsafe fn launch(
        &mut self,
        function: &'static Function,
        sizes: [usize; 3],
        parameters: &[&[Byte]],
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same, and the function is of the current part's code.
        unsafe { self.add(function, sizes, parameters, self.takes_turns) }.map(drop)
    }
}
