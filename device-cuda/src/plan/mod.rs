//! Turns a kernel into launches and the memory that they need, without a driver.
//!
//! [`layout`] holds what follows from the program alone, and [`stage`] what also follows from one range and its buffers.

pub mod arguments;
pub mod bins;
pub mod boxes;
pub mod code;
pub mod form;
pub mod fusion;
#[cfg(test)]
mod fusion_tests;
pub mod grid;
pub mod layout;
pub mod lines;
pub mod mapping;
pub mod parts;
pub mod planner;
pub mod product;
pub mod record;
pub mod routine;
pub mod sort;
pub mod stage;
pub mod steering;
#[cfg(test)]
mod tests;
pub mod treatment;
pub mod unrolling;
