//! Checks of what only the device can see: counts and offsets.
//!
//! Each is a stage before the one that relies on it, so if it fails, that never runs. Both read the same elements, and the
//! later stage's claim keeps it from writing them. The back ends need no other check to stay within their buffers.

use std::any::Any;

use windrow::lang::space::Space;
use windrow::seal::SEAL;
use windrow::{IterationRange, Kernel, KernelBody, kernel};
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::memory::access::Mode;
use windrow_reduction::Reductions;
use windrow_reduction::placement::{Companion, PlacementError};

use super::draft::{Draft, Purpose, VisitPlacement};
use crate::buffer::Buffer;

/// Adds a kernel over a range after the checks that it needs, and gives its stage's position.
#[track_caller]
pub fn add_ranged<S: IterationRange, R: Reductions>(
    draft: &mut Draft,
    range: S,
    mut reductions: R,
    kernel: Kernel<S::Id, R, impl KernelBody<S::Id, R>>,
) -> Result<usize, Error> {
    let before = draft.mark();
    let space = draft.space_of(&range)?;
    let mut placements = |visit: &mut VisitPlacement<'_>| reductions.placements_mut(visit, SEAL);
    let space = checked_space(draft, space, range.counter(SEAL), &mut placements)?;
    // SAFETY: the checks have just been added.
    let added = unsafe { draft.add_kernel(Purpose::Work, space, reductions, kernel) };
    if added.is_err() {
        draft.rewind(before);
    }
    added
}

/// Adds all the checks of a kernel or none, and gives its space with its counter. It is not generic, so that it is
/// compiled once.
#[track_caller]
fn checked_space(
    draft: &mut Draft,
    mut space: Space,
    count: Option<&dyn Any>,
    placements: &mut dyn FnMut(&mut VisitPlacement<'_>),
) -> Result<Space, Error> {
    let count = count.map(|count| count.downcast_ref().expect("a counter is a buffer of `usize`"));
    let mut offsets = Vec::new();
    placements(&mut |placement| {
        offsets.extend(placement.companion.as_deref().filter(|companion| companion.holds_offsets).cloned());
    });
    if count.is_some() || !offsets.is_empty() {
        let before = draft.mark();
        add_checks(draft, &mut space, count, &offsets).inspect_err(|_| draft.rewind(before))?;
    }
    Ok(space)
}

#[track_caller]
fn add_checks(
    draft: &mut Draft,
    space: &mut Space,
    count: Option<&Buffer<usize>>,
    offsets: &[Companion],
) -> Result<(), Error> {
    if let Some(count) = count {
        if space.has_groups {
            let message = "a counted range cannot be cut into work-groups: give the bound, and skip the extra items";
            return Err(draft.refusal(error(ErrorKind::Unsupported, message)));
        }
        let slot = add_count(draft, count, space.count())?;
        space.counter = Some(slot.try_into().expect("memory has no room for 2^32 accesses"));
    }
    for Companion { destination, is_narrow, .. } in offsets {
        let offsets = destination.clone().expect("the kernel has not been claimed yet");
        if *is_narrow {
            check_narrow_offsets(draft, &Buffer::of_destination(offsets), space.count(), count)?;
        } else {
            check_wide_offsets(draft, &Buffer::of_destination(offsets), space.count(), count)?;
        }
    }
    Ok(())
}

/// Checks that a count is one element, and at most `bound`. Gives the position of an access that reads it.
#[track_caller]
pub fn add_count(draft: &mut Draft, count: &Buffer<usize>, bound: usize) -> Result<usize, Error> {
    if count.len() != 1 {
        return Err(draft.refusal(error(ErrorKind::InvalidArgument, PlacementError::Count(count.len()))));
    }
    let slot = count.add_to(draft, Mode::Read);
    let count = count.reader(draft);
    draft
        .add_single_task(
            Purpose::Check,
            kernel!(|| assert!(count[0] <= bound, "the count {} is above its bound of {bound}", count[0])),
        )
        .map(|()| slot)
}

/// Checks that a counted list has the `k` elements that are asked of it.
#[track_caller]
pub fn check_has_as_many(draft: &mut Draft, count: &Buffer<usize>, k: usize) -> Result<(), Error> {
    let count = count.reader(draft);
    draft.add_single_task(
        Purpose::Check,
        kernel!(|| assert!(k <= count[0], "cannot take the top {k} of {} keys", count[0])),
    )
}

macro_rules! offset_checks {
    ($($name:ident: $offset:ty;)*) => {$(
        #[track_caller]
        fn $name(
            draft: &mut Draft,
            offsets: &Buffer<$offset>,
            items: usize,
            count: Option<&Buffer<usize>>,
        ) -> Result<(), Error> {
            let Some(last) = offsets.len().checked_sub(1) else { return Ok(()) };
            let offsets = offsets.reader(draft);
            draft.add_check(offsets.len(), kernel!(|k| {
                let (before, own) = (offsets[k.max(1) - 1] as usize, offsets[k] as usize);
                assert!(before <= own, "the offsets decrease: offset {k} is {own}, after {before}");
                assert!(own <= items, "the offsets overrun: offset {k} is {own}, and there are {items} items");
            }))?;
            let Some(count) = count else { return Ok(()) };
            let count = count.reader(draft);
            draft.add_single_task(Purpose::Check, kernel!(|| {
                let (end, items) = (offsets[last] as usize, count[0]);
                assert!(end <= items, "the offsets overrun: offset {last} is {end}, and there are {items} items");
            }))
        }
    )*};
}

offset_checks! {
    check_narrow_offsets: u32;
    check_wide_offsets: usize;
}
