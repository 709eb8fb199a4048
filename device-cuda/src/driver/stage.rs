//! Launches one kernel of a command, with the passes that its reductions need before and after.

use std::mem::MaybeUninit;
use std::sync::Arc;

use smallvec::SmallVec;
use windrow_handler::__private::{Access, KernelJob, VisitRun};
use windrow_handler::Error;
use windrow_kernel::__private::{Usage, Use};
use windrow_kernel::ir::{Parameter, ParameterKind, Program, Spread, Strategy, Type};
use windrow_reduction::__private::{Geometry, Placement, Run, words_for};

use super::Gpu;
use super::api::*;
use super::grid::ShardRoots;
use super::guard::{Guard, Guards};
use super::memory::Lease;
use super::modules::Module;
use super::parameters::{Blob, Launch, Target};
use super::scratch::Scratch;
use crate::layout::{Pass, Role, SMALL, THREADS, Tile, Traversal, align_of, is_empty, is_held, target_layout};

/// Blocks loop over their units, so no grid need be larger.
const MAX_BLOCKS: usize = 1 << 22;
const SHARED_BYTES: usize = 48 << 10;
/// More would leave room for too few blocks.
const SHARED_BIN_BYTES: usize = 32 << 10;

/// What a launched kernel leaves for the host.
#[derive(Default)]
pub struct Receipt {
    pub guard: Option<Arc<Guard>>,
    /// The guards that it checked on entry, which must keep their flags until it has.
    pub checked: Guards,
    /// For each reduction by value: its position, its memory, and for a shard how that is laid out.
    pub results: SmallVec<[(usize, Lease, Option<ShardRoots>); 1]>,
}

impl Receipt {
    /// Whether the finished kernel ran, or was skipped. Those that it checked have finished before it.
    pub fn has_run(&self, program: &Program) -> Result<bool, Error> {
        self.guard
            .as_ref()
            .map_or(Ok(true), |guard| guard.resolve(program))
            .map(|ran| ran && !self.checked.iter().any(|guard| guard.was_raised()))
    }

    /// Gives the finished kernel its results.
    pub fn deliver(&self, job: &dyn KernelJob) {
        let runs: &dyn Fn(usize, &mut VisitRun<'_>) = &|k, visit| {
            let (_, lease, roots) =
                self.results.iter().find(|(position, ..)| *position == k).expect("a result by value has a lease");
            let reduction = &job.program().reductions[k];
            let size = reduction.accumulator.size();
            match roots {
                Some(roots) => roots.visit(lease.start(), size, visit),
                None => visit(Run {
                    first: 0,
                    level: 0,
                    start: lease.start(),
                    len: if reduction.strategy == Strategy::Exact { words_for(size) } else { 1 },
                }),
            }
        };
        // SAFETY: the kernel ran to its end, and so wrote each run, in the layout of the host's own types.
        unsafe { job.deliver(runs) };
    }
}

struct Reduction<'a> {
    placement: &'a Placement,
    identity: &'a [MaybeUninit<u8>],
    target: Target,
}

pub struct Stage<'a> {
    pub gpu: &'static Gpu,
    pub stream: Raw<CUstream>,
    pub scratch: Scratch,
    pub module: &'static Module,
    pub job: &'a dyn KernelJob,
    /// Kept by the caller even on an error, since some passes may already be running.
    pub receipt: &'a mut Receipt,
}

