//! The second parameter of an entry point: a kernel's captures, and its reductions' targets.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;
use windrow_dag::job::Job;
use windrow_kernel::analysis::{covers, indexed_shape};
use windrow_kernel::extents::saturating_product;
use windrow_kernel::ir::{ParameterKind, Reduction, Type};
use windrow_kernel::lang::accessor::{Captured, Claim, Usage};
use windrow_kernel::lang::parameter::Settings;

use super::form::element_alignment;
use super::layout::{Layout, is_empty, is_held, target_layout};
use super::record::{AccessorTail, Target};

/// Where an access lies on the device while a stage runs.
#[derive(Clone, Copy)]
pub struct Binding {
    pub address: u64,
    /// Whether own elements start as zero, whatever the memory holds.
    pub fresh: bool,
}

/// What a kernel's accessors let its launch assume.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// Whether every own element that it indexes exists.
    pub covered: bool,
    /// Whether it can load those as aligned vectors.
    pub vectors: bool,
}

/// Whether every accessor lies as a proven form takes it to. Only imported memory may not.
pub fn is_aligned(job: &dyn Job, binding: &dyn Fn(usize) -> Binding) -> bool {
    let mut is_aligned = true;
    let mut parameters = job.program().parameters.iter();
    job.captures(&mut |capture| {
        if let (Some(parameter), Captured::Access(claim)) = (parameters.next(), capture) {
            is_aligned &= binding(claim.slot.index).address.is_multiple_of(element_alignment(&parameter.ty) as u64);
        }
    });
    is_aligned
}

/// Visits each parameter that a replay sets, with its offset among the arguments and its bytes among the settings.
fn each_parameter(job: &dyn Job, layout: &Layout, settings: &Settings, mut visit: impl FnMut(usize, Range<usize>)) {
    let mut parameters = job.program().parameters.iter().zip(&layout.offsets);
    job.captures(&mut |capture| {
        if let (Captured::Late(id), Some((parameter, &offset))) = (capture, parameters.next())
            && !is_empty(&parameter.ty)
        {
            let start = settings.offset_of(id);
            visit(offset, start..start + parameter.ty.size());
        }
    });
}

/// Those of a parameter, which may have padding.
pub fn bytes_of<T: Copy>(value: &T) -> &[MaybeUninit<u8>] {
    // SAFETY: these are the value's own bytes, and a `Copy` type has no cell through which they could change.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) }
}

/// The bytes of a struct that only the kernel has a type for.
#[derive(Clone)]
pub struct Blob(SmallVec<[MaybeUninit<u8>; 512]>);

impl Blob {
    pub fn new(size: usize) -> Self {
        Self(SmallVec::from_elem(MaybeUninit::new(0), size))
    }

    pub fn of<T: Copy>(value: T) -> Self {
        let mut blob = Self::new(size_of::<T>());
        blob.put(0, value);
        blob
    }

    pub fn bytes(&self) -> &[MaybeUninit<u8>] {
        &self.0
    }

    fn put_bytes(&mut self, offset: usize, bytes: &[MaybeUninit<u8>]) {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn put<T: Copy>(&mut self, offset: usize, value: T) {
        let place = &mut self.0[offset..][..size_of::<T>()];
        // SAFETY: the place has the size of the value, and may hold any bytes.
        unsafe { place.as_mut_ptr().cast::<T>().write_unaligned(value) };
    }

    pub fn put_target(
        &mut self,
        offset: usize,
        reduction: &Reduction,
        target: Target<u64>,
        identity: &[MaybeUninit<u8>],
    ) {
        self.put(offset, target);
        self.put_bytes(offset + target_layout(reduction).0, identity);
    }

    /// Points each of a job's parameters to its value, among settings that lie at `address` on the device.
    pub fn point_to_parameters(&mut self, job: &dyn Job, layout: &Layout, settings: &Settings, address: u64) {
        each_parameter(job, layout, settings, |offset, value| self.put(offset, address + value.start as u64));
    }

    /// Writes the values of a job's parameters.
    pub fn put_parameters(&mut self, job: &dyn Job, layout: &Layout, settings: &Settings) {
        each_parameter(job, layout, settings, |offset, value| self.put_bytes(offset, &settings.bytes[value]));
    }

    /// Writes a job's other captures, into a blob of the layout's size.
    pub fn put_captures(&mut self, job: &dyn Job, layout: &Layout, binding: &dyn Fn(usize) -> Binding) -> Fit {
        let program = job.program();
        let space = job.space();
        // A proven form works out the id of a pack's first item only.
        let has_whole_packs = !layout.is_proven || program.rank < 2 || space.shape[2].is_multiple_of(layout.tile.width);
        let mut fit = Fit { covered: true, vectors: space.offset == [0; 3] && has_whole_packs };
        let mut parameters = program.parameters.iter().zip(&layout.offsets);
        job.captures(&mut |capture| {
            let (parameter, &offset) = parameters.next().expect("every capture was traced");
            let (claim, rank) = match (capture, &parameter.ty) {
                (Captured::Access(claim), &Type::View(_, rank)) => (claim, rank),
                (Captured::Value(bytes), _) => return self.put_bytes(offset, bytes),
                (Captured::Late(_), _) => return,
                (Captured::Access(_), _) => unreachable!("an accessor is traced as a view"),
            };
            let binding = binding(claim.slot.index);
            let shape = self.put_accessor(offset, &claim, rank, binding);

            let covers = covers(parameter, space, shape);
            let is_own = parameter.own_indexed || parameter.kind == ParameterKind::Owned;
            fit.covered &= covers || !parameter.own_indexed;
            fit.vectors &= covers || !is_own;
            if is_held(program, parameter) {
                let inner_axes = 4 - rank.max(1)..3;
                let vector_bytes = (parameter.ty.element().size() * layout.tile.width).min(16);
                fit.vectors &= shape[inner_axes.clone()] == space.shape[inner_axes];
                fit.vectors &= binding.address.is_multiple_of(vector_bytes as u64);
            }
        });
        fit
    }

    /// Gives the shape that the kernel indexes.
    fn put_accessor(&mut self, offset: usize, claim: &Claim, rank: usize, binding: Binding) -> [usize; 3] {
        let len = saturating_product(&claim.slot.shape);
        let shape = indexed_shape(claim);
        let chunk_len = if let Usage::Chunks(chunk_len) = claim.usage { chunk_len } else { 0 };
        self.put(offset, binding.address);
        for (axis, &extent) in shape[3 - rank..].iter().enumerate() {
            self.put(offset + 8 * (1 + axis), extent);
        }
        self.put(offset + accessor_tail_offset(rank), AccessorTail { fresh: binding.fresh.into(), len, chunk_len });
        shape
    }
}

/// An accessor starts with its address and its extents.
pub fn accessor_tail_offset(rank: usize) -> usize {
    8 * (1 + rank)
}
