//! The one analysis of a program, which every back end's fast forms rest on. A wrong proof is a memory error.
//!
//! `bounds` runs the program on `symbols`, whose intervals are terms of a `formula` over what a launch will know. Each
//! check becomes a demand on that launch, and `triage` keeps those that ordinary launches can meet. `launch` tests them.
//! `narrow` finds the indices that fit 32 bits, and `uniformity` what neighbouring items have in common.

mod bounds;
mod cover;
mod formula;
mod launch;
mod narrow;
mod symbols;
mod triage;
mod uniformity;
mod values;

use std::sync::LazyLock;

pub use self::cover::{covers, indexed_shape};
pub use self::launch::{Launch, Unmet};
pub use self::uniformity::{ALL_AXES, LAST_AXIS, pace_of};
use crate::ir::{Program, Proof};

/// Whether devices should use their fastest forms even where that does not pay, and keep what is proven as assertions.
pub static VERIFIES: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("WINDROW_VERIFY_PROOFS").is_some_and(|value| value == "1"));

/// Analyses a traced program.
pub fn prove(program: &Program) -> Proof {
    if program.refusal.is_some() || program.host_only {
        return Proof::default();
    }
    let wanted = narrow::Wanted::of(program);
    // A fast form may do once what several items would each do, which would lose their lines.
    let may_be_fast = !program.has_unsure_constants && program.prints.is_empty();
    let findings = bounds::find(program, &wanted).filter(|_| may_be_fast);
    let proof = findings.map_or_else(Proof::default, |findings| triage::settle(program, &findings, &wanted));
    Proof { uniformity: uniformity::of(program), ..proof }
}