impl<'a> Stage<'a> {
    fn program(&self) -> &'static Program {
        self.job.program()
    }

    /// `guards` are those to check on entry, and become those that the next stage must check.
    pub fn launch(
        mut self,
        position: usize,
        accesses: &[Access],
        addresses: &[CUdeviceptr],
        guards: &mut Guards,
    ) -> Result<(), Error> {
        let (program, space, layout) = (self.program(), *self.job.space(), &self.module.layout);
        if space.count() == 0 && program.reductions.is_empty() {
            return Ok(());
        }
        let mut arguments = Blob::new(layout.arguments_size);
        let (covered, vectors) =
            self.put_captures(&mut arguments, addresses, &|slot| accesses[slot].is_fresh_in(position));
        let mut launch = Launch {
            offset: space.offset,
            shape: space.shape,
            local: space.local,
            count: space.count(),
            ..Launch::default()
        };
        launch.vectors = vectors.into();
        launch.guard_count = guards.len();
        launch.guards.iter_mut().zip(&*guards).for_each(|(place, guard)| *place = guard.on_device);
        if layout.fallible || !covered {
            let guard = self.receipt.guard.insert(Guard::new(self.gpu)?);
            (launch.own, launch.report) = (guard.on_device, guard.report.start() as u64);
            *guards = Guards::from_elem(guard.clone(), 1);
        }

        let mut reductions = SmallVec::<[Reduction<'a>; 2]>::new();
        self.job.placements(&mut |placement, identity| {
            let Placement { slot, outputs, drops_old, geometry: Geometry { len, inner, .. }, .. } = *placement;
            let target = Target {
                buffer: slot.map_or(0, |slot| addresses[slot]),
                outputs,
                drops_old,
                len,
                inner,
                ..Target::default()
            };
            reductions.push(Reduction { placement, identity, target });
        });
        let followed = layout.roles.iter().position(|role| *role == Role::Ordered).map(|k| reductions[k].placement);
        let mut main = launch;
        let (pass, threads) = self.shape(&mut main, followed)?;
        let mut shared = program.local_bytes_per_item() * space.group_len();
        for (k, reduction) in reductions.iter_mut().enumerate() {
            self.set_up(k, reduction, &main, followed, &mut shared)?;
            self.put_target(&mut arguments, layout.offsets[program.parameters.len() + k], k, reduction);
        }

        let function = self.module.function(None, pass);
        // Each block clears and flushes its own bins, so there should be no more of them than run at once.
        let has_private_bins =
            !program.grouped && layout.roles.iter().any(|role| matches!(role, Role::Bins | Role::Exact));
        let most = if has_private_bins && main.units > self.gpu.context.multiprocessors {
            self.resident_blocks(function, shared)?
        } else {
            MAX_BLOCKS
        };
        let blocks = main.units.clamp(1, most);
        main.free = self.scratch.meeting(blocks, layout.free_size)?;
        self.enqueue(function, [blocks, threads, shared], &main, &arguments)?;
        reductions
            .iter_mut()
            .enumerate()
            .try_for_each(|(k, reduction)| self.follow_up(k, reduction, launch, main.chunks))
    }

    /// Says whether every item has its own elements, and whether it can load them as aligned vectors.
    fn put_captures(
        &self,
        arguments: &mut Blob,
        addresses: &[CUdeviceptr],
        is_fresh: &dyn Fn(usize) -> bool,
    ) -> (bool, bool) {
        let (program, space, layout) = (self.program(), self.job.space(), &self.module.layout);
        let (mut covered, mut vectors) = (true, space.offset == [0; 3]);
        let mut parameters = program.parameters.iter().zip(&layout.offsets);
        self.job.captures(&mut |capture| {
            let (parameter @ Parameter { ty, .. }, &offset) = parameters.next().expect("every capture was traced");
            let (slot, usage, rank) = match (capture, ty) {
                (Use::Access(slot, usage), &Type::View(_, rank)) => (slot, usage, rank),
                (Use::Value(bytes), _) => return arguments.put(offset, bytes),
                (Use::Access(..), _) => unreachable!("an accessor is traced as a view"),
            };
            let (address, len) = (addresses[slot.index], slot.shape.iter().product());
            let (shape, chunk_len) = if let Usage::Chunks(each) = usage {
                ([1, 1, Usage::chunk_count(len, each)], each)
            } else {
                (slot.shape, 0)
            };
            let words = shape[3 - rank..].iter().copied().chain([is_fresh(slot.index).into(), len, chunk_len]);
            arguments.put_words(offset, [address].into_iter().chain(words.map(|word| word as u64)));

            let ends = if parameter.group_scope {
                space.groups()
            } else {
                [0, 1, 2].map(|axis| space.offset[axis] + space.shape[axis])
            };
            let covers = ends.iter().zip(shape).all(|(end, extent)| *end <= extent);
            let is_own = parameter.own_indexed || parameter.kind == ParameterKind::Owned;
            covered &= covers || !parameter.own_indexed;
            vectors &= covers || !is_own;
            if is_held(program, parameter) && !is_empty(ty.element()) {
                let (inner_axes, vector_bytes) =
                    (4 - rank.max(1)..3, (ty.element().size() * layout.tile.width).min(16));
                vectors &=
                    shape[inner_axes.clone()] == space.shape[inner_axes] && address.is_multiple_of(vector_bytes as u64);
            }
        });
        (covered, vectors)
    }

    /// Chooses the main traversal, and gives its threads per block.
    fn shape(&mut self, launch: &mut Launch, followed: Option<&Placement>) -> Result<(Pass, usize), Error> {
        let (layout, space) = (&self.module.layout, self.job.space());
        Ok(match (layout.traversal, followed) {
            (Traversal::Groups, _) => {
                let [planes, rows, columns] = space.groups();
                (launch.units, launch.step, launch.outer, launch.inner) =
                    (planes * rows * columns, space.group_len(), rows, columns);
                (Pass::Groups, space.group_len().next_multiple_of(32))
            }
            (Traversal::Lines, Some(followed)) => (layout.tile.lines(launch, followed.geometry), THREADS),
            _ => {
                layout.tile.flat(
                    launch,
                    followed.map_or(0, |followed| followed.offset),
                    followed.is_some() || layout.free_size > 0,
                );
                if layout.traversal == (Traversal::Flat { sharded: false }) {
                    launch.ordered = self.scratch.meeting(launch.units, layout.tile.leaf_size)?;
                }
                (Pass::Flat, THREADS)
            }
        })
    }

    /// Gives a reduction the memory that the main launch needs.
    fn set_up(
        &mut self,
        k: usize,
        reduction: &mut Reduction<'_>,
        main: &Launch,
        followed: Option<&Placement>,
        shared: &mut usize,
    ) -> Result<(), Error> {
        let (traced, layout, placement) = (&self.program().reductions[k], &self.module.layout, reduction.placement);
        let (size, target, role) = (traced.accumulator.size(), &mut reduction.target, layout.roles[k]);
        let is_followed = followed
            .is_some_and(|followed| (followed.geometry, followed.offset) == (placement.geometry, placement.offset));
        target.spills = role == Role::Spilled || (role == Role::Ordered && !is_followed);
        let cleared = match role {
            _ if target.spills => {
                Some(main.count.saturating_mul(if traced.spread == Spread::Bins { target.outputs } else { 1 }))
            }
            Role::Bins => Some(target.outputs),
            _ => None,
        };
        let has_locks = role == Role::Bins && !matches!(size, 1 | 2 | 4 | 8);
        if has_locks {
            target.locks = self.scratch.take_zeroed(target.outputs, 4)?;
        }
        if role == Role::Exact {
            target.scratch = self.scratch.take_zeroed(target.outputs, 8 * words_for(size))?;
            self.share_bins(target, 8 * words_for(size), 8, false, shared);
        } else if role == Role::Bins {
            // A cell that is swapped whole must be aligned to its size.
            self.share_bins(
                target,
                size + if has_locks { 4 } else { 0 },
                if has_locks { align_of(&traced.accumulator) } else { size },
                has_locks,
                shared,
            );
        } else if role == Role::Ordered && !target.spills && main.chunks > 1 {
            target.partials = self.scratch.take(target.outputs * main.chunks, size)?;
        }
        if placement.slot.is_none() && !target.spills {
            let roots = (role == Role::Ordered && traced.spread == Spread::Shard)
                .then(|| ShardRoots::new(layout.tile, main, placement.offset));
            target.result = self.lease_result(k, roots)?;
        }
        let Some(count) = cleared else { return Ok(()) };
        target.scratch = self.scratch.take(count, size)?;
        self.pass(k, Pass::Clear, reduction, &Launch { count, units: count.div_ceil(THREADS), ..Launch::default() })
    }

    /// Gives each block as many copies of the bins in shared memory as fit and pay.
    fn share_bins(&self, target: &mut Target, bytes_per_bin: usize, align: usize, has_locks: bool, shared: &mut usize) {
        let layout = &self.module.layout;
        let for_trees =
            layout.tile.leaf_size * if layout.tile.leaf_size <= SMALL { 32 } else { 8 } + 8 * layout.free_size;
        let sharers = layout.roles.iter().filter(|role| matches!(role, Role::Bins | Role::Exact)).count();
        let budget =
            SHARED_BIN_BYTES.min(SHARED_BYTES.saturating_sub(for_trees + 256 + sharers * (align + 8))) / sharers;
        let fitting = budget.checked_div(target.outputs.saturating_mul(bytes_per_bin)).unwrap_or(0);
        target.copies = match fitting {
            _ if self.program().grouped || self.job.space().count() < target.outputs => 0,
            0 => 0,
            THREADS.. => THREADS,
            _ => (1 << fitting.ilog2()).min(if has_locks { 8 } else { 32 }),
        };
        if target.copies > 0 {
            target.shared_offset = shared.next_multiple_of(align.max(4));
            *shared = target.shared_offset + (target.outputs * bytes_per_bin * target.copies).next_multiple_of(4);
        }
    }

    fn lease_result(&mut self, k: usize, roots: Option<ShardRoots>) -> Result<u64, Error> {
        let reduction = &self.program().reductions[k];
        let size = reduction.accumulator.size();
        let bytes = if reduction.strategy == Strategy::Exact {
            8 * words_for(size)
        } else {
            size * roots.map_or(1, ShardRoots::len)
        };
        let lease = self.gpu.pinned.lease(bytes)?;
        let address = lease.start() as u64;
        self.receipt.results.push((k, lease, roots));
        Ok(address)
    }

    /// Takes a reduction from what the main launch left in scratch to its results.
    fn follow_up(
        &mut self,
        k: usize,
        reduction: &mut Reduction<'_>,
        guarded: Launch,
        chunks: usize,
    ) -> Result<(), Error> {
        let (traced, placement, outputs) =
            (&self.program().reductions[k], reduction.placement, reduction.target.outputs);
        let (tile, spills) = (Tile::reloading(traced), std::mem::take(&mut reduction.target.spills));
        let mut geometry = match (self.module.layout.roles[k], traced.spread) {
            (role @ (Role::Bins | Role::Exact), _) => {
                let pass = if role == Role::Bins { Pass::StoreBins } else { Pass::StoreExact };
                return self.pass(k, pass, reduction, &Launch { units: outputs.div_ceil(THREADS), ..guarded });
            }
            (_, Spread::Whole | Spread::Shard) if spills => {
                let (mut launch, is_sharded) =
                    (guarded.over(guarded.count), (traced.strategy, traced.spread) == (Strategy::Tree, Spread::Shard));
                tile.flat(&mut launch, if is_sharded { placement.offset } else { 0 }, true);
                if !is_sharded {
                    launch.ordered = self.scratch.meeting(launch.units, tile.leaf_size)?;
                }
                if placement.slot.is_none() {
                    reduction.target.result =
                        self.lease_result(k, is_sharded.then(|| ShardRoots::new(tile, &launch, placement.offset)))?;
                }
                return self.pass(k, Pass::Flat, reduction, &launch);
            }
            (_, Spread::Bins) => Geometry { outer: outputs, len: guarded.count, inner: 1 },
            (_, Spread::Axis) if spills => placement.geometry,
            (_, Spread::Axis) if chunks > 1 => {
                reduction.target.scratch = reduction.target.partials;
                Geometry { len: chunks, ..placement.geometry }
            }
            _ => return Ok(()),
        };
        loop {
            let mut launch = guarded.over(outputs * geometry.len);
            let pass = tile.lines(&mut launch, geometry);
            if launch.chunks == 1 {
                return self.pass(k, pass, reduction, &launch);
            }
            reduction.target.partials = self.scratch.take(outputs * launch.chunks, tile.leaf_size)?;
            self.pass(k, pass, reduction, &launch)?;
            (reduction.target.scratch, geometry.len) = (reduction.target.partials, launch.chunks);
        }
    }

    fn put_target(&self, blob: &mut Blob, offset: usize, k: usize, reduction: &Reduction<'_>) {
        blob.put_words(offset, reduction.target.words());
        blob.put(offset + target_layout(&self.program().reductions[k]).0, reduction.identity);
    }

    fn pass(&self, k: usize, pass: Pass, reduction: &Reduction<'_>, launch: &Launch) -> Result<(), Error> {
        if launch.units == 0 {
            return Ok(());
        }
        let mut target = Blob::new(target_layout(&self.program().reductions[k]).1);
        self.put_target(&mut target, 0, k, reduction);
        self.enqueue(self.module.function(Some(k), pass), [launch.units.min(MAX_BLOCKS), THREADS, 0], launch, &target)
    }

    fn resident_blocks(&self, function: CUfunction, shared: usize) -> Result<usize, Error> {
        // SAFETY: the function is loaded.
        let each = create("sizing a launch", |blocks| unsafe {
            cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, THREADS as i32, shared)
        })?;
        Ok(each.max(1) as usize * self.gpu.context.multiprocessors)
    }

    fn enqueue(&self, function: CUfunction, sizes: [usize; 3], launch: &Launch, arguments: &Blob) -> Result<(), Error> {
        let [blocks, threads, shared] = sizes.map(|size| size as u32);
        let parameters = [std::ptr::from_ref(launch).cast(), arguments.as_ptr().cast()];
        // SAFETY: the parameters have the layout that the kernel was generated for, and the driver copies them. Every
        // address in them stays valid until the command has finished, and recording refused accesses that could race.
        unsafe {
            cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                self.stream.0,
                parameters.as_ptr(),
                std::ptr::null(),
            )
        }
        .check("launching a kernel")
    }
}
