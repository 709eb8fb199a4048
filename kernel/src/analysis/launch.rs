//! Tests a condition against one launch.

use std::mem::MaybeUninit;

use smallvec::{SmallVec, smallvec};

use super::formula::{evaluate, is_certain};
use crate::extents::saturating_product;
use crate::ir::{Condition, Input, Integers, Interval, Node, Program, Query, Type};
use crate::lang::accessor::{Captured, Claim, Usage, chunk_count};
use crate::lang::space::Space;

type VisitCaptures<'a> = dyn Fn(&mut dyn FnMut(Captured<'_>)) + 'a;

/// A kernel with its range and its arguments.
pub struct Launch<'a> {
    program: &'a Program,
    space: &'a Space,
    captures: &'a VisitCaptures<'a>,
    bins: &'a dyn Fn(usize) -> usize,
}

impl std::fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Launch").field("space", self.space).finish_non_exhaustive()
    }
}

/// A demand that a launch does not meet.
#[derive(Clone, Copy, Debug)]
pub struct Unmet {
    /// The position of the check that might fail, or `None` if an index might not fit 32 bits.
    pub check: Option<usize>,
    /// The greatest index and the least length, as far as the analysis can tell.
    pub values: Option<[usize; 2]>,
}

impl<'a> Launch<'a> {
    /// `bins` gives the number of results of the reduction at a position.
    ///
    /// # Safety
    /// `captures` must visit those of a kernel with this program, in the order of its parameters.
    pub unsafe fn new(
        program: &'a Program,
        space: &'a Space,
        captures: &'a VisitCaptures<'a>,
        bins: &'a dyn Fn(usize) -> usize,
    ) -> Self {
        Self { program, space, captures, bins }
    }

    /// The first demand of one of the program's conditions that this launch does not meet.
    pub fn unmet(&self, Condition { nodes, demands }: &Condition) -> Option<Unmet> {
        if demands.is_empty() {
            return None;
        }
        let mut intervals: SmallVec<[Interval; 64]> = smallvec![Integers::INDEX.all(); nodes.len()];
        let mut of_captures = SmallVec::<[(usize, usize); 32]>::new();
        for (term, node) in nodes.iter().enumerate() {
            match *node {
                Node::Input(Input::Query(query), _) => intervals[term] = self.answer(query),
                Node::Input(Input::Bins(reduction), _) => intervals[term] = exactly((self.bins)(reduction)),
                Node::Input(
                    Input::Extent { parameter, .. } | Input::Capture { parameter, .. } | Input::ChunkLen(parameter),
                    _,
                ) => {
                    of_captures.push((parameter, term));
                }
                _ => {}
            }
        }
        let mut parameter = 0;
        (self.captures)(&mut |capture| {
            for &(_, term) in of_captures.iter().filter(|(owner, _)| *owner == parameter) {
                intervals[term] = of_capture(nodes[term], capture, &self.program.parameters[parameter].ty);
            }
            parameter += 1;
        });
        evaluate(nodes, &mut intervals, |ty| ty);
        let demand = demands.iter().find(|demand| !is_certain(intervals[demand.truth]))?;
        let exact = |term: usize| Integers::INDEX.exact(intervals[term]);
        let values = demand.values.map(|[index, len]| [exact(index).high as usize, exact(len).low as usize]);
        Some(Unmet { check: demand.check, values })
    }

    fn answer(&self, query: Query) -> Interval {
        let space = self.space;
        match query {
            Query::Id(axis) => Interval::span(space.offset[axis], space.shape[axis]),
            Query::Range(axis) => exactly(space.shape[axis]),
            Query::Offset(axis) => exactly(space.offset[axis]),
            Query::LocalRange(axis) => exactly(space.local[axis]),
            Query::Local(axis) => Interval::span(0, space.local[axis]),
            Query::Group(axis) => Interval::span(0, space.groups()[axis]),
            Query::Linear => Interval::span(0, space.count()),
            Query::LocalLinear => Interval::span(0, space.group_len()),
        }
    }
}

fn exactly(value: usize) -> Interval {
    Interval::span(value, 1)
}

fn of_capture(node: Node, capture: Captured<'_>, ty: &Type) -> Interval {
    match (node, capture, ty) {
        (Node::Input(Input::Capture { offset, .. }, ty), Captured::Value(bytes), _) => {
            let mut word = [MaybeUninit::new(0_u8); 8];
            let size = usize::from(ty.bits).div_ceil(8);
            word[..size].copy_from_slice(&bytes[offset..][..size]);
            // SAFETY: the capture has the parameter's type, which has an integer there, and so no padding.
            ty.of_bits(u64::from_le_bytes(word.map(|byte| unsafe { byte.assume_init() })))
        }
        (Node::Input(Input::Capture { .. }, ty), Captured::Late(_), _) => ty.all(),
        (Node::Input(input, _), Captured::Access(Claim { slot, usage, .. }), &Type::View(_, rank)) => {
            let len = saturating_product(&slot.shape);
            match (input, usage) {
                (Input::Extent { .. }, Usage::Chunks(chunk_len)) => exactly(chunk_count(len, chunk_len)),
                (Input::Extent { axis, .. }, _) => exactly(slot.shape[3 - rank + axis]),
                (_, Usage::Chunks(chunk_len)) if chunk_count(len, chunk_len) > 0 => {
                    Interval { low: ((len - 1) % chunk_len + 1) as i128, high: chunk_len.min(len) as i128 }
                }
                _ => Integers::INDEX.all(),
            }
        }
        _ => unreachable!("an input is of its parameter's kind"),
    }
}
