//! The kernel language on the device under test, against plain Rust.

#[path = "../common/mod.rs"]
mod common;
#[macro_use]
mod differential;

mod accessors;
mod atomics;
mod constructs;
mod fast_math;
mod faults;
mod groups;
mod hygiene;
mod lookup;
mod numbers;
mod order;
mod signatures;
