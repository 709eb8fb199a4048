//! Scans, segments, selection, sorts and matrix products, each against a model written from its definition.

#[path = "../common/mod.rs"]
mod common;
mod counted;
mod memory;
mod model;
mod products;
mod runs;
mod scans;
mod segments;
mod selection;
mod sorts;
