//! How the host runs a routine: as passes of tiles, which the pool shares out.

mod block;
mod product;
mod ranks;
mod sort;

use windrow::host::argument::Binding;
use windrow_reduction::host::passes::Passes;

use crate::routine::Routine;

/// Allocates what a routine needs, and unwinds if that cannot be had.
///
/// # Safety
/// The bindings must be those of the routine's command and outlive the passes, and every earlier stage must have succeeded.
pub unsafe fn passes_of(routine: &Routine, bindings: &[Binding]) -> Box<dyn Passes> {
    // SAFETY: the caller's promise is the same.
    unsafe {
        match routine {
            Routine::Sort(sort) => sort::passes_of(sort, bindings),
            Routine::Product(product) => product::passes_of(product, bindings),
        }
    }
}
