//! The checks that every command passes at record time, on every device alike.

use std::fmt;

use windrow::extents::saturating_product;
use windrow::ir::Program;
use windrow::lang::accessor::{Claim, Slot, Usage};
use windrow::lang::space::Space;
use windrow_dag::error::{Error, ErrorKind, error};
use windrow_dag::memory::access::{Access, Mode};

pub mod limits {
    /// What a kernel captures travels with each launch, beside the reductions' identities.
    pub const CAPTURED_BYTES: usize = 2048;
    /// An accessor counts as this much.
    pub const ACCESSOR_BYTES: usize = 64;
    /// The values of a recording's parameters travel with each replay's launch.
    pub const PARAMETER_BYTES: usize = 2048;
    /// Planning recurses into loops.
    pub const NESTED_LOOPS: usize = 8;
    /// What every CUDA device gives a block.
    pub const LOCAL_BYTES: usize = 48 * 1024;
    /// An eighth of a host thread's stack, which leaves room for the copies that an unoptimised build makes.
    pub const PRIVATE_BYTES: usize = 2 << 20;
}

pub fn check_program(program: &Program, space: &Space, captured_bytes: usize) -> Result<(), Error> {
    let refuse = |kind, message: &str| Err(error(kind, message));
    let is_deterministic = program.reductions.iter().any(|reduction| reduction.deterministic);
    let of_items = program.local_bytes_per_item().saturating_mul(space.group_len());
    let local_bytes = of_items.saturating_add(program.tile_bytes());
    if let Some(refusal) = program.refusal {
        Err(error(ErrorKind::Unsupported, refusal))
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
                "a work-group needs {local_bytes} bytes of local memory, over the limit of {limit}: use a smaller local size, or smaller tiles"
            ),
        )
    } else if program.private_memory.total > limits::PRIVATE_BYTES {
        let message = format!(
            "a work-item needs {} bytes of private memory, over the limit of {}: put large arrays in a buffer, \
             and pass them by reference",
            program.private_memory.total,
            limits::PRIVATE_BYTES
        );
        refuse(ErrorKind::LimitExceeded, &message)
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

/// A claim, with what the user called it, if anything.
pub struct NamedClaim {
    pub claim: Claim,
    pub name: &'static str,
}

impl fmt::Display for NamedClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.is_empty() { f.write_str("an accessor") } else { write!(f, "`{}`", self.name) }
    }
}

/// Refuses claims that are not what their accesses are, or that could race within one stage of so many items.
///
/// The host's views and the generated code rely on this, and on nothing else, to stay within their buffers.
pub fn check_claims(claims: &[NamedClaim], group: u64, accesses: &[Access], items: usize) -> Result<(), Error> {
    let conflict = |message: String| Err(error(ErrorKind::AccessConflict, message));
    for named @ NamedClaim { claim, .. } in claims {
        if claim.slot.group == Slot::AMBIGUOUS {
            return conflict(format!("a macro and its caller each have a write accessor {named}: rename one"));
        }
        let Some(access) = accesses.get(claim.slot.index).filter(|_| claim.slot.group == group) else {
            return conflict(format!("{named} belongs to another command group: make it from this group's handler"));
        };
        if let Some(difference) = difference(claim, access) {
            return conflict(format!("{named} does not fit its buffer: {difference}"));
        }
    }
    for (position, named @ NamedClaim { claim, .. }) in claims.iter().enumerate() {
        if claim.usage == Usage::Exclusive && items > 1 {
            return conflict(format!("{named} reaches every element, which only a single task may"));
        }
        let can_share =
            |other: &Claim| claim.usage == other.usage && matches!(claim.usage, Usage::Read | Usage::Atomic);
        let overlaps = |other: &Claim| accesses[claim.slot.index].overlaps(&accesses[other.slot.index]);
        if let Some(other) = claims[..position].iter().find(|other| !can_share(&other.claim) && overlaps(&other.claim))
        {
            return conflict(format!(
                "{other} and {named} use the same elements of a buffer, and one of them writes: \
                 read the own element through the write accessor, or write to another buffer"
            ));
        }
    }
    Ok(())
}

/// How a claim differs from its access. Users' types rule all of these out, so each would be a bug of ours.
fn difference(claim: &Claim, access: &Access) -> Option<&'static str> {
    let claimed_end = access.elements.start.saturating_add(saturating_product(&claim.slot.shape));
    if claim.element != access.storage.element_type() {
        Some("the elements are of another type")
    } else if claimed_end != access.elements.end || claimed_end > access.storage.element_count() {
        Some("it has another number of elements")
    } else if claim.usage != Usage::Read && access.mode == Mode::Read {
        Some("the command may only read it")
    } else {
        None
    }
}

/// Whether a stage over `space` starts every element of this claim from zero by itself.
pub fn is_fresh(claim: &Claim, access: &Access, program: &Program, space: &Space) -> bool {
    let covers = space.offset == [0; 3] && space.shape == claim.slot.shape && space.counter.is_none();
    access.mode == Mode::Overwrite && claim.usage == Usage::Owned && covers && !program.grouped
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;
    use std::ops::Range;

    use windrow_dag::tracking::tracked::Tracked;

    use super::*;

    /// Checks a claim to write `len` elements of type `T`, against an access to a buffer of four bytes.
    fn check<T: 'static>(len: usize, index: usize, elements: Range<usize>, mode: Mode) -> Result<(), String> {
        let access = Access::new(Tracked::zeros::<u8>(4).storage().clone(), elements, mode);
        let slot = Slot { group: 7, index, shape: [1, 1, len] };
        let claim = Claim { slot, usage: Usage::Scatter, element: TypeId::of::<T>() };
        check_claims(&[NamedClaim { claim, name: "bins" }], 7, &[access], 100).map_err(|error| error.to_string())
    }

    #[test]
    fn a_claim_must_have_the_type_extent_and_rights_of_its_access() {
        assert_eq!(check::<u8>(4, 0, 0..4, Mode::Write), Ok(()));
        assert!(check::<f64>(4, 0, 0..4, Mode::Write).unwrap_err().contains("another type"));
        assert!(check::<u8>(5, 0, 0..4, Mode::Write).unwrap_err().contains("another number"));
        assert!(check::<u8>(4, 0, 1..5, Mode::Write).unwrap_err().contains("another number"));
        assert!(check::<u8>(4, 0, 0..4, Mode::Read).unwrap_err().contains("only read"));
        assert!(check::<u8>(4, 1, 0..4, Mode::Write).unwrap_err().contains("another command group"));
    }
}
