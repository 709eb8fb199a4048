//! Every kind of reduction against an independent reference.

#[path = "../common/mod.rs"]
mod common;

mod accuracy;
mod arrays;
mod axes;
mod bins;
mod built_in;
mod byte_form;
mod custom;
mod exact;
mod memory;
mod mixes;
mod order;
mod other_runtimes;
mod reference;
mod shards;
mod targets;
