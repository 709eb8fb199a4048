//! Replays of recordings: as a graph, or step by step where a graph cannot hold them.

mod arena;
mod builder;
mod graph;
pub mod planned;
mod stepwise;
