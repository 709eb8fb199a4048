//! Turns a kernel into launches and the memory that they need, without a driver.
//!
//! [`layout`] holds what follows from the program alone, and [`stage`] what also follows from one range and its buffers.
//! [`one_pass`] makes that plan for a device whose blocks can meet, and [`many_passes`] for one where they cannot.

pub mod arguments;
pub mod bins;
pub mod boxes;
pub mod form;
pub mod fusion;
#[cfg(test)]
mod fusion_tests;
pub mod grid;
pub mod layout;
pub mod lines;
pub mod many_passes;
pub mod mapping;
pub mod nodes;
pub mod one_pass;
pub mod parts;
pub mod pass;
mod planner;
pub mod product;
pub mod record;
pub mod routine;
pub mod sort;
pub mod stage;
#[cfg(test)]
mod tests;
pub mod treatment;
