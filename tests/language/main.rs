//! The kernel language on the device under test, against plain Rust.

#[path = "../common/mod.rs"]
mod common;
#[macro_use]
mod differential;

mod accessors;
mod atomics;
mod closures;
mod constructs;
mod debugging;
mod enums;
mod fast_math;
mod faults;
mod groups;
mod hygiene;
mod iterators;
mod lookup;
mod numbers;
mod order;
mod overloads;
mod routines;
mod signatures;
mod slices;
mod sub_groups;
mod tiles;
