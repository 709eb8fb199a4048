//! The checks that every command passes at record time, on every device alike.

use windrow::__private::{Slot, Space, Usage};
use windrow::ir::Program;

use crate::access::{Access, Mode};
use crate::error::error;
use crate::{Error, ErrorKind};

pub mod limits {
    /// What a kernel captures travels with each launch, beside the reductions' identities.
    pub const CAPTURED_BYTES: usize = 2048;
    /// An accessor counts as this much.
    pub const ACCESSOR_BYTES: usize = 64;
    /// What every CUDA device gives a block.
    pub const LOCAL_BYTES: usize = 48 * 1024;
}

pub(crate) fn check_program(program: &Program, space: &Space, captured_bytes: usize) -> Result<(), Error> {
    let refuse = |kind, message: &str| Err(error(kind, message));
    let is_deterministic = program.reductions.iter().any(|reduction| reduction.deterministic);
    let local_bytes = program.local_bytes_per_item().saturating_mul(space.group_len());
    if let Some(function) = program.recursive {
        refuse(
            ErrorKind::Unsupported,
            &format!("the device function `{function}` calls itself through others: write a loop"),
        )
    } else if is_deterministic && program.fast_math {
        refuse(
            ErrorKind::Unsupported,
            "`fast_math` gives other bits on other devices, so it cannot feed a deterministic reduction",
        )
    } else if is_deterministic && program.has_float_atomic_add {
        let message = "a float atomic add depends on timing, so its kernel cannot have a deterministic reduction: sum into bins instead";
        refuse(ErrorKind::Unsupported, message)
    } else if program.grouped && !space.has_groups {
        refuse(ErrorKind::InvalidArgument, "a `group_kernel!` needs work-groups: give it `NdRange::new(global, local)`")
    } else if local_bytes > limits::LOCAL_BYTES {
        let limit = limits::LOCAL_BYTES;
        refuse(
            ErrorKind::LimitExceeded,
            &format!(
                "a work-group needs {local_bytes} bytes of local memory, over the limit of {limit}: use a smaller local size"
            ),
        )
    } else if captured_bytes > limits::CAPTURED_BYTES {
        let limit = limits::CAPTURED_BYTES;
        refuse(
            ErrorKind::LimitExceeded,
            &format!(
                "the kernel captures {captured_bytes} bytes, over the limit of {limit}: put large data in a buffer"
            ),
        )
    } else {
        Ok(())
    }
}

/// One use of an access by a stage or a host task.
pub(crate) struct Claim {
    pub slot: Slot,
    pub usage: Usage,
    pub name: &'static str,
}

/// Refuses claims that could race within one stage.
pub(crate) fn check_claims(claims: &[Claim], group: u64, accesses: &[Access], items: usize) -> Result<(), Error> {
    let conflict = |message: String| Err(error(ErrorKind::AccessConflict, message));
    let called = |claim: &Claim| if claim.name.is_empty() { "an accessor".into() } else { format!("`{}`", claim.name) };
    if let Some(foreign) = claims.iter().find(|claim| claim.slot.group != group) {
        return conflict(format!(
            "{} belongs to another command group: make it from this group's handler",
            called(foreign)
        ));
    }
    for (position, claim) in claims.iter().enumerate() {
        if claim.usage == Usage::Exclusive && items > 1 {
            return conflict(format!("{} reaches every element, which only a single task may", called(claim)));
        }
        let can_share =
            |other: &Claim| claim.usage == other.usage && matches!(claim.usage, Usage::Read | Usage::Atomic);
        let races =
            |other: &&Claim| !can_share(other) && accesses[claim.slot.index].overlaps(&accesses[other.slot.index]);
        if let Some(other) = claims[..position].iter().find(races) {
            return conflict(format!(
                "{} and {} use the same elements of a buffer, and one of them writes: \
                 read the own element through the write accessor, or write to another buffer",
                called(other),
                called(claim),
            ));
        }
    }
    Ok(())
}

/// Whether a stage over `space` starts every element of this claim from zero by itself.
pub(crate) fn is_fresh(claim: &Claim, access: &Access, program: &Program, space: &Space) -> bool {
    let covers = space.offset == [0; 3] && space.shape == claim.slot.shape;
    access.mode == Mode::Overwrite && claim.usage == Usage::Owned && covers && !program.grouped
}
